//! Starting the loop's kernel. `steward.cu` is the other side.

use std::time::Duration;

use ring::Layout;
use ring::control::{self, Abort, Block};

use crate::driver::Event;
use crate::{Error, Gpu, Loaded, Pinned};

/// The loop ends by itself if for this long no frame comes and nobody calls [`Block::renew`].
pub const LEASE: Duration = Duration::from_secs(10);
/// Where an output's record holds its [`digest`], in a loop that verifies.
pub const DIGEST_AT: usize = 16;

/// Room for `books`.
const BOOKS: usize = 8192;
/// How much of a frame is worth another block's help in moving it.
const BYTES_FOR_A_BLOCK: u32 = 4096;

/// What a loop works on.
pub struct Settings<'a> {
    /// The shape of both rings.
    pub layout: Layout,
    /// The input ring and the output ring, with every flag 0.
    pub rings: [&'a Pinned; 2],
    /// How many frames to take.
    pub frames: Option<u64>,
    /// 0 to wait, 1 to skip, or 2 to stop.
    pub overrun: u8,
    /// Whole frames for it to verify against, in place of the counter.
    pub reference: &'a [u8],
    /// The kernel's first, which must be as long as its defaults.
    pub parameters: &'a [u8],
}

/// A loop that has been launched. Dropping it tells it to end now.
pub struct Resident {
    gpu: Gpu,
    ended: Event,
    /// Its control words. Its clock counts nanoseconds.
    pub control: Block,
    /// Where new parameters are staged.
    pub staged: Pinned,
}

impl Resident {
    /// Launches it. It takes no frame before [`Block::go`].
    pub fn launch(gpu: &Gpu, kernel: &Loaded, settings: &Settings) -> Result<Self, Error> {
        let (device, shape) = (gpu.device(), kernel.shape);
        if device.has_watchdog {
            return Err(Error::Watchdog(device.name.clone()));
        }
        let Settings {
            layout,
            rings: [inputs, outputs],
            ..
        } = *settings;
        let control = gpu.allocate_pinned(usize::try_from(control::SIZE.0).unwrap_or(0))?;
        let staged = gpu.allocate_pinned(kernel.default_parameters.len())?;
        let reference = gpu.allocate(settings.reference.len())?;
        let fields = [
            control.at(0),
            inputs.at(0),
            outputs.at(0),
            inputs.at(layout.first_frame()),
            outputs.at(layout.first_frame()),
            layout.slots() as u64,
            layout.stride().0,
            staged.at(0),
            kernel.parameters.0,
            kernel.state.0,
            gpu.allocate(shape.input_bytes as usize)?.0,
            gpu.allocate(shape.output_bytes as usize)?.0,
            gpu.allocate(BOOKS)?.0,
            reference.0,
            settings.reference.len() as u64 / u64::from(shape.input_bytes),
            settings.frames.unwrap_or(u64::MAX),
            LEASE.as_secs() * 1_000_000_000,
            settings.overrun.into(),
        ];
        let blocks = match shape.input_bytes.max(shape.output_bytes) {
            _ if shape.takes_one_block() => 1,
            bytes => bytes
                .div_ceil(BYTES_FOR_A_BLOCK)
                .max(shape.groups)
                .min(device.multiprocessors),
        };

        let (stream, ended) = (gpu.stream()?, gpu.event()?);
        for (bytes, to) in [
            (settings.parameters, kernel.parameters),
            (settings.reference, reference),
        ] {
            if !bytes.is_empty() {
                gpu.write(stream, bytes, to)?;
            }
        }
        let control = Block(control.memory().clone());
        let resident = Self {
            gpu: gpu.clone(),
            ended,
            control,
            staged,
        };
        gpu.launch(
            stream,
            kernel.resident,
            [blocks, kernel.group_size],
            true,
            &fields,
        )?;
        gpu.record(stream, ended)?;
        Ok(resident)
    }

    /// Fails if the kernel has crashed, which its control words cannot say.
    pub fn check(&self) -> Result<(), Error> {
        self.gpu.has_happened(self.ended).map(drop)
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        if let Err(error) = self.control.abort(Abort::Now) {
            log::debug!("ending the loop: {error}");
        }
    }
}

/// A sum over an output's words that any change of a word, of its place or of its frame upsets.
pub fn digest(frame: &[u8], sequence: u64) -> u32 {
    let seed = ((sequence & 0xffff_ffff) as u32).wrapping_mul(0x7f4a_7c15);
    let words = frame.as_chunks().0.iter().zip(0u32..);
    let mixed = words.map(|(&word, index)| {
        let salt = index.wrapping_mul(0x9e37_79b9).wrapping_add(seed);
        let bits = u32::from_le_bytes(word)
            .wrapping_add(salt)
            .wrapping_mul(0x85eb_ca6b);
        let bits = (bits ^ bits >> 15).wrapping_mul(0xc2b2_ae35);
        bits ^ bits >> 13
    });
    mixed.fold(0, u32::wrapping_add)
}
