//! The FPGA's PCI function and the frame pool, as `peerlane.ko` offers them.

mod abi;
mod card;
mod error;
mod guard;
mod ioctl;
mod peer;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use pcie::{BusAddr, Mapping, PciAddress, Size};

pub use abi::BARS;
pub use card::DRIVER;
pub use error::Error;
pub use guard::LONGEST_STANDSTILL;
pub use peer::{BarBuffer, VRAM_BAR};

/// The unit in which the pool is exported.
pub const PAGE: Size = Size::kib(4);

/// Time for a killed owner to end, which includes up to 700 ms for its DMA to drain.
const HANDOVER_LIMIT: Duration = Duration::from_secs(2);
const HANDOVER_RETRY: Duration = Duration::from_millis(5);

/// Sole ownership of an FPGA function and of the pool.
///
/// Dropping it stops the FPGA's DMA; if the process is killed, the kernel does. The function is
/// free again once its BAR mappings are dropped too, and the pool once nothing holds a
/// [`PoolBuffer`], its mapping or an import of it.
#[derive(Debug)]
pub struct Device {
    file: File,
    address: PciAddress,
    info: abi::Info,
}

impl Device {
    /// Takes the function, with bus mastering off and the pool zeroed.
    ///
    /// Waits up to 2 s for an earlier owner, and the GPU jobs it left, to end.
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        let path = format!("/dev/peerlane-{address}");
        Self::take(address, || {
            File::options().read(true).write(true).open(&path)
        })
    }

    fn take(address: PciAddress, open: impl Fn() -> io::Result<File>) -> Result<Self, Error> {
        let deadline = Instant::now() + HANDOVER_LIMIT;
        let file = loop {
            match open().map_err(|cause| Error::of_open(address, cause)) {
                Err(Error::Busy(_) | Error::PoolHeld) if Instant::now() < deadline => {
                    sleep(HANDOVER_RETRY);
                }
                result => break result?,
            }
        };
        let info = ioctl::info(&file)
            .map_err(|cause| Error::of_step(address, "read the pool's size", cause))?;
        Ok(Self {
            file,
            address,
            info,
        })
    }

    /// The function.
    pub fn address(&self) -> PciAddress {
        self.address
    }

    /// The size of the whole pool.
    pub fn pool_size(&self) -> Size {
        Size(self.info.pool_size)
    }

    /// Exports a part of the pool. `offset` and `size` are multiples of [`PAGE`].
    pub fn export(&self, offset: u64, size: Size) -> Result<PoolBuffer, Error> {
        let (dma_buf, bus_address) =
            ioctl::export(&self.file, offset, size).map_err(|cause| match cause {
                Errno::EINVAL => Error::OutsidePool {
                    offset,
                    size,
                    pool: self.pool_size(),
                },
                _ => Error::of_step(self.address, "export the pool", cause),
            })?;
        let mapping = map(&dma_buf, 0, size)
            .map_err(|cause| Error::of_step(self.address, "map the pool", cause))?;
        Ok(PoolBuffer {
            dma_buf,
            bus_address,
            size,
            mapping,
        })
    }

    /// Maps a whole BAR, uncached. After the function is unbound, it shows memory full of ones.
    pub fn map_bar(&self, bar: u8) -> Result<Mapping, Error> {
        let size = match self.info.bar_size.get(usize::from(bar)) {
            None | Some(0) => return Err(Error::NoSuchBar(self.address, bar)),
            Some(&size) => Size(size),
        };
        map(&self.file, u64::from(bar) << abi::BAR_SHIFT, size)
            .map_err(|cause| Error::of_step(self.address, "map a BAR", cause))
    }

    /// Turns bus mastering on. Clear the queues of earlier owners first, or they run again.
    pub fn enable_dma(&self) -> Result<(), Error> {
        ioctl::enable_dma(&self.file)
            .map_err(|cause| Error::of_step(self.address, "turn bus mastering on", cause))
    }

    /// Turns bus mastering off, and returns once no transfer is under way.
    pub fn disable_dma(&self) -> Result<(), Error> {
        ioctl::disable_dma(&self.file)
            .map_err(|cause| Error::of_step(self.address, "turn bus mastering off", cause))
    }
}

impl Drop for Device {
    /// Closing alone would leave DMA running for as long as a BAR stays mapped.
    fn drop(&mut self) {
        // If this fails, the kernel tries again before it hands the pool on.
        let _ = self.disable_dma();
    }
}

fn map(file: impl AsFd, offset: u64, size: Size) -> io::Result<Mapping> {
    let len = usize::try_from(size.0).map_err(io::Error::other)?;
    Mapping::of_file(file, offset, len)
}

/// A contiguous part of the pool. Its descriptor is a dma-buf, which a GPU can import.
#[derive(Debug)]
pub struct PoolBuffer {
    dma_buf: OwnedFd,
    bus_address: BusAddr,
    size: Size,
    mapping: Mapping,
}

impl PoolBuffer {
    /// Where the FPGA finds it. Another device may find it elsewhere.
    pub fn bus_address(&self) -> BusAddr {
        self.bus_address
    }

    /// Its length.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The CPU's view: cached, and coherent with DMA.
    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }
}

impl AsFd for PoolBuffer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.dma_buf.as_fd()
    }
}
