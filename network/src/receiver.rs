//! The thread that takes frames in, and its queue.

use std::io::{self, Read};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::socket::setsockopt;
use nix::sys::socket::sockopt::{RcvBuf, RcvBufForce, UdpGroSegment};

use crate::address::{Address, Protocol};
use crate::assembly::{Assembly, Losses};
use crate::error::Error;
use crate::packet::Frame;

/// How long a socket is waited for at a time.
const LOOK_MILLISECONDS: u8 = 50;
/// Of the socket's buffer, and of the queue behind it: half a second of gigabit Ethernet.
const QUEUED_BYTES: usize = 64 << 20;
/// What a queued frame costs beside its bytes.
const FRAME_OVERHEAD: usize = 128;

/// What has come.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// The oldest whole frame.
    Frame(Frame),
    /// Nothing yet.
    Nothing,
    /// The sender has finished, and all its frames have been given.
    End,
}

#[derive(Default)]
struct Shared {
    queued: AtomicUsize,
    losses: Mutex<Losses>,
    stop: AtomicBool,
}

/// Listens on one address for one sender.
pub struct Receiver {
    address: String,
    frames: mpsc::Receiver<(Frame, u64)>,
    lost: u64,
    thread: Option<JoinHandle<io::Result<()>>>,
    shared: Arc<Shared>,
}

struct Inlet {
    queue: mpsc::Sender<(Frame, u64)>,
    shared: Arc<Shared>,
}

impl Receiver {
    /// Only a UDP packet tells the size of its frame. Over TCP they are taken to have `frame_size`.
    pub fn listen(address: &Address, frame_size: usize) -> Result<Self, Error> {
        let ((queue, frames), shared) = (mpsc::channel(), Arc::<Shared>::default());
        let inlet = Inlet {
            queue,
            shared: Arc::clone(&shared),
        };
        let spawn = || match address.protocol {
            Protocol::Udp => {
                let socket = address.open(|it| UdpSocket::bind(it))?;
                // Only root may pass net.core.rmem_max.
                setsockopt(&socket, RcvBufForce, &QUEUED_BYTES)
                    .or_else(|_| setsockopt(&socket, RcvBuf, &QUEUED_BYTES))?;
                setsockopt(&socket, UdpGroSegment, &true)?;
                socket.set_nonblocking(true)?;
                thread::Builder::new().spawn(move || inlet.take_packets(&socket))
            }
            Protocol::Tcp => {
                let listener = address.open(|it| TcpListener::bind(it))?;
                thread::Builder::new().spawn(move || inlet.take_stream(listener, frame_size))
            }
        };
        let thread = spawn().map_err(|cause| Error::Listen(address.text.clone(), cause))?;
        Ok(Self {
            address: address.text.clone(),
            frames,
            lost: 0,
            thread: Some(thread),
            shared,
        })
    }

    /// Waits for up to `limit`.
    pub fn next(&mut self, limit: Duration) -> Result<Next, Error> {
        match self.frames.recv_timeout(limit) {
            Ok((frame, lost)) => {
                self.lost = lost;
                self.shared
                    .queued
                    .fetch_sub(frame.bytes.len() + FRAME_OVERHEAD, Relaxed);
                Ok(Next::Frame(frame))
            }
            Err(RecvTimeoutError::Timeout) => Ok(Next::Nothing),
            Err(RecvTimeoutError::Disconnected) => {
                self.lost = self.losses().frames;
                self.join().map(|()| Next::End)
            }
        }
    }

    /// Takes no more in. The whole frames that it has are still given.
    pub fn stop(&self) {
        self.shared.stop.store(true, Relaxed);
    }

    /// The frames that were lost before the last that it has given, or before the end.
    pub fn lost_so_far(&self) -> u64 {
        self.lost
    }

    /// Those so far, perhaps behind frames that have not been given yet.
    pub fn losses(&self) -> Losses {
        *self.shared.losses()
    }

    fn join(&mut self) -> Result<(), Error> {
        let ended = self.thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        let ended = ended.unwrap_or_else(|_| Err(io::Error::other("its thread has crashed")));
        ended.map_err(|cause| Error::Receive(self.address.clone(), cause))
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.stop();
        self.join().unwrap_or_else(|error| log::debug!("{error}"));
    }
}

impl Shared {
    fn losses(&self) -> MutexGuard<'_, Losses> {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inlet {
    fn goes_on(&self) -> bool {
        !self.shared.stop.load(Relaxed)
    }

    /// False once it is to stop.
    fn wait(&self, socket: impl AsFd) -> bool {
        let mut socket = [PollFd::new(socket.as_fd(), PollFlags::POLLIN)];
        while self.goes_on() {
            if poll(&mut socket, LOOK_MILLISECONDS) == Ok(1) {
                return true;
            }
        }
        false
    }

    fn has_room(&self) -> bool {
        self.shared.queued.load(Relaxed) < QUEUED_BYTES
    }

    fn pass_on(&self, frame: Frame, lost_before: u64) {
        self.shared
            .queued
            .fetch_add(frame.bytes.len() + FRAME_OVERHEAD, Relaxed);
        drop(self.queue.send((frame, lost_before)));
    }

    fn take_packets(&self, socket: &UdpSocket) -> io::Result<()> {
        let (mut assembly, mut datagram, mut frames) =
            (Assembly::default(), vec![0; 1 << 16], Vec::new());
        let mut overflowed = 0;
        while !assembly.has_ended && self.goes_on() {
            match socket.recv(&mut datagram) {
                Ok(len) => assembly.take(&datagram[..len], Instant::now(), &mut frames),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => _ = self.wait(socket),
                Err(cause) => return Err(cause),
            }
            for (frame, lost) in frames.drain(..) {
                match self.has_room() {
                    true => self.pass_on(frame, lost.saturating_add(overflowed)),
                    false => overflowed += 1,
                }
            }
            *self.shared.losses() = Losses {
                frames: assembly.losses.frames.saturating_add(overflowed),
                ..assembly.losses
            };
        }
        Ok(())
    }

    fn take_stream(&self, listener: TcpListener, frame_size: usize) -> io::Result<()> {
        if !self.wait(&listener) {
            return Ok(());
        }
        let (mut stream, _) = listener.accept()?;
        drop(listener);
        let (mut block, mut frame, mut sequence) = (vec![0; 256 << 10], Vec::new(), 0);
        while self.wait(&stream) {
            let len = stream.read(&mut block)?;
            if len == 0 && !frame.is_empty() {
                let why = format!(
                    "it ended {} bytes into a frame; check the frame size",
                    frame.len()
                );
                return Err(io::Error::other(why));
            } else if len == 0 {
                break;
            }
            let mut rest = &block[..len];
            while let Some(part) = rest
                .split_off(..rest.len().min(frame_size - frame.len()))
                .filter(|it| !it.is_empty())
            {
                frame.reserve_exact(frame_size - frame.len());
                frame.extend_from_slice(part);
                if frame.len() == frame_size {
                    self.pass_on(
                        Frame {
                            sequence,
                            bytes: std::mem::take(&mut frame),
                        },
                        0,
                    );
                    sequence += 1;
                }
            }
            while !self.has_room() && self.goes_on() {
                sleep(Duration::from_millis(1));
            }
        }
        Ok(())
    }
}
