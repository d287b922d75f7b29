//! What people do without Peerlane, one frame at a time: DMA into one buffer, `memcpy` into a buffer
//! of the GPU, and a copy from there into VRAM. It sleeps while a device works.

use std::thread::sleep;
use std::time::Duration;

use config::Config;
use gpu_e9171::{Command, Gpu, JOB_LIMIT};
use nix::sys::prctl::{get_timerslack, set_timerslack};
use pcie::{Region, Size};
use peerlane::{Error, GpuError, Running};

use super::figures::{Lap, Latencies};
use super::laps::Counts;

/// Between two looks at a transfer that is due.
const INTERVAL: Duration = Duration::from_micros(10);

/// `source` is a stream of one slot, of which only the FPGA's side is used.
pub fn run(
    source: &mut Running,
    size: Size,
    transfer_time: Duration,
    counts: Counts,
) -> Result<(Lap, Latencies), Error> {
    let mut gpu = Gpu::open(board_t1040::setup::ready(&Config::default(), false)?.gpu)?;
    let ((staging, mapping), vram) = (gpu.allocate_shared(size)?, gpu.allocate_vram(size)?);
    #[allow(unsafe_code)]
    // SAFETY: this thread alone has the slot and the staging buffer, and no device works on either.
    let copy = |frame: &Region| Ok(unsafe { mapping.copy_from(frame) }?);
    // The deadlines are the source's and the GPU's.
    let mut take_one = || {
        source.capture(
            |looks| sleep(if looks == 0 { transfer_time } else { INTERVAL }),
            copy,
        )?;
        let job = gpu.submit(&[Command::Copy {
            from: staging.at(0),
            to: vram.at(0),
            len: size.0,
        }])?;
        match gpu.wait(job, JOB_LIMIT)? {
            true => Ok(()),
            false => Err(Error::from(GpuError::Hung(JOB_LIMIT))),
        }
    };
    // A driver with interrupts would not oversleep, so neither does this.
    let slack = get_timerslack().ok().and_then(|it| it.try_into().ok());
    let _ = set_timerslack(1);
    // With no ring to fill, it needs no long run.
    let together = counts.alone;
    let figures =
        Counts { together, ..counts }.time(|frames| (0..frames).try_for_each(|_| take_one()));
    let _ = set_timerslack(slack.unwrap_or(0));
    figures
}
