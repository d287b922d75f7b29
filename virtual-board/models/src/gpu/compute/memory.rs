//! A shader's loads, stores and atomics.

use std::ops::Range;

use super::cache::{ByAddress, Bytes, Front, LINE, virtual_key};
use super::isa::{Access, Atomic, Instruction, M0, Operand, Space, Transfer};
use super::scratch::{self, ROW};
use super::wave::{GARBAGE, Wave};
use crate::gpu::Gpu;
use crate::gpu::vm::{PAGE, Right, Run};
use crate::rule::{Checked, broken};
use crate::sim::Nanos;
use crate::{join, pieces};

/// For a line of VRAM.
const FILL_TIME: Nanos = 4;

/// One dispatch's way to memory.
pub struct Port<'a> {
    gpu: &'a Gpu,
    vmid: u32,
    /// By page, and the right that was checked.
    pages: ByAddress<Run>,
    /// Time that has been used and not yet slept.
    pub owed: Nanos,
}

impl<'a> Port<'a> {
    pub fn new(gpu: &'a Gpu, vmid: u32) -> Self {
        Self {
            gpu,
            vmid,
            pages: ByAddress::default(),
            owed: 0,
        }
    }

    fn place(&mut self, address: u64, right: Right) -> Checked<Run> {
        let (offset, first) = (address % PAGE, address - address % PAGE);
        let page = match self.pages.get(&(first + right as u64)) {
            Some(&page) => page,
            None => {
                let page = self.gpu.translate(self.vmid, first, PAGE as usize, right)?;
                *self.pages.entry(first + right as u64).or_insert(page)
            }
        };
        Ok(Run {
            start: page.start + offset,
            ..page
        })
    }

    async fn line(&mut self, front: Front, address: u64, coherent: bool) -> Checked<Bytes> {
        let key = virtual_key(self.vmid, address);
        if let Some(&line) = self.gpu.caches().borrow().front[front as usize]
            .get(&key)
            .filter(|_| !coherent)
        {
            return Ok(line);
        }
        let right = if front == Front::Instruction {
            Right::Execute
        } else {
            Right::Read
        };
        let line = self.gpu.cached_line(self.place(address, right)?).await?;
        self.gpu.caches().borrow_mut().front[front as usize].insert(key, line);
        self.owed += FILL_TIME;
        Ok(line)
    }

    pub async fn load(
        &mut self,
        front: Front,
        address: u64,
        into: &mut [u8],
        coherent: bool,
    ) -> Checked {
        for (address, part) in pieces(address, into.len(), LINE) {
            let line = self.line(front, address - address % LINE, coherent).await?;
            into[part.clone()].copy_from_slice(&line[(address % LINE) as usize..][..part.len()]);
        }
        Ok(())
    }

    fn store(&mut self, address: u64, data: &[u8]) -> Checked {
        for (address, part) in pieces(address, data.len(), LINE) {
            let place = self.place(address, Right::Write)?;
            self.gpu.caches().borrow_mut().store(
                virtual_key(self.vmid, address),
                place,
                &data[part],
            );
        }
        Ok(())
    }

    /// Has this dispatch's stores to a page fault although it is mapped.
    fn spoil(&mut self, address: u64) -> Checked {
        let first = address - address % PAGE;
        let mut runs = self.gpu.runs(self.vmid, first, PAGE as usize, true)?;
        self.gpu.spoil(self.vmid, first, Right::Write, &mut runs)?;
        self.pages.insert(first + Right::Write as u64, runs[0]);
        Ok(())
    }

    /// Does it at once, and leaves it to the wave to refuse an early use of the result.
    pub async fn access(
        &mut self,
        wave: &mut Wave,
        local: &mut [u8],
        instruction: &Instruction,
        access: Access,
    ) -> Checked {
        match access.space {
            Space::Scalar => self.scalar(wave, instruction, access).await?,
            Space::Flat | Space::Scratch => self.vector(wave, instruction, access).await?,
            Space::Local => access_local(wave, local, instruction, access)?,
        }
        wave.start_access(access.space, instruction.result);
        Ok(())
    }

    async fn scalar(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        access: Access,
    ) -> Checked {
        let parts = instruction
            .sources
            .iter()
            .flatten()
            .map(|&part| wave.uniform(part, instruction.literal));
        let address = parts.fold(0, u64::wrapping_add) & !3;
        let data = &mut [0; 64][..access.bytes];
        self.load(Front::Scalar, address, data, instruction.coherent)
            .await?;
        let codes = instruction.result.into_iter().flat_map(Operand::registers);
        for (code, &word) in codes.zip(data.as_chunks().0) {
            wave.scalars[usize::from(code)] = u32::from_le_bytes(word);
        }
        Ok(())
    }

    async fn vector(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        access: Access,
    ) -> Checked {
        let len = wave.active_lanes().count() * access.bytes;
        let is_spoilt = (access.space, access.transfer) == (Space::Flat, Transfer::Store)
            && self.gpu.bad_page_strikes(self.vmid, len).is_some();
        if let Some(lane) = wave.active_lanes().next().filter(|_| is_spoilt) {
            let [low, high, ..] = lane_words(wave, instruction.sources[0], lane);
            self.spoil(join(low, high))?;
        }
        let mut last_line = (u64::MAX, [0; _]);
        for lane in wave.active_lanes() {
            let (address, data) = if access.space == Space::Flat {
                let [low, high, ..] = lane_words(wave, instruction.sources[0], lane);
                (join(low, high), instruction.sources[1])
            } else {
                let (address, new_row) = scratch::locate(wave, instruction, access.bytes, lane)?;
                if let Some(row) = new_row {
                    self.store(row, &GARBAGE.to_le_bytes().repeat(ROW as usize / 4))?;
                }
                (address, instruction.sources[0])
            };
            let data = lane_bytes(wave, data, lane);
            let mut loaded = [0; 16];
            match access.transfer {
                Transfer::Load { .. }
                    if !instruction.coherent && address % LINE + access.bytes as u64 <= LINE =>
                {
                    let first = address - address % LINE;
                    // Neighbouring lanes mostly share a line, and nothing changes it between them.
                    if last_line.0 != first {
                        last_line = (first, self.line(Front::Vector, first, false).await?);
                    }
                    loaded[..access.bytes]
                        .copy_from_slice(&last_line.1[(address % LINE) as usize..][..access.bytes]);
                }
                Transfer::Load { .. } => {
                    self.load(
                        Front::Vector,
                        address,
                        &mut loaded[..access.bytes],
                        instruction.coherent,
                    )
                    .await?;
                }
                Transfer::Store => self.store(address, &data[..access.bytes])?,
                Transfer::Atomic(atomic) => {
                    let old = &mut loaded[..access.bytes];
                    self.load(Front::Vector, address, old, true).await?;
                    let new = changed(atomic, old, &data, &data[access.bytes..]);
                    self.store(address, &new[..access.bytes])?;
                }
            }
            deliver(wave, instruction, access, lane, loaded);
        }
        Ok(())
    }
}

/// What an atomic leaves in place of `old`, which gives the width.
fn changed(atomic: Atomic, old: &[u8], value: &[u8], expected: &[u8]) -> [u8; 16] {
    let [old_number, value, expected] = [old, value, expected].map(|bytes| {
        let from_the_top = bytes[..old.len()].iter().rev();
        from_the_top.fold(0, |number, &byte| number << 8 | u64::from(byte))
    });
    u128::from(atomic.apply(old.len(), old_number, value, expected)).to_le_bytes()
}

fn lane_words(wave: &mut Wave, operand: Option<Operand>, lane: usize) -> [u32; 4] {
    let mut words = [0; 4];
    if let Some(operand) = operand {
        words
            .iter_mut()
            .zip(wave.registers(operand))
            .for_each(|(word, register)| *word = register[lane]);
    }
    words
}

fn lane_bytes(wave: &mut Wave, operand: Option<Operand>, lane: usize) -> [u8; 16] {
    let words = lane_words(wave, operand, lane).map(u32::to_le_bytes);
    std::array::from_fn(|at| words[at / 4][at % 4])
}

fn deliver(
    wave: &mut Wave,
    instruction: &Instruction,
    access: Access,
    lane: usize,
    mut loaded: [u8; 16],
) {
    if access.transfer == (Transfer::Load { signed: true }) && loaded[access.bytes - 1] >= 0x80 {
        loaded[access.bytes..].fill(0xff);
    }
    if let Some(result) = instruction.result {
        for (register, &word) in wave.registers(result).iter_mut().zip(loaded.as_chunks().0) {
            register[lane] = u32::from_le_bytes(word);
        }
    }
}

fn access_local(
    wave: &mut Wave,
    local: &mut [u8],
    instruction: &Instruction,
    access: Access,
) -> Checked {
    let immediate = u32::from(instruction.immediate);
    let offsets: &[u32] = match access.pair_stride {
        Some(stride) => &[stride * (immediate & 255), stride * (immediate >> 8)],
        None => &[immediate],
    };
    let limit = local.len().min(wave.scalars[usize::from(M0)] as usize);
    for lane in wave.active_lanes() {
        let address = lane_words(wave, instruction.sources[0], lane);
        let [first, second] = [1, 2].map(|n| lane_bytes(wave, instruction.sources[n], lane));
        let mut loaded = [0; 16];
        for (index, (offset, data)) in offsets.iter().zip([first, second]).enumerate() {
            let start = address[0].wrapping_add(*offset) as usize;
            let place: Range<usize> = start..start + access.bytes;
            let bytes = local[..limit].get_mut(place).ok_or_else(|| {
                broken!(
                    "GPU local memory",
                    "lane {lane} of `{instruction}` is at byte {start}, and its group has {limit}"
                )
            })?;
            if access.transfer != Transfer::Store {
                loaded[index * access.bytes..][..access.bytes].copy_from_slice(bytes);
            }
            let new = match access.transfer {
                Transfer::Load { .. } => continue,
                Transfer::Store => data,
                // Unlike a flat one, it names the expected value first.
                Transfer::Atomic(atomic @ Atomic::CompareSwap) => {
                    changed(atomic, bytes, &second, &first)
                }
                Transfer::Atomic(atomic) => changed(atomic, bytes, &first, &second),
            };
            bytes.copy_from_slice(&new[..access.bytes]);
        }
        deliver(wave, instruction, access, lane, loaded);
    }
    Ok(())
}
