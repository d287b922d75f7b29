//! The direct-push route: the QDMA writes and reads VRAM that is pinned inside the GPU's BAR.

use std::thread::sleep;
use std::time::Duration;

use config::design::MAX_QUEUES;
use fpga_xilinx::{Direction, MemoryQueue, Qdma, RING_MEMORY};
use gpu_e9171::Buffer;
use pcie::{BusAddr, CardAddr, Span};

use super::copier::BusFrames;
use super::landing::{Landing, last_word};
use super::probe::{LEN, Probe};
use super::pump::Source;
use super::queues::{End, grant};
use super::rig::Parts;
use super::sink::Sink;
use super::vram::Vram;
use super::{Error, Obstacle};
use crate::config::Config;
use crate::device::{Device, PoolBuffer};

/// Twenty times PCIe's longest default completion timeout.
const SCRATCH_LIMIT: Duration = Duration::from_secs(1);
const PROBE_POLL: Duration = Duration::from_micros(50);

/// What the route needs of the configuration.
#[derive(Clone, Copy)]
pub struct Settings {
    scratch: Span<CardAddr>,
    queue: u16,
}

impl Settings {
    pub fn of(config: &Config) -> Result<Self, Obstacle> {
        let is_free = |&id: &u16| config.ports().all(|(_, port)| port.queue != id);
        let first_free = (0..MAX_QUEUES).find(is_free).unwrap_or_default();
        Ok(Self {
            scratch: config.direct.scratch_span().ok_or(Obstacle::NoScratch)?,
            queue: config.direct.scratch_queue.unwrap_or(first_free),
        })
    }

    fn scratch_queue(
        self,
        qdma: &Qdma,
        direction: Direction,
        rings: &PoolBuffer,
        vram: BusFrames,
    ) -> Result<MemoryQueue, Error> {
        let card = self.scratch.start..CardAddr(self.scratch.end());
        Ok(qdma.memory_queue(
            self.queue,
            direction,
            grant(rings, vram),
            card,
            SCRATCH_LIMIT,
        )?)
    }
}

/// The route, pinned and probed.
pub struct Push {
    pub qdma: Qdma,
    settings: Settings,
    /// For the source's queue, the sink's, and the read-backs. The probe borrows the first two.
    rings: [PoolBuffer; 3],
    arrivals: BusFrames,
    departures: Option<BusFrames>,
}

impl Push {
    pub fn prove(parts: &mut Parts, vram: &Vram) -> Result<Self, Obstacle> {
        let settings = Settings::of(parts.config)?;
        let mut ring = || parts.pool.take(RING_MEMORY);
        let rings = [ring()?, ring()?, ring()?];
        let push = Self {
            arrivals: pin(parts, vram.arrivals.0)?,
            departures: vram.departures.map(|it| pin(parts, it.0)).transpose()?,
            qdma: parts.start_qdma()?,
            settings,
            rings,
        };
        probe(parts, &push.qdma, [&push.rings[0], &push.rings[1]])?;
        Ok(push)
    }

    pub fn source(&self, end: End) -> Result<Source, Error> {
        let frames = self.arrivals;
        let source = end.queue_source(&self.qdma, &self.rings[0], frames)?;
        let read_backs =
            self.settings
                .scratch_queue(&self.qdma, Direction::ToCard, &self.rings[2], frames)?;
        let scratch = self.settings.scratch.start;
        Ok(Box::new(Landing::new(source, read_backs, frames, scratch)))
    }

    pub fn sink(&self, end: Option<End>) -> Result<Option<Sink>, Error> {
        end.zip(self.departures)
            .map(|(end, frames)| end.queue_sink(&self.qdma, &self.rings[1], frames))
            .transpose()
    }
}

/// Carries a pattern from VRAM to the card and back, with queues that it then gives up.
pub fn probe(parts: &mut Parts, qdma: &Qdma, rings: [&PoolBuffer; 2]) -> Result<(), Obstacle> {
    let settings = Settings::of(parts.config)?;
    let probe = Probe::new(&mut parts.pool, &parts.sdma)?;
    let vram = pin(parts, probe.vram)?;
    probe.load(&parts.sdma)?;
    let mut to_card = settings.scratch_queue(qdma, Direction::ToCard, rings[0], vram)?;
    let mut from_card = settings.scratch_queue(qdma, Direction::FromCard, rings[1], vram)?;
    let transfer = |queue: &mut MemoryQueue, offset, len| {
        let before = queue.poll()?;
        queue.submit(
            BusAddr(vram.0.start.0 + offset),
            settings.scratch.start,
            len,
        )?;
        // The deadline is the queue's.
        while queue.poll()? == before {
            sleep(PROBE_POLL);
        }
        Ok::<_, Error>(())
    };
    transfer(&mut to_card, 0, LEN)?;
    transfer(&mut from_card, LEN, LEN)?;
    // It lands as a frame does.
    transfer(&mut to_card, LEN + last_word(LEN), 4)?;
    qdma.check()?;
    probe.judge(&parts.sdma)
}

/// Fixes a buffer in VRAM for the FPGA.
pub fn pin(parts: &Parts, buffer: Buffer) -> Result<BusFrames, Obstacle> {
    pin_for(parts.device, parts.config.fpga.dma_bits, parts, buffer)
}

/// The same for any card, whose DMA drives so many address `bits`.
pub fn pin_for(
    card: &Device,
    bits: Option<u8>,
    parts: &Parts,
    buffer: Buffer,
) -> Result<BusFrames, Obstacle> {
    let dma_buf = parts.sdma.gpu().export(buffer)?;
    let vram = card.pin_vram(parts.board.gpu, dma_buf)?;
    log::debug!(
        "GPU address {} is pinned as {vram} on the bus",
        buffer.address()
    );
    // An address that the card cut short would lie in DDR.
    let bits = bits.unwrap_or(64);
    if 1u64
        .checked_shl(bits.into())
        .is_some_and(|reach| vram.end() > reach)
    {
        return Err(Obstacle::BeyondReach { vram, bits });
    }
    Ok(BusFrames(vram))
}
