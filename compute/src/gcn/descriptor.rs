//! The 64-byte kernel descriptor of LLVM's AMDGPU user guide.

use pcie::GpuAddr;

use super::limits::{MOST_LOCAL_BYTES, MOST_SCRATCH_BYTES};
use super::{CodeError, DISPATCH_PACKET_AT};

const ENTRY_OFFSET: usize = 16;

/// What the kernel can ask to find in its first scalar registers, in order, and how many each takes.
const USER_DATA: [(u32, usize); 7] = [
    (SCRATCH_BUFFER, 4),
    (DISPATCH_POINTER, 2),
    (QUEUE_POINTER, 2),
    (ARGUMENT_POINTER, 2),
    (DISPATCH_ID, 2),
    (FLAT_SCRATCH, 2),
    (SCRATCH_SIZE, 1),
];
const SCRATCH_BUFFER: u32 = 1;
const DISPATCH_POINTER: u32 = 1 << 1;
const QUEUE_POINTER: u32 = 1 << 2;
const ARGUMENT_POINTER: u32 = 1 << 3;
const DISPATCH_ID: u32 = 1 << 4;
const FLAT_SCRATCH: u32 = 1 << 5;
const SCRATCH_SIZE: u32 = 1 << 6;

const RSRC2_LOCAL_SHIFT: u32 = 15;
const LOCAL_UNIT: u32 = 512;

/// How a kernel is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub(super) local_bytes: u32,
    /// The private memory of each work-item that is not in registers.
    pub scratch_bytes: u32,
    /// `COMPUTE_PGM_RSRC1` and 2.
    pub resources: [u32; 2],
    properties: u32,
}

impl Descriptor {
    pub(super) fn parse(bytes: &[u8; 64]) -> Result<Self, CodeError> {
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        let (local_bytes, scratch_bytes, argument_bytes) = (word(0), word(4), word(8));
        let (rsrc1, rsrc2, properties) = (word(48), word(52), word(56));
        if scratch_bytes > MOST_SCRATCH_BYTES {
            return Err(CodeError::Scratch(scratch_bytes));
        }
        if properties & (QUEUE_POINTER | DISPATCH_ID) != 0 {
            return Err(CodeError::NeedsRuntime("an HSA queue".to_owned()));
        }
        if argument_bytes as usize > DISPATCH_PACKET_AT {
            return Err(CodeError::TooManyArguments(argument_bytes));
        }
        if local_bytes > MOST_LOCAL_BYTES {
            return Err(CodeError::Damaged(
                "the kernel wants more local memory than the GPU has",
            ));
        }
        // An HSA queue would add the local memory by itself.
        let resources = [
            rsrc1,
            rsrc2 | local_bytes.div_ceil(LOCAL_UNIT) << RSRC2_LOCAL_SHIFT,
        ];
        let descriptor = Self {
            local_bytes,
            scratch_bytes,
            resources,
            properties,
        };
        if descriptor.user_data(GpuAddr(0), GpuAddr(0), [0; 4]).len()
            != (rsrc2 >> 1 & 0x1f) as usize
        {
            return Err(CodeError::Damaged(
                "the kernel's descriptor contradicts itself",
            ));
        }
        Ok(descriptor)
    }

    /// From the descriptor to the first instruction.
    pub(super) fn entry_offset(bytes: &[u8; 64]) -> i64 {
        i64::from_le_bytes(bytes.as_chunks().0[ENTRY_OFFSET / 8])
    }

    /// `scratch` is that memory's buffer descriptor. OpenCL C 1.2 has no pointer that could reach it
    /// by a flat address, so what describes those stays zero.
    pub fn user_data(
        self,
        arguments: GpuAddr,
        dispatch_packet: GpuAddr,
        scratch: [u32; 4],
    ) -> Vec<u32> {
        let halves = |GpuAddr(at)| vec![(at & 0xffff_ffff) as u32, (at >> 32) as u32];
        let wanted = USER_DATA
            .iter()
            .filter(|(item, _)| self.properties & item != 0);
        wanted
            .flat_map(|&(item, registers)| match item {
                SCRATCH_BUFFER => scratch.to_vec(),
                DISPATCH_POINTER => halves(dispatch_packet),
                ARGUMENT_POINTER => halves(arguments),
                _ => vec![0; registers],
            })
            .collect()
    }
}
