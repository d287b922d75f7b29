//! The functions: as a tree with a route marked, and as JSON.

use std::collections::HashMap;

use itertools::Itertools;
use pcie::{FoundBar, Function, PciAddress, Role, Route, Topology};
use serde_json::{Value, json};

use crate::report::table;

const WIDEST_DESCRIPTION: usize = 60;
/// Deeper levels are not indented further.
const WIDEST_INDENT: usize = 48;

struct Drawing<'a> {
    /// By parent; those without one are under `None`.
    children: HashMap<Option<PciAddress>, Vec<&'a Function>>,
    route: Option<&'a Route>,
    rows: Vec<[String; 6]>,
}

fn mark(route: &Route, address: PciAddress) -> &'static str {
    match route.path[..] {
        [from, ..] if from == address => "from",
        [.., to] if to == address => "to",
        _ if route.path.contains(&address) => "via",
        _ => "",
    }
}

fn what(function: &Function) -> String {
    match function.role {
        Some(Role::RootPort) => "root port".into(),
        Some(Role::UpstreamPort) => "switch".into(),
        Some(Role::DownstreamPort) => "switch port".into(),
        _ => function
            .description()
            .chars()
            .take(WIDEST_DESCRIPTION)
            .collect(),
    }
}

fn acs(function: &Function) -> String {
    match function.acs {
        _ if function.bridge.is_none() => String::new(),
        Some(acs) if acs.redirects() => format!("{:#06x} redirects", acs.control),
        Some(acs) => format!("{:#06x}", acs.control),
        None if function.shown.acs => "none".into(),
        None => "?".into(),
    }
}

impl<'a> Drawing<'a> {
    /// `twig` goes before this function, and `trunk` before those below it.
    fn add(&mut self, function: &'a Function, twig: &str, trunk: &str) {
        let (link, payload) = match function.express {
            Some(express) => (
                express.link.map_or("-".into(), |link| link.to_string()),
                express.payload().to_string(),
            ),
            None if function.role == Some(Role::Conventional) => ("PCI".into(), String::new()),
            None => ("?".into(), "?".into()),
        };
        let marked = self.route.map(|route| mark(route, function.address));
        self.rows.push([
            marked.unwrap_or_default().into(),
            format!("{twig}{}", function.address),
            link,
            payload,
            acs(function),
            what(function),
        ]);
        let trunk = &trunk[..trunk.len().min(WIDEST_INDENT)];
        let children = self.children.remove(&Some(function.address));
        let children = children.unwrap_or_default();
        for (index, child) in children.iter().enumerate() {
            let is_last = index + 1 == children.len();
            let (twig, below) = if is_last {
                ("`- ", "   ")
            } else {
                ("+- ", "|  ")
            };
            self.add(child, &format!("{trunk}{twig}"), &format!("{trunk}{below}"));
        }
    }
}

/// The branches that the route touches, or without one, all but the host's own functions.
pub fn draw(topology: &Topology, route: Option<&Route>) -> String {
    let parent = |function: &&Function| topology.parent(function).map(|it| it.address);
    let mut children = topology.functions().into_group_map_by(parent);
    let mut tops = children.remove(&None).unwrap_or_default();
    if let Some(route) = route {
        let on_path = route.path.iter().filter_map(|&at| topology.get(at).ok());
        let touched: Vec<_> = on_path
            .filter_map(|f| Some(topology.chain(f).pop()?.address))
            .collect();
        tops.retain(|top| touched.contains(&top.address));
    } else if !children.is_empty() {
        tops.retain(|top| {
            children.contains_key(&Some(top.address)) || !topology.is_on_root_bus(top)
        });
    }
    let mut drawing = Drawing {
        children,
        route,
        rows: Vec::new(),
    };
    for top in tops {
        drawing.add(top, "", "");
    }
    if drawing.rows.is_empty() {
        return String::new();
    }
    let heading = ["", "Function", "Link", "Payload", "ACS", "What"];
    table(heading, drawing.rows) + "\n"
}

/// What was read of a function. What was not shown is null.
pub fn json(function: &Function) -> Value {
    let id = |number: u16| (number != 0).then(|| format!("{number:04x}"));
    let bar = |bar: &FoundBar| {
        json!({
            "number": function.shown.bar_numbers.then_some(bar.number),
            "prefetchable": bar.is_prefetchable(),
            "bus": (bar.is_placed && function.shown.bus_addresses).then_some(bar.bus),
            "cpu": bar.assigned.map(|span| span.start),
            "size": bar.size.map(|size| size.0),
        })
    };
    let windows = function.bridge.filter(|_| function.shown.windows);
    let errors = function.recorded_errors();
    json!({
        "address": function.address,
        "parent": function.parent,
        "vendor": id(function.vendor),
        "device": id(function.device),
        "class": id(function.class),
        "bus_master": function.masters_bus(),
        "memory": function.decodes_memory(),
        "lost_bars": function.has_lost_bars,
        "power": function.power,
        "bars": function.memory_bars().map(bar).collect::<Value>(),
        "windows": windows.map(|bridge| [bridge.memory, bridge.prefetchable]),
        "link": function.express.and_then(|express| express.link),
        "best_link": function.express.and_then(|express| express.best_link),
        "payload": function.express.map(|express| express.payload()),
        "largest_payload": function.express.map(|express| express.largest_payload),
        "acs": function.shown.acs.then(|| function.acs.map_or(0, |acs| acs.control)),
        "errors": errors.iter().map(|error| error.name).collect::<Value>(),
    })
}
