//! A record of all that the GPU receives, one event on each line, in hexadecimal.

use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;

use super::Gpu;
use super::queue::{Packet, Then};
use crate::Options;
use crate::rule::{Checked, broken};

pub struct Trace {
    file: Option<std::io::Result<File>>,
}

impl Trace {
    pub fn new(options: &Options) -> Self {
        let file = options.trace.as_ref().map(File::create);
        Self { file }
    }

    fn record(&self, event: Arguments) -> Checked {
        let unwritable = |error: &std::io::Error| broken!("trace", "cannot write it: {error}");
        let Some(file) = &self.file else {
            return Ok(());
        };
        let mut file = file.as_ref().map_err(unwritable)?;
        file.write_all(format!("{event}\n").as_bytes())
            .map_err(|error| unwritable(&error))
    }
}

impl Gpu {
    pub(super) fn trace_write(&self, bar: usize, offset: u64, data: &[u8]) -> Checked {
        self.trace
            .record(format_args!("bar {bar} {offset:x} {data:x?}"))
    }

    pub(super) fn trace_config(&self, offset: usize, value: u32) -> Checked {
        self.trace
            .record(format_args!("config {offset:x} {value:x}"))
    }

    pub(super) fn trace_read(&self, vmid: u32, address: u64, data: &[u8]) -> Checked {
        self.trace
            .record(format_args!("read {vmid} {address:x} {data:x?}"))
    }

    pub(super) fn trace_packet(&self, packet: Packet, words: &[u32], _: &Then) -> Checked {
        self.trace
            .record(format_args!("packet {:?} {words:x?}", packet.engine))
    }
}
