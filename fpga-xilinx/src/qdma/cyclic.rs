//! A QDMA's cyclic rings.

use pcie::BusAddr;

use super::context::DOORBELL_MODE;
use super::registers::Doorbell;
use super::ring::{
    ENTRY_COLOUR, ENTRY_ERROR, ENTRY_USED_BUFFERS, STATUS_DMA_ERROR, STATUS_FETCH_ERROR,
    descriptor, descriptor_words,
};
use crate::bar::Condition;
use crate::cyclic::{Completions, Cycle, CyclicRing, Fetching, Lap, Phase};
use crate::error::Error;
use crate::name::Direction;
use crate::region::Buffers;

/// The smallest ring that Xilinx's driver uses.
const FEWEST_ENTRIES: u32 = 64;

pub fn lay_out(cycle: &Cycle, at: BusAddr, buffers: Buffers) -> Result<CyclicRing, Error> {
    let name = cycle.name();
    let entries = match name.receives_packets() {
        true => cycle.packets().0.into(),
        false => cycle.len.div_ceil(buffers.size.into()).max(1),
    };
    let shape = cycle.shape(buffers, [u64::from(FEWEST_ENTRIES).div_ceil(entries), 1])?;
    let pieces = cycle.pieces(shape)?.into_iter();
    let words = pieces.flat_map(|it| {
        descriptor(name, it)
            .into_iter()
            .take(descriptor_words(name))
    });
    let fetches = !name.streaming && name.direction == Direction::FromCard;
    let mut ring = CyclicRing {
        image: words.flat_map(u64::to_le_bytes).collect(),
        phases: Vec::new(),
        sound: None,
        completions: None,
        fetching: fetches.then_some(Fetching {
            stride: 32 * shape.per_frame,
            movable: 32 * shape.per_frame,
        }),
        cycle: cycle.clone(),
        at,
        shape,
    };
    match name.receives_packets() {
        true => plan_receiving(&mut ring),
        false => plan_transfers(&mut ring),
    }
    Ok(ring)
}

/// The doorbell that gives the card the descriptors of so many frames.
pub fn producer_after(ring: &CyclicRing, frames: u32) -> (usize, u32) {
    let (name, shape) = (ring.cycle.name(), ring.shape);
    let doorbell = Doorbell::producer(name.direction).of_queue(name.id);
    (doorbell, frames % shape.frames * shape.per_frame)
}

fn plan_transfers(ring: &mut CyclicRing) {
    let status = |mask, value| Condition {
        offset: ring.image.len() as u64,
        mask,
        value,
    };
    let phase = |done| {
        let doorbell @ (_, producer) = producer_after(ring, done + 1);
        Phase {
            clear: None,
            doorbells: vec![doorbell],
            done: status(0xffff << 16, producer << 16),
        }
    };
    let phases = (0..ring.shape.frames).map(phase).collect();
    let sound = status(STATUS_DMA_ERROR | STATUS_FETCH_ERROR, 0);
    (ring.sound, ring.phases) = (Some(sound), phases);
    ring.image.extend([0; 8]);
}

fn plan_receiving(ring: &mut CyclicRing) {
    let (shape, (packets, last)) = (ring.shape, ring.cycle.packets());
    let start = (ring.image.len() + 8).next_multiple_of(4096);
    let consumer = Doorbell::CompletionConsumer.of_queue(ring.cycle.queue);
    let first_entry = |frame| frame % shape.frames * packets;
    let colour = |lap| if lap == 0 { ENTRY_COLOUR } else { 0 };
    let phase = |done: u32| Phase {
        clear: None,
        // Completions are freed first, so that every buffer has room for its entry.
        doorbells: vec![
            (consumer, DOORBELL_MODE | first_entry(done + 1)),
            producer_after(ring, done + 1 + shape.posted),
        ],
        done: Condition {
            offset: start as u64 + 8 * u64::from(first_entry(done) + packets - 1),
            mask: ENTRY_COLOUR,
            value: colour(done / shape.frames),
        },
    };
    ring.phases = (0..2 * shape.frames).map(phase).collect();
    let full = ring.cycle.packet_size().unwrap_or(last);
    ring.completions = Some(Completions {
        offset: start as u64,
        stride: 8,
        per_frame: packets,
        mask: 0xf_ffff,
        arrival: ENTRY_COLOUR,
        error: ENTRY_ERROR,
        laps: [0, 1].map(|lap| Lap {
            absent: colour(1 - lap),
            full: full << 4 | ENTRY_USED_BUFFERS | colour(lap),
            last: last << 4 | ENTRY_USED_BUFFERS | colour(lap),
        }),
    });
    let entries = (shape.frames * packets) as usize;
    ring.image.resize(start + 8 * (entries + 1), 0);
}
