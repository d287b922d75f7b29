//! Flattened device trees: reading what they say of the address map, and adding a plan to one.

mod blob;
mod edit;
mod error;
mod ethernet;
mod header;
mod map;
mod node;
mod read;

pub use blob::{BUS_ADDRESS, HOLD_DRIVERS, LAWS, POOL, SHADOW, Tree};
pub(crate) use edit::{Edit, Value, cells, overlay_source};
pub use error::{LARGEST_TREE, TreeError};
pub use map::{AddressMap, Controller, Floating, Region, RootPort};
