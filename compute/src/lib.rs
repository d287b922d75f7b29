//! Users' kernels and chains of them: compiling, the compiled file, and what it gets for a frame.
//!
//! All that the GPU reads is little-endian.

mod compile;
mod description;
pub mod gcn;
mod kernel;
mod launch;
mod parameters;
mod printf;
mod signature;
mod stray;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use self::compile::{Compiled, Compiler, HEADER};
pub use self::description::Buffer;
pub use self::gcn::ARGUMENT_BYTES;
pub use self::kernel::{
    BUFFER_ALIGNMENT, Bindings, Error, GUARD, Kernel, PRINTED_AT, SEQUENCE_AT, Step,
};
pub use self::parameters::{ParameterBlock, read_parameters};
pub use self::printf::{PRINTED_BYTES, Printed};
pub use self::stray::Guarded;
pub use self::value::{Setting, Value};
