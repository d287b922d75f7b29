//! The module's system calls.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::ioctl;
use pcie::{BusAddr, Size};

use super::abi;

pub fn info(device: &File) -> Result<abi::Info, Errno> {
    let mut info = abi::Info::default();
    // SAFETY: the module writes one `Info`, for which any bytes are valid.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::GET_INFO, &raw mut info) })?;
    Ok(info)
}

pub fn export(
    device: &File,
    offset: u64,
    size: Size,
    flags: u32,
) -> Result<(OwnedFd, BusAddr), Errno> {
    let mut request = abi::Export {
        offset,
        size: size.0,
        flags,
        ..Default::default()
    };
    // SAFETY: the module reads and writes one `Export`, for which any bytes are valid.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::EXPORT, &raw mut request) })?;
    // SAFETY: the call succeeded, so this is a new descriptor that nobody else owns.
    let dma_buf = unsafe { OwnedFd::from_raw_fd(request.fd) };
    Ok((dma_buf, BusAddr(request.bus_address)))
}

pub fn export_bar(
    device: &File,
    bar: u8,
    offset: u64,
    size: Size,
) -> Result<(OwnedFd, BusAddr), Errno> {
    let mut request = abi::ExportBar {
        offset,
        size: size.0,
        bar: bar.into(),
        ..Default::default()
    };
    // SAFETY: the module reads and writes one `ExportBar`, for which any bytes are valid.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::EXPORT_BAR, &raw mut request) })?;
    // SAFETY: the call succeeded, so this is a new descriptor that nobody else owns.
    let dma_buf = unsafe { OwnedFd::from_raw_fd(request.fd) };
    Ok((dma_buf, BusAddr(request.bus_address)))
}

pub fn pin(device: &File, request: &mut abi::Pin) -> Result<(), Errno> {
    // SAFETY: the module reads and writes one `Pin`, for which any bytes are valid.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::PIN, &raw mut *request) }).map(drop)
}

pub fn open_card(device: &File, bus: u8, devfn: u8) -> Result<File, Errno> {
    let mut request = abi::Card {
        bus,
        devfn,
        ..Default::default()
    };
    // SAFETY: the module reads and writes one `Card`, for which any bytes are valid.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::OPEN_CARD, &raw mut request) })?;
    // SAFETY: the call succeeded, so this is a new descriptor that nobody else owns.
    Ok(unsafe { File::from_raw_fd(request.fd) })
}

pub fn guard(device: &File, request: &abi::Guard) -> Result<(), Errno> {
    // SAFETY: the module reads one `Guard`.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::GUARD, &raw const *request) }).map(drop)
}

pub fn job_timeout(device: &File) -> Result<u32, Errno> {
    let mut milliseconds = 0u32;
    // SAFETY: the module writes one `u32`.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::JOB_TIMEOUT, &raw mut milliseconds) })?;
    Ok(milliseconds)
}

pub fn mark_faults(device: &File, offset: u32) -> Result<(), Errno> {
    // SAFETY: the module reads one `u32`.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::MARK_FAULTS, &raw const offset) })
        .map(drop)
}

pub fn arm(device: &File, mut request: abi::Failsafe, writes: &[abi::Write]) -> Result<(), Errno> {
    request.writes = writes.as_ptr().expose_provenance() as u64;
    request.count = u32::try_from(writes.len()).map_err(|_| Errno::EINVAL)?;
    // SAFETY: the module reads one `Failsafe`, and the `count` writes that it points to.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::ARM, &raw const request) }).map(drop)
}

pub fn stop(device: &File) -> Result<(), Errno> {
    // SAFETY: the request takes no argument.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::STOP) }).map(drop)
}

pub fn flushed(device: &File) -> Result<(), Errno> {
    // SAFETY: the request takes no argument.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::FLUSHED) }).map(drop)
}

pub fn enable_dma(device: &File) -> Result<(), Errno> {
    // SAFETY: the request takes no argument.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::ENABLE_DMA) }).map(drop)
}

pub fn disable_dma(device: &File) -> Result<(), Errno> {
    // SAFETY: the request takes no argument.
    Errno::result(unsafe { ioctl(device.as_raw_fd(), abi::DISABLE_DMA) }).map(drop)
}
