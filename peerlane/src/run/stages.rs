//! What a stream's frames pass through, and the rings in which they lie meanwhile.

use pcie::Mapping;
use ring::{Delivery, Queue, QueueSettings, Ring};

use super::plan::Plan;
use crate::devices::{Frames, Setup};
use crate::error::Error;
use crate::route::{Path, has_few_buffers};
use crate::sink::Consumer;
use crate::source::{Marked, Producer};
use crate::verify::Verifier;

/// What works on the frames, in the order in which it is dropped.
pub struct Stages {
    pub source: Producer,
    pub marks: Option<Marked>,
    pub sinks: Vec<Consumer>,
    pub gpu: Box<dyn Queue>,
}

pub struct Rings {
    pub inbound: Ring,
    /// Absent when frames stay in VRAM.
    pub outbound: Option<Ring>,
    pub outbound_memory: Option<Mapping>,
    /// Whether both have the same frames.
    pub is_in_place: bool,
}

impl Stages {
    pub fn open(plan: &Plan, mut setup: Setup, path: &dyn Path) -> Result<(Self, Rings), Error> {
        let (spec, layout, delivery) = (setup.spec, setup.layout, path.delivery());
        let (is_direct, has_sink) = (delivery != Delivery::Copied, spec.config.sink.is_some());
        let mut inbound = setup.host_ring(!is_direct)?;
        let input = *inbound
            .vram
            .insert(setup.gpu.allocate(layout.frames_size())?);
        let wipes = is_direct && plan.verifier.as_ref().is_some_and(Verifier::wants_wiping);
        // A frame that nothing changes goes to the sink from where it arrived.
        let is_in_place = is_direct && has_sink && spec.kernel_output.is_none() && !wipes;
        let needs_output = spec.kernel_output.is_some() || has_sink && wipes;
        let output = needs_output
            .then(|| setup.gpu.allocate(layout.frames_size()))
            .transpose()?;
        let outbound = (has_sink || spec.reads_back())
            .then(|| setup.host_ring(!is_direct || spec.reads_back()));
        let vram = output.or(is_in_place.then_some(input));
        let outbound = outbound.transpose()?.map(|it| Frames { vram, ..it });

        let (source, marks) = plan.source.attach(&mut setup, path, &inbound)?;
        let mut sinks = Vec::new();
        for (frames, sink) in outbound.iter().cycle().zip(&plan.sinks) {
            sinks.push(sink.attach(&mut setup, path, frames)?);
        }
        let pool = setup.owner.pool();
        let gpu = setup.gpu.queue(QueueSettings {
            layout,
            inbound: inbound.at,
            outbound: outbound.as_ref().map(|it| it.at),
            input,
            output,
            delivery,
            input_copy_at: spec.input_copy_at(),
            wipes,
            marks_faults: pool.is_some_and(|it| it.mark_faults().is_ok()),
            has_scarce_source: (spec.config.source.as_ref())
                .is_some_and(|it| has_few_buffers(it, spec.config.stream.frame_size)),
        })?;

        let ring = |it: &Frames| match it.memory.len() as u64 >= layout.size().0 {
            true => Ring::new(&it.memory, layout),
            false => Ring::with_frames_elsewhere(&it.memory, layout),
        };
        let rings = Rings {
            inbound: ring(&inbound)?,
            outbound: outbound.as_ref().map(ring).transpose()?,
            outbound_memory: outbound.map(|it| it.memory),
            is_in_place,
        };
        Ok((
            Self {
                source,
                marks,
                sinks,
                gpu,
            },
            rings,
        ))
    }
}
