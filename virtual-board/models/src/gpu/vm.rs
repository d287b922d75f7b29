//! GPU addresses: the VRAM aperture, the GART, and each context's two-level page tables.

use super::{Gpu, VRAM, interrupt, reg};
use crate::fabric::User;
use crate::faults::{Fault, SHORTEST_FRAME};
use crate::rule::{Checked, broken, require};
use crate::{bit, bits, bytes, join, pieces, words};

pub const PAGE: u64 = 4096;
const ADDRESS: u64 = 0xff_ffff_f000;
const VALID: u64 = 1;
const SYSTEM: u64 = 1 << 1;
const EXECUTABLE: u64 = 1 << 4;
const READABLE: u64 = 1 << 5;
const WRITABLE: u64 = 1 << 6;
/// A cause in the fault status.
const NOT_VALID: u32 = 0x04;
const LATE_INTERRUPT: u64 = 1_000_000;
/// An engine's rate in VRAM.
const BYTES_PER_NANOSECOND: u64 = 16;

/// What an access needs of its page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Read,
    Write,
    Execute,
}

/// Pages that follow each other in VRAM or on the bus.
#[derive(Clone, Copy)]
pub struct Run {
    pub in_vram: bool,
    pub start: u64,
    pub len: usize,
}

impl Gpu {
    pub(super) fn vram_offset(&self, address: u64) -> Option<u64> {
        let location = self.get(reg::MC_VM_FB_LOCATION);
        let offset = address.checked_sub(u64::from(location & 0xffff) << 24)?;
        (location != 0 && address >> 24 <= u64::from(location >> 16) && offset < VRAM)
            .then_some(offset)
    }

    pub(super) fn table_entry(&self, table: u64, index: u64) -> Checked<u64> {
        let offset = self
            .vram_offset(table + 8 * index)
            .ok_or_else(|| broken!("GPU page table", "the table at {table:#x} is outside VRAM"))?;
        let entry = words(&self.vram.read(offset, 8)?);
        require!(
            entry[1] >> 8 == 0,
            "GPU page table",
            "entry {index:#x} of the table at {table:#x} is malformed: {entry:08x?}"
        );
        Ok(join(entry[0], entry[1]))
    }

    /// Zero where there is none.
    fn page_entry(&self, vmid: u32, page: u64) -> Checked<u64> {
        let get = |register| u64::from(self.get(register));
        let base = match vmid {
            0..8 => get(reg::VM_CONTEXT0_PAGE_TABLE_BASE_ADDR + vmid) << 12,
            _ => get(reg::VM_CONTEXT8_PAGE_TABLE_BASE_ADDR + vmid - 8) << 12,
        };
        if vmid == 0 {
            let gart = get(reg::VM_CONTEXT0_PAGE_TABLE_START_ADDR)
                ..=get(reg::VM_CONTEXT0_PAGE_TABLE_END_ADDR);
            let mapped = bit(self.get(reg::VM_CONTEXT0_CNTL), 0) && gart.contains(&page);
            return if mapped {
                self.table_entry(base, page - gart.start())
            } else {
                Ok(0)
            };
        }
        if page > get(reg::VM_CONTEXT1_PAGE_TABLE_END_ADDR) {
            return Ok(0);
        }
        let table_bits = 9 + bits(self.get(reg::VM_CONTEXT1_CNTL), 27, 24);
        match self.table_entry(base, page >> table_bits)? {
            directory if directory & VALID == 0 => Ok(0),
            directory => self.table_entry(directory & ADDRESS, page % (1 << table_bits)),
        }
    }

    /// `len` bytes that stay within one page. A context's fault goes to the dummy page.
    pub(super) fn translate(
        &self,
        vmid: u32,
        address: u64,
        len: usize,
        right: Right,
    ) -> Checked<Run> {
        if let Some(start) = self.vram_offset(address).filter(|_| vmid == 0) {
            return Ok(Run {
                in_vram: true,
                start,
                len,
            });
        }
        let entry = self.page_entry(vmid, address / PAGE)?;
        let (permission, violation) = match right {
            Right::Read => (READABLE, 0x08),
            Right::Write => (WRITABLE, 0x10),
            Right::Execute => (EXECUTABLE, 0x20),
        };
        let needed = VALID | permission;
        if entry & needed == needed {
            let (in_vram, start) = (entry & SYSTEM == 0, (entry & ADDRESS) | (address % PAGE));
            if !in_vram && vmid != 0 && self.options.panel {
                self.check_user_dma(vmid, start, right == Right::Write && len > 4)?;
            }
            return Ok(Run {
                in_vram,
                start,
                len,
            });
        }
        require!(
            vmid != 0,
            "GPU page table",
            "amdgpu's GPU address {address:#x} is not mapped"
        );
        let cause = if entry & VALID == 0 {
            NOT_VALID
        } else {
            violation
        };
        self.fault(vmid, address, len, right, cause)
    }

    fn check_user_dma(&self, vmid: u32, bus: u64, writes_data: bool) -> Checked {
        let fabric = &self.dma.fabric;
        if fabric.is_shared(bus) {
            let pasid = self.get(reg::IH_VMID_0_LUT + vmid);
            return fabric.check_ownership(User::GpuProcess(pasid), bus);
        }
        self.writes_elsewhere.add(usize::from(writes_data));
        Ok(())
    }

    /// If an injected fault strikes this access, holds the interrupts back and says for how long.
    pub(super) fn bad_page_strikes(&self, vmid: u32, len: usize) -> Option<u32> {
        if vmid == 0 || len < SHORTEST_FRAME {
            return None;
        }
        let nanoseconds = self.dma.fabric.strikes(Fault::BadPage)?;
        self.msi_held_until
            .set(self.sim().now() + u64::from(nanoseconds));
        Some(nanoseconds)
    }

    /// Has the first page of `runs` fault although it is mapped.
    pub(super) fn spoil(
        &self,
        vmid: u32,
        address: u64,
        right: Right,
        runs: &mut Vec<Run>,
    ) -> Checked {
        let len = runs[0].len.min((PAGE - address % PAGE) as usize);
        runs[0].start += len as u64;
        runs[0].len -= len;
        runs.insert(0, self.fault(vmid, address, len, right, NOT_VALID)?);
        runs.retain(|run| run.len > 0);
        Ok(())
    }

    /// Records a fault unless one is on record, and gives the dummy page.
    fn fault(&self, vmid: u32, address: u64, len: usize, right: Right, cause: u32) -> Checked<Run> {
        if self.get(reg::VM_CONTEXT1_PROTECTION_FAULT_STATUS) == 0 {
            self.set(
                reg::VM_CONTEXT1_PROTECTION_FAULT_ADDR,
                (address / PAGE) as u32,
            );
            self.set(
                reg::VM_CONTEXT1_PROTECTION_FAULT_STATUS,
                vmid << 25 | u32::from(right == Right::Write) << 24 | cause,
            );
            if self.options.gpu_hides_faults {
                self.msi_held_until.set(self.sim().now() + LATE_INTERRUPT);
            }
            self.interrupt(interrupt::PAGE_FAULT, 0, 0, vmid)?;
        }
        let dummy_page = u64::from(self.get(reg::VM_CONTEXT1_PROTECTION_FAULT_DEFAULT_ADDR)) * PAGE;
        Ok(Run {
            in_vram: false,
            start: dummy_page | (address % PAGE),
            len,
        })
    }

    pub(super) fn runs(
        &self,
        vmid: u32,
        address: u64,
        len: usize,
        write: bool,
    ) -> Checked<Vec<Run>> {
        let right = if write { Right::Write } else { Right::Read };
        let mut runs: Vec<Run> = Vec::new();
        for (address, part) in pieces(address, len, PAGE) {
            let next = self.translate(vmid, address, part.len(), right)?;
            match runs.last_mut() {
                Some(last)
                    if last.in_vram == next.in_vram
                        && last.start + last.len as u64 == next.start =>
                {
                    last.len += next.len
                }
                _ => runs.push(next),
            }
        }
        Ok(runs)
    }

    async fn vram_time(&self, len: usize) {
        self.sim()
            .sleep(1 + len as u64 / BYTES_PER_NANOSECOND)
            .await;
    }

    pub(super) async fn read_runs(&self, runs: &[Run]) -> Checked<Vec<u8>> {
        let mut data = Vec::new();
        for run in runs {
            if run.in_vram {
                self.vram_time(run.len).await;
                data.append(&mut self.vram.read(run.start, run.len)?);
            } else {
                data.append(&mut self.dma.read(run.start, run.len).await?);
            }
        }
        Ok(data)
    }

    pub(super) async fn write_runs(&self, runs: &[Run], mut data: &[u8]) -> Checked {
        for run in runs {
            let part;
            (part, data) = data.split_at(run.len);
            if run.in_vram {
                self.vram_time(run.len).await;
                self.vram.write(run.start, part)?;
            } else {
                self.dma.write(run.start, part).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn read_memory(
        &self,
        vmid: u32,
        address: u64,
        len: usize,
    ) -> Checked<Vec<u8>> {
        let runs = self.runs(vmid, address, len, false)?;
        let data = self.read_runs(&runs).await?;
        self.trace_read(vmid, address, &data)?;
        Ok(data)
    }

    /// Packets, and the words that they poll. How these reads are cut and repeated depends on
    /// timing, so they are not traced.
    pub(super) async fn fetch_words(
        &self,
        vmid: u32,
        address: u64,
        count: usize,
    ) -> Checked<Vec<u32>> {
        let runs = self.runs(vmid, address, 4 * count, false)?;
        Ok(words(&self.read_runs(&runs).await?))
    }

    pub(super) async fn write_memory(&self, vmid: u32, address: u64, data: &[u8]) -> Checked {
        self.write_runs(&self.runs(vmid, address, data.len(), true)?, data)
            .await
    }

    pub(super) async fn read_words(
        &self,
        vmid: u32,
        address: u64,
        count: usize,
    ) -> Checked<Vec<u32>> {
        Ok(words(&self.read_memory(vmid, address, 4 * count).await?))
    }

    pub(super) async fn write_words(&self, vmid: u32, address: u64, values: &[u32]) -> Checked {
        self.write_memory(vmid, address, &bytes(values)).await
    }

    /// One of amdgpu's words, in no time.
    pub(super) fn peek(&self, address: u64) -> Checked<u32> {
        let Run {
            in_vram,
            start,
            len,
        } = self.translate(0, address & !3, 4, Right::Read)?;
        Ok(words(&if in_vram {
            self.vram.read(start, len)
        } else {
            self.dma.peek(start, len)
        }?)[0])
    }
}
