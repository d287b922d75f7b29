//! The data movers: memory-mapped in both directions, and streaming to the card.

use futures::{StreamExt, TryStreamExt, stream};

use super::queue::{DMA_ERROR, Queue};
use super::registers::{GLOBAL_ERRORS, MM_COMPLETED, MM_CONTROL, MM_ERROR, RAM_ERRORS};
use crate::faults::Fault;
use crate::fpga::axi_stream::Burst;
use crate::fpga::{Fpga, READ_AHEAD, Way, pattern};
use crate::rule::{Checked, require};
use crate::{bit, bits, join, pieces};

enum Destination {
    Memory(u64),
    Stream { metadata: u32 },
}

fn mm_engine(queue: &Queue) -> u64 {
    0x1000 + 0x200 * queue.way as u64 + 0x100 * u64::from(queue.channel)
}

impl Fpga {
    pub(super) async fn transfer(&self, queue: &Queue) -> Checked {
        match (queue.way, queue.memory_mapped) {
            (Way::ToHost, true) => self.memory_to_host(queue).await,
            (Way::ToHost, false) => self.stream_to_host(queue).await,
            (Way::ToCard, _) => self.host_to_card(queue).await,
        }
    }

    pub(super) async fn next_descriptor(&self, queue: &Queue) -> Vec<u32> {
        let running =
            || !queue.memory_mapped || bit(self.qdma.get(mm_engine(queue) + MM_CONTROL), 0);
        let descriptor = self
            .changed
            .wait_for(|| running().then(|| queue.cache.borrow_mut().pop_front())?)
            .await;
        self.changed.notify();
        descriptor
    }

    /// One descriptor's data lies in the QDMA's RAM. If that spoils it, which this says, the transfer still ends well.
    pub(super) fn pass_through_ram(&self, queue: &Queue, data: &mut [u8]) -> bool {
        let way = queue.way as usize;
        let fault = [Fault::RamErrorToHost, Fault::RamErrorToCard][way];
        let is_hit = self.dma.fabric.strikes(fault).is_some();
        let is_spoilt = self.options.ram_error[way] == Some(queue.moved.add(1)) || is_hit;
        if is_spoilt {
            pattern::damage(data, None);
            // One leaf for each way, so that both get used.
            let leaf = if self.options.qdma.is_enhanced() {
                way
            } else {
                1
            };
            self.qdma.set(RAM_ERRORS[leaf], 1);
            self.qdma.pass_on_ram_errors();
        }
        is_spoilt
    }

    /// A queue that has reported an error does no more.
    pub(super) async fn fail(&self, queue: &Queue) -> Checked {
        let summary_bit = match (queue.way, queue.memory_mapped) {
            (Way::ToCard, true) => 4 + queue.channel,
            (Way::ToHost, true) => 6 + queue.channel,
            (Way::ToHost, false) => 8,
            (Way::ToCard, false) if self.options.qdma.is_enhanced() => 16,
            (Way::ToCard, false) => 11,
        };
        self.qdma.set(
            GLOBAL_ERRORS,
            self.qdma.get(GLOBAL_ERRORS) | 1 << summary_bit,
        );
        if queue.memory_mapped {
            self.qdma
                .set(mm_engine(queue) + MM_ERROR, queue.done.get() << 12 | 1);
        }
        self.write_status(queue, DMA_ERROR)?;
        std::future::pending().await
    }

    /// Source, destination and length.
    fn mm_descriptor(&self, queue: &Queue, words: &[u32]) -> Checked<(u64, u64, usize)> {
        let len = bits(words[2], 27, 0) as usize;
        let longest = self.options.qdma.longest_mm_descriptor();
        // The vendor's drivers always mark a descriptor as valid. Linux's, which knows no 3.x, does not.
        let is_valid = bit(words[2], 28) || self.options.qdma.is_enhanced();
        require!(
            is_valid && (1..=longest).contains(&len) && words[3] | words[6] | words[7] == 0,
            "QDMA descriptor",
            "queue {} has one of {len} bytes: {words:08x?}",
            queue.number
        );
        Ok((join(words[0], words[1]), join(words[4], words[5]), len))
    }

    fn retire_mm(&self, queue: &Queue) -> Checked {
        self.qdma.count(mm_engine(queue) + MM_COMPLETED);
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
                let mut data = self.memory.read(card + part.start as u64, part.len())?;
                if part.start == 0 {
                    self.pass_through_ram(queue, &mut data);
                }
                self.write_to_host(bus, &data).await?;
            }
            self.retire_mm(queue)?;
        }
    }

    /// Where the data goes, and the data unless the read failed.
    async fn read_for_card(
        &self,
        queue: &Queue,
        words: Vec<u32>,
    ) -> Checked<(Destination, Option<Vec<u8>>)> {
        if queue.memory_mapped {
            let (bus, card, len) = self.mm_descriptor(queue, &words)?;
            self.memory.check(card, len)?;
            return Ok((
                Destination::Memory(card),
                self.dma.try_read(bus, len).await?,
            ));
        }
        let len = bits(words[1], 15, 0) as usize;
        require!(
            len > 0,
            "QDMA descriptor",
            "queue {} has one of no bytes",
            queue.number
        );
        Ok((
            Destination::Stream { metadata: words[0] },
            self.dma.try_read(join(words[2], words[3]), len).await?,
        ))
    }

    async fn host_to_card(&self, queue: &Queue) -> Checked {
        let descriptors = stream::repeat(()).then(|()| self.next_descriptor(queue));
        let reads = descriptors
            .map(|words| self.read_for_card(queue, words))
            .buffered(READ_AHEAD);
        let land = async |(destination, data): (Destination, Option<Vec<u8>>)| {
            let (false, Some(mut data)) = (self.injected_error().await, data) else {
                return self.fail(queue).await;
            };
            let is_spoilt = self.pass_through_ram(queue, &mut data);
            match destination {
                Destination::Memory(card) => {
                    self.write_for_host(card, &data)?;
                    self.retire_mm(queue)
                }
                Destination::Stream { metadata } => {
                    let packet = Burst {
                        queue: queue.number,
                        data,
                        ends_packet: true,
                        has_error: is_spoilt,
                        metadata,
                    };
                    self.qdma.to_design.send(packet).await;
                    self.retire(queue)
                }
            }
        };
        reads.try_for_each(&land).await
    }
}
