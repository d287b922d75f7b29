//! What is refused before any device is touched.

use config::design::{Mode, Port, Role};
use config::{DesignError, Route};
use fpga_xilinx::Direction;

use crate::combination::{Combination, SinkKind, SourceKind};
use crate::error::{Error, Fault, Obstacle};
use crate::options::Options;
use crate::report::{Checks, Kind};
use crate::route::{self, LowBits};
use crate::spec::Spec;
use crate::verify::Verifier;

/// Checks the tables, and removes those that do not take part. In a loop a card takes the place of
/// `[source]` or `[sink]`, and a stream that has a `[source]` leaves the cards alone.
pub fn choose_ends(spec: &mut Spec, options: &Options) -> Result<Combination, Error> {
    let (output_size, config) = (spec.frame_size(Direction::ToCard), &mut spec.config);
    let uses_cards = spec.kind == Kind::Loop || config.source.is_none();
    let [source_is_card, sink_is_card] =
        [Role::Source, Role::Sink].map(|it| uses_cards && config.looping.card(it).is_some());
    config.source.take_if(|_| source_is_card);
    config.sink.take_if(|_| sink_is_card);
    config.check(output_size)?;
    let has_memory = |port: &Option<Port>| port.as_ref().map(|it| it.memory().is_some());
    let combination = Combination {
        source: match has_memory(&config.source) {
            Some(true) => SourceKind::Memory,
            Some(false) => SourceKind::Packets,
            None if source_is_card => SourceKind::Card,
            None => options
                .input
                .as_ref()
                .map(|_| SourceKind::Host)
                .ok_or(Error::NoSource)?,
        },
        sink: match has_memory(&config.sink) {
            Some(true) => SinkKind::Memory,
            Some(false) => SinkKind::Packets,
            None if sink_is_card => SinkKind::Card,
            None => SinkKind::None,
        },
        route: Route::Auto,
        has_kernel: options.kernel.is_some(),
        kind: spec.kind,
        is_cuda: spec.is_cuda,
    };
    config.looping.cards.retain(|_| uses_cards);
    let why = if options.frame_rate.is_some() && options.input.is_none() {
        Some("--frame-rate paces --input, and a card keeps its own pace; leave it out")
    } else if options.deadline.is_some() && options.input.is_some() {
        Some("a deadline guards a card, and no card gets the results of --input; leave it out")
    } else if spec.kind == Kind::Loop && config.source.as_ref().is_some_and(|it| it.loopback) {
        Some("only the CPU sends frames through a loopback; use `peerlane stream --kernel`")
    } else {
        combination.refusal()
    };
    why.map_or(Ok(()), |why| Err(Error::Unsupported(why)))?;
    check_route(spec, combination, spec.config.stream.route).map(|()| combination)
}

/// Refuses a route that these ends cannot take, or that the configuration does not describe.
pub fn check_route(spec: &Spec, combination: Combination, route: Route) -> Result<(), Error> {
    match (Combination {
        route,
        ..combination
    })
    .refusal()
    {
        Some(why) => Err(Obstacle::Unsupported(why)),
        None if spec.uses_design() => route::check_settings(spec, route),
        None => Ok(()),
    }
    .map_err(|it| it.on(route))
}

pub fn check_loop(spec: &Spec) -> Result<(), Fault> {
    let ends = [
        ("source", &spec.config.source, Direction::FromCard),
        ("sink", &spec.config.sink, Direction::ToCard),
    ];
    for (table, port, way) in ends.into_iter().filter(|_| spec.kind == Kind::Loop) {
        let size = spec.frame_size(way);
        if !size.0.is_multiple_of(4) {
            return Err(Fault::OddFrames(size));
        }
        if let Some((port, memory)) = port.as_ref().and_then(|it| Some((it, it.memory()?))) {
            if way == Direction::FromCard && port.registers.ready.is_none() {
                return Err(Fault::NoInputWord);
            }
            LowBits::for_buffers(table, memory.for_frames(size).buffers())?;
        }
    }
    // A page fault in the copy is known only after it, so the card must wait to be told.
    let unannounced = spec.config.looping.cards.iter().find(|it| {
        it.registers.output.is_some()
            && it.registers.each_frame.is_empty()
            && it.role != Some(Role::Sink)
    });
    unannounced.map_or(Ok(()), |it| Err(Fault::Unannounced(it.name.clone())))
}

/// Each end that lacks a register which tells of lost frames, with its table and what it lacks.
fn blind_spots(spec: &Spec) -> impl Iterator<Item = (&'static str, &Port, &'static str)> {
    spec.config.ports().filter_map(|(table, port)| {
        let (map, is_source) = (&port.registers, table == "source");
        let why = match port.memory() {
            None if is_source => (map.errors.is_none() && !port.is_asked())
                .then_some("dropped, lost frames go unnoticed"),
            _ if map.ready.is_some() => None,
            _ if is_source => Some("ready, lost, repeated and torn frames go unnoticed"),
            _ => Some("ready, nothing tells whether it has taken a frame"),
        };
        Some((table, port, why?))
    })
}

/// The QDMA tells us of an error in its RAM only after the data has reached the card. So a sink has
/// to wait until it is told of a frame, or to drop the packets that the QDMA marks.
fn exposed_sink(spec: &Spec) -> Option<(&'static str, &Port, &'static str)> {
    let port = spec.config.sink.as_ref()?;
    let (register, why) = match port.mode {
        Mode::MemoryMapped(_) => (
            port.registers.acknowledge,
            "acknowledge, it may act on a frame that was spoilt on the way",
        ),
        Mode::Streaming { .. } => (
            port.registers.errors,
            "errors, in which it counts the frames that it drops for a packet with tuser_err, \
             it may act on one that was spoilt on the way",
        ),
    };
    register.is_none().then_some(("sink", port, why))
}

/// Refuses an end whose frames could be lost or spoilt unnoticed, unless the user has accepted that.
pub fn checks(spec: &Spec, verifier: Option<&Verifier>) -> Result<Checks, DesignError> {
    let has_checksum = spec
        .registers(Role::Sink)
        .is_some_and(|it| it.checksum.is_some());
    let mut checks = Checks {
        counts_lost: true,
        counts_corrupt: true,
        verifies_input: spec.verifies,
        has_kernel: spec.kernel_output.is_some(),
        verifies_output: spec.verifies
            && spec.kernel_output.is_some()
            && (has_checksum || spec.is_cuda && spec.kind == Kind::Loop),
    };
    let mut lacking = blind_spots(spec).chain(exposed_sink(spec));
    if let Some((table, _, why)) = lacking.find(|it| !it.1.free_running) {
        let why =
            format!("without {why}; add that register, or accept it with free_running = true");
        return Err(DesignError { table, why });
    }
    for (table, port, _) in blind_spots(spec) {
        let is_packet_source = table == "source" && port.memory().is_none();
        checks.counts_lost &= is_packet_source && verifier.is_some_and(|it| it.finds_gaps());
        checks.counts_corrupt &= port.memory().is_none() || table == "source" && spec.verifies;
    }
    Ok(checks)
}
