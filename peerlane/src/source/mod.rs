//! Where frames come from. Each kind is a [`Source`].

mod arrivals;
mod card;
mod design;
mod fills;
mod flushed;
mod host;
mod interface;
mod listener;
mod marks;
mod memory;
mod overrun;
mod packets;
mod requests;

pub use fills::Contents;
pub use host::HostSource;
pub use interface::{Producer, Source};
pub use listener::Listener;
pub use marks::Marked;
