//! The notifications of sd_notify(3).

use std::io::{self, Cursor, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, process};

use super::state::Run;

const LONGEST_SILENCE: Duration = Duration::from_secs(1);

static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// Has this process's later streams and loops speak to systemd, if it started the process.
///
/// Each says `READY=1` as it starts, and `WATCHDOG=1` only while it is
/// [healthy](super::State::is_healthy). Leave this out if your program feeds the watchdog itself.
pub fn feed_watchdog() {
    IS_WANTED.store(true, Ordering::Relaxed);
}

pub struct Systemd {
    socket: UnixDatagram,
    address: SocketAddr,
    /// Whether the watchdog is on, and is this process's.
    feeds: bool,
    interval: Duration,
    next: Instant,
}

fn number(variable: &str) -> Option<u64> {
    env::var(variable).ok()?.parse().ok()
}

impl Systemd {
    pub fn connect() -> Option<Self> {
        let name = env::var_os("NOTIFY_SOCKET").filter(|_| IS_WANTED.load(Ordering::Relaxed))?;
        let is_ours = number("WATCHDOG_PID").is_none_or(|pid| pid == u64::from(process::id()));
        let watchdog = number("WATCHDOG_USEC").filter(|_| is_ours);
        let connect = || {
            let address = match name.as_bytes().strip_prefix(b"@") {
                Some(name) => SocketAddr::from_abstract_name(name)?,
                None => SocketAddr::from_pathname(&name)?,
            };
            let socket = UnixDatagram::unbound()?;
            // A manager that is slow to read must not hold up a frame.
            socket.set_nonblocking(true)?;
            socket.send_to_addr(b"READY=1", &address)?;
            io::Result::Ok((socket, address))
        };
        let (socket, address) = connect()
            .inspect_err(|cause| log::warn!("cannot notify systemd at {}: {cause}", name.display()))
            .ok()?;
        let quarter = watchdog.map_or(Duration::MAX, |limit| Duration::from_micros(limit / 4));
        Some(Self {
            socket,
            address,
            feeds: watchdog.is_some(),
            interval: quarter.min(LONGEST_SILENCE),
            next: Instant::now(),
        })
    }

    /// One that cannot be sent is sent at the next tick.
    pub fn tell(&mut self, run: &Run, now: Instant) {
        if now >= self.next && self.send(run).is_ok() {
            self.next = now + self.interval;
        }
    }

    fn send(&self, run: &Run) -> io::Result<usize> {
        let mut text = Cursor::new([0; 160]);
        write!(
            text,
            "STATUS={}: {} frames, {} lost, {} corrupt",
            run.state, run.frames, run.lost, run.corrupt
        )?;
        if self.feeds && run.state.is_healthy() {
            text.write_all(b"\nWATCHDOG=1")?;
        }
        let len = usize::try_from(text.position()).unwrap_or(0);
        self.socket
            .send_to_addr(&text.get_ref()[..len], &self.address)
    }
}
