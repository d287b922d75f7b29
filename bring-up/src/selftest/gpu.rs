//! The GPU by itself: amdgpu, and SDMA between the pool and VRAM.

use std::fs;
use std::time::Duration;

use board_t1040::Finding;
use gpu_e9171::{Buffer, Command, Error as GpuError, Gpu};
use pcie::{Function, Le32, Mapping, Size};

use super::path::Reachable;
use super::pattern::{GUARD, Pattern};
use super::record::{Checked, Halt, Notes};
use super::report::LinuxLog;
use super::survey::{ids, link_of};
use crate::doctor::explain_log;
use peerlane::device::Device;

/// Longer than amdgpu's 10 s, after which it resets the GPU and tells us so.
pub const JOB_LIMIT: Duration = Duration::from_secs(15);
/// Half of this holds more than one packet's 2 MiB.
const MEMORY: Size = Size::mib(5);
/// In Device Control.
const RELAXED_ORDERING: u16 = 1 << 4;
const NO_SNOOP: u16 = 1 << 11;

pub fn open(cards: &Reachable, notes: &mut Notes) -> Checked {
    let gpu = cards.gpu();
    let log = LinuxLog::open().new_lines();
    describe_card(gpu, notes);
    let opened = Gpu::open(gpu.address);
    if let Err(GpuError::ProbeFailed(_) | GpuError::NoSdma(_)) = opened {
        notes.confirm("the patched amdgpu starts the GPU", false);
        let causes = explain_log(&log).into_iter().flatten();
        notes.findings.extend(causes.filter(Finding::is_error));
    }
    opened?;
    notes.confirm("the patched amdgpu starts the GPU", true);

    let vram = attribute(gpu, "mem_info_vram_total")
        .parse()
        .map_or(Size(0), Size);
    notes.compare("VRAM", Size::gib(4), vram);
    let units = log.rsplit_once("active_cu_number ");
    if let Some(count) = units.and_then(|(_, rest)| rest.split_whitespace().next()) {
        notes.compare("compute units", 8, count);
    }
    notes.saw("VBIOS", attribute(gpu, "vbios_version"));
    Ok(format!("{} at {}, {vram} of VRAM", ids(gpu), gpu.address))
}

fn attribute(gpu: &Function, name: &str) -> String {
    let text = fs::read_to_string(gpu.folder.join(name));
    text.unwrap_or_default().trim().to_owned()
}

fn describe_card(gpu: &Function, notes: &mut Notes) {
    let id = format!("{} revision {}", ids(gpu), attribute(gpu, "revision"));
    notes.compare("GPU's id", "1002:6987 revision 0x80", id);
    notes.compare("GPU's best link", "Gen3 x8", link_of(gpu, true));
    notes.saw("GPU's link now", link_of(gpu, false));
    let largest = gpu.resizable.and_then(|bar| bar.control_for(Size::gib(4)));
    notes.confirm("the VRAM BAR can grow to 4 GiB", largest.is_some());
    if let Some(express) = gpu.express {
        let state = |bit| match express.control & bit {
            0 => "off",
            _ => "on",
        };
        notes.saw("GPU's relaxed ordering", state(RELAXED_ORDERING));
        notes.saw("GPU's no-snoop", state(NO_SNOOP));
    }
}

/// How often amdgpu has been interrupted, on all CPUs.
fn interrupts() -> u64 {
    let table = fs::read_to_string("/proc/interrupts").unwrap_or_default();
    let lines = table.lines().filter(|line| line.contains("amdgpu"));
    let counts = lines.flat_map(|line| {
        let columns = line.split_whitespace().skip(1);
        columns.map_while(|count| count.parse::<u64>().ok())
    });
    counts.sum()
}

/// The pool, whose first half holds a pattern and whose second half its copy, and VRAM as large.
struct Copier<'a> {
    gpu: Gpu,
    memory: &'a Mapping,
    pool: Buffer,
    vram: Buffer,
}

pub fn copy(cards: &Reachable, notes: &mut Notes) -> Checked {
    let device = Device::open(cards.fpga().address)?;
    let pool = device.export(0, device.pool_size().min(MEMORY))?;
    let mut gpu = Gpu::open(cards.gpu().address)?;
    let before = interrupts();
    let mut copier = Copier {
        pool: gpu.import(&pool)?,
        vram: gpu.allocate_vram(pool.size())?,
        memory: pool.mapping(),
        gpu,
    };
    notes.prove(
        "SDMA runs a job and writes little-endian words",
        copier.flag(),
    )?;
    let half = pool.mapping().len() / 2;
    let longest = half - GUARD - 3;
    notes.prove(
        "SDMA's copies are exact and coherent",
        copier.relay(longest, 1),
    )?;
    let short = 61.min(half / 64);
    notes.prove(
        "a NOP keeps SDMA's packets in order",
        copier.relay(short, 64),
    )?;

    let are_delivered = interrupts() > before;
    notes.confirm("the GPU's interrupts arrive", are_delivered);
    if !are_delivered {
        notes.warn(
            "no interrupt of the GPU arrived, so amdgpu learns of a job's end only by a slow timer",
            "boot without pci=nomsi, and look for MSI in Linux's log",
        );
    }
    Ok(format!("{longest} bytes came back from VRAM"))
}

impl Copier<'_> {
    fn run(&mut self, commands: &[Command]) -> Checked<()> {
        self.gpu.submit(commands)?;
        Ok(self.gpu.finish(JOB_LIMIT)?)
    }

    fn flag(&mut self) -> Checked<()> {
        let (at, value) = (self.pool.at(0), 0x0123_4567);
        self.memory.store(0, Le32::new(!value))?;
        self.run(&[Command::Flag { at, value }])?;
        match self.memory.load::<Le32>(0)?.get() {
            found if found == value => Ok(()),
            found => Err(Halt::failed(
                format!(
                    "the GPU was to write {value:#010x} to the pool, which holds {found:#010x}"
                ),
                "its writes do not reach the pool, or not coherently: send us the report",
            )),
        }
    }

    /// Passes `len` bytes through so many places in VRAM, each copy reading what the last wrote.
    fn relay(&mut self, len: usize, places: u64) -> Checked<()> {
        let (pattern, to) = (Pattern::new(len), self.memory.len() / 2);
        pattern.lay_out(self.memory, 0, to)?;
        let len = len as u64;
        let mut stops = vec![self.pool.at(0)];
        stops.extend((0..places).map(|place| self.vram.at(place * len)));
        stops.push(self.pool.at(to as u64));
        let copies = stops.windows(2).map(|pair| Command::Copy {
            from: pair[0],
            to: pair[1],
            len,
        });
        self.run(&Vec::from_iter(copies))?;
        match pattern.damage(self.memory, to)? {
            None => Ok(()),
            Some(damage) => Err(Halt::failed(
                format!("the GPU copied {len} bytes through VRAM and back, but {damage}"),
                "send us the report: the copy engine or VRAM is not as Peerlane assumes",
            )),
        }
    }
}
