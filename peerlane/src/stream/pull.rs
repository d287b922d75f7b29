//! The direct-pull route: the GPU reads and writes card memory through a BAR. The QDMA is idle.

use std::collections::VecDeque;

use fpga_xilinx::Direction;
use gpu_e9171::{Buffer, Command, Place};
use pcie::{CardAddr, Size, Span};

use super::copier::Engine;
use super::geometry::per_slot;
use super::lane::VramFrames;
use super::probe::{self, LEN, Probe};
use super::pump::Source;
use super::queues::End;
use super::rig::Parts;
use super::sdma::{Sdma, Ticket};
use super::sink::Sink;
use super::vram::Vram;
use super::witness::Witness;
use super::{Error, Obstacle};
use crate::config::Config;
use crate::design::{CardMemory, Port, Window};
use crate::device::PAGE;

/// Card memory, and its offset in the window's BAR.
#[derive(Clone, Copy)]
pub struct Shown {
    memory: Span<CardAddr>,
    offset: u64,
}

/// What the route needs of the configuration.
pub struct Settings {
    pub window: Window,
    scratch: Shown,
    pub source: Option<(CardMemory, Shown)>,
    pub sink: Option<(CardMemory, Shown)>,
}

impl Settings {
    pub fn of(config: &Config) -> Result<Self, Obstacle> {
        let buffers = |table, port: &Port, frame_size| {
            let memory = port.memory().ok_or(Obstacle::Packets(table))?;
            Ok::<_, Obstacle>(memory.for_frames(frame_size))
        };
        let (source, sink) = (config.source.as_ref(), config.sink.as_ref());
        let source = source.map(|it| buffers("source", &it.port, config.stream.frame_size));
        let source = source.transpose()?;
        let sink = sink.map(|it| buffers("sink", &it.port, config.stream.output_size()));
        let sink = sink.transpose()?;
        let window = config.direct.window.ok_or(Obstacle::NoWindow)?;
        let scratch = config.direct.scratch_span().ok_or(Obstacle::NoScratch)?;
        let show = |what, memory| match window.offset_of(memory) {
            Some(offset) => Ok(Shown { memory, offset }),
            None => Err(Obstacle::OutsideWindow {
                what,
                memory,
                window: window.span(),
            }),
        };
        let side =
            |what, memory: CardMemory| Ok::<_, Obstacle>((memory, show(what, memory.span())?));
        Ok(Self {
            window,
            scratch: show("the scratch", scratch)?,
            source: source.map(|it| side("the source's", it)).transpose()?,
            sink: sink.map(|it| side("the sink's", it)).transpose()?,
        })
    }
}

/// Card memory in the GPU's address space. The GPU is given no other pages of the BAR.
#[derive(Clone, Copy)]
pub struct Imported {
    pages: Buffer,
    start: CardAddr,
    /// Where `start` lies in the first page.
    lead: u64,
}

impl Imported {
    pub fn new(parts: &Parts, bar: u8, Shown { memory, offset }: Shown) -> Result<Self, Error> {
        let lead = offset % PAGE.0;
        let size = Size((lead + memory.size.0).next_multiple_of(PAGE.0));
        let exported = parts.device.export_bar(bar, offset - lead, size)?;
        Ok(Self {
            pages: parts.sdma.gpu().import(&exported)?,
            start: memory.start,
            lead,
        })
    }

    /// An address outside the pages is refused on submission.
    pub fn at(self, card: CardAddr, further: u64) -> Place {
        let offset = card.offset_from(self.start);
        self.pages
            .at(offset.map_or(u64::MAX, |it| self.lead + it + further))
    }
}

/// Has the GPU carry a pattern to the card and back. Gives the place on the card where it stays,
/// and a page of VRAM that is then spare.
pub fn probe(parts: &mut Parts, settings: &Settings) -> Result<(Place, Place), Obstacle> {
    let probe = Probe::new(&mut parts.pool, &parts.sdma)?;
    let scratch = Imported::new(parts, settings.window.bar, settings.scratch)?;
    let scratch = scratch.at(scratch.start, 0);
    probe.load(&parts.sdma)?;
    parts.sdma.run(&[
        probe::copy(probe.vram.at(0), scratch),
        probe::copy(scratch, probe.vram.at(LEN)),
    ])?;
    probe.judge(&parts.sdma)?;
    // Any memory would have given the pattern back. This shows that it was the card's.
    let offset = usize::try_from(settings.scratch.offset).unwrap_or(usize::MAX);
    let bar = parts.device.map_bar(settings.window.bar)?;
    probe.compare(|found| bar.read_bytes(offset, found))?;
    Ok((scratch, probe.vram.at(0)))
}

/// The route, imported and probed.
pub struct Pull {
    source: (CardMemory, Puller),
    sink: Option<(CardMemory, Puller)>,
}

impl Pull {
    pub fn prove(parts: &mut Parts, vram: &Vram) -> Result<Self, Obstacle> {
        let settings = Settings::of(parts.config)?;
        let bar = settings.window.bar;
        let (pattern, _) = probe(parts, &settings)?;
        let witness = Witness::new(&mut parts.sdma.gpu(), pattern, *probe::FIRST_WORD)?;
        parts.sdma.call(witness);
        let puller = |(memory, shown), frames, way| {
            let puller = Puller {
                sdma: parts.sdma.clone(),
                card: Imported::new(parts, bar, shown)?,
                frames,
                way,
                running: per_slot(),
                finished: 0,
            };
            Ok::<_, Error>((memory, puller))
        };
        let sink = settings.sink.zip(vram.departures);
        let sink = sink.map(|(side, frames)| puller(side, frames, Direction::ToCard));
        Ok(Self {
            source: puller(
                settings.source.ok_or(Error::NoSource)?,
                vram.arrivals,
                Direction::FromCard,
            )?,
            sink: sink.transpose()?,
        })
    }

    pub fn ends(self, source: End, sink: Option<End>) -> Result<(Source, Option<Sink>), Error> {
        let (memory, puller) = self.source;
        let sink = sink.zip(self.sink);
        let sink = sink.map(|(end, (memory, puller))| end.memory_sink(puller, memory));
        Ok((source.memory_source(puller, memory), sink.transpose()?))
    }
}

struct Puller {
    sdma: Sdma,
    card: Imported,
    frames: VramFrames,
    way: Direction,
    running: VecDeque<Ticket>,
    finished: u64,
}

impl Engine for Puller {
    fn stage(&mut self, offset: u64, card: CardAddr, len: u64) -> Result<(), Error> {
        let (vram, buffer) = (self.frames.0.at(offset), self.card.at(card, 0));
        let (from, to) = match self.way {
            Direction::FromCard => (buffer, vram),
            Direction::ToCard => (vram, buffer),
        };
        let ticket = self.sdma.add(&[Command::Copy { from, to, len }])?;
        self.running.push_back(ticket);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.sdma.flush()
    }

    fn poll(&mut self) -> Result<u64, Error> {
        while let Some(&oldest) = self.running.front()
            && self.sdma.is_done(oldest)?
        {
            self.running.pop_front();
            self.finished += 1;
        }
        Ok(self.finished)
    }
}
