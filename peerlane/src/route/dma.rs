//! The DMA engine's queues for a port, wherever its frames lie.

use std::time::{Duration, Instant};

use config::Route;
use config::design::{Mode, Port};
use fpga_xilinx::{Direction, Dma, DmaRegion, MemoryQueue, RING_MEMORY, ReceiveQueue, SendQueue};
use pcie::{BusAddr, CardAddr, Le32, Mapping, Size, Span};
use platform::PoolBuffer;
use ring::{Queue, prefetch_parts};

use super::copier::{CardCopier, Engine};
use super::path::{Channel, Feed};
use super::safe_frame::SafeFrame;
use crate::devices::{BusFrames, CardDma, Setup, spare_queue};
use crate::error::Error;

/// Between two checks of an end that has no handshake, if its frames go no further than VRAM.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
const FEW_BUFFERS: u64 = 8;
/// From this size on, the slot's link takes longer over a frame than the CPU does.
const SLOW_FRAME: Size = Size::kib(2);

/// Whether it has only a few in card memory, and a handshake for them.
pub fn has_few_buffers(port: &Port, frame_size: Size) -> bool {
    let handshake = port.registers.ready.or(port.registers.acknowledge);
    let memory = port.mode.for_frames(frame_size).memory();
    handshake.is_some() && memory.is_some_and(|it| it.buffers() <= FEW_BUFFERS)
}

pub fn region(descriptors: &PoolBuffer, frames: BusFrames) -> DmaRegion {
    DmaRegion {
        rings: descriptors.mapping().clone(),
        rings_at: descriptors.bus_address(),
        buffers: frames.range(),
        write_back: None,
    }
}

/// Writes a word to these `places` of card memory, if an MM queue can. The pool's parts are not in use yet.
pub fn write_card(
    setup: &mut Setup,
    [rings, data]: [&PoolBuffer; 2],
    places: &[CardAddr],
    word: Le32,
) -> Result<bool, Error> {
    let (config, dma) = (&setup.spec.config, &setup.fpga()?.start_dma()?.clone());
    // A design may have been built with no queue to spare.
    let queues = [
        Some(spare_queue(dma, config)),
        config.source.as_ref().map(|it| it.queue),
    ];
    let mut queues = queues.into_iter().flatten();
    let Some(queue) = queues.find(|&it| dma.has_queue(it, Direction::ToCard, false)) else {
        return Ok(false);
    };
    let spans = Vec::from_iter(places.iter().map(|it| Span::at(it.0, Size(4))));
    let card = CardDma {
        dma,
        queue,
        rings,
        data,
    };
    card.copy(
        Direction::ToCard,
        &spans,
        |_, part| Ok(part.store(0, word)?),
    )?;
    data.mapping().write_bytes(0, &vec![0; 64 * places.len()])?;
    Ok(true)
}

pub fn inbound(
    setup: &mut Setup,
    (port, route): (&Port, Route),
    descriptors: &PoolBuffer,
    frames: BusFrames,
    write_back: Option<(Mapping, BusAddr)>,
) -> Result<Channel<ReceiveQueue>, Error> {
    let packets = |dma: &Dma, region, size| dma.receive_queue(port.queue, region, size);
    channel(
        setup,
        (port, route),
        Direction::FromCard,
        DmaRegion {
            write_back,
            ..region(descriptors, frames)
        },
        frames,
        packets,
    )
}

/// The queue that sends a loopback its frames. `place` puts their pattern where the card finds it.
pub fn feed(
    setup: &mut Setup,
    port: &Port,
    place: impl FnOnce(&mut Setup, &[u8]) -> Result<BusAddr, Error>,
) -> Result<Option<Feed>, Error> {
    let (Some(period), Mode::Streaming { packet_size }) = (setup.spec.feed_size(), port.mode)
    else {
        return Ok(None);
    };
    let words = (0..=u16::MAX).cycle().flat_map(u16::to_le_bytes);
    let pattern = place(
        setup,
        &Vec::from_iter(words.take(period.0.try_into().unwrap_or(0))),
    )?;
    let region = region(
        &setup.take(RING_MEMORY)?,
        BusFrames(Span::at(pattern.0, period)),
    );
    let dma = setup.fpga()?.start_dma()?;
    Ok(Some(Feed {
        queue: dma.send_queue(port.queue, region, packet_size, port.registers.timeout)?,
        pattern,
        period: period.0,
    }))
}

pub fn outbound(
    setup: &mut Setup,
    (port, route): (&Port, Route),
    descriptors: &PoolBuffer,
    frames: BusFrames,
) -> Result<Channel<SendQueue>, Error> {
    let packets =
        |dma: &Dma, region, size| dma.send_queue(port.queue, region, size, port.registers.timeout);
    channel(
        setup,
        (port, route),
        Direction::ToCard,
        region(descriptors, frames),
        frames,
        packets,
    )
}

fn channel<Q>(
    setup: &mut Setup,
    (port, route): (&Port, Route),
    way: Direction,
    region: DmaRegion,
    frames: BusFrames,
    packets: impl FnOnce(&Dma, DmaRegion, u32) -> Result<Q, fpga_xilinx::Error>,
) -> Result<Channel<Q>, Error> {
    let mode = port.mode.for_frames(setup.spec.frame_size(way));
    let passes_on = setup.spec.feeds_a_card() || setup.spec.reads_back();
    let is_slow = route == Route::Bounce && setup.spec.frame_size(way) >= SLOW_FRAME;
    // Each of a design's few buffers must go back to it while the link is busy with the others.
    let is_scarce = is_slow && has_few_buffers(port, setup.spec.frame_size(way));
    let dma = setup.fpga()?.start_dma()?;
    Ok(match mode {
        Mode::MemoryMapped(memory) => {
            let queue = dma.memory_queue(
                port.queue,
                way,
                region,
                memory.range(),
                port.registers.timeout,
            )?;
            let handshake = port.registers.ready.or(port.registers.acknowledge);
            let copies = Copies {
                queue,
                frames,
                least_parts: is_scarce.into(),
                is_prefetched: route == Route::Bounce && way == Direction::FromCard,
                finished: 0,
                next_check: (handshake.is_none() && !passes_on).then(Instant::now),
            };
            let mut copier = CardCopier::new(copies);
            copier.joins_frames = !is_scarce;
            Channel::Memory(copier, memory)
        }
        Mode::Streaming { packet_size } => Channel::Packets(
            packets(dma, region, packet_size)?.into(),
            frames,
            packet_size,
        ),
    })
}

struct Copies {
    queue: MemoryQueue,
    frames: BusFrames,
    least_parts: u64,
    /// Whether the GPU starts on a lone frame before all of it has arrived.
    is_prefetched: bool,
    finished: u64,
    /// Absent if each batch is checked.
    next_check: Option<Instant>,
}

impl Engine for Copies {
    fn stage(
        &mut self,
        _: &mut dyn Queue,
        offset: u64,
        card: CardAddr,
        len: u64,
    ) -> Result<(), Error> {
        let is_watched = self.is_prefetched && self.queue.is_idle();
        let parts = u64::from(is_watched) * prefetch_parts(len);
        let (host, parts) = (self.frames.0.start.0 + offset, parts.max(self.least_parts));
        Ok(self.queue.stage_in_parts(BusAddr(host), card, len, parts)?)
    }

    fn progress(&self) -> u64 {
        self.queue.progress()
    }

    fn flush(&mut self, _: &mut dyn Queue) -> Result<(), Error> {
        Ok(self.queue.flush()?)
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<u64, Error> {
        let finished = self.queue.poll()?;
        if finished > self.finished && self.next_check.is_none_or(|due| Instant::now() >= due) {
            self.queue.check()?;
            self.next_check = self.next_check.map(|_| Instant::now() + CHECK_INTERVAL);
        }
        self.finished = finished;
        Ok(finished)
    }

    fn store(
        &mut self,
        _: &mut dyn Queue,
        frame: &SafeFrame,
        card: CardAddr,
        end: Instant,
    ) -> Result<(), Error> {
        let drain = |queue: &mut MemoryQueue| {
            frame.wait(end, || Ok(queue.poll().map(|_| queue.is_idle())?))
        };
        drain(&mut self.queue)?;
        self.queue.read_from(frame.on_bus());
        for (offset, len) in frame.pieces() {
            self.queue
                .stage(frame.on_bus().start, CardAddr(card.0 + offset), len)?;
        }
        drain(&mut self.queue)?;
        Ok(self.queue.check()?)
    }
}
