//! From a configuration and options to the source and the sinks that they name.

use std::path::PathBuf;
use std::sync::Arc;

use compute::Kernel;
use config::design::Role;
use config::{Config, Route, SafeFrame};
use fpga_xilinx::Direction;
use network::Address;
use pcie::Size;

use super::cuda::{self, Cuda};
use super::parameters::Parameters;
use super::rules;
use crate::combination::Combination;
use crate::devices::RingCard;
use crate::error::{Error, Misuse};
use crate::files::FrameFile;
use crate::helpers::{Helpers, threads_for};
use crate::options::{Expected, Gpu, Input, Options};
use crate::report::{Checks, Kind};
use crate::sink::destination::{self, Destination};
use crate::sink::{HostSink, Sink};
use crate::source::{Contents, HostSource, Listener, Source};
use crate::spec::{Spec, check_frame_size, length};
use crate::verify::Verifier;

/// A run whose settings and files are good, and which has touched none of the board's devices.
pub struct Plan {
    pub spec: Spec,
    pub combination: Combination,
    pub checks: Checks,
    pub source: Box<dyn Source>,
    /// A frame passes them in this order.
    pub sinks: Vec<Box<dyn Sink>>,
    pub outputs: Vec<Arc<dyn Destination>>,
    pub listener: Option<Listener>,
    pub verifier: Option<Verifier>,
    pub frames: Option<u64>,
    pub parameters: Option<Parameters>,
    pub kernel: Option<Kernel>,
    pub cuda: Option<Cuda>,
}

impl Plan {
    pub fn new(config: Config, mut options: Options) -> Result<Self, Error> {
        let mut sources = Vec::new();
        if let Gpu::Cuda(it) = &mut options.gpu
            && let Some(path) = it.kernel.take()
        {
            let (kernel, read) = cuda::kernel(&path)?;
            (options.kernel, sources) = (Some(kernel), read);
        }
        let mut spec = spec(config, &mut options)?;
        let frame_size = spec.config.stream.frame_size;
        let combination = rules::choose_ends(&mut spec, &options)?;

        let (mut input, mut listener) = (None, None);
        if let Some(Input::File(name)) = &options.input {
            match Address::of(name)? {
                Some(address) => listener = Some(Listener::open(&address, frame_size)?),
                None => input = Some(FrameFile::open(name, true, frame_size)?),
            }
        }
        let mut verifier = options
            .verify
            .as_ref()
            .map(|it| Verifier::open(it, frame_size))
            .transpose()?;
        let outputs = outputs(&spec, &options, &sources)?;
        let frames = options.frames.or(input.as_ref().and_then(|it| it.frames));

        let (cuda, pool) = match options.gpu {
            Gpu::E9171 => (None, Some(spec.config.pool.size)),
            Gpu::Cuda(it) => {
                let cuda = cuda::open(options.kernel.as_ref(), it.pool, &spec)?;
                let pool = cuda.pool.as_ref().map(|it| Size(it.len() as u64));
                (Some(cuda), pool)
            }
        };
        spec.layout(spec.config.stream.route, pool)?;
        let output_size = spec.frame_size(Direction::ToCard);
        (outputs.iter()).try_for_each(|it| it.check_room(output_size))?;
        rules::check_loop(&spec)?;
        let checks = rules::checks(&spec, verifier.as_ref())?;
        spec.safe_pattern = safe_pattern(&spec)?;
        let parameters =
            (options.kernel.as_ref()).map(|it| Parameters::new(it.parameters().clone()));
        if options.parameters.is_some() || !options.settings.is_empty() {
            let parameters = parameters.as_ref().ok_or(Misuse::NoKernel)?;
            parameters.change(options.parameters.as_deref(), &options.settings)?;
        }
        if let Some((verifier, at)) = verifier.as_mut().zip(spec.input_copy_at()) {
            verifier.input_at = usize::try_from(at).unwrap_or(usize::MAX);
        }

        let contents = options.input.map(|it| match (input, listener.clone(), it) {
            (Some(file), ..) => Contents::File(file),
            (_, Some(listener), _) => Contents::Network(listener),
            (.., Input::Counter) => Contents::Counter,
            _ => Contents::Untouched,
        });
        let source: Box<dyn Source> = match (contents, spec.config.looping.card(Role::Source)) {
            (Some(contents), _) => Box::new(HostSource {
                contents,
                rate: options.frame_rate,
            }),
            (_, Some(card)) => Box::new(RingCard(card.clone())),
            _ => Box::new(spec.config.source.clone().ok_or(Error::NoSource)?),
        };
        let (sinks, kernel) = (sinks(&spec, outputs.clone()), options.kernel);
        Ok(Self {
            spec,
            combination,
            checks,
            source,
            sinks,
            outputs,
            listener,
            verifier,
            frames,
            parameters,
            kernel,
            cuda,
        })
    }
}

/// The configuration as the options change it.
fn spec(mut config: Config, options: &mut Options) -> Result<Spec, Error> {
    let is_cuda = matches!(options.gpu, Gpu::Cuda(_));
    if is_cuda && config.source.is_none() {
        options.input.get_or_insert(Input::Counter);
    }
    if options.input.is_some() {
        let attended = config.looping.attended;
        (config.source, config.sink, config.looping) = Default::default();
        config.looping.attended = attended;
        (config.stream.route, config.stream.deadline) = (Route::Auto, None);
    }
    config.stream.deadline = options.deadline.or(config.stream.deadline);
    config.stream.route = options.route.unwrap_or(config.stream.route);
    config.looping.overrun = options.overrun.unwrap_or(config.looping.overrun);
    check_frame_size(config.stream.frame_size)?;
    let output = options
        .kernel
        .as_ref()
        .map(|it| it.output_bytes(length(config.stream.frame_size)));
    let size = config.stream.frame_size.0 as f64;
    let helpers = is_cuda.then(|| threads_for(options.frame_rate.map(|it| it * size)));
    Ok(Spec {
        config,
        kind: options.kind,
        is_cuda,
        helpers: Helpers::new(helpers.unwrap_or(0))?,
        kernel_output: output.transpose()?.map(|bytes| Size(bytes.into())),
        verifies: options.verify.is_some(),
        // The loop of CUDA always fills a ring.
        takes_results: options.output.is_some()
            || !options.further_outputs.is_empty()
            || is_cuda && options.kind == Kind::Loop,
        safe_pattern: None,
    })
}

fn safe_pattern(spec: &Spec) -> Result<Option<Arc<[u8]>>, Error> {
    let Some(size) = spec.safe_pattern_size() else {
        return Ok(None);
    };
    let SafeFrame::File(path) = &spec.config.stream.safe_frame else {
        return Ok(Some(vec![0; length(size) as usize].into()));
    };
    let refuse = |why| Error::bad_file(path, "safe frame", why);
    let bytes = config::read_bytes(path, size).map_err(|it| refuse(it.cause))?;
    match Size(bytes.len() as u64) {
        found if found == size => Ok(Some(bytes.into())),
        found => Err(refuse(format!(
            "it has {found}, and the sink's frames have {size}"
        ))),
    }
}

fn outputs(
    spec: &Spec,
    options: &Options,
    sources: &[PathBuf],
) -> Result<Vec<Arc<dyn Destination>>, Error> {
    let mut reads = Vec::from_iter(sources.iter().map(|it| ("chain's input", Some(&**it))));
    if let Some(Input::File(path)) = &options.input {
        reads.push(("input", Some(&**path)));
    }
    if let Some(Expected::File(path)) = &options.verify {
        reads.push(("reference", Some(&**path)));
    }
    if let SafeFrame::File(path) = &spec.config.stream.safe_frame {
        reads.push(("safe frame", Some(&**path)));
    }
    let mut outputs = Vec::new();
    for name in options.output.iter().chain(&options.further_outputs) {
        if reads.contains(&("other output", Some(name))) {
            return Err(Error::bad_file(name, "output", "it is named twice"));
        }
        outputs.push(destination::open(name, &reads, spec.kind)?);
        reads.push(("other output", Some(name)));
    }
    Ok(outputs)
}

fn sinks(spec: &Spec, outputs: Vec<Arc<dyn Destination>>) -> Vec<Box<dyn Sink>> {
    let (design, looping) = (spec.config.sink.clone(), &spec.config.looping);
    let others = looping.cards.iter().filter(|it| it.role.is_none());
    let cards = looping.card(Role::Sink).into_iter().chain(others);
    let mut sinks = Vec::from_iter(design.map(|it| Box::new(it) as Box<dyn Sink>));
    sinks.extend(cards.map(|it| Box::new(RingCard(it.clone())) as _));
    if spec.takes_results {
        // The GPU follows a loop's first sink. A stream saves a frame before the design has it.
        let place = if spec.kind == Kind::Loop {
            sinks.len()
        } else {
            0
        };
        // So the design must not wait for ever behind the file.
        if spec.kind == Kind::Stream && spec.feeds_a_card() {
            outputs.iter().for_each(|it| it.set_deadline());
        }
        let each = match spec.kind {
            Kind::Stream if outputs.len() > 1 => outputs.into_iter().map(|it| vec![it]).collect(),
            _ => vec![outputs],
        };
        sinks.splice(
            place..place,
            each.into_iter().map(|it| Box::new(HostSink(it)) as _),
        );
    }
    sinks
}
