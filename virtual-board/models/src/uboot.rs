//! The LAWs, windows and BARs that stock U-Boot leaves behind.

use std::ops::Range;

use crate::fabric::config::{
    BUSES, BarKind, COMMAND, IO_WINDOW, MEMORY_WINDOW, PREFETCH_WINDOW, Role, bar_register,
};
use crate::fabric::topology::ROOT;
use crate::fabric::{Fabric, Node};
use crate::soc::atmu::{INBOUND, OUTBOUND};
use crate::soc::law::DDR;

const MEMORY: Range<u64> = 0xe000_0000..0xf000_0000;

/// Base, size and target: NOR, BMan, QMan, CPLD, DCSR and NAND.
const BOARD_LAWS: [(u64, u64, u32); 6] = [
    (0xf_e800_0000, 256 << 20, 0x1f),
    (0xf_f400_0000, 32 << 20, 0x18),
    (0xf_f600_0000, 32 << 20, 0x3c),
    (0xf_ffdf_0000, 128 << 10, 0x1f),
    (0xf_0000_0000, 4 << 20, 0x1d),
    (0xf_ff80_0000, 64 << 10, 0x1f),
];

fn memory_base(controller: u32) -> u64 {
    0xc_0000_0000 + (u64::from(controller) << 28)
}

fn io_base(controller: u32) -> u64 {
    0xf_f800_0000 + (u64::from(controller) << 16)
}

pub fn set_up(fabric: &Fabric, ram: u64) {
    let mut laws = fabric.soc.laws.borrow_mut();
    for (n, (base, size, target)) in BOARD_LAWS.into_iter().enumerate() {
        laws.preset(n, base, size, target);
    }
    for controller in 0..4 {
        laws.preset(
            6 + 2 * controller as usize,
            memory_base(controller),
            256 << 20,
            controller,
        );
        laws.preset(
            7 + 2 * controller as usize,
            io_base(controller),
            64 << 10,
            controller,
        );
    }
    let first = 1 << ram.ilog2();
    laws.preset(15, 0, first, DDR);
    if ram > first {
        laws.preset(14, first, (ram - first).next_power_of_two(), DDR);
    }

    let (mut atmu, controller) = (fabric.soc.atmu.borrow_mut(), fabric.soc.controller);
    let page = |address: u64| (address >> 12) as u32;
    atmu.preset(
        OUTBOUND[0],
        &[
            page(MEMORY.start),
            0,
            page(memory_base(controller)),
            0,
            0x8004_401b,
        ],
    );
    atmu.preset(
        OUTBOUND[1],
        &[0, 0, page(io_base(controller)), 0, 0x8008_800f],
    );
    atmu.preset(
        INBOUND[0],
        &[0, 0, 0, 0, 0xa0f5_5000 | (first.min(2 << 30).ilog2() - 1)],
    );
    // All of RAM again, at 64 GiB.
    atmu.preset(
        INBOUND[1],
        &[
            0,
            0,
            page(64 << 30),
            0,
            0xa0f5_5000 | (ram.next_power_of_two().ilog2() - 1),
        ],
    );

    fabric.functions[ROOT]
        .config
        .borrow_mut()
        .write(bar_register(0), !0, 0xff00_0000);
    Scan {
        fabric,
        memory: MEMORY,
        io: 0x1000..0x1_0000,
        last_bus: 0,
    }
    .bridge(ROOT, 0);
}

/// Depth first, first come first served, with no prefetchable region.
struct Scan<'a> {
    fabric: &'a Fabric,
    memory: Range<u64>,
    io: Range<u64>,
    last_bus: u32,
}

impl Scan<'_> {
    fn write(&self, node: Node, offset: usize, value: u32) {
        self.fabric.functions[node]
            .config
            .borrow_mut()
            .write(offset, !0, value);
    }

    fn align_for_bridge(&mut self) -> (u32, u32) {
        self.memory.start = self.memory.start.next_multiple_of(1 << 20);
        self.io.start = self.io.start.next_multiple_of(1 << 12);
        (self.memory.start as u32, self.io.start as u32)
    }

    fn bridge(&mut self, node: Node, primary: u32) {
        self.last_bus += 1;
        let secondary = self.last_bus;
        let (memory, io) = self.align_for_bridge();
        for child in self.fabric.children(node) {
            self.assign_bars(child);
            if self.fabric.config(child).role != Role::Endpoint {
                self.bridge(child, secondary);
            }
        }
        let (memory_end, io_end) = self.align_for_bridge();
        self.write(node, BUSES, self.last_bus << 16 | secondary << 8 | primary);
        self.write(node, IO_WINDOW, (io_end - 1) & 0xf000 | io >> 8);
        self.write(
            node,
            MEMORY_WINDOW,
            (memory_end - 1) & 0xfff0_0000 | memory >> 16,
        );
        self.write(node, PREFETCH_WINDOW, 0x1000);
        self.write(node, COMMAND, 7);
    }

    fn assign_bars(&mut self, node: Node) {
        let bars = self.fabric.config(node).bars;
        for (index, bar) in bars
            .into_iter()
            .enumerate()
            .filter_map(|(index, bar)| Some((index, bar?)))
        {
            let region = if bar.kind == BarKind::Io {
                &mut self.io
            } else {
                &mut self.memory
            };
            let mut address = region.start.next_multiple_of(bar.size);
            if address + bar.size <= region.end {
                region.start = address + bar.size;
            } else {
                // A BAR that finds no room keeps the ones that sized it, and is enabled all the same.
                address = !1;
            }
            self.write(node, bar_register(index), address as u32);
            if bar.is_wide() {
                self.write(node, bar_register(index) + 4, (address >> 32) as u32);
            }
        }
        self.write(node, COMMAND, 7);
    }
}
