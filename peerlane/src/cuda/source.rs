//! A card that produces: the FPGA's side of the input ring.

use std::sync::atomic::Ordering;
use std::thread::{sleep, yield_now};
use std::time::{Duration, Instant};

use ring::control::Block;
use ring::{EMPTY, FULL, Header};

use super::card::{Card, Cursor};
use crate::stream::Error;
use crate::stream::verify::Reference;

/// It sleeps for this long at a time, and only if its next frame is several of them away.
const NAP: Duration = Duration::from_micros(200);
const RENEWAL: Duration = Duration::from_millis(100);

pub enum Frames {
    Counter,
    File(Reference),
    /// Whatever is in the slot. One core cannot write frames as fast as the link takes them.
    Untouched,
}

pub struct Producer {
    ring: Cursor,
    frames: Frames,
    header: Header,
    /// The next frame.
    bytes: Vec<u8>,
}

impl Producer {
    pub fn new(ring: Cursor, frames: Frames, length: u32) -> Self {
        let (header, bytes) = (
            Header {
                sequence: 0,
                length,
            },
            vec![0; length as usize],
        );
        Self {
            ring,
            frames,
            header,
            bytes,
        }
    }

    /// Hands over `frame`, which may be empty, in a slot that is known to be free.
    pub fn put(ring: &mut Cursor, header: Header, frame: &[u8]) -> Result<(), Error> {
        ring.frame(frame.len())?.write_bytes(0, frame)?;
        ring.set_header(header)?;
        Ok(ring.hand_over(FULL)?)
    }

    /// Sends the next frame if its slot is free.
    pub fn try_send(&mut self) -> Result<bool, Error> {
        if !self.ring.has(EMPTY)? {
            return Ok(false);
        }
        let sequence = self.header.sequence;
        match &self.frames {
            Frames::Counter => count(sequence, &mut self.bytes),
            Frames::File(file) => file.read(sequence % file.frames, &mut self.bytes)?,
            Frames::Untouched => self.bytes.clear(),
        }
        Self::put(&mut self.ring, self.header, &self.bytes)?;
        self.header.sequence += 1;
        Ok(true)
    }

    /// With a `rate` it drops the frames that find no slot. It keeps renewing a loop's `lease`.
    pub fn start(mut self, rate: Option<f64>, lease: Option<Block>) -> Result<Card, Error> {
        Card::start(move |stop| {
            let (began, mut renewed) = (Instant::now(), Duration::ZERO);
            while !stop.load(Ordering::Acquire) {
                let due = rate.map(|rate| self.header.sequence as f64 / rate);
                let early = due.map_or(0.0, |due| due - began.elapsed().as_secs_f64());
                if early <= 0.0 {
                    if self.try_send()? {
                        continue;
                    } else if rate.is_some() {
                        self.header.sequence += 1;
                    }
                }
                if let Some(lease) = lease
                    .as_ref()
                    .filter(|_| began.elapsed() > renewed + RENEWAL)
                {
                    lease.renew()?;
                    renewed = began.elapsed();
                }
                match rate {
                    Some(_) if early > 4.0 * NAP.as_secs_f64() => sleep(NAP),
                    Some(_) => std::hint::spin_loop(),
                    None => yield_now(),
                }
            }
            Ok(())
        })
    }
}

/// Frame `sequence` of the counter. Its last word may be cut short.
pub fn count(sequence: u64, frame: &mut [u8]) {
    let before = sequence.wrapping_mul(frame.len().div_ceil(4) as u64);
    let mut next = (before & 0xffff_ffff) as u32;
    let (words, tail) = frame.as_chunks_mut();
    for word in words {
        *word = next.to_le_bytes();
        next = next.wrapping_add(1);
    }
    tail.copy_from_slice(&next.to_le_bytes()[..tail.len()]);
}
