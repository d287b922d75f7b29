//! A starting configuration, from what is plugged in.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use board_t1040::Finding;
use board_t1040::soc::Pex;
use pcie::lspci::{AMD, FREESCALE, Listed, XILINX};
use pcie::sysfs::{self, Function};
use pcie::{Bar, PciAddress, Size};

const SLOT: &str = "pcie@ffe250000";
const EXAMPLE_BARS: &str = "[\"256 KiB\", \"16 MiB prefetchable\"]";

/// The text of a configuration, and what in it is only a guess.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The TOML.
    pub text: String,
    /// The guesses.
    pub findings: Vec<Finding>,
}

fn listed(function: &Function) -> io::Result<Listed> {
    // On a stock tree the GPU leaves no room for other BARs, and Linux forgets their sizes.
    let bars = if function.driver.is_none() && function.bridge.is_none() {
        function.measure_bars()?.into_iter().map(Some).collect()
    } else {
        function.bars.iter().map(|bar| bar.request()).collect()
    };
    Ok(Listed {
        address: function.address,
        vendor: Some(function.vendor),
        is_display: function.is_display(),
        secondary: function.bridge.map(|bridge| bridge.secondary),
        bars,
        link: function.express.and_then(|express| express.link),
        node: function
            .folder
            .join("of_node")
            .read_link()
            .ok()
            .map(|node| node.display().to_string()),
    })
}

/// The functions of the running system. It sizes the BARs of those that no driver has.
pub fn live_functions() -> io::Result<Vec<Listed>> {
    sysfs::functions(Path::new(sysfs::DEVICES), |_| true)?
        .iter()
        .map(listed)
        .collect()
}

fn is_gpu(function: &Listed) -> bool {
    function.is_display && function.vendor == Some(AMD)
}

fn is_xilinx(function: &Listed) -> bool {
    function.vendor == Some(XILINX) && function.secondary.is_none()
}

/// Each function's bridge, by the bus that it is on.
struct Bridges<'a>(BTreeMap<(u32, u8), &'a Listed>);

impl<'a> Bridges<'a> {
    fn of(functions: &'a [Listed]) -> Self {
        // Buses are numbered downwards, which also rules out a loop.
        let below = |bridge: &'a Listed| {
            Some((
                (
                    bridge.address.domain,
                    bridge.secondary.filter(|&bus| bus > bridge.address.bus)?,
                ),
                bridge,
            ))
        };
        Self(functions.iter().filter_map(below).collect())
    }

    fn root_port_above(&self, function: &Listed) -> Option<&'a Listed> {
        let above = |function: &Listed| {
            self.0
                .get(&(function.address.domain, function.address.bus))
                .copied()
        };
        std::iter::successors(above(function), |bridge| above(bridge)).last()
    }
}

impl Draft {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    fn guess(&mut self, line: &str, finding: Finding) {
        self.line(format!("{line} # a guess"));
        self.findings.push(finding);
    }

    fn bars(&mut self, table: &str, functions: &[&Listed]) {
        let all: Vec<_> = functions
            .iter()
            .flat_map(|function| &function.bars)
            .collect();
        let known: Vec<_> = all.iter().copied().flatten().map(Bar::to_string).collect();
        if known.len() == all.len() && !all.is_empty() {
            return self.line(format!("bars = {known:?}"));
        }
        let line = format!(
            "bars = {}",
            if known.is_empty() {
                EXAMPLE_BARS.into()
            } else {
                format!("{known:?}")
            }
        );
        let message = format!("the sizes of the BARs for {table} are not all known");
        self.guess(
            &line,
            Finding::warning(
                message,
                "take them from the card's design, or run `peerlane init` on the board",
            ),
        );
    }

    fn board(&mut self, root: &Listed, ram: Option<Size>) {
        self.line("[board]");
        match ram {
            Some(ram) => self.line(format!("ram = \"{ram}\"")),
            None => self.guess(
                "ram = \"2 GiB\"",
                Finding::warning(
                    "a listing does not show the RAM",
                    "give --ram, or correct board.ram",
                ),
            ),
        }
        let names = Pex::ALL.map(|pex| format!("pcie@{:x}", pex.registers().0));
        let by_node = names
            .iter()
            .find(|name| root.node.as_ref().is_some_and(|node| node.contains(*name)));
        let by_domain = names
            .get(root.address.domain as usize)
            .filter(|_| root.vendor == Some(FREESCALE));
        match by_node.or(by_domain) {
            Some(name) => {
                self.line(format!("controller = \"{name}\""));
                root.link
                    .into_iter()
                    .for_each(|link| self.line(format!("link = \"{link}\"")));
            }
            None => {
                let message = format!("{} is not the root port of a T1040", root.address);
                self.guess(
                    &format!("controller = \"{SLOT}\""),
                    Finding::warning(
                        message,
                        "check board.controller; this is the T1040RDB's slot",
                    ),
                );
            }
        }
    }

    fn fpga(&mut self, fpga: Option<&[&Listed]>, is_alone: bool) {
        self.line("\n[fpga]");
        self.bars("[fpga]", fpga.map_or(&[], |functions| &functions[..1]));
        match fpga {
            Some([first, ..]) if !is_alone => self.line(format!("address = \"{}\"", first.address)),
            Some(_) => {}
            None => self.guess(
                "loaded_late = true",
                Finding::warning(
                    "no FPGA was found beside the GPU",
                    "load its bitstream and run this again, or fill in [fpga]",
                ),
            ),
        }
    }

    /// Describes the switch that has the GPU, or else the one that has the FPGA.
    pub fn of(functions: &[Listed], ram: Option<Size>) -> Result<Self, Finding> {
        let bridges = Bridges::of(functions);
        let wanted = functions
            .iter()
            .filter(|f| is_gpu(f))
            .chain(functions.iter().filter(|f| is_xilinx(f)));
        let root = wanted
            .into_iter()
            .find_map(|function| bridges.root_port_above(function))
            .ok_or_else(|| {
                Finding::error(
                    "there is neither an AMD GPU nor a Xilinx card below any bridge",
                    "check the cards, and list all functions with `lspci -Dvvnn`",
                )
            })?;
        let is_below = |function: &&Listed| {
            bridges
                .root_port_above(function)
                .is_some_and(|above| above.address == root.address)
        };
        let mut by_bus = BTreeMap::<u8, Vec<&Listed>>::new();
        for function in functions.iter().filter(is_below) {
            by_bus
                .entry(function.address.bus)
                .or_default()
                .push(function);
        }
        let is_card = |functions: &Vec<&Listed>| functions.iter().all(|f| f.secondary.is_none());
        let (cards, ports): (Vec<_>, Vec<_>) = by_bus.into_values().partition(is_card);
        let gpus: Vec<PciAddress> = cards
            .iter()
            .flatten()
            .filter(|f| is_gpu(f))
            .map(|gpu| gpu.address)
            .collect();
        let mut others: Vec<_> = cards
            .iter()
            .filter(|card| card.iter().all(|f| Some(&f.address) != gpus.first()))
            .collect();
        let sole = (others.len() == 1 && gpus.len() < 2).then_some(0);
        let fpga = others
            .iter()
            .position(|card| card.iter().any(|f| is_xilinx(f)))
            .or(sole)
            .map(|index| others.remove(index));
        others.retain(|card| card.iter().any(|function| function.takes_memory()));

        let mut draft = Self {
            text: "# Written by `peerlane init`. Streaming also needs a [source] table.\n\n".into(),
            findings: Vec::new(),
        };
        draft.board(root, ram);
        draft.line("\n[pool]\nsize = \"64 MiB\"");
        if let Some(upstream) = ports
            .iter()
            .flatten()
            .next()
            .filter(|port| port.bars.iter().any(Option::is_some))
        {
            draft.line("\n[switch]");
            draft.bars("[switch]", &[upstream]);
        }
        draft.line("\n[gpu]\nvram_bar = \"256 MiB\" # up to \"4 GiB\"");
        match gpus[..] {
            [] => draft.findings.push(Finding::warning(
                "no AMD GPU was found beside the FPGA",
                "plug the E9171 into the same switch",
            )),
            [_] => {}
            [first, ..] => draft.line(format!("address = \"{first}\"")),
        }
        draft.fpga(fpga.map(Vec::as_slice), others.is_empty());
        for card in others {
            let name = card
                .first()
                .map(|function| function.address.to_string())
                .unwrap_or_default();
            draft.line(format!("\n[[device]]\nname = \"{name}\""));
            draft.bars(&name, card);
        }
        draft.line("\n[stream]\nroute = \"auto\"\nframe_size = \"1 MiB\"");
        Ok(draft)
    }
}
