//! SDMA 3 packets.

use std::rc::Rc;

use super::copy::Copier;
use super::queue::{Packet, Polled, Then, compare};
use super::{Gpu, interrupt, reg};
use crate::rule::Checked;
use crate::{bit, bits, join};

const COPIER: Copier = Copier {
    buffer: 64 << 10,
    pause: 0,
};

impl Gpu {
    pub(super) async fn sdma_packet(
        self: &Rc<Self>,
        engine: u32,
        packet: Packet<'_>,
    ) -> Checked<Then> {
        let (header, vmid) = (packet.words[0], packet.vmid);
        // Sub-opcode and opcode.
        let length = match header & 0xffff {
            // NOP
            0x00 => 1 + bits(header, 29, 16) as usize,
            // COPY, linear
            0x01 => {
                let [_, count, swap, from_low, from_high, to_low, to_high] = packet.fixed()?;
                packet.refuse_swap(swap & 0x0303_0000)?;
                let len = Some(bits(count, 21, 0) as usize)
                    .filter(|&len| len != 0)
                    .ok_or_else(|| packet.hangs())?;
                let ends = [join(from_low, from_high), join(to_low, to_high)];
                self.copy(vmid, ends, len, COPIER).await?;
                7
            }
            // WRITE
            0x02 => {
                let [_, low, high, count] = packet.fixed()?;
                packet.refuse_swap(count & 0x0300_0000)?;
                let whole = packet.take(4 + bits(count, 21, 0) as usize)?;
                self.write_words(vmid, join(low, high), &whole[4..]).await?;
                whole.len()
            }
            // INDIRECT
            0x04 if packet.depth == 0 => {
                let [_, low, high, size] = packet.fixed()?;
                let (address, dwords) = (join(low, high), bits(size, 19, 0));
                return Ok(Then::Call {
                    skip: 6,
                    address,
                    dwords,
                    vmid: bits(header, 19, 16),
                    is_privileged: false,
                    chained: false,
                });
            }
            // FENCE
            0x05 => {
                let [_, low, high, value] = packet.fixed()?;
                self.write_words(vmid, join(low, high), &[value]).await?;
                4
            }
            // TRAP
            0x06 => {
                let [_, context] = packet.fixed()?;
                if bit(self.get(reg::SDMA0_CNTL + engine * reg::SDMA_STRIDE), 0) {
                    self.interrupt(interrupt::SDMA_TRAP, context, engine, vmid)?;
                }
                2
            }
            // POLL_REGMEM; its HDP form writes one register and polls another.
            0x08 => {
                let [_, low, high, reference, mask, _] = packet.fixed()?;
                if bit(header, 26) {
                    self.packet_writes(packet, high >> 2, reference).await?;
                }
                let word = if bit(header, 31) {
                    Polled::Memory(join(low, high))
                } else {
                    Polled::Register(low >> 2)
                };
                self.poll(packet, word, |value| {
                    compare(bits(header, 30, 28), value & mask, reference)
                })
                .await?;
                6
            }
            // CONSTANT_FILL
            0x0b => {
                let [_, low, high, value, count] = packet.fixed()?;
                packet.refuse_swap(header & 0x3_0000)?;
                let unit = &value.to_le_bytes()[..if header >> 30 == 2 { 4 } else { 1 }];
                self.write_memory(
                    vmid,
                    join(low, high),
                    &unit.repeat(bits(count, 21, 0) as usize / unit.len()),
                )
                .await?;
                5
            }
            // GEN_PTEPDE
            0x0c => {
                let words: [u32; 10] = packet.fixed()?;
                let [table, flags, first, step] =
                    [1, 3, 5, 7].map(|at| join(words[at], words[at + 1]));
                let entry =
                    |index: u32| flags | first.wrapping_add(step.wrapping_mul(index.into()));
                let entries: Vec<u8> = (0..bits(words[9], 18, 0))
                    .flat_map(|index| entry(index).to_le_bytes())
                    .collect();
                self.write_memory(vmid, table, &entries).await?;
                10
            }
            // SRBM_WRITE
            0x0e => {
                let [_, register, value] = packet.fixed()?;
                self.packet_writes(packet, register & 0xffff, value).await?;
                3
            }
            _ => return Err(packet.hangs()),
        };
        Ok(Then::Skip(length))
    }
}
