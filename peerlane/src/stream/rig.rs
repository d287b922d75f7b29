//! Building a route from the devices, and taking it down in the right order.

use fpga_xilinx::{Qdma, RING_MEMORY, Variant};
use gpu_e9171::Buffer;
use ring::{Layout, Ring};

use super::cards::Cards;
use super::ceiling::Ceiling;
use super::compute::{Compute, Task};
use super::controls::{Controls, Word};
use super::inspect::Inspector;
use super::lane::{Lane, Pool};
use super::pull::Pull;
use super::pump::Movers;
use super::push::Push;
use super::queues::End;
use super::sdma::Sdma;
use super::vram::Vram;
use super::{Error, Obstacle, geometry};
use crate::config::{Config, Route};
use crate::design::{Port, Register};
use crate::device::Device;
use crate::setup::Ready;

/// All that a pump needs. Dropped in this order: design and queues, and then the cards.
pub struct Rig {
    pub movers: Movers,
    pub rings: (Ring, Option<Ring>),
    pub slots: usize,
    pub ceiling: Option<Ceiling>,
    pub results: Option<Results>,
    pub cards: Cards,
}

/// Where the outbound ring's frames lie, for a stream that lends them.
pub struct Results {
    pub layout: Layout,
    /// Of the ring.
    pub pool_offset: u64,
    /// The same frames, where each outbound slot has a place in VRAM.
    pub vram: Option<Buffer>,
    pub sdma: Sdma,
    pub board: Ready,
}

/// What a route is built from.
pub struct Parts<'a> {
    pub config: &'a Config,
    pub board: Ready,
    pub device: &'a Device,
    pub pool: Pool<'a>,
    pub sdma: Sdma,
}

/// Clears what a killed run left in the engine, and only then lets it master the bus.
pub fn start_qdma(device: &Device, config: &Config) -> Result<Qdma, Error> {
    let qdma = Qdma::open(device.map_bar(config.fpga.dma_bar)?)?;
    device.enable_dma()?;
    Ok(qdma)
}

impl Parts<'_> {
    pub fn start_qdma(&self) -> Result<Qdma, Error> {
        start_qdma(self.device, self.config)
    }
}

impl Rig {
    /// A direct route is probed, so the fabric must be known to allow it.
    pub fn open(
        route: Route,
        (board, ceiling): (Ready, Option<Ceiling>),
        config: &Config,
        inspector: &Inspector,
        task: Option<&Task>,
    ) -> Result<Self, Error> {
        let is_direct = matches!(route, Route::DirectPull | Route::DirectPush);
        let of_this_route = |error: Error| match is_direct {
            true => Obstacle::from(error).on(route),
            false => error,
        };
        let device = Device::open(board.fpga)?;
        // The board may have been booted with another configuration.
        let mut booted = config.clone();
        booted.pool.size = device.pool_size();
        let inspects = inspector.wants_frames();
        let layout = geometry::layout(&booted, route, inspector.reads()).map_err(of_this_route)?;
        log::debug!(
            "{route}: FPGA {}, GPU {}, {layout:?}",
            board.fpga,
            board.gpu
        );
        if route != Route::DirectPull {
            check_engine(&device, config).map_err(of_this_route)?;
        }

        let mut parts = Parts {
            config,
            board,
            device: &device,
            pool: Pool::new(&device),
            sdma: Sdma::open(board.gpu)?,
        };
        let checks_output = task.is_some() && inspector.verifies();
        let (source, sink) = stopped_ends(&device, config, checks_output)?;
        let source = source.ok_or(Error::NoSource)?;
        let compute = task.map(|task| Compute::new(&mut parts, task, layout, inspector.verifies()));
        let compute = compute.transpose()?;
        let control = compute.as_ref().map(|it| it.loaded.control.clone());
        let inbound = Lane::new(&mut parts.pool, &parts.sdma, layout, !is_direct)?;
        let pool_offset = parts.pool.used();
        let outbound = (sink.is_some() || inspects)
            .then(|| Lane::new(&mut parts.pool, &parts.sdma, layout, !is_direct || inspects));
        let outbound = outbound.transpose()?;
        let lanes = (&inbound, outbound.as_ref());
        let vram = Vram::new(&parts.sdma, layout, lanes, route, sink.is_some(), compute);
        let mut vram = vram.map_err(of_this_route)?;

        let (source, sink, qdma) = match route {
            Route::Auto | Route::Bounce => {
                let qdma = parts.start_qdma()?;
                let rings = [parts.pool.take(RING_MEMORY)?, parts.pool.take(RING_MEMORY)?];
                let source = source.queue_source(&qdma, &rings[0], inbound.frames())?;
                let sink = sink.zip(outbound.as_ref());
                let sink = sink.map(|(end, lane)| end.queue_sink(&qdma, &rings[1], lane.frames()));
                (source, sink.transpose()?, Some(qdma))
            }
            Route::DirectPush => {
                let push = Push::prove(&mut parts, &vram).map_err(|it| it.on(route))?;
                (push.source(source)?, push.sink(sink)?, Some(push.qdma))
            }
            Route::DirectPull => {
                let pull = Pull::prove(&mut parts, &vram).map_err(|it| it.on(route))?;
                let (source, sink) = pull.ends(source, sink)?;
                (source, sink, None)
            }
        };
        if is_direct && inspector.wants_wiping() {
            vram.keep_wiped(layout)?;
        }
        let results = inspector.lends().then(|| Results {
            layout,
            pool_offset,
            vram: vram.departures.map(|it| it.0),
            sdma: parts.sdma.clone(),
            board,
        });
        if task.is_none() {
            parts.sdma.gpu().balance()?;
        }
        Ok(Self {
            movers: Movers {
                source,
                sink: sink.map(|sink| Box::new(sink) as _),
                gpu: Box::new(vram),
            },
            rings: (
                inbound.ring()?,
                outbound.as_ref().map(Lane::ring).transpose()?,
            ),
            slots: layout.slots(),
            ceiling,
            results,
            cards: Cards::new(control, qdma, device),
        })
    }
}

/// Only reads, so that nothing is written to a card that we cannot drive.
pub fn check_engine(device: &Device, config: &Config) -> Result<(), Error> {
    Variant::identify(&device.map_bar(config.fpga.dma_bar)?)?.supported()?;
    Ok(())
}

/// The source and the sink that the configuration describes.
pub fn stopped_ends<'a>(
    device: &Device,
    config: &'a Config,
    checks_output: bool,
) -> Result<(Option<End<'a>>, Option<End<'a>>), Error> {
    let end = |table, port: &'a Port, frame_size, [mishaps, checksum]: [Option<Register>; 2]| {
        let bar = port
            .register_bar
            .map(|bar| device.map_bar(bar))
            .transpose()?;
        let checksum = checksum.map(|register| Word::new(table, bar.as_ref(), register));
        Ok::<_, Error>(End {
            port,
            controls: Controls::new(table, port, mishaps, bar.as_ref(), frame_size)?,
            frame_size,
            checksum: checksum.transpose()?.filter(|_| checks_output),
        })
    };
    let (source, sink, stream) = (config.source.as_ref(), config.sink.as_ref(), &config.stream);
    let source = source.map(|it| end("source", &it.port, stream.frame_size, [it.dropped, None]));
    let sink = sink.map(|it| {
        end(
            "sink",
            &it.port,
            stream.output_size(),
            [it.errors, it.checksum],
        )
    });
    let (mut source, mut sink) = (source.transpose()?, sink.transpose()?);
    // A killed run leaves the design running.
    for end in source.iter_mut().chain(&mut sink) {
        end.controls.stop()?;
    }
    Ok((source, sink))
}
