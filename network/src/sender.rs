//! The thread that sends frames, and its queue.

use std::io::{self, IoSlice, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::address::{Address, Protocol};
use crate::datagrams::Datagrams;
use crate::error::Error;
use crate::packet::{Content, Frame};

const CONNECTING: Duration = Duration::from_secs(5);
/// How long a reader may take nothing, once there is a [deadline](Sender::set_deadline).
const LONGEST_STALL: Duration = Duration::from_secs(5);
const LOOK: Duration = Duration::from_millis(100);
/// Some 30 ms of gigabit Ethernet. The queue always takes two frames.
const QUEUED_BYTES: usize = 4 << 20;
const QUEUED_FRAMES: usize = 4096;
/// Room comes back after each batch.
const BATCH_BYTES: usize = 256 << 10;

#[derive(Default)]
struct Shared {
    queued: AtomicUsize,
    /// The sequence number after the last that it was told of.
    end: AtomicU64,
    sent: AtomicU64,
    has_deadline: AtomicBool,
}

/// Sends frames to one address, in order.
pub struct Sender {
    address: String,
    queue: Option<mpsc::Sender<Frame>>,
    thread: Option<JoinHandle<io::Result<()>>>,
    shared: Arc<Shared>,
    told: u64,
}

enum Socket {
    Udp(Datagrams),
    Tcp(TcpStream),
}

impl Sender {
    /// Fails at once if nobody takes a TCP connection.
    pub fn connect(address: &Address) -> Result<Self, Error> {
        let failed = |cause| Error::Connect(address.text.clone(), cause);
        let socket = address.open(|to| match address.protocol {
            Protocol::Udp => Datagrams::connect(to).map(Socket::Udp),
            Protocol::Tcp => {
                let stream = TcpStream::connect_timeout(to, CONNECTING)?;
                stream.set_nodelay(true)?;
                stream.set_write_timeout(Some(LOOK))?;
                Ok(Socket::Tcp(stream))
            }
        });
        let (socket, (queue, frames)) = (socket.map_err(failed)?, mpsc::channel());
        let shared = Arc::<Shared>::default();
        let theirs = Arc::clone(&shared);
        let thread = thread::Builder::new().spawn(move || socket.serve(&frames, &theirs));
        Ok(Self {
            address: address.text.clone(),
            queue: Some(queue),
            thread: Some(thread.map_err(failed)?),
            shared,
            told: 0,
        })
    }

    /// Whether it has failed, which [`finish`](Self::finish) explains.
    pub fn has_failed(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Whether its queue can take a frame of so many bytes.
    pub fn has_room(&self, bytes: usize) -> bool {
        let most = (QUEUED_BYTES / bytes.max(1)).clamp(2, QUEUED_FRAMES);
        self.shared.queued.load(Relaxed) < most
    }

    /// Queues a frame.
    pub fn send(&mut self, frame: Frame) {
        self.pass_over(frame.sequence);
        self.shared.queued.fetch_add(1, Relaxed);
        if let Some(queue) = &self.queue {
            drop(queue.send(frame));
        }
    }

    /// Notes a frame that it is not to send, so that a receiver misses it too.
    pub fn pass_over(&mut self, sequence: u64) {
        self.shared.end.store(sequence.saturating_add(1), Relaxed);
        self.told += 1;
    }

    /// From now on, a reader that stalls is an error.
    pub fn set_deadline(&self) {
        self.shared.has_deadline.store(true, Relaxed);
    }

    /// Sends what is queued, and closes.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.set_deadline();
        self.queue = None;
        let ended = self.thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        let ended = ended.unwrap_or_else(|_| Err(io::Error::other("its thread has crashed")));
        ended.map_err(|cause| Error::Send(self.address.clone(), cause))
    }

    /// Once it has finished: the frames that were passed over, or are known not to have arrived.
    pub fn unsent(&self) -> u64 {
        self.told.saturating_sub(self.shared.sent.load(Relaxed))
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.finish().unwrap_or_else(|error| log::debug!("{error}"));
    }
}

impl Socket {
    fn serve(mut self, frames: &mpsc::Receiver<Frame>, shared: &Shared) -> io::Result<()> {
        let mut given = 0;
        while let Ok(first) = frames.recv() {
            let most = BATCH_BYTES / first.bytes.len().max(BATCH_BYTES / 1000);
            let batch = Vec::from_iter([first].into_iter().chain(frames.try_iter().take(most)));
            let refused = match &mut self {
                Self::Udp(socket) => {
                    if given == 0 {
                        socket.announce(Content::Start, batch[0].sequence);
                    }
                    socket.send(&batch);
                    socket.refused
                }
                Self::Tcp(stream) => write_all(stream, &batch, &shared.has_deadline).map(|()| 0)?,
            };
            given += batch.len() as u64;
            shared.sent.store(given - refused, Relaxed);
            shared.queued.fetch_sub(batch.len(), Relaxed);
        }
        if let Self::Udp(socket) = &mut self {
            socket.announce(Content::End, shared.end.load(Relaxed));
            shared.sent.store(given - socket.refused, Relaxed);
        }
        Ok(())
    }
}

fn write_all(
    stream: &mut TcpStream,
    frames: &[Frame],
    has_deadline: &AtomicBool,
) -> io::Result<()> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    let mut all = Vec::from_iter(frames.iter().map(|it| IoSlice::new(&it.bytes)));
    let (mut rest, mut moved) = (&mut all[..], Instant::now());
    while !rest.is_empty() {
        match stream.write_vectored(rest) {
            Ok(written) => {
                IoSlice::advance_slices(&mut rest, written);
                moved = Instant::now();
            }
            Err(cause) if !matches!(cause.kind(), WouldBlock | Interrupted) => return Err(cause),
            Err(_) if has_deadline.load(Relaxed) && moved.elapsed() > LONGEST_STALL => {
                return Err(io::Error::other(format!(
                    "it took nothing for {LONGEST_STALL:?}"
                )));
            }
            Err(_) => {}
        }
    }
    Ok(())
}
