//! What a route does for the design's source and sink.

use config::design::{CardMemory, Port};
use fpga_xilinx::{Direction, MemoryQueue, ReceiveQueue, SendQueue};
use pcie::CardAddr;
use ring::handshake::{Arrival, Descriptors, Transfer};
use ring::{Delivery, RingAt};

use super::copier::CardCopier;
use crate::devices::{BusFrames, Frames, Setup};
use crate::error::Error;

/// A route that has been proven to work.
pub trait Path {
    /// What is left for the GPU to do, in a run that the CPU drives.
    fn delivery(&self) -> Delivery;

    /// What fills a ring from the source's `port` in such a run, and what must follow each batch.
    fn inbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<(Channel<ReceiveQueue>, Option<FlushingRead>), Error>;

    /// What empties one to the sink's.
    fn outbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<Channel<SendQueue>, Error>;

    /// Either, for the GPU, from the design's frame number `first` on.
    fn transfers(
        &self,
        _setup: &mut Setup,
        _port: &Port,
        _way: Direction,
        _ring: RingAt,
        _first: u32,
    ) -> Result<Transfers, Error> {
        Err(Error::Unsupported("the GPU cannot drive this route"))
    }
}

/// How the GPU moves one direction's frames.
#[derive(Default)]
pub struct Transfers {
    pub phases: Vec<Transfer>,
    /// The way to check packets, whose transfers start by giving the room back.
    pub packets: Option<Arrival>,
    /// Those that fetch from card memory.
    pub descriptors: Option<Descriptors>,
}

/// Moves one direction's frames.
pub enum Channel<PacketQueue> {
    Memory(CardCopier, CardMemory),
    /// With the size of a full packet.
    Packets(Box<PacketQueue>, BusFrames, u16),
}

/// A queue that reads frames' last words back into scratch memory.
pub struct FlushingRead {
    pub queue: MemoryQueue,
    pub frames: BusFrames,
    pub scratch: CardAddr,
}

/// The offset of the aligned word that holds the last of `len` bytes.
pub fn last_word(len: u64) -> u64 {
    len.saturating_sub(1) & !3
}
