//! Building the loop from the devices, and taking it down in the right order.

use fpga_xilinx::{CyclicQueue, Qdma, RING_MEMORY};
use gpu_e9171::Program;
use pcie::{Mapping, Size, Topology};
use ring::Layout;
use ring::control::{self, Block};

use super::books::{Books, Settings, SourceKind, pointer};
use super::cards::{self, Cards, Switch};
use super::design::{Design, Mover};
use super::program::{Author, Checks, Duties};
use super::turn::{SinkTurn, VramRing, count};
use super::{Error, Fault, Loop};
use crate::config::Route;
use crate::design::Role;
use crate::device::{self, Device};
use crate::kernel::{INPUT_AT, OUTPUT_AT, SEQUENCE_AT};
use crate::setup::Ready;
use crate::stream::controls::Controls;
use crate::stream::inspect::WIPE_BYTE;
use crate::stream::lane::Pool;
use crate::stream::links::Links;
use crate::stream::loaded::Loaded;
use crate::stream::rig::{Parts, check_engine, stopped_ends};
use crate::stream::sdma::Sdma;
use crate::stream::{Obstacle, choice, pull, push};

/// Dropped in this order, once the job has ended: whatever makes frames, whatever takes them, the
/// queues, and last the devices, which ends bus mastering.
pub struct Rig {
    source: Option<Controls>,
    /// The source's first.
    switches: Vec<Switch>,
    sink: Option<Controls>,
    queues: Vec<CyclicQueue>,
    mover: Option<Mover>,
    pub sdma: Sdma,
    _cards: Cards,
    pub device: Device,

    pub route: Route,
    pub program: Program,
    pub control: Block,
    pub staged: Mapping,
    pub hertz: u64,
}

impl Rig {
    /// Builds the route that is named, or for `auto` the best one that works.
    pub fn open(plan: &Loop) -> Result<(Self, Links), Error> {
        let (board, topology) = choice::survey()?;
        let cards = plan.config.looping.cards.iter();
        let cards = cards.map(|card| card.address.unwrap_or(board.fpga));
        let design = plan.uses_design().then_some(board.fpga);
        let peers = Vec::from_iter(cards.chain(design).chain([board.gpu]));
        let links = Links::new(&topology, board.fpga, &peers)?;
        match Self::choose(plan, board, &topology) {
            Ok(rig) => Ok((rig, links)),
            Err(error) => Err(links.cause_of(error)),
        }
    }

    fn choose(plan: &Loop, board: Ready, topology: &Topology) -> Result<Self, Error> {
        if !plan.uses_design() {
            return Self::build(plan, board, Route::DirectPush);
        }
        let attempt = |route| {
            choice::check_settings(&plan.config, route)?;
            check_fabric(topology, board, plan, route).map_err(|it| it.on(route))?;
            Self::build(plan, board, route)
        };
        let none = |obstacles| Err(Fault::NeedsDirect(obstacles).into());
        match plan.config.stream.route {
            Route::Auto => choice::best_direct(board, attempt, none),
            route => attempt(route),
        }
    }

    fn build(plan: &Loop, board: Ready, route: Route) -> Result<Self, Error> {
        let config = &plan.config;
        let device = Device::open(board.fpga)?;
        let cards = Cards::take(&device, config)?;
        cards::check_fabric(board, config)?;
        let (source, sink) = stopped_ends(&device, config, false)?;
        let (pool, sdma) = (Pool::new(&device), Sdma::open(board.gpu)?);
        let mut parts = Parts {
            config,
            board,
            device: &device,
            pool,
            sdma,
        };
        let mover = plan.uses_design().then(|| prove(&mut parts, route));
        let mover = mover.transpose().map_err(|it| it.on(route))?;

        let loaded = Loaded::new(&mut parts, &plan.kernel, &plan.parameters)?;
        device.mark_faults()?;
        let books = Books::new(&mut parts.sdma.gpu())?;
        let rings @ [input, output] = rings(plan, &parts.sdma)?;
        let checks = plan.checks();
        let mut settings = settings(plan, &parts.sdma, &loaded, checks)?;
        let mut duties = Duties {
            sink: vec![SinkTurn::default()],
            ..Duties::default()
        };

        let mut queues = Vec::new();
        if let Some(mover) = &mover {
            let mut design = Design::new(&parts, mover, books.mail);
            if let Some((table, end)) = config.source.as_ref().zip(source.as_ref()) {
                design.source(table, end, input, &mut duties, &mut settings)?;
            }
            if let Some((table, end)) = config.sink.as_ref().zip(sink.as_ref()) {
                design.sink(table, end, output, &mut duties, &mut settings)?;
            }
            queues = design.queues;
        }
        let mut listed = Vec::from_iter(&config.looping.cards);
        listed.sort_by_key(|card| (card.role != Some(Role::Source), card.role.is_none()));
        let mut switches = Vec::new();
        for card in listed {
            if card.is_fpga()
                && card.masters_bus()
                && check_engine(&device, config).is_ok()
                && !matches!(mover, Some(Mover::Queues(_)))
            {
                // A killed stream's queues would resume with bus mastering.
                parts.start_qdma()?;
            }
            switches.push(cards.connect(&parts, card, rings, loaded.control_at.1)?);
            cards.add_duties(&parts, card, rings, books.mail, &mut duties)?;
        }

        let is_card = |role| config.looping.card(role).is_some();
        settings.input = input.settings(duties.source.len(), is_card(Role::Source));
        settings.output = output.settings(duties.sink.len(), is_card(Role::Sink));
        let sdma = parts.sdma;
        let mut gpu = sdma.gpu();
        if checks.wipes {
            let all = usize::try_from(input.layout.frames_size().0).unwrap_or(0);
            gpu.write(input.first_frame(), &vec![WIPE_BYTE; all])?;
        }
        let steward = &books.open(&mut gpu, &settings)?;
        let (loaded, mail, duties) = (&loaded, books.mail, &duties);
        let program = gpu.assemble(
            &Author {
                loaded,
                steward,
                mail,
                duties,
                checks,
            }
            .steps(),
        )?;
        drop(gpu);
        Ok(Self {
            source: source.map(|end| end.controls),
            switches,
            sink: sink.map(|end| end.controls),
            queues,
            mover,
            sdma,
            _cards: cards,
            device,
            route,
            program,
            control: loaded.control.clone(),
            staged: loaded.staged.1.clone(),
            hertz: settings.hertz.get(),
        })
    }

    /// Starts the source last. The reads see to it that the GPU finds no count of an earlier run.
    pub fn start_devices(&mut self) -> Result<(), Error> {
        let start = |end: &mut Controls| {
            end.start()?;
            end.ready().and(end.mishaps()).map(drop)
        };
        self.sink.iter_mut().try_for_each(start)?;
        self.switches.iter_mut().rev().try_for_each(Switch::start)?;
        self.source.iter_mut().try_for_each(start)
    }

    /// Stops as dropping does, and says if the FPGA's DMA does not.
    pub fn close(&mut self) -> Result<(), device::Error> {
        self.source = None;
        self.switches.clear();
        self.sink = None;
        self.queues.clear();
        self.mover = None;
        self.device.disable_dma()
    }

    pub fn qdma(&self) -> Option<&Qdma> {
        match &self.mover {
            Some(Mover::Queues(qdma)) => Some(qdma),
            _ => None,
        }
    }
}

/// Besides what a stream needs, the GPU has to reach the FPGA's registers.
fn check_fabric(
    topology: &Topology,
    board: Ready,
    plan: &Loop,
    route: Route,
) -> Result<(), Obstacle> {
    choice::check_fabric(topology, board, &plan.config, route)?;
    let doorbells = Some(plan.config.fpga.dma_bar).filter(|_| route == Route::DirectPush);
    let bars = plan
        .config
        .ports()
        .filter_map(|(_, port)| port.register_bar);
    let names = [
        "the GPU's writes to the FPGA",
        "the GPU's reads of the FPGA",
    ];
    bars.chain(doorbells)
        .try_for_each(|bar| choice::check_requests(topology, (board.gpu, board.fpga), bar, names))
}

fn prove(parts: &mut Parts, route: Route) -> Result<Mover, Obstacle> {
    if route == Route::DirectPull {
        let settings = pull::Settings::of(parts.config)?;
        return pull::probe(parts, &settings).map(|places| Mover::Gpu(Box::new(settings), places));
    }
    check_engine(parts.device, parts.config)?;
    let rings = [parts.pool.take(RING_MEMORY)?, parts.pool.take(RING_MEMORY)?];
    let qdma = parts.start_qdma()?;
    push::probe(parts, &qdma, rings.each_ref())?;
    Ok(Mover::Queues(qdma))
}

/// Where the GPU starts each transfer and waits for it, one slot is all that is ever in use.
fn rings(plan: &Loop, sdma: &Sdma) -> Result<[VramRing; 2], Error> {
    let config = &plan.config;
    let allocate = |has_many: bool, frame_size, room| {
        let slots = if has_many {
            count(plan.layout.slots())
        } else {
            1
        };
        let layout = Layout::new(slots, room).unwrap_or(plan.layout);
        let buffer = sdma.gpu().allocate_vram(layout.size())?;
        // Every slot starts empty.
        sdma.gpu().zero(buffer.at(0), layout.first_frame())?;
        Ok::<_, Error>(VramRing {
            buffer,
            layout,
            frame_size,
        })
    };
    let is_fetched = config
        .source
        .as_ref()
        .is_some_and(|it| it.port.memory().is_some());
    let (has_card, output) = (
        config.looping.card(Role::Sink).is_some(),
        config.stream.output_size(),
    );
    Ok([
        allocate(!is_fetched, config.stream.frame_size, plan.layout.stride())?,
        allocate(has_card, output, output)?,
    ])
}

/// Those that hold for any ends, with the source taken to be a card.
fn settings(plan: &Loop, sdma: &Sdma, loaded: &Loaded, checks: Checks) -> Result<Settings, Error> {
    let argument = |offset| pointer(loaded.arguments.plus(offset));
    let mut settings = Settings {
        tally: pointer(loaded.word(control::TALLY)),
        histogram: pointer(loaded.word(control::HISTOGRAM)),
        input_argument: argument(INPUT_AT),
        output_argument: argument(OUTPUT_AT),
        sequence_argument: argument(SEQUENCE_AT),
        wanted: plan.frames.unwrap_or(u64::MAX).into(),
        hertz: sdma.gpu().clock_hz()?.into(),
        source: (SourceKind::Card as u32).into(),
        overrun: (plan.config.looping.overrun as u32).into(),
        verifies: u32::from(checks.input).into(),
        backlog: count(plan.layout.slots()).into(),
        compares_checksum: u32::from(checks.output).into(),
        ..Settings::default()
    };
    if let Some(file) = &plan.reference {
        let size = plan.config.stream.frame_size.0;
        let vram = sdma.gpu().allocate_vram(Size(file.frames * size))?;
        let mut frame = vec![0; usize::try_from(size).unwrap_or(0)];
        for number in 0..file.frames {
            file.read(number, &mut frame)?;
            sdma.gpu().write(vram.at(number * size), &frame)?;
        }
        settings.reference = pointer(vram.at(0));
        settings.reference_frames = u32::try_from(file.frames).unwrap_or(u32::MAX).into();
    }
    Ok(settings)
}
