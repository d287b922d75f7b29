//! Launching the loop, which keeps two rings in host memory. `control.cu` is the other side.

use std::time::Duration;

use ring::control::{self, Block, Ending};
use ring::handshake::{Arrival, Progress, SinkHandshake};
use ring::{GpuError, LoopSettings, Resident, ResidentJob};

use crate::Error;
use crate::buffers::Buffers;
use crate::driver::{Context, Event, FRAME_LIMIT, Stream};
use crate::kernel::Loaded;

/// The loop ends by itself if for this long no frame comes and nobody calls [`Block::renew`].
const LEASE: Duration = Duration::from_secs(10);
/// Room for `loop_state`.
const STATE_BYTES: usize = 8192;
const NANOSECONDS: u64 = 1_000_000_000;

struct Launched {
    gpu: Context,
    ended: Event,
    control: Block,
}

pub fn launch(
    gpu: Context,
    stream: Stream,
    buffers: &Buffers,
    kernel: &Loaded,
    run: &LoopSettings,
) -> Result<Resident, GpuError> {
    gpu.device().check_resident()?;
    let (inputs, outputs) = match (run.source.arrival, &run.sinks[..]) {
        (
            Arrival::Flags(inputs),
            &[
                SinkHandshake {
                    progress: Progress::Flags(outputs),
                    ..
                },
            ],
        ) if inputs.layout == outputs.layout => (inputs, outputs),
        _ => {
            return Err(GpuError::Unsupported(
                "drive anything but two rings of one shape",
            ));
        }
    };
    let (control, control_at) =
        gpu.allocate_pinned(usize::try_from(control::SIZE.0).unwrap_or(0))?;
    let (staged, staged_at) = gpu.allocate_pinned(kernel.parameter_bytes)?;
    let find = |at| buffers.address(at).map(|it| it.0);
    let fields = [
        control_at.0,
        find(inputs.at)?,
        find(outputs.at)?,
        find(inputs.frame(0))?,
        find(outputs.frame(0))?,
        inputs.layout.slots() as u64,
        inputs.layout.stride().0,
        staged_at.0,
        kernel.parameters.0,
        kernel.state.0,
        kernel.input.0,
        kernel.output.0,
        gpu.allocate_guarded(kernel.shape.input_bytes as usize)?.0,
        gpu.allocate_guarded(kernel.shape.output_bytes as usize)?.0,
        gpu.allocate(STATE_BYTES)?.0,
        run.reference.map_or(Ok(0), |(at, _)| find(at))?,
        run.reference.map_or(0, |(_, frames)| frames.into()),
        run.frames,
        LEASE.as_secs() * NANOSECONDS,
        run.overrun.into(),
    ];
    let resident = kernel.compute[0];
    let blocks = gpu.resident_blocks(resident, kernel.shape.block_size)?;
    let (ended, control) = (gpu.event()?, Block(control));
    gpu.launch(
        stream,
        resident,
        [
            blocks.min(kernel.shape.blocks()),
            1,
            kernel.shape.block_size,
        ],
        true,
        &fields,
    )?;
    gpu.record(stream, ended)?;
    Ok(Resident {
        control: control.clone(),
        staged,
        hertz: NANOSECONDS,
        standstill: FRAME_LIMIT,
        job: Box::new(Launched {
            gpu,
            ended,
            control,
        }),
    })
}

impl ResidentJob for Launched {
    fn check(&mut self) -> Result<(), GpuError> {
        self.gpu.has_happened(self.ended)?;
        let status = self.control.status()?;
        match (status.ending, self.control.is_aborted()?) {
            (Some(Ending::Aborted), false) => Err(Error::LeaseExpired(LEASE).into()),
            _ => Ok(()),
        }
    }

    /// It reaches no card, and its context waits for it.
    fn finish(&mut self) -> Result<(), GpuError> {
        Ok(())
    }
}
