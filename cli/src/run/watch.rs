//! What goes on beside a run: the progress bar, and the signals that stop it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fs, thread};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use nix::sys::signal::{SigSet, Signal, raise};
use peerlane::stream::Counts;

use crate::outcome::Failure;

/// Whether SIGHUP is still to end the program: it is neither held for `--params`, nor under `nohup`.
fn ends_on_hang_up() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let masks =
        (status.lines()).filter_map(|it| it.strip_prefix("SigBlk:").or(it.strip_prefix("SigIgn:")));
    // It is the lowest bit.
    !masks
        .into_iter()
        .any(|it| u128::from_str_radix(it.trim(), 16).is_ok_and(|it| it & 1 == 1))
}

/// From now on Ctrl-C, SIGTERM and SIGHUP only fill the cell.
pub fn catch_stop_signals() -> Result<Arc<OnceLock<Signal>>, Failure> {
    catch_once(Arc::new(true.into()))
}

/// Until it `is_armed`, they still end the program, which may be waiting for a named pipe.
fn catch_once(is_armed: Arc<AtomicBool>) -> Result<Arc<OnceLock<Signal>>, Failure> {
    let hang_up = ends_on_hang_up().then_some(Signal::SIGHUP);
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM].into_iter().chain(hang_up));
    signals.thread_block().map_err(Failure::run)?;
    let caught = Arc::new(OnceLock::new());
    let cell = Arc::clone(&caught);
    let wait = move || {
        let signal = signals.wait()?;
        let _ = cell.set(signal);
        match is_armed.load(Ordering::Relaxed) {
            true => Ok(()),
            false => signals.thread_unblock().and_then(|()| raise(signal)),
        }
    };
    thread::Builder::new().spawn(wait).map_err(Failure::run)?;
    Ok(caught)
}

pub struct Watch {
    signal: Arc<OnceLock<Signal>>,
    is_armed: Arc<AtomicBool>,
    /// Draws on stderr, and only if that is a terminal.
    bar: ProgressBar,
    shown: Option<Counts>,
}

impl Watch {
    pub fn start(frames: Option<u64>) -> Result<Self, Failure> {
        let is_armed = Arc::default();
        let signal = catch_once(Arc::clone(&is_armed))?;
        let template = match frames {
            Some(_) => "{wide_bar} {pos}/{len} frames, {msg}",
            None => "{pos} frames, {msg} (Ctrl-C stops)",
        };
        let style = ProgressStyle::with_template(template).map_err(Failure::run)?;
        // A serial console is slow, and the stream waits while we write to it.
        let target = ProgressDrawTarget::stderr_with_hz(5);
        let bar = ProgressBar::with_draw_target(frames, target).with_style(style);
        Ok(Self {
            signal,
            is_armed,
            bar,
            shown: None,
        })
    }

    /// From now on the signals only make [`look`](Self::look) break.
    pub fn arm(&self) {
        self.is_armed.store(true, Ordering::Relaxed);
    }

    pub fn look(&mut self, counts: Counts) -> ControlFlow<()> {
        if self.shown.replace(counts) != Some(counts) && !self.bar.is_hidden() {
            let Counts { lost, corrupt, .. } = counts;
            self.bar
                .set_message(format!("{lost} lost, {corrupt} corrupt"));
            self.bar.set_position(counts.frames);
        }
        match self.signal.get() {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    /// Clears the bar, and names the signal that came, if one did.
    pub fn end(self) -> Option<&'static str> {
        self.bar.finish_and_clear();
        if self.signal.get() == Some(&Signal::SIGHUP) {
            log::info!("SIGHUP ended the run, which has no --params to read again");
            peerlane::health::trip();
        }
        self.signal.get().map(|signal| signal.as_str())
    }
}
