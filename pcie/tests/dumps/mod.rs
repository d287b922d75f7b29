//! One made-up machine, as text and as registers: a GPU and an FPGA below a switch.

#![allow(dead_code, reason = "each test program uses a part")]
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;

use pcie::{Access, PciAddress, Route, Topology, lspci};

pub const TEXT: &str = include_str!("switch.txt");

pub const ROOT: &str = "00:00.0";
pub const SWITCH: &str = "01:00.0";
pub const GPU_PORT: &str = "02:08.0";
pub const FPGA_PORT: &str = "02:09.0";
pub const GPU: &str = "03:00.0";
pub const FPGA: &str = "04:00.0";

pub const COMMAND: usize = 0x04;
pub const POWER: usize = 0x44;
pub const DEVICE_CAPABILITIES: usize = 0x54;
pub const DEVICE_CONTROL: usize = 0x58;
/// The ACS capabilities in the lower half, and its controls in the upper.
pub const ACS: usize = 0x144;
pub const EGRESS: usize = 0x148;

pub fn at(name: &str) -> PciAddress {
    name.parse().unwrap()
}

pub fn topology(dump: &str) -> Topology {
    lspci::parse(dump).unwrap().topology
}

/// The route from the FPGA to the GPU in a dump.
pub fn route(dump: &str, access: Access) -> Route {
    topology(dump)
        .route(access, at(FPGA), at(GPU), None)
        .unwrap()
}

/// `dump` with the first `old` in the listing of `function` replaced.
pub fn edited(dump: &str, function: &str, old: &str, new: &str) -> String {
    let (head, rest) = dump.split_at(dump.find(&format!("\n{function} ")).unwrap());
    assert!(rest.split("\n\n").next().unwrap().contains(old), "{old}");
    format!("{head}{}", rest.replacen(old, new, 1))
}

/// The words of each function's configuration space.
#[derive(Clone)]
pub struct Machine(pub BTreeMap<&'static str, [u32; 0x60]>);

impl Machine {
    pub fn new() -> Self {
        let mut machine = Self(BTreeMap::new());
        // Ids, class, port type, link capabilities, link status.
        let functions = [
            (ROOT, 0x0820_1957, 0x0604, 4, 0x12, 0x12),
            (SWITCH, 0x0001_1234, 0x0604, 5, 0x12, 0x12),
            (GPU_PORT, 0x0001_1234, 0x0604, 6, 0x0800_0083, 0x83),
            (FPGA_PORT, 0x0001_1234, 0x0604, 6, 0x0900_0083, 0x43),
            (GPU, 0x0002_1234, 0x0300, 1, 0x83, 0x83),
            (FPGA, 0x0003_1234, 0x0580, 0, 0x43, 0x43),
        ];
        for (name, ids, class, kind, best, link) in functions {
            machine.0.insert(name, [0; 0x60]);
            machine = machine
                .with(name, 0, &[ids, 0x0010_0006, class << 16])
                .with(name, 0x34, &[0x40])
                .with(name, 0x40, &[0x0003_5001])
                .with(
                    name,
                    0x50,
                    &[0x0002_0010 | kind << 20, 1, 0x2020, best, link << 16],
                )
                .with(name, 0x100, &[0x0001_0001]);
        }
        let bridges = [
            (ROOT, 0x04_0100, 0xe010_e000, 0x10f1_0001),
            (SWITCH, 0x04_0201, 0xe010_e000, 0x10f1_0001),
            (GPU_PORT, 0x03_0302, 0xe000_e000, 0x0ff1_0001),
            (FPGA_PORT, 0x04_0402, 0xe010_e010, 0x10f1_1001),
        ];
        for (name, buses, memory, prefetchable) in bridges {
            let rest = [0x1_0000, 0, 0, buses, 0, memory, prefetchable, 8, 8];
            machine = machine.with(name, 0x0c, &rest);
        }
        for port in [GPU_PORT, FPGA_PORT] {
            machine = machine
                .with(port, 0x100, &[0x1401_0001])
                .with(port, 0x140, &[0x0001_000d])
                .acs(port, 0x01);
        }
        machine
            .with(GPU, 0x10, &[0xc, 8, 0, 0, 0, 0xe000_0000])
            .with(FPGA, 0x10, &[0xe010_0000, 0, 0x1000_000c, 8])
    }

    pub fn with(mut self, function: &str, offset: usize, words: &[u32]) -> Self {
        self.0.get_mut(function).unwrap()[offset / 4..][..words.len()].copy_from_slice(words);
        self
    }

    pub fn acs(self, port: &str, control: u32) -> Self {
        self.with(port, ACS, &[control << 16 | 0x107f])
    }

    pub fn without(mut self, function: &str) -> Self {
        self.0.remove(function);
        self
    }

    /// The first `bytes` of each function, as `lspci -x` prints them.
    pub fn hex_of(&self, bytes: usize) -> String {
        let mut dump = String::new();
        for (name, words) in &self.0 {
            dump += &format!("\n{name} Class: Device\n");
            for (index, row) in words.chunks(4).enumerate().take(bytes / 16) {
                let row = row.iter().flat_map(|word| word.to_le_bytes());
                let digits: String = row.map(|byte| format!(" {byte:02x}")).collect();
                dump += &format!("{:02x}:{digits}\n", 16 * index);
            }
        }
        dump
    }

    pub fn hex(&self) -> String {
        self.hex_of(4096)
    }
}
