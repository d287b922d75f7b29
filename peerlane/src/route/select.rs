//! From a route's name to its path.

use config::Route;
use fpga_xilinx::Direction;
use pcie::{Function, PciAddress, Topology};
use platform::VRAM_BAR;

use super::bounce::Bounce;
use super::path::Path;
use super::pull::{self, Pull};
use super::push::Push;
use crate::devices::{Setup, check_requests};
use crate::error::{Error, Obstacle};
use crate::report::Kind;
use crate::spec::Spec;

/// Refuses a route that the configuration does not describe.
pub fn check_settings(spec: &Spec, route: Route) -> Result<(), Obstacle> {
    let config = &spec.config;
    if route == Route::DirectPull {
        pull::scratch(spec)?;
        if config
            .sink
            .as_ref()
            .is_some_and(|it| it.registers.acknowledge.is_none())
        {
            return Err(Obstacle::Unsupported(
                "a copy that fails would be in the sink before that is known; add sink.acknowledge, or use direct-push",
            ));
        }
        for (port, way) in [
            (&config.source, Direction::FromCard),
            (&config.sink, Direction::ToCard),
        ] {
            port.iter()
                .try_for_each(|port| pull::buffers(spec, port, way).map(drop))?;
        }
    }
    // An XDMA that is built for packets has no card memory, and needs none.
    let may_need_none = config.may_have_xdma() && config.ports().all(|it| it.1.memory().is_none());
    match (route, config.direct.scratch) {
        (Route::DirectPush, None) if !may_need_none => Err(Obstacle::NoScratch),
        _ => Ok(()),
    }
}

/// A redirected write can land in DDR, so not even a probe is sent on anything less than `direct`.
///
/// Reads count even without a sink: the probe reads, and so does a push after every frame.
pub fn check_fabric(
    topology: &Topology,
    [fpga, gpu]: [PciAddress; 2],
    spec: &Spec,
    route: Route,
) -> Result<(), Obstacle> {
    let (config, is_loop) = (&spec.config, spec.kind == Kind::Loop);
    let own_bar = match route {
        Route::Auto | Route::Bounce => return Ok(()),
        Route::DirectPull => config.direct.window.map(|it| it.bar),
        Route::DirectPush => {
            let names = ["the FPGA's writes to VRAM", "the FPGA's reads of VRAM"];
            check_requests(topology, (fpga, gpu), VRAM_BAR, names)?;
            let bars = topology
                .get(fpga)
                .into_iter()
                .flat_map(Function::memory_bars);
            config
                .dma_bar(bars.filter_map(|it| Some((it.number, it.size?))))
                .filter(|_| is_loop)
        }
    };
    // In a loop the GPU also works the design's registers.
    let registers = config
        .ports()
        .filter_map(|(_, port)| port.registers.bar.filter(|_| is_loop));
    let names = [
        "the GPU's writes to the FPGA",
        "the GPU's reads of the FPGA",
    ];
    let mut bars = own_bar.into_iter().chain(registers);
    bars.try_for_each(|bar| check_requests(topology, (gpu, fpga), bar, names))
}

/// A direct route is probed, so the fabric must be known to allow it.
pub fn open(route: Route, setup: &mut Setup) -> Result<Box<dyn Path>, Error> {
    Ok(match route {
        // Cards and threads bring their frames themselves.
        _ if !setup.spec.uses_design() => Box::new(Bounce),
        Route::Auto | Route::Bounce => Box::new(Bounce),
        Route::DirectPull | Route::DirectPush => probe(route, setup).map_err(|it| it.on(route))?,
    })
}

fn probe(route: Route, setup: &mut Setup) -> Result<Box<dyn Path>, Obstacle> {
    let spec = setup.spec;
    for (_, port) in spec.config.ports().filter(|_| spec.kind == Kind::Loop) {
        let map = &port.registers;
        if let Some((bar, counter)) = map.bar.zip(map.ready.or(map.errors)) {
            setup.probe_register(None, bar, counter)?;
        }
    }
    Ok(match route {
        Route::DirectPull => Box::new(Pull::probe(setup)?),
        _ => Box::new(Push::probe(setup)?),
    })
}
