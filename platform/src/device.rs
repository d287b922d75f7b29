//! An owner of the pool that also has a PCI function.

use std::fs::File;
use std::io;
use std::ops::Deref;

use pcie::{PciAddress, Size};

use super::pool::open_node;
use super::{Error, Mmio, Pool, abi, ioctl};

/// Sole ownership of an FPGA function and of the [`Pool`].
///
/// Dropping it stops the FPGA's DMA; if the process is killed, the module does. The function is
/// free again once its BAR mappings are dropped too.
#[derive(Debug)]
pub struct Device {
    pool: Pool,
    pub(super) address: PciAddress,
}

impl Device {
    /// Takes the function, with bus mastering off and the pool zeroed.
    ///
    /// Waits up to 2 s for an earlier owner, and the GPU jobs it left, to end.
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        Self::take(address, || open_node(&format!("/dev/peerlane-{address}")))
    }

    pub(super) fn take(
        address: PciAddress,
        open: impl Fn() -> io::Result<File>,
    ) -> Result<Self, Error> {
        Pool::take(Some(address), open).map(|pool| Self { pool, address })
    }

    /// The function.
    pub fn address(&self) -> PciAddress {
        self.address
    }

    /// The size of the whole pool.
    pub fn pool_size(&self) -> Size {
        self.pool.size()
    }

    /// The size of a memory BAR, if it has one of that number.
    pub fn bar_size(&self, bar: u8) -> Option<Size> {
        let size = self.info.bar_size.get(usize::from(bar));
        size.filter(|&&it| it > 0).map(|&it| Size(it))
    }

    /// Maps a whole BAR, uncached. After the function is unbound, it shows memory full of ones.
    pub fn map_bar(&self, bar: u8) -> Result<Mmio, Error> {
        let size = self
            .bar_size(bar)
            .ok_or(Error::NoSuchBar(self.address, bar))?;
        let len = usize::try_from(size.0).unwrap_or(usize::MAX);
        Mmio::of_file(&self.file, u64::from(bar) << abi::BAR_SHIFT, len)
            .map_err(self.failed_to("map a BAR"))
    }

    /// Turns bus mastering on. Clear the queues of earlier owners first, or they run again.
    pub fn enable_dma(&self) -> Result<(), Error> {
        ioctl::enable_dma(&self.file).map_err(self.failed_to("turn bus mastering on"))
    }

    /// Turns bus mastering off, and returns once no transfer is under way.
    pub fn disable_dma(&self) -> Result<(), Error> {
        ioctl::disable_dma(&self.file).map_err(self.failed_to("turn bus mastering off"))
    }
}

impl Deref for Device {
    type Target = Pool;

    fn deref(&self) -> &Pool {
        &self.pool
    }
}

impl Drop for Device {
    /// Closing alone would leave DMA running for as long as a BAR stays mapped.
    fn drop(&mut self) {
        // If this fails, the module tries again before it hands the pool on.
        let _ = self.disable_dma();
    }
}
