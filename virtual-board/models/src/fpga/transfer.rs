//! The four data movers: memory-mapped and streaming, each in both directions.

use futures::{StreamExt, TryStreamExt, stream};

use super::context::{COMPLETION, PREFETCH};
use super::queue::{DMA_ERROR, Queue, Way};
use super::registers::{BUFFER_SIZES, GLOBAL_ERRORS, MM_COMPLETED, MM_CONTROL, MM_ERROR};
use super::{Fpga, Variant, pattern};
use crate::faults::Fault;
use crate::rule::{Checked, require};
use crate::{bit, bits, bytes, join, pieces};

/// Descriptors whose data is being read from the host at once.
const READ_AHEAD: usize = 4;
const BUFFERS_PER_PACKET: usize = 31;
const TRIGGER_ON_EVERY_ENTRY: u32 = 1;

fn mm_engine(way: Way) -> u64 {
    if way == Way::ToHost { 0x1000 } else { 0x1200 }
}

/// The fields of a completion context that change.
struct Completion {
    words: [u32; 8],
    entries: u32,
    produced: u32,
    consumed: u32,
}

impl Fpga {
    pub(super) async fn transfer(&self, queue: &Queue) -> Checked {
        match (queue.way, queue.memory_mapped) {
            (Way::ToHost, true) => self.memory_to_host(queue).await,
            (Way::ToHost, false) => self.stream_to_host(queue).await,
            (Way::ToCard, _) => self.host_to_card(queue).await,
        }
    }

    async fn next_descriptor(&self, queue: &Queue) -> Vec<u32> {
        let running =
            || !queue.memory_mapped || bit(self.qdma.get(mm_engine(queue.way) + MM_CONTROL), 0);
        let descriptor = self
            .changed
            .wait_for(|| running().then(|| queue.cache.borrow_mut().pop_front())?)
            .await;
        self.changed.notify();
        descriptor
    }

    /// The faults that can be asked for. True if this descriptor is to fail.
    async fn injected_error(&self) -> bool {
        let count = self.descriptors.add(1);
        let fabric = &self.dma.fabric;
        if self.options.qdma_stall.is_some_and(|last| count >= last)
            || fabric.is_runaway(self.dma.node)
        {
            std::future::pending::<()>().await;
        }
        self.options.qdma_error == Some(count) || fabric.strikes(Fault::CompletionError).is_some()
    }

    /// A queue that has reported an error does no more.
    async fn fail(&self, queue: &Queue) -> Checked {
        let summary_bit = match (queue.way, queue.memory_mapped) {
            (Way::ToCard, true) => 4,
            (Way::ToHost, true) => 6,
            (Way::ToHost, false) => 8,
            (Way::ToCard, false) => 16,
        };
        self.qdma.set(
            GLOBAL_ERRORS,
            self.qdma.get(GLOBAL_ERRORS) | 1 << summary_bit,
        );
        if queue.memory_mapped {
            self.qdma
                .set(mm_engine(queue.way) + MM_ERROR, queue.done.get() << 12 | 1);
        }
        self.write_status(queue, DMA_ERROR)?;
        std::future::pending().await
    }

    /// Source, destination and length.
    fn mm_descriptor(&self, queue: &Queue, words: &[u32]) -> Checked<(u64, u64, usize)> {
        let len = bits(words[2], 27, 0) as usize;
        let longest = if self.options.qdma == Variant::Eqdma5 {
            32 << 10
        } else {
            usize::MAX
        };
        require!(
            (1..=longest).contains(&len) && words[3] | words[6] | words[7] == 0,
            "QDMA descriptor",
            "queue {} has one of {len} bytes: {words:08x?}",
            queue.number
        );
        Ok((join(words[0], words[1]), join(words[4], words[5]), len))
    }

    fn retire_mm(&self, queue: &Queue) -> Checked {
        let completed = mm_engine(queue.way) + MM_COMPLETED;
        self.qdma
            .set(completed, self.qdma.get(completed).wrapping_add(1));
        self.retire(queue)
    }

    async fn memory_to_host(&self, queue: &Queue) -> Checked {
        loop {
            let (card, bus, len) = self.mm_descriptor(queue, &self.next_descriptor(queue).await)?;
            if self.injected_error().await {
                return self.fail(queue).await;
            }
            self.memory.check(card, len)?;
            for (bus, part) in pieces(bus, len, 4096) {
                let data = self.memory.read(card + part.start as u64, part.len())?;
                self.write_to_host(bus, &data).await?;
            }
            self.retire_mm(queue)?;
        }
    }

    /// The card address, if the queue is memory-mapped, and the data unless the read failed.
    async fn read_for_card(
        &self,
        queue: &Queue,
        words: Vec<u32>,
    ) -> Checked<(Option<u64>, Option<Vec<u8>>)> {
        if queue.memory_mapped {
            let (bus, card, len) = self.mm_descriptor(queue, &words)?;
            self.memory.check(card, len)?;
            return Ok((Some(card), self.dma.try_read(bus, len).await?));
        }
        let len = bits(words[1], 15, 0) as usize;
        require!(
            len > 0,
            "QDMA descriptor",
            "queue {} has one of no bytes",
            queue.number
        );
        Ok((
            None,
            self.dma.try_read(join(words[2], words[3]), len).await?,
        ))
    }

    async fn host_to_card(&self, queue: &Queue) -> Checked {
        let descriptors = stream::repeat(()).then(|()| self.next_descriptor(queue));
        let reads = descriptors
            .map(|words| self.read_for_card(queue, words))
            .buffered(READ_AHEAD);
        let land = async |(card, data): (Option<u64>, Option<Vec<u8>>)| {
            let (false, Some(data)) = (self.injected_error().await, data) else {
                return self.fail(queue).await;
            };
            let Some(card) = card else {
                self.hand_over(&self.qdma.incoming, queue.number, data)
                    .await;
                return self.retire(queue);
            };
            self.write_for_host(card, &data)?;
            self.retire_mm(queue)
        };
        reads.try_for_each(&land).await
    }

    /// Offers a packet on a stream, and waits until it has been taken.
    async fn hand_over(&self, stream: &super::registers::Packet, queue: u32, data: Vec<u8>) {
        /// An offer ends with whoever made it.
        struct Offer<'a>(&'a super::registers::Packet);
        impl Drop for Offer<'_> {
            fn drop(&mut self) {
                self.0.take();
            }
        }
        self.changed.until(|| stream.borrow().is_none()).await;
        stream.replace(Some((queue, data)));
        let _offer = Offer(stream);
        self.changed.notify();
        self.changed.until(|| stream.borrow().is_none()).await;
    }

    pub(super) async fn send_packet(&self, queue: u32, data: &[u8]) {
        self.hand_over(&self.qdma.outgoing, queue, data.to_vec())
            .await;
    }

    pub(super) async fn receive_packet(&self, queue: u32) -> Vec<u8> {
        let (_, data) = self
            .changed
            .wait_for(|| {
                self.qdma
                    .incoming
                    .borrow_mut()
                    .take_if(|packet| packet.0 == queue)
            })
            .await;
        self.changed.notify();
        data
    }

    async fn stream_to_host(&self, queue: &Queue) -> Checked {
        let [prefetch, valid, ..] = self.context(PREFETCH, queue.number);
        let buffer = self
            .qdma
            .get(BUFFER_SIZES + 4 * u64::from(bits(prefetch, 4, 1))) as usize;
        require!(
            bit(valid, 13) && !bit(prefetch, 0) && buffer > 0,
            "QDMA context",
            "queue {} has no valid prefetch context, or buffers of no size",
            queue.number
        );
        // A packet waits until all its buffers have been posted.
        let ready = |(number, data): &mut (u32, Vec<u8>)| {
            let needed = data.len().div_ceil(buffer);
            *number == queue.number
                && (needed > BUFFERS_PER_PACKET || needed <= queue.cache.borrow().len())
        };
        loop {
            let (_, mut packet) = self
                .changed
                .wait_for(|| self.qdma.outgoing.borrow_mut().take_if(ready))
                .await;
            self.changed.notify();
            require!(
                packet.len() <= BUFFERS_PER_PACKET * buffer,
                "QDMA descriptor",
                "a packet of {} bytes needs more than 31 buffers of {buffer}",
                packet.len()
            );
            let mut failed = false;
            for part in packet.chunks_mut(buffer) {
                let address = self.next_descriptor(queue).await;
                failed |= self.injected_error().await;
                if failed {
                    pattern::damage(part, None);
                }
                self.write_to_host(join(address[0], address[1]), part)
                    .await?;
                self.retire(queue)?;
            }
            self.complete_packet(queue.number, packet.len() as u32, failed)?;
            if failed {
                return self.fail(queue).await;
            }
        }
    }

    fn completion(&self, number: u32) -> Checked<Completion> {
        let words = self.context(COMPLETION, number);
        let entries = self.qdma.ring_entries(words[0] >> 28);
        require!(
            bit(words[3], 28) && bit(words[4], 18) && entries >= 2,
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

    fn store_completion(
        &self,
        number: u32,
        Completion {
            mut words,
            produced,
            consumed,
            ..
        }: Completion,
    ) {
        words[2] = bits(words[2], 27, 0) | produced << 28;
        words[3] = words[3] & 0xf000_0000 | consumed << 12 | produced >> 4;
        self.set_context(COMPLETION, number, words);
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
        self.store_completion(number, ring);
        Ok(())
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
        self.store_completion(number, ring);
        Ok(())
    }
}
