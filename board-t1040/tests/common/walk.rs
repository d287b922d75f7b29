//! Follows addresses through a planned board, register by register.
//!
//! It takes the written tree's bytes and the register writes of `apply`, and shares no arithmetic
//! with the planner: windows match by their upper bits here, as they do in hardware.

use board_t1040::apply::inbound_writes;
use board_t1040::atmu::Atmu;
use board_t1040::law;
use board_t1040::linux::bridges::Role;
use board_t1040::plan::{Plan, Request};
use dtoolkit::fdt::{Fdt, FdtNode};
use dtoolkit::{Node, Property};
use pcie::BarKind;

use super::controller::{CSR_SIZE, Controller};
use super::registers::Ccsr;
use super::{CONTROLLERS, GIB, MIB, PREFETCHABLE, Range, stock_ranges};

/// First address and size.
pub type Run = (u64, u64);

pub fn meet(a: Run, b: Run) -> bool {
    a.0 < b.0 + b.1 && b.0 < a.0 + a.1
}

fn holds(outer: Run, inner: Run) -> bool {
    outer.0 <= inner.0 && inner.0 + inner.1 <= outer.0 + outer.1
}

pub fn ends((start, size): Run) -> [u64; 2] {
    [start, start + size - 1]
}

fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |value, &byte| value * 256 + u64::from(byte))
}

fn property(node: FdtNode, name: &str) -> Option<Vec<u8>> {
    node.property(name)
        .map(|property| property.value().to_vec())
}

fn ranges_of(node: FdtNode) -> Vec<Range> {
    let entry = |e: &[u8]| {
        (
            number(&e[..4]).try_into().unwrap(),
            number(&e[4..12]),
            number(&e[12..20]),
            number(&e[20..]),
        )
    };
    property(node, "ranges")
        .unwrap()
        .chunks(28)
        .map(entry)
        .collect()
}

fn walk_bars(ccsr: &Ccsr, controller: &Controller, plan: &Plan, request: &Request) {
    let of = |owner: &str, role| {
        let places = plan
            .places
            .iter()
            .filter(|place| place.owner == owner && place.role == role);
        places
            .map(|place| (place.bus.start.0, place.bus.size.0))
            .collect::<Vec<Run>>()
    };
    let sizes = |bars: &[pcie::Bar]| {
        Vec::from_iter(
            bars.iter()
                .filter(|bar| bar.kind != BarKind::Io)
                .map(|bar| (bar.size.0, bar.kind == BarKind::Prefetchable64)),
        )
    };
    assert!(plan.gpu.vram_bar >= request.vram_bar);
    let gpu = vec![
        (plan.gpu.vram_bar.0, true),
        (2 * MIB, true),
        (256 << 10, false),
        (128 << 10, false),
        (16 << 10, false),
    ];
    let mut cards = vec![
        ("GPU", gpu),
        ("FPGA", sizes(&request.fpga.bars)),
        ("switch", sizes(&request.switch_bars)),
    ];
    cards.extend(
        request
            .devices
            .iter()
            .map(|device| (&*device.name, sizes(&device.bars))),
    );

    let (mut all_bars, mut ports) = (Vec::new(), of("switch", Role::Bar));
    for (name, mut wanted) in cards {
        let (bars, windows) = (of(name, Role::Bar), of(name, Role::Window));
        assert!(
            windows
                .iter()
                .all(|window| (window.0 | window.1) % MIB == 0)
        );
        for &bar in &bars {
            assert_eq!(bar.0 % bar.1, 0);
            assert!(!all_bars.iter().any(|&other| meet(other, bar)));
            all_bars.push(bar);
            let range = controller.ranges[..2]
                .iter()
                .find(|range| holds((range.1, range.3), bar))
                .unwrap();
            assert!(range.0 == PREFETCHABLE || bar.0 + bar.1 <= 4 * GIB);
            wanted.remove(
                wanted
                    .iter()
                    .position(|&want| want == (bar.1, range.0 == PREFETCHABLE))
                    .unwrap(),
            );
            for bus in ends(bar) {
                assert_eq!(controller.cpu_to_bus(ccsr, bus - range.1 + range.2), bus);
            }
            assert!(!meet(bar, (controller.csr_bar, CSR_SIZE)));
            assert_eq!(
                windows.iter().any(|&window| holds(window, bar)),
                name != "switch"
            );
            if name == "GPU" && bar.1 == plan.gpu.vram_bar.0 && request.fpga_reaches_vram {
                assert!(u128::from(bar.0 + bar.1) <= 1 << request.fpga.dma_bits);
            }
            if name == "GPU" && range.0 == PREFETCHABLE {
                let behind = controller.translate(ccsr, &[0xd80, 0xda0, 0xdc0], bar.0);
                assert!(
                    behind.iter().all(|&cpu| cpu >= request.ram.0),
                    "RAM behind {bar:x?}"
                );
            }
            assert!(bar.0 + bar.1 <= 1 << 40, "the GPU cannot reach {bar:x?}");
        }
        assert_eq!(wanted, [], "BARs of {name} without a place");
        for window in windows.into_iter().filter(|_| name != "switch") {
            assert!(
                of("switch", Role::Window)
                    .iter()
                    .any(|&upstream| holds(upstream, window))
            );
            assert!(!ports.iter().any(|&other| meet(other, window)));
            ports.push(window);
        }
    }
}

/// `plain_end` is that of the first inbound window as Linux made it.
fn walk_ram(ccsr: &Ccsr, controller: &Controller, tree: Fdt, request: &Request, plain_end: u64) {
    let ram = request.ram.0;
    let offset = if controller.has_high_window {
        ram.next_power_of_two()
    } else {
        0
    };
    let nodes: Vec<_> = tree
        .find_node("/reserved-memory")
        .unwrap()
        .children()
        .collect();
    let place = |node| property(node, "reg").map(|reg| (number(&reg[..8]), number(&reg[8..])));
    let mut reserved: Vec<Run> = nodes.iter().copied().filter_map(place).collect();
    reserved.sort();

    // Linux may hand out any RAM that is not reserved, at either of its two addresses.
    let mut next = 0;
    for (start, size) in reserved.into_iter().chain([(ram, 0)]) {
        assert!(next <= start, "reserved regions overlap or leave RAM");
        if next < start {
            controller.assert_dma(ccsr, offset + next, (next, start - next));
        }
        let low_end = start.min(4 * GIB).min(plain_end);
        if next < low_end {
            controller.assert_dma(ccsr, next, (next, low_end - next));
        }
        next = start + size;
    }

    let node = *nodes
        .iter()
        .find(|node| node.name().starts_with("peerlane-pool@"))
        .unwrap();
    let pool = place(node).unwrap();
    let bus =
        property(node, "peerlane,bus-address").map_or(offset + pool.0, |cells| number(&cells));
    assert_eq!(pool.1, request.pool_size.0);
    assert!(request.pool_address.is_none_or(|asked| asked.0 == pool.0));
    assert!(request.pool_bus_address.is_none_or(|asked| asked.0 == bus));
    assert!(pool.0 >= 64 * MIB && !meet(pool, (ram.min(2 * GIB) - 64 * MIB, 64 * MIB)));
    controller.assert_dma(ccsr, bus, pool);
    for bits in request
        .devices
        .iter()
        .chain([&request.fpga])
        .map(|device| device.dma_bits)
        .chain([40])
    {
        assert!(
            u128::from(bus + pool.1) <= 1 << bits,
            "the pool is beyond {bits} bits"
        );
    }
}

/// Boots `dtb` on paper, applies `plan`, and follows every BAR and all RAM.
pub fn walk(dtb: &[u8], plan: &Plan, request: &Request) {
    let (tree, ram) = (Fdt::new(dtb).unwrap(), request.ram.0);
    let mut ccsr = Ccsr::after_u_boot(
        ram,
        request
            .free_laws
            .map_or(u32::from(ram.count_ones() == 1), u32::from),
    );
    let mut controllers = Vec::new();
    for (index, name) in (0..).zip(CONTROLLERS) {
        let node = tree.root().child(name).unwrap();
        assert!(name == request.controller || ranges_of(node) == stock_ranges(index.into()));
        if node.property("status").is_none() {
            controllers.push((
                name,
                Controller::boot(&mut ccsr, index, ranges_of(node), ram),
            ));
        }
    }
    let ours = &controllers
        .iter()
        .find(|(name, _)| *name == request.controller)
        .unwrap()
        .1;

    let plain_end = 2 << (ccsr.get(ours.base + 0xdd0) & 63);
    let atmu = Atmu::probe(&ccsr, ours.base).unwrap();
    assert_eq!(atmu.outbound(&ccsr).unwrap(), plan.linux.outbound);
    assert_eq!(atmu.inbound(&ccsr).unwrap(), plan.linux.inbound);
    assert_eq!(ours.csr_bar, plan.linux.csr_bar.start.0);
    ccsr.write(&law::changes(&law::read_all(&ccsr).unwrap(), plan.pex, &plan.law_spans()).unwrap());
    ccsr.write(&inbound_writes(atmu, &plan.linux.inbound, plan).unwrap());
    assert_eq!(atmu.inbound(&ccsr).unwrap(), plan.inbound());

    for (_, controller) in &controllers {
        assert_eq!(
            controller.has_high_window, ours.has_high_window,
            "the DMA offset is shared"
        );
        for &(_, bus, cpu, size) in &controller.ranges {
            assert_eq!(
                ends((cpu, size)).map(|cpu| controller.cpu_to_bus(&ccsr, cpu)),
                ends((bus, size))
            );
        }
    }
    for device in tree
        .root()
        .children()
        .filter(|node| node.name().starts_with("rapidio@"))
    {
        let reg = property(device, "reg").unwrap();
        assert!(
            ends((number(&reg[..8]), number(&reg[8..])))
                .iter()
                .all(|&cpu| ccsr.law_targets(cpu).is_empty())
        );
    }
    walk_bars(&ccsr, ours, plan, request);
    walk_ram(&ccsr, ours, tree, request, plain_end);
}
