//! From a kernel's OpenCL C to machine code. It needs NVRTC, and no GPU.

use std::path::{Path, PathBuf};

use ring::control;

use crate::{Device, Error, nvrtc};

const HEADERS: [(&str, &str); 5] = [
    (
        "peerlane_cuda.h",
        include_str!("../../kernels/peerlane_cuda.h"),
    ),
    (
        "peerlane_kernel.h",
        include_str!("../../kernels/peerlane_kernel.h"),
    ),
    ("call.cu", include_str!("call.cu")),
    ("resident.cu", include_str!("resident.cu")),
    ("control.cu", include_str!("control.cu")),
];
const OPTIONS: [&str; 4] = [
    "-std=c++20",
    "-default-device",
    // The same bits as on a CPU.
    "-fmad=false",
    // What C allows: a void pointer as any other, and narrowing in braces.
    "-diag-suppress=144,2361",
];
const USUAL_GROUP_SIZE: u32 = 256;
/// How much of a frame is worth another block's help in moving it.
const BYTES_FOR_A_BLOCK: u32 = 4096;
/// Each has guarded buffers of its own, and those take 2 MiB at least.
pub const MOST_IN_A_BATCH: usize = 64;

/// A kernel's text.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its file's name as the inside of a C string, for messages.
    pub name: String,
    /// Where `#include` looks.
    pub folder: PathBuf,
    /// The OpenCL C.
    pub text: String,
}

/// What a kernel's callers are built for.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The input's length.
    pub input_bytes: u32,
    /// The output's length.
    pub output_bytes: u32,
    /// How many work-groups run.
    pub groups: u32,
    /// How many work-items they have in all.
    pub items: u32,
    /// Whether a loop compares each input with what is due, and digests each output.
    pub verifies: bool,
}

impl Shape {
    /// How many blocks move a frame.
    pub(crate) fn moving_blocks(self) -> u32 {
        let bytes = self.input_bytes.max(self.output_bytes);
        bytes.div_ceil(BYTES_FOR_A_BLOCK)
    }

    /// How many blocks have work with it.
    pub(crate) fn blocks(self) -> u32 {
        self.moving_blocks().max(self.groups)
    }
}

/// A kernel that was built by itself.
pub struct Alone {
    pub code: Vec<u8>,
    pub name: String,
    pub group_size: u32,
    pub needs_whole_groups: bool,
}

impl Source {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, compute::Error> {
        Ok(Self {
            name: compute::escaped(path),
            folder: Path::new(".").join(path).with_file_name(""),
            text: compute::read_source(path)?,
        })
    }

    fn compile(
        &self,
        after: &str,
        device: &Device,
        defines: &[String],
    ) -> Result<nvrtc::Compiled, Error> {
        let text = format!(
            "namespace pl {{\n#include <peerlane_cuda.h>\n#include <peerlane_kernel.h>\n\
             #line 1 \"{}\"\n{}\n\n{after}}}\n",
            self.name,
            without_local_pointers(&self.text),
        );
        let mut options = Vec::from(OPTIONS.map(str::to_owned));
        options.push(format!("-I{}", self.folder.display()));
        options.extend(defines.iter().map(|define| format!("-DPL_{define}")));
        nvrtc::compile(&text, &HEADERS, device, &options)
    }

    pub(crate) fn alone(&self, device: &Device) -> Result<Alone, Error> {
        let nvrtc::Compiled { code, ptx } = self.compile("", device, &[])?;
        let after = |directive| {
            ptx.split(directive)
                .skip(1)
                .filter_map(|rest| rest.split(['(', ',', '\n']).next())
        };
        let [name] = after(".entry ").collect::<Vec<_>>()[..] else {
            return Err(Error::Source(
                "it must have exactly one `kernel` function".into(),
            ));
        };
        let group_size = after(".maxntid ").find_map(|size| size.trim().parse().ok());
        match group_size.unwrap_or(USUAL_GROUP_SIZE) {
            group_size @ 1..=1024 => Ok(Alone {
                code,
                name: name.to_owned(),
                group_size,
                needs_whole_groups: ptx.contains(compute::NEEDS_WHOLE_GROUPS),
            }),
            _ => Err(Error::Source(
                "a work-group has 1 to 1024 work-items; change reqd_work_group_size".into(),
            )),
        }
    }

    /// Code with the entries of `call.cu` and `resident.cu`.
    pub(crate) fn with_callers(
        &self,
        device: &Device,
        alone: &Alone,
        shape: Shape,
        [parameter_bytes, state_bytes]: [usize; 2],
    ) -> Result<nvrtc::Compiled, Error> {
        let mut defines = vec![
            format!("KERNEL={}", alone.name),
            format!("GROUP_SIZE={}u", alone.group_size),
            format!("GROUPS={}u", shape.groups),
            format!("ITEMS={}u", shape.items),
            format!("INPUT_BYTES={}u", shape.input_bytes),
            format!("OUTPUT_BYTES={}u", shape.output_bytes),
            format!("VERIFIES={}", shape.verifies),
            format!("ONE_BLOCK={}", shape.blocks() == 1),
            format!("PARAMETER_BYTES={parameter_bytes}u"),
            format!("STATE_BYTES={state_bytes}u"),
            format!("MOST_IN_A_BATCH={MOST_IN_A_BATCH}"),
        ];
        macro_rules! offsets {
            ($($word:ident)*) => { [$(format!("{}={}", stringify!($word), control::$word)),*] };
        }
        defines.extend(offsets!(ABORT END_NOW SKIPPED PARAMETERS GO LEASE HEARTBEAT WAITING ERROR ENDING STATS HISTOGRAM));
        let callers = "#include <call.cu>\n#include <resident.cu>\n";
        self.compile(callers, device, &defines)
    }
}

/// `local` becomes `__shared__`, which in `local int *p` would share the pointer itself. CUDA's
/// pointers reach all memories, so there the word is blanked.
fn without_local_pointers(text: &str) -> String {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut result = text.to_owned();
    for (at, word) in ["local", "__local"]
        .iter()
        .flat_map(|word| text.match_indices(word))
    {
        let (before, after) = (&text[..at], &text[at + word.len()..]);
        let mut next = after
            .chars()
            .skip_while(|&c| in_word(c) || c == ' ' || c == '\t');
        let is_pointer = match next.next() {
            Some('(') => next.next() == Some('*'),
            first => first == Some('*'),
        };
        if is_pointer && !before.ends_with(in_word) && !after.starts_with(in_word) {
            result.replace_range(at..at + word.len(), &" ".repeat(word.len()));
        }
    }
    result
}

#[cfg(test)]
mod tests;
