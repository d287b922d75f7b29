//! `peerlane bench`.

mod plot;
mod table;

use std::path::PathBuf;

use bring_up::bench::{self, Options};
use indicatif::{ProgressBar, ProgressDrawTarget};
use pcie::Size;
use peerlane::config::Route;
use peerlane::files::Target;
use serde_json::json;

use crate::machine::Machine;
use crate::outcome::{Failure, Outcome};

/// Measure the bandwidth, latency and CPU cost of each route, beside plain copies
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane bench --svg bench.svg
  peerlane bench --route direct-push --frame-size 4K,1M --stopped
  peerlane bench --gpu cuda

Without --sink, frames go one way, from the FPGA into VRAM. Run it on an otherwise idle board.
The exit status is 1 if a measurement failed.")]
pub struct Args {
    /// bounce, direct-pull or direct-push [default: all that work]
    #[arg(long)]
    route: Option<Route>,
    /// The sizes to measure, such as 4K,1M [default: seven, from 64 bytes to 8 MiB]
    #[arg(long, value_name = "SIZE", value_delimiter = ',')]
    frame_size: Vec<Size>,
    /// About how much each measurement moves. Less is quicker, and understates the rates
    #[arg(long, value_name = "SIZE", default_value_t = bench::USUAL_AMOUNT)]
    amount: Size,
    /// Run the source, with its own pace and handshake. This is the default
    #[arg(long)]
    live: bool,
    /// Leave an MM source stopped and just read its buffers, to measure the links
    #[arg(long, conflicts_with = "live")]
    stopped: bool,
    /// Also start the design's sink and feed it, at every size. Whatever it drives will move
    #[arg(long, conflicts_with = "stopped")]
    sink: bool,
    /// Plot the results in this file
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let mut frame_sizes = args.frame_size.clone();
    if frame_sizes.is_empty() {
        frame_sizes.extend(bench::SIZES);
    }
    frame_sizes.sort();
    frame_sizes.dedup();
    let options = Options {
        route: args.route.unwrap_or(Route::Auto),
        frame_sizes,
        amount: args.amount,
        live: !args.stopped,
        sink: args.sink,
    };
    let target = |path| Target::new(path, "--svg", &args.machine.files());
    let svg = args.svg.as_deref().map(target).transpose()?;
    // A bad name is found before the measurements are made.
    svg.iter().try_for_each(|it| it.stage(&[]).map(drop))?;

    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
    bar.set_style(indicatif::ProgressStyle::default_spinner());
    let progress = |route, size| bar.set_message(format!("{route}, {size}"));
    let config = args.machine.config()?;
    let report = match args.machine.gpu.is_cuda() {
        true => bench::run_with_cuda(&options, progress).map(|(gpu, it)| (Some(gpu), it)),
        false => bench::run(&config, &options, progress).map(|it| (None, it)),
    };
    bar.finish_and_clear();
    let (gpu, report) = report?;

    let mut outcome = Outcome {
        text: table::write(&report.results, &report.skipped),
        json: json!({
            "results": report.results,
            "skipped": report.skipped,
            "sink_left_out": report.sink_left_out,
        }),
        fine: true,
    };
    if report.sink_left_out {
        outcome.text += "\nLeft out: the sink; --sink starts and feeds it";
    }
    if let Some(error) = &report.failure {
        outcome.fail(error);
    }
    if let Some(gpu) = gpu {
        let heading = format!("{gpu}, with frames from host memory and no FPGA\n");
        outcome.text.insert_str(0, &heading);
        outcome.json["gpu"] = gpu.into();
    }
    if let Some(Err(error)) = svg.map(|it| it.write(plot::draw(&report.results).as_bytes())) {
        outcome.fail(error);
    }
    Ok(outcome)
}
