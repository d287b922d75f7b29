//! A user's kernel in VRAM, with its arguments, parameters and state.

use compute::{ARGUMENT_BYTES, Bindings, Kernel};
use pcie::{Mapping, Size};
use ring::GpuError;

use crate::{Buffer, Gpu, Place, Step};

pub struct Loaded {
    /// Runs it on `input` and `output`. In a ring, a stray access would reach the neighbouring frame.
    pub steps: [Step; 3],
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
        let page = gpu.allocate_zeroed_vram(Size::kib(4))?;
        let (arguments, error) = (page.at(0), page.at(ARGUMENT_BYTES as u64));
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
        gpu.write(arguments, &kernel.arguments(&bindings).map_err(unfit)?)?;
        Ok(Self {
            steps: Step::launch(
                gpu.load(kernel.code())?,
                arguments,
                kernel.groups(input_bytes),
            ),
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

    /// Gives it the parameters that have been staged.
    pub fn take_parameters(&self) -> Step {
        Step::Copy {
            from: self.staged.0.at(0),
            to: self.parameters.at(0),
            len: self.parameters.size().0,
        }
    }
}
