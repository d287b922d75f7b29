//! What is wrong with each function by itself, whatever the route.

use std::collections::{BTreeMap, BTreeSet};

use board_t1040::{Finding, Severity};
use itertools::Itertools;
use pcie::{Cause, FoundBar, Function, Link, PayloadMismatch, Role, Topology};

use super::advice::{MAKE_ROOM, MATCH_PAYLOADS, fix, stop_redirecting};
use super::routes::Source;

fn bar_fault(topology: &Topology, function: &Function, bar: &FoundBar) -> Option<Finding> {
    let name = format!("{} of {}", function.name_of(bar), function.address);
    if !bar.is_placed {
        return Some(Finding::error(format!("{name} has no address"), MAKE_ROOM));
    }
    let shuts_out = |port: &&Function| {
        port.bridge.is_some_and(|bridge| !bridge.is_subtractive)
            && topology.window_holds(port, function, bar) == Some(false)
    };
    let port = topology.parent(function).filter(shuts_out)?;
    let message = format!("{name} lies outside the windows of {}", port.address);
    Some(Finding::error(message, MAKE_ROOM))
}

/// Whether the link is all that `best` allows.
fn reaches(link: Link, best: Link) -> bool {
    link.generation() >= best.generation() && link.lanes() >= best.lanes()
}

/// A link that only its other end holds back is worth a word where it is on the way.
fn slow_link(function: &Function, port: Option<&Function>, matters: bool) -> Option<Finding> {
    let faces_up = matches!(function.role, Some(Role::Endpoint | Role::UpstreamPort));
    let own = function
        .express
        .filter(|_| faces_up && function.address.function == 0)?;
    let (link, best) = own.link.zip(own.best_link)?;
    if reaches(link, best) {
        return None;
    }
    let slow = format!(
        "the link of {} runs at {link}, below its {best}",
        function.address
    );
    let limit = port.and_then(|port| Some((port.address, port.express?.best_link?)));
    let common = limit.and_then(|(_, limit)| {
        let generation = best.generation().min(limit.generation());
        Link::new(generation, best.lanes().min(limit.lanes()))
    });
    match limit.zip(common) {
        Some(((port, limit), common)) if reaches(link, common) => matters.then(|| {
            Finding::warning(
                format!("{slow}, as {port} offers only {limit}"),
                "only a faster or wider slot raises it",
            )
        }),
        _ => Some(Finding::warning(
            slow,
            "look again under load, as an idle GPU slows its link; then check how many lanes the slot and riser carry",
        )),
    }
}

fn recorded_errors(function: &Function) -> Option<Finding> {
    let errors = function.recorded_errors();
    let mut names = errors
        .iter()
        .map(|it| format!("{} ({})", it.meaning, it.name));
    let suspect = errors.first()?.suspect;
    Some(Finding::warning(
        format!("{} has recorded {}", function.address, names.join(", ")),
        format!("the bits stay set, so this may be old; if it comes back, check {suspect}"),
    ))
}

/// Why a card's BARs do not answer for now. That is usual while no driver uses it.
fn dormancy(function: &Function) -> Option<Cause> {
    function
        .main_bar()
        .filter(|it| it.is_placed && function.bridge.is_none())?;
    let is_off = function.decodes_memory() == Some(false);
    let asleep = function.power.filter(|&it| it > 0).map(Cause::Asleep);
    asleep.or(is_off.then_some(Cause::MemoryOff))
}

fn of_function(
    topology: &Topology,
    source: Source,
    function: &Function,
    matters: bool,
) -> Vec<Finding> {
    let at = function.address;
    let finding = |cause: Cause| Finding::error(cause.describe(at), fix(at, cause, None, source));
    if function.is_silent {
        return vec![finding(Cause::Silent)];
    } else if function.has_lost_bars {
        return vec![finding(Cause::BarsLost)];
    }
    let port = topology.parent(function);
    // A root port's BAR is often a window to the SoC, which Linux never assigns.
    let bars = function.memory_bars().filter(|_| function.bridge.is_none());
    let faults = bars.filter_map(|bar| bar_fault(topology, function, bar));
    let mut findings = faults.dedup().collect_vec();
    let dormant = dormancy(function).filter(|_| matters).map(finding);
    findings.extend(dormant.map(|it| Finding::warning(it.message, it.fix)));
    let mismatch = port.and_then(|port| PayloadMismatch::among(&[function, port]));
    findings.extend(mismatch.map(|it| Finding::error(it.to_string(), MATCH_PAYLOADS)));
    findings.extend(slow_link(function, port, matters));
    findings.extend(recorded_errors(function));
    findings
}

/// For each switch, the ports above any of `cards` that keep peers apart.
pub(super) fn redirecting_ports(topology: &Topology, cards: &[&Function]) -> Vec<Finding> {
    let mut switches = BTreeMap::<_, BTreeSet<_>>::new();
    for port in cards.iter().flat_map(|card| topology.chain(card)) {
        if port.role == Some(Role::DownstreamPort) && port.acs.is_some_and(|acs| acs.redirects()) {
            let switch = switches.entry((port.address.domain, port.address.bus));
            switch.or_default().insert(port.address);
        }
    }
    let finding = |ports: BTreeSet<_>| {
        let ports = Vec::from_iter(ports);
        Finding::warning(
            format!("ACS redirection is on at {}", ports.iter().join(", ")),
            format!("for peer-to-peer there, {}", stop_redirecting(&ports)),
        )
    };
    switches.into_values().map(finding).collect()
}

/// The faults of every function. Off the way between `concerned` and the host they are warnings.
pub(super) fn faults(topology: &Topology, source: Source, concerned: &[&Function]) -> Vec<Finding> {
    let chains = concerned.iter().flat_map(|end| topology.chain(end));
    let on_the_way: BTreeSet<_> = chains.map(|function| function.address).collect();
    let mut findings = Vec::new();
    let mut hidden = None;
    for function in topology.functions() {
        let matters = on_the_way.contains(&function.address);
        for mut finding in of_function(topology, source, function, matters) {
            if !matters {
                finding.severity = Severity::Warning;
            }
            findings.push(finding);
        }
        let is_seen = function.express.is_some() || function.role == Some(Role::Conventional);
        if matters && !is_seen && !function.is_silent {
            hidden = hidden.or(Some(function.address));
        }
    }
    findings.extend(hidden.map(|first| {
        Finding::warning(
            format!("links, payload sizes and errors could not be seen, first at {first}"),
            source.to_see_more(),
        )
    }));
    findings
}
