//! The steps of a program, and their checking: amdgpu never looks inside one.

use compute::gcn::{ARGUMENT_BYTES, Groups};
use pcie::GpuAddr;

use crate::command::parts;
use crate::memory::SpaceId;
use crate::pm4::{self, Compare, Condition};
use crate::{Command, Error, Place, Shader};

/// Names a point in one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// A condition on a little-endian word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Test {
    /// The word is this.
    Equal(u32),
    /// The word is anything else.
    NotEqual(u32),
    /// The word is this or more. It knows nothing of wrapping.
    AtLeast(u32),
    /// The word, cut to `mask`, is `value`.
    Masked { mask: u32, value: u32 },
    /// The word, cut to `mask`, is anything else.
    NotMasked { mask: u32, value: u32 },
}

impl From<Test> for Condition {
    fn from(test: Test) -> Self {
        let (mask, compare, reference) = match test {
            Test::Equal(value) => (u32::MAX, Compare::Equal, value),
            Test::NotEqual(value) => (u32::MAX, Compare::NotEqual, value),
            Test::AtLeast(value) => (u32::MAX, Compare::AtLeast, value),
            Test::Masked { mask, value } => (mask, Compare::Equal, value),
            Test::NotMasked { mask, value } => (mask, Compare::NotEqual, value),
        };
        Self {
            mask,
            compare,
            reference,
        }
    }
}

/// One of the GPU's own registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Register {
    /// Not 0 if a page fault, of any process, is waiting for amdgpu, whose interrupt handler clears it.
    FaultStatus = pm4::VM_CONTEXT1_PROTECTION_FAULT_STATUS,
    /// Its lowest bit is set while processes have address spaces.
    VmControl = pm4::VM_CONTEXT1_CNTL,
}

/// One step of a program. All but a dispatch, a release and a signal end before the next begins.
///
/// Shaders see memory through caches that nothing else updates. All other steps see memory itself.
/// A program with a privileged step needs `CAP_SYS_RAWIO`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// Makes shaders see what others have written.
    Invalidate,
    /// Starts so many work-groups. The [`ARGUMENT_BYTES`] of arguments lie at a multiple of 16 bytes.
    Dispatch {
        shader: Shader,
        arguments: Place,
        groups: Groups,
    },
    /// Waits for all shaders, and makes later ones see what they have written.
    Barrier,
    /// Waits for all shaders, and makes others see what they have written.
    WriteBack,
    /// Does the work of that and of [`Invalidate`](Self::Invalidate), with one flush.
    WriteBackAndInvalidate,
    /// Has a word written once [`WriteBack`](Self::WriteBack) would have ended, and does not wait.
    Release { at: Place, value: u32 },
    /// The same once all earlier steps have ended, and with nothing done to the caches.
    Signal { at: Place, value: u32 },
    /// Writes an aligned little-endian word.
    Write { at: Place, value: u32 },
    /// Copies `len` bytes, without overlap. A single, aligned word may be a register.
    Copy { from: Place, to: Place, len: u64 },
    /// Sets `len` bytes of whole, aligned words to one value.
    Fill { at: Place, byte: u8, len: u64 },
    /// Does nothing, in so many words of packets, at least one, which may be overwritten later.
    Skip { words: usize },
    /// Writes the GPU's clock as an aligned little-endian `u64`.
    Timestamp { at: Place },
    /// Copies a register to an aligned word. It is privileged.
    ReadRegister { register: Register, at: Place },
    /// Brings what peers have written through the BAR into VRAM. It is privileged.
    FlushHdp,
    /// Makes peers read VRAM afresh. It is privileged.
    InvalidateHdp,
    /// Waits, without a limit, for a word to pass a test. It does not see what a peer writes to VRAM meanwhile.
    Wait { at: Place, until: Test },
    /// A point to jump to.
    Label(Label),
    /// Goes on at a label.
    Jump(Label),
    /// Goes on at a label if a word passes a test. The GPU reads the 64 bytes around it, so it
    /// must not be a register.
    JumpIf { at: Place, test: Test, to: Label },
    /// The same if an aligned `u64` is below another.
    JumpIfBelow { at: Place, other: Place, to: Label },
    /// The same if two words differ.
    JumpIfOther { at: Place, other: Place, to: Label },
    /// Makes the next three steps see what the 256 bytes around a word hold now. So does an
    /// invalidation, or the end of a release. Once one of them has read 64 bytes, those may go stale.
    Refresh { at: Place },
    /// Like [`JumpIf`](Self::JumpIf), in half the time.
    JumpIfCached { at: Place, test: Test, to: Label },
    /// The same if an aligned `u64` has no bit of `mask`.
    JumpIfClear { at: Place, mask: u64, to: Label },
    /// Puts a word in place of the constant of the next jump on a word after a label. Another jump must
    /// come between this and that.
    SetReference { from: Place, of: Label },
}

impl From<Command> for Step {
    #[inline(always)]
    fn from(command: Command) -> Self {
        match command {
            Command::Copy { from, to, len } => Self::Copy { from, to, len },
            Command::Fill { at, byte, len } => Self::Fill { at, byte, len },
            Command::Flag { at, value } => Self::Write { at, value },
        }
    }
}

impl Step {
    pub(crate) fn is_privileged(&self) -> bool {
        matches!(
            self,
            Self::ReadRegister { .. } | Self::FlushHdp | Self::InvalidateHdp
        )
    }

    /// Runs a shader on what memory holds now, and leaves its results in memory.
    pub fn launch(shader: Shader, arguments: Place, groups: impl Into<Groups>) -> [Self; 3] {
        [
            Self::Invalidate,
            Self::Dispatch {
                shader,
                arguments,
                groups: groups.into(),
            },
            Self::WriteBack,
        ]
    }
}

fn aligned(value: u64, to: u64, what: &'static str) -> Result<(), Error> {
    match value.is_multiple_of(to) {
        true => Ok(()),
        false => Err(Error::Misaligned { what, to }),
    }
}

#[inline]
pub fn word(space: SpaceId, at: Place) -> Result<GpuAddr, Error> {
    let at = at.resolve(space, 4)?;
    aligned(at.0, 4, "a word's offset").map(|()| at)
}

pub fn double_word(space: SpaceId, at: Place) -> Result<GpuAddr, Error> {
    let at = at.resolve(space, 8)?;
    aligned(at.0, 8, "a time's offset").map(|()| at)
}

#[inline(always)]
pub fn encode_write(
    space: SpaceId,
    at: Place,
    value: u32,
    words: &mut Vec<u32>,
) -> Result<(), Error> {
    words.extend_from_slice(&pm4::write(word(space, at)?, value));
    Ok(())
}

#[inline(always)]
pub fn encode_copy(
    space: SpaceId,
    [from, to]: [Place; 2],
    len: u64,
    words: &mut Vec<u32>,
) -> Result<(), Error> {
    let (from, to) = (from.resolve(space, len)?, to.resolve(space, len)?);
    if from.0.abs_diff(to.0) < len {
        return Err(Error::Overlap);
    }
    for (done, len) in parts(len, pm4::MAX_COPY) {
        words.extend_from_slice(&pm4::copy(
            GpuAddr(from.0 + done),
            GpuAddr(to.0 + done),
            len,
        ));
    }
    Ok(())
}

/// Appends all of a step's packets but its jump. A write, a copy and a fill allocate nothing.
///
/// A wait can ask for an uncached read, which suggests that the command processor's other reads
/// may hit the L2. A jump cannot ask, so its word is refreshed first.
pub fn encode(space: SpaceId, step: Step, words: &mut Vec<u32>) -> Result<(), Error> {
    match step {
        Step::Invalidate => words.extend(pm4::flush(pm4::INVALIDATE_ALL)),
        Step::Dispatch {
            shader,
            arguments,
            groups,
        } => {
            let arguments = arguments.resolve(space, ARGUMENT_BYTES as u64)?;
            aligned(arguments.0, 16, "the offset of a shader's arguments")?;
            if groups.count > 0 {
                words.extend(shader.dispatch(space, arguments, groups)?);
            }
        }
        Step::Barrier => {
            words.extend(pm4::wait_for_shaders());
            words.extend(pm4::flush(pm4::INVALIDATE_L1));
        }
        Step::WriteBack => {
            words.extend(pm4::wait_for_shaders());
            words.extend(pm4::flush(pm4::WRITE_BACK));
        }
        Step::WriteBackAndInvalidate => {
            words.extend(pm4::wait_for_shaders());
            words.extend(pm4::flush(pm4::INVALIDATE_ALL));
        }
        Step::Release { at, value } => words.extend(pm4::release(word(space, at)?, value)),
        Step::Signal { at, value } => words.extend(pm4::signal(word(space, at)?, value)),
        Step::Write { at, value } => encode_write(space, at, value, words)?,
        Step::Copy { from, to, len } => encode_copy(space, [from, to], len, words)?,
        Step::Fill { at, byte, len } => {
            let (at, word) = (at.resolve(space, len)?, u32::from_le_bytes([byte; 4]));
            aligned(
                at.0 | len,
                4,
                "the offset and the length of a program's fill",
            )?;
            for (done, len) in parts(len, pm4::MAX_COPY) {
                words.extend(pm4::fill(word, GpuAddr(at.0 + done), len));
            }
        }
        Step::Skip { words: count } => words.extend(pm4::skipped(count)),
        Step::Timestamp { at } => words.extend(pm4::timestamp(double_word(space, at)?)),
        Step::ReadRegister { register, at } => {
            words.extend(pm4::copy_register(register as u32, word(space, at)?))
        }
        Step::FlushHdp => words.extend(pm4::flush_hdp()),
        Step::InvalidateHdp => words.extend(pm4::invalidate_hdp()),
        Step::Wait { at, until } => words.extend(pm4::wait(word(space, at)?, until.into())),
        Step::JumpIf { at, .. } | Step::Refresh { at } => {
            words.extend(pm4::refresh(word(space, at)?))
        }
        Step::JumpIfBelow { at, other, .. } | Step::JumpIfOther { at, other, .. } => {
            let (at, other) = (word(space, at)?, word(space, other)?);
            words.extend(pm4::refresh(at));
            if !pm4::share_a_refresh(at, other) {
                words.extend(pm4::refresh(other));
            }
        }
        Step::Label(_)
        | Step::Jump(_)
        | Step::JumpIfCached { .. }
        | Step::JumpIfClear { .. }
        | Step::SetReference { .. } => {}
    }
    Ok(())
}
