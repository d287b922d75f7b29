//! Saving the frames that another run sends by UDP. It needs no device.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use network::{Address, Next, Protocol, Receiver};
use pcie::{Mapping, Size};

use crate::error::Error;
use crate::files::{Output, Target};
use crate::report::Counts;

/// How long a frame is waited for at a time.
const LOOK: Duration = Duration::from_millis(50);
/// Small frames are written many at a time.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_FRAMES: usize = 1024;

/// How receiving ended.
#[derive(Debug, Default)]
pub struct Received {
    /// The frames that were saved, and those of which a part or all was missing.
    pub counts: Counts,
    /// That of the frames, if any came.
    pub frame_size: Option<Size>,
    /// The datagrams that were malformed, or came from another sender.
    pub rejected: u64,
    /// What cut it short, if anything did.
    pub failure: Option<Error>,
}

/// Saves whole frames until the sender ends, there are so many `frames`, or `watch` says to stop.
pub fn receive(
    from: &Path,
    output: &Path,
    frames: Option<u64>,
    watch: impl FnMut(Counts) -> ControlFlow<()>,
) -> Result<Received, Error> {
    let address = Address::of(from)?.filter(|it| it.protocol == Protocol::Udp);
    let address = address.ok_or(Error::Unsupported(
        "receive takes udp://HOST:PORT; frames over TCP come end to end, so `nc -l PORT >FILE` saves them",
    ))?;
    if Address::of(output)?.is_some() {
        return Err(Error::Unsupported(
            "receive writes a file or a pipe; give its name, or -",
        ));
    }
    let mut receiver = Receiver::listen(&address, 0)?;
    let output = Output::open(Target::new(output, "--output", &[]).map_err(Error::Config)?)?;
    let mut received = Received::default();
    let saved = received.save(&mut receiver, &output, frames.unwrap_or(u64::MAX), watch);
    received.failure = saved.and(output.finish()).err();
    received.rejected = receiver.losses().rejected;
    Ok(received)
}

impl Received {
    fn save(
        &mut self,
        receiver: &mut Receiver,
        output: &Output,
        wanted: u64,
        mut watch: impl FnMut(Counts) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let (mut staging, mut ahead) = (None, None);
        while self.counts.frames < wanted {
            let mut look = |receiver: &Receiver, counts| {
                if watch(counts).is_break() {
                    receiver.stop();
                    output.set_deadline();
                }
            };
            look(receiver, self.counts);
            let next = ahead.take().map_or_else(|| receiver.next(LOOK), Ok)?;
            self.counts.lost = receiver.lost_so_far();
            let mut frame = match next {
                Next::Frame(frame) => frame,
                Next::Nothing => continue,
                Next::End => break,
            };
            let (len, found) = (frame.bytes.len(), Size(frame.bytes.len() as u64));
            match *self.frame_size.get_or_insert(found) {
                due if due != found => return Err(Error::OtherFrameSize { found, due }),
                _ => {}
            }
            let most = (BATCH_BYTES / len).clamp(1, BATCH_FRAMES);
            let memory = staging
                .take()
                .map_or_else(|| Mapping::anonymous(most * len), Ok);
            let memory: &Mapping = staging.insert(memory.map_err(Error::Host)?);
            let mut views = Vec::new();
            loop {
                memory.write_bytes(views.len() * len, &frame.bytes)?;
                views.push(memory.view(views.len() * len, len)?);
                self.counts.lost = receiver.lost_so_far();
                if views.len() == most || self.counts.frames + views.len() as u64 == wanted {
                    break;
                }
                match receiver.next(Duration::ZERO)? {
                    Next::Frame(next) if next.bytes.len() == len => frame = next,
                    other => break ahead = Some(other),
                }
            }
            let mut rest = &views[..];
            while !rest.is_empty() {
                let count = output.append(rest)?;
                (rest, self.counts.frames) = (&rest[count..], self.counts.frames + count as u64);
                look(receiver, self.counts);
            }
        }
        Ok(())
    }
}
