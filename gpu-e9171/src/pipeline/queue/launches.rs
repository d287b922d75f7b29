//! Running a user's kernel on each frame, in a user queue of its own.

use compute::SEQUENCE_AT;
use pcie::{Le32, Mapping, Size};
use ring::{GpuError, Layout, control};

use super::progress::Progress;
use super::user_program::BUFFER_WORDS;
use super::user_queues::UserQueues;
use crate::pipeline::copier::Copier;
use crate::pipeline::kernel::Loaded;
use crate::{Buffer, Step, pm4};

pub const QUEUE: usize = 0;

/// The room that a frame's packets need in a command buffer. A dispatch with its barrier has at most 60 words.
pub fn buffer_words(loaded: &Loaded) -> usize {
    BUFFER_WORDS + 60 * (loaded.dispatches.len() - 1)
}

pub struct Launches {
    pub loaded: Loaded,
    /// Each slot's packets, from its frame in VRAM to its output there.
    slots: Vec<Vec<u32>>,
    packets: Vec<u32>,
    /// New parameters that wait to be staged, and the launch that reads the staged ones.
    pub parameters: Option<Vec<u8>>,
    staging: u64,
    /// The error word as it was after each slot's frame.
    errors: Mapping,
    progress: Progress,
}

impl Launches {
    /// For frames in the ring `inputs`. Their results go to the ring `outputs`, if there is one.
    pub fn new(
        queues: &mut UserQueues,
        loaded: Loaded,
        layout: Layout,
        (inputs, outputs): (Buffer, Option<Buffer>),
    ) -> Result<Self, GpuError> {
        let (gpu, control) = (&mut queues.gpu, &queues.control);
        let copier = Copier::new(gpu, loaded.input_bytes.max(loaded.output_bytes))?;
        let (errors, mapping) = gpu.allocate_shared(Size(4 * layout.slots() as u64))?;
        let (input, output) = (loaded.input.at(0), loaded.output.at(0));
        let packets = |slot: u64| {
            let offset = slot * layout.stride().0;
            let mut steps = copier.copy(inputs.at(offset), input, loaded.input_bytes.into());
            // What the kernel does not write must not be an older frame's.
            steps.extend(copier.zero(output, loaded.output.size().0));
            steps.push(Step::Timestamp {
                at: control.word(control::HEARTBEAT),
            });
            steps.extend(loaded.launch());
            for ring in outputs.iter() {
                steps.extend(copier.copy(output, ring.at(offset), loaded.output_bytes.into()));
            }
            let (from, to) = (loaded.error, errors.at(4 * slot));
            steps.push(Step::Copy { from, to, len: 4 });
            let mut packets = Vec::new();
            let encoded = steps
                .iter()
                .try_for_each(|&it| gpu.encode(it, &mut packets));
            encoded.map(|()| packets)
        };
        Ok(Self {
            slots: (0..layout.slots() as u64)
                .map(packets)
                .collect::<Result<_, _>>()?,
            packets: Vec::with_capacity(buffer_words(&loaded)),
            parameters: None,
            staging: 0,
            errors: mapping,
            progress: Progress::new(control.timeout),
            loaded,
        })
    }

    /// Queues the kernel on a slot's frame, and gives the launch's number. There must be room.
    pub fn queue(
        &mut self,
        queues: &mut UserQueues,
        slot: usize,
        sequence: u64,
    ) -> Result<u64, GpuError> {
        let is_free = self.parameters.is_some() && queues.is_done(QUEUE, self.staging)?;
        let change = self.parameters.take_if(|_| is_free);
        self.packets.clear();
        for (offset, value) in [0, 4].into_iter().zip(pm4::halves(sequence)) {
            let at = self.loaded.arguments.plus(SEQUENCE_AT + offset);
            queues
                .gpu
                .encode(Step::Write { at, value }, &mut self.packets)?;
        }
        if let Some(bytes) = &change {
            self.loaded.staged.1.write_bytes(0, bytes)?;
            queues
                .gpu
                .encode(self.loaded.take_parameters(), &mut self.packets)?;
        }
        self.packets.extend(&self.slots[slot]);
        let number = queues.post(QUEUE, &self.packets)?;
        self.staging = change.map_or(self.staging, |_| number);
        Ok(number)
    }

    /// Whether that launch is over, and the GPU is known to be sound.
    pub fn is_done(&mut self, queues: &mut UserQueues, number: u64) -> Result<bool, GpuError> {
        let is_done = queues.is_done(QUEUE, number)?;
        self.progress.note(&mut queues.gpu, is_done)
    }

    /// Fails if the kernel did, on the frame that has come back in this slot.
    pub fn check(&self, slot: usize, sequence: u64) -> Result<(), GpuError> {
        match self.errors.load::<Le32>(4 * slot)?.get() {
            0 => Ok(()),
            code => Err(GpuError::KernelFault { code, sequence }),
        }
    }
}
