//! What goes on beside a run: the progress bar, and the signals that stop it.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::thread;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use nix::sys::signal::{SigSet, Signal};
use peerlane::stream::Counts;

use crate::outcome::Failure;

/// From now on Ctrl-C and SIGTERM only fill the cell.
pub fn catch_stop_signals() -> Result<Arc<OnceLock<Signal>>, Failure> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block().map_err(Failure::run)?;
    let caught = Arc::new(OnceLock::new());
    let cell = Arc::clone(&caught);
    let wait = move || signals.wait().map(|signal| cell.set(signal));
    thread::Builder::new().spawn(wait).map_err(Failure::run)?;
    Ok(caught)
}

pub struct Watch {
    signal: Arc<OnceLock<Signal>>,
    /// Draws on stderr, and only if that is a terminal.
    bar: ProgressBar,
    shown: Option<Counts>,
}

impl Watch {
    /// From now on Ctrl-C and SIGTERM only make [`look`](Self::look) break.
    pub fn start(frames: Option<u64>) -> Result<Self, Failure> {
        let signal = catch_stop_signals()?;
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
            bar,
            shown: None,
        })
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
        self.signal.get().map(|signal| signal.as_str())
    }
}
