//! The streams of Vivado's example design for the QDMA: a generator, a checker and a loopback.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::axi_stream::Burst;
use super::qdma::Packet;
use super::{Fpga, pattern};
use crate::faults::Fault;
use crate::rule::{Checked, require};
use crate::sim::Task;

const QUEUE: u64 = 0x00;
const LENGTH: u64 = 0x04;
const CONTROL: u64 = 0x08;
const CHECKER_CONTROL: u64 = 0x0c;
const VERDICT: u64 = 0x10;
const BEATS: u64 = 0x14;
const MARKER_ANSWERED: u64 = 0x18;
const PACKETS: u64 = 0x20;
const BUFFER_SIZE: u64 = 0x84;
const DROPPED: u64 = 0x88;
const ACCEPTED: u64 = 0x8c;
/// The completions' format, the descriptors' bypass, the user's interrupt, and the reset.
const NOT_MODELLED: [u64; 4] = [0x50, 0x90, 0x94, 0xa0];

/// Bits of the control register.
const LOOPBACK: u32 = 1 << 0;
const START: u32 = 1 << 1;
const MARKER: u32 = 1 << 5;

/// Both patterns advance by whole beats, whatever a packet's length.
const BEAT: usize = 16;
/// The design counts its credits, and loops packets back, in buffers of this size.
const BUFFER: usize = 4096;
/// It multiplies by the low byte of the count alone.
const MOST_PACKETS: u32 = 255;

/// Little-endian 16-bit words that count from 0.
fn counting(first_beat: usize, len: usize) -> Vec<u8> {
    let words = (first_beat * BEAT / 2..).flat_map(|word| (word as u16).to_le_bytes());
    words.take(len).collect()
}

#[derive(Default)]
struct Checker {
    beats: usize,
    has_failed: bool,
}

#[derive(Default)]
pub struct QdmaExample(RefCell<State>);

#[derive(Default)]
struct State {
    registers: BTreeMap<u64, u32>,
    checker: Checker,
    receiver: Option<Task>,
    generator: Option<Task>,
    generated: u64,
    /// What the QDMA had counted when the marker bit was set, and at the latest start.
    markers_before: u64,
    packets_before: [u32; 2],
}

impl QdmaExample {
    pub fn reset(&self) {
        self.0.replace(State {
            registers: [(QUEUE, 1), (LENGTH, 128), (PACKETS, 1), (BUFFER_SIZE, 4096)].into(),
            ..State::default()
        });
    }

    fn get(&self, offset: u64) -> u32 {
        *self.0.borrow().registers.get(&offset).unwrap_or(&0)
    }
}

impl Fpga {
    pub(super) fn read_example(&self, offset: u64) -> u32 {
        let (example, [completed, dropped]) = (&self.example, self.qdma.packet_counts());
        let (value, control) = (example.get(offset), example.get(CONTROL));
        let mut state = example.0.borrow_mut();
        match offset {
            // Reading the verdict clears it, and starts the pattern afresh.
            VERDICT => {
                state.checker = Checker::default();
                state.registers.insert(VERDICT, value & !0xf);
                value
            }
            MARKER_ANSWERED => {
                u32::from(control & MARKER != 0 && self.qdma.markers.get() > state.markers_before)
            }
            ACCEPTED => completed.wrapping_sub(state.packets_before[0]) & 0xff,
            DROPPED => dropped.wrapping_sub(state.packets_before[1]) & 0xff,
            _ => value,
        }
    }

    pub(super) fn write_example(self: &Rc<Self>, offset: u64, value: u32) -> Checked {
        let is_modelled = match offset {
            CONTROL => value & !(LOOPBACK | START | MARKER) == 0,
            _ => value == 0 || !NOT_MODELLED.contains(&offset),
        };
        require!(
            is_modelled,
            "not modelled",
            "{value:#x} at offset {offset:#x} of the example design"
        );
        let had_marker = self.example.get(CONTROL) & MARKER != 0;
        let kept = match offset {
            CHECKER_CONTROL if value & 1 != 0 => {
                self.read_example(VERDICT);
                return Ok(());
            }
            QUEUE | PACKETS => 0x7ff,
            LENGTH | BUFFER_SIZE => 0xffff,
            CONTROL => !START,
            // The completions' contents, and two words of scratch.
            0x30..=0x4c | 0x60 | 0x64 => !0,
            _ => return Ok(()),
        };
        let mut state = self.example.0.borrow_mut();
        state.registers.insert(offset, value & kept);
        if !had_marker {
            state.markers_before = self.qdma.markers.get();
        }
        // A start goes unheard while a burst is under way.
        if offset == CONTROL && value & START != 0 && state.generator.is_none() {
            state.packets_before = self.qdma.packet_counts();
            state.generator = Some(self.sim().start(Rc::clone(self).generate()));
        }
        self.changed.notify();
        Ok(())
    }

    /// The marker bit makes markers of all the packets that are still to come.
    async fn generate(self: Rc<Self>) -> Checked {
        let example = &self.example;
        let (len, packets) = (example.get(LENGTH) as usize, example.get(PACKETS));
        require!(
            len > 0 && (1..=MOST_PACKETS).contains(&packets),
            "design register",
            "the generator was started for {packets} packets of {len} bytes"
        );
        let is_short = len < example.get(BUFFER_SIZE) as usize;
        let credits = if is_short { 1 } else { len.div_ceil(BUFFER) };
        for index in 0..packets as usize {
            let may_send = || self.has_credit(example.get(QUEUE), len);
            self.changed.until(may_send).await;
            let (queue, is_marker) = (example.get(QUEUE), example.get(CONTROL) & MARKER != 0);
            let buffers = self.buffers_for(queue, len);
            require!(
                buffers == credits,
                "design register",
                "the generator counts {credits} credits for a packet of {len} bytes, which takes {buffers} buffers"
            );
            let mut data = counting(index * len.div_ceil(BEAT), len);
            if !is_marker {
                self.spoil_if_asked(&mut data);
            }
            self.send_packet(Packet {
                queue,
                data,
                is_marker,
            })
            .await;
        }
        example.0.borrow_mut().generator.take();
        Ok(())
    }

    fn spoil_if_asked(&self, packet: &mut [u8]) {
        let mut state = self.example.0.borrow_mut();
        let is_hit = self.dma.fabric.strikes(Fault::FlippedBit).is_some();
        if is_hit || self.options.flip_camera == Some(state.generated) {
            pattern::damage(packet, self.options.flip_byte);
        }
        state.generated += 1;
    }

    /// The design takes every packet from the host, from when the QDMA is first used.
    pub(super) fn listen_to_queues(self: &Rc<Self>) {
        let fpga = Rc::clone(self);
        let listen = async move {
            loop {
                let packet = fpga.qdma.to_design.receive(None, usize::MAX).await;
                if fpga.example.get(CONTROL) & LOOPBACK == 0 {
                    fpga.check_pattern(&packet);
                } else {
                    fpga.loop_back(packet).await?;
                }
            }
        };
        let receiver = &mut self.example.0.borrow_mut().receiver;
        receiver.get_or_insert_with(|| self.sim().start(listen));
    }

    fn check_pattern(&self, packet: &Burst) {
        let State {
            registers, checker, ..
        } = &mut *self.example.0.borrow_mut();
        checker.has_failed |= packet.data != counting(checker.beats, packet.data.len());
        checker.beats += packet.data.len().div_ceil(BEAT);
        let verdict = if checker.has_failed { 1 << 2 } else { 1 };
        registers.insert(VERDICT, packet.queue << 4 | verdict);
        registers.insert(BEATS, checker.beats as u32);
    }

    /// To the queue of the same number, with or without buffers there.
    async fn loop_back(&self, packet: Burst) -> Checked {
        let (len, stated) = (packet.data.len(), packet.metadata as usize >> 16);
        require!(
            len == stated && len <= BUFFER,
            "QDMA descriptor",
            "the loopback got {len} bytes with {stated} in bits 31:16, which must agree and be at most {BUFFER}"
        );
        self.send_packet(Packet {
            queue: packet.queue,
            data: packet.data,
            is_marker: false,
        })
        .await;
        Ok(())
    }
}
