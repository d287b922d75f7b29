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

// Each module uses only those before it.
mod error;

mod report;

mod options;

mod combination;

pub mod health;

pub mod files;

mod receive;

mod helpers;

mod verify;

mod worker;

mod spec;

mod devices;

mod route;

mod source;

mod sink;

mod run;

mod t1040;

mod live;

pub mod cuda;
pub mod looping;
pub mod stream;

pub use combination::{Combination, SinkKind, SourceKind};
pub use compute::{self as kernel, Setting, Value};
pub use config::{self, Route};
pub use devices::{Locate, Machine};
pub use error::{Error, Misuse, Obstacle};
pub use live::{Board, Frame, LiveStream, Memory, Peer, Registers};
pub use options::{Expected, Gpu, Input, Options};
pub use pcie::{BusAddr, PciAddress, Size};
pub use platform as device;
pub use receive::{Received, receive};
pub use report::{Checks, Counts, Kind, Report};
pub use ring::{GpuError, Latency};
pub use route::Ceiling;
pub use run::{Parameters, Pipeline, Running};
pub use spec::{check_frame_size, ring_layout};
#[doc(hidden)]
pub use {
    devices::{Bitstream, CardDma, Controls, spare_queue},
    t1040::locate,
};
