//! A plan as two address spaces and the windows between them. The table and the drawing show this.

use board_t1040::atmu::{SPARE_INBOUND, Space};
use board_t1040::linux::bridges::{Place, Role, SWITCH};
use board_t1040::plan::{Origin, Plan, PoolPath};
use board_t1040::registers::Programmed;
use board_t1040::soc;
use board_t1040::tree::AddressMap;
use pcie::{Address, BusAddr, CpuAddr, Size, Span};

use crate::report::table;

/// What a block is for, which gives it its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Ram,
    Pool,
    Devices,
    Other,
}

/// A line of the map.
pub struct Entry {
    pub start: u64,
    pub size: Size,
    pub label: String,
}

/// A region and what lies in it.
pub struct Block {
    pub whole: Entry,
    pub parts: Vec<Entry>,
    pub usage: Use,
    /// The windows that end here.
    pub windows: Vec<String>,
}

/// A translation between the two spaces.
pub struct Window {
    pub name: String,
    pub cpu: CpuAddr,
    pub bus: BusAddr,
    pub size: Size,
    pub is_outbound: bool,
    pub set_by: &'static str,
}

#[derive(Default)]
pub struct Map {
    pub title: String,
    pub cpu: Vec<Block>,
    pub bus: Vec<Block>,
    pub windows: Vec<Window>,
}

fn entry<A: Address>(span: Span<A>, label: impl Into<String>) -> Entry {
    Entry {
        start: span.start.raw(),
        size: span.size,
        label: label.into(),
    }
}

fn block<A: Address>(span: Span<A>, label: impl Into<String>, usage: Use) -> Block {
    Block {
        whole: entry(span, label),
        parts: Vec::new(),
        usage,
        windows: Vec::new(),
    }
}

fn place_label(place: &Place) -> String {
    match place.role {
        Role::Bar => format!("{} BAR", place.owner),
        Role::Window if place.owner == SWITCH => "window of the upstream port".into(),
        Role::Window => format!("window of the {} port", place.owner),
    }
}

impl Map {
    pub fn of(plan: &Plan, base: &AddressMap) -> Self {
        let (name, pex, ram) = (&plan.controller, plan.pex, plan.ram);
        let mut map = Self {
            title: format!("{name} ({pex}) with {ram} of RAM"),
            ..Self::default()
        };
        map.add_outbound(plan);
        map.add_inbound(plan);
        for other in base.controllers.iter().filter(|other| other.name != *name) {
            for range in other.ranges.iter().filter(|range| range.space != Space::Io) {
                map.cpu
                    .push(block(range.cpu_span(), &other.name, Use::Other));
            }
        }
        for space in [&mut map.cpu, &mut map.bus] {
            space.sort_by_key(|block| block.whole.start);
            for block in space {
                block.parts.sort_by_key(|part| part.start);
            }
        }
        map
    }

    /// Adds `bus`, and the window that joins it to the address `cpu` in the last CPU block.
    fn join(&mut self, name: String, cpu: CpuAddr, mut bus: Block, set_by: &'static str) {
        if let Some(last) = self.cpu.last_mut() {
            last.windows.push(name.clone());
        }
        bus.windows.push(name.clone());
        self.windows.push(Window {
            name,
            cpu,
            bus: BusAddr(bus.whole.start),
            size: bus.whole.size,
            is_outbound: bus.usage == Use::Devices,
            set_by,
        });
        self.bus.push(bus);
    }

    fn add_outbound(&mut self, plan: &Plan) {
        for programmed in &plan.linux.outbound {
            let range = programmed.window;
            let (on_cpu, on_bus) = (range.cpu_span(), range.bus_span());
            let label = format!("{} range", range.space);
            let mut cpu = block(on_cpu, &label, Use::Devices);
            let law = plan.laws.iter().find(|law| law.span.contains(on_cpu));
            let origin = match law.map_or(Origin::Stock, |law| law.origin) {
                Origin::Stock => "LAW set by U-Boot",
                Origin::Moved => "LAW moved by apply",
                Origin::Added => "LAW added by apply",
            };
            cpu.parts
                .push(entry(law.map_or(on_cpu, |law| law.span), origin));
            self.cpu.push(cpu);

            let mut bus = block(on_bus, label, Use::Devices);
            if range.space == Space::Io {
                bus.whole.label = "I/O ports, a space of their own".into();
            } else {
                let inside = plan.places.iter().filter(|it| on_bus.contains(it.bus));
                bus.parts = inside.map(|it| entry(it.bus, place_label(it))).collect();
            }
            self.join(format!("OW{}", programmed.number), range.cpu, bus, "Linux");
        }
    }

    fn add_inbound(&mut self, plan: &Plan) {
        let pool = plan.pool.place;
        let mut ram = block(Span::<CpuAddr>::at(0, plan.ram), "RAM", Use::Ram);
        ram.parts.push(entry(pool.cpu_span(), "pool"));
        for &span in &plan.shadows {
            ram.parts.push(entry(span, "reserved: hidden from the bus"));
        }
        self.cpu.push(ram);
        for Programmed { number, window, .. } in plan.inbound() {
            let (label, usage, set_by) = match number {
                1 if plan.cutoff.is_none() => ("RAM", Use::Ram, "Linux"),
                _ if Some(window) == plan.pool.own_window() => ("pool", Use::Pool, "apply"),
                1 | SPARE_INBOUND => ("RAM", Use::Ram, "apply"),
                _ => ("RAM for 64-bit DMA", Use::Ram, "Linux"),
            };
            let mut bus = block(window.bus_span(), label, usage);
            if plan.pool.path != PoolPath::OwnWindow && window.bus_span().contains(pool.bus_span())
            {
                bus.parts.push(entry(pool.bus_span(), "pool"));
            }
            self.join(format!("IW{number}"), window.cpu, bus, set_by);
        }

        let registers = Span::<CpuAddr>::at(soc::CCSR.0, soc::CCSR_SIZE);
        self.cpu.push(block(registers, "SoC registers", Use::Other));
        let bus = block(plan.linux.csr_bar, "PEXCSRBAR, for MSIs", Use::Other);
        self.join("CSR".into(), soc::CCSR, bus, "Linux");
    }

    pub fn tables(&self) -> String {
        let space = |heading, blocks: &[Block]| {
            let rows = blocks.iter().flat_map(|block| {
                let parts = block.parts.iter().map(|part| part.row("  "));
                [block.whole.row("")].into_iter().chain(parts)
            });
            table([heading, "Size", "What"], rows)
        };
        let windows = self.windows.iter().map(|window| {
            let arrow = if window.is_outbound { "->" } else { "<-" };
            [
                &window.name,
                &window.cpu.to_string(),
                arrow,
                &window.bus.to_string(),
                &window.size.to_string(),
                window.set_by,
            ]
            .map(str::to_owned)
        });
        let windows = table(["Window", "CPU", "", "Bus", "Size", "Set by"], windows);
        let cpu = space("CPU address", &self.cpu);
        let bus = space("Bus address", &self.bus);
        format!("\n{cpu}\n{bus}\n{windows}")
    }
}

impl Entry {
    /// Its address, size and label.
    pub fn row(&self, indent: &str) -> [String; 3] {
        [
            format!("{indent}{}", CpuAddr(self.start)),
            self.size.to_string(),
            format!("{indent}{}", self.label),
        ]
    }
}
