//! Xilinx's QDMA, from PG302 and the vendor's driver.

mod c2h_stream;
mod context;
mod interrupts;
mod queue;
mod registers;
mod transfer;
mod variant;

pub use registers::{Packet, Qdma};
pub use variant::Variant;
