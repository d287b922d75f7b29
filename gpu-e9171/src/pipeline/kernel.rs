//! A user's kernel in VRAM, with its arguments, parameters and state.

use compute::{ARGUMENT_BYTES, Bindings, Guarded, Kernel, PRINTED_AT, PRINTED_BYTES};
use pcie::{Mapping, Size};
use ring::GpuError;

use crate::{Buffer, Gpu, Place, Step};

pub struct Loaded {
    /// Its steps, on `input` and `output`. In a ring, a stray access would reach the neighbouring frame.
    pub dispatches: Vec<Step>,
    /// For each, whether it is sure to end soon.
    pub are_brief: Vec<bool>,
    pub arguments: Place,
    /// The word after it is spare.
    pub error: Place,
    pub input: Buffer,
    pub output: Buffer,
    pub input_bytes: u32,
    pub output_bytes: u32,
    /// What it reads its parameters from. Only the GPU changes them, between two frames.
    pub parameters: Buffer,
    /// Where the CPU leaves new ones.
    pub staged: (Buffer, Mapping),
    pub guarded: Vec<Guarded>,
    /// The ring of its `printf`.
    pub printed: Option<Mapping>,
}

impl Loaded {
    pub fn new(gpu: &mut Gpu, kernel: &Kernel, input_bytes: u32) -> Result<Self, GpuError> {
        let unfit = |error: compute::Error| GpuError::Driver(error.into());
        let output_bytes = kernel.output_bytes(input_bytes).map_err(unfit)?;
        let input = gpu.allocate_guarded(input_bytes.into())?;
        let output = gpu.allocate_guarded(output_bytes.into())?;
        let parameters = gpu.allocate_guarded(kernel.default_parameters().len() as u64)?;
        let state = gpu.allocate_guarded(kernel.state_bytes().into())?;
        let staged = gpu.allocate_shared(parameters.size())?;
        gpu.write(parameters.at(0), kernel.default_parameters())?;
        let mut named = vec![("in", input), ("out", output)];
        for (offset, it) in (0..).step_by(8).zip(kernel.buffers()) {
            let buffer = gpu.allocate_guarded(it.bytes.into())?;
            gpu.write(buffer.at(0), &it.contents)?;
            gpu.write(state.at(offset), &buffer.address().0.to_le_bytes())?;
            named.push((&it.name, buffer));
        }
        let printed = (kernel
            .prints()
            .then(|| gpu.allocate_shared(Size(PRINTED_BYTES as u64))))
        .transpose()?;

        // The blocks of arguments; then, each in lines of its own, the error word and printf's count.
        let blocks = (kernel.steps().count() * ARGUMENT_BYTES) as u64;
        let page = gpu.allocate_zeroed_vram(Size(blocks + 512))?;
        let (arguments, error) = (page.at(0), page.at(blocks));
        let bindings = Bindings {
            block: arguments.address(),
            input: input.address(),
            output: output.address(),
            parameters: parameters.address(),
            state: state.address(),
            error: error.address(),
            input_bytes,
            sequence: 0,
        };
        let mut blocks = kernel.arguments(&bindings).map_err(unfit)?;
        if let Some((ring, _)) = &printed {
            let addresses = [ring.at(0), error.plus(256)].map(|it| it.address().0.to_le_bytes());
            for block in blocks.chunks_mut(ARGUMENT_BYTES) {
                block[PRINTED_AT..][..16].copy_from_slice(addresses.as_flattened());
            }
        }
        gpu.write(arguments, &blocks)?;
        let dispatch = |(offset, step): (u64, compute::Step)| {
            gpu.load(step.code).map(|shader| Step::Dispatch {
                shader,
                arguments: arguments.plus(offset),
                groups: step.groups(input_bytes),
            })
        };
        let steps = (0..).step_by(ARGUMENT_BYTES).zip(kernel.steps());
        let guarded = |(name, it): (&str, Buffer)| Guarded {
            name: name.into(),
            address: it.address(),
            size: it.size(),
        };
        Ok(Self {
            dispatches: steps.map(dispatch).collect::<Result<_, _>>()?,
            are_brief: (kernel.steps())
                .map(|it| it.code.is_brief(it.groups(input_bytes)))
                .collect(),
            guarded: named.into_iter().map(guarded).collect(),
            printed: printed.map(|it| it.1),
            arguments,
            error,
            input_bytes,
            output_bytes,
            input,
            output,
            parameters,
            staged,
        })
    }

    /// Runs it on what memory holds now, and leaves its results in memory.
    pub fn launch(&self) -> Vec<Step> {
        let steps = self.dispatches.iter().flat_map(|&it| [Step::Barrier, it]);
        let steps = [Step::Invalidate].into_iter().chain(steps.skip(1));
        steps.chain([Step::WriteBack]).collect()
    }

    /// Gives it the parameters that have been staged.
    pub fn take_parameters(&self) -> Step {
        Step::Copy {
            from: self.staged.0.at(0),
            to: self.parameters.at(0),
            len: self.parameters.size().0,
        }
    }
}
