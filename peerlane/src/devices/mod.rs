//! The hardware that a run holds, and what every source, route and sink needs of it.

mod bitstream;
mod bus_errors;
mod card;
mod card_dma;
mod controls;
mod fabric;
mod fpga;
mod links;
mod owner;
mod setup;
mod word;

pub use bitstream::{Bitstream, spare_queue};
pub use bus_errors::BusErrors;
pub use card::RingCard;
pub use card_dma::CardDma;
pub use controls::{Controls, Endpoint};
pub use fabric::{Locate, Machine, check_requests, survey};
pub use fpga::Fpga;
pub use links::Links;
pub use owner::Owner;
pub use setup::{BusFrames, Frames, Setup};
pub use word::Word;
