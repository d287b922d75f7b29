//! Addresses, sizes, mapped device memory, and PCI functions as Linux shows them.

mod address;
mod bar;
pub mod config_space;
mod function;
mod link;
pub mod lspci;
mod mapping;
mod size;
mod span;
pub mod sysfs;

pub use address::{Address, BusAddr, CardAddr, CpuAddr, GpuAddr};
pub use bar::{Bar, BarError, BarKind};
pub use function::{PciAddress, PciAddressError};
pub use link::{Link, LinkError};
pub use mapping::{Be32, Le32, Le64, Mapping, OutOfRange, Word, barrier};
pub use size::{NumberError, Size};
pub use span::Span;
