//! The ways between the design and VRAM. Each is a [`Path`].

mod bounce;
mod ceiling;
mod copier;
mod path;
mod period;
mod probe;
mod pull;
mod push;
mod qdma;
mod safe_frame;
mod select;

pub use ceiling::Ceiling;
pub use copier::CardCopier;
pub use path::{Channel, FlushingRead, Path, last_word};
pub use period::LowBits;
pub use safe_frame::SafeFrame;
pub use select::{check_fabric, check_settings, open};
