//! Addresses, sizes and mapped device memory.

mod address;
mod bar;
mod function;
mod link;
mod mapping;
mod size;

pub use address::{BusAddr, CardAddr, CpuAddr, GpuAddr};
pub use bar::{Bar, BarError, BarKind};
pub use function::{PciAddress, PciAddressError};
pub use link::{Link, LinkError};
pub use mapping::{Be32, Le32, Le64, Mapping, OutOfRange, Word, barrier};
pub use size::{NumberError, Size};
