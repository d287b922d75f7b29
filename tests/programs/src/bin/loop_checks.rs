//! Runs on the virtual board, for `tests/tests/loops/watchdog.rs`.

use std::error::Error;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use gpu_e9171::{Gpu, Step, Test};
use peerlane::config::Config;
use peerlane::device::Device;
use peerlane::kernel::Kernel;
use peerlane::looping::{Loop, Options};
use ring::control;

type Outcome = Result<(), Box<dyn Error>>;

/// Starts a job that only the abort word can end, and waits to be killed.
fn hold(gpu_first: bool) -> Outcome {
    let board = board_t1040::setup::ready(&Config::default(), true)?;
    let early = gpu_first.then(|| Gpu::open(board.gpu)).transpose()?;
    let device = Device::open(board.fpga.ok_or("no FPGA")?)?;
    let mut gpu = early.map_or_else(|| Gpu::open(board.gpu), Ok)?;
    let block = device.export(0, control::SIZE)?;
    let at = gpu.import(&block)?.at(control::ABORT.into());
    let program = gpu.assemble(&[Step::Wait {
        at,
        until: Test::NotEqual(0),
    }])?;

    let limit = Duration::from_secs(60);
    assert!(device.guard(&block, &block, limit).is_err(), "not a GPU");
    device.guard(&gpu, &block, limit)?;
    assert!(device.guard(&gpu, &block, limit).is_err(), "a second guard");
    gpu.run(program)?;
    println!("the GPU is descriptor {}", gpu.as_fd().as_raw_fd());
    std::thread::sleep(limit);
    Err("nobody killed us".into())
}

/// `probe.cl` faults if its offsets differ, and each change is to all of them.
fn change_parameters() -> Outcome {
    let mut config = Config::load("mm.toml".as_ref())?;
    config.stream.frame_size = pcie::Size::kib(1);
    let kernel = Kernel::open("probe.hsaco")?;
    let mut running = Loop::prepare(config, kernel, Options::default())?.start()?;
    while running.counts().frames <= 8 {
        assert!(!running.wait(Duration::from_millis(1)));
    }
    let before = running.counts().frames;
    for offset in 1..=200 {
        let words = [0, 0].into_iter().chain([offset; 1024]);
        running.set_parameters(&Vec::from_iter(words.flat_map(u32::to_le_bytes)))?;
    }
    assert!(running.set_parameters(&[0; 4]).is_err());
    let report = running.stop()?;
    assert!(
        report.is_clean() && report.counts.frames >= before + 100,
        "{report:?}"
    );
    Ok(())
}

fn main() -> Outcome {
    match std::env::args().nth(1).as_deref() {
        Some("gpu-first") => hold(true),
        Some("fpga-first") => hold(false),
        Some("parameters") => change_parameters(),
        _ => Err("give gpu-first, fpga-first or parameters".into()),
    }
}
