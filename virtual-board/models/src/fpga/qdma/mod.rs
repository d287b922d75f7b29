//! Xilinx's QDMA, from PG302 and the vendor's driver.

mod c2h_stream;
mod context;
mod queue;
mod registers;
mod transfer;

pub use registers::{Qdma, Variant};
