//! Which route a stream takes. Nothing is remembered: ACS can change between two starts.

use pcie::{Access, PciAddress, Topology, Verdict};

use super::ceiling::Ceiling;
use super::compute::Task;
use super::inspect::Inspector;
use super::links::Links;
use super::rig::Rig;
use super::watch::Watch;
use super::{Error, Obstacle, pull, push};
use crate::config::{Config, Route};
use crate::device::{Device, VRAM_BAR};
use crate::health::Kind;
use crate::setup::{self, Ready};

/// The best first. A push moves both directions at once, and brings frames in by posted writes.
const DIRECT_ROUTES: [Route; 2] = [Route::DirectPush, Route::DirectPull];

/// Refuses a route that the configuration does not describe.
pub fn check_settings(config: &Config, route: Route) -> Result<(), Error> {
    match route {
        Route::Auto | Route::Bounce => Ok(()),
        Route::DirectPull => pull::Settings::of(config).map(drop),
        Route::DirectPush => push::Settings::of(config).map(drop),
    }
    .map_err(|obstacle| obstacle.on(route))
}

/// The board, once it is known to be set up and its payload sizes to agree.
pub fn survey() -> Result<(Ready, Topology), Error> {
    let board = setup::ready()?;
    let mut topology = Topology::live().map_err(Error::Topology)?;
    // The module closes the port above an FPGA that does not stop, and opens it once that is idle.
    let port = topology
        .get(board.fpga)
        .ok()
        .and_then(|it| topology.parent(it));
    if port.is_some_and(|port| port.masters_bus() == Some(false)) {
        Device::open(board.fpga)?;
        topology = Topology::live().map_err(Error::Topology)?;
    }
    // The path between the cards is made of parts of these two, so this covers every route.
    for card in [board.fpga, board.gpu] {
        if let Some(mismatch) = topology.payload_mismatch_to_host(card) {
            return Err(Error::Payload(mismatch));
        }
    }
    Ok((board, topology))
}

/// Builds the route that is named, or for `auto` the best one that works.
pub fn open(
    config: &Config,
    inspector: &Inspector,
    task: Option<&Task>,
) -> Result<(Route, Rig), Error> {
    let (board, topology) = survey()?;
    let attempt = |route| {
        check_settings(config, route)?;
        let peers = match route {
            Route::Bounce => &[][..],
            _ => &[board.fpga, board.gpu],
        };
        let links = Links::new(&topology, board.fpga, peers)?;
        let ceiling = Ceiling::of(&topology, board, route);
        let rig = check_fabric(&topology, board, config, route)
            .map_err(|it| it.on(route))
            .and_then(|()| Rig::open(route, (board, ceiling), config, inspector, task));
        let mut rig = rig.map_err(|error| links.cause_of(error))?;
        let watch = Watch::new(links, Kind::Stream, route, config.stream.frame_size);
        rig.cards.put_under(watch);
        Ok((route, rig))
    };
    if config.stream.route != Route::Auto {
        return attempt(config.stream.route);
    }
    best_direct(board, attempt, |_| {
        log::info!("route auto takes bounce: no direct route counts");
        attempt(Route::Bounce)
    })
}

/// The first direct route that `attempt` can build, or what `otherwise` makes of their obstacles.
pub fn best_direct<T>(
    board: Ready,
    attempt: impl Fn(Route) -> Result<T, Error>,
    otherwise: impl FnOnce(Vec<Obstacle>) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut obstacles = Vec::new();
    for route in DIRECT_ROUTES {
        match attempt(route) {
            Ok(opened) => {
                log::info!(
                    "route auto takes {route}: the switch routes between {} and {}, \
                     and a pattern came back that way",
                    board.fpga,
                    board.gpu
                );
                return Ok(opened);
            }
            Err(Error::Obstructed { obstacle, .. }) => {
                log::info!("route auto passes over {route}: {obstacle}");
                obstacles.push(obstacle);
            }
            Err(error) => return Err(error),
        }
    }
    otherwise(obstacles)
}

/// A redirected write can land in DDR, so not even a probe is sent on anything less than `direct`.
///
/// Reads count even without a sink: the probe reads, and so does a push after every frame.
pub fn check_fabric(
    topology: &Topology,
    Ready { fpga, gpu }: Ready,
    config: &Config,
    route: Route,
) -> Result<(), Obstacle> {
    let (from, to, bar, names) = match route {
        Route::Auto | Route::Bounce => return Ok(()),
        Route::DirectPush => {
            let names = ["the FPGA's writes to VRAM", "the FPGA's reads of VRAM"];
            (fpga, gpu, VRAM_BAR, names)
        }
        Route::DirectPull => {
            let names = [
                "the GPU's writes to the FPGA",
                "the GPU's reads of the FPGA",
            ];
            (gpu, fpga, pull::Settings::of(config)?.window.bar, names)
        }
    };
    check_requests(topology, (from, to), bar, names)
}

/// Whether the writes and the reads of one function, which have these `names`, go straight to a BAR of another.
pub fn check_requests(
    topology: &Topology,
    (from, to): (PciAddress, PciAddress),
    bar: u8,
    names: [&'static str; 2],
) -> Result<(), Obstacle> {
    for (access, requests) in [Access::Write, Access::Read].into_iter().zip(names) {
        let (verdict, why) = match topology.route(access, from, to, Some(bar)) {
            Ok(traced) => (traced.verdict(), traced.why()),
            Err(missing) => (Verdict::Blocked, missing.to_string()),
        };
        if verdict != Verdict::Direct {
            return Err(Obstacle::Fabric {
                requests,
                verdict,
                why,
            });
        }
    }
    Ok(())
}
