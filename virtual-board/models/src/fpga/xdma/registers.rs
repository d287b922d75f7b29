//! The XDMA's register file: blocks of 4 KiB, of which four have 256 bytes for each channel.

use std::rc::Rc;

use super::Xdma;
use super::channel::Channel;
use crate::fpga::{Fpga, Way};
use crate::rule::{Broken, Checked, broken, require};
use crate::{bit, bits};

/// Offsets with the channel and the direction left out. Where a register is followed by two more
/// addresses, those set and clear its bits.
const CONTROL: u64 = 0x0004;
const CONTROL_CLEAR: u64 = 0x000c;
const STATUS: u64 = 0x0040;
const STATUS_CLEARED: u64 = 0x0044;
const COMPLETED: u64 = 0x0048;
const ALIGNMENTS: u64 = 0x004c;
const WRITE_BACK: u64 = 0x0088;
const WRITE_BACK_HIGH: u64 = 0x008c;
const INTERRUPT_MASK: u64 = 0x0090;
const INTERRUPT_MASK_CLEAR: u64 = 0x0098;
const FIRST: u64 = 0x4080;
const FIRST_HIGH: u64 = 0x4084;
const ADJACENT: u64 = 0x4088;
const CREDITS: u64 = 0x408c;

const ENABLED: u64 = 0x2010;
const ENABLED_CLEAR: u64 = 0x2018;
const REQUESTED: u64 = 0x2044;
const VECTORS: u64 = 0x20a0;
const MORE_VECTORS: u64 = 0x20a4;
const CREDIT_MODE: u64 = 0x6020;
const CREDIT_MODE_CLEAR: u64 = 0x6028;

/// Of Vivado 2016.4 and all later ones.
const VERSION: u32 = 6;
const MOST_CREDITS: u32 = 1023;

/// `old` after a write at `step` bytes from its own address.
fn changed(old: u32, step: u64, value: u32) -> u32 {
    match step {
        0 => value,
        4 => old | value,
        _ => old & !value,
    }
}

fn identifier(offset: u64) -> u32 {
    0x1fc0_0000 | (offset as u32 >> 12) << 16 | offset as u32 & 0xf00 | VERSION
}

fn unknown(offset: u64) -> Broken {
    broken!(
        "XDMA register",
        "offset {offset:#x} was written, where the core has nothing to set, or the model has not"
    )
}

impl Xdma {
    pub(super) fn counts_credits(&self, channel: &Channel) -> bool {
        let first = if channel.way == Way::ToCard { 0 } else { 16 };
        bit(self.credit_mode.get(), first + channel.number)
    }

    fn channel_at(&self, offset: u64) -> Option<&Rc<Channel>> {
        let way = match offset >> 12 {
            0 | 4 => Way::ToCard,
            1 | 5 => Way::ToHost,
            _ => return None,
        };
        self.channel(way, bits(offset as u32, 11, 8))
    }
}

impl Fpga {
    pub(in crate::fpga) fn read_xdma(&self, offset: u64) -> Checked<u32> {
        let value = self.xdma_register(offset);
        self.update_interrupts()?;
        Ok(value)
    }

    fn xdma_register(&self, offset: u64) -> u32 {
        let Some(channel) = self.xdma.channel_at(offset) else {
            let config = self.dma.fabric.config(self.dma.node);
            return match offset {
                0x2000 | 0x3000 | 0x6000 => identifier(offset),
                0x3008 => config.payload().ilog2() - 7,
                0x300c => config.read_request().ilog2() - 7,
                // The system's id, and a data path of 128 bits.
                0x3010 => 0xff01,
                0x3018 => 1,
                ENABLED => self.xdma.interrupts.borrow().enabled,
                REQUESTED => self.xdma.interrupts.borrow().requested,
                CREDIT_MODE => self.xdma.credit_mode.get(),
                _ => 0,
            };
        };
        let mut state = channel.state.borrow_mut();
        let busy = u32::from(state.is_busy());
        match offset & 0x40ff {
            0 | 0x4000 => identifier(offset) | u32::from(channel.stream.is_some()) << 15,
            CONTROL => state.control,
            STATUS => state.status | busy,
            STATUS_CLEARED => std::mem::take(&mut state.status) | busy,
            COMPLETED => state.completed,
            // Any address and any length, in 64 bits.
            ALIGNMENTS => 0x01_01_40,
            WRITE_BACK => state.settings.write_back[0],
            WRITE_BACK_HIGH => state.settings.write_back[1],
            INTERRUPT_MASK => state.settings.interrupt_mask,
            FIRST => state.settings.first[0],
            FIRST_HIGH => state.settings.first[1],
            ADJACENT => state.settings.adjacent,
            CREDITS => state.credits,
            _ => 0,
        }
    }

    pub(in crate::fpga) fn write_xdma(self: &Rc<Self>, offset: u64, value: u32) -> Checked {
        let xdma = &self.xdma;
        match (xdma.channel_at(offset), offset) {
            (Some(channel), _) => self.write_channel(channel, offset, value)?,
            (None, ENABLED..=ENABLED_CLEAR) => {
                let enabled = &mut xdma.interrupts.borrow_mut().enabled;
                *enabled = changed(*enabled, offset - ENABLED, value);
            }
            (None, VECTORS) => xdma.interrupts.borrow_mut().vectors[0] = value,
            (None, MORE_VECTORS) => xdma.interrupts.borrow_mut().vectors[1] = value,
            // The enables and vectors of the design's interrupts, of which it has none.
            (None, 0x2004..=0x200c | 0x2080..=0x208c) => {}
            (None, CREDIT_MODE..=CREDIT_MODE_CLEAR) => {
                let step = offset - CREDIT_MODE;
                xdma.credit_mode.update(|old| changed(old, step, value));
                for channel in xdma.channels.iter().filter(|it| !xdma.counts_credits(it)) {
                    channel.state.borrow_mut().credits = 0;
                }
            }
            _ => return Err(unknown(offset)),
        }
        self.changed.notify();
        self.update_interrupts()
    }

    fn write_channel(self: &Rc<Self>, channel: &Rc<Channel>, offset: u64, value: u32) -> Checked {
        let mut state = channel.state.borrow_mut();
        match offset & 0x40ff {
            register @ CONTROL..=CONTROL_CLEAR => {
                let control = changed(state.control, register - CONTROL, value);
                drop(state);
                self.write_control(channel, control)?;
            }
            register @ INTERRUPT_MASK..=INTERRUPT_MASK_CLEAR => {
                let mask = &mut state.settings.interrupt_mask;
                *mask = changed(*mask, register - INTERRUPT_MASK, value);
            }
            STATUS => state.status &= !value,
            WRITE_BACK => state.settings.write_back[0] = value,
            WRITE_BACK_HIGH => state.settings.write_back[1] = value,
            FIRST => state.settings.first[0] = value,
            FIRST_HIGH => state.settings.first[1] = value,
            ADJACENT => state.settings.adjacent = bits(value, 5, 0),
            CREDITS if self.xdma.counts_credits(channel) => {
                require!(
                    value <= MOST_CREDITS - state.credits,
                    "XDMA credits",
                    "{channel} has {} and got {value} more, but counts to {MOST_CREDITS}",
                    state.credits
                );
                state.credits += value;
            }
            CREDITS => {}
            _ => return Err(unknown(offset)),
        }
        Ok(())
    }
}
