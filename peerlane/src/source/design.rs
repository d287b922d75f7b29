//! The `[source]` of the user's design.

use config::design::{Mode, Port};
use fpga_xilinx::Direction::FromCard;
use fpga_xilinx::Dma;
use ring::Delivery;
use ring::control::Block;
use ring::handshake::{Arrival, Gap, Op, SourceHandshake, SourcePhase, Transfer, Wait, mailbox};

use super::flushed::Flushed;
use super::interface::{Attached, Producer, Source};
use super::marks::{Marked, Marks};
use super::memory::MemorySource;
use super::packets::{PacketSource, frames_hit};
use super::requests::Requests;
use crate::devices::{Controls, Endpoint, Frames, Setup};
use crate::error::{Error, Fault};
use crate::route::{Channel, Path};
use crate::spec::length;

impl Source for Port {
    fn attach(
        &self,
        setup: &mut Setup,
        path: &dyn Path,
        frames: &Frames,
    ) -> Result<Attached, Error> {
        let (spec, length) = (setup.spec, length(setup.spec.frame_size(FromCard)));
        let controls = setup.fpga()?.controls(spec, self, FromCard)?;
        let marks = Marks::place(setup, path, self, controls.origins()?[0])?;
        let inbound = path.inbound(setup, self, frames)?;
        let source: Producer = match inbound.channel {
            Channel::Memory(copier, memory) => Box::new(MemorySource::new(
                &self.registers,
                spec.limits(),
                controls,
                copier,
                memory,
                length,
            )),
            Channel::Packets(queue, frames, packet_size) => Box::new(PacketSource::new(
                spec.limits(),
                controls,
                (
                    *queue,
                    self.is_asked()
                        .then(|| Requests::new(inbound.feed, length, packet_size)),
                ),
                packet_size,
                frames,
                length,
            )),
        };
        let source = match inbound.flushing_read {
            Some(read) => Box::new(Flushed::new(source, read)),
            None => source,
        };
        Ok((
            source,
            Marked::new(marks, inbound.view, setup.layout.stride()),
        ))
    }

    fn handshake(
        &self,
        setup: &mut Setup,
        path: &dyn Path,
    ) -> Result<(SourceHandshake, Box<dyn Endpoint>), Error> {
        let (spec, map) = (setup.spec, &self.registers);
        let controls = setup.fpga()?.controls(spec, self, FromCard)?;
        let origins @ [first, _] = controls.origins()?;
        let [ready, dropped, acknowledge] =
            [map.ready, map.errors, map.acknowledge].map(|it| setup.register(None, map, it));
        let read_made = ready?.map(|it| Op::Copy(it, mailbox::MADE, 4));
        let read_dropped = dropped?.map(|it| Op::Copy(it, mailbox::DROPPED, 4));
        let acknowledge = acknowledge?.map(|it| Op::Copy(mailbox::FETCHED, it, 4));

        let marks = Marks::place(setup, path, self, first)?;
        let input = setup.vram_ring(self.memory().is_none(), spec.frame_size(FromCard))?;
        let gap = match path.delivery() {
            Delivery::Pulled(..) => Gap::Unread,
            _ => setup.mark_unwritten(input)?,
        };
        let transfers = path.transfers(setup, self, FromCard, input, first)?;
        let packets = transfers.packets;
        let buffers = self
            .memory()
            .map_or(1, |it| it.for_frames(spec.frame_size(FromCard)).buffers());
        let mut request = Vec::new();
        for write in &map.each_frame {
            let at = setup.register(None, map, Some(write.register))?;
            request.extend(
                at.zip(write.value.number())
                    .map(|(at, it)| Op::Write(at, it)),
            );
        }
        let phase = |transfer: Transfer| match packets {
            Some(_) => SourcePhase {
                ready: transfer.done.map(|it| Wait(None, it)),
                fetch: Transfer::default(),
                release: [transfer.start, request.clone()].concat(),
            },
            None => SourcePhase {
                ready: None,
                fetch: transfer,
                release: Vec::from_iter(acknowledge),
            },
        };
        let counter = read_made.map(|read| Arrival::Counter {
            read,
            descriptors: transfers.descriptors,
            buffers: u32::try_from(buffers).unwrap_or(0),
            acknowledged: acknowledge.is_some(),
        });
        let dma = setup.fpga()?.dma.clone();
        let handshake = SourceHandshake {
            intact: setup.dma_register(|it| Some(it.intact()))?,
            gapless: setup.dma_register(|it| packets.and(it.gapless()))?,
            input,
            gap,
            marks: (marks.word, marks.frames.len().try_into().unwrap_or(0)),
            arrival: packets.or(counter).ok_or(Fault::NoInputWord)?,
            phases: transfers.phases.into_iter().map(phase).collect(),
            read: read_made.into_iter().chain(read_dropped).collect(),
            origins,
            stop: setup.stop_ops(None, map, &controls)?,
        };
        let end: Box<dyn Endpoint> = match (self.mode, dma) {
            (Mode::Streaming { packet_size }, Some(dma)) => Box::new(PacketEnd {
                controls,
                dma,
                length: input.frame_bytes,
                packet_size,
            }),
            _ => Box::new(controls),
        };
        Ok((handshake, end))
    }
}

/// An ST source in a loop. The GPU stops at a dropped packet, and leaves the counting to this.
struct PacketEnd {
    controls: Controls,
    dma: Dma,
    length: u32,
    packet_size: u32,
}

impl Endpoint for PacketEnd {
    fn start(&mut self, control: &Block) -> Result<(), Error> {
        Endpoint::start(&mut self.controls, control)?;
        self.controls.request_frame()
    }

    /// If the loop has ended well, any drop came after its last frame.
    fn finish(&mut self, sent: u64) -> Result<[u64; 2], Error> {
        let dropped = match sent {
            0 => self.dma.note_dropped_packets(),
            _ => 0,
        };
        Ok([frames_hit(dropped, self.length, self.packet_size), 0])
    }
}
