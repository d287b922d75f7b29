//! What helps with a kernel's faults: its `printf`, and the step that is to blame for an error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use compute::Printed;
use pcie::Mapping;
use ring::Traces;

use crate::error::Error;
use crate::worker::Worker;

const PRINT_INTERVAL: Duration = Duration::from_millis(10);

/// Dropping it prints what is left.
pub struct Debugger {
    traces: Traces,
    _printer: Option<Worker>,
}

/// To standard error, since standard output may carry frames.
fn print(ring: Mapping, stop: &AtomicBool) -> Result<(), Error> {
    let mut printed = Printed::new(ring);
    loop {
        let is_last = stop.load(Ordering::Acquire);
        let _ = io::stderr().write_all(config::printable(printed.take()?).as_bytes());
        if is_last {
            return Ok(());
        }
        sleep(PRINT_INTERVAL);
    }
}

impl Debugger {
    pub fn start(traces: Traces) -> Result<Self, Error> {
        let printer = |ring| Worker::new(move |stop, _| print(ring, stop));
        let mut printer = traces.printed.clone().map(printer);
        printer.iter_mut().try_for_each(|it| it.start(None))?;
        Ok(Self {
            traces,
            _printer: printer,
        })
    }

    pub fn blame(&self, error: Error) -> Error {
        let Error::Gpu(cause) = error else {
            return error;
        };
        match (self.traces.blame)(&cause) {
            Some(culprit) => Error::Step { culprit, cause },
            None => Error::Gpu(cause),
        }
    }
}
