//! What fills and empties the slots of a run that the CPU drives. A route may need the `gpu` for that.
//!
//! Only `finish` and `send_safe_frame` block. Slots come back in the order in which they were given, and a
//! device that keeps one too long makes its `poll` or `flush` fail.
//!
//! A device may leave the slots that it is given alone until `flush`, which follows as soon as no
//! more are at hand. So frames that are ready together travel together, and none waits for another.

use std::time::{Duration, Instant};

use crate::gpu::Queue;
use crate::record::Header;
use crate::slots::Slot;

/// Fills slots with frames.
pub trait FrameSource: Send {
    /// Why it cannot go on.
    type Error;

    /// Gives it an empty slot.
    fn offer(&mut self, slot: Slot) -> Result<(), Self::Error>;

    /// Starts on all that it has been given, and tells the design of all that it has handed over.
    fn flush(&mut self, _gpu: &mut dyn Queue) -> Result<(), Self::Error> {
        Ok(())
    }

    /// How many frames it is moving now, if it can do so unwatched.
    fn under_way(&self) -> usize {
        0
    }

    /// Whether a device has certainly begun on the next frame.
    fn is_transferring(&self) -> bool {
        false
    }

    /// Lets frames flow, once it has its first slots.
    fn start(&mut self) -> Result<(), Self::Error>;

    /// The oldest slot, once a whole frame is in it, and the header to publish it with.
    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Self::Error>;

    /// Sleeps until it has a frame or has ended, for at most `limit`. False if it cannot wake anyone.
    fn wait(&self, _limit: Duration) -> bool {
        false
    }

    /// That slot while it is being filled, with the length of the part that is there. The frame may yet be given up.
    fn arriving(&self) -> Option<(&Slot, Header)> {
        None
    }

    /// Whether it counts frames as lost whenever it has no slot, wanted or not.
    fn drops_when_starved(&self) -> bool {
        false
    }

    /// How it ended, once it has handed over the last frame that it has.
    fn end(&mut self) -> Option<Result<(), Self::Error>> {
        None
    }

    /// When it last saw that the frame of this number was not ready yet, if that frame is known to
    /// be ready now. Earlier ones are forgotten. It keeps track only in a run that has a deadline.
    fn unready_at(&mut self, _sequence: u64) -> Option<Instant> {
        None
    }

    /// Counts what has been lost since its last frame too, in a run that takes no more.
    fn count_late_losses(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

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

/// Takes frames out of slots.
pub trait FrameSink: Send {
    /// Why it cannot go on.
    type Error;

    /// Lets it take frames.
    fn start(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Gives it a full slot.
    fn submit(&mut self, slot: Slot) -> Result<(), Self::Error>;

    /// Starts on all that it has been given, and exchanges counts with the design.
    fn flush(&mut self, _gpu: &mut dyn Queue) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The oldest slot, once it has done with the frame.
    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<Option<Slot>, Self::Error>;

    /// Whether the frames of the slots that it has given back had all arrived when it was last flushed.
    fn is_drained(&self) -> bool {
        true
    }

    /// How many frames it has found bad.
    fn rejected(&self) -> u64 {
        0
    }

    /// In a run that has failed, sends its safe frame in place of those that wait. Says whether it
    /// has one, and got it there.
    fn send_safe_frame(&mut self, _gpu: &mut dyn Queue) -> Result<bool, Self::Error> {
        Ok(false)
    }

    /// Once the run is over, waits until what it has taken is safe.
    fn finish(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
