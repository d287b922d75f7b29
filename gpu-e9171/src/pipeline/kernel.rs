//! A user's kernel in VRAM, with its arguments, parameters and state.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use compute::{ARGUMENT_BYTES, Bindings, Kernel};
use pcie::{Mapping, Size};
use ring::GpuError;
use ring::control::{Alarm, Block};

use crate::{Buffer, Gpu, Place, Step};

pub struct Loaded {
    /// Runs it on `input` and `output`. In a ring, a stray access would reach the neighbouring frame.
    pub steps: [Step; 3],
    pub arguments: Place,
    pub error: Place,
    pub input: Buffer,
    pub output: Buffer,
    pub input_bytes: u32,
    pub output_bytes: u32,
    /// What it reads its parameters from. Only the GPU changes them, between two frames.
    pub parameters: Buffer,
    /// Where the CPU leaves new ones.
    pub staged: (Buffer, Mapping),
    pub control: (Buffer, Block),
    pub timeout: Duration,
}

impl Loaded {
    pub fn new(
        gpu: &mut Gpu,
        kernel: &Kernel,
        input_bytes: u32,
        (dma_buf, control): (BorrowedFd, &Mapping),
        timeout: Duration,
    ) -> Result<Self, GpuError> {
        let control = (gpu.import(dma_buf)?, Block(control.clone()));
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
            control,
            timeout,
        })
    }

    /// One of the [`ring::control`] words.
    pub fn word(&self, offset: u16) -> Place {
        self.control.0.at(offset.into())
    }

    /// Fails if the watchdog has had the GPU reset, which explains any other failure.
    pub fn check_watchdog(&self) -> Result<(), GpuError> {
        match self.control.1.has(Alarm::Hung)? {
            true => Err(GpuError::KernelHung(self.timeout)),
            false => Ok(()),
        }
    }
}
