//! The ways between the design and VRAM. Each is a [`Path`].

mod bounce;
mod ceiling;
mod copier;
mod dma;
mod path;
mod period;
mod probe;
mod pull;
mod push;
mod safe_frame;
mod select;

pub use ceiling::Ceiling;
pub use copier::CardCopier;
pub use dma::has_few_buffers;
pub use path::{Channel, Feed, FlushingRead, Path, View, last_word};
pub use period::LowBits;
pub use safe_frame::SafeFrame;
pub use select::{check_fabric, check_settings, open};
