//! The user logic: a camera and an output. It is an ordinary design, with no idea who reads it.

mod ends;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};

use super::Fpga;
use crate::fabric::drive::Verdicts;
use crate::rule::{Checked, broken, require};
use crate::sim::{Counter, Nanos, Task};

const ID: u64 = 0x00;
const SCRATCH: u64 = 0x04;
/// The two ends have the same registers, at these offsets from their own base.
const CAMERA: u64 = 0x10;
const OUTPUT: u64 = 0x50;
const CONTROL: u64 = 0x00;
const BYTES: u64 = 0x04;
const PERIOD: u64 = 0x08;
const BASE: u64 = 0x0c;
const STRIDE: u64 = 0x10;
const BUFFERS: u64 = 0x14;
/// Frames that the card has finished, and that the host has.
const CARD_COUNT: u64 = 0x18;
const HOST_COUNT: u64 = 0x1c;
const QUEUE: u64 = 0x20;
const PACKET: u64 = 0x24;
/// Frames that the camera dropped, or that the output found bad.
const FAULTS: u64 = 0x28;
/// The output's alone. With 0 a frame is good only if it is one of the camera's.
const ANY_CONTENTS: u64 = 0x7c;
/// Of all the words that the output has taken.
const CHECKSUM: u64 = 0x80;

const THROUGH_MEMORY: u32 = 1;
const THROUGH_STREAM: u32 = 3;
/// The rate of either end, unless the camera has a period.
const BYTES_PER_NANOSECOND: u64 = 2;

#[derive(Default)]
pub struct Design {
    registers: RefCell<BTreeMap<u64, u32>>,
    camera: RefCell<Option<Task>>,
    output: RefCell<Option<Task>>,
    frames: Counter,
    received: Counter,
    verdicts: Verdicts,
}

impl Design {
    fn get(&self, offset: u64) -> u32 {
        self.registers.borrow().get(&offset).copied().unwrap_or(0)
    }

    fn set(&self, offset: u64, value: u32) {
        self.registers.borrow_mut().insert(offset, value);
    }

    fn count(&self, offset: u64) {
        self.set(offset, self.get(offset).wrapping_add(1));
    }

    pub fn reset(&self, camera_fps: Option<u64>) {
        self.camera.take();
        self.output.take();
        self.verdicts.stop();
        self.registers.take();
        self.set(ID, 0x4341_4d31);
        self.set(CAMERA + PACKET, 4096);
        self.set(
            CAMERA + PERIOD,
            camera_fps.map_or(0, |fps| (1_000_000_000 / fps) as u32),
        );
    }

    pub fn read(&self, offset: u64) -> u32 {
        self.get(offset)
    }

    /// In a BAR of their own, nothing answers around the registers.
    pub fn read_alone(&self, offset: u64) -> Checked<u32> {
        let is_in = |end| (end..=end + FAULTS).contains(&offset);
        require!(
            is_in(CAMERA)
                || is_in(OUTPUT)
                || [ID, SCRATCH, ANY_CONTENTS, CHECKSUM].contains(&offset),
            "design register",
            "nothing answers a read at offset {offset:#x} of the design's BAR, which hangs the card"
        );
        Ok(self.get(offset))
    }

    pub fn is_filming(&self) -> bool {
        self.camera.borrow().is_some()
    }

    pub fn is_showing(&self) -> bool {
        self.output.borrow().is_some()
    }

    pub fn judged(&self) -> [u64; 2] {
        self.verdicts.counts()
    }

    pub fn report(&self, report: &mut Value) {
        report["camera"] = json!({ "frames": self.frames });
        report["output"] = self.verdicts.report();
        report["output_checksum"] = json!(self.get(CHECKSUM));
    }
}

/// One end's settings, latched when it starts.
#[derive(Clone, Copy)]
struct Settings {
    /// What the card counts its first frame as.
    first: u64,
    len: usize,
    period: Nanos,
    base: u64,
    stride: u64,
    buffers: u32,
    queue: u32,
    packet: usize,
}

impl Settings {
    fn buffer(self, number: u64) -> u64 {
        self.base + (self.first + number) % u64::from(self.buffers) * self.stride
    }

    fn frame_time(self) -> Nanos {
        1 + self.len as u64 / BYTES_PER_NANOSECOND
    }
}

impl Fpga {
    pub(super) fn write_design(self: &Rc<Self>, offset: u64, value: u32) -> Checked {
        let end = if offset < OUTPUT { CAMERA } else { OUTPUT };
        let settable = matches!(offset.wrapping_sub(end), CONTROL..=BUFFERS | HOST_COUNT..=PACKET);
        require!(
            settable || [SCRATCH, ANY_CONTENTS].contains(&offset),
            "design register",
            "offset {offset:#x} of the design's registers cannot be written"
        );
        self.design.set(offset, value);
        if offset == SCRATCH {
            self.dma.fabric.drive.mark(self.sim().now());
        }
        if offset == end + CONTROL {
            let task = if end == CAMERA {
                &self.design.camera
            } else {
                &self.design.output
            };
            task.take();
            let (drive, now) = (&self.dma.fabric.drive, self.sim().now());
            if end == CAMERA {
                drive.enable_source(value != 0, now);
            } else {
                self.design.verdicts.stop();
                drive.enable(value != 0, now);
            }
            if value != 0 {
                task.replace(Some(self.start(end, value)?));
            } else if let Some(first) = self.options.counters_from {
                self.set_counters(end, first as u32);
            }
        }
        self.changed.notify();
        Ok(())
    }

    fn set_counters(&self, end: u64, value: u32) {
        for counter in [CARD_COUNT, HOST_COUNT, FAULTS] {
            self.design.set(end + counter, value);
        }
        if end == OUTPUT {
            self.design.set(CHECKSUM, value);
        }
    }

    fn start(self: &Rc<Self>, end: u64, mode: u32) -> Checked<Task> {
        if self.options.counters_from.is_none() {
            self.set_counters(end, 0);
        }
        let get = |register| self.design.get(end + register);
        let settings = Settings {
            first: get(CARD_COUNT).into(),
            len: get(BYTES) as usize,
            period: get(PERIOD).into(),
            base: get(BASE).into(),
            stride: get(STRIDE).into(),
            buffers: get(BUFFERS),
            queue: get(QUEUE),
            packet: get(PACKET) as usize,
        };
        require!(
            (4..=self.bitstream.memory_size() as usize).contains(&settings.len),
            "design register",
            "started with frames of {} bytes",
            settings.len
        );
        if end == CAMERA {
            self.options.scene.check_frame_size(settings.len)?;
            self.dma.fabric.round_trips.restart();
        }
        if mode == THROUGH_MEMORY {
            require!(
                settings.buffers > 0 && settings.stride >= settings.len as u64,
                "design register",
                "started with {} buffers of {} bytes for frames of {}",
                settings.buffers,
                settings.stride,
                settings.len
            );
            let last = settings.base + u64::from(settings.buffers - 1) * settings.stride;
            self.memory.check(last, settings.len)?;
        }
        let longest_packet = self.bitstream.xdma().map_or(0xffff, |_| usize::MAX);
        let (sim, fpga) = (self.sim(), Rc::clone(self));
        match (end, mode) {
            (CAMERA, THROUGH_MEMORY) => Ok(sim.start(fpga.film_into_memory(settings))),
            (CAMERA, THROUGH_STREAM) if (1..=longest_packet).contains(&settings.packet) => {
                Ok(sim.start(fpga.film_into_stream(settings)))
            }
            (OUTPUT, THROUGH_MEMORY) => Ok(sim.start(fpga.show_from_memory(settings))),
            (OUTPUT, THROUGH_STREAM) => Ok(sim.start(fpga.show_from_stream(settings))),
            _ => Err(broken!(
                "design register",
                "control value {mode}, with packets of {} bytes",
                settings.packet
            )),
        }
    }
}
