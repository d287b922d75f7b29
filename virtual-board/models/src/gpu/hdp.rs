//! The host data path, through which the CPU and peers reach VRAM. At its worst it has room for
//! everything: writes wait in it until a flush, and reads are repeated until an invalidation.

use super::compute::ByAddress;
use crate::memory::Memory;
use crate::pieces;
use crate::rule::Checked;

const PAGE: u64 = 4096;
/// No flag or status word is longer.
const LONGEST_FLAG: usize = 8;

/// Both maps go by page.
#[derive(Default)]
pub struct Hdp {
    /// In the order of their coming, each with its offset in the page.
    writes: ByAddress<Vec<(usize, Vec<u8>)>>,
    cache: ByAddress<Vec<u8>>,
    holds_data: bool,
    flags: u64,
}

impl Hdp {
    /// Every other flag that comes behind data gets out first, as a buffer may drain in any order.
    pub fn write(&mut self, vram: &Memory, at: u64, data: &[u8]) -> Checked {
        vram.check(at, data.len())?;
        for (at, part) in pieces(at, data.len(), PAGE) {
            let (page, offset, part) = (at / PAGE, (at % PAGE) as usize, &data[part]);
            if let Some(cached) = self.cache.get_mut(&page) {
                cached[offset..][..part.len()].copy_from_slice(part);
            }
            let writes = self.writes.entry(page).or_default();
            writes.push((offset, part.to_vec()));
        }
        if data.len() > LONGEST_FLAG {
            self.holds_data = true;
        } else if self.holds_data {
            self.flags += 1;
            if self.flags.is_multiple_of(2) {
                self.drain(vram, at / PAGE)?;
            }
        }
        Ok(())
    }

    /// It finds earlier writes, as PCIe requires, but does not push them out.
    pub fn read(&mut self, vram: &Memory, at: u64, len: usize) -> Checked<Vec<u8>> {
        let mut data = Vec::with_capacity(len);
        for (at, part) in pieces(at, len, PAGE) {
            let page = at / PAGE;
            if !self.cache.contains_key(&page) {
                let fresh = self.as_written(vram, page * PAGE, PAGE as usize)?;
                self.cache.insert(page, fresh);
            }
            data.extend_from_slice(&self.cache[&page][(at % PAGE) as usize..][..part.len()]);
        }
        Ok(data)
    }

    /// What VRAM will hold after a flush.
    pub fn as_written(&self, vram: &Memory, at: u64, len: usize) -> Checked<Vec<u8>> {
        let mut data = vram.read(at, len)?;
        for (at, part) in pieces(at, len, PAGE) {
            let (start, into) = ((at % PAGE) as usize, &mut data[part]);
            for (offset, written) in self.writes.get(&(at / PAGE)).into_iter().flatten() {
                let from = start.max(*offset);
                let to = (start + into.len()).min(offset + written.len());
                if from < to {
                    into[from - start..to - start]
                        .copy_from_slice(&written[from - offset..to - offset]);
                }
            }
        }
        Ok(data)
    }

    fn drain(&mut self, vram: &Memory, page: u64) -> Checked {
        let mut writes = self.writes.remove(&page).into_iter().flatten();
        writes.try_for_each(|(offset, data)| vram.write(page * PAGE + offset as u64, &data))
    }

    pub fn flush(&mut self, vram: &Memory) -> Checked {
        self.holds_data = false;
        let pages = Vec::from_iter(self.writes.keys().copied());
        pages.into_iter().try_for_each(|it| self.drain(vram, it))
    }

    pub fn invalidate(&mut self) {
        self.cache.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_wait_for_a_flush_and_reads_for_an_invalidation() {
        let (vram, mut hdp) = (Memory::new("VRAM", 1 << 20), Hdp::default());
        hdp.write(&vram, PAGE - 6, &[1; 12]).unwrap();
        assert_eq!(hdp.read(&vram, PAGE + 4, 4).unwrap(), [1, 1, 0, 0]);
        assert_eq!(vram.read(PAGE - 6, 12).unwrap(), [0; 12]);
        hdp.flush(&vram).unwrap();
        assert_eq!(vram.read(PAGE - 6, 12).unwrap(), [1; 12]);

        vram.write(PAGE, &[2]).unwrap();
        hdp.flush(&vram).unwrap();
        assert_eq!(hdp.read(&vram, PAGE, 1).unwrap(), [1]);
        hdp.invalidate();
        assert_eq!(hdp.read(&vram, PAGE, 1).unwrap(), [2]);
    }

    #[test]
    fn a_flag_may_overtake_its_frame() {
        let (vram, mut hdp) = (Memory::new("VRAM", 1 << 20), Hdp::default());
        hdp.write(&vram, PAGE, &[1; 256]).unwrap();
        let landed = [0, 64].map(|flag| {
            hdp.write(&vram, flag, &[1]).unwrap();
            [flag, PAGE].map(|at| vram.read(at, 1).unwrap()[0])
        });
        assert_eq!(landed, [[0, 0], [1, 0]]);
    }
}
