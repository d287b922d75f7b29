//! Runs on the virtual board, for `tests/tests/loops/failsafe.rs`.
//!
//! `stop_time SIGNALS ENABLE COMMAND...` starts the command, sends it each signal once the register
//! at the physical address ENABLE is set, and prints how many µs after the last that was cleared.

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

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [signals, enable, program, rest @ ..] = &arguments[..] else {
        return Err("give the signals, an address and a command".into());
    };
    let address: u64 = enable.parse()?;
    let memory = File::options().read(true).write(true).open("/dev/mem")?;
    let page = Mmio::of_file(&memory, address & !0xfff, 0x1000)?;
    let offset = usize::try_from(address & 0xfff)?;
    let wait_until = |is_on: bool, pause: Duration| -> Result<(), Box<dyn Error>> {
        let began = Instant::now();
        while (page.read::<Le32>(offset)?.get() != 0) != is_on {
            if began.elapsed() > LIMIT {
                return Err("the drive stays as it is".into());
            }
            sleep(pause);
        }
        Ok(())
    };

    let mut child = Command::new(program).args(rest).spawn()?;
    wait_until(true, Duration::from_millis(1))?;
    let mut sent = Instant::now();
    for name in signals.split(',') {
        // Each run meets the module's timer at another moment.
        sleep(Duration::from_micros(
            10_000 + u64::from(child.id()) * 97 % 1000,
        ));
        sent = Instant::now();
        kill(
            Pid::from_raw(child.id().cast_signed()),
            name.parse::<Signal>()?,
        )?;
    }
    wait_until(false, Duration::from_micros(1))?;
    println!("stopped {}", sent.elapsed().as_micros());
    child.wait()?;
    Ok(())
}
