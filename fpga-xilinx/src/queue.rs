//! A queue that is ours, for as long as this lives.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::bar::{Condition, IDENTIFIER};
use crate::engine::Engine;
use crate::error::Error;
use crate::fault::Faults;
use crate::name::QueueName;
use crate::region::Claim;

/// An engine, and the queues that are in use on it.
pub struct Shared {
    pub engine: Box<dyn Engine>,
    claims: Mutex<Vec<Claim>>,
}

impl Shared {
    pub fn new(engine: Box<dyn Engine>) -> Arc<Self> {
        let claims = Mutex::default();
        Arc::new(Self { engine, claims })
    }

    pub fn claims(&self) -> MutexGuard<'_, Vec<Claim>> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A card that has left the bus reads as all ones, and will finish nothing more.
    fn answers(&self) -> bool {
        self.engine.bar().read(IDENTIFIER) != Ok(u32::MAX)
    }

    /// The packets that have found no buffer since the latest receiving queue started.
    pub fn dropped_packets(&self) -> u32 {
        let count = |it: Condition| {
            let count = self.engine.bar().read(it.offset.try_into().ok()?).ok()?;
            (count != u32::MAX || self.answers()).then(|| count.wrapping_sub(it.value))
        };
        self.engine.gapless().and_then(count).unwrap_or(0)
    }
}

/// Dropping it stops it.
pub struct Queue {
    shared: Arc<Shared>,
    pub name: QueueName,
    intact: Condition,
}

impl Queue {
    pub fn claim(shared: &Arc<Shared>, claim: Claim) -> Result<Self, Error> {
        let name = claim.queue;
        shared.engine.check_name(name)?;
        let mut claims = shared.claims();
        claim.check(&claims)?;
        claims.push(claim);
        Ok(Self {
            shared: Arc::clone(shared),
            name,
            intact: shared.engine.intact(Some(name)),
        })
    }

    pub fn engine(&self) -> &dyn Engine {
        &*self.shared.engine
    }

    #[inline]
    pub fn ring(&self, (register, value): (usize, u32)) -> Result<(), Error> {
        Ok(self.engine().bar().write(register, value)?)
    }

    /// Fails unless all that it has finished so far is as it was sent.
    pub fn check(&self) -> Result<(), Error> {
        let register = self.intact.offset.try_into().unwrap_or(usize::MAX);
        // The errors come last, since they also show that the card has answered.
        if self.dropped_packets() > 0
            || self.engine().bar().read(register)? & self.intact.mask != self.intact.value
        {
            return Err(self.failure("an error"));
        }
        Ok(())
    }

    pub fn dropped_packets(&self) -> u32 {
        match self.name.receives_packets() {
            true => self.shared.dropped_packets(),
            false => 0,
        }
    }

    fn faults(&self) -> Faults {
        let faults = self.engine().faults().unwrap_or_default();
        faults.with_dropped(self.dropped_packets())
    }

    /// All that may explain why it stands still.
    pub fn explain(&self) -> Faults {
        let faults = self.faults();
        let state = self
            .shared
            .answers()
            .then(|| self.engine().state(self.name));
        faults.with_state(state.and_then(Result::ok))
    }

    /// The error for `what` the card reported, with the error registers.
    #[cold]
    pub fn failure(&self, what: &'static str) -> Error {
        Error::Failed {
            queue: self.name,
            what,
            faults: self.faults(),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        match self.engine().stop(self.name) {
            Ok(()) => self.shared.claims().retain(|it| it.queue != self.name),
            // It may still be live, so its number and memory stay claimed.
            Err(error) => log::warn!("stopping {}: {error}", self.name),
        }
    }
}
