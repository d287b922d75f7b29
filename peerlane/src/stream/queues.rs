//! A source and a sink that the QDMA serves, wherever their frames lie.

use fpga_xilinx::{Direction, DmaRegion, Qdma};
use pcie::Size;

use super::Error;
use super::controls::{Controls, Word};
use super::copier::{BusFrames, CardCopier, Engine, QueueCopier};
use super::memory_source::MemorySource;
use super::packet_source::PacketSource;
use super::pump::Source;
use super::sink::{Sink, SinkQueue};
use crate::design::{CardMemory, Mode, Port};
use crate::device::PoolBuffer;

/// The source's or the sink's side of the design, stopped.
pub struct End<'a> {
    pub port: &'a Port,
    pub controls: Controls,
    pub frame_size: Size,
    /// Of a sink, where frames are to be held against it.
    pub checksum: Option<Word>,
}

impl End<'_> {
    pub fn mode(&self) -> Mode {
        self.port.mode.for_frames(self.frame_size)
    }

    fn length(&self) -> u32 {
        u32::try_from(self.frame_size.0).unwrap_or(u32::MAX)
    }

    pub fn memory_source(self, copier: impl Engine + 'static, memory: CardMemory) -> Source {
        let length = self.length();
        Box::new(MemorySource::new(
            self.port,
            self.controls,
            CardCopier::new(copier),
            memory,
            length,
        ))
    }

    pub fn memory_sink(
        self,
        copier: impl Engine + 'static,
        memory: CardMemory,
    ) -> Result<Sink, Error> {
        let queue = SinkQueue::Memory(CardCopier::new(copier), memory);
        Sink::start(self.port.timeout, self.controls, self.checksum, queue)
    }

    pub fn queue_source(
        self,
        qdma: &Qdma,
        rings: &PoolBuffer,
        frames: BusFrames,
    ) -> Result<Source, Error> {
        let Port {
            queue: id, timeout, ..
        } = *self.port;
        let grant = grant(rings, frames);
        Ok(match self.mode() {
            Mode::MemoryMapped(memory) => {
                let (direction, card) = (Direction::FromCard, memory.range());
                let queue = qdma.memory_queue(id, direction, grant, card, timeout)?;
                self.memory_source(QueueCopier { queue, frames }, memory)
            }
            Mode::Streaming { packet_size } => {
                let queue = qdma.receive_queue(id, grant, packet_size)?;
                let length = self.length();
                Box::new(PacketSource::new(
                    timeout,
                    self.controls,
                    queue,
                    packet_size,
                    frames,
                    length,
                ))
            }
        })
    }

    pub fn queue_sink(
        self,
        qdma: &Qdma,
        rings: &PoolBuffer,
        frames: BusFrames,
    ) -> Result<Sink, Error> {
        let Port {
            queue: id, timeout, ..
        } = *self.port;
        let grant = grant(rings, frames);
        match self.mode() {
            Mode::MemoryMapped(memory) => {
                let (direction, card) = (Direction::ToCard, memory.range());
                let queue = qdma.memory_queue(id, direction, grant, card, timeout)?;
                self.memory_sink(QueueCopier { queue, frames }, memory)
            }
            Mode::Streaming { packet_size } => {
                let queue = Box::new(qdma.send_queue(id, grant, packet_size, timeout)?);
                Sink::start(
                    timeout,
                    self.controls,
                    self.checksum,
                    SinkQueue::Packets(queue, frames),
                )
            }
        }
    }
}

pub fn grant(rings: &PoolBuffer, frames: BusFrames) -> DmaRegion {
    DmaRegion {
        rings: rings.mapping().clone(),
        rings_at: rings.bus_address(),
        buffers: frames.range(),
    }
}
