//! The QDMA's queues for a port, wherever its frames lie.

use std::time::Instant;

use config::design::{Mode, Port};
use fpga_xilinx::{Direction, DmaRegion, MemoryQueue, Qdma, ReceiveQueue, SendQueue};
use pcie::{BusAddr, CardAddr};
use platform::PoolBuffer;
use ring::Queue;

use super::copier::{CardCopier, Engine};
use super::path::Channel;
use super::safe_frame::SafeFrame;
use crate::devices::{BusFrames, Setup};
use crate::error::Error;

pub fn region(descriptors: &PoolBuffer, frames: BusFrames) -> DmaRegion {
    DmaRegion {
        rings: descriptors.mapping().clone(),
        rings_at: descriptors.bus_address(),
        buffers: frames.range(),
    }
}

pub fn inbound(
    setup: &mut Setup,
    port: &Port,
    descriptors: &PoolBuffer,
    frames: BusFrames,
) -> Result<Channel<ReceiveQueue>, Error> {
    let packets = |qdma: &Qdma, region, size| qdma.receive_queue(port.queue, region, size);
    channel(
        setup,
        port,
        Direction::FromCard,
        descriptors,
        frames,
        packets,
    )
}

pub fn outbound(
    setup: &mut Setup,
    port: &Port,
    descriptors: &PoolBuffer,
    frames: BusFrames,
) -> Result<Channel<SendQueue>, Error> {
    let packets = |qdma: &Qdma, region, size| {
        qdma.send_queue(port.queue, region, size, port.registers.timeout)
    };
    channel(setup, port, Direction::ToCard, descriptors, frames, packets)
}

fn channel<Q>(
    setup: &mut Setup,
    port: &Port,
    way: Direction,
    descriptors: &PoolBuffer,
    frames: BusFrames,
    packets: impl FnOnce(&Qdma, DmaRegion, u16) -> Result<Q, fpga_xilinx::Error>,
) -> Result<Channel<Q>, Error> {
    let (mode, region) = (
        port.mode.for_frames(setup.spec.frame_size(way)),
        region(descriptors, frames),
    );
    let qdma = setup.fpga()?.start_qdma()?;
    Ok(match mode {
        Mode::MemoryMapped(memory) => {
            let queue = qdma.memory_queue(
                port.queue,
                way,
                region,
                memory.range(),
                port.registers.timeout,
            )?;
            Channel::Memory(CardCopier::new(Copies { queue, frames }), memory)
        }
        Mode::Streaming { packet_size } => Channel::Packets(
            packets(qdma, region, packet_size)?.into(),
            frames,
            packet_size,
        ),
    })
}

struct Copies {
    queue: MemoryQueue,
    frames: BusFrames,
}

impl Engine for Copies {
    fn stage(
        &mut self,
        _: &mut dyn Queue,
        offset: u64,
        card: CardAddr,
        len: u64,
    ) -> Result<(), Error> {
        Ok(self
            .queue
            .stage(BusAddr(self.frames.0.start.0 + offset), card, len)?)
    }

    fn flush(&mut self, _: &mut dyn Queue) -> Result<(), Error> {
        Ok(self.queue.flush()?)
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<u64, Error> {
        Ok(self.queue.poll()?)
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
        drain(&mut self.queue)
    }
}
