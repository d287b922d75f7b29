//! Where the host puts the results that it takes: in a file, or on a network.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::Duration;

use network::{Address, Frame, Sender};
use pcie::{Size, View};

use crate::error::Error;
use crate::files::{Output, Target, Used};
use crate::report::Kind;

/// How long a full queue is waited for at a time.
const QUEUE_POLL: Duration = Duration::from_millis(1);

pub trait Destination: Send + Sync {
    /// Takes some of these `frames`, which have one length and these sequence numbers, and says how many.
    fn take(&self, frames: &[View], sequences: &[u64]) -> Result<usize, Error>;

    /// Refuses, as bad input, one that has no room for the first frame.
    fn check_room(&self, _frame: Size) -> Result<(), Error> {
        Ok(())
    }

    /// From now on, a reader that stalls is an error.
    fn set_deadline(&self);

    /// The error for a `take` that has not returned in so long.
    fn stalled(&self, limit: Duration) -> Error;

    /// Returns once its frames are on the disk, or have been sent.
    fn finish(&self) -> Result<(), Error>;

    /// How many frames it has taken, and knows not to have arrived.
    fn unsent(&self) -> u64 {
        0
    }
}

/// Opens what an `--output` names, unless that is one of the `others`.
pub fn open(name: &Path, others: &[Used], kind: Kind) -> Result<Arc<dyn Destination>, Error> {
    Ok(match Address::of(name)? {
        Some(address) => Arc::new(Network {
            sender: Mutex::new(Sender::connect(&address)?),
            may_drop: kind == Kind::Loop,
        }),
        None => Output::open(Target::new(name, "--output", others).map_err(Error::Config)?)?,
    })
}

impl Destination for Output {
    fn take(&self, frames: &[View], _: &[u64]) -> Result<usize, Error> {
        self.append(frames)
    }

    fn check_room(&self, frame: Size) -> Result<(), Error> {
        Self::check_room(self, frame)
    }

    fn set_deadline(&self) {
        Self::set_deadline(self);
    }

    fn stalled(&self, limit: Duration) -> Error {
        Self::stalled(self, limit)
    }

    fn finish(&self) -> Result<(), Error> {
        Self::finish(self)
    }
}

struct Network {
    sender: Mutex<Sender>,
    /// A loop keeps its pace whatever the receiver does, and hears of a failure at its end.
    may_drop: bool,
}

impl Network {
    fn sender(&self) -> MutexGuard<'_, Sender> {
        self.sender.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Destination for Network {
    fn take(&self, frames: &[View], sequences: &[u64]) -> Result<usize, Error> {
        let (mut sender, mut taken) = (self.sender(), 0);
        for (frame, &sequence) in frames.iter().zip(sequences) {
            if sender.has_room(frame.len()) && !sender.has_failed() {
                let mut bytes = vec![0; frame.len()];
                frame.read_bytes(0, &mut bytes)?;
                sender.send(Frame { sequence, bytes });
            } else if self.may_drop {
                sender.pass_over(sequence);
            } else {
                break;
            }
            taken += 1;
        }
        if taken == 0 && sender.has_failed() {
            sender.finish()?;
        }
        drop(sender);
        if taken == 0 {
            sleep(QUEUE_POLL);
        }
        Ok(taken)
    }

    fn set_deadline(&self) {
        self.sender().set_deadline();
    }

    fn stalled(&self, limit: Duration) -> Error {
        Error::Host(io::Error::other(format!(
            "no frame was queued for the network in {limit:?}"
        )))
    }

    fn finish(&self) -> Result<(), Error> {
        Ok(self.sender().finish()?)
    }

    fn unsent(&self) -> u64 {
        self.sender().unsent()
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use pcie::Mapping;

    use super::*;

    #[test]
    fn a_reader_that_takes_nothing_holds_a_stream_up_but_not_a_loop() {
        let memory = Mapping::anonymous(1 << 20).unwrap();
        let frame = [memory.view(0, memory.len()).unwrap()];
        for kind in [Kind::Stream, Kind::Loop] {
            let reader = TcpListener::bind("127.0.0.1:0").unwrap();
            let name = format!("tcp://{}", reader.local_addr().unwrap());
            let output = open(name.as_ref(), &[], kind).unwrap();
            let taken: usize = (0..64).map(|it| output.take(&frame, &[it]).unwrap()).sum();
            assert_eq!(taken == 64, kind == Kind::Loop);
            drop(reader);
            assert!(output.finish().is_err() && output.unsent() > 0);
        }
    }
}
