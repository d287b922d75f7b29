//! Where results go. Each kind is a [`Sink`], and a run may have several.

mod card;
mod checksum;
mod design;
pub mod destination;
mod host;
mod interface;
mod program;
mod sender;
mod writer;

pub use host::HostSink;
pub use interface::{Consumer, Sink};
pub use program::{Program, Results};
#[cfg(test)]
pub use writer::Writer;
