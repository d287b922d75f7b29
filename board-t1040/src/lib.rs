//! The T1040's address windows: planning them, checking them and setting them up.
//!
//! A CPU access reaches a BAR through a local access window ([`law`]) and then an outbound window
//! ([`atmu`]). DMA reaches RAM through an inbound window. Linux programs the controller from the
//! device tree ([`linux`]), and nobody programs a LAW for a range that U-Boot does not know.
//!
//! Only [`apply`] and [`setup`] do I/O.

pub mod apply;
pub mod atmu;
pub mod check;
pub mod errors;
mod finding;
pub mod law;
pub mod linux;
pub mod plan;
pub mod registers;
pub mod setup;
pub mod soc;
pub mod tree;

pub use finding::{Finding, Severity};
