//! Our ring and loop beside plain CUDA, in one run.

mod all;
mod copies;
mod round_trips;

pub use all::run;
