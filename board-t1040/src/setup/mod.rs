//! Setting the board up as planned, and proving that it is.

mod board;
mod files;
mod fpga;

pub use board::{Board, Ready, SetupError, ready};
pub use files::{BOOTED_TREE, DEFAULT_PLAN, load_plan, load_tree};
