//! Runs on the virtual board, for `tests/tests/loops/failsafe.rs`.
//!
//! `send_signals SIGNALS ENABLE MARK COMMAND...` starts the command, and sends it each signal once the
//! register at the physical address ENABLE is set. It writes MARK first, so that the board notes the time.

use std::error::Error;
use std::fs::File;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pcie::Le32;
use peerlane::device::Mmio;

const LIMIT: Duration = Duration::from_secs(10);

fn register(address: &str) -> Result<Mmio, Box<dyn Error>> {
    let address: u64 = address.parse()?;
    let memory = File::options().read(true).write(true).open("/dev/mem")?;
    let page = Mmio::of_file(&memory, address & !0xfff, 0x1000)?;
    Ok(page.part(usize::try_from(address & 0xfff)?, 4)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [signals, enable, mark, program, rest @ ..] = &arguments[..] else {
        return Err("give the signals, two addresses and a command".into());
    };
    let (enable, mark, began) = (register(enable)?, register(mark)?, Instant::now());
    let mut child = Command::new(program).args(rest).spawn()?;
    while enable.read::<Le32>(0)?.get() == 0 {
        if began.elapsed() > LIMIT {
            return Err("the drive is not started".into());
        }
        sleep(Duration::from_millis(1));
    }
    for name in signals.split(',') {
        let signal: Signal = name.parse()?;
        // Each run meets the module's timer at another moment.
        sleep(Duration::from_micros(
            10_000 + u64::from(child.id()) * 97 % 1000,
        ));
        mark.write(0, Le32::new(1))?;
        kill(Pid::from_raw(child.id().cast_signed()), signal)?;
    }
    child.wait()?;
    Ok(())
}
