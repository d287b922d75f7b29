//! The direct-push route: the QDMA writes and reads VRAM that is pinned inside the GPU's BAR.

use std::thread::sleep;
use std::time::Duration;

use config::Route;
use config::design::{Mode, Port};
use fpga_xilinx::{
    self as xilinx, CyclicQueue, CyclicRing, Direction, MemoryQueue, RING_MEMORY, ReceiveQueue,
    SendQueue,
};
use pcie::{BusAddr, CardAddr, Size, Span};
use platform::PoolBuffer;
use ring::handshake::{Arrival, Condition, Descriptors, Op, Transfer};
use ring::{Delivery, Location, RingAt};

use super::path::{Channel, FlushingRead, Path, Transfers, last_word};
use super::period::LowBits;
use super::probe::{LEN, Probe};
use super::qdma;
use crate::devices::{BusFrames, Frames, Setup};
use crate::error::{Error, Obstacle};
use crate::report::Kind;

/// Twenty times PCIe's longest default completion timeout.
const SCRATCH_LIMIT: Duration = Duration::from_secs(1);
const PROBE_POLL: Duration = Duration::from_micros(50);

pub struct Push {
    scratch: Span<CardAddr>,
    /// For the source's queue, the sink's, and the flushing reads. The probe borrows the first two.
    descriptors: [PoolBuffer; 3],
}

fn pin(setup: &mut Setup, buffer: Location) -> Result<BusFrames, Error> {
    setup
        .pin(None, buffer)
        .map_err(|it| it.on(Route::DirectPush))
}

/// Puts the rings into VRAM, and gives their place beside the queue.
fn start_cyclic(setup: &mut Setup, cyclic: &CyclicRing) -> Result<(CyclicQueue, Location), Error> {
    let image = setup.gpu.allocate(Size(cyclic.image.len() as u64))?;
    let on_bus = pin(setup, image)?.0.start;
    setup.gpu.write(image, &cyclic.image)?;
    let queue = setup.fpga()?.start_qdma()?.start_cyclic(cyclic, on_bus)?;
    Ok((queue, image))
}

fn doorbell(setup: &mut Setup, offset: usize) -> Result<Location, Error> {
    let dma_bar = setup.fpga()?.dma_bar;
    setup.import_bar(None, dma_bar, offset as u64, Size(4))
}

impl Push {
    /// Carries a pattern from VRAM to the card and back, with queues that it then gives up.
    pub fn probe(setup: &mut Setup) -> Result<Self, Obstacle> {
        let scratch = setup
            .spec
            .config
            .direct
            .scratch_span()
            .ok_or(Obstacle::NoScratch)?;
        let mut take = || setup.take(RING_MEMORY);
        let push = Self {
            scratch,
            descriptors: [take()?, take()?, take()?],
        };
        let probe = Probe::new(setup)?;
        let vram = setup.pin(None, probe.vram)?;
        probe.load(setup)?;
        match setup.spec.kind {
            Kind::Stream => push.carry_by_cpu(setup, vram)?,
            Kind::Loop => push.carry_by_gpu(setup, vram)?,
        }
        setup.fpga()?.check()?;
        probe.judge(setup)?;
        let released = setup.fpga()?.device.release_earlier_pins();
        released.map_err(Error::from)?;
        Ok(push)
    }

    fn carry_by_cpu(&self, setup: &mut Setup, vram: BusFrames) -> Result<(), Error> {
        let mut to_card = self.scratch_queue(setup, Direction::ToCard, 0, vram)?;
        let mut from_card = self.scratch_queue(setup, Direction::FromCard, 1, vram)?;
        let transfer = |queue: &mut MemoryQueue, offset, len| {
            let before = queue.poll()?;
            queue.submit(BusAddr(vram.0.start.0 + offset), self.scratch.start, len)?;
            // The deadline is the queue's, but a card that has gone is not waited for.
            while queue.poll()? == before {
                queue.check()?;
                sleep(PROBE_POLL);
            }
            Ok::<_, Error>(())
        };
        transfer(&mut to_card, 0, LEN)?;
        transfer(&mut from_card, LEN, LEN)?;
        // It is flushed as a frame is.
        transfer(&mut to_card, LEN + last_word(LEN), 4)
    }

    /// As in a loop, the rings lie in VRAM and the GPU rings the doorbells.
    fn carry_by_gpu(&self, setup: &mut Setup, vram: BusFrames) -> Result<(), Obstacle> {
        for (way, offset) in [(Direction::ToCard, 0), (Direction::FromCard, LEN)] {
            let host = BusAddr(vram.0.start.0 + offset);
            let transfer = xilinx::Transfer::Memory(way, host, vec![self.scratch.start]);
            let id = setup.spec.config.scratch_queue();
            let cyclic = CyclicRing::new(id, transfer, LEN, vram.0, 1)?;
            let (_queue, image) = start_cyclic(setup, &cyclic)?;
            let phase = &cyclic.phases[0];
            for &(offset, value) in &phase.doorbells {
                let at = doorbell(setup, offset)?;
                setup.gpu.write_word(at, value)?;
            }
            // Each look is a job, so there are few.
            let (done, mut pause) = (phase.done, PROBE_POLL);
            while setup.gpu.read_word(image.plus(done.offset))? & done.mask != done.value {
                setup.fpga()?.check()?;
                if pause > SCRATCH_LIMIT {
                    return Err(Obstacle::DoorbellLost(SCRATCH_LIMIT));
                }
                sleep(pause);
                pause *= 2;
            }
        }
        Ok(())
    }

    fn scratch_queue(
        &self,
        setup: &mut Setup,
        way: Direction,
        descriptors: usize,
        vram: BusFrames,
    ) -> Result<MemoryQueue, Error> {
        let (id, region) = (
            setup.spec.config.scratch_queue(),
            qdma::region(&self.descriptors[descriptors], vram),
        );
        let card = self.scratch.start..CardAddr(self.scratch.end());
        Ok(setup
            .fpga()?
            .start_qdma()?
            .memory_queue(id, way, region, card, SCRATCH_LIMIT)?)
    }
}

impl Path for Push {
    fn delivery(&self) -> Delivery {
        Delivery::Pushed
    }

    fn inbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<(Channel<ReceiveQueue>, Option<FlushingRead>), Error> {
        let frames = pin(setup, frames.vram.ok_or(Error::NoSource)?)?;
        let channel = qdma::inbound(
            setup,
            (port, Route::DirectPush),
            &self.descriptors[0],
            frames,
        )?;
        let (queue, scratch) = (
            self.scratch_queue(setup, Direction::ToCard, 2, frames)?,
            self.scratch.start,
        );
        Ok((
            channel,
            Some(FlushingRead {
                queue,
                frames,
                scratch,
            }),
        ))
    }

    fn outbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<Channel<SendQueue>, Error> {
        let frames = pin(setup, frames.vram.ok_or(Error::NoSource)?)?;
        qdma::outbound(
            setup,
            (port, Route::DirectPush),
            &self.descriptors[1],
            frames,
        )
    }

    /// The descriptors go round and round, in VRAM, and the GPU rings their doorbells.
    fn transfers(
        &self,
        setup: &mut Setup,
        port: &Port,
        way: Direction,
        ring: RingAt,
        first: u32,
    ) -> Result<Transfers, Error> {
        let frames = pin(setup, ring.at)?;
        let (pinned, len) = (frames.0, ring.frame_bytes.into());
        let frame = |slot| BusAddr(pinned.start.0 + ring.frame(slot).offset);
        let (transfer, period) = match port.mode.for_frames(Size(len)) {
            Mode::MemoryMapped(memory) => {
                let buffers =
                    (0..memory.buffers()).map(|it| memory.buffer_of(u64::from(first) + it));
                let period = LowBits::for_buffers("design", memory.buffers())?.period;
                (
                    xilinx::Transfer::Memory(way, frame(0), buffers.collect()),
                    period,
                )
            }
            Mode::Streaming { packet_size } if way == Direction::FromCard => {
                let region = qdma::region(&self.descriptors[0], frames);
                setup
                    .fpga()?
                    .start_qdma()?
                    .discard_packets(port.queue, region)?;
                let slots = (0..ring.layout.slots()).map(frame).collect();
                (xilinx::Transfer::Receive(slots, packet_size), 1)
            }
            Mode::Streaming { packet_size } => (xilinx::Transfer::Send(frame(0), packet_size), 1),
        };
        let cyclic = CyclicRing::new(
            port.queue,
            transfer,
            len,
            Span::between(frame(0).0, pinned.end()),
            period,
        )?;
        let (queue, image) = start_cyclic(setup, &cyclic)?;
        setup.fpga()?.queues.push(queue);

        let condition =
            |it: xilinx::Condition| Condition::bits(image.plus(it.offset), it.mask, it.value);
        let mut phases = Vec::new();
        for phase in &cyclic.phases {
            let write = |&(offset, value): &_| Ok(Op::Write(doorbell(setup, offset)?, value));
            phases.push(Transfer {
                start: phase
                    .doorbells
                    .iter()
                    .map(write)
                    .collect::<Result<_, Error>>()?,
                done: Some(condition(phase.done)),
                sound: cyclic.sound.map(condition),
                written: None,
            });
        }
        let packets = cyclic.completions.map(|it| Arrival::Completions {
            at: image.plus(it.offset),
            per_frame: it.per_frame,
            bits: [it.mask, it.colour, it.error],
            due: [it.full, it.last],
        });
        let descriptors = cyclic.fetching_descriptors().map(|(all, bytes_each)| {
            let by_buffer = setup.gpu.allocate(Size(all.len() as u64))?;
            setup.gpu.write(by_buffer, all)?;
            Ok::<_, Error>(Descriptors {
                by_phase: image,
                by_buffer,
                words: bytes_each / 4,
            })
        });
        Ok(Transfers {
            phases,
            packets,
            descriptors: descriptors.transpose()?,
        })
    }
}
