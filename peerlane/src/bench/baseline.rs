//! What people do without Peerlane, one frame at a time: DMA into one buffer, `memcpy` into a buffer
//! of the GPU, and a copy from there into VRAM. It sleeps while a device works.

use std::thread::sleep;
use std::time::Duration;

use fpga_xilinx::RING_MEMORY;
use gpu_e9171::{Buffer, Command, Gpu};
use nix::sys::prctl::{get_timerslack, set_timerslack};
use pcie::{Mapping, Span};
use ring::Ring;

use super::Counts;
use super::figures::{Lap, Latencies};
use crate::config::{Config, Route};
use crate::device::Device;
use crate::setup::Ready;
use crate::stream::ceiling::Ceiling;
use crate::stream::copier::BusFrames;
use crate::stream::lane::Pool;
use crate::stream::pump::Source;
use crate::stream::rig::{check_engine, start_qdma, stopped_ends};
use crate::stream::sdma::JOB_LIMIT;
use crate::stream::{Error, geometry};

/// Between two looks at a transfer that is due.
const NAP: Duration = Duration::from_micros(10);

struct Baseline {
    source: Source,
    ring: Ring,
    gpu: Gpu,
    staging: (Buffer, Mapping),
    vram: Buffer,
    transfer_time: Duration,
}

pub fn run(
    config: &Config,
    board: Ready,
    ceiling: Ceiling,
    counts: Counts,
) -> Result<(Lap, Latencies), Error> {
    let device = Device::open(board.fpga)?;
    let mut config = config.clone();
    (config.stream.slots, config.pool.size) = (Some(1), device.pool_size());
    let layout = geometry::layout(&config, Route::Bounce, geometry::Reads::Nothing)?;
    check_engine(&device, &config)?;
    let (source, _) = stopped_ends(&device, &config, false)?;
    let qdma = start_qdma(&device, &config)?;
    let mut pool = Pool::new(&device);
    let (rings, buffer) = (pool.take(RING_MEMORY)?, pool.take(layout.size())?);
    let frame = buffer.bus_address().0 + layout.first_frame();
    let frame = BusFrames(Span::at(frame, layout.stride()));
    let (mut gpu, size) = (Gpu::open(board.gpu)?, config.stream.frame_size);
    let mut baseline = Baseline {
        source: (source.ok_or(Error::NoSource)?).queue_source(&qdma, &rings, frame)?,
        ring: Ring::new(buffer.mapping(), layout)?,
        staging: gpu.allocate_shared(size)?,
        vram: gpu.allocate_vram(size)?,
        gpu,
        transfer_time: ceiling.frame_time(size),
    };
    baseline.source.start()?;

    // A driver with interrupts would not oversleep, so neither does this.
    let slack = get_timerslack().ok().and_then(|it| it.try_into().ok());
    let _ = set_timerslack(1);
    // With no ring to fill, it needs no long run.
    let together = counts.alone;
    let figures = Counts { together, ..counts }
        .time(|frames| (0..frames).try_for_each(|_| baseline.take_one()));
    let _ = set_timerslack(slack.unwrap_or(0));
    figures
}

impl Baseline {
    /// The deadlines are the source's and the GPU's.
    fn take_one(&mut self) -> Result<(), Error> {
        if let Some(slot) = self.ring.take() {
            self.source.offer(slot)?;
        }
        self.source.flush()?;
        sleep(self.transfer_time);
        let slot = loop {
            let filled = self.source.poll()?;
            self.source.flush()?;
            match filled {
                Some((slot, _)) => break slot,
                None => sleep(NAP),
            }
        };
        let (staging, mapping) = &self.staging;
        let from = slot.room()?.part(0, mapping.len())?;
        #[allow(unsafe_code)]
        // SAFETY: the benchmark has one thread.
        unsafe { mapping.copy_from(&from) }?;
        self.ring.recycle(slot)?;
        let job = self.gpu.submit(&[Command::Copy {
            from: staging.at(0),
            to: self.vram.at(0),
            len: mapping.len() as u64,
        }])?;
        match self.gpu.wait(job, JOB_LIMIT)? {
            true => Ok(()),
            false => Err(Error::GpuHung(JOB_LIMIT)),
        }
    }
}
