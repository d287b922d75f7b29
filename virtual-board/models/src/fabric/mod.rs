//! The PCIe tree below the slot's controller.

mod attention;
pub mod config;
mod dma;
pub mod drive;
mod link;
pub mod order;
mod ownership;
pub mod round_trips;
mod route;
pub mod topology;
mod upsets;

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};

pub use dma::Dma;
pub use ownership::User;

use self::config::{BRIDGE_CONTROL, Config, DEVICE_CONTROL, LINK_CONTROL, Role};
use self::route::Target;
use self::topology::{CLASS_OVERRIDE, FPGA, GPU, LINK_STATE, ROOT, SWITCH};
use crate::faults::Due;
use crate::rule::{Checked, broken, require};
use crate::sim::{Counter, Nanos, Sim};
use crate::soc::Soc;
use crate::{Options, bit};

/// A function's place in the topology.
pub type Node = usize;

/// What lies behind a function's BARs.
pub trait Card {
    fn read(self: Rc<Self>, bar: usize, offset: u64, len: usize) -> Checked<Vec<u8>>;
    fn write(self: Rc<Self>, bar: usize, offset: u64, data: &[u8]) -> Checked;
    /// Called after the write has taken effect.
    fn config_written(self: Rc<Self>, offset: usize, value: u32) -> Checked;
    /// A link above it has gone down.
    fn hot_reset(&self) {}
}

/// Register files take whole, aligned words only.
pub fn register_access(whose: &str, offset: u64, len: usize) -> Checked {
    require!(
        len == 4 && offset.is_multiple_of(4),
        "register width",
        "{len}-byte access at offset {offset:#x} of {whose}"
    );
    Ok(())
}

pub struct Function {
    name: &'static str,
    parent: Option<Node>,
    pub devfn: u32,
    pub config: RefCell<Config>,
    config_at_reset: Config,
    /// The link below a root or downstream port.
    link: Option<link::Link>,
    present: Cell<bool>,
    /// Its link went down unasked, and it has not been configured since.
    lost: Cell<bool>,
    runaway: Cell<bool>,
    /// How often its bus mastering has been turned on.
    starts: Counter,
    card: RefCell<Option<Rc<dyn Card>>>,
    in_flight: dma::InFlight,
}

impl Function {
    fn new(
        name: &'static str,
        parent: Option<Node>,
        devfn: u32,
        config: Config,
        link: Option<link::Link>,
    ) -> Self {
        Self {
            name,
            parent,
            devfn,
            config: RefCell::new(config.clone()),
            config_at_reset: config,
            link,
            present: Cell::new(true),
            lost: Cell::new(false),
            runaway: Cell::new(false),
            starts: Counter::default(),
            card: RefCell::default(),
            in_flight: dma::InFlight::default(),
        }
    }
}

pub struct Fabric {
    pub sim: Rc<Sim>,
    pub soc: Soc,
    pub functions: Vec<Function>,
    pub attention: attention::Attention,
    pub drive: drive::Drive,
    pub round_trips: round_trips::RoundTrips,
    pub order: order::Order,
    pub due: Due,
    pub acs_came_unasked: Cell<bool>,
    /// Those that a runaway function got past its port.
    pub runaway_writes: Counter,
    ownership: ownership::Ownership,
    options: Options,
    cpu_bytes: Counter,
    cpu_register_reads: Counter,
    both_busy: Counter,
    counted_until: Cell<Nanos>,
}

impl Fabric {
    pub fn new(sim: Rc<Sim>, soc: Soc, options: &Options) -> Rc<Self> {
        let functions = topology::functions(options);
        let fabric = Self {
            sim,
            soc,
            order: order::Order::new(options, functions.len()),
            functions,
            attention: attention::Attention::default(),
            drive: drive::Drive::default(),
            round_trips: round_trips::RoundTrips::default(),
            due: Due::default(),
            acs_came_unasked: Cell::new(false),
            runaway_writes: Counter::default(),
            ownership: ownership::Ownership::default(),
            options: options.clone(),
            cpu_bytes: Counter::default(),
            cpu_register_reads: Counter::default(),
            both_busy: Counter::default(),
            counted_until: Cell::new(0),
        };
        fabric.set_present(SWITCH, !options.link_down);
        fabric.set_present(FPGA, !options.fpga_absent);
        Rc::new(fabric)
    }

    pub fn config(&self, node: Node) -> Ref<'_, Config> {
        self.functions[node].config.borrow()
    }

    pub fn children(&self, bridge: Node) -> impl Iterator<Item = Node> {
        let is_child =
            move |function: &Function| function.parent == Some(bridge) && function.present.get();
        (0..self.functions.len()).filter(move |&node| is_child(&self.functions[node]))
    }

    pub fn attach(&self, node: Node, card: Rc<dyn Card>) {
        self.functions[node].card.replace(Some(card));
    }

    /// Brings the link above `node` up or down. Either way its configuration is reset.
    pub fn set_present(&self, node: Node, present: bool) {
        let function = &self.functions[node];
        function.present.set(present);
        function.runaway.set(false);
        function.config.replace(function.config_at_reset.clone());
        if let Some(port) = function.parent {
            let mut config = self.functions[port].config.borrow_mut();
            config.set_bits(LINK_CONTROL, 1 << 29, u32::from(present) << 29);
            if port == ROOT {
                config.set_bits(LINK_STATE, !0, if present { 0x16 } else { 0x01 });
            }
        }
    }

    /// Follows the bridges' bus numbers to a function.
    fn find(&self, bus: u32, devfn: u32) -> Option<Node> {
        if bus == 0 {
            return (devfn == 0).then_some(ROOT);
        }
        let leads_there = |&node: &Node| {
            self.config(node).role != Role::Endpoint && self.config(node).buses().contains(&bus)
        };
        let mut bridge = Some(ROOT).filter(leads_there)?;
        while *self.config(bridge).buses().start() != bus {
            bridge = self.children(bridge).find(leads_there)?;
        }
        self.children(bridge)
            .find(|&node| self.functions[node].devfn == devfn)
    }

    pub fn read_config(&self, bus: u32, devfn: u32, offset: usize) -> Checked<u32> {
        self.attention.cpu_access();
        let Some(node) = self.find(bus, devfn) else {
            return Ok(!0);
        };
        self.flush_to_host(node)?;
        let is_reading = self.functions[node].in_flight.reads.get() > 0 || self.is_runaway(node);
        let transactions_pending = offset == DEVICE_CONTROL && is_reading;
        Ok(self.config(node).get(offset) | u32::from(transactions_pending) << 21)
    }

    pub fn write_config(
        &self,
        bus: u32,
        devfn: u32,
        offset: usize,
        lanes: u32,
        value: u32,
    ) -> Checked {
        self.attention.cpu_access();
        let Some(node) = self.find(bus, devfn) else {
            return Ok(());
        };
        let (function, value) = (&self.functions[node], value & lanes);
        require!(
            offset != DEVICE_CONTROL || !bit(value, 15),
            "function-level reset",
            "{} does not offer one",
            function.name
        );
        require!(
            offset != BRIDGE_CONTROL || !bit(value, 22),
            "not modelled",
            "secondary bus reset at {}",
            function.name
        );
        let mut config = function.config.borrow_mut();
        let (size, was_decoding) = (config.bars[0].map(|bar| bar.size), config.decodes_memory());
        let was_master = config.is_master();
        config.write(offset, lanes, value);
        function
            .starts
            .add(usize::from(config.is_master() && !was_master));
        function
            .lost
            .update(|lost| lost && !config.decodes_memory());
        require!(
            !was_decoding || size == config.bars[0].map(|bar| bar.size),
            "BAR in use",
            "BAR0 of {} was resized with memory decoding on",
            function.name
        );
        if node == ROOT && offset == CLASS_OVERRIDE {
            config.set_bits(0x08, lanes & !0xff, value);
        }
        drop(config);
        let card = function.card.borrow().clone();
        card.map_or(Ok(()), |card| card.config_written(offset, value))
    }

    /// The CPU's accesses take no time, so a read lands the writes that its completion would push.
    fn flush_to_host(&self, node: Node) -> Checked {
        self.deliver_writes(node, |_, target| !matches!(target, Target::Bar { .. }))
    }

    pub fn cpu_read(&self, address: u64, len: usize) -> Checked<Option<Vec<u8>>> {
        let target = self.route_from_cpu(address)?;
        if let Target::Bar { node, bar, .. } = target {
            self.flush_to_host(node)?;
            let is_vram = (node, bar) == (GPU, 0);
            self.cpu_register_reads.add(usize::from(!is_vram));
            if !is_vram {
                self.order.register_read(node);
            }
        }
        self.attention.cpu_access();
        self.cpu_bytes.add(len);
        self.read_target(target, len)
    }

    pub fn cpu_write(&self, address: u64, data: &[u8]) -> Checked {
        self.attention.cpu_access();
        self.cpu_bytes.add(data.len());
        let target = self.route_from_cpu(address)?;
        if let Target::Bar { node, bar, .. } = target
            && (node, bar) != (GPU, 0)
        {
            self.order.register_written(node);
        }
        self.write_target("the CPU", target, data)
    }

    fn card(&self, node: Node) -> Checked<Rc<dyn Card>> {
        let function = &self.functions[node];
        function
            .card
            .borrow()
            .clone()
            .ok_or_else(|| broken!("not modelled", "the registers of {}", function.name))
    }

    /// Gives nothing if the read fails.
    fn read_target(&self, target: Target, len: usize) -> Checked<Option<Vec<u8>>> {
        match target {
            Target::Nowhere => Ok(Some(vec![0xff; len])),
            Target::Refused => Ok(None),
            Target::Bar { node, .. } if self.functions[node].lost.get() => Ok(None),
            Target::Ddr(address) => Ok(Some(self.soc.host.read(address, len))),
            Target::Ccsr(offset) => Err(broken!(
                "DMA into CCSR",
                "a device read CCSR offset {offset:#x}"
            )),
            Target::Bar { node, bar, offset } => self.card(node)?.read(bar, offset, len).map(Some),
        }
    }

    fn write_target(&self, who: &str, target: Target, data: &[u8]) -> Checked {
        match target {
            Target::Ddr(address) => {
                self.soc.host.write(address, data);
                Ok(())
            }
            Target::Nowhere | Target::Refused => Ok(()),
            Target::Bar { node, .. } if self.functions[node].lost.get() => Ok(()),
            Target::Ccsr(offset) => {
                self.attention.interrupt();
                self.soc.write_from_bus(who, offset, data)
            }
            Target::Bar { node, bar, offset } => self.card(node)?.write(bar, offset, data),
        }
    }

    /// Called before anything joins or leaves the wire.
    fn count_overlap(&self) {
        let elapsed = self.sim.now() - self.counted_until.replace(self.sim.now());
        if [GPU, FPGA]
            .iter()
            .all(|&node| self.functions[node].in_flight.is_busy())
        {
            self.both_busy.add(elapsed as usize);
        }
    }

    pub fn report(&self, report: &mut Value) {
        report["links"] = self
            .functions
            .iter()
            .filter_map(|function| Some(function.link.as_ref()?.report()))
            .collect();
        report["cpu_bar_bytes"] = json!(self.cpu_bytes);
        report["cpu_register_reads"] = json!(self.cpu_register_reads);
        report["both_busy_ns"] = json!(self.both_busy);
        self.attention.report(report);
        self.order.report(report);
        report["output_runs"] = self.drive.report();
        report["round_trip_ns"] = self.round_trips.report();
        self.soc.report(report);
    }
}
