//! Whole runs with the FPGA as a peer, but without the design, whose frames might never change.
//!
//! The source and the sink share their buffers, in `direct.scratch`, and their counter, which is the
//! QDMA's scratch register. The source counts from -1, so acknowledging an output announces an input.

use std::num::NonZeroU32;

use config::design::{
    CardMemory, MAX_QUEUES, Mode, Port, Register, RegisterMap, RegisterWrite, Step, Value,
};
use config::{Config, Route, SafeFrame};
use fpga_xilinx::Variant;
use pcie::Size;
use peerlane::{Bitstream, Kind};

use super::fpga::{SCRATCH_WORD, engine, lost_word};
use super::kernel::{self, FRAME, PATIENCE, Task};
use super::options::{Options, Watch};
use super::path::Reachable;
use super::record::{Checked, Halt, Notes};

/// So many buffers, and after how many frames an output then comes back. Here it is read at once.
const STREAM_BUFFERS: (u32, u64) = (2, 1);
/// These give the rings 72 entries, which is neither a power of two nor a size of Xilinx's.
const LOOP_BUFFERS: (u32, u64) = (3, 3);
/// Enough to go round those rings.
const LEAST_PUSHED_FRAMES: u64 = 80;

/// They leave out the first word of the scratch memory, which a route keeps for itself.
fn buffers(config: &Config, count: u32) -> Option<Mode> {
    let start = config.direct.scratch?.checked_add(FRAME.0)?;
    CardMemory::new(start, NonZeroU32::new(count)?, FRAME).map(Mode::MemoryMapped)
}

/// The user's, with other ends. `None` without scratch memory.
pub fn config(users: &Config) -> Option<Config> {
    let counter = Register::try_from(Size(SCRATCH_WORD as u64)).ok()?;
    let set = |number| RegisterWrite {
        register: counter,
        value: Value::Number(number),
    };
    let is_free =
        |&id: &u16| id != users.scratch_queue() && users.ports().all(|it| it.1.queue != id);
    let source = Port {
        queue: (0..MAX_QUEUES).find(is_free)?,
        mode: buffers(users, STREAM_BUFFERS.0)?,
        free_running: false,
        read_only: true,
        loopback: false,
        registers: RegisterMap {
            // The engine's, once that is known.
            bar: None,
            // The first frames are whatever the memory holds.
            start: vec![Step::Write(set(0))],
            stop: vec![set(u32::MAX)],
            stopped: Vec::new(),
            each_frame: Vec::new(),
            output: None,
            ready: Some(counter),
            acknowledge: None,
            errors: None,
            checksum: None,
            start_clears_counters: false,
            timeout: PATIENCE,
            may_pause: false,
        },
    };
    let sink = Port {
        free_running: true,
        registers: RegisterMap {
            start: Vec::new(),
            stop: Vec::new(),
            ready: None,
            acknowledge: Some(counter),
            start_clears_counters: true,
            ..source.registers.clone()
        },
        ..source.clone()
    };

    let mut config = users.clone();
    config.direct.scratch_queue = Some(users.scratch_queue());
    config.direct.is_loopback = true;
    (config.source, config.sink) = (Some(source), Some(sink));
    (config.stream, config.looping) = Default::default();
    config.looping.attended = users.looping.attended;
    (config.stream.frame_size, config.stream.slots) = (FRAME, Some(1));
    config.stream.safe_frame = SafeFrame::None;
    Some(config)
}

/// With one slot, every frame uses the same VRAM, so a stale cache gives an earlier one.
pub struct Loopback(Config);

impl Loopback {
    pub fn on(
        route: Route,
        cards: &Reachable,
        config: Option<&Config>,
        failed_probes: &[Route],
    ) -> Checked<Self> {
        let not_tried = |why: &str, fix| {
            Halt::ruled_out(format!("no frames of our own were sent, as {why}"), fix)
        };
        let mut config = config.cloned().ok_or_else(|| {
            not_tried(
                "no card memory may be overwritten",
                "add direct.scratch, the address of 4 KiB that the design does not use",
            )
        })?;
        if failed_probes.contains(&route) {
            let why = format!("the probe of {route} failed");
            return Err(not_tried(&why, "see that route's step"));
        }
        let bitstream = Bitstream::open(cards.fpga().address, &config)?;
        let qdma = engine(&bitstream, &config)
            .ok()
            .filter(|it| it.1 != Variant::Xdma);
        if qdma.map(|it| lost_word(&it.0)).transpose()? != Some(None) {
            let why = "they are counted in a QDMA's scratch register";
            return Err(not_tried(why, "see the step fpga-registers"));
        }
        let bar = Some(bitstream.dma_bar()?);
        config.fpga.dma_bar = bar;
        for port in config.source.iter_mut().chain(&mut config.sink) {
            port.registers.bar = bar;
        }
        config.stream.route = route;
        Ok(Self(config))
    }

    pub fn run(
        mut self,
        kind: Kind,
        options: &Options,
        notes: &mut Notes,
        watch: Watch,
    ) -> Checked {
        let (count, lag) = match kind {
            Kind::Stream => STREAM_BUFFERS,
            Kind::Loop => LOOP_BUFFERS,
        };
        let mode = buffers(&self.0, count);
        for port in self.0.source.iter_mut().chain(&mut self.0.sink) {
            port.mode = mode.unwrap_or(port.mode);
        }
        let frames = match (kind, self.0.stream.route) {
            (Kind::Loop, Route::DirectPush) => options.frames.max(LEAST_PUSHED_FRAMES),
            _ => options.frames,
        };
        let task = Task::Check {
            factor: fastrand::u32(..) | 1,
            lag,
            frames,
        };
        let options = peerlane::Options {
            kind,
            frames: Some(frames.saturating_add(lag + 1)),
            ..Default::default()
        };
        let report = kernel::run(task, self.0, options, watch)?;
        kernel::judge(&report, kind, lag, frames, notes)
    }
}
