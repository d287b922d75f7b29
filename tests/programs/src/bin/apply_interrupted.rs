//! Interrupts `apply` at each of its writes in turn, on a board that has just booted.
//!
//! - `fail`: the write is refused. Everything must be undone.
//! - `lose`: the write is silently lost. It must be noticed and undone, or not have mattered.
//! - `kill`: the process gets SIGKILL. `peerlane apply` must then finish the job.
//!
//! It prints how many writes it interrupted.

use std::error::Error;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use board_t1040::apply::{self, ConfigValue, ConfigWrite, HELD, Hardware, Live, State, Write};
use board_t1040::plan::Plan;
use board_t1040::registers::{RegisterWrite, Registers};
use board_t1040::setup::{DEFAULT_PLAN, load_plan};
use board_t1040::soc::Pex;
use nix::sys::signal::{Signal, raise};
use pcie::Function;
use pcie::{PciAddress, Size};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The live board, with one write going wrong.
struct Faulty {
    board: Live,
    writes_left: Option<usize>,
    fault: fn() -> io::Result<()>,
}

impl Registers for Faulty {
    fn read(&self, offset: u32) -> io::Result<u32> {
        self.board.read(offset)
    }
}

impl Hardware for Faulty {
    fn functions(&self, pex: Pex) -> io::Result<Vec<Function>> {
        self.board.functions(pex)
    }

    fn read_config(&self, function: PciAddress, offset: u16) -> io::Result<u32> {
        self.board.read_config(function, offset)
    }

    fn perform(&mut self, write: &Write) -> io::Result<()> {
        let is_due = self.writes_left == Some(0);
        self.writes_left = self.writes_left.and_then(|left| left.checked_sub(1));
        if is_due {
            (self.fault)()
        } else {
            self.board.perform(write)
        }
    }
}

/// What an undo has to restore.
#[derive(Debug, PartialEq)]
struct Snapshot {
    registers: Vec<(u32, u32)>,
    vram_bar: Option<Size>,
    /// Each ACS and device control register.
    controls: Vec<ConfigWrite>,
    /// Each function's `driver_override`, and each endpoint's driver.
    functions: Vec<(PciAddress, Option<String>, Option<String>)>,
}

fn controls(function: &Function) -> impl Iterator<Item = ConfigWrite> {
    let acs = function.acs.map(|acs| (acs.control_offset, acs.control));
    let device = function.express.map(|it| (it.control_offset, it.control));
    acs.into_iter()
        .chain(device)
        .map(|(offset, value)| ConfigWrite {
            function: function.address,
            name: "control",
            offset,
            value: ConfigValue::Half(value),
        })
}

impl Snapshot {
    fn take(board: &Live, plan: &Plan) -> Result<Self> {
        let windows = (0xd80..0xde0)
            .step_by(0x20)
            .flat_map(|at| [0x10, 0, 8, 0xc].map(|field| plan.pex.offset() + at + field));
        let laws = (0xc00..0xd00)
            .step_by(0x10)
            .flat_map(|at| [at + 8, at, at + 4]);
        let fabric = State::read(board, plan)?.fabric;
        let function = |f: &Function| {
            (
                f.address,
                f.driver_override.clone(),
                f.driver.clone().filter(|_| f.bridge.is_none()),
            )
        };
        Ok(Self {
            registers: laws
                .chain(windows)
                .map(|at| Ok((at, board.read(at)?)))
                .collect::<Result<_>>()?,
            vram_bar: fabric.gpu(plan)?.resizable.map(|bar| bar.size()),
            controls: fabric
                .below
                .iter()
                .chain([&fabric.root])
                .flat_map(controls)
                .collect(),
            functions: fabric.below.iter().map(function).collect(),
        })
    }

    /// Takes an applied board back to this, so that the next round has all the work to do.
    fn restore(&self, board: &mut Live, plan: &Plan) -> Result<()> {
        let fabric = State::read(board, plan)?.fabric;
        let gpu = fabric.gpu(plan)?;
        let (resizable, size) = gpu
            .resizable
            .zip(self.vram_bar)
            .ok_or("BAR0 is not resizable")?;
        let value = ConfigValue::Word(resizable.control_for(size).ok_or("BAR0 lost a size")?);
        let mut writes = vec![Write::Config(ConfigWrite {
            function: gpu.address,
            name: "BAR0 size",
            offset: resizable.control_offset,
            value,
        })];
        writes.extend([
            Write::Remove(fabric.below[0].address),
            Write::Rescan(fabric.root.address),
        ]);
        writes.extend(
            fabric
                .below
                .iter()
                .map(|function| Write::Override(function.address, Some(HELD.into()))),
        );
        writes.extend(self.controls.iter().copied().map(Write::Config));
        // In each group the attributes come first: off, then the addresses, then their old value.
        let (laws, windows) = self.registers.split_at(3 * 16);
        for group in laws.chunks(3).chain(windows.chunks(4)) {
            if group
                .iter()
                .any(|&(offset, value)| board.read(offset).ok() != Some(value))
            {
                let steps = [(group[0].0, 0)]
                    .into_iter()
                    .chain(group.iter().copied().rev());
                writes.extend(steps.map(|(offset, value)| {
                    Write::Register(RegisterWrite {
                        name: String::new(),
                        offset,
                        value,
                    })
                }));
            }
        }
        Ok(writes.iter().try_for_each(|write| board.perform(write))?)
    }
}

/// The result, unless there are no more than `write` writes.
fn apply_with(plan: &Plan, write: usize, fault: fn() -> io::Result<()>) -> Result<Option<bool>> {
    let mut faulty = Faulty {
        board: Live::open()?,
        writes_left: Some(write),
        fault,
    };
    let result = apply::apply(&mut faulty, plan);
    assert!(
        !matches!(result, Err(apply::Error::NotUndone { .. })),
        "{result:?}"
    );
    Ok(faulty.writes_left.is_none().then_some(result.is_ok()))
}

fn peerlane(command: &str) -> Result<bool> {
    Ok(Command::new("peerlane")
        .arg(command)
        .stdout(Stdio::null())
        .status()?
        .success())
}

fn main() -> Result<()> {
    let plan = load_plan(Path::new(DEFAULT_PLAN))?;
    let mode = env::args().nth(1).ok_or("give fail, lose or kill")?;
    if let Ok(write) = mode.parse() {
        return apply_with(&plan, write, || Ok(raise(Signal::SIGKILL)?)).map(drop);
    }
    let mut board = Live::open()?;
    let booted = Snapshot::take(&board, &plan)?;
    let (mut interrupted, mut undone) = (0, 0);
    loop {
        let succeeded = match &*mode {
            "fail" => apply_with(&plan, interrupted, || Err(io::Error::other("refused")))?,
            "lose" => apply_with(&plan, interrupted, || Ok(()))?,
            _ => match Command::new(env::current_exe()?)
                .arg(interrupted.to_string())
                .status()?
            {
                status if status.success() => None,
                status => {
                    assert_eq!(status.signal(), Some(Signal::SIGKILL as i32));
                    assert!(peerlane("apply")?, "after a kill at write {interrupted}");
                    Some(true)
                }
            },
        };
        if succeeded == Some(false) {
            undone += 1;
        } else {
            assert!(peerlane("status")?, "after write {interrupted}");
            booted.restore(&mut board, &plan)?;
        }
        assert_eq!(
            Snapshot::take(&board, &plan)?,
            booted,
            "after write {interrupted}"
        );
        if succeeded.is_none() {
            println!("{{\"interrupted\": {interrupted}, \"undone\": {undone}}}");
            return Ok(());
        }
        interrupted += 1;
    }
}
