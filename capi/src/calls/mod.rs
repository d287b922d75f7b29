//! The exported functions. Each checks its arguments, and leaves the work to a session.
#![allow(unsafe_code, reason = "C finds functions by unmangled names")]
#![allow(
    clippy::missing_safety_doc,
    reason = "a string or a buffer is what C says it is"
)]

mod board;
mod stream;

// After the others, since this is the order of the header.
mod cards;
