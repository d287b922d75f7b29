//! Moves frames between an FPGA and a GPU without the CPU touching them.
//!
//! A program begins with a [`Board`], and takes each [`Frame`] from a [`LiveStream`]:
//!
//! ```no_run
//! let mut board = peerlane::Board::open()?;
//! board.load_kernel("/usr/share/peerlane/kernels/filter.hsaco")?;
//! let mut stream = board.start()?;
//! while let Some(frame) = stream.next(std::time::Duration::from_secs(1))? {
//!     println!("frame {} has {} bytes", frame.sequence(), frame.bytes().len());
//! }
//! # Ok::<(), peerlane::Error>(())
//! ```

pub mod bench;
mod board;
#[cfg(feature = "cuda")]
pub mod cuda;
pub mod health;
pub mod looping;
pub mod stream;

pub use board::Board;
use board_t1040::setup;
pub use compute as kernel;
pub use config;
pub use config::{Route, design};
pub use pcie::{BusAddr, PciAddress, Size};
pub use platform as device;
pub use stream::{
    Counts, Error, Expected, Frame, LiveStream, Memory, Parameters, Peer, Registers, Report,
};
