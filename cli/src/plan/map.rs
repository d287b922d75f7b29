//! A plan as two address spaces and the windows between them. The table and the drawing show this.

use board_t1040::atmu::{SPARE_INBOUND, Space};
use board_t1040::linux::bridges::{Place, Role, SWITCH};
use board_t1040::plan::{Origin, Plan, PoolPath};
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

fn block(whole: Entry, usage: Use, windows: &[&str]) -> Block {
    Block {
        whole,
        parts: Vec::new(),
        usage,
        windows: windows.iter().map(|&name| name.to_owned()).collect(),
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
        let title = format!(
            "{} ({}) with {} of RAM",
            plan.controller, plan.pex, plan.ram
        );
        let mut map = Self {
            title,
            cpu: Vec::new(),
            bus: Vec::new(),
            windows: Vec::new(),
        };
        map.add_outbound(plan);
        map.add_inbound(plan);
        for other in base
            .controllers
            .iter()
            .filter(|other| other.name != plan.controller)
        {
            let memory = other.ranges.iter().filter(|range| range.space != Space::Io);
            map.cpu.extend(
                memory.map(|range| block(entry(range.cpu_span(), &other.name), Use::Other, &[])),
            );
        }
        for space in [&mut map.cpu, &mut map.bus] {
            space.sort_by_key(|block| block.whole.start);
            space
                .iter_mut()
                .for_each(|block| block.parts.sort_by_key(|part| part.start));
        }
        map
    }

    fn add_outbound(&mut self, plan: &Plan) {
        for programmed in &plan.linux.outbound {
            let (range, name) = (programmed.window, format!("OW{}", programmed.number));
            let label = format!("{} range", range.space);
            let mut cpu = block(entry(range.cpu_span(), &label), Use::Devices, &[&name]);
            let law = plan
                .laws
                .iter()
                .find(|law| law.span.contains(range.cpu_span()));
            let (span, origin) = law.map_or((range.cpu_span(), Origin::Stock), |law| {
                (law.span, law.origin)
            });
            cpu.parts.push(entry(
                span,
                match origin {
                    Origin::Stock => "LAW set by U-Boot",
                    Origin::Moved => "LAW moved by apply",
                    Origin::Added => "LAW added by apply",
                },
            ));
            let mut bus = block(entry(range.bus_span(), label), Use::Devices, &[&name]);
            if range.space == Space::Io {
                bus.whole.label = "I/O ports, a space of their own".into();
            } else {
                let inside = plan
                    .places
                    .iter()
                    .filter(|place| range.bus_span().contains(place.bus));
                bus.parts
                    .extend(inside.map(|place| entry(place.bus, place_label(place))));
            }
            self.cpu.push(cpu);
            self.bus.push(bus);
            self.windows.push(Window {
                name,
                cpu: range.cpu,
                bus: range.bus,
                size: range.size,
                is_outbound: true,
                set_by: "Linux",
            });
        }
    }

    fn add_inbound(&mut self, plan: &Plan) {
        let pool = plan.pool.place;
        let mut ram = block(
            entry(Span::<CpuAddr>::at(0, plan.ram), "RAM"),
            Use::Ram,
            &[],
        );
        ram.parts.push(entry(pool.cpu_span(), "pool"));
        ram.parts.extend(
            plan.shadows
                .iter()
                .map(|&span| entry(span, "reserved: hidden from the bus")),
        );
        for programmed in plan.inbound() {
            let (window, name) = (programmed.window, format!("IW{}", programmed.number));
            let (label, usage, set_by) = match programmed.number {
                1 if plan.cutoff.is_none() => ("RAM", Use::Ram, "Linux"),
                _ if Some(window) == plan.pool.own_window() => ("pool", Use::Pool, "apply"),
                1 | SPARE_INBOUND => ("RAM", Use::Ram, "apply"),
                _ => ("RAM for 64-bit DMA", Use::Ram, "Linux"),
            };
            let mut bus = block(entry(window.bus_span(), label), usage, &[&name]);
            if plan.pool.path != PoolPath::OwnWindow && window.bus_span().contains(pool.bus_span())
            {
                bus.parts.push(entry(pool.bus_span(), "pool"));
            }
            self.bus.push(bus);
            ram.windows.push(name.clone());
            self.windows.push(Window {
                name,
                cpu: window.cpu,
                bus: window.bus,
                size: window.size,
                is_outbound: false,
                set_by,
            });
        }
        self.cpu.push(ram);

        let (name, csr_bar) = ("CSR", plan.linux.csr_bar);
        self.cpu.push(block(
            entry(
                Span {
                    start: soc::CCSR,
                    size: soc::CCSR_SIZE,
                },
                "SoC registers",
            ),
            Use::Other,
            &[name],
        ));
        self.bus.push(block(
            entry(csr_bar, "PEXCSRBAR, for MSIs"),
            Use::Other,
            &[name],
        ));
        self.windows.push(Window {
            name: name.into(),
            cpu: soc::CCSR,
            bus: csr_bar.start,
            size: csr_bar.size,
            is_outbound: false,
            set_by: "Linux",
        });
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
        [
            "",
            &space("CPU address", &self.cpu),
            &space("Bus address", &self.bus),
            &windows,
        ]
        .join("\n")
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
