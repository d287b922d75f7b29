//! The T1040's side of the slot: how addresses pass between the CPU, DDR and the bus.

pub mod atmu;
mod gpio;
pub mod law;

use std::cell::RefCell;
use std::ops::Range;

use serde_json::{Value, json};

use crate::rule::{Checked, broken, require};
use crate::sim::Counter;
use crate::{Host, Options, bits};

pub const CCSR: Range<u64> = 0xf_fe00_0000..0xf_ff00_0000;
/// The first MSI bank's trigger register, and the alias that devices are given.
const MSIIR: u64 = 0x4_1740;
const MSIIR_ALIAS: u64 = 0x4_4140;

/// LAWs and windows code their size alike.
fn size_of_code(attributes: u32) -> u64 {
    2 << bits(attributes, 5, 0).min(62)
}

pub struct Soc {
    pub host: Box<dyn Host>,
    pub controller: u32,
    pub laws: RefCell<law::Laws>,
    pub atmu: RefCell<atmu::Atmu>,
    pub gpio: RefCell<gpio::Gpio>,
    ram: u64,
    pool: Option<Range<u64>>,
    shadows: Vec<Range<u64>>,
    window_bytes: [Counter; 3],
    pool_bytes: [Counter; 3],
}

impl Soc {
    pub fn new(host: Box<dyn Host>, options: &Options) -> Self {
        Self {
            host,
            controller: options.controller,
            laws: RefCell::default(),
            atmu: RefCell::new(atmu::Atmu::new()),
            gpio: RefCell::default(),
            ram: options.ram,
            pool: options.pool.clone(),
            shadows: options.shadows.clone(),
            window_bytes: Default::default(),
            pool_bytes: Default::default(),
        }
    }

    /// The bus address that a CPU access comes out at.
    pub fn outbound(&self, cpu: u64) -> Checked<u64> {
        let (n, target) = self.laws.borrow().find(cpu).ok_or_else(|| {
            broken!(
                "no LAW",
                "CPU access at {cpu:#x} misses every LAW, which is a machine check"
            )
        })?;
        require!(
            target == self.controller,
            "wrong LAW",
            "CPU access at {cpu:#x} goes by LAW {n} to target {target:#x}, not to the slot's controller"
        );
        self.atmu.borrow().outbound(cpu)
    }

    /// Where in DDR a device's access lands. A `confined` device must stay inside the pool.
    pub fn inbound(&self, who: &str, bus: u64, len: usize, confined: bool) -> Checked<u64> {
        let (window, cpu) = self.atmu.borrow().inbound(who, bus)?;
        let end = cpu + len as u64;
        require!(
            end <= self.ram,
            "outside memory",
            "DMA by {who} at bus address {bus:#x} lands at {cpu:#x}, beyond DDR"
        );
        self.window_bytes[window].add(len);
        if let Some(pool) = &self.pool {
            let in_pool = pool.start <= cpu && end <= pool.end;
            require!(
                in_pool || !confined,
                "outside the pool",
                "DMA by {who} at bus address {bus:#x} lands at {cpu:#x}, in Linux's memory"
            );
            self.pool_bytes[window].add(if in_pool { len } else { 0 });
        }
        Ok(cpu)
    }

    /// Where in DDR a bus address leads, if anywhere.
    pub fn behind(&self, bus: u64) -> Option<u64> {
        self.atmu.borrow().inbound("", bus).ok().map(|(_, cpu)| cpu)
    }

    pub fn is_in_pool(&self, bus: u64) -> bool {
        let pool = self.pool.as_ref().zip(self.behind(bus));
        pool.is_some_and(|(pool, cpu)| pool.contains(&cpu))
    }

    pub fn is_shadow(&self, cpu: u64) -> bool {
        self.shadows.iter().any(|shadow| shadow.contains(&cpu))
    }

    /// A device writes to CCSR through PEXCSRBAR.
    pub fn write_from_bus(&self, who: &str, offset: u64, data: &[u8]) -> Checked {
        require!(
            offset == MSIIR_ALIAS && data.len() == 4,
            "DMA into CCSR",
            "{who} wrote {} bytes at CCSR offset {offset:#x}, which is no MSI",
            data.len()
        );
        self.host.write(CCSR.start + MSIIR, data);
        Ok(())
    }

    pub fn report(&self, report: &mut Value) {
        let by_window = |[a, b, c]: &[Counter; 3]| json!({ "iw1": a, "iw2": b, "iw3": c });
        report["inbound"] = by_window(&self.window_bytes);
        report["pool"] = by_window(&self.pool_bytes);
    }
}
