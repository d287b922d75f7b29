//! The caches, at their worst: they have room for everything, and keep it until they are told.
//!
//! Nothing but shaders fills or updates them, except that the command processor's reads that do not
//! ask to be uncached take a whole line, which stays stale until the L2 is invalidated.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use crate::gpu::Gpu;
use crate::gpu::vm::Run;
use crate::rule::Checked;
use crate::{bit, pieces};

pub const LINE: u64 = 64;
pub type Bytes = [u8; LINE as usize];
/// In a key of the L2.
const ON_THE_BUS: u64 = 1 << 63;

/// For keys that are addresses. The default hasher would take most of a shader's time.
#[derive(Default)]
pub struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

pub type ByAddress<T> = HashMap<u64, T, BuildHasherDefault<AddressHasher>>;

/// The caches in front of the L2. They go by virtual address, and are never dirty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Front {
    Vector,
    Scalar,
    Instruction,
}

/// Bytes, with a bit for each that counts.
type Partial = (Bytes, u64);

#[derive(Default)]
pub struct Caches {
    pub front: [ByAddress<Bytes>; 3],
    /// The L2, by physical address: lines as they were read, and what was written over them.
    clean: ByAddress<Bytes>,
    dirty: ByAddress<Partial>,
    /// The lines that the command processor has read.
    polled: ByAddress<Vec<u32>>,
}

/// What a packet asks of the caches.
#[derive(Clone, Copy, Debug)]
pub struct Flush {
    front: [bool; 3],
    invalidate: bool,
    write_back: bool,
}

impl Flush {
    /// From `CP_COHER_CNTL`. A write-back alone reaches non-coherent lines only with its NC bit.
    pub fn acquire(control: u32) -> Self {
        let invalidate = bit(control, 23);
        Self {
            front: [22, 27, 29].map(|n| bit(control, n)),
            invalidate,
            write_back: bit(control, 18) && (invalidate || bit(control, 3)),
        }
    }

    /// From the first word of an end-of-pipe packet.
    pub fn release(event: u32) -> Self {
        let invalidate = bit(event, 17);
        Self {
            front: [bit(event, 16), false, false],
            invalidate,
            write_back: bit(event, 15) && (invalidate || bit(event, 19)),
        }
    }
}

pub fn virtual_key(vmid: u32, address: u64) -> u64 {
    address ^ u64::from(vmid) << 60
}

fn physical_key(run: Run) -> u64 {
    run.start | if run.in_vram { 0 } else { ON_THE_BUS }
}

fn run_at(key: u64, len: usize) -> Run {
    Run {
        in_vram: key & ON_THE_BUS == 0,
        start: key & !ON_THE_BUS,
        len,
    }
}

impl Caches {
    /// A line of the L2, if it has been read.
    fn line(&self, key: u64) -> Option<Bytes> {
        let mut line = *self.clean.get(&key)?;
        if let Some(written) = self.dirty.get(&key) {
            overlay(&mut line, written);
        }
        Some(line)
    }

    /// Writes bytes that stay within a line.
    pub fn store(&mut self, virtual_key: u64, place: Run, data: &[u8]) {
        let offset = (place.start % LINE) as usize;
        let (line, mask) = self
            .dirty
            .entry(physical_key(place) - offset as u64)
            .or_insert(([0; _], 0));
        line[offset..][..data.len()].copy_from_slice(data);
        *mask |= u64::MAX >> (64 - data.len()) << offset;
        if let Some(line) =
            self.front[Front::Vector as usize].get_mut(&(virtual_key - offset as u64))
        {
            line[offset..][..data.len()].copy_from_slice(data);
        }
    }

    /// Makes the written bytes clean, and gives them as runs in the order of their addresses.
    fn take_dirty(&mut self) -> Vec<(u64, Vec<u8>)> {
        let mut lines: Vec<_> = std::mem::take(&mut self.dirty).into_iter().collect();
        lines.sort_unstable_by_key(|&(key, _)| key);
        let mut runs: Vec<(u64, Vec<u8>)> = Vec::new();
        for (key, written @ (line, mask)) in lines {
            self.clean
                .entry(key)
                .and_modify(|clean| overlay(clean, &written));
            for (offset, byte) in (0..)
                .zip(line)
                .filter(|(offset, _)| mask >> offset & 1 != 0)
            {
                match runs.last_mut() {
                    Some((start, data)) if *start + data.len() as u64 == key + offset => {
                        data.push(byte)
                    }
                    _ => runs.push((key + offset, vec![byte])),
                }
            }
        }
        runs
    }
}

fn overlay(line: &mut Bytes, (written, mask): &Partial) {
    for (offset, byte) in line
        .iter_mut()
        .enumerate()
        .filter(|(offset, _)| mask >> offset & 1 != 0)
    {
        *byte = written[offset];
    }
}

impl Gpu {
    pub(super) fn caches(&self) -> &RefCell<Caches> {
        &self.compute.caches
    }

    /// A whole line through the L2. VRAM's time is left to the caller.
    pub(super) async fn cached_line(&self, place: Run) -> Checked<Bytes> {
        let key = physical_key(place);
        loop {
            if let Some(line) = self.caches().borrow().line(key) {
                return Ok(line);
            }
            let run = run_at(key, LINE as usize);
            let data = if run.in_vram {
                self.vram.read(run.start, run.len)?
            } else {
                self.read_runs(&[run]).await?
            };
            self.caches()
                .borrow_mut()
                .clean
                .insert(key, std::array::from_fn(|offset| data[offset]));
        }
    }

    /// The options that ignore a flush spare amdgpu's own, and the command processor's reads.
    pub(in crate::gpu) async fn flush_caches(&self, vmid: u32, flush: Flush) -> Checked {
        let is_done = |ignored: bool| vmid == 0 || !ignored;
        if flush.write_back && is_done(self.options.gpu_ignores_write_back) {
            let _turn = self.compute.writing_back.lock().await;
            let runs = self.caches().borrow_mut().take_dirty();
            for (key, data) in runs {
                self.write_runs(&[run_at(key, data.len())], &data).await?;
            }
        }
        let mut caches = self.caches().borrow_mut();
        if flush.invalidate {
            caches.polled.clear();
        }
        if is_done(self.options.gpu_ignores_invalidate) {
            if flush.invalidate {
                caches.clean.clear();
            }
            let named = caches.front.iter_mut().zip(flush.front);
            named
                .filter(|(_, is_named)| *is_named)
                .for_each(|(cache, _)| cache.clear());
        }
        Ok(())
    }

    /// A flush of a few addresses does no more than the command processor's own reads need.
    pub(in crate::gpu) fn flush_part(&self, vmid: u32, addresses: Range<u64>, flush: Flush) {
        let keys = virtual_key(vmid, addresses.start)..virtual_key(vmid, addresses.end);
        if flush.invalidate && !self.options.gpu_ignores_short_flush {
            let polled = &mut self.caches().borrow_mut().polled;
            polled.retain(|key, _| !keys.contains(key));
        }
    }

    /// Words for the command processor. amdgpu's address space is uncached.
    pub(in crate::gpu) async fn cached_words(
        &self,
        vmid: u32,
        address: u64,
        count: usize,
    ) -> Checked<Vec<u32>> {
        if !self.compute.is_cached(vmid) {
            return self.fetch_words(vmid, address, count).await;
        }
        let mut words = Vec::new();
        for (at, part) in pieces(address, 4 * count, LINE) {
            let (start, skipped) = (at - at % LINE, (at % LINE / 4) as usize);
            let fresh = self.fetch_words(vmid, start, LINE as usize / 4).await?;
            let polled = &mut self.caches().borrow_mut().polled;
            let line = polled.entry(virtual_key(vmid, start)).or_insert(fresh);
            words.extend(&line[skipped..][..part.len() / 4]);
        }
        Ok(words)
    }
}
