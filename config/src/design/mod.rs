//! How to drive the user's bitstream and cards as they are: the `[source]`, `[sink]`, `[direct]`
//! and `[loop]` tables.

mod bitstream;
mod card;
mod direct;
mod looping;
mod memory;
pub(crate) mod port;
mod queue;
mod registers;
mod steps;
mod value;

pub use bitstream::{BitstreamId, XDMA_BAR, engine_bars};
pub use card::{Card, Role};
pub use direct::{Direct, SCRATCH_SIZE, Window};
pub use looping::{Loop, Overrun, UnknownOverrun};
pub use memory::CardMemory;
pub use port::{Mode, Port};
pub use queue::{MAX_QUEUES, receive_buffer_size};
pub use registers::{Register, RegisterMap, RegisterWrite, Step};
pub use value::Value;
