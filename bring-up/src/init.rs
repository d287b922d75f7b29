//! A starting configuration, from what is plugged in.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use board_t1040::Finding;
use board_t1040::soc::Pex;
use pcie::lspci::{AMD, FREESCALE, XILINX};
use pcie::{Function, Size, Topology, sysfs};

use crate::examples::Example;

const SLOT: &str = "pcie@ffe250000";
const USUAL_FRAME: Size = Size::mib(1);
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

    fn guess(&mut self, line: &str, message: &str, fix: &str) {
        self.line(format!("{line} # a guess"));
        self.findings.push(Finding::warning(message, fix));
    }

    fn bars(&mut self, table: &str, functions: &[&Function]) {
        let all = || functions.iter().flat_map(|function| &function.bars);
        let known = Vec::from_iter(all().filter_map(|bar| Some(bar.request()?.to_string())));
        let line = match known.is_empty() {
            true => format!("bars = {EXAMPLE_BARS}"),
            false => format!("bars = {known:?}"),
        };
        if !known.is_empty() && known.len() == all().count() {
            return self.line(line);
        }
        self.guess(
            &line,
            &format!("the sizes of the BARs for {table} are not all known"),
            "take them from the card's design, or run `peerlane init` on the board",
        );
    }

    fn board(&mut self, root: &Function, ram: Option<Size>) {
        self.line("[board]");
        match ram {
            Some(ram) => self.line(format!("ram = \"{ram}\"")),
            None => self.guess(
                "ram = \"2 GiB\"",
                "a listing does not show the RAM",
                "give --ram, or correct board.ram",
            ),
        }
        let names = Pex::ALL.map(|pex| format!("pcie@{:x}", pex.registers().0));
        let node = root.node.as_deref().unwrap_or_default();
        let by_node = names.iter().find(|name| node.contains(*name));
        let by_domain = names.get(root.address.domain as usize);
        let Some(name) = by_node.or(by_domain.filter(|_| root.vendor == FREESCALE)) else {
            return self.guess(
                &format!("controller = \"{SLOT}\""),
                &format!("{} is not the root port of a T1040", root.address),
                "check board.controller; this is the T1040RDB's slot",
            );
        };
        self.line(format!("controller = \"{name}\""));
        if let Some(link) = root.express.and_then(|express| express.link) {
            self.line(format!("link = \"{link}\""));
        }
    }

    fn fpga(&mut self, fpga: Option<&Function>, is_alone: bool) {
        self.line("\n[fpga]");
        self.bars("[fpga]", fpga.as_slice());
        match fpga {
            Some(fpga) if !is_alone => self.line(format!("address = \"{}\"", fpga.address)),
            Some(_) => {}
            None => self.guess(
                match is_alone {
                    true => "loaded_late = true",
                    false => "# address = \"0001:04:00.0\"",
                },
                "no FPGA was found beside the GPU",
                "load its bitstream and run this again, or fill in [fpga]",
            ),
        }
    }

    /// It may be the user's own, which is not to be written to unasked.
    fn design(&mut self, example: Example) {
        self.line(format!(
            "\n{}",
            example
                .tables
                .trim_end()
                .replace("\nscratch", "\n# scratch")
        ));
        self.findings.push(Finding::warning(
            format!(
                "the FPGA has the ids and BARs of {}, so [source] reads that one's block RAM",
                example.name
            ),
            "if it is that, take any scratch out of its comment; examples/ describes its streams. \
             Otherwise describe your own design",
        ));
    }

    /// Describes the switch that has the GPU, or else the one that has the FPGA.
    pub fn of(topology: &Topology, ram: Option<Size>) -> Result<Self, Finding> {
        let all = |is: fn(&Function) -> bool| topology.functions().filter(move |f| is(f));
        let mut wanted = all(is_gpu).chain(all(is_xilinx));
        let Some(root) = wanted.find_map(|function| root_port_above(topology, function)) else {
            return Err(Finding::error(
                "there is neither an AMD GPU nor a Xilinx card below any bridge",
                "check the cards, and list all functions with `lspci -Dvvnn`",
            ));
        };
        let is_below = |function: &&Function| {
            root_port_above(topology, function).is_some_and(|above| above.address == root.address)
        };
        let mut by_bus = BTreeMap::<u8, Vec<&Function>>::new();
        for it in topology.functions().filter(is_below) {
            by_bus.entry(it.address.bus).or_default().push(it);
        }
        let is_card = |functions: &Vec<&Function>| functions.iter().all(|f| f.bridge.is_none());
        let (mut others, ports): (Vec<_>, Vec<_>) = by_bus.into_values().partition(is_card);
        let gpus = others.iter().flatten().filter(|f| is_gpu(f));
        let gpus = Vec::from_iter(gpus.map(|gpu| gpu.address));
        others.retain(|card| card.iter().all(|f| Some(&f.address) != gpus.first()));
        let sole = (others.len() == 1 && gpus.len() < 2).then_some(0);
        let has_xilinx = |card: &Vec<&Function>| card.iter().any(|f| is_xilinx(f));
        let fpga = others.iter().position(has_xilinx).or(sole);
        let fpga = fpga.map(|index| others.remove(index)[0]);
        others.retain(|card| card.iter().any(|f| f.memory_bars().next().is_some()));

        let example = fpga.and_then(Example::like);
        let lacks = example.map_or(" Streaming also needs a [source] table.", |_| "");
        let mut draft = Self {
            text: format!("# Written by `peerlane init`.{lacks}\n\n"),
            findings: Vec::new(),
        };
        draft.board(root, ram);
        draft.line("\n[pool]\nsize = \"64 MiB\"");
        if let Some(upstream) = ports.iter().flatten().next()
            && upstream.bars.iter().any(|bar| bar.size.is_some())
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
        draft.fpga(fpga, others.is_empty());
        for card in others {
            let name = card[0].address.to_string();
            draft.line(format!("\n[[device]]\nname = \"{name}\""));
            draft.bars(&name, &card);
        }
        let frame_size = example.map_or(USUAL_FRAME, |it| it.frame_size);
        draft.line(format!(
            "\n[stream]\nroute = \"auto\"\nframe_size = \"{frame_size}\""
        ));
        example.into_iter().for_each(|it| draft.design(it));
        Ok(draft)
    }
}
