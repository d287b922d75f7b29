//! What the module's error numbers mean.

use std::io;
use std::path::Path;

use nix::errno::Errno;
use pcie::{BusAddr, PciAddress, Size};

/// Why the FPGA or the pool cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("the peerlane module is not loaded; run `modprobe peerlane`, and `dmesg` if it fails")]
    NotLoaded,
    #[error("the peerlane module is from an earlier release; build peerlane.ko from this one")]
    Outdated,
    #[error("the peerlane module is not bound to {0}; run `peerlane apply`, then see `dmesg`")]
    NotBound(PciAddress),
    #[error("no permission to open /dev/peerlane-{0}, whose owner can reach all RAM; run as root")]
    Forbidden(PciAddress),
    #[error("no permission to open /dev/peerlane; run as root")]
    PoolForbidden,
    #[error("the FPGA at {0} is in use by another process; stop that one first")]
    Busy(PciAddress),
    #[error(
        "the pool is still in use: another run has it, a process holds one of its buffers, or the \
         GPU has not finished with one; stop that process, or try again after amdgpu's job timeout \
         (10 s)"
    )]
    PoolHeld,
    #[error(
        "the FPGA at {0} cannot reach the pool directly, and a swiotlb bounce buffer would give \
         wrong bytes; boot the device tree from `peerlane plan`, without swiotlb=force"
    )]
    Unreachable(PciAddress),
    #[error("the FPGA at {0} has DMA requests that do not complete; reload it or reboot")]
    Stuck(PciAddress),
    #[error("the FPGA at {0} was unbound, removed or reloaded; run `peerlane apply`")]
    Gone(PciAddress),
    #[error(
        "cannot take {size} at offset {offset:#x} from a pool of {pool}: it must be whole pages \
         inside the pool; ask for less, or enlarge pool.size"
    )]
    OutsidePool { offset: u64, size: Size, pool: Size },
    #[error("{0} has no memory BAR {1} of at least a page; `lspci -v -s {0}` lists its BARs")]
    NoSuchBar(PciAddress, u8),
    #[error(
        "cannot take {size} at offset {offset:#x} from BAR {bar} of the FPGA: it must be whole \
         pages inside a memory BAR; `lspci -v` lists the BARs"
    )]
    OutsideBar { bar: u8, offset: u64, size: Size },
    #[error(
        "the buffer came back at {found}, which is not inside the VRAM BAR of {gpu}, so the way to \
         it is not direct; pin a buffer that was allocated in that GPU's VRAM alone"
    )]
    NotDirect { gpu: PciAddress, found: BusAddr },
    #[error("{0} is not a GPU on the FPGA's controller; put both cards behind one switch")]
    NoSuchPeer(PciAddress),
    #[error(
        "amdgpu does not let a peer reach VRAM; build it with Peerlane's amdgpu-peer patch, and \
         load it with the options in amdgpu.conf"
    )]
    PeerRefused,
    #[error(
        "a loop would not hear of a GPU page fault, and would pass wrong frames on; build amdgpu \
         with Peerlane's amdgpu-fault patches, and peerlane.ko from this release"
    )]
    FaultsUnannounced,
    #[error(
        "the VRAM BAR has no room for this buffer; use smaller frames or fewer slots, or raise \
         gpu.vram_bar and plan again"
    )]
    VramBarFull,
    #[error(
        "there is no card at {0} on the FPGA's controller; give the address that `lspci -D` shows"
    )]
    NoSuchCard(PciAddress),
    #[error("the card at {0} belongs to the driver {1}; unbind it, or unload that driver")]
    CardTaken(PciAddress, String),
    #[error("cannot {step}{}: {cause}", address.map(|it| format!(" for {it}")).unwrap_or_default())]
    System {
        address: Option<PciAddress>,
        step: &'static str,
        cause: io::Error,
    },
}

impl Error {
    pub(super) fn of_open(address: Option<PciAddress>, cause: io::Error) -> Self {
        match (cause.raw_os_error().map(Errno::from_raw), address) {
            (Some(Errno::ENOENT), _) if !Path::new("/sys/module/peerlane").exists() => {
                Self::NotLoaded
            }
            (Some(Errno::ENOENT), None) => Self::Outdated,
            (Some(Errno::ENOENT | Errno::ENXIO), Some(at)) => Self::NotBound(at),
            (Some(Errno::EACCES), _) => address.map_or(Self::PoolForbidden, Self::Forbidden),
            (Some(Errno::EBUSY), Some(at)) => Self::Busy(at),
            (Some(Errno::EAGAIN), _) => Self::PoolHeld,
            (Some(Errno::ERANGE), Some(at)) => Self::Unreachable(at),
            _ => Self::of_step(address, "open the module's device", cause),
        }
    }

    /// A failure of the system call that was to do `step`, for a function or for `None`.
    pub fn of_step(
        address: impl Into<Option<PciAddress>>,
        step: &'static str,
        cause: impl Into<io::Error>,
    ) -> Self {
        let (address, cause) = (address.into(), cause.into());
        match (cause.raw_os_error().map(Errno::from_raw), address) {
            (Some(Errno::ENODEV), Some(at)) => Self::Gone(at),
            (Some(Errno::ETIMEDOUT), Some(at)) => Self::Stuck(at),
            _ => Self::System {
                address,
                step,
                cause,
            },
        }
    }
}
