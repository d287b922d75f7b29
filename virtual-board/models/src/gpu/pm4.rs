//! PM4 packets, for the graphics and compute queues. No shader runs, and there are no caches.

use std::rc::Rc;

use super::queue::{Engine, HQD_WORDS, Packet, Polled, Then, compare};
use super::{Gpu, interrupt, reg};
use crate::rule::{Checked, require};
use crate::{bit, bits, join};

const ONE_WORD_NOP: u32 = 0xffff_1000;
const DESCRIPTOR_HEADER: u32 = 0xc031_0800;
/// Where a queue descriptor holds the queue's registers.
const DESCRIPTOR_HQD: usize = 128;
/// Of the 25 MHz reference clock.
const NANOSECONDS_PER_TICK: u64 = 40;

impl Gpu {
    pub(super) async fn pm4_packet(self: &Rc<Self>, packet: Packet<'_>) -> Checked<Then> {
        let (header, vmid) = (packet.words[0], packet.vmid);
        if header == ONE_WORD_NOP || header >> 30 == 2 {
            return Ok(Then::Skip(1));
        }
        if header >> 30 != 3 {
            return Err(packet.hangs());
        }
        let length = 2 + bits(header, 29, 16) as usize;
        match (bits(header, 15, 8), &packet.take(length)?[1..]) {
            // State and cache packets.
            (
                0x10..=0x12 | 0x28 | 0x42 | 0x43 | 0x46 | 0x4a | 0x58 | 0x69 | 0x76 | 0x8b | 0xa0,
                _,
            ) => {}
            // COND_EXEC
            (0x22, &[low, high, _, count]) => {
                if self.read_words(vmid, join(low, high), 1).await?[0] == 0 {
                    return Ok(Then::Skip(length + bits(count, 13, 0) as usize));
                }
            }
            // INDIRECT_BUFFER
            (0x33 | 0x3f, &[low, high, control]) if packet.depth < 2 || bit(control, 20) => {
                packet.refuse_swap(low & 3)?;
                return Ok(Then::Call {
                    skip: length,
                    address: join(low, high & 0xffff),
                    dwords: bits(control, 19, 0),
                    vmid: if packet.depth == 0 {
                        bits(control, 27, 24)
                    } else {
                        vmid
                    },
                    chained: packet.depth > 0 && bit(control, 20),
                });
            }
            // WRITE_DATA
            (0x37, &[control, low, high, ref values @ ..]) => {
                for (index, &value) in (0..).zip(values) {
                    let step: u32 = if bit(control, 16) { 0 } else { index };
                    match bits(control, 11, 8) {
                        0 => self.write_register(low.wrapping_add(step), value)?,
                        _ => {
                            self.write_words(
                                vmid,
                                join(low, high).wrapping_add(4 * u64::from(step)),
                                &[value],
                            )
                            .await?
                        }
                    }
                }
            }
            // WAIT_REG_MEM; its HDP form writes one register and polls another.
            (0x3c, &[control, low, high, reference, mask, _]) => {
                let word = if bit(control, 4) {
                    packet.refuse_swap(low & 3)?;
                    Polled::Memory(join(low, high))
                } else if bits(control, 7, 6) == 1 {
                    self.write_register(low, reference)?;
                    Polled::Register(high)
                } else {
                    Polled::Register(low)
                };
                self.poll(packet, word, |value| {
                    compare(control & 7, value & mask, reference)
                })
                .await?;
            }
            // EVENT_WRITE_EOP
            (0x47, &[_, low, select, data_low, data_high]) => {
                self.end_of_pipe(
                    packet,
                    select,
                    join(low, select & 0xffff),
                    [data_low, data_high],
                )
                .await?;
            }
            // RELEASE_MEM
            (0x49, &[_, select, low, high, data_low, data_high]) => {
                self.end_of_pipe(packet, select, join(low, high), [data_low, data_high])
                    .await?;
            }
            // SET_CONFIG_REG and SET_UCONFIG_REG
            (opcode @ (0x68 | 0x79), &[first, ref values @ ..]) => {
                let first = (first & 0xffff) + if opcode == 0x68 { 0x2000 } else { 0xc000 };
                (first..)
                    .zip(values)
                    .try_for_each(|(register, &value)| self.write_register(register, value))?;
            }
            // MAP_QUEUES
            (0xa2, &[_, select, low, high, shadow_low, shadow_high]) => {
                self.map_queue(
                    Engine::Compute(select >> 26),
                    join(low, high),
                    join(shadow_low, shadow_high),
                )
                .await?;
            }
            // UNMAP_QUEUES
            (0xa3, &[_, doorbell, ..]) => {
                let named =
                    |&engine: &Engine| self.ring(engine).doorbell == Some(bits(doorbell, 22, 2));
                for engine in Engine::all().filter(named) {
                    self.queue(engine).set_hqd(reg::CP_HQD_ACTIVE, 0);
                }
            }
            _ => return Err(packet.hangs()),
        }
        Ok(Then::Skip(length))
    }

    async fn end_of_pipe(
        &self,
        packet: Packet<'_>,
        select: u32,
        address: u64,
        data: [u32; 2],
    ) -> Checked {
        packet.refuse_swap(address as u32 & 3)?;
        match select >> 29 {
            0 => {}
            words @ (1 | 2) => {
                self.write_words(packet.vmid, address, &data[..words as usize])
                    .await?
            }
            _ => {
                self.write_memory(
                    packet.vmid,
                    address,
                    &(self.sim().now() / NANOSECONDS_PER_TICK).to_le_bytes(),
                )
                .await?
            }
        }
        let (control, ring) = match packet.engine {
            Engine::Compute(n) => (
                reg::CP_ME1_PIPE0_INT_CNTL + n / 8,
                (n % 8) << 4 | (1 + n / 32) << 2 | bits(n, 4, 3),
            ),
            _ => (reg::CP_INT_CNTL_RING0, 0),
        };
        if matches!(bits(select, 25, 24), 1 | 2) && bit(self.get(control), 26) {
            self.interrupt(interrupt::END_OF_PIPE, 0, ring, packet.vmid)?;
        }
        Ok(())
    }

    async fn map_queue(&self, engine: Engine, descriptor: u64, write_shadow: u64) -> Checked {
        let words = self
            .read_words(0, descriptor, DESCRIPTOR_HQD + HQD_WORDS)
            .await?;
        require!(
            words[0] == DESCRIPTOR_HEADER,
            "GPU queue descriptor",
            "the one at {descriptor:#x} has header {:#010x}",
            words[0]
        );
        let write = self.read_words(0, write_shadow, 1).await?[0];
        let queue = self.queue(engine);
        queue.load_hqd(&words[DESCRIPTOR_HQD..]);
        super::refuse_swap(reg::CP_HQD_PQ_CONTROL, queue.hqd(reg::CP_HQD_PQ_CONTROL))?;
        queue.set_hqd(reg::CP_HQD_ACTIVE, 1);
        queue.restart(queue.hqd(reg::CP_HQD_PQ_RPTR), write);
        Ok(())
    }
}
