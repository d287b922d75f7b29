//! Running a user's kernel on each frame.

use compute::INPUT_BYTES_AT;
use pcie::{Le32, Mapping, Size};
use ring::{GpuError, HEADER_BYTES, Layout, control};

use super::jobs::Jobs;
use crate::pipeline::kernel::Loaded;
use crate::{Buffer, Command, Gpu, Place, Program, Step};

pub struct Launches {
    pub loaded: Loaded,
    program: Program,
    /// New parameters that wait to be staged, and the job that reads the staged ones.
    pub parameters: Option<Vec<u8>>,
    staging: u64,
    /// The error word as it was after each slot's frame.
    errors: (Buffer, Mapping),
}

impl Launches {
    pub fn new(gpu: &mut Gpu, loaded: Loaded, layout: Layout) -> Result<Self, GpuError> {
        let heartbeat = Step::Timestamp {
            at: loaded.word(control::HEARTBEAT),
        };
        Ok(Self {
            program: gpu.assemble(&[&[heartbeat][..], &loaded.steps].concat())?,
            loaded,
            parameters: None,
            staging: 0,
            errors: gpu.allocate_shared(Size(4 * layout.slots() as u64))?,
        })
    }

    /// Queues the kernel on a `frame`, and says where its output will be. Leaves in the empty
    /// `commands` the start of the job that must follow.
    pub fn queue(
        &mut self,
        jobs: &mut Jobs,
        commands: &mut Vec<Command>,
        [header, frame]: [Place; 2],
        slot: usize,
    ) -> Result<Place, GpuError> {
        let copy = |from, to, len| Command::Copy { from, to, len };
        let Loaded {
            arguments,
            parameters,
            ref staged,
            error,
            timeout,
            input_bytes,
            input,
            output,
            ..
        } = self.loaded;
        let (at, len) = (output.at(0), output.size().0);
        commands.extend([
            copy(header, arguments.plus(INPUT_BYTES_AT), HEADER_BYTES),
            copy(frame, input.at(0), input_bytes.into()),
            // What the kernel does not write must not be an older frame's.
            Command::Fill { at, byte: 0, len },
        ]);
        let is_free = jobs.is_done(self.staging)?;
        let change = self.parameters.take_if(|_| is_free);
        if let Some(bytes) = &change {
            staged.1.write_bytes(0, bytes)?;
            commands.push(copy(staged.0.at(0), parameters.at(0), parameters.size().0));
        }
        let job = jobs.add(commands)?;
        self.staging = change.map_or(self.staging, |_| job);
        jobs.add_kernel(self.program, timeout)?;
        commands.clear();
        commands.push(copy(error, self.errors.0.at(4 * slot as u64), 4));
        Ok(at)
    }

    /// Fails if the kernel did, on the frame that has come back in this slot.
    pub fn check(&self, slot: usize, sequence: u64) -> Result<(), GpuError> {
        match self.errors.1.load::<Le32>(4 * slot)?.get() {
            0 => Ok(()),
            code => Err(GpuError::KernelFault { code, sequence }),
        }
    }
}
