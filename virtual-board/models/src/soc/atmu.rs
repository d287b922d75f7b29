//! One PCIe controller's registers and translation windows, at block revision 2.4.

use super::size_of_code;
use crate::rule::{Checked, broken, require};
use crate::{bit, bits};

const BLOCK_REV1: u64 = 0xbf8;
const ERROR_DETECT: u64 = 0xe00;
pub const OUTBOUND: [u64; 4] = [0xc20, 0xc40, 0xc60, 0xc80];
/// IW1 to IW3, which count downwards.
pub const INBOUND: [u64; 3] = [0xdc0, 0xda0, 0xd80];
/// The default outbound window, the MSI window, and IW0, which serves PEXCSRBAR.
const FIXED: [u64; 3] = [0xc00, 0xd00, 0xde0];
const ATTRIBUTES: u64 = 0x10;

#[derive(Clone, Copy)]
struct Window {
    from: u64,
    to: u64,
    attributes: u32,
}

impl Window {
    fn size(self) -> u64 {
        size_of_code(self.attributes)
    }

    fn translate(self, address: u64) -> Option<u64> {
        let offset = address
            .checked_sub(self.from)
            .filter(|&offset| offset < self.size())?;
        Some(self.to + offset)
    }
}

pub struct Atmu {
    registers: [u32; 1024],
}

impl Atmu {
    pub fn new() -> Self {
        let mut atmu = Self {
            registers: [0; 1024],
        };
        atmu.preset(BLOCK_REV1, &[0x0208_0204]);
        atmu.preset(0xc00 + ATTRIBUTES, &[0x8004_4023]);
        atmu.preset(FIXED[2], &[(super::CCSR.start >> 12) as u32]);
        atmu
    }

    pub fn preset(&mut self, offset: u64, values: &[u32]) {
        self.registers[offset as usize / 4..][..values.len()].copy_from_slice(values);
    }

    pub fn read(&self, offset: u64) -> u32 {
        self.registers[offset as usize / 4]
    }

    pub fn write(&mut self, offset: u64, value: u32) -> Checked {
        let block = offset & !0x1f;
        require!(
            !FIXED.contains(&block),
            "fixed window",
            "controller register {offset:#x} belongs to a window that software must leave alone"
        );
        // IW1 has no upper base; an error bit cannot be set by software.
        if [BLOCK_REV1, ERROR_DETECT, INBOUND[0] + 0xc].contains(&offset) {
            return Ok(());
        }
        let group = [&OUTBOUND[..], &INBOUND]
            .into_iter()
            .find(|group| group.contains(&block));
        let moves_live_window =
            group.is_some() && offset != block + ATTRIBUTES && self.window(block).is_some();
        require!(
            !moves_live_window,
            "window in use",
            "controller register {offset:#x} was written while its window was enabled"
        );
        self.preset(offset, &[value]);
        group.map_or(Ok(()), |group| self.check(block, group))
    }

    fn check(&self, block: u64, group: &[u64]) -> Checked {
        let Some(window) = self.window(block) else {
            return Ok(());
        };
        let (Window { from, to, .. }, size) = (window, window.size());
        require!(
            (4 << 10..=64 << 30).contains(&size) && (from | to) % size == 0,
            "bad window",
            "window {block:#x} maps {from:#x} to {to:#x} with size {size:#x}; both must be aligned to it"
        );
        for other in group
            .iter()
            .filter(|&&other| other != block)
            .filter_map(|&other| self.window(other))
        {
            require!(
                other
                    .translate(from)
                    .or(window.translate(other.from))
                    .is_none(),
                "bad window",
                "window {block:#x} at {from:#x} overlaps the one at {:#x}",
                other.from
            );
        }
        Ok(())
    }

    /// The window whose registers start at `block`, if it is enabled.
    fn window(&self, block: u64) -> Option<Window> {
        let register = |offset| u64::from(self.read(block + offset));
        let (from, to) = if OUTBOUND.contains(&block) {
            (register(8) << 12, register(4) << 44 | register(0) << 12)
        } else {
            (register(0xc) << 44 | register(8) << 12, register(0) << 12)
        };
        let attributes = self.read(block + ATTRIBUTES);
        bit(attributes, 31).then_some(Window {
            from,
            to,
            attributes,
        })
    }

    fn find(&self, group: &[u64], address: u64) -> Option<(usize, u64, u32)> {
        group.iter().enumerate().find_map(|(index, &block)| {
            let window = self.window(block)?;
            Some((index, window.translate(address)?, window.attributes))
        })
    }

    /// The bus address of a CPU access.
    pub fn outbound(&self, cpu: u64) -> Checked<u64> {
        let (index, bus, attributes) = self.find(&OUTBOUND, cpu).ok_or_else(|| {
            broken!(
                "no outbound window",
                "CPU access at {cpu:#x} reaches the controller but misses its windows"
            )
        })?;
        require!(
            bits(attributes, 19, 12) == 0x44,
            "not modelled",
            "CPU access at {cpu:#x} through OW{}, which is not a memory window",
            index + 1
        );
        Ok(bus)
    }

    /// The index of the window that takes a device's access, and the physical address.
    pub fn inbound(&self, who: &str, bus: u64) -> Checked<(usize, u64)> {
        let (index, cpu, attributes) = self.find(&INBOUND, bus).ok_or_else(|| {
            broken!(
                "no inbound window",
                "DMA by {who} at bus address {bus:#x} misses the controller's windows"
            )
        })?;
        require!(
            bits(attributes, 23, 12) == 0xf55,
            "not coherent",
            "DMA by {who} at bus address {bus:#x} uses IW{} ({attributes:#x}), which is not snooped local memory",
            index + 1
        );
        Ok((index, cpu))
    }
}
