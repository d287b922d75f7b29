//! A user's kernel on the GPU, under the module's guard.

use gpu_e9171::{Buffer, Place, Step};
use pcie::{GpuAddr, Mapping, Size};
use ring::control::{self, Block};

use super::Error;
use super::rig::Parts;
use crate::config::Config;
use crate::kernel::{ARGUMENT_BYTES, Bindings, Kernel};

/// Makes `config` describe a run with `kernel`, if that takes its frames.
pub fn fit(config: &mut Config, kernel: &Kernel) -> Result<(), Error> {
    // A size that no kernel could take is refused as such, later.
    let output = match u32::try_from(config.stream.frame_size.0) {
        Ok(input) => Size(kernel.output_bytes(input)?.into()),
        Err(_) => config.stream.frame_size,
    };
    config.add_kernel(output);
    Ok(())
}

/// The length of frames whose size has been checked.
pub fn length(size: Size) -> u32 {
    u32::try_from(size.0).unwrap_or(u32::MAX)
}

pub fn check_parameters(given: &[u8], needed: usize) -> Result<(), Error> {
    match given.len() {
        given if given != needed => Err(Error::Parameters { given, needed }),
        _ => Ok(()),
    }
}

pub struct Loaded {
    /// Runs it on the frames that `arguments` names.
    pub steps: [Step; 3],
    pub arguments: Place,
    pub error: Place,
    /// What it reads its parameters from. Only the GPU changes them, between two frames.
    pub parameters: Buffer,
    /// Where the CPU leaves new ones.
    pub staged: (Buffer, Mapping),
    pub control: Block,
    /// The control block as the GPU finds it, and its offset in the pool.
    pub control_at: (Buffer, u64),
}

impl Loaded {
    pub fn new(parts: &mut Parts, kernel: &Kernel, parameters: &[u8]) -> Result<Self, Error> {
        let offset = parts.pool.used();
        let block = parts.pool.take(control::SIZE)?;
        let (stream, mut gpu) = (&parts.config.stream, parts.sdma.gpu());
        let imported = gpu.import(&block)?;

        let in_words = |bytes: u64| Size(bytes.max(1).next_multiple_of(4));
        let size = in_words(parameters.len() as u64);
        let (live, staged) = (gpu.allocate_vram(size)?, gpu.allocate_shared(size)?);
        gpu.write(live.at(0), parameters)?;
        let state = gpu.allocate_zeroed_vram(in_words(kernel.state_bytes().into()))?;
        let page = gpu.allocate_zeroed_vram(Size::kib(4))?;
        let (arguments, error) = (page.at(0), page.at(ARGUMENT_BYTES as u64));
        let input_bytes = length(stream.frame_size);
        let bytes = kernel.arguments(&Bindings {
            block: arguments.address(),
            input: GpuAddr(0),
            output: GpuAddr(0),
            parameters: live.address(),
            state: state.address(),
            error: error.address(),
            input_bytes,
            sequence: 0,
        })?;
        gpu.write(arguments, &bytes)?;
        let shader = gpu.load(kernel.code())?;
        parts.device.guard(&*gpu, &block, stream.kernel_timeout)?;
        Ok(Self {
            steps: Step::kernel(shader, arguments, kernel.groups(input_bytes)),
            arguments,
            error,
            parameters: live,
            staged,
            control: Block(block.mapping().clone()),
            control_at: (imported, offset),
        })
    }

    /// One of the [`control`] words.
    pub fn word(&self, offset: u16) -> Place {
        self.control_at.0.at(offset.into())
    }
}
