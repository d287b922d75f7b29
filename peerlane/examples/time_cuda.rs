//! Times one run through the library, for `scripts/upkeep/bench-cuda`. It needs the feature `cuda`.
//!
//!     time_cuda stream|loop --frame-size=BYTES --frames=N [--NAME=VALUE]...

use std::error::Error;
use std::ops::ControlFlow;

use peerlane::config::Config;
use peerlane::{Gpu, Input, Kind, Options, Pipeline, Size, cuda};

fn main() -> Result<(), Box<dyn Error>> {
    let (mut config, mut options) = (Config::default(), Options::default());
    let mut gpu = cuda::Options::default();
    for word in std::env::args().skip(1) {
        match word.split_once('=').unwrap_or((&word, "")) {
            ("stream", _) => options.kind = Kind::Stream,
            ("loop", _) => options.kind = Kind::Loop,
            ("--frame-size", it) => config.stream.frame_size = Size(it.parse()?),
            ("--frames", it) => options.frames = Some(it.parse()?),
            ("--frame-rate", it) => options.frame_rate = Some(it.parse()?),
            ("--input", it) => options.input = Some(Input::File(it.into())),
            ("--untouched", _) => options.input = Some(Input::Untouched),
            ("--kernel", it) => gpu.kernel = Some(it.into()),
            ("--output", it) => options.output = Some(it.into()),
            _ => return Err(format!("{word} is no option").into()),
        }
    }
    options.gpu = Gpu::Cuda(gpu);
    let report = Pipeline::prepare(config, options)?.run(|_| ControlFlow::Continue(()))?;
    let (frames, seconds) = (report.counts.frames, report.elapsed.as_secs_f64());
    report.failure.map_or(Ok(()), Err)?;
    println!("{{\"frames\": {frames}, \"seconds\": {seconds}}}");
    Ok(())
}
