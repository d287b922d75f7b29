//! A starting configuration, from what is plugged in.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use board_t1040::Finding;
use board_t1040::soc::Pex;
use pcie::lspci::{AMD, FREESCALE, XILINX};
use pcie::{Function, PciAddress, Size, Topology, sysfs};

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

/// On a stock tree the GPU leaves no room for other BARs, and Linux forgets their sizes.
fn measured(mut function: Function) -> io::Result<Function> {
    if function.driver.is_none() && function.bridge.is_none() {
        function.bars = function.measure_bars()?;
    }
    Ok(function)
}

/// The running system. It sizes the BARs of the functions that no driver has.
pub fn live_functions() -> io::Result<Topology> {
    let functions = sysfs::functions(Path::new(sysfs::DEVICES), |_| true)?;
    let functions = functions.into_iter().map(measured);
    functions.collect::<io::Result<_>>().map(Topology::new)
}

fn is_gpu(function: &Function) -> bool {
    function.is_display() && function.vendor == AMD
}

fn is_xilinx(function: &Function) -> bool {
    function.vendor == XILINX && function.bridge.is_none()
}

fn root_port_above<'a>(topology: &'a Topology, function: &'a Function) -> Option<&'a Function> {
    topology.chain(topology.parent(function)?).pop()
}

impl Draft {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    fn guess(&mut self, line: &str, finding: Finding) {
        self.line(format!("{line} # a guess"));
        self.findings.push(finding);
    }

    fn bars(&mut self, table: &str, functions: &[&Function]) {
        let all: Vec<_> = functions
            .iter()
            .flat_map(|function| &function.bars)
            .collect();
        let known: Vec<_> = all
            .iter()
            .filter_map(|bar| Some(bar.request()?.to_string()))
            .collect();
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

    fn board(&mut self, root: &Function, ram: Option<Size>) {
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
            .filter(|_| root.vendor == FREESCALE);
        match by_node.or(by_domain) {
            Some(name) => {
                self.line(format!("controller = \"{name}\""));
                root.express
                    .and_then(|express| express.link)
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

    fn fpga(&mut self, fpga: Option<&[&Function]>, is_alone: bool) {
        self.line("\n[fpga]");
        self.bars("[fpga]", fpga.map_or(&[], |functions| &functions[..1]));
        match fpga {
            Some([first, ..]) if !is_alone => self.line(format!("address = \"{}\"", first.address)),
            Some(_) => {}
            None => self.guess(
                if is_alone {
                    "loaded_late = true"
                } else {
                    "# address = \"0001:04:00.0\""
                },
                Finding::warning(
                    "no FPGA was found beside the GPU",
                    "load its bitstream and run this again, or fill in [fpga]",
                ),
            ),
        }
    }

    /// Describes the switch that has the GPU, or else the one that has the FPGA.
    pub fn of(topology: &Topology, ram: Option<Size>) -> Result<Self, Finding> {
        let wanted = topology
            .functions()
            .filter(|f| is_gpu(f))
            .chain(topology.functions().filter(|f| is_xilinx(f)));
        let root = wanted
            .into_iter()
            .find_map(|function| root_port_above(topology, function))
            .ok_or_else(|| {
                Finding::error(
                    "there is neither an AMD GPU nor a Xilinx card below any bridge",
                    "check the cards, and list all functions with `lspci -Dvvnn`",
                )
            })?;
        let is_below = |function: &&Function| {
            root_port_above(topology, function).is_some_and(|above| above.address == root.address)
        };
        let mut by_bus = BTreeMap::<u8, Vec<&Function>>::new();
        for function in topology.functions().filter(is_below) {
            by_bus
                .entry(function.address.bus)
                .or_default()
                .push(function);
        }
        let is_card = |functions: &Vec<&Function>| functions.iter().all(|f| f.bridge.is_none());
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
        others.retain(|card| {
            card.iter()
                .any(|function| function.memory_bars().next().is_some())
        });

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
            .filter(|port| port.bars.iter().any(|bar| bar.size.is_some()))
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
