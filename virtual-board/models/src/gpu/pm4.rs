//! PM4 packets, for the graphics and compute queues.

use std::rc::Rc;

use super::compute::Flush;
use super::copy::Copier;
use super::queue::{Engine, HQD_WORDS, Packet, Polled, Then, compare};
use super::{Gpu, interrupt, reg};
use crate::rule::{Checked, broken, require};
use crate::sim::Nanos;
use crate::{bit, bits, join};

const ONE_WORD_NOP: u32 = 0xffff_1000;
const DESCRIPTOR_HEADER: u32 = 0xc031_0800;
/// Where a queue descriptor holds the queue's registers.
const DESCRIPTOR_HQD: usize = 128;
/// Of the 25 MHz reference clock.
const NANOSECONDS_PER_TICK: u64 = 40;
const CS_PARTIAL_FLUSH: u32 = 7;
/// For a user's jump or cache flush.
const PACKET_TIME: Nanos = 200;
/// In VRAM it has about half of SDMA's rate. On the bus, no more than one read is under way.
const COPIER: Copier = Copier {
    buffer: 2048,
    pause: PACKET_TIME,
};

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
            // DISPATCH_DIRECT
            (0x15, &[x, y, z, initiator]) => self.dispatch(packet, [x, y, z, initiator]).await?,
            // SET_SH_REG
            (0x76, &[first, ref values @ ..]) => self.set_shader_registers(packet, first, values),
            // EVENT_WRITE
            (0x46, &[event]) if bits(event, 5, 0) == CS_PARTIAL_FLUSH => {
                self.finish_dispatches(packet, 0).await?;
            }
            // ACQUIRE_MEM
            (0x58, &[control, size, size_high, base, base_high, _]) => {
                self.sim().sleep(PACKET_TIME).await;
                match (size, size_high & 0xff, join(base, base_high & 0xff_ffff)) {
                    (u32::MAX, 0xff, 0) => self.flush_caches(vmid, Flush::acquire(control)).await?,
                    // In units of 256 bytes.
                    (1, 0, base) => {
                        self.flush_part(vmid, base << 8..(base + 1) << 8, Flush::acquire(control))
                    }
                    _ => {
                        return Err(broken!(
                            "not modelled",
                            "a cache flush of {size:#x} times 256 bytes"
                        ));
                    }
                }
            }
            // The graphics pipeline's state, and other events.
            (0x10..=0x12 | 0x28 | 0x42 | 0x43 | 0x46 | 0x4a | 0x69 | 0x8b | 0xa0, _) => {}
            // COND_EXEC
            (0x22, &[low, high, _, count]) => {
                if self.read_words(vmid, join(low, high), 1).await?[0] == 0 {
                    return Ok(Then::Skip(length + bits(count, 13, 0) as usize));
                }
            }
            // INDIRECT_BUFFER
            (0x33 | 0x3f, &[low, high, control]) if packet.depth < 2 || bit(control, 20) => {
                packet.refuse_swap(low & 3)?;
                if packet.depth > 0 && bit(control, 20) {
                    return self.chain(packet, length, [low, high, control]).await;
                }
                return Ok(Then::Call {
                    skip: length,
                    address: join(low, high & 0xffff),
                    dwords: bits(control, 19, 0),
                    vmid: if packet.depth == 0 {
                        bits(control, 27, 24)
                    } else {
                        vmid
                    },
                    is_privileged: packet.is_privileged && bit(control, 31),
                    chained: false,
                });
            }
            // COND_INDIRECT_BUFFER, with both branches
            (
                0x3f,
                &[
                    control,
                    low,
                    high,
                    mask_low,
                    mask_high,
                    reference_low,
                    reference_high,
                    ref targets @ ..,
                ],
            ) if targets.len() == 6 && packet.depth > 0 && control & 3 == 2 && low % 8 == 0 => {
                let words = self.cached_words(vmid, join(low, high & 0xffff), 2).await?;
                let value = join(words[0], words[1]) & join(mask_low, mask_high);
                let holds = compare(
                    bits(control, 10, 8),
                    value,
                    join(reference_low, reference_high),
                );
                return self
                    .chain(packet, length, targets.as_chunks().0[usize::from(!holds)])
                    .await;
            }
            // COPY_DATA
            (0x40, &[control, from_low, from_high, low, high]) => {
                self.copy_data(packet, control, join(from_low, from_high), join(low, high))
                    .await?;
            }
            // DMA_DATA
            (0x50, &[control, from_low, from_high, low, high, command]) => {
                packet.refuse_swap(command & 0x03c0_0000)?;
                let len = bits(command, 20, 0) as usize;
                let fills = control == 1 << 31 | 2 << 29 && (low as usize | len).is_multiple_of(4);
                require!(
                    (control == 1 << 31 || fills) && command >> 21 == 0 && len > 0,
                    "not modelled",
                    "a DMA_DATA packet other than a copy or a fill past the L2 that is waited for"
                );
                let (from, to) = (join(from_low, from_high), join(low, high));
                match fills {
                    true => self.fill(vmid, from_low, to, len, COPIER).await?,
                    false => self.copy(vmid, [from, to], len, COPIER).await?,
                }
            }
            // WRITE_DATA
            (0x37, &[control, low, high, ref values @ ..]) => {
                for (index, &value) in (0..).zip(values) {
                    let step: u32 = if bit(control, 16) { 0 } else { index };
                    match bits(control, 11, 8) {
                        0 => {
                            self.packet_writes(packet, low.wrapping_add(step), value)
                                .await?
                        }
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
                    let space = if bit(control, 10) {
                        Polled::Memory
                    } else {
                        Polled::Cached
                    };
                    space(join(low, high))
                } else if bits(control, 7, 6) == 1 {
                    self.packet_writes(packet, low, reference).await?;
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
            (0x47, &[event, low, select, data_low, data_high]) => {
                self.end_of_pipe(
                    packet,
                    [event, select],
                    join(low, select & 0xffff),
                    [data_low, data_high],
                )
                .await?;
            }
            // RELEASE_MEM, which a queue does not wait for. Only a user's goes on to look.
            (0x49, &[event, select, low, high, value, _]) if vmid != 0 && select == 1 << 29 => {
                packet.refuse_swap(low & 3)?;
                self.release(packet, Flush::release(event), join(low, high), value)
                    .await;
                if self.options.gpu_waits_at_release {
                    self.finish_dispatches(packet, 0).await?;
                }
            }
            (0x49, &[event, select, low, high, data_low, data_high]) => {
                self.end_of_pipe(
                    packet,
                    [event, select],
                    join(low, high),
                    [data_low, data_high],
                )
                .await?;
            }
            // SET_CONFIG_REG and SET_UCONFIG_REG
            (opcode @ (0x68 | 0x79), &[first, ref values @ ..]) => {
                let first = (first & 0xffff) + if opcode == 0x68 { 0x2000 } else { 0xc000 };
                for (register, &value) in (first..).zip(values) {
                    self.packet_writes(packet, register, value).await?;
                }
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

    fn clock(&self) -> u64 {
        self.sim().now() / NANOSECONDS_PER_TICK
    }

    /// A jump from the end of one indirect buffer to another.
    async fn chain(
        &self,
        packet: Packet<'_>,
        length: usize,
        [low, high, control]: [u32; 3],
    ) -> Checked<Then> {
        let dwords = bits(control, 19, 0);
        if packet.words.len() != length || dwords == 0 || low % 4 != 0 {
            return Err(packet.hangs());
        }
        self.sim()
            .sleep(PACKET_TIME + self.idle_pause(packet))
            .await;
        Ok(Then::Call {
            skip: length,
            address: join(low, high & 0xffff),
            dwords,
            vmid: packet.vmid,
            is_privileged: packet.is_privileged && bit(control, 31),
            chained: true,
        })
    }

    async fn copy_data(&self, packet: Packet<'_>, control: u32, from: u64, to: u64) -> Checked {
        let count = 1 + usize::from(bit(control, 16));
        let is_register = matches!(bits(control, 3, 0), 0 | 4);
        let addresses = if is_register { to } else { from | to };
        if !addresses.is_multiple_of(4 * count as u64) {
            return Err(packet.hangs());
        }
        // Its source and destination, and whether it waits for the write.
        let words = match (bits(control, 3, 0), bits(control, 11, 8), bit(control, 20)) {
            (1, 5, true) => self.cached_words(packet.vmid, from, count).await?,
            // Selector 4 reaches the performance counters, and nobody knows what else.
            (0 | 4, 5, true) if count == 1 => vec![self.packet_reads(packet, from as u32).await],
            (9, 5, true) => vec![self.clock() as u32, (self.clock() >> 32) as u32],
            _ => {
                return Err(broken!(
                    "not modelled",
                    "a COPY_DATA packet with control {control:#x}"
                ));
            }
        };
        self.write_words(packet.vmid, to, &words[..count]).await
    }

    async fn end_of_pipe(
        &self,
        packet: Packet<'_>,
        [event, select]: [u32; 2],
        address: u64,
        data: [u32; 2],
    ) -> Checked {
        packet.refuse_swap(address as u32 & 3)?;
        self.finish_dispatches(packet, 0).await?;
        self.flush_caches(packet.vmid, Flush::release(event))
            .await?;
        if packet.depth == 0 {
            self.queue(packet.engine).pipe.take();
        }
        match select >> 29 {
            0 => {}
            words @ (1 | 2) => {
                self.write_words(packet.vmid, address, &data[..words as usize])
                    .await?
            }
            _ => {
                self.write_memory(packet.vmid, address, &self.clock().to_le_bytes())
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
