//! An `--input` that is a network address.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use network::{Address, Next, Receiver};
use pcie::{Region, Size};

use crate::error::Error;

/// How long a frame is waited for at a time.
const LOOK: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Listener(Arc<Mutex<State>>);

struct State {
    receiver: Receiver,
    /// The lost frames that it has told of.
    missed: u64,
}

impl Listener {
    pub fn open(address: &Address, frame_size: Size) -> Result<Self, Error> {
        let receiver = Receiver::listen(address, frame_size.0.try_into().unwrap_or(usize::MAX))?;
        Ok(Self(Arc::new(Mutex::new(State {
            receiver,
            missed: 0,
        }))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads the next frame, and says how many were lost before it. `None` at the sender's end, or
    /// once `goes_on` says not to wait.
    pub fn read_next(
        &self,
        into: &Region,
        goes_on: &mut dyn FnMut() -> bool,
    ) -> Result<Option<u64>, Error> {
        let mut state = self.state();
        let frame = loop {
            match state.receiver.next(LOOK)? {
                Next::Frame(frame) => break frame,
                Next::Nothing if goes_on() => {}
                Next::Nothing | Next::End => return Ok(None),
            }
        };
        if frame.bytes.len() != into.len() {
            let [found, due] = [frame.bytes.len(), into.len()].map(|it| Size(it as u64));
            return Err(Error::OtherFrameSize { found, due });
        }
        into.write_bytes(0, &frame.bytes)?;
        let lost = state.receiver.lost_so_far();
        Ok(Some(lost - std::mem::replace(&mut state.missed, lost)))
    }

    /// After a run: the lost frames that came after the last one.
    pub fn finish(&self) -> u64 {
        let state = self.state();
        let losses = state.receiver.losses();
        if losses.rejected > 0 {
            log::warn!(
                "{} packets were malformed or another sender's, and were dropped",
                losses.rejected
            );
        }
        state.receiver.lost_so_far() - state.missed
    }
}
