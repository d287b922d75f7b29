//! What the camera and the output do once they run.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::{ANY_CONTENTS, CAMERA, CARD_COUNT, CHECKSUM, FAULTS, HOST_COUNT, OUTPUT, Settings};
use crate::faults::Fault;
use crate::fpga::axi_stream::Burst;
use crate::fpga::qdma::Packet;
use crate::fpga::{Fpga, Way, pattern};
use crate::pieces;
use crate::rule::Checked;
use crate::sim::Nanos;

const FIFO_FRAMES: u64 = 2;

impl Fpga {
    fn expose(&self, number: u64, len: usize) -> Vec<u8> {
        let mut frame = self.options.scene.frame(number, len);
        let is_hit = self.dma.fabric.strikes(Fault::FlippedBit).is_some();
        if is_hit || self.options.flip_camera == Some(number) {
            pattern::damage(&mut frame, self.options.flip_byte);
        }
        self.design.frames.add(1);
        frame
    }

    pub(super) async fn film_into_memory(self: Rc<Self>, settings: Settings) -> Checked {
        let unread = || {
            self.design
                .get(CAMERA + CARD_COUNT)
                .wrapping_sub(self.design.get(CAMERA + HOST_COUNT))
        };
        let duration = settings.period.max(settings.frame_time());
        for number in 0.. {
            self.sim().sleep(self.options.pause_before(number)).await;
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
            self.dma
                .fabric
                .round_trips
                .frame_ready(number, self.sim().now());
            self.design.count(CAMERA + CARD_COUNT);
        }
        Ok(())
    }

    pub(super) async fn film_into_stream(self: Rc<Self>, settings: Settings) -> Checked {
        let channel = self
            .bitstream
            .xdma()
            .map(|_| self.xdma.stream(Way::ToHost, settings.queue));
        let channel = channel.transpose()?;
        let fifo = RefCell::new(VecDeque::new());
        let has_room = || (fifo.borrow().len() as u64) < FIFO_FRAMES;
        let film = async {
            for number in 0.. {
                self.sim().sleep(self.options.pause_before(number)).await;
                self.changed
                    .until(|| settings.period != 0 || has_room())
                    .await;
                self.sim()
                    .sleep(settings.period.max(settings.frame_time()))
                    .await;
                if has_room() {
                    fifo.borrow_mut().push_back(number);
                    self.dma
                        .fabric
                        .round_trips
                        .frame_ready(number, self.sim().now());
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
                    if let Some(channel) = &channel {
                        channel
                            .send(Burst {
                                queue: settings.queue,
                                data: packet.to_vec(),
                                ends_packet: true,
                                ..Burst::default()
                            })
                            .await;
                        continue;
                    }
                    let may_send = || {
                        self.options.ignores_credits
                            || self.has_credit(settings.queue, packet.len())
                    };
                    self.changed.until(may_send).await;
                    self.send_packet(Packet {
                        queue: settings.queue,
                        data: packet.to_vec(),
                        is_marker: false,
                    })
                    .await;
                }
                fifo.borrow_mut().pop_front();
                self.design.count(CAMERA + CARD_COUNT);
                self.changed.notify();
            }
        };
        futures::future::join(film, send).await;
        Ok(())
    }

    pub(super) async fn show_from_memory(self: Rc<Self>, settings: Settings) -> Checked {
        let mut earliest = 0;
        for number in 0.. {
            self.changed
                .until(|| self.design.get(OUTPUT + HOST_COUNT) != (settings.first + number) as u32)
                .await;
            // The frame must be whole from the moment it is announced until it is taken.
            let announced = self.memory.read(settings.buffer(number), settings.len)?;
            let arrived = self.sim().now();
            self.dma.fabric.pause_output().await;
            self.sim().sleep(settings.frame_time()).await;
            let steady = announced == self.memory.read(settings.buffer(number), settings.len)?;
            self.judge(announced, steady, arrived, &mut earliest);
        }
        Ok(())
    }

    pub(super) async fn show_from_stream(self: Rc<Self>, settings: Settings) -> Checked {
        let stream = match self.bitstream.xdma() {
            Some(_) => self.xdma.stream(Way::ToCard, settings.queue)?,
            None => Rc::clone(&self.qdma.to_design),
        };
        // The frame so far, and how much of that is spoilt or comes before what is.
        let (mut earliest, mut frame, mut spoilt) = (0, Vec::new(), 0);
        loop {
            self.dma.fabric.pause_output().await;
            let burst = stream.receive(Some(settings.queue), usize::MAX).await;
            frame.extend(burst.data);
            if burst.has_error {
                spoilt = frame.len();
            }
            while frame.len() >= settings.len {
                let rest = frame.split_off(settings.len);
                let whole = std::mem::replace(&mut frame, rest);
                if spoilt == 0 {
                    self.judge(whole, true, self.sim().now(), &mut earliest);
                } else {
                    self.design.count(OUTPUT + FAULTS);
                    self.design.count(OUTPUT + CARD_COUNT);
                    spoilt = spoilt.saturating_sub(settings.len);
                }
            }
        }
    }

    fn judge(&self, mut frame: Vec<u8>, steady: bool, arrived: Nanos, earliest: &mut u64) {
        if self.options.flip_output == Some(self.design.received.add(1)) {
            pattern::damage(&mut frame, self.options.flip_byte);
        }
        let takes_any = self.design.get(ANY_CONTENTS) != 0;
        let is_good = steady && (takes_any || self.options.scene.follows(&frame, earliest));
        self.design.verdicts.add(&frame, steady, is_good);
        let number = (is_good && !takes_any).then(|| *earliest - 1);
        self.dma.fabric.round_trips.result_arrived(number, arrived);
        if !is_good {
            self.design.count(OUTPUT + FAULTS);
        }
        self.dma.fabric.drive.take(&frame, self.sim().now());
        let checksum = self.design.get(CHECKSUM).wrapping_add(pattern::sum(&frame));
        self.design.set(CHECKSUM, checksum);
        self.design.count(OUTPUT + CARD_COUNT);
        self.dma.fabric.attention.frame_shown();
    }
}
