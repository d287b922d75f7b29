//! What people do without Peerlane: DMA into a buffer, `memcpy` into a buffer of the GPU, and a copy
//! from there into VRAM. With two of each, the three overlap. It sleeps while a device works.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use config::Config;
use gpu_e9171::{Command, Gpu, JOB_LIMIT, Job};
use nix::sys::prctl::{get_timerslack, set_timerslack};
use pcie::{Region, Size};
use peerlane::{Error, GpuError, Running};

use super::figures::{Lap, Latencies};
use super::laps::Counts;

/// Between two looks at a transfer that is due.
const INTERVAL: Duration = Duration::from_micros(10);
const MORE_THAN_ALONE: u64 = 4;

fn finish(gpu: &mut Gpu, job: Job) -> Result<(), Error> {
    match gpu.wait(job, JOB_LIMIT)? {
        true => Ok(()),
        false => Err(GpuError::Hung(JOB_LIMIT).into()),
    }
}

/// `source` is a stream with a slot for each of so many `buffers`, of which only the FPGA's side is used.
pub fn run(
    (source, buffers): (&mut Running, u32),
    size: Size,
    transfer_time: Duration,
    counts: Counts,
) -> Result<(Lap, Latencies), Error> {
    let mut gpu = Gpu::open(board_t1040::setup::ready(&Config::default(), false)?.gpu)?;
    let allocate = |_| Ok::<_, Error>((gpu.allocate_shared(size)?, gpu.allocate_vram(size)?));
    let buffers = (0..buffers).map(allocate).collect::<Result<Vec<_>, _>>()?;
    // The deadlines are the source's and the GPU's.
    let take = |frames: u64| {
        let (mut jobs, mut due) = (VecDeque::new(), Instant::now());
        for (more, ((staging, mapping), vram)) in (0..frames).rev().zip(buffers.iter().cycle()) {
            // With one buffer the DMA starts now, and with two it did when the last one ended.
            let began = if buffers.len() == 1 {
                Instant::now()
            } else {
                due
            };
            let pause = |looks| match looks {
                0 => (began + transfer_time).saturating_duration_since(Instant::now()),
                _ => INTERVAL,
            };
            let copy = |frame: &Region| {
                due = Instant::now();
                #[allow(unsafe_code)]
                // SAFETY: this thread alone has the slot and the staging buffer, and no device works on either.
                Ok(unsafe { mapping.copy_from(frame) }?)
            };
            source.capture(more, |looks| sleep(pause(looks)), copy)?;
            let (from, to, len) = (staging.at(0), vram.at(0), size.0);
            jobs.push_back(gpu.submit(&[Command::Copy { from, to, len }])?);
            // The next frame needs a staging buffer.
            let is_full = jobs.len() == buffers.len();
            if let Some(oldest) = jobs.pop_front_if(|_| is_full) {
                finish(&mut gpu, oldest)?;
            }
        }
        jobs.into_iter().try_for_each(|it| finish(&mut gpu, it))
    };
    // A driver with interrupts would not oversleep, so neither does this.
    let slack = get_timerslack().ok().and_then(|it| it.try_into().ok());
    let _ = set_timerslack(1);
    // It has little to fill and drain, so it needs no long run.
    let together = counts.together.min(counts.alone * MORE_THAN_ALONE);
    let figures = Counts { together, ..counts }.time(take);
    let _ = set_timerslack(slack.unwrap_or(0));
    figures
}
