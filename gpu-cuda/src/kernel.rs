//! A user's kernel on the GPU.

use compute::Launch;
use pcie::GpuAddr;

use crate::driver::{Context, FRAME_LIMIT, Function, Stream};
use crate::source::Shape;
use crate::{Error, Source};

/// A kernel that is built for one size of frame, with its default parameters and its state.
pub struct Loaded {
    /// The entries of `call.cu`.
    pub take_inputs: Function,
    pub show_inputs: Function,
    pub compute: Function,
    pub give_outputs: Function,
    pub resident: Function,
    pub group_size: u32,
    pub parameters: GpuAddr,
    pub parameter_bytes: usize,
    pub state: GpuAddr,
    pub has_state: bool,
    /// Its own, since in a ring a stray access would reach the neighbouring frame.
    pub input: GpuAddr,
    pub output: GpuAddr,
    pub shape: Shape,
}

impl Loaded {
    /// Compiles it alone, to read what it declares, and then into the code that calls it.
    pub fn new(
        gpu: &Context,
        stream: Stream,
        source: &Source,
        input_bytes: u32,
        verifies: bool,
    ) -> Result<Self, Error> {
        let device = gpu.device();
        let alone = source.alone(device)?;
        let module = gpu.load(&alone.code)?;
        let settings = gpu.constant(module, c"peerlane_launch")?;
        let launch = Launch::parse(
            settings.as_deref(),
            alone.group_size,
            alone.needs_whole_groups,
        )
        .map_err(Error::Source)?;
        let groups = launch.groups(input_bytes);
        let defaults = gpu
            .constant(module, c"peerlane_parameters")?
            .unwrap_or_default();
        let state_bytes = gpu.constant(module, c"peerlane_state_bytes")?;
        let state_bytes =
            compute::state_bytes(state_bytes.as_deref()).map_err(Error::Source)? as usize;
        let shape = Shape {
            input_bytes,
            output_bytes: launch.output_bytes(input_bytes).map_err(Error::Source)?,
            groups: groups.count,
            items: groups.items(alone.group_size),
            verifies,
        };
        let parameter_bytes = defaults.len();
        let callers = source.with_callers(device, &alone, shape, [parameter_bytes, state_bytes])?;
        let module = gpu.load(&callers.code)?;
        let parameters = gpu.allocate_guarded(parameter_bytes)?;
        gpu.write(stream, defaults, parameters)?;
        gpu.wait(stream, FRAME_LIMIT)?;
        Ok(Self {
            take_inputs: gpu.function(module, c"pl_take_inputs")?,
            show_inputs: gpu.function(module, c"pl_show_inputs")?,
            compute: gpu.function(module, c"pl_compute")?,
            give_outputs: gpu.function(module, c"pl_give_outputs")?,
            resident: gpu.function(module, c"pl_resident")?,
            group_size: alone.group_size,
            parameters,
            parameter_bytes,
            state: gpu.allocate_guarded(state_bytes)?,
            has_state: state_bytes > 0,
            input: gpu.allocate_guarded(input_bytes as usize)?,
            output: gpu.allocate_guarded(shape.output_bytes as usize)?,
            shape,
        })
    }
}
