//! A user's kernel on the GPU.

use std::ffi::CString;

use compute::{Kernel, PRINTED_BYTES};
use pcie::{GpuAddr, Le32};
use ring::{GpuError, Traces};

use crate::Error;
use crate::callers::{self, Marks, Shape};
use crate::driver::{Context, FRAME_LIMIT, Function, Stream};

/// A kernel that is built for one size of frame, with its default parameters and its state.
pub struct Loaded {
    /// The entries of `call.cu`.
    pub take_inputs: Function,
    pub show_inputs: Function,
    pub give_outputs: Function,
    /// What runs the steps: one for each of a stream's passes, or a loop's resident kernel.
    pub compute: Vec<Function>,
    pub parameters: GpuAddr,
    pub parameter_bytes: usize,
    pub state: GpuAddr,
    /// Whether it writes memory that is not its frame's own.
    pub has_state: bool,
    /// Its own, since in a ring a stray access would reach the neighbouring frame.
    pub input: GpuAddr,
    pub output: GpuAddr,
    pub shape: Shape,
}

impl Loaded {
    pub fn new(
        gpu: &Context,
        stream: Stream,
        kernel: &Kernel,
        shape: Shape,
    ) -> Result<(Self, Traces), Error> {
        let (mut marks, mut printed) = (Marks::default(), None);
        if kernel.prints() {
            let (ring, at) = gpu.allocate_pinned(PRINTED_BYTES)?;
            (printed, marks.printed, marks.print_count) = (Some(ring), at.0, gpu.allocate(4)?.0);
        }
        let (begun, at) = gpu.allocate_pinned(4)?;
        marks.begun = if kernel.steps().count() > 1 { at.0 } else { 0 };
        let module = gpu.load(&callers::compile(kernel, &shape, marks, gpu.device())?.code)?;

        let holding = |size: usize, contents: Vec<u8>| {
            let buffer = gpu.allocate_guarded(size)?;
            gpu.write(stream, contents, buffer)?;
            gpu.wait(stream, FRAME_LIMIT).map(|()| buffer)
        };
        let mut table = Vec::new();
        for it in kernel.buffers() {
            table.extend(
                holding(it.bytes as usize, it.contents.clone())?
                    .0
                    .to_le_bytes(),
            );
        }
        let defaults = kernel.default_parameters();
        let pass = |index| {
            gpu.function(
                module,
                &CString::new(format!("pl_compute_{index}")).unwrap_or_default(),
            )
        };
        let it = Self {
            take_inputs: gpu.function(module, c"pl_take_inputs")?,
            show_inputs: gpu.function(module, c"pl_show_inputs")?,
            compute: match shape.is_loop() {
                true => vec![gpu.function(module, c"pl_resident")?],
                false => (0..shape.passes.len())
                    .map(pass)
                    .collect::<Result<_, _>>()?,
            },
            give_outputs: gpu.function(module, c"pl_give_outputs")?,
            parameters: holding(defaults.len(), defaults.to_vec())?,
            parameter_bytes: defaults.len(),
            state: holding(kernel.state_bytes() as usize, table)?,
            has_state: kernel.has_state(),
            input: gpu.allocate_guarded(shape.input_bytes as usize)?,
            output: gpu.allocate_guarded(shape.output_bytes as usize)?,
            shape,
        };
        // CUDA tells no address. But no step begins after one has crashed.
        let kernel = kernel.clone();
        let blame = Box::new(move |error: &GpuError| {
            error
                .to_string()
                .contains("illegal memory access")
                .then_some(())?;
            kernel.blame_step(begun.load::<Le32>(0).ok()?.get() as usize)
        });
        Ok((it, Traces { printed, blame }))
    }
}
