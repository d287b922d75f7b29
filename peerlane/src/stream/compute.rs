//! Running a user's kernel on each frame of a stream.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gpu_e9171::{Buffer, Command, Place, Program, Step};
use pcie::{Le32, Mapping, Size};
use ring::{HEADER_BYTES, Layout, control};

use super::Error;
use super::geometry::input_copy_at;
use super::loaded::{Loaded, check_parameters, length};
use super::rig::Parts;
use super::sdma::{Sdma, Ticket};
use crate::kernel::{INPUT_AT, INPUT_BYTES_AT, Kernel, OUTPUT_AT};

/// Sets the parameters of a stream's kernel. A frame gets all of a change, or none of it.
#[derive(Clone, Debug)]
pub struct Parameters {
    newest: Arc<Mutex<Option<Vec<u8>>>>,
    len: usize,
}

impl Parameters {
    pub(crate) fn of_length(len: usize) -> Self {
        let newest = Arc::default();
        Self { newest, len }
    }

    /// Takes the bytes of the kernel's structure, little-endian. It does not wait for a frame.
    pub fn set(&self, bytes: &[u8]) -> Result<(), Error> {
        check_parameters(bytes, self.len)?;
        self.replace(Some(bytes.to_vec()));
        Ok(())
    }

    pub(crate) fn replace(&self, bytes: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut newest, bytes)
    }
}

pub struct Task {
    kernel: Kernel,
    pub parameters: Parameters,
}

impl Task {
    pub fn new(kernel: Kernel) -> Self {
        let parameters = Parameters::of_length(kernel.default_parameters().len());
        Self { kernel, parameters }
    }
}

/// Where the parts of one frame are.
pub struct Places {
    pub header: Place,
    pub input: Place,
    pub output: Place,
    /// Its outbound slot's room in the pool.
    pub room: Option<Place>,
}

pub struct Compute {
    pub loaded: Loaded,
    program: Program,
    parameters: Parameters,
    /// The job that reads the staged parameters.
    staging: Option<Ticket>,
    /// The error word as it was after each slot's frame.
    errors: (Buffer, Mapping),
    sizes: (Size, Size),
    verifies: bool,
    limit: Duration,
}

impl Compute {
    pub fn new(
        parts: &mut Parts,
        task: &Task,
        layout: Layout,
        verifies: bool,
    ) -> Result<Self, Error> {
        let loaded = Loaded::new(parts, &task.kernel, task.kernel.default_parameters())?;
        let heartbeat = Step::Timestamp {
            at: loaded.word(control::HEARTBEAT),
        };
        let (stream, mut gpu) = (&parts.config.stream, parts.sdma.gpu());
        Ok(Self {
            program: gpu.assemble(&[&[heartbeat][..], &loaded.steps].concat())?,
            loaded,
            parameters: task.parameters.clone(),
            staging: None,
            errors: gpu.allocate_shared(Size(4 * layout.slots() as u64))?,
            sizes: (stream.frame_size, stream.output_size()),
            verifies,
            limit: stream.kernel_timeout,
        })
    }

    pub fn output_bytes(&self) -> u32 {
        length(self.sizes.1)
    }

    /// Queues `before`, and then the kernel. Leaves in it the start of the job that must follow.
    pub fn queue(
        &mut self,
        sdma: &Sdma,
        before: &mut Vec<Command>,
        at: Places,
        slot: usize,
    ) -> Result<(), Error> {
        let copy = |from, to, len| Command::Copy { from, to, len };
        let Loaded {
            arguments,
            parameters,
            ref staged,
            error,
            ..
        } = self.loaded;
        if let Some(room) = at.room.filter(|_| self.verifies) {
            let (input, output) = self.sizes;
            before.push(copy(at.input, room.plus(input_copy_at(output)), input.0));
        }
        before.push(copy(
            at.header,
            arguments.plus(INPUT_BYTES_AT),
            HEADER_BYTES,
        ));
        for (offset, frame) in [(INPUT_AT, at.input), (OUTPUT_AT, at.output)] {
            before.extend([0, 4].map(|half| Command::Flag {
                at: arguments.plus(offset + half),
                value: (frame.address().0 >> (8 * half) & 0xffff_ffff) as u32,
            }));
        }
        let is_free = self.staging.map_or(Ok(true), |job| sdma.is_done(job))?;
        let change = is_free.then(|| self.parameters.replace(None)).flatten();
        if let Some(bytes) = &change {
            staged.1.write_bytes(0, bytes)?;
            before.push(copy(staged.0.at(0), parameters.at(0), parameters.size().0));
        }
        let job = sdma.add(before)?;
        self.staging = change.map(|_| job).or(self.staging);
        sdma.add_kernel(self.program, self.limit)?;
        before.clear();
        before.push(copy(error, self.errors.0.at(4 * slot as u64), 4));
        Ok(())
    }

    /// Fails if the kernel did, on the frame that has come back in this slot.
    pub fn check(&self, slot: usize, sequence: u64) -> Result<(), Error> {
        match self.errors.1.load::<Le32>(4 * slot)?.get() {
            0 => Ok(()),
            code => Err(Error::KernelFault { code, sequence }),
        }
    }
}
