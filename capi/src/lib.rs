//! The C library. The doc comments in `calls/` and `types.rs` are those of `include/peerlane.h`.

mod boundary;
mod calls;
mod session;
mod types;
