//! A T1040 board's tree cut down to its address map, requests for it, and its registers.

#![allow(
    dead_code,
    clippy::unwrap_used,
    reason = "each test uses a part, and reports by panicking"
)]

pub mod controller;
pub mod random;
pub mod registers;
pub mod walk;

use board_t1040::plan::{Device, FPGA, Plan, Refusal, Request, plan};
use board_t1040::tree::{AddressMap, Tree};
use dtoolkit::ToPropertyValue;
use dtoolkit::model::{DeviceTree, DeviceTreeNode, DeviceTreeProperty};
use pcie::{Bar, Link, Size};

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;
pub const IO: u32 = 0x0100_0000;
pub const MEMORY: u32 = 0x0200_0000;
pub const PREFETCHABLE: u32 = 0x4300_0000;
pub const CONTROLLERS: [&str; 4] = [
    "pcie@ffe240000",
    "pcie@ffe250000",
    "pcie@ffe260000",
    "pcie@ffe270000",
];

/// Flags, bus address, CPU address, size.
pub type Range = (u32, u64, u64, u64);

pub fn stock_ranges(index: u64) -> [Range; 2] {
    [
        (
            MEMORY,
            0xe000_0000,
            0xc_0000_0000 + index * 256 * MIB,
            256 * MIB,
        ),
        (IO, 0, 0xf_f800_0000 + index * 0x1_0000, 0x1_0000),
    ]
}

pub fn cells(numbers: &[u64]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_be_bytes())
        .collect()
}

/// A tree under construction.
#[derive(Clone)]
pub struct Source(pub DeviceTree);

impl Source {
    pub fn stock() -> Self {
        let mut tree = Self(DeviceTree::new())
            .widths("", 2)
            .widths("reserved-memory", 2)
            .set("reserved-memory", "ranges", [0u8; 0]);
        for (name, size) in [
            ("bman-fbpr", 16 * MIB),
            ("qman-fqd", 4 * MIB),
            ("qman-pfdr", 32 * MIB),
        ] {
            let path = format!("reserved-memory/{name}");
            tree = tree.set(&path, "size", size).set(&path, "alignment", size);
        }
        tree = tree.set("soc@ffe000000", "reg", cells(&[0xf_fe00_0000, 16 * MIB]));
        for (index, name) in (0..).zip(CONTROLLERS) {
            let port = format!("{name}/pcie@0");
            tree = (tree.widths(name, 3).set(name, "device_type", "pci"))
                .set(name, "compatible", vec!["fsl,t1040-pcie", "fsl,qoriq-pcie"])
                .set(
                    name,
                    "reg",
                    cells(&[0xf_fe24_0000 + index * 0x1_0000, 0x1_0000]),
                )
                .ranges(name, &stock_ranges(index))
                .widths(&port, 3)
                .set(&port, "device_type", "pci");
        }
        tree
    }

    fn widths(self, path: &str, address: u32) -> Self {
        self.set(path, "#address-cells", address)
            .set(path, "#size-cells", 2u32)
    }

    pub fn set(mut self, path: &str, name: &str, value: impl ToPropertyValue) -> Self {
        let parts = path.split('/').filter(|part| !part.is_empty());
        let node = parts.fold(&mut self.0.root, |node, part| {
            node.add_child_mut(DeviceTreeNode::new(part).unwrap())
        });
        node.add_property(DeviceTreeProperty::new(name, value).unwrap());
        self
    }

    pub fn ranges(self, controller: &str, ranges: &[Range]) -> Self {
        let row = |&(flags, bus, cpu, size): &Range| {
            [flags.to_be_bytes().to_vec(), cells(&[bus, cpu, size])].concat()
        };
        self.set(
            controller,
            "ranges",
            ranges.iter().flat_map(row).collect::<Vec<u8>>(),
        )
    }

    pub fn reserve(self, name: &str, start: u64, size: u64) -> Self {
        self.set(
            &format!("reserved-memory/{name}"),
            "reg",
            cells(&[start, size]),
        )
    }

    pub fn tree(&self) -> Tree {
        Tree::parse(&self.0.to_dtb()).unwrap()
    }

    pub fn map(&self) -> AddressMap {
        self.tree().address_map().unwrap()
    }
}

pub fn bars(texts: &[&str]) -> Vec<Bar> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

/// An E9171 and a QDMA card in the slot of a board with 2 GiB.
pub fn request() -> Request {
    Request {
        ram: Size::gib(2),
        controller: CONTROLLERS[1].into(),
        free_laws: None,
        link: Link::GEN2_X1,
        pool_size: Size::mib(64),
        pool_address: None,
        pool_bus_address: None,
        switch_bars: Vec::new(),
        switch_control: Default::default(),
        vram_bar: Size::mib(256),
        gpu_address: None,
        fpga: Device {
            name: FPGA.into(),
            bars: bars(&["256 KiB", "16 MiB prefetchable"]),
            dma_bits: 64,
        },
        fpga_address: None,
        fpga_loaded_late: false,
        fpga_reaches_vram: false,
        devices: Vec::new(),
        frame_size: Size::mib(1),
        frame_rate: None,
        link_crossings: 1,
    }
}

pub fn planned(request: Request) -> Plan {
    plan(&Source::stock().map(), &request).unwrap()
}

pub fn refused(request: Request) -> Refusal {
    plan(&Source::stock().map(), &request).unwrap_err()
}

pub fn with_fpga(texts: &[&str], dma_bits: u8) -> Request {
    Request {
        fpga: Device {
            bars: bars(texts),
            dma_bits,
            ..request().fpga
        },
        ..request()
    }
}
