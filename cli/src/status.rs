//! `peerlane status`.

use std::fmt::Display;
use std::time::Duration;

use board_t1040::Finding;
use board_t1040::apply::{Error, State};
use board_t1040::errors::Errors;
use board_t1040::linux::bridges::Role;
use board_t1040::plan::Plan;
use board_t1040::registers::Programmed;
use board_t1040::setup::{Board, SetupError};
use pcie::{BusAddr, FoundBar, Function, PciAddress, Span};
use peerlane::Value;
use peerlane::health::{self, Kind, Run};
use serde::Serialize;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::planned::Planned;
use crate::report::{table, with_findings};
use crate::run::{count, parameters, requests};

/// Show a running stream's counters, and the LAWs, windows, link and BARs beside the plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  peerlane status")]
pub struct Args {
    #[command(flatten)]
    planned: Planned,
    #[command(flatten)]
    target: requests::Target,
}

/// A memory BAR or a bridge window below the root port.
#[derive(Serialize)]
struct Found {
    function: PciAddress,
    name: String,
    role: Role,
    #[serde(flatten)]
    bus: Span<BusAddr>,
    /// Whom the plan has there.
    planned_for: Option<String>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    if args.target.pid.is_some() {
        return requests::show(args.target);
    }
    let (board, stale) = args.planned.look()?;
    Ok(status(&board, stale)?)
}

fn places(function: &Function, plan: &Plan) -> Vec<Found> {
    let found = |name: String, role, bus| {
        let mut places = plan.places.iter();
        let planned = places.rfind(|place| (place.role, place.bus) == (role, bus));
        Found {
            function: function.address,
            name,
            role,
            bus,
            planned_for: planned.map(|place| place.owner.clone()),
        }
    };
    let bar = |it: &FoundBar| {
        Some(found(
            format!("BAR{}", it.number),
            Role::Bar,
            it.bus_span()?,
        ))
    };
    let mut all: Vec<_> = function.memory_bars().filter_map(bar).collect();
    if let Some(bridge) = function.bridge {
        let window =
            |space, bus: Option<_>| Some(found(format!("{space} window"), Role::Window, bus?));
        all.extend(window("memory", bridge.memory));
        all.extend(window("prefetchable", bridge.prefetchable));
    }
    all
}

fn window_rows<W: Copy + PartialEq + Display>(
    prefix: &str,
    planned: &[Programmed<W>],
    found: &[Programmed<W>],
) -> Vec<[String; 4]> {
    let row = |number| {
        let [planned, found] =
            [planned, found].map(|windows| windows.iter().find(|window| window.number == number));
        planned.or(found)?;
        let describe =
            |window: Option<&Programmed<W>>| window.map_or("off".into(), |w| w.window.to_string());
        let verdict = if planned == found {
            "as planned".into()
        } else {
            describe(planned)
        };
        let attributes = found
            .map(|window| format!("{:#010x}", window.attributes))
            .unwrap_or_default();
        Some([
            format!("{prefix}{number}"),
            attributes,
            describe(found),
            verdict,
        ])
    };
    (1..=4).filter_map(row).collect()
}

fn registers_table(state: &State, plan: &Plan) -> String {
    let wanted = plan.law_spans();
    let laws = state.laws.iter().map(|law| {
        let window = law.window;
        let is_own = window.target == plan.pex.law_target();
        let verdict = match wanted.iter().any(|&span| window.span.contains(span)) {
            true if is_own => "as planned",
            _ if is_own => "not needed",
            _ => "",
        };
        [
            format!("LAW{}", law.number),
            format!("{:#010x}", law.attributes),
            format!("{} to {}", window.span, window.target_name()),
            verdict.into(),
        ]
    });
    let windows = [
        window_rows("OW", &plan.linux.outbound, &state.outbound),
        window_rows("IW", &plan.inbound(), &state.inbound),
    ];
    table(
        ["Window", "Attributes", "On the board", "In the plan"],
        laws.chain(windows.concat()),
    )
}

fn describe(run: &Run) -> String {
    let kind = match run.kind {
        Kind::Stream => "stream",
        Kind::Loop => "loop",
    };
    let parameters = parameters::describe(&health::parameters(run));
    format!(
        "a {kind} on {} in process {}, {}: {} frames of {} in {:.1} s, {} lost, {} corrupt{parameters}",
        run.route,
        run.pid,
        run.state,
        run.frames,
        run.frame_size,
        Duration::from_millis(run.milliseconds).as_secs_f64(),
        count(run.lost, run.counts_lost),
        count(run.corrupt, run.counts_corrupt)
    )
}

fn as_json(run: &Run) -> serde_json::Value {
    let mut json = json!(run);
    json["parameters"] = json!(Value::Fields(health::parameters(run)));
    json["lost"] = run.counts_lost.then_some(run.lost).into();
    json["corrupt"] = run.counts_corrupt.then_some(run.corrupt).into();
    json
}

fn ill_health(run: &Run) -> Option<Finding> {
    match run.state {
        health::State::Flowing | health::State::Waiting => None,
        health::State::Stalled => Some(Finding::error(
            "no good frame has come through for a second, although the source offers some",
            "look at the sink and the reader of --output, and at Linux's log for the GPU",
        )),
        health::State::Unresponsive => Some(Finding::error(
            format!(
                "process {} has not updated its counters for {} ms",
                run.pid, run.age_milliseconds
            ),
            "see whether it is stopped, or waits for a disk",
        )),
    }
}

fn status(board: &Board, stale: Vec<Finding>) -> Result<Outcome, SetupError> {
    let (state, plan) = (board.state()?, board.plan());
    let errors =
        Errors::read(board.hardware(), plan.pex).map_err(Error::io("read the error registers"))?;
    let express = state.fabric.root.express.filter(|_| state.is_link_up());
    let link = express.and_then(|express| express.link);
    let payload = express.map(|express| express.payload());
    let found: Vec<_> = state
        .fabric
        .below
        .iter()
        .flat_map(|function| places(function, plan))
        .collect();

    let names = errors.names.join(", ");
    // Others may go on in spite of these, but they are no all-clear.
    let mut findings = Vec::from_iter(stale.into_iter().map(Finding::into_error));
    findings.extend(state.findings_for_a_run(plan));
    if errors.are_notable() {
        findings.push(Finding::warning(
            format!("the controller has latched errors: {names}"),
            "look for their cause in Linux's log",
        ));
    }
    let running = health::running().map_err(Error::io("read the running stream's counters"))?;
    findings.extend(running.as_ref().and_then(ill_health));
    findings.extend(health::has_tripped().then(|| {
        Finding::error(
            "the peerlane-stream service has tripped: a run that fed a sink failed, and stays stopped",
            "find the cause in its log, make the machine safe, and start the service",
        )
    }));
    findings.sort_by_key(|finding| finding.severity);
    let link_text = link.zip(payload).map_or("down".into(), |(link, bytes)| {
        format!("{link}, {bytes}-byte payloads")
    });
    let rows = found.iter().map(|place| {
        let verdict = match &place.planned_for {
            Some(owner) => format!("as planned ({owner})"),
            None => "not predicted".into(),
        };
        [
            place.function.to_string(),
            place.name.clone(),
            place.bus.to_string(),
            verdict,
        ]
    });
    let text = [
        format!(
            "{} ({}), SVR {:#010x}, {} of RAM",
            plan.controller, plan.pex, state.svr, plan.ram
        ),
        format!(
            "Link: {link_text} (state {:#x}); planned {}",
            state.link_state, plan.traffic.link
        ),
        format!(
            "Errors: ERR_DR {:#010x} [{names}], captured {:08x?}\n",
            errors.detected, errors.captured
        ),
        registers_table(&state, plan),
        table(["Function", "What", "On the bus", "In the plan"], rows),
        format!(
            "Running: {}\n",
            running.as_ref().map_or("nothing".into(), describe)
        ),
    ];
    let json = json!({
        "controller": plan.controller,
        "svr": state.svr,
        "link": { "trained": link, "payload": payload, "state": state.link_state },
        "errors": errors,
        "laws": state.laws,
        "outbound": state.outbound,
        "inbound": state.inbound,
        "places": found,
        "running": running.as_ref().map(as_json),
    });
    Ok(with_findings(text.join("\n"), json, &findings))
}
