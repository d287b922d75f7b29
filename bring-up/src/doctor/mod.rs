//! Says whether one device can write to another, and what else is wrong. It only reads.

mod advice;
mod log;
mod pair;
mod routes;
mod survey;

use std::collections::BTreeSet;

use board_t1040::Finding;
use pcie::lspci::Listing;
use pcie::{NoSuchFunction, Topology};

pub use log::{NotALog, explain_log};
pub use pair::{Pair, PairError, candidates};
pub use routes::{Routes, Source, Traced};

/// What the doctor found in a topology.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The routes, if a pair was given.
    pub routes: Option<Routes>,
    /// Errors first, and of each kind those of the route.
    pub findings: Vec<Finding>,
}

/// A warning if some of a listing's own lines could not be read.
pub fn damage(listing: &Listing) -> Option<Finding> {
    let first = listing.damaged_lines().next()?;
    let count = listing.damaged_lines().count();
    Some(Finding::warning(
        format!(
            "{count} of lspci's lines could not be read, so a function or a fault may be missing; the first is `{first:.100}`"
        ),
        format!("{}, into a file", advice::CAPTURE),
    ))
}

/// Traces the routes of `pair`, and looks at every function for what else is wrong.
pub fn diagnose(
    topology: &Topology,
    source: Source,
    pair: Option<Pair>,
) -> Result<Diagnosis, NoSuchFunction> {
    let routes = pair.map(|pair| Routes::of(topology, source, pair));
    let routes = routes.transpose()?;
    let (mut findings, concerned) = match &routes {
        Some(routes) => (
            advice::of_routes(routes, source),
            vec![
                topology.get(routes.pair.from)?,
                topology.get(routes.pair.to)?,
            ],
        ),
        None => {
            let cards = candidates(topology);
            (survey::redirecting_ports(topology, &cards), cards)
        }
    };
    let mut others = survey::faults(topology, source, &concerned);
    // The route may have met the same fault.
    let said: BTreeSet<_> = findings.iter().map(|finding| &finding.message).collect();
    others.retain(|other| !said.contains(&other.message));
    findings.append(&mut others);
    findings.sort_by_key(|finding| finding.severity);
    Ok(Diagnosis { routes, findings })
}
