//! The stream to the host: packets from the design, their buffers, and their completions.

use super::context::{COMPLETION, PREFETCH};
use super::queue::Queue;
use super::registers::{BUFFER_SIZES, Packet, Qdma};
use crate::faults::Fault;
use crate::fpga::{Fpga, Way, pattern};
use crate::rule::{Checked, require};
use crate::{bit, bits, bytes, join};

const PREFETCH_CONFIG: u64 = 0xa84;
/// Counts of packets, which only a reset clears. A dropped one never completes.
const ACCEPTED: u64 = 0xa88;
const COMPLETED: u64 = 0xa94;
const DROPPED: u64 = 0xb10;

/// Packets that the engine holds at once.
const PIPELINE: usize = 2;
const ARMED: u32 = 1 << 25;
const TRIGGER_ON_EVERY_ENTRY: u32 = 1;
/// How fast a dropped packet is read and thrown away.
const BYTES_PER_NANOSECOND: u64 = 4;

/// The fields of a completion context that change.
struct Completion {
    words: [u32; 8],
    entries: u32,
    produced: u32,
    consumed: u32,
}

impl Qdma {
    /// Those completed, and those dropped.
    pub fn packet_counts(&self) -> [u32; 2] {
        [COMPLETED, DROPPED].map(|counter| self.get(counter))
    }
}

impl Fpga {
    fn buffer_size(&self, number: u32) -> usize {
        let index = bits(self.context(PREFETCH, number)[0], 4, 1);
        self.qdma.get(BUFFER_SIZES + 4 * u64::from(index)) as usize
    }

    pub(in crate::fpga) fn buffers_for(&self, number: u32, len: usize) -> usize {
        len.div_ceil(self.buffer_size(number).max(1))
    }

    /// What a design knows from the traffic manager's port: whether buffers have been posted for a
    /// packet of `len` bytes, besides those that its earlier packets will take.
    pub(in crate::fpga) fn has_credit(&self, number: u32, len: usize) -> bool {
        let outgoing = self.qdma.outgoing.borrow();
        let earlier = outgoing.iter().filter(|it| it.queue == number);
        let spent: usize = earlier
            .map(|it| self.buffers_for(number, it.data.len()))
            .sum();
        let queues = self.qdma.queues.borrow();
        queues.get(&(Way::ToHost, number)).is_some_and(|queue| {
            let most = self.options.qdma.buffers_per_packet();
            let needed = spent + self.buffers_for(number, len).min(most);
            !queue.memory_mapped && needed <= queue.outstanding() as usize
        })
    }

    /// The engine takes a packet whenever it has room, with or without buffers for it.
    pub(in crate::fpga) async fn send_packet(&self, packet: Packet) {
        let outgoing = &self.qdma.outgoing;
        self.changed
            .until(|| outgoing.borrow().len() < PIPELINE)
            .await;
        outgoing.borrow_mut().push_back(packet);
        self.qdma.count(ACCEPTED);
        self.changed.notify();
    }

    fn finish_packet(&self, counter: u64) {
        self.qdma.outgoing.borrow_mut().pop_front();
        self.qdma.count(counter);
        self.changed.notify();
    }

    /// PG302 has a stream drained before its contexts go. Nobody can if its engine is stuck, or
    /// while the design goes on sending.
    pub(super) fn check_drained(&self, queue: &Queue) -> Checked {
        let is_under_way = |packet: &Packet| {
            let room = queue.outstanding() as usize * self.buffer_size(queue.number);
            packet.queue == queue.number && packet.data.len() <= room
        };
        let can_drain = (queue.way, queue.memory_mapped) == (Way::ToHost, false)
            && queue.is_working()
            && !self.is_stalled()
            && !self.design.is_filming();
        require!(
            !can_drain
                || !self
                    .qdma
                    .outgoing
                    .borrow()
                    .front()
                    .is_some_and(is_under_way),
            "QDMA context",
            "queue {} was taken down with a packet under way",
            queue.number
        );
        Ok(())
    }

    pub(super) async fn stream_to_host(&self, queue: &Queue) -> Checked {
        let [prefetch, valid, ..] = self.context(PREFETCH, queue.number);
        let buffer = self.buffer_size(queue.number);
        require!(
            bit(valid, 13) && !bit(prefetch, 0) && buffer > 0,
            "QDMA context",
            "queue {} has no valid prefetch context, or buffers of no size",
            queue.number
        );
        require!(
            bit(self.qdma.get(PREFETCH_CONFIG), 31) || !self.options.qdma.is_enhanced(),
            "QDMA prefetch",
            "queue {} runs without the fence, so its credits may never lead to a fetch",
            queue.number
        );
        let oldest = || {
            let outgoing = self.qdma.outgoing.borrow();
            outgoing
                .front()
                .filter(|it| it.queue == queue.number)
                .cloned()
        };
        loop {
            let Packet {
                data: mut packet,
                is_marker,
                ..
            } = self.changed.wait_for(oldest).await;
            // It fills no buffer, but has the completion that the design gives any packet.
            if is_marker {
                self.complete_packet(queue.number, packet.len() as u32, false)?;
                self.qdma.markers.add(1);
                self.finish_packet(COMPLETED);
                continue;
            }
            let most = self.options.qdma.buffers_per_packet();
            require!(
                packet.len() <= most * buffer,
                "QDMA descriptor",
                "a packet of {} bytes needs more than {most} buffers of {buffer}",
                packet.len()
            );
            let fits = || packet.len() <= queue.outstanding() as usize * buffer;
            let is_starved = !fits() && !self.options.qdma_waits_for_buffers;
            if is_starved || self.dma.fabric.strikes(Fault::DroppedPacket).is_some() {
                self.sim()
                    .sleep(packet.len() as u64 / BYTES_PER_NANOSECOND)
                    .await;
                self.finish_packet(DROPPED);
                continue;
            }
            self.changed.until(fits).await;
            let mut failed = false;
            for part in packet.chunks_mut(buffer) {
                let address = self.next_descriptor(queue).await;
                failed |= self.injected_error().await;
                if failed {
                    pattern::damage(part, None);
                }
                self.pass_through_ram(queue, part);
                self.write_to_host(join(address[0], address[1]), part)
                    .await?;
                self.retire(queue)?;
            }
            self.complete_packet(queue.number, packet.len() as u32, failed)?;
            self.finish_packet(COMPLETED);
            if failed {
                return self.fail(queue).await;
            }
        }
    }

    fn completion(&self, number: u32) -> Checked<Completion> {
        let words = self.context(COMPLETION, number);
        let entries = self.qdma.ring_entries(words[0] >> 28);
        require!(
            bit(words[3], 28)
                && bit(words[4], 18) == self.options.qdma.is_enhanced()
                && entries >= 2,
            "QDMA context",
            "queue {number} has no valid completion context"
        );
        Ok(Completion {
            words,
            entries,
            produced: words[2] >> 28 | bits(words[3], 11, 0) << 4,
            consumed: bits(words[3], 27, 12),
        })
    }

    /// A ring that is armed and not empty interrupts once.
    fn store_and_interrupt(
        &self,
        number: u32,
        Completion {
            mut words,
            produced,
            consumed,
            ..
        }: Completion,
    ) -> Checked {
        if bit(words[0], 1) && words[0] & ARMED != 0 && produced != consumed {
            words[0] &= !ARMED;
            let status = [consumed << 16 | produced, bits(words[0], 27, 27)];
            self.announce(number, Way::ToHost, bits(words[4], 15, 4), status)?;
        }
        words[2] = bits(words[2], 27, 0) | produced << 28;
        words[3] = words[3] & 0xf000_0000 | consumed << 12 | produced >> 4;
        self.set_context(COMPLETION, number, words);
        Ok(())
    }

    fn complete_packet(&self, number: u32, len: u32, failed: bool) -> Checked {
        let mut ring = self.completion(number)?;
        let words = ring.words;
        let base = u64::from(bits(words[2], 25, 0)) << 38
            | u64::from(words[1]) << 6
            | u64::from(bits(words[5], 17, 14)) << 2;
        let entry_words = 2 << bits(words[2], 27, 26);
        let address_of = |index: u32| base.wrapping_add(u64::from(index) * 4 * entry_words as u64);
        let next = (ring.produced + 1) % ring.entries;
        require!(
            next != ring.consumed,
            "QDMA completion ring",
            "queue {number} overflowed it"
        );

        let mut entry = vec![0; entry_words];
        entry[0] = len << 4 | 1 << 3 | u32::from(failed) << 2 | bits(words[0], 27, 27) << 1;
        self.dma.post(address_of(ring.produced), &bytes(&entry))?;
        ring.produced = next;
        // The colour flips at each wrap.
        ring.words[0] ^= u32::from(next == 0) << 27;
        if bit(words[0], 0) {
            require!(
                bits(words[0], 4, 2) == TRIGGER_ON_EVERY_ENTRY,
                "not modelled",
                "completion status by timer or counter"
            );
            self.dma.post(
                address_of(ring.entries),
                &bytes(&[ring.consumed << 16 | next, bits(ring.words[0], 27, 27)]),
            )?;
        }
        self.store_and_interrupt(number, ring)
    }

    /// Each write also replaces the context's trigger mode and status enable.
    pub(super) fn completion_doorbell(&self, number: u32, value: u32) -> Checked {
        let mut ring = self.completion(number)?;
        let index = bits(value, 15, 0);
        let ahead = |index| (index + ring.entries - ring.consumed) % ring.entries;
        require!(
            index < ring.entries && ahead(index) <= ahead(ring.produced),
            "QDMA doorbell",
            "queue {number} consumed completions up to {index}, of {} produced",
            ring.produced
        );
        ring.consumed = index;
        ring.words[0] = ring.words[0] & !0x1d | bits(value, 26, 24) << 2 | bits(value, 27, 27);
        ring.words[0] = ring.words[0] & !ARMED | if bit(value, 28) { ARMED } else { 0 };
        self.store_and_interrupt(number, ring)
    }
}
