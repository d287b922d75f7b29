//! What is in the slot: a switch, with one card below each port.

use super::config::{BarKind, Config, ROM, Role, Width};
use super::link::Link;
use super::{Function, Node};
use crate::Options;

pub const ROOT: Node = 0;
pub const SWITCH: Node = 1;
const GPU_PORT: Node = 2;
const FPGA_PORT: Node = 3;
pub const GPU: Node = 4;
pub const FPGA: Node = 6;
/// Only with `cards=vision`. Each follows its port.
pub const GRABBER: Node = 8;
pub const OUTPUT_CARD: Node = 10;

/// Registers of Freescale's root port.
pub const LINK_STATE: usize = 0x404;
pub const CLASS_OVERRIDE: usize = 0x474;

const SLOT_LINK: Width = Width {
    generation: 2,
    lanes: 1,
};
const GPU_LINK: Width = Width {
    generation: 3,
    lanes: 8,
};
const FPGA_LINK: Width = Width {
    generation: 3,
    lanes: 4,
};
const BRIDGE_CLASS: u32 = 0x0604_0001;

/// In the order of the node numbers above.
pub fn functions(options: &Options) -> Vec<Function> {
    // It calls itself a PowerPC processor until Linux corrects it.
    let mut root = Config::new(Role::Root, 0x1957, 0x0820, 0x0b20_0011, SLOT_LINK);
    root.add_bar(0, BarKind::Memory32, 16 << 20);
    root.define(CLASS_OVERRIDE, 0x0b20_0011, !0xff);

    let mut switch = Config::new(Role::Upstream, 0x1b21, 0x2824, BRIDGE_CLASS, SLOT_LINK);
    if let Some(size) = options.switch_bar {
        switch.add_bar(0, BarKind::Memory32, size);
    }
    let port = |link, acs| {
        let mut port = Config::new(Role::Downstream, 0x1b21, 0x2824, BRIDGE_CLASS, link);
        port.add_acs(acs);
        port
    };

    let radeon = |device, class, pin| {
        let mut function = Config::new(Role::Endpoint, 0x1002, device, class, GPU_LINK);
        function.set_bits(0x0c, 1 << 23, !0);
        function.define(0x2c, 0x2389_1787, 0);
        function.add_interrupts(pin);
        function
    };
    let mut gpu = radeon(0x6987, 0x0300_0080, 1);
    gpu.add_bar(0, BarKind::Prefetchable64, 256 << 20);
    gpu.add_bar(2, BarKind::Prefetchable64, 2 << 20);
    gpu.add_bar(4, BarKind::Io, 256);
    gpu.add_bar(5, BarKind::Memory32, 256 << 10);
    gpu.add_bar(ROM, BarKind::Memory32, 128 << 10);
    gpu.add_resizable_bar();
    let mut audio = radeon(0xaae0, 0x0403_0000, 2);
    audio.add_bar(0, BarKind::Memory64, 16 << 10);

    let mut fpga = options.bitstream().function(FPGA_LINK);
    if options.fpga_small_payload {
        fpga.limit_payload_to_128();
    }

    let mut functions = vec![
        Function::new(
            "the root port",
            None,
            0,
            root,
            Some(Link::new("upstream", SLOT_LINK)),
        ),
        Function::new("the switch", Some(ROOT), 0, switch, None),
        Function::new(
            "the GPU's port",
            Some(SWITCH),
            8 << 3,
            port(GPU_LINK, options.acs[0]),
            Some(Link::new("gpu", GPU_LINK)),
        ),
        Function::new(
            "the FPGA's port",
            Some(SWITCH),
            9 << 3,
            port(FPGA_LINK, options.acs[1]),
            Some(Link::new("fpga", FPGA_LINK)),
        ),
        Function::new("the GPU", Some(GPU_PORT), 0, gpu, None),
        Function::new("the GPU's audio function", Some(GPU_PORT), 1, audio, None),
        Function::new("the FPGA", Some(FPGA_PORT), 0, fpga, None),
    ];
    let cards = [
        (
            GRABBER,
            10,
            ["the grabber's port", "the grabber", "grabber"],
        ),
        (
            OUTPUT_CARD,
            11,
            ["the output card's port", "the output card", "output_card"],
        ),
    ];
    for (node, device, [above, name, link]) in cards.into_iter().filter(|_| options.vision_cards) {
        let mut card = Config::new(Role::Endpoint, 0x1234, device, 0x0480_0000, FPGA_LINK);
        card.add_bar(0, BarKind::Memory32, 64 << 10);
        let (port, link) = (port(FPGA_LINK, options.acs[1]), Link::new(link, FPGA_LINK));
        functions.push(Function::new(
            above,
            Some(SWITCH),
            device << 3,
            port,
            Some(link),
        ));
        functions.push(Function::new(name, Some(node - 1), 0, card, None));
    }
    functions
}
