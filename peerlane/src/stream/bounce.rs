//! Building the bounce route from the devices, and taking it down in the right order.

use fpga_qdma::{Direction, Grant, Qdma, RING_MEMORY, Variant};
use pcie::{BusAddr, Size};
use ring::{FrameSource, Layout, Ring};

use super::controls::Controls;
use super::geometry::{self, QUEUE_MEMORY};
use super::memory_source::MemorySource;
use super::packet_source::PacketSource;
use super::pump::{Movers, Pump};
use super::sink::{Sink, SinkQueue};
use super::vram::Vram;
use super::{Error, Stream};
use crate::design::{Mode, Port, Register};
use crate::device::{Device, PoolBuffer};
use crate::setup;

/// Dropped in this order: design and queues, engines, and last the device, which ends bus
/// mastering. The module keeps the pool from anyone else until then.
pub struct Bounce {
    pub pump: Pump,
    pub slots: usize,
    qdma: Qdma,
    device: Device,
}

impl Bounce {
    pub fn open(stream: Stream) -> Result<Self, Error> {
        let Stream {
            mut config,
            source,
            frames,
            inspector,
        } = stream;
        let board = setup::ready()?;
        let device = Device::open(board.fpga)?;
        let frame_size = config.stream.frame_size;
        let frames_return = config.sink.is_some() || inspector.wants_frames();
        // The board may have been booted with another configuration.
        config.pool.size = device.pool_size();
        let layout = geometry::layout(&config, frames_return)?;

        let controls = |table, port: &Port, mishaps: Option<Register>| {
            let bar = port
                .register_bar
                .map(|bar| device.map_bar(bar))
                .transpose()?;
            Ok::<_, Error>(Controls::new(
                table,
                port,
                mishaps,
                bar.as_ref(),
                frame_size,
            )?)
        };
        let mut source_controls = controls("source", &source.port, source.dropped)?;
        let sink_controls = config
            .sink
            .as_ref()
            .map(|it| controls("sink", &it.port, it.errors));
        let mut sink_controls = sink_controls.transpose()?;

        let dma_bar = device.map_bar(config.fpga.dma_bar)?;
        let variant = Variant::identify(&dma_bar)?.supported()?;
        log::debug!(
            "FPGA {} ({variant}), GPU {}, {layout:?}",
            board.fpga,
            board.gpu
        );

        // The GPU is given the frame rings alone, so it cannot write a descriptor.
        let inbound = Lane::export(&device, layout, 0)?;
        let outbound = frames_return
            .then(|| Lane::export(&device, layout, 1))
            .transpose()?;
        let returning = outbound.as_ref().map(|lane| &lane.frames);
        let gpu = Vram::open(board.gpu, layout, &inbound.frames, returning)?;
        let rings = (
            inbound.ring()?,
            outbound.as_ref().map(Lane::ring).transpose()?,
        );

        // A killed run leaves the design running.
        source_controls.stop()?;
        sink_controls.as_mut().map_or(Ok(()), Controls::stop)?;
        let qdma = Qdma::open(dma_bar)?;
        device.enable_dma()?;

        let source = inbound.source(&qdma, &source.port, source_controls, frame_size)?;
        let mut movers = Movers {
            source,
            sink: None,
            gpu: Box::new(gpu),
        };
        if let (Some(sink), Some(controls), Some(lane)) = (&config.sink, sink_controls, outbound) {
            movers.sink = Some(Box::new(lane.sink(&qdma, &sink.port, controls)?));
        }
        let pump = Pump::new(movers, rings, inspector, frames, frame_size);
        Ok(Self {
            pump,
            slots: layout.slots(),
            qdma,
            device,
        })
    }

    /// Stops as dropping does, and reports what the devices have on record.
    pub fn close(self) -> Result<(), Error> {
        self.qdma.check()?;
        drop(self.pump);
        drop(self.qdma);
        Ok(self.device.disable_dma()?)
    }
}

/// The part of the pool that serves one direction.
struct Lane {
    descriptors: PoolBuffer,
    frames: PoolBuffer,
    layout: Layout,
}

impl Lane {
    fn export(device: &Device, layout: Layout, index: u64) -> Result<Self, Error> {
        Ok(Self {
            descriptors: device.export(index * RING_MEMORY.0, RING_MEMORY)?,
            frames: device.export(QUEUE_MEMORY.0 + index * layout.size().0, layout.size())?,
            layout,
        })
    }

    fn ring(&self) -> Result<Ring, Error> {
        Ok(Ring::new(self.frames.mapping(), self.layout)?)
    }

    /// The queue may touch the frames, but not their flags and headers.
    fn grant(&self) -> Grant {
        let at = |offset| BusAddr(self.frames.bus_address().0 + offset);
        Grant {
            rings: self.descriptors.mapping().clone(),
            rings_at: self.descriptors.bus_address(),
            buffers: at(self.layout.first_frame())..at(self.layout.size().0),
        }
    }

    fn source(
        &self,
        qdma: &Qdma,
        port: &Port,
        controls: Controls,
        frame_size: Size,
    ) -> Result<Box<dyn FrameSource<Error = Error>>, Error> {
        let Port {
            queue: id, timeout, ..
        } = *port;
        let ring_at = self.frames.bus_address();
        let length = u32::try_from(frame_size.0).unwrap_or(u32::MAX);
        Ok(match port.mode {
            Mode::MemoryMapped(memory) => {
                let (direction, card) = (Direction::FromCard, memory.range());
                let queue = qdma.memory_queue(id, direction, self.grant(), card, timeout)?;
                Box::new(MemorySource::new(
                    port, controls, queue, memory, ring_at, length,
                ))
            }
            Mode::Streaming { packet_size } => {
                let queue = qdma.receive_queue(id, self.grant(), packet_size)?;
                Box::new(PacketSource::new(
                    timeout,
                    controls,
                    queue,
                    packet_size,
                    ring_at,
                    length,
                ))
            }
        })
    }

    fn sink(&self, qdma: &Qdma, port: &Port, controls: Controls) -> Result<Sink, Error> {
        let Port {
            queue: id, timeout, ..
        } = *port;
        let queue = match port.mode {
            Mode::MemoryMapped(memory) => {
                let (direction, card) = (Direction::ToCard, memory.range());
                let queue = qdma.memory_queue(id, direction, self.grant(), card, timeout)?;
                SinkQueue::Memory(queue, memory)
            }
            Mode::Streaming { packet_size } => {
                SinkQueue::Packets(qdma.send_queue(id, self.grant(), packet_size, timeout)?)
            }
        };
        Sink::start(timeout, controls, queue, self.frames.bus_address())
    }
}
