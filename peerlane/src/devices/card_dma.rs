//! Reading and writing card memory through the pool, outside a stream.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::Duration;

use fpga_xilinx::{Direction, Dma, DmaRegion};
use pcie::{BusAddr, CardAddr, Mapping, Size, Span};
use platform::PoolBuffer;

use crate::error::Error;

/// Twenty times PCIe's longest default completion timeout.
const LIMIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_micros(50);
/// The engine moves one such part while the CPU sees to another.
const LONGEST_PART: Size = Size::kib(256);

/// An MM queue that is idle, and the memory that it may use.
#[derive(Clone, Copy)]
pub struct CardDma<'a> {
    /// Its engine.
    pub dma: &'a Dma,
    /// Its number.
    pub queue: u16,
    /// At least [`RING_MEMORY`](fpga_xilinx::RING_MEMORY) bytes.
    pub rings: &'a PoolBuffer,
    /// What the bytes pass through.
    pub data: &'a PoolBuffer,
}

impl CardDma<'_> {
    /// Copies `spans` of card memory, in order and in parts. `each` fills a part before it goes to
    /// the card, or takes one that has come from there.
    pub fn copy(
        self,
        way: Direction,
        spans: &[Span<CardAddr>],
        mut each: impl FnMut(CardAddr, &Mapping) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (start, size) = (self.data.bus_address(), self.data.size().0);
        let region = DmaRegion {
            rings: self.rings.mapping().clone(),
            rings_at: self.rings.bus_address(),
            buffers: start..BusAddr(start.0 + size),
            write_back: None,
        };
        let card = CardAddr(0)..CardAddr(u64::MAX);
        let mut queue = self
            .dma
            .memory_queue(self.queue, way, region, card, LIMIT)?;
        let longest = spans.iter().map(|it| it.size.0).max().unwrap_or(1);
        let most = longest.next_multiple_of(64).min(LONGEST_PART.0).min(size);
        let mut parts = spans.iter().flat_map(|span| {
            let offsets = (0..span.size.0.div_ceil(most)).map(move |it| it * most);
            offsets.map(move |it| (span.start.0.saturating_add(it), most.min(span.size.0 - it)))
        });
        let (mut running, mut finished, places) = (VecDeque::new(), 0, size / most);
        loop {
            while let Some((at, len)) = ((running.len() as u64) < places)
                .then(|| parts.next())
                .flatten()
            {
                let offset = (finished + running.len() as u64) % places * most;
                let [from, bytes] = [offset, len].map(|it| it.try_into().unwrap_or(usize::MAX));
                let (at, part) = (CardAddr(at), self.data.mapping().part(from, bytes)?);
                if way == Direction::ToCard {
                    each(at, &part)?;
                }
                queue.submit(BusAddr(start.0 + offset), at, len)?;
                running.push_back((at, part));
            }
            let Some((at, part)) = running.pop_front() else {
                return Ok(());
            };
            // The deadline is the queue's.
            while queue.poll()? == finished {
                sleep(POLL);
            }
            finished += 1;
            queue.check()?;
            if way == Direction::FromCard {
                each(at, &part)?;
            }
        }
    }
}
