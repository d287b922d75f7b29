//! The devices that fill and empty slots.
//!
//! Only `finish` blocks. Slots come back in the order in which they were given, and a
//! device that keeps one too long makes its `poll` or `flush` fail.
//!
//! A device may leave the slots that it is given alone until `flush`, which follows as soon as no
//! more are at hand. So frames that are ready together travel together, and none waits for another.

use crate::slots::{Header, Slot};

/// Fills slots with frames.
pub trait FrameSource {
    /// Why it cannot go on.
    type Error;

    /// Gives it an empty slot.
    fn offer(&mut self, slot: Slot) -> Result<(), Self::Error>;

    /// Starts on all that it has been given, and tells the design of all that it has handed over.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// How many frames it is moving now, if it can do so unwatched.
    fn under_way(&self) -> usize {
        0
    }

    /// Lets frames flow, once it has its first slots.
    fn start(&mut self) -> Result<(), Self::Error>;

    /// The oldest slot, once a whole frame is in it, and the header to publish it with.
    fn poll(&mut self) -> Result<Option<(Slot, Header)>, Self::Error>;

    /// Whether it counts frames as lost whenever it has no slot, wanted or not.
    fn drops_when_starved(&self) -> bool;

    /// The frames that it knows to be lost.
    fn losses(&self) -> Losses;
}

/// Frames that a source made and that no slot received.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// Overwritten, wholly or in part. Each leaves a gap in the sequence numbers.
    pub overwritten: u64,
    /// Never stored or sent. These leave no gap, so only their number is known.
    pub dropped: u64,
}

/// The slots of one frame's passage through VRAM.
#[derive(Debug)]
pub struct Trip {
    /// Goes in full and comes back empty.
    pub input: Slot,
    /// Goes in empty and comes back full, with the same header. Without it the frame stays.
    pub output: Option<Slot>,
}

/// Takes frames into VRAM, and out again.
pub trait Gpu {
    /// Why it cannot go on.
    type Error;

    /// Gives it a trip.
    fn submit(&mut self, trip: Trip) -> Result<(), Self::Error>;

    /// Starts all that it has been given.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The oldest trip, once it is over and the GPU is known to be sound.
    fn poll(&mut self) -> Result<Option<Trip>, Self::Error>;

    /// After the last trip, waits briefly for any report of a fault that is still on its way.
    fn finish(&mut self) -> Result<(), Self::Error>;
}

/// Takes frames out of slots.
pub trait FrameSink {
    /// Why it cannot go on.
    type Error;

    /// Gives it a full slot.
    fn submit(&mut self, slot: Slot) -> Result<(), Self::Error>;

    /// Starts on all that it has been given, and exchanges counts with the design.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The oldest slot, once it is empty.
    fn poll(&mut self) -> Result<Option<Slot>, Self::Error>;

    /// Whether it had finished with every frame when it was last flushed.
    fn is_drained(&self) -> bool;

    /// How many frames it has found bad.
    fn rejected(&self) -> u64;
}
