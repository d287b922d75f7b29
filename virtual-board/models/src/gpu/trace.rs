//! A record of all that the GPU receives, for comparing two hosts.
//!
//! Each line is a source, and an event in hexadecimal. Only lines of one source are in a
//! meaningful order. `docs/amdgpu.md` states the rules by which hosts' addresses are left out.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{Display, Formatter};
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use super::queue::{Engine, Packet};
use super::{DOORBELL_BAR, Gpu, VRAM_BAR, reg};
use crate::rule::{Checked, broken};
use crate::{Options, join, words};

const INTERRUPT_CNTL2: u32 = 0x151b;
const VM_CONTEXT0_PROTECTION_FAULT_DEFAULT_ADDR: u32 = 0x546;
/// Written as a job starts, by threads that race with the one that frees buffers.
const RLC_SPM_VMID: u32 = 0xec71;
/// They point to the interrupt ring, its write pointer and the dummy page.
const HOST_ADDRESS_REGISTERS: [u32; 6] = [
    reg::IH_RB_BASE,
    reg::IH_RB_WPTR_ADDR_HI,
    reg::IH_RB_WPTR_ADDR_LO,
    INTERRUPT_CNTL2,
    VM_CONTEXT0_PROTECTION_FAULT_DEFAULT_ADDR,
    reg::VM_CONTEXT1_PROTECTION_FAULT_DEFAULT_ADDR,
];
/// Reset, link speed and BAR size. The rest of configuration space belongs to the host's PCI code.
const DRIVERS_CONFIGURATION: [usize; 3] = [0x7c, 0x88, 0x208];
/// In the low word of a page table entry.
const SYSTEM_PAGE: u32 = 1 << 1;

pub struct Trace {
    file: Option<std::io::Result<File>>,
    /// The words of VRAM that the CPU has written since its last write to a register, by their
    /// offset, with what they held before.
    written: RefCell<BTreeMap<u64, Vec<u8>>>,
    /// Where in VRAM the GART's table was last said to be. A reset does not move it.
    gart: RefCell<Range<u64>>,
}

/// Words, with a run of equal ones given once.
struct Hex<'a>(&'a [u32]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        self.0.chunk_by(u32::eq).try_for_each(|run| match run {
            [word] => write!(f, " {word:08x}"),
            _ => write!(f, " {:08x}*{}", run[0], run.len()),
        })
    }
}

/// Clears bits 39:12 of a page table entry, and keeps its flags.
fn hide_page([low, high]: &mut [u32; 2]) {
    (*low, *high) = (*low & 0xfff, *high & !0xff);
}

fn hide_system_pages(entries: &mut [u32]) {
    let entries = entries.as_chunks_mut().0.iter_mut();
    entries
        .filter(|[low, _]| low & SYSTEM_PAGE != 0)
        .for_each(hide_page);
}

impl Trace {
    pub fn new(options: &Options) -> Self {
        Self {
            file: options.trace.as_ref().map(File::create),
            written: RefCell::default(),
            gart: RefCell::default(),
        }
    }

    fn is_off(&self) -> bool {
        self.file.is_none()
    }

    fn record(&self, source: &str, event: impl Display) -> Checked {
        let unwritable = |error: &std::io::Error| broken!("trace", "cannot write it: {error}");
        let Some(file) = &self.file else {
            return Ok(());
        };
        let mut file = file.as_ref().map_err(unwritable)?;
        file.write_all(format!("{source} {event}\n").as_bytes())
            .map_err(|error| unwritable(&error))
    }
}

impl Gpu {
    /// Lets the driver run out of work before an engine starts, and keeps the engines' ends apart,
    /// so that a faster host makes the same choices.
    pub(super) async fn trace_pause(&self, engine: Engine) {
        if !self.trace.is_off() {
            let microseconds = match engine {
                Engine::Sdma(0) => 2_000,
                Engine::Sdma(_) => 9_500,
                Engine::Gfx | Engine::Compute(_) => 1_000,
            };
            self.sim().sleep(1_000 * microseconds).await;
        }
    }

    pub(super) fn trace_write(&self, bar: usize, offset: u64, data: &[u8]) -> Checked {
        if self.trace.is_off() {
            return Ok(());
        }
        if bar == VRAM_BAR {
            for word in (offset & !3..offset + data.len() as u64).step_by(4) {
                let before = self.as_written(word, 4)?;
                let mut written = self.trace.written.borrow_mut();
                written.entry(word).or_insert(before);
            }
            return Ok(());
        }
        self.trace_vram_writes()?;
        let (index, values) = (offset as u32 / 4, words(data));
        match (bar, &values[..]) {
            (DOORBELL_BAR, _) => {
                let event = format_args!("doorbell{}", Hex(&values));
                self.trace.record(&format!("bell{index:x}"), event)
            }
            _ if HOST_ADDRESS_REGISTERS.contains(&index) => {
                let event = format_args!("register {index:04x} host");
                self.trace.record("cpu", event)
            }
            _ => {
                if let (reg::VM_CONTEXT0_PAGE_TABLE_BASE_ADDR, &[page]) = (index, &values[..]) {
                    self.locate_gart(u64::from(page) << 12);
                }
                let source = if index == RLC_SPM_VMID { "jobs" } else { "cpu" };
                let event = format_args!("register {index:04x}{}", Hex(&values));
                self.trace.record(source, event)
            }
        }
    }

    fn as_written(&self, offset: u64, len: usize) -> Checked<Vec<u8>> {
        self.hdp.borrow().as_written(&self.vram, offset, len)
    }

    fn locate_gart(&self, table: u64) {
        let [first, last] = [
            reg::VM_CONTEXT0_PAGE_TABLE_START_ADDR,
            reg::VM_CONTEXT0_PAGE_TABLE_END_ADDR,
        ]
        .map(|register| u64::from(self.get(register)));
        if let Some(start) = self.vram_offset(table) {
            let bytes = 8 * (last + 1).saturating_sub(first);
            self.trace.gart.replace(start..start + bytes);
        }
    }

    /// Each CPU copies with its own widths and order, so only what has changed is recorded.
    fn trace_vram_writes(&self) -> Checked {
        let gart = self.trace.gart.borrow();
        // The first entries are written before the GPU is told where they are.
        if gart.is_empty() {
            return Ok(());
        }
        let mut changed = Vec::new();
        for (word, before) in self.trace.written.take() {
            if gart.contains(&word) || self.as_written(word, 4)? != before {
                changed.push(word);
            }
        }
        for run in changed.chunk_by(|a, b| a + 4 == *b && gart.contains(a) == gart.contains(b)) {
            let mut values = words(&self.as_written(run[0], 4 * run.len())?);
            let kind = if gart.contains(&run[0]) {
                values.as_chunks_mut().0.iter_mut().for_each(hide_page);
                "gart"
            } else {
                "vram"
            };
            let event = format_args!("{kind} {:x}{}", run[0], Hex(&values));
            self.trace.record("cpu", event)?;
        }
        Ok(())
    }

    pub(super) fn trace_config(&self, offset: usize, value: u32) -> Checked {
        if !DRIVERS_CONFIGURATION.contains(&offset) {
            return Ok(());
        }
        self.trace
            .record("pci", format_args!("config {offset:03x} {value:08x}"))
    }

    pub(super) fn trace_read(&self, vmid: u32, address: u64, data: &[u8]) -> Checked {
        if self.trace.is_off() {
            return Ok(());
        }
        let event = format_args!("read {vmid} {address:x}{}", Hex(&words(data)));
        self.trace.record("memory", event)
    }

    /// Called once the packet has been carried out.
    pub(super) fn trace_packet(&self, packet: Packet, whole: &[u32]) -> Checked {
        if self.trace.is_off() {
            return Ok(());
        }
        let mut whole = whole.to_vec();
        let (source, kind) = match packet.engine {
            Engine::Sdma(n) => (format!("sdma{n}"), "sdma"),
            Engine::Gfx => ("gfx".to_owned(), "pm4"),
            Engine::Compute(n) => (format!("compute{n}"), "pm4"),
        };
        let is_entries = kind == "sdma" && packet.vmid == 0 && self.show_entries(&mut whole)?;
        let kind = if is_entries { "entries" } else { kind };
        let event = format_args!("{kind} {}{}", packet.vmid, Hex(&whole));
        self.trace.record(&source, event)
    }

    /// If this packet of amdgpu's fills a page table, hides the system pages in it. A copy
    /// gains the entries that it copied.
    fn show_entries(&self, packet: &mut Vec<u32>) -> Checked<bool> {
        let in_vram = |low, high| self.vram_offset(join(low, high));
        match packet[..] {
            // COPY
            [0x01, len, _, _, _, low, high] => {
                let Some(table) = in_vram(low, high) else {
                    return Ok(false);
                };
                packet.extend(words(&self.vram.read(table, len as usize)?));
                hide_system_pages(&mut packet[7..]);
            }
            // WRITE
            [0x02, low, high, ..] if in_vram(low, high).is_some() => {
                hide_system_pages(&mut packet[4..]);
            }
            // GEN_PTEPDE
            [0x0c, _, _, flags, _, low, high, ..] => {
                if flags & SYSTEM_PAGE != 0 {
                    let mut first = [low, high];
                    hide_page(&mut first);
                    packet[5..7].copy_from_slice(&first);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
