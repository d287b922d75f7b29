//! Files and network addresses. In a loop, a thread of the host keeps the consumer's side of a ring for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Instant;

use ring::control::{Abort, Block};
use ring::handshake::SinkHandshake;
use ring::{Cursor, EMPTY, FULL, RingAt, digest};

use super::destination::Destination;
use super::interface::{Consumer, Sink};
use super::writer::{Discard, Writer};
use crate::devices::{Endpoint, Frames, Setup};
use crate::error::Error;
use crate::helpers::{Helpers, PIECE, pieces};
use crate::route::Path;
use crate::spec::per_slot;
use crate::worker::{Worker, rest};

/// Without any, it takes the frames and drops them. A stream has one for each.
pub struct HostSink(pub Vec<Arc<dyn Destination>>);

impl Sink for HostSink {
    fn attach(&self, setup: &mut Setup, _: &dyn Path, _: &Frames) -> Result<Consumer, Error> {
        Ok(match self.0.first().cloned() {
            // The design's sink gets each frame only after the file.
            Some(output) => Box::new(Writer::new(output, setup.spec.limits().sink)?),
            None => Box::new(Discard(per_slot())),
        })
    }

    fn handshake(
        &self,
        setup: &mut Setup,
        _: &dyn Path,
        output: RingAt,
    ) -> Result<(SinkHandshake, Box<dyn Endpoint>), Error> {
        let (Frames { memory, at, .. }, layout, spec) =
            (setup.host_ring(true)?, setup.layout, setup.spec);
        let ring = Cursor::new(&memory, &memory, layout);
        let mut work = Work::new(
            ring,
            output.frame_bytes,
            spec.verifies && spec.is_cuda,
            self.0.clone(),
        );
        work.spins = spec.is_cuda;
        // Of its own, since it waits for them, and the source's have a backlog.
        work.helpers = Helpers::new(spec.helpers.count() * usize::from(work.has_digests))?;
        let taken = Arc::clone(&work.taken);
        // If it fails, it ends the loop, which would wait for it for ever.
        let worker = Worker::new(|stop, control| {
            work.run(stop)
                .inspect_err(|_| _ = control.map(|it| it.abort(Abort::Now)))
        });
        Ok((
            SinkHandshake::by_flags(
                RingAt {
                    at,
                    layout,
                    ..output
                },
                output,
            ),
            Box::new(Taker { worker, taken }),
        ))
    }
}

struct Taker {
    worker: Worker,
    taken: Arc<Taken>,
}

#[derive(Default)]
struct Taken {
    frames: AtomicU64,
    bad: AtomicU64,
}

struct Work {
    ring: Cursor,
    /// Whether the GPU leaves a digest with each frame.
    has_digests: bool,
    spins: bool,
    outputs: Vec<Arc<dyn Destination>>,
    helpers: Helpers,
    length: usize,
    /// The least sequence number that the next frame may have.
    due: u64,
    taken: Arc<Taken>,
}

impl Work {
    fn new(
        ring: Cursor,
        length: u32,
        has_digests: bool,
        outputs: Vec<Arc<dyn Destination>>,
    ) -> Self {
        Self {
            ring,
            has_digests,
            spins: false,
            outputs,
            helpers: Helpers::default(),
            length: length as usize,
            due: 0,
            taken: Arc::default(),
        }
    }

    fn digest(&self, sequence: u64) -> Result<u32, Error> {
        let (frame, sum) = (self.ring.frame(self.length)?, AtomicU32::new(0));
        let parts = Vec::from_iter(pieces(self.length, PIECE));
        self.helpers.for_each(&parts, |part| {
            let mut chunk = [0; 4096];
            let starts = part.clone().step_by(chunk.len());
            let digests = starts.filter_map(|at| {
                let bytes = &mut chunk[..(part.end - at).min(4096)];
                // Each part lies inside the frame.
                frame.read_bytes(at, bytes).ok()?;
                Some(digest(bytes, at, sequence))
            });
            sum.fetch_add(digests.fold(0, u32::wrapping_add), Ordering::Relaxed);
        });
        Ok(sum.into_inner())
    }

    fn is_good(&mut self) -> Result<bool, Error> {
        let header = self.ring.header()?;
        let mut good = header.length as usize == self.length && header.sequence >= self.due;
        if good && self.has_digests {
            good = self.ring.digest()? == self.digest(header.sequence)?;
        }
        if good {
            self.due = header.sequence.saturating_add(1);
        }
        Ok(good)
    }

    /// Takes the next frame if it is there. Only a good one is saved.
    fn try_take(&mut self, stop: &AtomicBool) -> Result<bool, Error> {
        if !self.ring.has(FULL)? {
            return Ok(false);
        }
        if !self.is_good()? {
            self.taken.bad.fetch_add(1, Ordering::Relaxed);
        } else {
            let (frame, sequence) = (
                [self.ring.frame(self.length)?],
                [self.ring.header()?.sequence],
            );
            for output in &self.outputs {
                while output.take(&frame, &sequence)? == 0 {
                    if stop.load(Ordering::Acquire) {
                        output.set_deadline();
                    }
                }
            }
        }
        self.taken.frames.fetch_add(1, Ordering::Relaxed);
        self.ring.hand_over(EMPTY)?;
        Ok(true)
    }

    /// When it is stopped, it first takes all that is in the ring.
    fn run(mut self, stop: &AtomicBool) -> Result<(), Error> {
        let mut last = Instant::now();
        loop {
            let is_stopped = stop.load(Ordering::Acquire);
            match self.try_take(stop)? {
                true => last = Instant::now(),
                false if is_stopped => break,
                false => rest(self.spins, last),
            }
        }
        // One that fails must not cost the others their last frames.
        let finished = Vec::from_iter(self.outputs.iter().map(|it| it.finish()));
        finished.into_iter().collect()
    }
}

impl Endpoint for Taker {
    fn start(&mut self, control: &Block) -> Result<(), Error> {
        self.worker.start(Some(control.clone()))
    }

    fn finish(&mut self, frames: u64) -> Result<[u64; 2], Error> {
        self.worker.stop()?;
        let [taken, bad] =
            [&self.taken.frames, &self.taken.bad].map(|it| it.load(Ordering::Relaxed));
        Ok([frames.saturating_sub(taken), bad])
    }
}

#[cfg(test)]
mod tests {
    use pcie::{Le32, Mapping, Size};
    use ring::{DIGEST, Header, Layout};

    use super::*;

    fn count(number: u64, frame: &mut [u8]) {
        for (word, value) in frame.as_chunks_mut().0.iter_mut().zip(16 * number..) {
            *word = u32::try_from(value).unwrap().to_le_bytes();
        }
    }

    /// How many of three frames are bad, if the second has this number and these bytes.
    fn bad(sequence: u64, spoil: impl Fn(&mut [u8; 64])) -> u64 {
        let memory = Mapping::anonymous(5 * 4096).unwrap();
        let mut gpu = Cursor::new(&memory, &memory, Layout::new(4, Size(64)).unwrap());
        let work = Work::new(gpu.clone(), 64, true, Vec::new());
        for (slot, sequence) in [0, sequence, 2].into_iter().enumerate() {
            let mut frame = [0; 64];
            count(sequence, &mut frame);
            let sum = Le32::new(digest(&frame, 0, sequence));
            memory.store(64 * slot + DIGEST, sum).unwrap();
            if slot == 1 {
                spoil(&mut frame);
            }
            gpu.frame(64).unwrap().write_bytes(0, &frame).unwrap();
            gpu.publish(Header {
                sequence,
                length: 64,
            })
            .unwrap();
        }
        let taken = Arc::clone(&work.taken);
        work.run(&AtomicBool::new(true)).unwrap();
        assert_eq!(taken.frames.load(Ordering::Relaxed), 3);
        taken.bad.load(Ordering::Relaxed)
    }

    #[test]
    fn the_digest_of_a_long_frame_is_that_of_its_parts() {
        let mut frame = vec![0; 3 << 18 | 6];
        count(1, &mut frame);
        let length = u32::try_from(frame.len()).unwrap();
        let memory = Mapping::anonymous(1 << 20).unwrap();
        let ring = Cursor::new(
            &memory,
            &memory,
            Layout::new(1, Size(length.into())).unwrap(),
        );
        ring.frame(frame.len())
            .unwrap()
            .write_bytes(0, &frame)
            .unwrap();
        let mut work = Work::new(ring, length, true, Vec::new());
        work.helpers = Helpers::new(3).unwrap();
        assert_eq!(work.digest(5).unwrap(), digest(&frame, 0, 5));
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
