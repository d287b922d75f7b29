//! Running a user's kernel on a batch of frames that lie in a ring. `call.cu` is the other side.
//!
//! In the ring a stray access would reach the neighbouring frame, so each frame is moved to guarded
//! buffers of its own, and its output back to a slot.

use pcie::{GpuAddr, Le32, Mapping};
use ring::{GpuError, Layout};

use crate::Error;
use crate::callers::{MOST_IN_A_BATCH, Pass};
use crate::driver::{Context, Event, Function, Stream};
use crate::kernel::Loaded;

/// The fields of `pl_batch` before its list of frames, and those of each frame.
const HEAD: usize = 8;
const PER_FRAME: usize = 3;

pub struct Launches {
    pub kernel: Loaded,
    /// New ones, which the next batch writes.
    pub parameters: Option<Vec<u8>>,
    /// The input and the output of each frame of a batch.
    buffers: Vec<[GpuAddr; 2]>,
    stride: u64,
    /// A word for each slot.
    errors: (Mapping, GpuAddr),
    /// When the last batch has done with the buffers, the parameters and the state.
    released: Event,
    /// Whether the next is on another stream, and so has to wait for that.
    changes_stream: bool,
}

/// Frames in neighbouring slots.
pub struct Frames {
    pub stream: Stream,
    pub first_slot: usize,
    /// Where the first one's input is taken from, and where its output is left.
    pub inputs: GpuAddr,
    pub outputs: GpuAddr,
    /// Whether those are the host's rings, with no copy before or after. The next batch keeps the stream.
    pub is_direct: bool,
    pub sequences: Vec<u64>,
    /// A bit for each that the kernel must not get.
    pub skipped: u64,
}

impl Launches {
    /// For batches of up to `most` frames.
    pub fn new(gpu: &Context, kernel: Loaded, layout: Layout, most: usize) -> Result<Self, Error> {
        let mut buffers = vec![[kernel.input, kernel.output]];
        while buffers.len() < most {
            buffers.push([
                gpu.allocate_guarded(kernel.shape.input_bytes as usize)?,
                gpu.allocate_guarded(kernel.shape.output_bytes as usize)?,
            ]);
        }
        Ok(Self {
            kernel,
            parameters: None,
            buffers,
            stride: layout.stride().0,
            errors: gpu.allocate_pinned(4 * layout.slots())?,
            released: gpu.event()?,
            changes_stream: false,
        })
    }

    /// Launches a `size` of blocks, rows and threads on the frames from the first of a `range` to before its second.
    fn launch(
        &self,
        gpu: &Context,
        frames: &Frames,
        (function, slots): (Function, GpuAddr),
        size: [u32; 3],
        range: [u32; 2],
    ) -> Result<(), Error> {
        let mut fields = [0; HEAD + PER_FRAME * MOST_IN_A_BATCH];
        fields[..HEAD].copy_from_slice(&[
            slots.0,
            self.stride,
            self.kernel.parameters.0,
            self.kernel.state.0,
            self.errors.1.0 + 4 * frames.first_slot as u64,
            range[0].into(),
            range[1].into(),
            frames.skipped,
        ]);
        let places = fields[HEAD..].as_chunks_mut::<PER_FRAME>().0.iter_mut();
        for ((place, [input, output]), &sequence) in
            places.zip(&self.buffers).zip(&frames.sequences)
        {
            *place = [input.0, output.0, sequence];
        }
        gpu.launch(frames.stream, function, size, false, &fields)
    }

    fn move_all(
        &self,
        gpu: &Context,
        frames: &Frames,
        mover: (Function, GpuAddr),
    ) -> Result<(), Error> {
        let shape = &self.kernel.shape;
        let size = [shape.moving_blocks(), frames.count(), shape.block_size];
        self.launch(gpu, frames, mover, size, [0, frames.count()])
    }

    /// Moves the frames into the kernel's inputs, once the batch before has done with those.
    pub fn take(&mut self, gpu: &Context, frames: &Frames) -> Result<(), Error> {
        if self.changes_stream {
            gpu.wait_for(frames.stream, self.released)?;
        }
        if let Some(bytes) = self.parameters.take() {
            gpu.write(frames.stream, bytes, self.kernel.parameters)?;
        }
        self.move_all(gpu, frames, (self.kernel.take_inputs, frames.inputs))
    }

    /// Copies those inputs to `at` in the outputs' slots, so that the very memory that the kernel reads can be verified.
    pub fn show(&self, gpu: &Context, frames: &Frames, at: u64) -> Result<(), Error> {
        let slots = GpuAddr(frames.outputs.0 + at);
        self.move_all(gpu, frames, (self.kernel.show_inputs, slots))
    }

    /// Runs the kernel, and leaves each output in its frame's slot.
    pub fn run(&mut self, gpu: &Context, frames: &Frames) -> Result<(), Error> {
        let (kernel, count) = (&self.kernel, frames.count());
        let launch = |rows, range| {
            let mut passes = kernel.compute.iter().zip(&kernel.shape.passes);
            passes.try_for_each(|(&function, pass)| {
                let size = [pass.blocks, rows, pass.threads];
                self.launch(gpu, frames, (function, frames.inputs), size, range)
            })
        };
        match (kernel.has_state, &kernel.shape.passes[..]) {
            (false, _) => launch(count, [0, count])?,
            // A frame needs the state that the last one left, and one block can keep that order itself.
            (true, [Pass { blocks: 1, .. }]) => launch(1, [0, count])?,
            (true, _) => (0..count).try_for_each(|it| launch(1, [it, it + 1]))?,
        }
        self.move_all(gpu, frames, (kernel.give_outputs, frames.outputs))?;
        self.changes_stream = !frames.is_direct;
        if self.changes_stream {
            gpu.record(frames.stream, self.released)?;
        }
        Ok(())
    }

    /// Fails if the kernel did, on the frame that has come back in this slot.
    pub fn check(&self, slot: usize, sequence: u64) -> Result<(), GpuError> {
        match self.errors.0.load::<Le32>(4 * slot)?.get() {
            0 => Ok(()),
            code => Err(GpuError::KernelFault { code, sequence }),
        }
    }
}

impl Frames {
    fn count(&self) -> u32 {
        u32::try_from(self.sequences.len()).unwrap_or(u32::MAX)
    }
}
