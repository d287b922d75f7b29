//! An XDMA's cyclic rings.

use pcie::BusAddr;

use super::registers::{MOST_CREDITS, Register};
use super::ring::{Circle, DESCRIPTOR_BYTES, RESULT_BYTES, RESULT_LENGTH, WRITE_BACK_ERROR};
use crate::bar::Condition;
use crate::cyclic::{Completions, Cycle, CyclicRing, Fetching, Lap, Phase, Shape};
use crate::error::Error;
use crate::name::Direction;
use crate::region::Buffers;

/// A descriptor's last double word names the next.
const UNLINKED_BYTES: u32 = 24;

pub fn circle(cycle: &Cycle, at: BusAddr, shape: Shape) -> Circle {
    Circle {
        channel: cycle.name(),
        at,
        entries: shape.descriptors(),
        is_in_blocks: cycle.name().streaming,
    }
}

/// The offset of the write-back, which is the last line of the image.
pub fn write_back(ring: &CyclicRing) -> u64 {
    ring.image.len() as u64 - u64::from(RESULT_BYTES)
}

pub fn lay_out(cycle: &Cycle, at: BusAddr, buffers: Buffers) -> Result<CyclicRing, Error> {
    let (name, mut shape) = (cycle.name(), cycle.shape(buffers, [0, 2])?);
    let most_posted = u32::from(MOST_CREDITS) / shape.per_frame;
    if most_posted == 0 {
        return Err(Error::RingTooLong {
            queue: name,
            entries: shape.per_frame.into(),
            most: MOST_CREDITS,
        });
    }
    shape.posted = shape.posted.min(most_posted);
    let (circle, receives) = (circle(cycle, at, shape), name.receives_packets());
    let descriptors = (0..).zip(cycle.pieces(shape)?).map(|(index, piece)| {
        circle.descriptor(
            index,
            piece,
            !receives && (index + 1) % shape.per_frame == 0,
        )
    });
    let mut image = Vec::from_iter(descriptors.flatten().flat_map(u64::to_le_bytes));
    let end = circle.result(u32::from(receives) * circle.entries + 1);
    image.resize(end.try_into().unwrap_or(0), 0);
    let fetches = !name.streaming && name.direction == Direction::FromCard;
    let mut ring = CyclicRing {
        image,
        phases: Vec::new(),
        sound: None,
        completions: None,
        fetching: fetches.then_some(Fetching {
            stride: DESCRIPTOR_BYTES,
            movable: UNLINKED_BYTES,
        }),
        cycle: cycle.clone(),
        at,
        shape,
    };
    match receives {
        true => plan_receiving(&mut ring, circle),
        false => plan_transfers(&mut ring),
    }
    Ok(ring)
}

fn credits(ring: &CyclicRing) -> Vec<(usize, u32)> {
    let register = Register::Credits.of(ring.cycle.name());
    vec![(register, ring.shape.per_frame)]
}

/// The count never comes round with the ring, but one of its bits changes with each frame.
fn plan_transfers(ring: &mut CyclicRing) {
    let count = |mask, value| Condition {
        offset: write_back(ring),
        mask,
        value,
    };
    let bit = 1 << ring.shape.per_frame.trailing_zeros();
    let phase = |done: u32| Phase {
        clear: None,
        doorbells: credits(ring),
        done: count(bit, (done + 1) % 2 * bit),
    };
    let phases = (0..ring.shape.frames).map(phase).collect();
    (ring.sound, ring.phases) = (Some(count(WRITE_BACK_ERROR, 0)), phases);
}

/// Results have no colour, so a frame's last length is cleared after use.
fn plan_receiving(ring: &mut CyclicRing, circle: Circle) {
    let (shape, (_, last)) = (ring.shape, ring.cycle.packets());
    let length = |index| circle.result(index) + RESULT_LENGTH;
    let phase = |done: u32| {
        let offset = length((done % shape.frames + 1) * shape.per_frame - 1);
        Phase {
            clear: Some(offset),
            doorbells: credits(ring),
            done: Condition {
                offset,
                mask: u32::MAX,
                value: 0,
            },
        }
    };
    ring.phases = (0..2 * shape.frames).map(phase).collect();
    let lap = Lap {
        absent: 0,
        full: shape.buffers.size,
        last,
    };
    ring.completions = Some(Completions {
        offset: length(0),
        stride: RESULT_BYTES,
        per_frame: shape.per_frame,
        mask: u32::MAX,
        arrival: u32::MAX,
        error: 0,
        laps: [lap; 2],
    });
}
