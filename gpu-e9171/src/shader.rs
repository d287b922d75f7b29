//! Code in VRAM, and the registers that launch it.

use compute::gcn::{CodeObject, DISPATCH_PACKET_AT, Descriptor, ENTRY_ALIGNMENT, Groups};
use pcie::{GpuAddr, Size};

use crate::memory::SpaceId;
use crate::{Buffer, Error, pm4};

/// The code of a kernel, or of a control shader, in VRAM. It lasts as long as its [`Gpu`](crate::Gpu).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shader {
    buffer: Buffer,
    entry: u64,
    descriptor: Descriptor,
    group_size: u32,
    scratch: Option<GpuAddr>,
}

/// How scratch memory is shared out among a shader's waves. Others wait for their turn.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    waves: u32,
    kib_per_wave: u32,
}

impl Scratch {
    pub fn of(descriptor: Descriptor) -> Self {
        // As many as ten compute units hold, within 64 MiB, but room for two of the largest groups.
        let kib_per_wave = (64 * descriptor.scratch_bytes).div_ceil(1024);
        let waves = (64_u32 << 10).checked_div(kib_per_wave);
        Self {
            waves: waves.map_or(0, |it| (it & !31).clamp(32, 320)),
            kib_per_wave,
        }
    }

    pub fn size(self) -> Size {
        Size::kib(self.waves * self.kib_per_wave)
    }

    /// A swizzled buffer of words, to which each lane adds its number.
    fn buffer_descriptor(self, at: GpuAddr) -> [u32; 4] {
        let [low, high] = pm4::halves(at.0);
        [
            low,
            high | 1 << 31,
            pm4::halves(self.size().0)[0],
            0x00e8_7fac,
        ]
    }
}

impl Shader {
    pub(crate) fn new(code: &CodeObject, buffer: Buffer, scratch: Option<Buffer>) -> Self {
        let (entry, descriptor) = code.entry();
        Self {
            buffer,
            entry,
            descriptor,
            group_size: code.group_size(),
            scratch: scratch.as_ref().map(Buffer::address),
        }
    }

    /// Packets that set every register that a dispatch depends on, and start it.
    pub(crate) fn dispatch(
        self,
        space: SpaceId,
        arguments: GpuAddr,
        groups: Groups,
    ) -> Result<Vec<u32>, Error> {
        let entry = self.buffer.at(self.entry).resolve(space, 4)?;
        let packet = GpuAddr(arguments.0 + DISPATCH_PACKET_AT as u64);
        let (every_unit, no_limits, scratch) = (u32::MAX, 0, Scratch::of(self.descriptor));
        let ring_size = scratch.waves | scratch.kib_per_wave << 12;
        let scratch = self
            .scratch
            .map_or([0; 4], |it| scratch.buffer_descriptor(it));
        let limits = [
            no_limits, every_unit, every_unit, ring_size, every_unit, every_unit,
        ];
        // The high halves are the last group's size, which then counts in all three dimensions.
        let short = groups.short(self.group_size);
        let [x, others] = short.map_or([0; 2], |items| [items << 16, 1 << 16]);
        let sizes = [0, 0, 0, self.group_size | x, 1 | others, 1 | others];
        let registers: [(u32, &[u32]); _] = [
            (pm4::COMPUTE_START_X, &sizes),
            (pm4::COMPUTE_PGM_LO, &pm4::halves(entry.0 / ENTRY_ALIGNMENT)),
            (pm4::COMPUTE_PGM_RSRC1, &self.descriptor.resources),
            (pm4::COMPUTE_RESOURCE_LIMITS, &limits),
            (
                pm4::COMPUTE_USER_DATA_0,
                &self.descriptor.user_data(arguments, packet, scratch),
            ),
        ];
        let needed = registers.iter().filter(|(_, values)| !values.is_empty());
        Ok(needed
            .flat_map(|&(first, values)| pm4::set_registers(first, values))
            .chain(pm4::dispatch(groups.count, short.is_some()))
            .collect())
    }
}
