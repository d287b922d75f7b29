//! Addresses, sizes, shared memory, PCI functions from sysfs or a dump, and the routes
//! between them.

mod address;
mod bar;
pub mod config_space;
mod decode;
mod errors;
mod function;
mod link;
pub mod lspci;
mod mapping;
pub mod p2pdma;
pub mod pasted;
mod pci_address;
mod route;
mod size;
mod span;
pub mod sysfs;
mod topology;
mod word;

pub use address::{Address, BusAddr, CardAddr, CpuAddr, GpuAddr};
pub use bar::{Bar, BarError, BarKind};
pub use errors::ErrorBit;
pub use function::{Bridge, FoundBar, Function, Role, Shown};
pub use link::{Link, LinkError};
pub use mapping::{Mapping, OutOfRange, Region, View, read_at, write};
pub use pci_address::{PciAddress, PciAddressError};
pub use route::{Access, Cause, PayloadMismatch, Route, Verdict};
pub use size::{NumberError, Size};
pub use span::Span;
pub use topology::{NoSuchFunction, Topology};
pub use word::{Be32, Le32, Le64, Word, barrier};

/// Lets serde store these as the text that they parse and print.
macro_rules! stored_as_text {
    ($($name:ty),*) => {$(
        impl TryFrom<String> for $name {
            type Error = <Self as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    )*};
}
stored_as_text!(Bar, Link, PciAddress);
