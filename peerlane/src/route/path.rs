//! What a route does for the design's source and sink.

use config::design::{CardMemory, Port};
use fpga_xilinx::{Direction, MemoryQueue, ReceiveQueue, SendQueue};
use pcie::{BusAddr, CardAddr, Le32, Mapping};
use platform::Mmio;
use ring::handshake::{Arrival, Descriptors, Transfer};
use ring::{Delivery, RingAt};

use super::copier::CardCopier;
use crate::devices::{BusFrames, Frames, Setup};
use crate::error::Error;

/// A route that has been proven to work.
pub trait Path {
    /// What is left for the GPU to do, in a run that the CPU drives.
    fn delivery(&self) -> Delivery;

    /// Before anything else, writes a word to these `places` of the source's memory. False if it has no way to.
    fn write_card(&self, setup: &mut Setup, places: &[CardAddr], word: Le32)
    -> Result<bool, Error>;

    /// What fills a ring from the source's `port` in such a run.
    fn inbound(&self, setup: &mut Setup, port: &Port, frames: &Frames) -> Result<Inbound, Error>;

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
    Packets(Box<PacketQueue>, BusFrames, u32),
}

/// The way into a ring.
pub struct Inbound {
    pub channel: Channel<ReceiveQueue>,
    /// What must follow each batch.
    pub flushing_read: Option<FlushingRead>,
    pub view: View,
    /// For a loopback.
    pub feed: Option<Feed>,
}

/// What Peerlane sends through a loopback: a pattern, again and again.
pub struct Feed {
    pub queue: SendQueue,
    pub pattern: BusAddr,
    /// The pattern's length, which is a frame or whole packets.
    pub period: u64,
}

/// Where the CPU can look at a few words of a frame that has arrived.
pub enum View {
    /// Among the ring's frames.
    Slots(Mapping),
    /// In card memory, which this shows from that address on.
    Card(Mmio, CardAddr),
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
