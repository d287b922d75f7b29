//! The one description of a board, `/etc/peerlane.toml`, as checked types.

mod check;
pub mod design;
mod file;
mod route;
mod safety;
mod tables;
#[cfg(test)]
mod tests;
mod text;

pub use check::DesignError;
pub use file::{FileError, printable, read_bytes, read_start, read_text};
pub use route::{Route, UnknownRoute};
pub use safety::{BadDeadline, Deadline, SafeFrame};
pub use tables::{Board, Config, Device, Fpga, Gpu, Pool, ResetLine, Stream, Switch};
pub use text::{ConfigFile, DEFAULT_PATH};
