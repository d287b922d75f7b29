//! The CUDA kernels that call a user's steps, from text to machine code. It needs NVRTC, and no GPU.

use std::fmt::Write;

use compute::Kernel;
use ring::control;

use crate::{Device, Error, assembly, nvrtc};

const HEADERS: [(&str, &str); 4] = [
    ("steps.cu", include_str!("steps.cu")),
    ("call.cu", include_str!("call.cu")),
    ("resident.cu", include_str!("resident.cu")),
    ("control.cu", include_str!("control.cu")),
];
const OPTIONS: [&str; 3] = [
    "-std=c++20",
    "-default-device",
    // Narrowing in braces.
    "-diag-suppress=2361",
];
/// How much of a frame is worth another block's help in moving it.
const BYTES_FOR_A_BLOCK: u32 = 4096;
/// Each has guarded buffers of its own, and those take 2 MiB at least.
pub const MOST_IN_A_BATCH: usize = 64;
const WARP: u32 = 32;
/// What a block can declare, less the loop's own.
const MOST_LOCAL_BYTES: u64 = 47 << 10;

/// What a kernel's callers are built for.
#[derive(Clone, Debug)]
pub struct Shape {
    pub input_bytes: u32,
    pub output_bytes: u32,
    /// The threads of a block that runs all steps, or moves a frame.
    pub block_size: u32,
    /// The launches that a stream's frame gets.
    pub passes: Vec<Pass>,
    /// Absent for a stream. Whether a loop compares each input with what is due, and digests each output.
    pub loop_verifies: Option<bool>,
}

/// One launch.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub blocks: u32,
    pub threads: u32,
}

/// Where the steps leave their traces. Each is 0 if it is not needed.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub printed: u64,
    pub print_count: u64,
    /// A word in the host's memory, for the step that has begun last.
    pub begun: u64,
}

/// Whether a block of this size has idle threads in the step's last warp, for which the GPU's own barrier would wait.
fn is_misfit(step: &compute::Step, block_size: u32) -> bool {
    let size = step.code.group_size();
    step.has_barrier() && size != block_size && !size.is_multiple_of(WARP)
}

impl Shape {
    pub fn of(
        kernel: &Kernel,
        input_bytes: u32,
        loop_verifies: Option<bool>,
    ) -> Result<Self, Error> {
        let pass = |it: compute::Step| Pass {
            blocks: it.groups(input_bytes).count,
            threads: it.code.group_size(),
        };
        let mut passes = Vec::from_iter(kernel.steps().map(pass));
        let block_size = passes.iter().map(|it| it.threads).fold(1, u32::max);
        if passes.iter().all(|it| it.blocks == 1) {
            passes = vec![Pass {
                blocks: 1,
                threads: block_size,
            }];
        }
        Ok(Self {
            input_bytes,
            output_bytes: kernel
                .output_bytes(input_bytes)
                .map_err(|it| Error::Kernel(it.cause))?,
            block_size,
            passes,
            loop_verifies,
        })
    }

    pub fn is_loop(&self) -> bool {
        self.loop_verifies.is_some()
    }

    /// How many blocks move a frame.
    pub fn moving_blocks(&self) -> u32 {
        let bytes = self.input_bytes.max(self.output_bytes);
        bytes.div_ceil(BYTES_FOR_A_BLOCK)
    }

    /// How many blocks have work with it.
    pub fn blocks(&self) -> u32 {
        let computing = self.passes.iter().map(|it| it.blocks);
        computing.fold(self.moving_blocks(), u32::max)
    }
}

/// Code with the entries of `call.cu`, and with a stream's passes or with `resident.cu`.
pub fn compile(
    kernel: &Kernel,
    shape: &Shape,
    marks: Marks,
    device: &Device,
) -> Result<nvrtc::Compiled, Error> {
    let (mut text, mut local_bytes) = (String::from("#include <steps.cu>\n"), 0);
    for (index, step) in kernel.steps().enumerate() {
        let unfit = |why: &str| Error::Kernel(format!("{step} cannot run with CUDA: {why}"));
        let shares_blocks = shape.is_loop() || shape.passes.len() == 1;
        let counts = shares_blocks && is_misfit(&step, shape.block_size);
        let (string, bytes) = assembly::of(step.ptx().map_err(unfit)?, counts);
        if bytes > MOST_LOCAL_BYTES {
            return Err(unfit(&format!(
                "it has {bytes} bytes of local memory, and {MOST_LOCAL_BYTES} is the most"
            )));
        }
        local_bytes = local_bytes.max(bytes);
        let (size, groups) = (step.code.group_size(), step.groups(shape.input_bytes));
        let (count, items) = (groups.count, groups.items(size));
        let _ = writeln!(
            text,
            "PL_STEP({index}, {size}, {count}, {items}, {bytes}, {counts}, {string})"
        );
    }
    text += "#include <call.cu>\n";
    // Each caller has a copy of the steps, which takes NVRTC as long again.
    if shape.is_loop() {
        text += "#include <resident.cu>\n";
    }
    let steps = kernel.steps().count();
    for (index, pass) in shape.passes.iter().enumerate().filter(|_| !shape.is_loop()) {
        let end = if shape.passes.len() == 1 {
            steps
        } else {
            index + 1
        };
        let _ = writeln!(text, "PL_PASS({index}, {end}, {})", pass.threads);
    }

    let mut defines = vec![
        format!("STEPS={steps}"),
        format!("GROUP_SIZE={}u", shape.block_size),
        format!("LOCAL_BYTES={local_bytes}"),
        format!("INPUT_BYTES={}u", shape.input_bytes),
        format!("OUTPUT_BYTES={}u", shape.output_bytes),
        format!("VERIFIES={}", shape.loop_verifies == Some(true)),
        format!("ONE_BLOCK={}", shape.blocks() == 1),
        format!("PARAMETER_BYTES={}u", kernel.default_parameters().len()),
        format!("MOST_IN_A_BATCH={MOST_IN_A_BATCH}"),
        format!("PRINTED={}ul", marks.printed),
        format!("PRINT_COUNT={}ul", marks.print_count),
        format!("BEGUN={}ul", marks.begun),
    ];
    macro_rules! offsets {
        ($($word:ident)*) => { [$(format!("{}={}", stringify!($word), control::$word)),*] };
    }
    defines.extend(offsets!(ABORT END_NOW SKIPPED PARAMETERS GO LEASE HEARTBEAT WAITING ERROR ENDING STATS HISTOGRAM));
    let mut options = Vec::from(OPTIONS.map(str::to_owned));
    options.extend(defines.iter().map(|define| format!("-DPL_{define}")));
    nvrtc::compile(&text, &HEADERS, device, &options)
}

#[cfg(test)]
mod tests;
