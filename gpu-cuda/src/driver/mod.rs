//! Every call of the CUDA driver.
#![allow(unsafe_code)]

#[macro_use]
mod call;
mod context;
mod devices;
mod pages;

pub use context::{Context, Event, FRAME_LIMIT, Function, Rows, Stream};
