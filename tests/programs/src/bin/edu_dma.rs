//! Opens an inbound window on QEMU's `ppce500`, and has its `edu` device copy through it.
//!
//! That bridge was written by others, so it is an outside judge of our register layout. Boot with
//! 512 MiB and `mem=256M`, and give `edu` a 40-bit `dma_mask`.

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use board_t1040::atmu::{Atmu, Inbound};
use board_t1040::registers::Ccsr;
use pcie::config_space::{self, ConfigSpace};
use pcie::{Be32, BusAddr, CpuAddr, Le64, Mapping, Size, sysfs};
use peerlane::device::Mmio;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CCSR: CpuAddr = CpuAddr(0xf_e000_0000);
const CONTROLLER: u32 = 0x8000;
const WINDOW: Inbound = Inbound {
    bus: BusAddr(0x40_0000_0000),
    cpu: CpuAddr(0x1800_0000),
    size: Size::mib(1),
};
const EDU_VENDOR: u16 = 0x1234;
const EDU_BUFFER: u64 = 0x4_0000;
const LENGTH: usize = 2048;
/// The copy goes from the window's first bytes to its last.
const TARGET: usize = (1 << 20) - LENGTH;

fn open(path: impl AsRef<Path>) -> Result<File> {
    Ok(File::options().read(true).write(true).open(path)?)
}

/// `edu`'s registers have the guest's byte order.
fn transfer(edu: &Mmio, from: u64, to: u64) -> Result<()> {
    let start = if from == EDU_BUFFER { 3 } else { 1 };
    for (register, value) in [
        (0x80, from),
        (0x88, to),
        (0x90, LENGTH as u64),
        (0x98, start),
    ] {
        edu.write(register, Le64::new(value.swap_bytes()))?;
    }
    for _ in 0..500 {
        sleep(Duration::from_millis(20));
        if edu.read::<Be32>(0x98)?.get() & 1 == 0 {
            return Ok(());
        }
    }
    Err("edu did not finish".into())
}

fn is_copied(edu: &Mmio, ram: &Mapping) -> Result<bool> {
    let pattern: Vec<u8> = (1..=251).cycle().take(LENGTH).collect();
    let mut copy = vec![0; LENGTH];
    ram.write_bytes(0, &pattern)?;
    ram.write_bytes(TARGET, &copy)?;
    transfer(edu, WINDOW.bus.0, EDU_BUFFER)?;
    transfer(edu, EDU_BUFFER, WINDOW.bus.0 + TARGET as u64)?;
    ram.read_bytes(TARGET, &mut copy)?;
    Ok(copy == pattern)
}

fn main() -> Result<()> {
    let functions = sysfs::functions(Path::new(sysfs::DEVICES), |_| true)?;
    let function = functions
        .iter()
        .find(|function| function.vendor == EDU_VENDOR)
        .ok_or("no edu device")?;
    fs::write(function.folder.join("enable"), "1")?;
    ConfigSpace::open(&function.folder, true)?.write16(
        config_space::COMMAND,
        config_space::DECODE | config_space::BUS_MASTER,
    )?;

    let ccsr = Ccsr::open(CCSR)?;
    let atmu = Atmu::probe(&ccsr, CONTROLLER)?;
    let (bar, cpu) = function
        .bars
        .first()
        .and_then(|bar| Some((bar.bus, bar.assigned?.start)))
        .ok_or("edu has no BAR")?;
    let translated = atmu
        .outbound(&ccsr)?
        .iter()
        .find_map(|outbound| outbound.window.to_bus(cpu));
    println!(
        "Linux's outbound window leads to the BAR: {}",
        translated == Some(bar)
    );

    let edu = Mmio::of_file(open(function.folder.join("resource0"))?, 0, 1 << 20)?;
    let ram = Mapping::of_file(open("/dev/mem")?, WINDOW.cpu.0, 1 << 20)?;
    println!("copied without the window: {}", is_copied(&edu, &ram)?);
    for write in atmu.open_spare_inbound(&atmu.inbound(&ccsr)?, WINDOW)? {
        ccsr.write(write.offset, write.value)?;
    }
    println!("copied with the window: {}", is_copied(&edu, &ram)?);
    println!(
        "writes left to make: {}",
        atmu.open_spare_inbound(&atmu.inbound(&ccsr)?, WINDOW)?
            .len()
    );
    Ok(())
}
