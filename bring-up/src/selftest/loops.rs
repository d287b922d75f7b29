//! Loops on frames from the host, and between the user's own ends.

use config::Config;
use config::design::{Overrun, Role};
use peerlane::{Counts, Error, GpuError, Input, Kind};

use super::kernel::{self, FRAME, Task};
use super::options::{Options, Watch};
use super::record::{Checked, Halt, Notes};
use super::routes::stream_options;

/// The frame that has the page fault.
const STRAY_FRAME: u64 = 8;

/// A loop that leaves the FPGA and all cards out, and takes so many frames of the counter.
fn from_host(users: &Config, frames: u64) -> (Config, peerlane::Options) {
    let mut config = users.clone();
    config.stream = Default::default();
    config.stream.frame_size = FRAME;
    let options = peerlane::Options {
        kind: Kind::Loop,
        input: Some(Input::Counter),
        frames: Some(frames),
        ..Default::default()
    };
    (config, options)
}

pub fn alone(users: &Config, options: &Options, notes: &mut Notes, watch: Watch) -> Checked {
    let frames = options.frames;
    let task = Task::Check {
        factor: 1,
        lag: 0,
        frames,
    };
    let (config, options) = from_host(users, frames.saturating_add(1));
    let report = kernel::run(task, config, options, watch)?;
    kernel::judge(&report, Kind::Loop, 0, frames, notes)
}

/// The process would learn of the fault too, but only the GPU can end the loop at that very frame.
pub fn page_fault(users: &Config, notes: &mut Notes, watch: Watch) -> Checked {
    let (config, options) = from_host(users, 2 * STRAY_FRAME);
    let report = kernel::run(Task::Stray(STRAY_FRAME), config, options, watch)?;
    let is_reported = match report.failure {
        None => false,
        Some(Error::Gpu(GpuError::Driver(error)))
            if matches!(
                error.downcast_ref(),
                Some(gpu_e9171::Error::PageFault { .. })
            ) =>
        {
            true
        }
        Some(error) => return Err(error.into()),
    };
    let frames = report.counts.frames;
    let holds = is_reported && frames == STRAY_FRAME;
    notes.confirm("the GPU finds a page fault before it publishes", holds);
    match holds {
        true => Ok(format!("the loop ended after exactly {frames} frames")),
        false => Err(Halt::failed(
            format!(
                "a loop published {frames} frames, though frame {STRAY_FRAME} had a page fault"
            ),
            "send us the report: on this board a kernel that strays can reach a sink in a loop",
        )),
    }
}

/// As `peerlane loop` would run them, but with a kernel that changes nothing.
pub fn ends(users: &Config, options: &Options, notes: &mut Notes, watch: Watch) -> Checked {
    if users.source.is_none() && users.looping.card(Role::Source).is_none() {
        return Err(Halt::of(Error::NoSource).excused());
    }
    let mut config = users.clone();
    // Those are meant for the user's kernel.
    (config.stream.deadline, config.looping.overrun) = (None, Overrun::Wait);
    let options = peerlane::Options {
        kind: Kind::Loop,
        ..stream_options(options)
    };
    let report = kernel::run(Task::Copy, config, options, watch)?;
    let Counts {
        frames,
        lost,
        corrupt,
    } = report.counts;
    if corrupt > 0 {
        return Err(Halt::failed(
            format!("{corrupt} of {frames} frames were corrupt in a loop"),
            "check that the source makes what the sink and --verify expect, and that no flag \
             comes before its frame",
        ));
    }
    let slower = "slow the source down, or use smaller frames";
    match &report.failure {
        Some(Error::NoneThrough(_)) => {
            return Err(Halt::ruled_out("a loop fetched no frame in time", slower));
        }
        Some(error) => return Err(Halt::of(error)),
        None if lost > 0 => notes.warn(format!("the source lost {lost} frames in a loop"), slower),
        None => {}
    }
    let (route, rounds) = (report.route, kernel::time_rounds(&report, notes));
    Ok(format!("{frames} frames on {route}, {lost} lost{rounds}"))
}
