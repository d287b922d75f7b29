//! `stream`, `loop`, `bench` and `doctor` on an NVIDIA GPU.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use pcie::{Mapping, Size};
use peerlane::bench;
use peerlane::config::{FileError, Route, read_bytes};
use peerlane::cuda::{self, Device, GpuError, Options, Run};
use peerlane::stream::{Counts, Error};
use serde_json::{Value, json};

use crate::looping;
use crate::outcome::{Failure, Outcome};
use crate::stream::{self, Parameters, Shared, Watch, blame};

const LARGEST_PARAMETERS: Size = Size::mib(16);

type Watcher<'a> = &'a mut dyn FnMut(Counts) -> ControlFlow<()>;

pub fn stream(args: &stream::Args) -> Result<Outcome, Failure> {
    let options = Options {
        kernel: args.kernel.clone(),
        output: args.output.clone(),
        ..Options::default()
    };
    let describe = |report: &_, frame_size| stream::outcome(args, report, frame_size);
    see_through(
        &args.shared,
        options,
        |run, watch| run.stream(watch),
        describe,
    )
}

pub fn keep_loop(args: &looping::Args) -> Result<Outcome, Failure> {
    let options = Options {
        kernel: Some(args.kernel.clone()),
        output: args.output.clone(),
        overrun: args.overrun.unwrap_or_default(),
        ..Options::default()
    };
    let describe = |report: &_, frame_size| looping::outcome(args, report, frame_size);
    see_through(
        &args.shared,
        options,
        |run, watch| run.keep_loop(watch),
        describe,
    )
}

/// Gives the GPU's name too.
pub fn bench(
    options: &bench::Options,
    has_config: bool,
    progress: impl FnMut(&'static str, Size),
) -> Result<(String, bench::Report), Failure> {
    refuse_board_options(has_config, options.route)?;
    if options.live {
        return Err(Failure::input(
            "--live runs an FPGA's source, and --gpu cuda has none; leave it out",
        ));
    }
    let (device, report) = cuda::bench::run(options, progress).map_err(blame)?;
    Ok((device.name, report))
}

fn refuse_board_options(has_config: bool, route: Route) -> Result<(), Failure> {
    let why = match route {
        _ if has_config => "--config describes a board, and --gpu cuda uses none".to_owned(),
        Route::Auto | Route::Bounce => return Ok(()),
        _ => format!("--route {route} needs an FPGA, and --gpu cuda has none"),
    };
    Err(Failure::input(why + "; leave it out"))
}

fn see_through<Report>(
    shared: &Shared,
    options: Options,
    go: impl FnOnce(Run, Watcher) -> Result<Report, Error>,
    describe: impl FnOnce(&Report, Size) -> Outcome,
) -> Result<Outcome, Failure> {
    refuse_board_options(shared.config.is_some(), shared.route.unwrap_or_default())?;
    let options = Options {
        frame_size: shared.frame_size,
        frames: shared.frames,
        input: shared.host.input.clone(),
        frame_rate: shared.host.frame_rate,
        pool: shared.host.pool.as_deref().map(map_pool).transpose()?,
        verify: shared.expected(),
        ..options
    };
    let parameters = Parameters::watch(shared.params.as_deref(), |path| {
        read_bytes(path, LARGEST_PARAMETERS)
    })?;
    let first = parameters.read()?;
    let mut watch = Watch::start(shared.frames)?;
    let run = Run::prepare(options).map_err(blame)?;
    let (name, frame_size, handle) = (
        run.device().name.clone(),
        run.frame_size(),
        run.parameters(),
    );
    let set = |bytes: &[u8]| handle.iter().try_for_each(|handle| handle.set(bytes));
    first.as_deref().map_or(Ok(()), set).map_err(blame)?;

    let report = go(run, &mut |counts| {
        parameters.follow(set);
        watch.look(counts)
    });
    let signal = watch.end();
    let mut outcome = describe(&report.map_err(blame)?, frame_size);
    outcome.text = format!("{name}, {}", outcome.text);
    outcome.json["gpu"] = name.into();
    outcome.json["signal"] = json!(signal);
    Ok(outcome)
}

fn map_pool(path: &Path) -> Result<Mapping, Failure> {
    let map = || {
        let mut file = File::options().read(true).write(true).open(path)?;
        let len = usize::try_from(file.seek(SeekFrom::End(0))?).map_err(io::Error::other)?;
        Mapping::of_file(&file, 0, len)
    };
    map().map_err(|error| {
        Failure::input(FileError::new(
            path,
            format!("cannot map it as the pool: {error}"),
        ))
    })
}

/// The doctor's part. Unless CUDA `is_wanted`, a machine without it gets no mention of it.
pub fn add_gpus(text: &mut String, json: &mut Value, is_wanted: bool) -> Result<(), Failure> {
    let devices = match Device::all() {
        Ok(devices) => devices,
        Err(error) if is_wanted => return Err(Failure::run(error)),
        Err(GpuError::NoDriver) => return Ok(()),
        Err(error) => {
            *text += &format!("CUDA: {error}\n");
            return Ok(());
        }
    };
    let mut listed = Vec::new();
    for (index, it) in devices.iter().enumerate() {
        let is_chosen = index == 0 && it.obstacle().is_none();
        let verdict = match it.obstacle() {
            Some(why) => format!("cannot be used: it {why}"),
            None if is_chosen => "is the one for --gpu cuda".to_owned(),
            None => "is not chosen".to_owned(),
        };
        let rdma = match (it.rdma, it.rdma_is_ordered) {
            (false, _) => "no, so frames must come through host memory",
            (true, true) => "yes",
            (true, false) => "yes, but a running kernel may see a card's writes out of order",
        };
        let dma_buf = if it.dma_buf { "yes" } else { "no" };
        *text += &format!(
            "{} at {} {verdict}\n    GPUDirect RDMA: {rdma}\n    VRAM as a dma-buf: {dma_buf}\n",
            it.name, it.address
        );
        listed.push(json!({
            "name": it.name,
            "address": it.address,
            "chosen": is_chosen,
            "obstacle": it.obstacle(),
            "gpudirect_rdma": it.rdma,
            "rdma_writes_ordered": it.rdma_is_ordered,
            "dma_buf": it.dma_buf,
        }));
    }
    json["cuda"] = listed.into();
    Ok(())
}
