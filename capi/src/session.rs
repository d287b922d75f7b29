//! What a `peerlane_board *` stands for. It is a number, so a stale one is found out, not followed.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use pcie::PciAddress;
use peerlane::device::BARS;
use peerlane::{Counts, Error, LiveStream, Memory, Parameters, Peer, Registers, Report};

use crate::boundary::Failure;
use crate::types::Status::*;
use crate::types::{Board, Frame, PeerId};

static SESSIONS: Mutex<BTreeMap<usize, Arc<Session>>> = Mutex::new(BTreeMap::new());

/// For a board, a held frame or a peer. None is 0, and none comes twice.
fn serial_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// For what is whole between any two statements.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stale(what: &str) -> Failure {
    Failure(PEERLANE_STALE, what.into())
}

fn not_running() -> Failure {
    stale("the board has no stream; call peerlane_start or peerlane_arm first")
}

pub fn open(board: peerlane::Board) -> *mut Board {
    let driven = Driven {
        board,
        stream: None,
        held: 0,
        started: false,
    };
    let session = Session {
        driven: Mutex::new(driven),
        shared: Mutex::new(None),
    };
    let number = serial_number();
    lock(&SESSIONS).insert(number, Arc::new(session));
    ptr::without_provenance_mut(number)
}

pub fn find(board: *mut Board) -> Result<Arc<Session>, Failure> {
    if board.is_null() {
        return Err(Failure::null("board"));
    }
    let session = lock(&SESSIONS).get(&board.addr()).cloned();
    session.ok_or_else(|| stale("the board is closed, or does not come from peerlane_open"))
}

pub fn close(board: *mut Board) -> Result<(), Failure> {
    let session = find(board)?;
    session.driven.clear_poison();
    let mut driven = session.drive()?;
    lock(&SESSIONS).remove(&board.addr());
    driven.stream = None;
    Ok(())
}

pub struct Session {
    /// Held throughout a call, however long it waits.
    driven: Mutex<Driven>,
    /// Held briefly, by any thread. Present while there is a stream.
    shared: Mutex<Option<Shared>>,
}

struct Driven {
    board: peerlane::Board,
    stream: Option<LiveStream>,
    /// The number of the latest frame that was lent.
    held: u64,
    /// Whether the stream is more than armed.
    started: bool,
}

pub struct Shared {
    pub counts: Counts,
    pub parameters: Result<Parameters, Failure>,
    bars: [Result<Registers, Failure>; BARS],
    peers: BTreeMap<PeerId, Peer>,
}

impl Shared {
    pub fn registers(&self, bar: u32) -> Result<Registers, Failure> {
        self.bars[usize::from(bar_number(bar)?)].clone()
    }

    pub fn peer(&self, peer: PeerId) -> Result<Peer, Failure> {
        let found = self.peers.get(&peer).cloned();
        found.ok_or_else(|| stale("the peer is not one of this stream's; call peerlane_open_peer"))
    }
}

pub fn bar_number(bar: u32) -> Result<u8, Failure> {
    let number = u8::try_from(bar).ok().filter(|&it| usize::from(it) < BARS);
    number.ok_or_else(|| Failure::bad_input(format!("there is no BAR {bar}; they go from 0 to 5")))
}

impl Driven {
    fn stream(&mut self) -> Result<&mut LiveStream, Failure> {
        self.stream.as_mut().ok_or_else(not_running)
    }

    fn frame(&self, frame: &Frame) -> Result<peerlane::Frame<'_>, Failure> {
        let stream = self.stream.as_ref().filter(|_| frame.loan == self.held);
        stream.and_then(LiveStream::frame).ok_or_else(|| {
            stale(
                "the frame has been released, by peerlane_release, peerlane_next or peerlane_stop",
            )
        })
    }

    fn refuse_if_running(&self) -> Result<(), Failure> {
        let message = "the board has a stream; call peerlane_stop first";
        (self.stream.as_ref()).map_or(Ok(()), |_| Err(Failure(PEERLANE_BUSY, message.into())))
    }
}

impl Session {
    fn drive(&self) -> Result<MutexGuard<'_, Driven>, Failure> {
        self.driven.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Failure(
                PEERLANE_BUSY,
                "another thread is in a call on this board; let that thread make this one".into(),
            ),
            TryLockError::Poisoned(_) => Failure(
                PEERLANE_BUG,
                "Peerlane has panicked in an earlier call; close the board".into(),
            ),
        })
    }

    /// Lets `work` see what any thread may use.
    pub fn shared<T>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        work(lock(&self.shared).as_ref().ok_or_else(not_running)?)
    }

    fn publish(&self, change: impl FnOnce(&mut Shared)) {
        lock(&self.shared).as_mut().map(change);
    }

    pub fn configure(
        &self,
        change: impl FnOnce(&mut peerlane::Board) -> Result<(), Error>,
    ) -> Result<(), Failure> {
        let mut driven = self.drive()?;
        driven.refuse_if_running()?;
        Ok(change(&mut driven.board)?)
    }

    pub fn arm(&self) -> Result<(), Failure> {
        let mut driven = self.drive()?;
        driven.refuse_if_running()?;
        let stream = driven.board.arm()?;
        self.keep(&mut driven, stream);
        Ok(())
    }

    pub fn start(&self) -> Result<(), Failure> {
        let mut driven = self.drive()?;
        if driven.stream.is_none() {
            let stream = driven.board.start()?;
            self.keep(&mut driven, stream);
        } else if driven.started {
            driven.refuse_if_running()?;
        }
        driven.started = true;
        Ok(driven.stream()?.start()?)
    }

    fn keep(&self, driven: &mut Driven, stream: LiveStream) {
        *lock(&self.shared) = Some(Shared {
            counts: stream.counts(),
            parameters: stream.parameters().map_err(Failure::from),
            bars: [0, 1, 2, 3, 4, 5].map(|bar| Ok(stream.registers(bar)?)),
            peers: BTreeMap::new(),
        });
        (driven.stream, driven.started) = (Some(stream), false);
    }

    pub fn next(&self, timeout: Duration) -> Result<Frame, Failure> {
        let mut driven = self.drive()?;
        let number = serial_number() as u64;
        (driven.held, driven.started) = (number, true);
        let stream = driven.stream()?;
        let lend = |frame: peerlane::Frame| Frame {
            data: frame.bytes().as_ptr(),
            size: frame.bytes().len(),
            sequence: frame.sequence(),
            loan: number,
        };
        let result = stream.next(timeout).map(|frame| frame.map(lend));
        self.publish(|shared| shared.counts = stream.counts());
        result?.ok_or_else(|| Failure(PEERLANE_END, "the last frame has been taken".into()))
    }

    pub fn with_frame<T>(
        &self,
        frame: &Frame,
        work: impl FnOnce(peerlane::Frame) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        Ok(work(self.drive()?.frame(frame)?)?)
    }

    /// Blanks `frame` unless it is still in hand.
    pub fn release(&self, frame: &mut Frame) -> Result<(), Failure> {
        let mut driven = self.drive()?;
        driven.frame(&std::mem::replace(frame, Frame::NONE))?;
        let stream = driven.stream()?;
        let result = stream.release();
        self.publish(|shared| shared.counts = stream.counts());
        Ok(result?)
    }

    pub fn open_peer(
        &self,
        address: PciAddress,
        bits: u8,
        memory: Memory,
    ) -> Result<PeerId, Failure> {
        let peer = self.drive()?.stream()?.open_peer(address, bits, memory)?;
        let number = serial_number() as PeerId;
        self.publish(|shared| drop(shared.peers.insert(number, peer)));
        Ok(number)
    }

    pub fn stop(&self) -> Result<Report, Failure> {
        let mut driven = self.drive()?;
        let stream = driven.stream.take().ok_or_else(not_running)?;
        *lock(&self.shared) = None;
        Ok(stream.stop())
    }
}
