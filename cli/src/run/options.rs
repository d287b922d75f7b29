//! The options that `stream` and `loop` share.

use std::path::{Path, PathBuf};

use pcie::Size;
use peerlane::config::{Deadline, FileError, Route};
use peerlane::files::{Target, is_stdout};
use peerlane::kernel::Kernel;
use peerlane::{Expected, Gpu, Input, Kind, Options, Setting, cuda};

use super::pool::Pool;
use crate::machine::Machine;
use crate::outcome::Failure;

#[derive(clap::Args)]
pub struct Shared {
    #[command(flatten)]
    pub machine: Machine,
    /// auto, direct-pull or direct-push; for a stream also bounce [default: stream.route]
    #[arg(long)]
    route: Option<Route>,
    /// The bytes in an input frame, such as 256 or 8M [default: stream.frame_size]
    #[arg(long, value_name = "SIZE")]
    pub frame_size: Option<Size>,
    /// Stop after this many frames [default: run until Ctrl-C]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// If a frame takes longer from the source to the sink, send the safe frame and stop
    /// [default: stream.deadline_microseconds]
    #[arg(long, value_name = "N")]
    deadline_microseconds: Option<Deadline>,
    /// Give one of the kernel's parameters another value, such as gain=1.5 or weights=1,2,1
    #[arg(long, value_name = "NAME=VALUE", num_args = 1.., requires = "kernel")]
    pub set: Vec<Setting>,
    /// The bytes of the kernel's parameters, little-endian [default: those in its source]
    #[arg(long, value_name = "FILE", requires = "kernel")]
    pub params: Option<PathBuf>,
    /// Compare every byte from the source with a 32-bit little-endian counter, or with the frames
    /// in a file; and a kernel's output with the sink's checksum
    #[arg(long, value_name = "REFERENCE_FILE")]
    verify: Option<Option<PathBuf>>,
    /// Send this file's frames in place of the FPGA's, once or until --frames; - is standard input.
    /// udp://HOST:PORT or tcp://HOST:PORT listens there. No card gets the results
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Save the good frames to this file, end to end; - is standard output. udp://HOST:PORT or
    /// tcp://HOST:PORT sends them there. It may be given several times
    #[arg(long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// With --input or --gpu cuda: send this many frames a second, and drop those that find no slot
    /// [default: as many as are taken]
    #[arg(long, value_name = "HZ", value_parser = frame_rate)]
    frame_rate: Option<f64>,
    /// With --gpu cuda: keep the rings in this device or blank file [default: pinned memory]
    #[arg(long, value_name = "FILE")]
    pool: Option<PathBuf>,
}

impl Shared {
    /// The output that is standard output, if one is.
    pub fn stdout(&self) -> Option<&Path> {
        self.output.iter().map(|it| &**it).find(|it| is_stdout(it))
    }

    /// The library knows only of the files that it opens itself.
    fn spare_files(&self, kernel: Option<&Path>) -> Result<(), FileError> {
        let mut used = Vec::from(self.machine.files());
        used.extend([
            ("kernel", kernel),
            ("parameter file", self.params.as_deref()),
        ]);
        for output in &self.output {
            Target::new(output, "--output", &used)?;
        }
        used.extend([
            ("input", self.input.as_deref()),
            ("reference", self.verify.as_ref().and_then(Option::as_deref)),
        ]);
        used.extend(self.output.iter().map(|it| ("output", Some(&**it))));
        self.pool
            .iter()
            .try_for_each(|it| Target::new(it, "--pool", &used).map(drop))
    }

    /// The pool is to outlive the run.
    pub fn options(
        &self,
        kind: Kind,
        kernel: Option<&Path>,
    ) -> Result<(Options, Option<Pool>), Failure> {
        self.spare_files(kernel)?;
        let mut lent = None;
        let (gpu, kernel) = match (self.machine.gpu.is_cuda(), self.pool.as_deref()) {
            (true, pool) => {
                lent = pool.map(Pool::map).transpose()?;
                let (kernel, pool) = (
                    kernel.map(Path::to_owned),
                    lent.as_ref().map(|it| it.memory.clone()),
                );
                (Gpu::Cuda(cuda::Options { kernel, pool }), None)
            }
            (false, None) => (
                Gpu::E9171,
                kernel
                    .map(Kernel::open)
                    .transpose()
                    .map_err(Failure::input)?,
            ),
            (false, Some(_)) => {
                return Err(Failure::input(
                    "--pool works only with --gpu cuda; add that, or leave it out",
                ));
            }
        };
        let options = Options {
            kind,
            gpu,
            kernel,
            input: self.input.clone().map(Input::File),
            settings: self.set.clone(),
            frame_rate: self.frame_rate,
            route: self.route,
            deadline: self.deadline_microseconds,
            frames: self.frames,
            verify: self
                .verify
                .clone()
                .map(|file| file.map_or(Expected::Counter, Expected::File)),
            output: self.output.first().cloned(),
            further_outputs: self.output.iter().skip(1).cloned().collect(),
            ..Options::default()
        };
        Ok((options, lent))
    }
}

fn frame_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text
        .trim()
        .parse()
        .ok()
        .filter(|rate| (0.001..=1e7).contains(rate));
    rate.ok_or("give frames a second, from 0.001 to 10000000")
}
