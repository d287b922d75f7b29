//! A card that consumes: the far side of the loop's output ring.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{sleep, yield_now};
use std::time::{Duration, Instant};

use gpu_cuda::{DIGEST_AT, digest};
use ring::{EMPTY, FULL};

use super::card::{Card, Cursor};
use crate::stream::Error;
use crate::stream::output::Output;

/// After this long without a frame, it sleeps between two looks.
const ALERT: Duration = Duration::from_millis(20);
const NAP: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Taken {
    pub frames: AtomicU64,
    pub bad: AtomicU64,
}

pub struct Consumer {
    ring: Cursor,
    verifies: bool,
    output: Option<Output>,
    bytes: Vec<u8>,
    /// The least sequence number that the next frame may have.
    due: u64,
    pub taken: Arc<Taken>,
}

impl Consumer {
    pub fn new(ring: Cursor, length: u32, verifies: bool, output: Option<Output>) -> Self {
        let (bytes, taken) = (vec![0; length as usize], Arc::default());
        Self {
            ring,
            verifies,
            output,
            bytes,
            due: 0,
            taken,
        }
    }

    fn is_good(&mut self) -> Result<bool, Error> {
        let (header, len) = (self.ring.header()?, self.bytes.len());
        let mut good = header.length as usize == len && header.sequence >= self.due;
        if good && self.verifies {
            self.ring.frame(len)?.read_bytes(0, &mut self.bytes)?;
            good = self.ring.word(DIGEST_AT)? == digest(&self.bytes, header.sequence);
        }
        if good {
            self.due = header.sequence.saturating_add(1);
        }
        Ok(good)
    }

    /// Takes the next frame if it is there. Only a good one is saved.
    fn try_take(&mut self) -> Result<bool, Error> {
        if !self.ring.has(FULL)? {
            return Ok(false);
        }
        if !self.is_good()? {
            self.taken.bad.fetch_add(1, Ordering::Relaxed);
        } else if let Some(output) = &mut self.output {
            output.append(&*self.ring.frame(self.bytes.len())?)?;
        }
        self.taken.frames.fetch_add(1, Ordering::Relaxed);
        self.ring.hand_over(EMPTY)?;
        Ok(true)
    }

    /// When it is stopped, it first takes all that is in the ring.
    pub fn start(mut self) -> Result<Card, Error> {
        Card::start(move |stop| {
            let mut last = Instant::now();
            loop {
                let is_stopped = stop.load(Ordering::Acquire);
                match self.try_take()? {
                    true => last = Instant::now(),
                    false if is_stopped => break,
                    false if last.elapsed() > ALERT => sleep(NAP),
                    false => yield_now(),
                }
            }
            // Without a frame, an existing file is left as it was.
            let has_saved = self.due > 0;
            self.output
                .as_mut()
                .filter(|_| has_saved)
                .map_or(Ok(()), Output::finish)
        })
    }
}

#[cfg(test)]
mod tests {
    use pcie::{Le32, Mapping, Size};
    use ring::{Header, Layout};

    use super::super::source::{Producer, count};
    use super::*;

    /// How many of three frames are bad, if the second has this number and these bytes.
    fn bad(sequence: u64, spoil: impl Fn(&mut [u8; 64])) -> u64 {
        let layout = Layout::new(4, Size(64)).unwrap();
        let memory = Mapping::anonymous(5 * 4096).unwrap();
        let mut gpu = Cursor::new(&memory, layout).unwrap();
        let consumer = Consumer::new(gpu.clone(), 64, true, None);
        for (slot, sequence) in [0, sequence, 2].into_iter().enumerate() {
            let mut frame = [0; 64];
            count(sequence, &mut frame);
            let sum = Le32::new(digest(&frame, sequence));
            memory.store(64 * slot + DIGEST_AT, sum).unwrap();
            if slot == 1 {
                spoil(&mut frame);
            }
            Producer::put(
                &mut gpu,
                Header {
                    sequence,
                    length: 64,
                },
                &frame,
            )
            .unwrap();
        }
        let taken = Arc::clone(&consumer.taken);
        consumer.start().unwrap().stop().unwrap();
        assert_eq!(taken.frames.load(Ordering::Relaxed), 3);
        taken.bad.load(Ordering::Relaxed)
    }

    #[test]
    fn a_torn_stale_shuffled_or_repeated_output_is_bad() {
        assert_eq!(bad(1, |_| {}), 0);
        assert_eq!(bad(1, |frame| count(0, &mut frame[32..])), 1);
        assert_eq!(bad(1, |frame| count(0, frame)), 1);
        assert_eq!(bad(1, |frame| frame.swap(0, 4)), 1);
        assert_eq!(bad(0, |_| {}), 1);
    }
}
