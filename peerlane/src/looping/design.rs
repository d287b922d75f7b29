//! The turns of a plain QDMA design, whose doorbells and counters the GPU works.

use fpga_xilinx::{
    CyclicQueue as Started, CyclicRing as Circuit, Direction, Qdma, Transfer as Course,
};
use gpu_e9171::{Place, Step};
use pcie::{BusAddr, Span};

use super::books::{Mail, Settings, SourceKind, pointer};
use super::program::Duties;
use super::registers::Registers;
use super::script::{Condition, copy_word};
use super::turn::{Driven, LowBits, SinkTurn, SourceTurn, Transfer, VramRing, Watch, count};
use super::{Error, Fault};
use crate::config::Route;
use crate::design::{CardMemory, Mode, Port, Register, Sink, Source};
use crate::stream::pull::{self, Imported, Shown};
use crate::stream::queues::End;
use crate::stream::rig::Parts;
use crate::stream::{probe, push};

/// Who moves the frames.
pub enum Mover {
    /// On `direct-push`.
    Queues(Qdma),
    /// On `direct-pull`. The places are the probe's pattern on the card, and spare VRAM.
    Gpu(Box<pull::Settings>, (Place, Place)),
}

/// Turns the `[source]` and `[sink]` tables into duties.
pub struct Design<'a> {
    parts: &'a Parts<'a>,
    mover: &'a Mover,
    mail: Mail,
    doorbells: Registers<'a>,
    pub queues: Vec<Started>,
}

impl<'a> Design<'a> {
    pub fn new(parts: &'a Parts<'a>, mover: &'a Mover, mail: Mail) -> Self {
        let doorbells = Registers::new(parts.device, parts.config.fpga.dma_bar, &parts.sdma);
        Self {
            parts,
            mover,
            mail,
            doorbells,
            queues: Vec::new(),
        }
    }

    pub fn source(
        &mut self,
        table: &Source,
        end: &End,
        ring: VramRing,
        duties: &mut Duties,
        settings: &mut Settings,
    ) -> Result<(), Error> {
        let mail = self.mail;
        let [ready, acknowledge, dropped] = self.find(
            end.port,
            [end.port.ready, end.port.acknowledge, table.dropped],
        )?;
        let [first, first_dropped] = end.controls.origins()?;
        (settings.first_made, settings.first_dropped) = (first.into(), first_dropped.into());
        let read_made = ready.map(|ready| copy_word(ready, mail.made));
        duties.read_source.extend(read_made);
        duties
            .read_source
            .extend(dropped.map(|it| copy_word(it, mail.dropped)));

        duties.source = match end.mode() {
            Mode::Streaming { packet_size } => {
                let slots = |frames: BusAddr| {
                    let offsets =
                        (0..ring.layout.slots() as u64).map(|it| it * ring.layout.stride().0);
                    Course::Receive(
                        offsets.map(|it| BusAddr(frames.0 + it)).collect(),
                        packet_size,
                    )
                };
                let driven = self.drive(end.port, ring, 1, slots)?;
                let completions = driven.circuit.completions.unwrap_or_default();
                settings.source = (SourceKind::Packets as u32).into();
                settings.backlog = count(ring.layout.slots()).into();
                settings.completions = pointer(driven.rings.at(completions.offset));
                settings.packets = completions.per_frame.into();
                settings.packet_bytes = u32::from(packet_size).into();
                let turn = |(release, until)| SourceTurn {
                    ready: Watch { fetch: None, until },
                    fetch: Transfer::default(),
                    release,
                };
                driven
                    .turns(&self.doorbells)?
                    .into_iter()
                    .map(turn)
                    .collect()
            }
            Mode::MemoryMapped(memory) => {
                let bits = LowBits::for_buffers("source", memory.buffers())?;
                settings.source = (SourceKind::Memory as u32).into();
                settings.backlog = u32::try_from(memory.buffers()).unwrap_or(0).into();
                settings.acknowledged = u32::from(acknowledge.is_some()).into();
                let turn = |(turn, fetch)| SourceTurn {
                    ready: Watch {
                        fetch: read_made,
                        until: !Condition::bits(mail.made, bits.mask, first.wrapping_add(turn)),
                    },
                    fetch,
                    release: Vec::from_iter(acknowledge.map(|it| copy_word(mail.fetched, it))),
                };
                let transfers =
                    self.transfers(end.port, Direction::FromCard, (memory, first), ring, bits)?;
                (0..).zip(transfers).map(turn).collect()
            }
        };
        Ok(())
    }

    pub fn sink(
        &mut self,
        table: &Sink,
        end: &End,
        ring: VramRing,
        duties: &mut Duties,
        settings: &mut Settings,
    ) -> Result<(), Error> {
        let (mail, port) = (self.mail, end.port);
        let [ready, acknowledge, errors, checksum] = self.find(
            port,
            [port.ready, port.acknowledge, table.errors, table.checksum],
        )?;
        let [first, _] = end.controls.origins()?;
        settings.first_taken = first.into();
        let read_taken = ready.map(|ready| copy_word(ready, mail.taken));
        duties.read_taken = read_taken.map(|step| vec![step]);
        duties.read_errors = errors.map(|it| copy_word(it, mail.errors));
        duties.read_checksum = checksum.map(|it| copy_word(it, mail.checksum));

        duties.sink = match end.mode() {
            Mode::Streaming { packet_size } => {
                let driven = self.drive(port, ring, 1, |frame| Course::Send(frame, packet_size))?;
                let turn = |send| SinkTurn {
                    send,
                    ..SinkTurn::default()
                };
                driven
                    .transfers(&self.doorbells)?
                    .into_iter()
                    .map(turn)
                    .collect()
            }
            Mode::MemoryMapped(memory) => {
                let bits = LowBits::for_buffers("sink", memory.buffers())?;
                let when_full = first.wrapping_sub(u32::try_from(memory.buffers()).unwrap_or(0));
                let turn = |(turn, send)| SinkTurn {
                    room: read_taken.map(|fetch| Watch {
                        fetch: Some(fetch),
                        until: !Condition::bits(
                            mail.taken,
                            bits.mask,
                            when_full.wrapping_add(turn),
                        ),
                    }),
                    send,
                    copies: Vec::new(),
                    publish: Vec::from_iter(acknowledge.map(|it| copy_word(mail.stored, it))),
                };
                let transfers =
                    self.transfers(port, Direction::ToCard, (memory, first), ring, bits)?;
                (0..).zip(transfers).map(turn).collect()
            }
        };
        Ok(())
    }

    fn find<const N: usize>(
        &self,
        port: &Port,
        wanted: [Option<Register>; N],
    ) -> Result<[Option<Place>; N], Error> {
        let bar = Registers::new(
            self.parts.device,
            port.register_bar.unwrap_or(0),
            &self.parts.sdma,
        );
        let mut places = [None; N];
        for (place, register) in places.iter_mut().zip(wanted) {
            *place = register.map(|it| bar.word(it.offset())).transpose()?;
        }
        Ok(places)
    }

    /// One for each turn, between the ring's one slot and the buffers from the design's `first` on.
    fn transfers(
        &mut self,
        port: &Port,
        way: Direction,
        (memory, first): (CardMemory, u32),
        ring: VramRing,
        bits: LowBits,
    ) -> Result<Vec<Transfer>, Error> {
        let buffer = |turn| memory.buffer_of(u64::from(first) + turn);
        let Mover::Gpu(settings, (pattern, spare)) = self.mover else {
            let course =
                |frame| Course::Memory(way, frame, (0..memory.buffers()).map(buffer).collect());
            return self
                .drive(port, ring, bits.period, course)?
                .transfers(&self.doorbells);
        };
        let side = if way == Direction::FromCard {
            settings.source
        } else {
            settings.sink
        };
        let shown: Shown = side.map(|(_, shown)| shown).ok_or(Error::NoSource)?;
        let window = Imported::new(self.parts, settings.window.bar, shown)?;
        let (vram, len) = (ring.first_frame(), ring.frame_size.0);
        let transfer = |turn| {
            let card = window.at(buffer(turn), 0);
            let (from, to) = match way {
                Direction::FromCard => (card, vram),
                Direction::ToCard => (vram, card),
            };
            // The GPU is not told of a read that fails, so it reads a known word too. That also
            // keeps a write to a register from overtaking the frame inside the card.
            Transfer {
                start: vec![Step::Copy { from, to, len }, copy_word(*pattern, *spare)],
                done_and_sound: None,
                witness: Some(Condition::is(*spare, probe::FIRST_WORD.get())),
            }
        };
        Ok((0..bits.period).map(transfer).collect())
    }

    /// Pins the ring, and starts a queue on the `course` that its first frame's address gives.
    fn drive(
        &mut self,
        port: &Port,
        ring: VramRing,
        period: u64,
        course: impl FnOnce(BusAddr) -> Course,
    ) -> Result<Driven, Error> {
        let Mover::Queues(qdma) = self.mover else {
            return Err(Fault::NeedsDirect(Vec::new()).into());
        };
        let pin = |buffer| push::pin(self.parts, buffer).map_err(|it| it.on(Route::DirectPush));
        let pinned = pin(ring.buffer)?.0;
        let frames = Span::between(pinned.start.0 + ring.layout.first_frame(), pinned.end());
        let circuit = Circuit::new(
            port.queue,
            course(frames.start),
            ring.frame_size.0,
            frames,
            period,
        )?;
        let size = pcie::Size(circuit.image.len() as u64);
        let rings = self.parts.sdma.gpu().allocate_vram(size)?;
        let rings_at = pin(rings)?.0.start;
        self.parts.sdma.gpu().write(rings.at(0), &circuit.image)?;
        self.queues.push(qdma.start_cyclic(&circuit, rings_at)?);
        Ok(Driven { circuit, rings })
    }
}
