//! A user's kernel: its file, what it declares, and the arguments that it gets for a frame.
//!
//! `kernels/peerlane_kernel.h` is the other side of this interface. All that the GPU reads is
//! little-endian.

mod compile;
pub mod gcn;
mod kernel;
mod launch;
mod signature;
#[cfg(test)]
mod tests;

pub use self::compile::{Compiled, Compiler, HEADER, escaped, read_source};
pub use self::gcn::ARGUMENT_BYTES;
pub use self::kernel::{
    BUFFER_ALIGNMENT, Bindings, Error, GUARD, INPUT_AT, INPUT_BYTES_AT, Kernel, NEEDS_WHOLE_GROUPS,
    OUTPUT_AT, SEQUENCE_AT, read_parameters, state_bytes,
};
pub use self::launch::Launch;
