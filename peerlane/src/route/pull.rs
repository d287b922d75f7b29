//! The direct-pull route: the GPU reads and writes card memory through a BAR. The DMA engine is idle.

use std::collections::VecDeque;
use std::time::Instant;

use config::Route;
use config::design::{CardMemory, Port};
use fpga_xilinx::{Direction, SendQueue};
use pcie::{CardAddr, Le32, Size, Span, barrier};
use platform::Mmio;
use ring::handshake::{Condition, Op, Transfer};
use ring::{Delivery, Location, Queue, RingAt};

use super::copier::{CardCopier, Engine};
use super::path::{Channel, Inbound, Path, Transfers, View};
use super::period::LowBits;
use super::probe::{FIRST_WORD, LEN, Probe};
use super::safe_frame::SafeFrame;
use crate::devices::{Frames, Setup};
use crate::error::{Error, Obstacle};
use crate::report::Kind;
use crate::spec::{Spec, per_slot};

/// The BAR that shows some card memory, and its offset there.
fn find(
    spec: &Spec,
    what: &'static str,
    memory: Option<Span<CardAddr>>,
) -> Result<(u8, u64), Obstacle> {
    let window = spec.config.direct.window.ok_or(Obstacle::NoWindow)?;
    let memory = memory.ok_or(Obstacle::NoScratch)?;
    let offset = window.offset_of(memory).map(|offset| (window.bar, offset));
    offset.ok_or(Obstacle::OutsideWindow {
        what,
        memory,
        window: window.span(),
    })
}

pub fn scratch(spec: &Spec) -> Result<(u8, u64), Obstacle> {
    find(spec, "the scratch", spec.config.direct.scratch_span())
}

pub fn buffers(
    spec: &Spec,
    port: &Port,
    way: Direction,
) -> Result<(CardMemory, (u8, u64)), Obstacle> {
    let memory = port
        .memory()
        .ok_or(Error::NoSource)?
        .for_frames(spec.frame_size(way));
    let what = if way == Direction::FromCard {
        "the source's"
    } else {
        "the sink's"
    };
    Ok((memory, find(spec, what, Some(memory.span()))?))
}

fn index(offset: u64) -> usize {
    usize::try_from(offset).unwrap_or(usize::MAX)
}

/// A port's card memory in the GPU's address space.
struct Imported {
    memory: CardMemory,
    start: CardAddr,
    at: Location,
    /// The same for the CPU.
    window: Mmio,
    way: Direction,
}

impl Imported {
    fn new(setup: &mut Setup, port: &Port, way: Direction) -> Result<Self, Error> {
        let mut import = || {
            let (memory, (bar, offset)) = buffers(setup.spec, port, way)?;
            let at = setup.import_bar(None, bar, offset, memory.span().size)?;
            let [offset, len] = [offset, memory.span().size.0].map(index);
            let window = setup.fpga()?.device().map_bar(bar)?.part(offset, len)?;
            Ok::<_, Obstacle>(Self {
                memory,
                start: memory.buffer_of(0),
                at,
                window,
                way,
            })
        };
        import().map_err(|it| it.on(Route::DirectPull))
    }

    fn channel<Q>(self, frames: &Frames) -> Result<Channel<Q>, Error> {
        let memory = self.memory;
        let copies = Copies {
            card: self,
            frames: frames.vram.ok_or(Error::NoSource)?,
            running: per_slot(),
            finished: 0,
        };
        Ok(Channel::Memory(CardCopier::new(copies), memory))
    }

    /// An address outside the memory is refused when it is used.
    fn offset_of(&self, card: CardAddr) -> u64 {
        card.offset_from(self.start).unwrap_or(u64::MAX)
    }

    /// From where to where a frame goes.
    fn ends(&self, card: CardAddr, vram: Location) -> (Location, Location) {
        let card = self.at.plus(self.offset_of(card));
        if self.way == Direction::FromCard {
            (card, vram)
        } else {
            (vram, card)
        }
    }
}

pub struct Pull {
    /// Where the probe's pattern stays on the card.
    pattern: Location,
    /// VRAM that is no longer needed.
    spare: Location,
}

impl Pull {
    /// Has the GPU carry a pattern to the card and back.
    pub fn probe(setup: &mut Setup) -> Result<Self, Obstacle> {
        let (probe, (bar, offset)) = (Probe::new(setup)?, scratch(setup.spec)?);
        let (pattern, spare) = (setup.import_bar(None, bar, offset, Size(LEN))?, probe.vram);
        probe.load(setup)?;
        setup
            .gpu
            .copy(&[[spare, pattern], [pattern, spare.plus(LEN)]], LEN)?;
        probe.judge(setup)?;
        // Any memory would have given the pattern back. This shows that it was the card's.
        let bar = setup.fpga()?.device().map_bar(bar)?;
        probe.compare(|found| bar.read_bytes(index(offset), found))?;
        if setup.spec.kind == Kind::Loop {
            // It also writes single words, with another engine.
            let (at, word) = (pattern.plus(4), FIRST_WORD.get());
            setup.gpu.write_word(at, word)?;
            if setup.gpu.read_word(at)? != word {
                return Err(Obstacle::WordLost);
            }
        }
        Ok(Self { pattern, spare })
    }
}

impl Path for Pull {
    fn delivery(&self) -> Delivery {
        Delivery::Pulled(self.pattern, FIRST_WORD.get())
    }

    fn write_card(
        &self,
        setup: &mut Setup,
        places: &[CardAddr],
        word: Le32,
    ) -> Result<bool, Error> {
        let port = setup.spec.config.source.as_ref().ok_or(Error::NoSource)?;
        let card = Imported::new(setup, port, Direction::FromCard)?;
        for at in places.iter().map(|&it| index(card.offset_of(it))) {
            card.window.write_bytes(at, &word.to_bytes())?;
            // Keeps a write to a register from overtaking it inside the card.
            barrier();
            card.window.read_bytes(at, &mut [0])?;
        }
        Ok(true)
    }

    fn inbound(&self, setup: &mut Setup, port: &Port, frames: &Frames) -> Result<Inbound, Error> {
        let card = Imported::new(setup, port, Direction::FromCard)?;
        Ok(Inbound {
            view: View::Card(card.window.clone(), card.memory.buffer_of(0)),
            channel: card.channel(frames)?,
            flushing_read: None,
            feed: None,
        })
    }

    fn outbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<Channel<SendQueue>, Error> {
        Imported::new(setup, port, Direction::ToCard)?.channel(frames)
    }

    fn transfers(
        &self,
        setup: &mut Setup,
        port: &Port,
        way: Direction,
        ring: RingAt,
        first: u32,
    ) -> Result<Transfers, Error> {
        let card = Imported::new(setup, port, way)?;
        let transfer = |phase| {
            let (from, to) = card.ends(
                card.memory.buffer_of(u64::from(first) + phase),
                ring.frame(0),
            );
            // The GPU is not told of a read that fails, so it reads a known word too. That also
            // keeps a write to a register from overtaking the frame inside the card.
            Transfer {
                start: vec![
                    Op::Copy(from, to, ring.frame_bytes.into()),
                    Op::Copy(self.pattern, self.spare, 4),
                ],
                done: None,
                sound: Some(Condition::is(self.spare, FIRST_WORD.get())),
                written: (way == Direction::ToCard).then_some(to),
            }
        };
        let period = LowBits::for_buffers("design", card.memory.buffers())?.period;
        Ok(Transfers {
            phases: (0..period).map(transfer).collect(),
            ..Transfers::default()
        })
    }
}

struct Copies {
    card: Imported,
    frames: Location,
    running: VecDeque<u64>,
    finished: u64,
}

impl Engine for Copies {
    fn stage(
        &mut self,
        gpu: &mut dyn Queue,
        offset: u64,
        card: CardAddr,
        len: u64,
    ) -> Result<(), Error> {
        let (from, to) = self.card.ends(card, self.frames.plus(offset));
        self.running.push_back(gpu.copy(from, to, len)?);
        Ok(())
    }

    fn flush(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        Ok(gpu.flush()?)
    }

    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<u64, Error> {
        while let Some(&oldest) = self.running.front()
            && gpu.has_copied(oldest)?
        {
            self.running.pop_front();
            self.finished += 1;
        }
        Ok(self.finished)
    }

    /// The CPU writes it. Copies that do not end are behind a kernel that hangs.
    fn store(
        &mut self,
        gpu: &mut dyn Queue,
        frame: &SafeFrame,
        card: CardAddr,
        end: Instant,
    ) -> Result<(), Error> {
        let _ = frame.wait(end - frame.limit / 2, || {
            self.poll(gpu).map(|_| self.running.is_empty())
        });
        let (window, start, mut bytes) = (&self.card.window, self.card.offset_of(card), Vec::new());
        for (offset, len) in frame.pieces() {
            bytes.resize(index(len), 0);
            frame.pattern.mapping().read_bytes(0, &mut bytes)?;
            window.write_bytes(index(start.saturating_add(offset)), &bytes)?;
        }
        // Keeps a write to a register from overtaking the frame inside the card.
        barrier();
        Ok(window.read_bytes(index(start), &mut [0])?)
    }
}
