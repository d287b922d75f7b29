//! The only code that touches a frame with the CPU: verifying it and saving it.

use pcie::Size;
use ring::Slot;

use super::geometry::{Reads, input_copy_at};
use super::output::Output;
use super::verify::{Expected, Verifier};
use super::{Error, Options};

/// What a slot is filled with when its old frame must not be mistaken for a new one.
pub const WIPE_BYTE: u8 = 0xa5;
const WIPE: [u8; 4096] = [WIPE_BYTE; 4096];
/// About how much it reads before the devices are served again.
const BYTES_PER_TURN: usize = 256 << 10;
const MOST_WARNINGS: u64 = 10;

pub struct Inspector {
    verifier: Option<Verifier>,
    output: Option<Output>,
    length: usize,
    /// Where a slot that comes back holds the source's frame.
    input_at: usize,
    corrupt: u64,
    lends: bool,
}

impl Inspector {
    pub fn open(options: &Options, frame_size: Size) -> Result<Self, Error> {
        let reference = match &options.verify {
            Some(Expected::File(path)) => Some(path.as_path()),
            _ => None,
        };
        let verifier = options
            .verify
            .as_ref()
            .map(|it| Verifier::open(it, frame_size));
        Ok(Self {
            verifier: verifier.transpose()?,
            output: options
                .output
                .as_ref()
                .map(|path| Output::open(path, reference))
                .transpose()?,
            length: usize::try_from(frame_size.0).unwrap_or(usize::MAX),
            input_at: 0,
            corrupt: 0,
            lends: false,
        })
    }

    /// From now on it verifies a kernel's input, and saves its output of this size.
    pub fn follow_kernel(&mut self, output: Size) {
        self.input_at = usize::try_from(input_copy_at(output)).unwrap_or(usize::MAX);
    }

    /// Has good frames come back to the pool, and wait there to be borrowed from the pump.
    pub fn lend_frames(&mut self) {
        self.lends = true;
    }

    pub fn lends(&self) -> bool {
        self.lends
    }

    pub fn frames_per_turn(&self) -> usize {
        match self.wants_frames() {
            true => BYTES_PER_TURN.div_ceil(self.length),
            false => usize::MAX,
        }
    }

    pub fn verifies(&self) -> bool {
        self.verifier.is_some()
    }

    /// Whether frames have to come back from VRAM for it.
    pub fn wants_frames(&self) -> bool {
        self.reads() != Reads::Nothing
    }

    pub fn reads(&self) -> Reads {
        Reads::of(self.verifies(), self.output.is_some() || self.lends)
    }

    pub fn corrupt(&self) -> u64 {
        self.corrupt
    }

    /// The frames that it found to be missing between others.
    pub fn skipped(&self) -> u64 {
        self.verifier.as_ref().map_or(0, Verifier::skipped)
    }

    /// Whether slots have to be wiped before a device fills them.
    ///
    /// A device's writes are posted, so one that goes astray reports success and leaves the slot
    /// as it was. What is left must not be able to pass verification.
    pub fn wants_wiping(&self) -> bool {
        self.verifier
            .as_ref()
            .is_some_and(|it| it.could_pass_stale(self.length))
    }

    /// Readies a slot for a device to fill. One that lies in VRAM is for the GPU to wipe.
    #[inline]
    pub fn prepare(&self, slot: &Slot) -> Result<(), Error> {
        match self.wants_wiping() && slot.has_room() {
            true => self.wipe(slot),
            false => Ok(()),
        }
    }

    fn wipe(&self, slot: &Slot) -> Result<(), Error> {
        let (room, end) = (slot.room()?, self.input_at + self.length);
        for offset in (0..end).step_by(WIPE.len()) {
            room.write_bytes(offset, &WIPE[..WIPE.len().min(end - offset)])?;
        }
        Ok(())
    }

    /// Whether the frame in a full slot is good, as far as can be told. Only then is it saved.
    pub fn accept(&mut self, slot: &Slot, dropped: u64) -> Result<bool, Error> {
        let header = slot.header()?;
        if !self.wants_frames() {
            return Ok(true);
        }
        let room = slot.room()?;
        if let Some(verifier) = &mut self.verifier
            && let frame = room.view(self.input_at, self.length)?
            && let Some(offset) = verifier.first_error(header, &frame, dropped)?
        {
            self.corrupt += 1;
            if self.corrupt <= MOST_WARNINGS {
                log::warn!(
                    "frame {} is corrupt, first at byte {offset}",
                    header.sequence
                );
            }
            return Ok(false);
        }
        if let Some(output) = &mut self.output {
            output.append(&*room.view(0, header.length as usize)?)?;
        }
        Ok(true)
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.output.as_mut().map_or(Ok(()), Output::finish)
    }
}
