//! Owning the frame pool, and exporting parts of it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use pcie::{BusAddr, Mapping, PciAddress, Size};

use super::{Error, abi, ioctl};

/// The unit in which the pool is exported.
pub const PAGE: Size = Size::kib(4);

const NODE: &str = "/dev/peerlane";
/// Time for a killed owner to end, which includes up to 700 ms for its DMA to drain.
const HANDOVER_LIMIT: Duration = Duration::from_secs(2);
const HANDOVER_RETRY: Duration = Duration::from_millis(5);

/// Sole ownership of the pool, with a watchdog for the GPU jobs that use it.
///
/// The pool is free again once this is dropped, and nothing holds a [`PoolBuffer`], its mapping
/// or an import of it.
#[derive(Debug)]
pub struct Pool {
    pub(super) file: File,
    pub(super) info: abi::Info,
    /// The owner's function, for messages.
    function: Option<PciAddress>,
}

impl Pool {
    /// Takes the pool, zeroed, for a run that has no FPGA.
    ///
    /// Waits up to 2 s for an earlier owner, and the GPU jobs it left, to end.
    pub fn open() -> Result<Self, Error> {
        Self::take(None, || open_node(NODE))
    }

    pub(super) fn take(
        function: Option<PciAddress>,
        open: impl Fn() -> io::Result<File>,
    ) -> Result<Self, Error> {
        let deadline = Instant::now() + HANDOVER_LIMIT;
        let file = loop {
            match open().map_err(|cause| Error::of_open(function, cause)) {
                Err(Error::Busy(_) | Error::PoolHeld) if Instant::now() < deadline => {
                    sleep(HANDOVER_RETRY);
                }
                result => break result?,
            }
        };
        let info = ioctl::info(&file)
            .map_err(|cause| Error::of_step(function, "read the pool's size", cause))?;
        Ok(Self {
            file,
            info,
            function,
        })
    }

    /// The size of the whole pool.
    pub fn size(&self) -> Size {
        Size(self.info.pool_size)
    }

    /// Exports a part of the pool. `offset` and `size` are multiples of [`PAGE`].
    pub fn export(&self, offset: u64, size: Size) -> Result<PoolBuffer, Error> {
        let (dma_buf, bus_address) = self.export_with(offset, size, 0)?;
        let len = usize::try_from(size.0).unwrap_or(usize::MAX);
        let mapping = Mapping::of_file(&dma_buf, 0, len).map_err(self.failed_to("map the pool"))?;
        Ok(PoolBuffer {
            dma_buf,
            bus_address,
            size,
            mapping,
        })
    }

    /// Like [`export`](Self::export), but gives a dma-buf that cannot be mapped writable.
    pub fn export_read_only(&self, offset: u64, size: Size) -> Result<OwnedFd, Error> {
        match self.export_with(offset, size, abi::EXPORT_READ_ONLY) {
            // The flag came with the node.
            Err(Error::OutsidePool { .. }) if !Path::new(NODE).exists() => Err(Error::Outdated),
            result => Ok(result?.0),
        }
    }

    fn export_with(
        &self,
        offset: u64,
        size: Size,
        flags: u32,
    ) -> Result<(OwnedFd, BusAddr), Error> {
        ioctl::export(&self.file, offset, size, flags).map_err(|cause| match cause {
            Errno::EINVAL => Error::OutsidePool {
                offset,
                size,
                pool: self.size(),
            },
            _ => self.failed_to("export the pool")(cause),
        })
    }

    pub(super) fn failed_to<E: Into<io::Error>>(&self, step: &'static str) -> impl Fn(E) -> Error {
        move |cause| Error::of_step(self.function, step, cause)
    }
}

pub(super) fn open_node(path: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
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
    /// Where the [`Device`](crate::Device) that exported it finds it. From a bare [`Pool`], 0.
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
