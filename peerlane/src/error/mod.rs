//! Why a run does not start, or does not go on.

mod fault;
mod misuse;
mod run;

pub use fault::Fault;
pub use misuse::Misuse;
pub use run::{Error, Obstacle};
