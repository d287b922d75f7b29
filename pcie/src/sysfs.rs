//! PCI functions as sysfs shows them. Nothing here touches what lies behind a BAR.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config_space::{self, ConfigSpace};
use crate::decode::{Registers, walk_bars};
use crate::{BusAddr, CpuAddr, FoundBar, Function, PciAddress, Size, Span};

/// Where Linux lists every function.
pub const DEVICES: &str = "/sys/bus/pci/devices";

const RESOURCE_UNSET: u64 = 0x2000_0000;

/// The functions under `devices`, which is [`DEVICES`] on a live system, in order of address.
/// Only those whose resolved folder is `wanted` are read.
pub fn functions(devices: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<Function>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(devices)? {
        let folder = entry?.path().canonicalize()?;
        if wanted(&folder) {
            all.push(Function::read(folder)?);
        }
    }
    all.sort_by_key(|function| function.address);
    Ok(all)
}

fn address_of(folder: &Path) -> Option<PciAddress> {
    folder.file_name()?.to_str()?.parse().ok()
}

/// Reads one line of `resource`: first address, last address, flags.
fn assigned_span(line: &str) -> Option<Span<CpuAddr>> {
    let mut fields = line
        .split_whitespace()
        .map(|field| field.parse::<CpuAddr>().ok());
    let (first, last, flags) = (fields.next()??.0, fields.next()??.0, fields.next()??.0);
    (first != 0 && flags & RESOURCE_UNSET == 0)
        .then(|| Span::between(first, last.saturating_add(1)))
}

fn text_of(folder: &Path, name: &str) -> Option<String> {
    let text = fs::read_to_string(folder.join(name)).ok()?;
    Some(text.trim().to_owned())
}

fn target_of(folder: &Path, name: &str) -> Option<PathBuf> {
    folder.join(name).read_link().ok()
}

impl Function {
    fn read(folder: PathBuf) -> io::Result<Self> {
        let not_one = || io::Error::other(format!("{} is no PCI function", folder.display()));
        let address = address_of(&folder).ok_or_else(not_one)?;
        // First, as reading configuration space may wake it.
        let power = text_of(&folder, "power_state")
            .and_then(|state| state.strip_prefix('D')?.get(..1)?.parse().ok());
        let config = ConfigSpace::open(&folder, false)?;
        let mut function = Registers(&|offset| config.read32(offset).ok())
            .function(address)
            .ok_or_else(not_one)?;
        let resources = fs::read_to_string(folder.join("resource"))?;
        for bar in &mut function.bars {
            bar.assigned = resources
                .lines()
                .nth(bar.number.into())
                .and_then(assigned_span);
            bar.size = bar.assigned.map(|span| span.size);
            bar.is_placed = bar.assigned.is_some();
        }
        function.bars.retain(FoundBar::exists);
        function.note_blank_bars();
        function.shown.parent = true;
        let driver = target_of(&folder, "driver");
        Ok(Self {
            parent: folder.parent().and_then(address_of),
            power: power.max(function.power),
            node: target_of(&folder, "of_node").map(|node| node.display().to_string()),
            driver: driver.and_then(|path| Some(path.file_name()?.to_str()?.to_owned())),
            driver_override: text_of(&folder, "driver_override")
                .filter(|name| !name.is_empty() && name != "(null)"),
            folder,
            ..function
        })
    }

    /// Sizes every BAR as firmware does, with decoding off, and puts the registers back. Only for
    /// a function that no driver has.
    pub fn measure_bars(&self) -> io::Result<Vec<FoundBar>> {
        let config = ConfigSpace::open(&self.folder, true)?;
        config.write16(config_space::COMMAND, self.command & !config_space::DECODE)?;
        let masks = walk_bars(if self.bridge.is_some() { 2 } else { 6 }, |offset| {
            let old = config.read32(offset)?;
            config.write32(offset, u32::MAX)?;
            let mask = config.read32(offset);
            config.write32(offset, old)?;
            mask
        })?;
        config.write16(config_space::COMMAND, self.command)?;
        let present = masks.into_iter().filter(|&(_, _, mask)| mask != 0);
        let sized = |(number, kind, mask): (u8, _, u64)| {
            let before = self.bars.iter().find(|bar| bar.number == number);
            FoundBar {
                number,
                kind,
                bus: before.map_or(BusAddr(0), |bar| bar.bus),
                assigned: before.and_then(|bar| bar.assigned),
                size: Some(Size(1 << mask.trailing_zeros())),
                is_placed: before.is_some_and(|bar| bar.is_placed),
            }
        };
        Ok(present.map(sized).collect())
    }
}
