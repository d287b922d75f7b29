//! A kernel that has been checked, and its block of arguments.

use std::path::{Path, PathBuf};

use config::read_bytes;
use pcie::{GpuAddr, Size};

use crate::gcn::{ARGUMENT_BYTES, CodeObject, Groups};
use crate::launch::Launch;
use crate::signature;

/// What is wrong with a kernel's file, or with what it is given.
pub type Error = config::FileError;

/// Where a block of arguments holds the input's address.
pub const INPUT_AT: u64 = 0;
/// Where a block of arguments holds the output's address.
pub const OUTPUT_AT: u64 = 8;
/// Where a block of arguments holds its `peerlane_frame`.
const FRAME_AT: usize = 192;
/// Where a block of arguments holds the input's length, a `u32`.
pub const INPUT_BYTES_AT: u64 = FRAME_AT as u64 + 4;
/// Where a block of arguments holds the frame's sequence number, a `u64`.
pub const SEQUENCE_AT: u64 = FRAME_AT as u64 + 8;

/// The mark that `barrier` and `get_local_size` leave in a kernel's code.
pub const NEEDS_WHOLE_GROUPS: &str = "peerlane_needs_whole_groups";
/// A kernel's buffers start at a multiple of this, the size of OpenCL's largest type.
pub const BUFFER_ALIGNMENT: u64 = 128;
/// So much address space on either side of each is unmapped.
pub const GUARD: Size = Size::gib(1);

const PARAMETERS: &str = "peerlane_parameters";
pub const LARGEST_FILE: Size = Size::mib(16);
const LARGEST_STATE: Size = Size::mib(1024);

/// A kernel that has Peerlane's signature and can be launched.
#[derive(Clone, Debug)]
pub struct Kernel {
    path: PathBuf,
    code: CodeObject,
    launch: Launch,
    state_bytes: u32,
}

/// Where the GPU finds all that a kernel gets for one frame.
#[derive(Clone, Copy, Debug)]
pub struct Bindings {
    /// The block of arguments itself.
    pub block: GpuAddr,
    /// The input frame.
    pub input: GpuAddr,
    /// Room for [`Kernel::output_bytes`].
    pub output: GpuAddr,
    /// As many bytes as [`Kernel::default_parameters`] has.
    pub parameters: GpuAddr,
    /// [`Kernel::state_bytes`], zeroed before the first frame.
    pub state: GpuAddr,
    /// The error word.
    pub error: GpuAddr,
    /// The input's length.
    pub input_bytes: u32,
    /// The frame's number.
    pub sequence: u64,
}

/// The size that `PEERLANE_STATE` declares.
pub fn state_bytes(declared: Option<&[u8]>) -> Result<u32, String> {
    let bytes = declared.unwrap_or(&[0; 8]).try_into().ok();
    bytes
        .map(u64::from_le_bytes)
        .filter(|&bytes| bytes <= LARGEST_STATE.0)
        .and_then(|bytes| u32::try_from(bytes).ok())
        .ok_or_else(|| format!("its state is larger than the limit of {LARGEST_STATE}"))
}

/// Reads parameters for a kernel whose own take `needs` bytes: its structure, little-endian.
pub fn read_parameters(path: &Path, needs: usize) -> Result<Vec<u8>, Error> {
    let bytes = read_bytes(path, LARGEST_FILE)?;
    let cause = match (bytes.len(), needs) {
        (has, _) if has == needs => return Ok(bytes),
        (_, 0) => "the kernel has no PEERLANE_PARAMETERS; leave this file out".to_owned(),
        (has, _) => format!(
            "it has {has} bytes, and the kernel's parameters take {needs}; \
             give the bytes of that structure, little-endian and not as text"
        ),
    };
    Err(Error::new(path, cause))
}

impl Kernel {
    /// Reads and checks what `peerlane compile` wrote. It needs no GPU.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::parse(path, &read_bytes(path, LARGEST_FILE)?)
    }

    /// Checks a file's bytes. Messages call it `path`.
    pub fn parse(path: &Path, file: &[u8]) -> Result<Self, Error> {
        let fault = |cause| Error::new(path, cause);
        let code = CodeObject::parse(file).map_err(|error| fault(error.to_string()))?;
        signature::check(&code).map_err(fault)?;
        let launch = Launch::parse(
            code.constant("peerlane_launch"),
            code.group_size(),
            code.constant(NEEDS_WHOLE_GROUPS).is_some(),
        )
        .map_err(fault)?;
        let state_bytes = state_bytes(code.constant("peerlane_state_bytes")).map_err(fault)?;
        let has_parameters = code.constant(PARAMETERS).is_some_and(|it| !it.is_empty());
        signature::check_declared(&code, has_parameters, state_bytes > 0).map_err(fault)?;
        Ok(Self {
            path: path.to_owned(),
            code,
            launch,
            state_bytes,
        })
    }

    /// The name of its function.
    pub fn name(&self) -> &str {
        &self.code.name
    }

    /// What `gpu_e9171::Gpu::load` takes.
    pub fn code(&self) -> &CodeObject {
        &self.code
    }

    /// The length of its output for an input of this length, if it takes such an input.
    pub fn output_bytes(&self, input_bytes: u32) -> Result<u32, Error> {
        let output_bytes = self.launch.output_bytes(input_bytes);
        output_bytes.map_err(|cause| Error::new(&self.path, cause))
    }

    /// The work-groups that run for an input of this length.
    pub fn groups(&self, input_bytes: u32) -> Groups {
        self.launch.groups(input_bytes)
    }

    /// The parameters that its source gives.
    pub fn default_parameters(&self) -> &[u8] {
        self.code.constant(PARAMETERS).unwrap_or_default()
    }

    /// The size of what it keeps between frames.
    pub fn state_bytes(&self) -> u32 {
        self.state_bytes
    }

    /// The bytes to put at `bindings.block`.
    pub fn arguments(&self, bindings: &Bindings) -> Result<[u8; ARGUMENT_BYTES], Error> {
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

        let mut bytes = self.code.argument_block(self.groups(input_bytes));
        let mut put = |at: usize, fields: &[[u8; 8]]| {
            bytes[at..][..size_of_val(fields)].copy_from_slice(fields.as_flattened());
        };
        put(0, &pointers.map(|address| address.0.to_le_bytes()));
        put(FRAME_AT, &frame.map(u64::to_le_bytes));
        Ok(bytes)
    }
}
