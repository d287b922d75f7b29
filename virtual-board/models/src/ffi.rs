//! The C interface; `virtual-board/qemu/models.h` declares it.
//!
//! QEMU runs all cores and their timers on one thread, so no two threads are ever here at once.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::path::PathBuf;

use crate::pc::Pc;
use crate::{Access, Barriers, Board, Checked, Host, Options};

/// The exit status of a run that broke a rule, or was given a bad option.
const BROKEN: i32 = 125;
const BAD_OPTION: i32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
struct Region {
    start: u64,
    size: u64,
}

impl Region {
    fn range(self) -> Option<Range<u64>> {
        (self.size != 0).then(|| self.start..self.start.saturating_add(self.size))
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Machine {
    ram: u64,
    pool: Region,
    shadows: [Region; 4],
    controller: u32,
    is_pc: bool,
    read: extern "C" fn(u64, *mut u8, usize),
    write: extern "C" fn(u64, *const u8, usize),
    reset: extern "C" fn(),
}

impl Host for Machine {
    fn read(&self, address: u64, len: usize) -> Vec<u8> {
        let mut data = vec![0; len];
        (self.read)(address, data.as_mut_ptr(), len);
        data
    }

    fn write(&self, address: u64, data: &[u8]) {
        (self.write)(address, data.as_ptr(), data.len());
    }

    fn reset(&self) {
        (self.reset)();
    }
}

enum Platform {
    T1040Rdb(Board),
    Pc(Pc),
}

pub struct Models {
    platform: Platform,
    report: Option<PathBuf>,
}

fn or_exit<T>(result: Checked<T>) -> T {
    result.unwrap_or_else(|broken| {
        if broken.is_input() {
            eprintln!("{}", broken.detail);
            std::process::exit(BAD_OPTION);
        }
        eprintln!("{broken}");
        std::process::exit(BROKEN)
    })
}

/// # Safety
/// `settings` is a C string, with one `KEY=VALUE` on each line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn models_new(machine: &Machine, settings: *const c_char) -> Box<Models> {
    let mut options = Options {
        ram: machine.ram,
        controller: machine.controller,
        pool: machine.pool.range(),
        shadows: Vec::from_iter(machine.shadows.into_iter().filter_map(Region::range)),
        ..Options::default()
    };
    // SAFETY: the caller's promise.
    let settings = unsafe { CStr::from_ptr(settings) }.to_string_lossy();
    if let Err(error) = settings
        .lines()
        .try_for_each(|setting| options.set(setting))
    {
        eprintln!("{error}");
        std::process::exit(BAD_OPTION);
    }
    let host = Box::new(*machine);
    Box::new(Models {
        platform: match machine.is_pc {
            true => Platform::Pc(Pc::new(host, &options)),
            false => Platform::T1040Rdb(Board::new(host, &options)),
        },
        report: options.report,
    })
}

/// Gives the time of the next event, or all ones.
#[unsafe(no_mangle)]
pub extern "C" fn models_run_until(models: &Models, now: u64) -> u64 {
    let next = match &models.platform {
        Platform::T1040Rdb(board) => board.run_until(now),
        Platform::Pc(pc) => pc.run_until(now),
    };
    or_exit(next).unwrap_or(u64::MAX)
}

/// False if the load got no data.
#[unsafe(no_mangle)]
pub extern "C" fn models_read(models: &Models, address: u64, value: &mut u64, len: usize) -> bool {
    let data = match &models.platform {
        Platform::T1040Rdb(board) => board.read(address, len),
        Platform::Pc(pc) => pc.read(address, len),
    };
    let data = or_exit(data);
    let bytes = data.iter().flatten();
    *value = bytes.fold(0, |value, &byte| value << 8 | u64::from(byte));
    data.is_some()
}

#[unsafe(no_mangle)]
pub extern "C" fn models_write(models: &Models, address: u64, value: u64, len: usize) {
    let data = &value.to_be_bytes()[8 - len..];
    or_exit(match &models.platform {
        Platform::T1040Rdb(board) => board.write(address, data),
        Platform::Pc(pc) => pc.write(address, data),
    });
}

/// False if the access takes an alignment interrupt.
#[unsafe(no_mangle)]
pub extern "C" fn models_watch(
    models: &Models,
    core: usize,
    barriers: &Barriers,
    access: Access,
    address: u64,
    len: u64,
) -> bool {
    let Platform::T1040Rdb(board) = &models.platform else {
        return true;
    };
    or_exit(board.watch(core, barriers, access, address..address + len))
}

#[unsafe(no_mangle)]
pub extern "C" fn models_write_report(models: &Models) {
    if let (Some(path), Platform::T1040Rdb(board)) = (&models.report, &models.platform)
        && let Err(error) = std::fs::write(path, format!("{:#}\n", board.report()))
    {
        eprintln!("cannot write {}: {error}", path.display());
    }
}
