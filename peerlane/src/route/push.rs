//! The direct-push route: the DMA engine writes and reads VRAM that is pinned inside the GPU's BAR.

use std::thread::sleep;
use std::time::Duration;

use config::Route;
use config::design::{Mode, Port, Register};
use fpga_xilinx::{
    self as xilinx, Cycle, CyclicQueue, CyclicRing, Direction, MemoryQueue, RING_MEMORY, SendQueue,
};
use pcie::{BusAddr, CardAddr, Le32, Size, Span};
use platform::{PAGE, PoolBuffer};
use ring::handshake::{Arrival, Condition, Descriptors, Op, Transfer};
use ring::{Delivery, Location, RingAt};

use super::dma;
use super::path::{Channel, FlushingRead, Inbound, Path, Transfers, View, last_word};
use super::period::LowBits;
use super::probe::{LEN, Probe};
use crate::devices::{BusFrames, Frames, Setup, spare_queue};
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

/// Puts a cycle's rings into VRAM, and gives their place beside the queue.
fn start_cyclic(
    setup: &mut Setup,
    cycle: &Cycle,
) -> Result<(CyclicQueue, CyclicRing, Location), Error> {
    let dma = setup.fpga()?.start_dma()?.clone();
    let size = dma.lay_out(cycle, BusAddr(0))?.image.len();
    let image = setup.gpu.allocate(Size(size as u64))?;
    let ring = dma.lay_out(cycle, pin(setup, image)?.0.start)?;
    setup.gpu.write(image, &ring.image)?;
    Ok((dma.start_cyclic(&ring)?, ring, image))
}

fn doorbell(setup: &mut Setup, offset: usize) -> Result<Location, Error> {
    let dma_bar = setup.fpga()?.bitstream.dma_bar()?;
    setup.import_bar(None, dma_bar, offset as u64, Size(4))
}

impl Push {
    /// Carries a pattern from VRAM to the card and back, with queues that it then gives up.
    pub fn probe(setup: &mut Setup) -> Result<Self, Obstacle> {
        let mut take = || setup.take(RING_MEMORY);
        let descriptors = [take()?, take()?, take()?];
        let (config, dma) = (&setup.spec.config, setup.fpga()?.start_dma()?.clone());
        let (queue, scratch) = (spare_queue(&dma, config), config.direct.scratch_span());
        if dma.variant().has_write_back() && config.ports().all(|it| it.1.memory().is_none()) {
            // No pattern can go through a design's own streams. But such an engine reports a frame
            // by the way that the frame took, and so never one that has not arrived.
            let bar = setup.fpga()?.bitstream.dma_bar()?;
            setup.probe_register(None, bar, Register::FIRST)?;
            let scratch = Span::at(0, Size(0));
            return Ok(Self {
                scratch,
                descriptors,
            });
        }
        let scratch = scratch.ok_or(Obstacle::NoScratch)?;
        let (push, probe) = (
            Self {
                scratch,
                descriptors,
            },
            Probe::new(setup)?,
        );
        let vram = setup.pin(None, probe.vram)?;
        probe.load(setup)?;
        match setup.spec.kind {
            Kind::Stream => push.carry_by_cpu(setup, vram)?,
            Kind::Loop => push.carry_by_gpu(setup, vram, queue)?,
        }
        setup.fpga()?.check()?;
        probe.judge(setup)?;
        let released = setup.fpga()?.device().release_earlier_pins();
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
    fn carry_by_gpu(&self, setup: &mut Setup, vram: BusFrames, queue: u16) -> Result<(), Obstacle> {
        for (way, offset) in [(Direction::ToCard, 0), (Direction::FromCard, LEN)] {
            let host = BusAddr(vram.0.start.0 + offset);
            let cycle = Cycle {
                queue,
                transfer: xilinx::Transfer::Memory(way, host, vec![self.scratch.start]),
                len: LEN,
                buffers: vram.0,
                period: 1,
            };
            let (_queue, cyclic, image) = start_cyclic(setup, &cycle)?;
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
        let (config, dma) = (&setup.spec.config, setup.fpga()?.start_dma()?);
        let region = dma::region(&self.descriptors[descriptors], vram);
        let card = self.scratch.start..CardAddr(self.scratch.end());
        Ok(dma.memory_queue(spare_queue(dma, config), way, region, card, SCRATCH_LIMIT)?)
    }
}

impl Path for Push {
    fn delivery(&self) -> Delivery {
        Delivery::Pushed
    }

    fn write_card(
        &self,
        setup: &mut Setup,
        places: &[CardAddr],
        word: Le32,
    ) -> Result<bool, Error> {
        dma::write_card(
            setup,
            [&self.descriptors[1], &self.descriptors[2]],
            places,
            word,
        )
    }

    fn inbound(&self, setup: &mut Setup, port: &Port, frames: &Frames) -> Result<Inbound, Error> {
        let vram = frames.vram.ok_or(Error::NoSource)?;
        let (frames, mut write_back) = (pin(setup, vram)?, None);
        if setup.fpga()?.start_dma()?.variant().has_write_back() {
            let page = setup.gpu.allocate(PAGE)?;
            let on_bus = pin(setup, page)?.0.start;
            write_back = Some((setup.gpu.map(page)?, on_bus));
        }
        let needs_flushing = write_back.is_none();
        let way = (port, Route::DirectPush);
        let channel = dma::inbound(setup, way, &self.descriptors[0], frames, write_back)?;
        let queue = needs_flushing.then(|| self.scratch_queue(setup, Direction::ToCard, 2, frames));
        Ok(Inbound {
            channel,
            flushing_read: queue.transpose()?.map(|queue| FlushingRead {
                queue,
                frames,
                scratch: self.scratch.start,
            }),
            view: View::Slots(setup.gpu.map(vram)?),
            feed: dma::feed(setup, port, |setup, pattern| {
                let vram = setup.gpu.allocate(Size(pattern.len() as u64))?;
                let on_bus = pin(setup, vram)?.0.start;
                Ok(setup.gpu.write(vram, pattern).map(|()| on_bus)?)
            })?,
        })
    }

    fn outbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<Channel<SendQueue>, Error> {
        let frames = pin(setup, frames.vram.ok_or(Error::NoSource)?)?;
        dma::outbound(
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
                let slots = (0..ring.layout.slots()).map(frame).collect();
                (xilinx::Transfer::Receive(slots, packet_size), 1)
            }
            Mode::Streaming { packet_size } => (xilinx::Transfer::Send(frame(0), packet_size), 1),
        };
        let cycle = Cycle {
            queue: port.queue,
            transfer,
            len,
            buffers: Span::between(frame(0).0, pinned.end()),
            period,
        };
        let (queue, cyclic, image) = start_cyclic(setup, &cycle)?;
        setup.fpga()?.queues.push(queue);

        let condition =
            |it: xilinx::Condition| Condition::bits(image.plus(it.offset), it.mask, it.value);
        let mut phases = Vec::new();
        for phase in &cyclic.phases {
            let mut start = Vec::from_iter(phase.clear.map(|it| Op::Write(image.plus(it), 0)));
            for &(offset, value) in &phase.doorbells {
                start.push(Op::Write(doorbell(setup, offset)?, value));
            }
            phases.push(Transfer {
                start,
                done: Some(Condition {
                    is_equal: phase.clear.is_none(),
                    ..condition(phase.done)
                }),
                sound: cyclic.sound.map(condition),
                written: None,
            });
        }
        let packets = cyclic.completions.map(|it| Arrival::Completions {
            at: image.plus(it.offset),
            stride_words: it.stride / 4,
            per_frame: it.per_frame,
            bits: [it.mask, it.arrival, it.error],
            laps: it.laps.map(|it| [it.absent, it.full, it.last]),
        });
        let descriptors = cyclic.fetching.map(|it| {
            let by_buffer = setup.gpu.allocate(Size(cyclic.image.len() as u64))?;
            setup.gpu.write(by_buffer, &cyclic.image)?;
            Ok::<_, Error>(Descriptors {
                by_phase: image,
                by_buffer,
                stride_words: it.stride / 4,
                words: it.movable / 4,
            })
        });
        Ok(Transfers {
            phases,
            packets,
            descriptors: descriptors.transpose()?,
        })
    }
}
