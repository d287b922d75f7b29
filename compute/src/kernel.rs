//! A compiled file that has been checked: the steps that it runs on each frame, and their arguments.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use config::read_bytes;
use pcie::{GpuAddr, Size};

use crate::description::{Buffer, Description, SECTION, StepDescription, VERSION};
use crate::gcn::{self, ARGUMENT_BYTES, CodeError, CodeObject, Groups};
use crate::launch::Launch;
use crate::parameters::ParameterBlock;
use crate::signature;

/// What is wrong with a kernel's file, or with what it is given.
pub type Error = config::FileError;

/// Where a block of arguments holds its `peerlane_frame`.
const FRAME_AT: usize = 192;
/// Where the first step's block of arguments holds the frame's sequence number, a `u64`.
pub const SEQUENCE_AT: u64 = FRAME_AT as u64 + 8;
/// Where each block may hold the addresses of `printf`'s ring, and of a word that counts its calls.
pub const PRINTED_AT: usize = FRAME_AT + 24;

/// A kernel's buffers start at a multiple of this, the size of OpenCL's largest type.
pub const BUFFER_ALIGNMENT: u64 = 128;
/// So much address space on either side of each is unmapped.
pub const GUARD: Size = Size::gib(1);

pub const LARGEST_FILE: Size = Size::mib(256);
pub const LARGEST_BUFFER: Size = Size::gib(1);

/// What `peerlane compile` made of a kernel, or of a chain of them.
#[derive(Clone, Debug)]
pub struct Kernel {
    path: PathBuf,
    /// Those of the description's steps, so at least one.
    launches: Arc<[(CodeObject, Launch)]>,
    description: Arc<Description>,
    parameters: ParameterBlock,
    state_bytes: u32,
}

/// One launch of a [`Kernel`]. Each ends before the next begins.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// What `gpu_e9171::Gpu::load` takes.
    pub code: &'a CodeObject,
    launch: Launch,
    pub(crate) description: &'a StepDescription,
    index: usize,
}

/// Where the GPU finds all that a kernel gets for one frame.
#[derive(Clone, Copy, Debug)]
pub struct Bindings {
    /// The blocks of arguments themselves, one for each step.
    pub block: GpuAddr,
    /// The input frame.
    pub input: GpuAddr,
    /// Room for [`Kernel::output_bytes`].
    pub output: GpuAddr,
    /// As many bytes as [`Kernel::default_parameters`] has.
    pub parameters: GpuAddr,
    /// [`Kernel::state_bytes`]: the little-endian addresses of [`Kernel::buffers`], or else zeroes.
    pub state: GpuAddr,
    /// The error word.
    pub error: GpuAddr,
    /// The input's length.
    pub input_bytes: u32,
    /// The frame's number.
    pub sequence: u64,
}

/// The size that `PEERLANE_STATE` declares.
fn state_bytes(declared: Option<&[u8]>) -> Result<u32, String> {
    let bytes = declared.unwrap_or(&[0; 8]).try_into().ok();
    bytes
        .map(u64::from_le_bytes)
        .filter(|&bytes| bytes <= LARGEST_BUFFER.0)
        .and_then(|bytes| u32::try_from(bytes).ok())
        .ok_or_else(|| format!("its state is larger than the limit of {LARGEST_BUFFER}"))
}

/// A bare code object is one step.
fn describe(file: &[u8], code: &CodeObject) -> Result<Description, CodeError> {
    let Some(section) = gcn::section(file, SECTION)? else {
        let step = StepDescription {
            kernel: code.name.clone(),
            ..StepDescription::default()
        };
        return Ok(Description {
            steps: vec![step],
            ..Description::default()
        });
    };
    let description = rmp_serde::from_slice(section).ok();
    description
        .filter(|it: &Description| it.version == VERSION && !it.steps.is_empty())
        .ok_or(CodeError::Damaged(
            "its steps cannot be read, or are a later Peerlane's",
        ))
}

impl Kernel {
    /// Reads and checks what `peerlane compile` wrote. It needs no GPU.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::parse(path, &read_bytes(path, LARGEST_FILE)?)
    }

    /// Checks a file's bytes. Messages call it `path`.
    pub fn parse(path: &Path, file: &[u8]) -> Result<Self, Error> {
        Self::check(path, file).map_err(|cause| Error::new(path, cause))
    }

    fn check(path: &Path, file: &[u8]) -> Result<Self, String> {
        let text = |error: CodeError| error.to_string();
        let first = CodeObject::parse(file).map_err(text)?;
        let description = describe(file, &first).map_err(text)?;
        let (launches, defaults, state_bytes) = if let Some(chain) = &description.chain {
            let later = description.steps[1..].iter();
            let codes = [Ok(first)].into_iter();
            let codes = codes.chain(later.map(|it| CodeObject::parse(&it.code).map_err(text)));
            let launch = |(code, step): (Result<CodeObject, String>, &StepDescription)| {
                code.map(|it| (Launch::of_step(chain, step.groups, it.group_size()), it))
            };
            let launches = codes.zip(&description.steps).map(launch);
            let launches = launches.map(|it| it.map(|(launch, code)| (code, launch)));
            let table = u32::try_from(8 * chain.buffers.len()).unwrap_or(u32::MAX);
            let launches = launches.collect::<Result<_, _>>()?;
            (launches, chain.parameters.clone(), table)
        } else {
            signature::check(&first)?;
            let needs_whole_groups = first.constant("peerlane_needs_whole_groups").is_some();
            let declared = first.constant("peerlane_launch");
            let launch = Launch::parse(declared, first.group_size(), needs_whole_groups)?;
            let state_bytes = state_bytes(first.constant("peerlane_state_bytes"))?;
            let defaults = first.constant("peerlane_parameters").unwrap_or_default();
            signature::check_declared(&first, !defaults.is_empty(), state_bytes > 0)?;
            let defaults = defaults.to_vec();
            (Arc::from([(first, launch)]), defaults, state_bytes)
        };
        Ok(Self {
            path: path.to_owned(),
            launches,
            parameters: ParameterBlock::new(defaults, description.parameters.clone()),
            description: description.into(),
            state_bytes,
        })
    }

    /// In their order. A kernel without a chain has one.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let both = self.launches.iter().zip(&self.description.steps);
        both.enumerate()
            .map(|(index, ((code, launch), description))| Step {
                code,
                launch: *launch,
                description,
                index,
            })
    }

    /// What messages call it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it was compiled from a chain.
    pub fn is_chain(&self) -> bool {
        self.description.chain.is_some()
    }

    /// Those of a chain.
    pub fn buffers(&self) -> &[Buffer] {
        self.description
            .chain
            .as_ref()
            .map_or(&[], |it| &it.buffers)
    }

    /// Whether it can write memory that all frames share, so that they must take turns.
    pub fn has_state(&self) -> bool {
        let mut given = self.description.steps.iter().flat_map(|it| &it.buffers);
        given.any(|(name, is_written)| *is_written && name != "in" && name != "out")
            || !self.is_chain() && self.state_bytes > 0
    }

    /// Whether any step calls `printf`.
    pub fn prints(&self) -> bool {
        self.description.steps.iter().any(|it| it.prints)
    }

    /// The name of its first step's function.
    pub fn name(&self) -> &str {
        &self.description.steps[0].kernel
    }

    /// Its first step's code.
    pub fn code(&self) -> &CodeObject {
        &self.launches[0].0
    }

    /// The length of its output for an input of this length, if it takes such an input.
    pub fn output_bytes(&self, input_bytes: u32) -> Result<u32, Error> {
        let output_bytes = self.launches[0].1.output_bytes(input_bytes);
        output_bytes.map_err(|cause| Error::new(&self.path, cause))
    }

    /// Its first step's work-groups for an input of this length.
    pub fn groups(&self, input_bytes: u32) -> Groups {
        self.launches[0].1.groups(input_bytes)
    }

    /// The parameters that its source gives, by name.
    pub fn parameters(&self) -> &ParameterBlock {
        &self.parameters
    }

    /// Their bytes.
    pub fn default_parameters(&self) -> &[u8] {
        &self.parameters.bytes
    }

    /// The size of [`Bindings::state`].
    pub fn state_bytes(&self) -> u32 {
        self.state_bytes
    }

    /// The bytes to put at `bindings.block`: [`ARGUMENT_BYTES`] for each step.
    pub fn arguments(&self, bindings: &Bindings) -> Result<Vec<u8>, Error> {
        let input_bytes = bindings.input_bytes;
        let sizes = u64::from(self.output_bytes(input_bytes)?) | u64::from(input_bytes) << 32;
        let pointers = [
            bindings.input,
            bindings.output,
            bindings.parameters,
            bindings.state,
            GpuAddr(bindings.block.0.saturating_add(FRAME_AT as u64)),
        ];
        let frame = [sizes, bindings.sequence, bindings.error.0];

        let block = |step: Step| -> [u8; ARGUMENT_BYTES] {
            let mut bytes = step.code.argument_block(step.groups(input_bytes));
            let mut put = |at: usize, fields: &[[u8; 8]]| {
                bytes[at..][..size_of_val(fields)].copy_from_slice(fields.as_flattened());
            };
            put(0, &pointers.map(|address| address.0.to_le_bytes()));
            put(FRAME_AT, &frame.map(u64::to_le_bytes));
            bytes
        };
        Ok(self.steps().flat_map(block).collect())
    }
}

impl Step<'_> {
    /// The work-groups that run for an input of this length.
    pub fn groups(self, input_bytes: u32) -> Groups {
        self.launch.groups(input_bytes)
    }

    /// The name of its function.
    pub fn kernel(&self) -> &str {
        &self.description.kernel
    }

    /// Whether its work-items wait for each other.
    pub fn has_barrier(self) -> bool {
        self.description.has_barrier
    }

    /// Its code for NVIDIA GPUs, as one block of PTX, or why it has none.
    pub fn ptx(&self) -> Result<&str, &str> {
        let missing = Err("it has no code for CUDA; compile it again, without --no-cuda");
        (self.description.ptx.as_ref()).map_or(missing, |it| it.as_deref().map_err(String::as_str))
    }
}

impl std::fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "step {} ({})", self.index + 1, self.kernel())
    }
}
