//! The user logic: a camera and an output. It is an ordinary design, with no idea who reads it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};

use super::{Fpga, pattern};
use crate::pieces;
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
const END: u64 = 0x80;

const THROUGH_MEMORY: u32 = 1;
const THROUGH_STREAM: u32 = 3;
/// The rate of either end, unless the camera has a period.
const BYTES_PER_NANOSECOND: u64 = 2;
const FIFO_FRAMES: u64 = 2;

#[derive(Default)]
pub struct Design {
    registers: [Cell<u32>; END as usize / 4],
    camera: RefCell<Option<Task>>,
    output: RefCell<Option<Task>>,
    frames: Counter,
    received: Counter,
    good: Counter,
    bad: Counter,
}

impl Design {
    fn get(&self, offset: u64) -> u32 {
        self.registers[offset as usize / 4].get()
    }

    fn set(&self, offset: u64, value: u32) {
        self.registers[offset as usize / 4].set(value);
    }

    fn count(&self, offset: u64) {
        self.set(offset, self.get(offset).wrapping_add(1));
    }

    pub fn reset(&self, camera_fps: Option<u64>) {
        self.camera.take();
        self.output.take();
        self.registers.iter().for_each(|register| register.set(0));
        self.set(ID, 0x4341_4d31);
        self.set(CAMERA + PACKET, 4096);
        self.set(
            CAMERA + PERIOD,
            camera_fps.map_or(0, |fps| (1_000_000_000 / fps) as u32),
        );
    }

    pub fn read(&self, offset: u64) -> u32 {
        if offset < END { self.get(offset) } else { 0 }
    }

    pub fn report(&self, report: &mut Value) {
        report["camera"] = json!({ "frames": self.frames });
        report["output"] = json!({ "good": self.good, "bad": self.bad });
    }
}

/// One end's settings, latched when it starts.
#[derive(Clone, Copy)]
struct Settings {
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
        self.base + number % u64::from(self.buffers) * self.stride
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
            settable || offset == SCRATCH,
            "design register",
            "offset {offset:#x} of the design's registers cannot be written"
        );
        self.design.set(offset, value);
        if offset == end + CONTROL {
            let task = if end == CAMERA {
                &self.design.camera
            } else {
                &self.design.output
            };
            task.take();
            if end == CAMERA {
                self.qdma.outgoing.take();
            }
            if value != 0 {
                task.replace(Some(self.start(end, value)?));
            }
        }
        self.changed.notify();
        Ok(())
    }

    fn start(self: &Rc<Self>, end: u64, mode: u32) -> Checked<Task> {
        let get = |register| self.design.get(end + register);
        let settings = Settings {
            len: get(BYTES) as usize,
            period: get(PERIOD).into(),
            base: get(BASE).into(),
            stride: get(STRIDE).into(),
            buffers: get(BUFFERS),
            queue: get(QUEUE),
            packet: get(PACKET) as usize,
        };
        require!(
            (4..=super::MEMORY as usize).contains(&settings.len),
            "design register",
            "started with frames of {} bytes",
            settings.len
        );
        if mode == THROUGH_MEMORY {
            require!(
                settings.buffers > 0 && settings.stride >= settings.len as u64,
                "design register",
                "started with {} buffers of {} bytes for frames of {}",
                settings.buffers,
                settings.stride,
                settings.len
            );
            self.memory.check(
                settings.buffer(u64::from(settings.buffers) - 1),
                settings.len,
            )?;
        }
        for counter in [CARD_COUNT, HOST_COUNT, FAULTS] {
            self.design.set(end + counter, 0);
        }
        let (sim, fpga) = (self.sim(), Rc::clone(self));
        match (end, mode) {
            (CAMERA, THROUGH_MEMORY) => Ok(sim.start(fpga.film_into_memory(settings))),
            (CAMERA, THROUGH_STREAM) if (1..=0xffff).contains(&settings.packet) => {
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

    fn expose(&self, number: u64, len: usize) -> Vec<u8> {
        let mut frame = pattern::frame(number, len);
        if self.options.flip_camera == Some(number) {
            pattern::damage(&mut frame, self.options.flip_byte);
        }
        self.design.frames.add(1);
        frame
    }

    async fn film_into_memory(self: Rc<Self>, settings: Settings) -> Checked {
        let unread = || {
            self.design
                .get(CAMERA + CARD_COUNT)
                .wrapping_sub(self.design.get(CAMERA + HOST_COUNT))
        };
        let duration = settings.period.max(settings.frame_time());
        for number in 0.. {
            self.changed
                .until(|| settings.period != 0 || unread() < settings.buffers)
                .await;
            let (frame, start) = (self.expose(number, settings.len), self.sim().now());
            // A frame arrives bit by bit, so a reader that is overtaken gets a torn one.
            for (at, part) in pieces(settings.buffer(number), settings.len, 32 << 10) {
                self.memory.write(at, &frame[part.clone()])?;
                self.sim()
                    .sleep_until(start + duration * part.end as u64 / settings.len as u64)
                    .await;
            }
            self.design.count(CAMERA + CARD_COUNT);
        }
        Ok(())
    }

    async fn film_into_stream(self: Rc<Self>, settings: Settings) -> Checked {
        let fifo = RefCell::new(std::collections::VecDeque::new());
        let has_room = || (fifo.borrow().len() as u64) < FIFO_FRAMES;
        let film = async {
            for number in 0.. {
                self.changed
                    .until(|| settings.period != 0 || has_room())
                    .await;
                self.sim()
                    .sleep(settings.period.max(settings.frame_time()))
                    .await;
                if has_room() {
                    fifo.borrow_mut().push_back(number);
                    self.changed.notify();
                } else {
                    self.design.count(CAMERA + FAULTS);
                }
            }
        };
        let send = async {
            loop {
                let number = self
                    .changed
                    .wait_for(|| fifo.borrow().front().copied())
                    .await;
                for packet in self.expose(number, settings.len).chunks(settings.packet) {
                    self.send_packet(settings.queue, packet).await;
                }
                fifo.borrow_mut().pop_front();
                self.design.count(CAMERA + CARD_COUNT);
                self.changed.notify();
            }
        };
        futures::future::join(film, send).await;
        Ok(())
    }

    async fn show_from_memory(self: Rc<Self>, settings: Settings) -> Checked {
        let mut earliest = 0;
        for number in 0.. {
            self.changed
                .until(|| self.design.get(OUTPUT + HOST_COUNT) != number as u32)
                .await;
            // The frame must be whole from the moment it is announced until it is taken.
            let announced = self.memory.read(settings.buffer(number), settings.len)?;
            self.sim().sleep(settings.frame_time()).await;
            let steady = announced == self.memory.read(settings.buffer(number), settings.len)?;
            self.judge(announced, steady, &mut earliest);
        }
        Ok(())
    }

    async fn show_from_stream(self: Rc<Self>, settings: Settings) -> Checked {
        let (mut earliest, mut frame) = (0, Vec::new());
        loop {
            frame.extend(self.receive_packet(settings.queue).await);
            while frame.len() >= settings.len {
                let rest = frame.split_off(settings.len);
                self.judge(std::mem::replace(&mut frame, rest), true, &mut earliest);
            }
        }
    }

    fn judge(&self, mut frame: Vec<u8>, steady: bool, earliest: &mut u64) {
        if self.options.flip_output == Some(self.design.received.add(1)) {
            pattern::damage(&mut frame, self.options.flip_byte);
        }
        if let Some(number) = pattern::identify(&frame, *earliest).filter(|_| steady) {
            *earliest = number + 1;
            self.design.good.add(1);
        } else {
            self.design.count(OUTPUT + FAULTS);
            self.design.bad.add(1);
        }
        self.design.count(OUTPUT + CARD_COUNT);
    }
}
