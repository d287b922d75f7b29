//! What Linux gives us: the frame pool and PCI functions of `peerlane.ko`, and mapped registers.

mod abi;
mod card;
mod device;
mod error;
mod failsafe;
mod ioctl;
mod mmio;
mod peer;
mod pool;
mod watchdog;

pub use abi::{BARS, MOST_WRITES};
pub use card::DRIVER;
pub use device::Device;
pub use error::Error;
pub use failsafe::{Failsafe, Pulse, StopWrite};
pub use mmio::Mmio;
pub use peer::{BarBuffer, VRAM_BAR};
pub use pool::{PAGE, Pool, PoolBuffer};
pub use watchdog::LONGEST_STANDSTILL;
