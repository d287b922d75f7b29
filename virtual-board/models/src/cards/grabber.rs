//! A frame grabber: the producer of a ring.

use std::rc::Rc;

use serde_json::{Value, json};

use super::{CONTROL, Core, EMPTY, FULL, Ring};
use crate::fabric::{Card, Dma};
use crate::rule::Checked;
use crate::sim::{Counter, Nanos};
use crate::{Options, bytes};

/// In nanoseconds. With 0 it waits for room.
const PERIOD: u64 = 0x20;
/// Its frame counter has only 32 bits.
const FIRST_SEQUENCE: u64 = 0x24;
const WRITABLE: u64 = 0x28;

/// What `early-flag` holds back, and for how long.
const LATE_BYTES: usize = 256;
const LATE_BY: Nanos = 200_000;

pub struct Grabber {
    core: Core,
    options: Options,
    frames: Counter,
    dropped: Counter,
}

impl Grabber {
    pub fn new(dma: Dma, options: &Options) -> Rc<Self> {
        Rc::new(Self {
            core: Core::new("the grabber", dma),
            options: options.clone(),
            frames: Counter::default(),
            dropped: Counter::default(),
        })
    }

    async fn film(self: Rc<Self>, ring: Ring) -> Checked {
        let (sim, period) = (self.core.sim(), Nanos::from(self.core.get(PERIOD)));
        let (mut index, mut due) = (0, sim.now());
        for number in 0.. {
            due += self.options.pause_before(number) + period.max(ring.frame_time());
            sim.sleep_until(due).await;
            if period == 0 {
                self.core.wait_for(ring, index, EMPTY).await?;
                due = sim.now();
            } else if self.core.flag(ring, index).await? == FULL {
                self.dropped.add(1);
                continue;
            }
            self.deliver(ring, index, number).await?;
            self.frames.add(1);
            index += 1;
        }
        Ok(())
    }

    async fn deliver(&self, ring: Ring, index: u64, number: u64) -> Checked {
        let dma = &self.core.dma;
        let unwrapped = u64::from(self.core.get(FIRST_SEQUENCE)) + number;
        dma.fabric
            .round_trips
            .frame_ready(unwrapped, self.core.sim().now());
        let frame = self.options.scene.frame(number, ring.len);
        let is_faulty = self.options.early_flag == Some(number);
        let late = if is_faulty { LATE_BYTES } else { 0 };
        let (early, late) = frame.split_at(frame.len().saturating_sub(late));
        let header = bytes(&[ring.len as u32, unwrapped as u32, 0]);

        dma.write(ring.frame(index), early).await?;
        dma.write(ring.record(index) + 4, &header).await?;
        dma.write(ring.record(index), &bytes(&[FULL])).await?;
        if is_faulty {
            self.core.sim().sleep(LATE_BY).await;
            dma.write(ring.frame(index) + early.len() as u64, late)
                .await?;
        }
        Ok(())
    }

    pub fn report(&self) -> Value {
        json!({ "frames": self.frames, "dropped": self.dropped })
    }
}

impl Card for Grabber {
    fn hot_reset(&self) {
        self.core.reset();
    }

    fn read(self: Rc<Self>, _: usize, offset: u64, len: usize) -> Checked<Vec<u8>> {
        self.core.read(offset, len)
    }

    fn write(self: Rc<Self>, _: usize, offset: u64, data: &[u8]) -> Checked {
        let started = self.core.write(offset, data, WRITABLE)?;
        if offset == CONTROL {
            self.core
                .dma
                .fabric
                .drive
                .enable_source(started.is_some(), self.core.sim().now());
        }
        if let Some(ring) = started {
            self.options.scene.check_frame_size(ring.len)?;
            self.core.dma.fabric.round_trips.restart();
            let engine = self.core.sim().start(Rc::clone(&self).film(ring));
            self.core.engine.replace(Some(engine));
        }
        Ok(())
    }

    fn config_written(self: Rc<Self>, offset: usize, _: u32) -> Checked {
        self.core.config_written(offset)
    }
}
