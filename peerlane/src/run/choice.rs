//! Which route a run takes, and putting the run together on it.

use config::Route;
use pcie::Topology;
use platform::Pool;

use super::cpu::Scheduler;
use super::cuda::Cuda;
use super::driver::Driver;
use super::gpu::Supervised;
use super::monitor::Monitor;
use super::plan::Plan;
use super::rules::check_route;
use super::running::Running;
use crate::devices::{BusErrors, Fpga, Links, Locate, Machine, Owner, Setup};
use crate::error::{Error, Obstacle};
use crate::report::Kind;
use crate::route::{self, Ceiling};

/// The best first. A push moves both directions at once, and brings frames in by posted writes.
const DIRECT_ROUTES: [Route; 2] = [Route::DirectPush, Route::DirectPull];

/// Takes the route that is named, or for `auto` the best one that works.
pub fn open(mut plan: Plan, locate: Locate) -> Result<Running, Error> {
    if let Some(Cuda {
        gpu, pool, traces, ..
    }) = plan.cuda.take()
    {
        let mut owner = Owner::Process(pool);
        let layout = plan.spec.layout(Route::Bounce, owner.size())?;
        let driver = drive(
            &plan,
            Setup::new(&plan.spec, layout, gpu, &mut owner),
            Route::Bounce,
            None,
        )?;
        return Running::new(&plan, driver, owner, Route::Bounce, layout, traces);
    }
    let spec = &plan.spec;
    let machine = locate(&spec.config, spec.uses_fpga())?;
    let topology = machine.survey()?;
    let attempt = |route| attempt(&plan, machine, &topology, route);
    match spec.config.stream.route {
        _ if !spec.uses_fpga() => return attempt(Route::Bounce),
        _ if !spec.uses_design() => return attempt(Route::DirectPush),
        Route::Auto => {}
        route => return attempt(route),
    }
    let mut obstacles = Vec::new();
    for route in DIRECT_ROUTES {
        match attempt(route) {
            Err(Error::Obstructed { obstacle, .. }) => {
                log::info!("route auto passes over {route}: {obstacle}");
                obstacles.push(obstacle);
            }
            result => {
                let why = "the switch routes between the FPGA and the GPU, and a pattern came back that way";
                return result.inspect(|_| log::info!("route auto takes {route}: {why}"));
            }
        }
    }
    if spec.kind == Kind::Loop {
        return Err(Error::NeedsDirect(obstacles));
    }
    log::info!("route auto takes bounce: no direct route counts");
    attempt(Route::Bounce)
}

fn attempt(
    plan: &Plan,
    machine: Machine,
    topology: &Topology,
    route: Route,
) -> Result<Running, Error> {
    let spec = &plan.spec;
    check_route(spec, plan.combination, route)?;
    if route != Route::Bounce {
        machine.check_direct().map_err(|it| it.on(route))?;
    }
    let links = |fpga| {
        let cards = spec
            .config
            .looping
            .cards
            .iter()
            .map(|it| it.address.unwrap_or(fpga));
        let peers = cards
            .chain(spec.uses_design().then_some(fpga))
            .chain([machine.gpu]);
        Links::new(
            topology,
            [fpga, machine.gpu],
            &Vec::from_iter(peers.filter(|_| route != Route::Bounce)),
        )
    };
    let links = machine.fpga.map(links).transpose()?;
    match build(plan, machine, topology, route) {
        Ok(mut running) => {
            running.monitor = Some(Monitor::new(links, plan, route));
            Ok(running)
        }
        Err(error) => Err(links.iter().fold(error, |error, it| it.cause_of(error))),
    }
}

fn build(
    plan: &Plan,
    machine: Machine,
    topology: &Topology,
    route: Route,
) -> Result<Running, Error> {
    let (spec, ceiling) = (&plan.spec, Ceiling::of(topology, machine, route));
    let of_this_route = |error: Error| match route {
        Route::DirectPull | Route::DirectPush if spec.uses_design() => {
            Obstacle::from(error).on(route)
        }
        _ => error,
    };
    if let Some(fpga) = machine.fpga.filter(|_| spec.uses_design()) {
        route::check_fabric(topology, [fpga, machine.gpu], spec, route)
            .map_err(|it| it.on(route))?;
    }
    let mut owner = match machine.fpga {
        Some(fpga) => Owner::Fpga(Fpga::open(fpga, machine, &spec.config)?.into()),
        None => Owner::Pool(Pool::open()?),
    };
    // The board may have been booted with another configuration.
    let layout = spec.layout(route, owner.size()).map_err(of_this_route)?;
    log::debug!("{route}: {machine:?}, {layout:?}");
    if let Owner::Fpga(fpga) = &mut owner {
        if route != Route::Bounce {
            fpga.bus_errors = BusErrors::watch(topology, machine.gpu)?.into();
        }
        if spec.uses_design() && route != Route::DirectPull {
            fpga.check_engine().map_err(of_this_route)?;
        }
        fpga.take_cards(spec)?;
    }
    let (setup, traces) =
        Setup::on_e9171(spec, layout, machine.gpu, plan.kernel.as_ref(), &mut owner)?;
    let driver = drive(plan, setup, route, ceiling)?;
    let mut running = Running::new(plan, driver, owner, route, layout, traces)?;
    running.ceiling = ceiling;
    Ok(running)
}

fn drive(
    plan: &Plan,
    mut setup: Setup,
    route: Route,
    ceiling: Option<Ceiling>,
) -> Result<Box<dyn Driver>, Error> {
    let path = route::open(route, &mut setup)?;
    Ok(match plan.spec.kind {
        Kind::Stream => Box::new(Scheduler::open(plan, setup, &*path, ceiling)?),
        Kind::Loop => Box::new(Supervised::launch(plan, setup, &*path)?),
    })
}
