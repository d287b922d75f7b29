//! What Peerlane assumes of the SoC, U-Boot and the switch, beside what they show.

use std::fs;

use board_t1040::apply::{Hardware, State};
use board_t1040::linux::bridges::Role;
use board_t1040::plan::{Origin, Plan};
use board_t1040::registers::Registers;
use board_t1040::{law, soc};
use itertools::Itertools;
use pcie::config_space::BAR0;
use pcie::{BusAddr, CpuAddr, Function, Size};

use super::record::{Checked, Halt, Notes};
use board_t1040::setup::Board;

/// In CCSR. The top byte of this word of the RCW is the SerDes protocol.
const RCW_SERDES: u32 = 0xe_0110;
const PAMU_BYPASS: u32 = 0xe_0604;
/// In a controller.
const BLOCK_REVISION: u32 = 0xbf8;
const DEFAULT_OUTBOUND_ATTRIBUTES: u32 = 0xc10;
const INBOUND_0_TARGET: u32 = 0xde0;
/// From Device Control to Device Capabilities 2, and there the AtomicOp completer bits.
const CAPABILITIES_2: u16 = 0x1c;
const ATOMIC_COMPLETER: u32 = 0b111 << 7;

pub fn tree(plan: &Plan) -> String {
    format!("{}, {} of RAM", plan.controller, plan.ram)
}

pub fn hex(value: u32) -> String {
    format!("{value:#010x}")
}

pub fn ids(function: &Function) -> String {
    format!("{:04x}:{:04x}", function.vendor, function.device)
}

/// The link that it has now, or with `best` the one that it could have.
pub fn link_of(function: &Function, best: bool) -> String {
    let link = function
        .express
        .and_then(|it| if best { it.best_link } else { it.link });
    link.map_or("none".into(), |link| link.to_string())
}

pub fn soc(board: &Board, notes: &mut Notes) -> Checked {
    let (hardware, plan, root) = (board.hardware(), board.plan(), board.state()?.fabric.root);
    let ccsr = |offset| hardware.read(offset).map_err(Halt::of);
    let controller = |offset| ccsr(plan.pex.offset() + offset);
    let config = |offset| hardware.read_config(root.address, offset).map_err(Halt::of);

    let protocol = ccsr(RCW_SERDES)? >> 24;
    let serdes = format!("{protocol:#04x}");
    let is_stock = [0x66, 0x86].contains(&protocol);
    notes.settle("SerDes protocol", "0x66 or 0x86", &serdes, is_stock);
    let revision = hex(controller(BLOCK_REVISION)?);
    notes.compare("controller's revision", hex(0x0208_0204), &revision);
    let attributes = hex(controller(DEFAULT_OUTBOUND_ATTRIBUTES)?);
    notes.compare("default outbound window", hex(0x8004_4023), attributes);
    let target = CpuAddr(u64::from(controller(INBOUND_0_TARGET)?) << 12);
    notes.compare("inbound window 0 leads to CCSR", soc::CCSR, target);
    let csr_bar = BusAddr((config(BAR0)? & !0xf).into());
    notes.compare("PEXCSRBAR", plan.linux.csr_bar.start, csr_bar);

    let is_bypassed = ccsr(PAMU_BYPASS)? >> 31 == 1;
    let has_driver = fs::exists("/sys/bus/platform/drivers/fsl-of-pamu").unwrap_or(false);
    let pamu = |is_bypassed| if is_bypassed { "bypassed" } else { "in use" };
    notes.compare("PAMU", pamu(!has_driver), pamu(is_bypassed));
    let node = root.folder.join("../../of_node");
    for (what, name) in [
        ("U-Boot adds fsl,liodn", "fsl,liodn"),
        ("U-Boot adds dma-ranges", "dma-ranges"),
    ] {
        notes.confirm(what, node.join(name).exists());
    }

    let is_t104x = ids(&root).starts_with("1957:082");
    notes.settle("root port's id", "1957:082x", ids(&root), is_t104x);
    notes.confirm("the root port has no ACS", root.acs.is_none());
    if let Some(express) = root.express {
        notes.compare("root port's largest payload", 256, express.largest_payload);
        let atomics = config(express.control_offset + CAPABILITIES_2)? & ATOMIC_COMPLETER;
        notes.confirm("the root port takes no atomics", atomics == 0);
    }
    Ok(format!("SerDes protocol {serdes}, controller {revision}"))
}

pub fn link(state: &State, plan: &Plan, notes: &mut Notes) {
    notes.compare("link's state", "0x16", format!("{:#x}", state.link_state));
    if state.is_link_up() {
        let trained = link_of(&state.fabric.root, false);
        notes.compare("slot's link", plan.traffic.link, trained);
    }
}

pub fn laws(state: &State, plan: &Plan, notes: &mut Notes) {
    let has = |span| law::covers(&state.laws, plan.pex, span);
    let mut stock = plan.laws.iter().filter(|law| law.origin == Origin::Stock);
    let are_there = stock.all(|law| has(law.span)) && has(plan.pex.stock_io());
    notes.confirm("U-Boot sets the controller's LAWs", are_there);
    notes.saw(
        "LAWs in use",
        format!("{} of {}", state.laws.len(), law::COUNT),
    );
    let ddr = state
        .laws
        .iter()
        .filter(|law| law.window.target_name() == "DDR");
    let end = ddr.map(|law| law.window.span.end()).max().unwrap_or(0);
    notes.compare("RAM under DDR's LAWs", plan.ram, Size(end));
}

pub fn switch(state: &State, plan: &Plan, notes: &mut Notes) {
    let fabric = &state.fabric;
    if let Some(upstream) = fabric.children(&fabric.root).next() {
        notes.saw("switch's id", ids(upstream));
    }
    let mut controls = fabric.below.iter().filter_map(|port| {
        let acs = port.acs.filter(|_| port.bridge.is_some())?;
        Some(format!("{} {:#06x}", port.address, acs.control))
    });
    notes.saw("ACS controls", format!("[{}]", controls.join(", ")));
    if let Some(express) = fabric.root.express {
        notes.saw("payload in use", express.payload());
    }
    let mut bars = fabric.endpoints().flat_map(Function::memory_bars);
    let is_predicted = |bus| {
        let mut places = plan.places.iter();
        places.any(|place| place.role == Role::Bar && Some(place.bus) == bus)
    };
    let are_predicted = bars.all(|bar| is_predicted(bar.bus_span()));
    notes.confirm("the BARs lie where predicted", are_predicted);
    let findings = state.findings(plan).into_iter();
    notes.findings.extend(findings.filter(|it| !it.is_error()));
}
