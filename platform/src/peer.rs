//! Sharing memory with a peer on the same switch, by bus address.
//!
//! Neither call knows whether the switch routes the requests: ask [`pcie::Topology::route`] first.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use pcie::{BusAddr, PciAddress, Size, Span};

use super::{Device, Error, abi, ioctl};

/// The BAR through which an AMD GPU shows its VRAM.
pub const VRAM_BAR: u8 = 0;

impl Device {
    /// Exports a part of a BAR. `offset` and `size` are multiples of [`PAGE`](super::PAGE).
    pub fn export_bar(&self, bar: u8, offset: u64, size: Size) -> Result<BarBuffer, Error> {
        let (dma_buf, bus_address) =
            ioctl::export_bar(&self.file, bar, offset, size).map_err(|cause| match cause {
                Errno::EINVAL => Error::OutsideBar { bar, offset, size },
                _ => Error::of_step(self.address, "export a BAR", cause),
            })?;
        Ok(BarBuffer {
            dma_buf,
            bus_address,
        })
    }

    /// Fixes a dma-buf of `gpu` inside its VRAM BAR, and says where the FPGA finds it.
    ///
    /// It stays there until this ownership has ended and the FPGA's last writes
    /// [have landed](Self::release_earlier_pins). Pin a buffer before any job uses it, or this waits for
    /// that job.
    pub fn pin_vram(&self, gpu: PciAddress, dma_buf: impl AsFd) -> Result<Span<BusAddr>, Error> {
        if gpu.domain != self.address.domain {
            return Err(Error::NoSuchPeer(gpu));
        }
        let mut request = abi::Pin {
            fd: dma_buf.as_fd().as_raw_fd(),
            peer_bus: gpu.bus,
            peer_devfn: gpu.device << 3 | gpu.function,
            peer_bar: VRAM_BAR,
            ..Default::default()
        };
        match ioctl::pin(&self.file, &mut request) {
            Ok(()) => Ok(Span::at(request.bus_address, Size(request.size))),
            Err(Errno::EXDEV) => Err(Error::NotDirect {
                gpu,
                found: BusAddr(request.bus_address),
            }),
            Err(Errno::ENXIO) => Err(Error::NoSuchPeer(gpu)),
            Err(Errno::EOPNOTSUPP) => Err(Error::PeerRefused),
            Err(Errno::ENOMEM) => Err(Error::VramBarFull),
            Err(cause) => Err(Error::of_step(self.address, "pin VRAM", cause)),
        }
    }

    /// Call it once the FPGA has read what this owner pinned. That read has followed all its writes
    /// under earlier owners, so the module lets their VRAM go.
    pub fn release_earlier_pins(&self) -> Result<(), Error> {
        match ioctl::flushed(&self.file) {
            Err(Errno::ENOTTY) => Err(Error::Outdated),
            other => other.map_err(self.failed_to("unpin an earlier run's VRAM")),
        }
    }
}

/// A part of one of the FPGA's BARs. Its descriptor is a dma-buf, which a GPU can import.
///
/// The next owner waits for it and for its imports, as it does for those of the pool.
#[derive(Debug)]
pub struct BarBuffer {
    dma_buf: OwnedFd,
    bus_address: BusAddr,
}

impl BarBuffer {
    /// Where a peer finds it.
    pub fn bus_address(&self) -> BusAddr {
        self.bus_address
    }
}

impl AsFd for BarBuffer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.dma_buf.as_fd()
    }
}
