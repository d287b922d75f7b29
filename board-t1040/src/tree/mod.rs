//! Flattened device trees: reading what they say of the address map, and adding a plan to one.

mod blob;
mod edit;
mod ethernet;
mod map;
mod node;
mod read;

pub use blob::{BUS_ADDRESS, HOLD_DRIVERS, LAWS, POOL, SHADOW, Tree, TreeError};
pub(crate) use edit::{Edit, Value, cells, overlay_source};
pub use map::{AddressMap, Controller, Floating, Region, RootPort};
