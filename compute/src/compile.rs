//! From OpenCL C to a checked code object, with clang and ld.lld.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use config::read_text;
use pcie::Size;

use crate::kernel::{Error, Kernel, LARGEST_FILE};

/// The text of `peerlane_kernel.h`.
pub const HEADER: &str = include_str!("../../kernels/peerlane_kernel.h");
const HEADER_NAME: &str = "peerlane_kernel.h";
const LARGEST_SOURCE: Size = Size::mib(16);

const CLANG_OPTIONS: &str = include_str!("../../kernels/clang.options");
const LINKER_OPTIONS: &[&str] = &["-shared", "--no-undefined"];

/// The tools, and what is added to their command line.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// clang, with the AMDGPU target.
    pub clang: PathBuf,
    /// ld.lld.
    pub linker: PathBuf,
    /// Folders for `#include`.
    pub includes: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<OsString>,
}

/// A kernel that was built.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The bytes of its `.hsaco` file.
    pub file: Vec<u8>,
    /// What they hold.
    pub kernel: Kernel,
    /// What the tools printed.
    pub warnings: String,
}

impl Compiler {
    /// Builds and checks `source`, with the empty folder `scratch` for the steps in between.
    pub fn compile(&self, source: &Path, scratch: &Path) -> Result<Compiled, Error> {
        let text = read_source(source)?;
        let [header, copy, object, linked] =
            [HEADER_NAME, "kernel.cl", "kernel.o", "kernel.hsaco"].map(|name| scratch.join(name));
        // clang gets a copy, since it reads no UTF-16, but its messages name the original.
        let text = format!("#line 1 \"{}\"\n{text}", escaped(source));
        for (path, text) in [(&header, HEADER), (&copy, &text)] {
            fs::write(path, text)
                .map_err(|error| Error::new(path, format!("cannot write it: {error}")))?;
        }

        let mut clang = Command::new(&self.clang);
        let options = CLANG_OPTIONS.lines().filter(|line| !line.starts_with('#'));
        clang.args(options.flat_map(str::split_whitespace));
        clang.arg("-include").arg(&header).arg("-I").arg(scratch);
        let beside_source = Path::new(".").join(source).with_file_name("");
        clang.arg("-iquote").arg(beside_source);
        for folder in &self.includes {
            clang.arg("-I").arg(folder);
        }
        for define in &self.defines {
            clang.arg("-D").arg(define);
        }
        let mut warnings = run(clang.arg(&copy).arg("-o").arg(&object), source, "--clang")?;
        let mut linker = Command::new(&self.linker);
        linker.args(LINKER_OPTIONS).arg(&object);
        warnings += &run(linker.arg("-o").arg(&linked), source, "--linker")?;

        let file = config::read_bytes(&linked, LARGEST_FILE)
            .map_err(|error| Error::new(source, format!("the linker's output: {}", error.cause)))?;
        let kernel = Kernel::parse(source, &file)?;
        Ok(Compiled {
            file,
            kernel,
            warnings,
        })
    }
}

/// Reads a kernel's OpenCL C.
pub fn read_source(path: &Path) -> Result<String, Error> {
    let text = read_text(path, LARGEST_SOURCE)?;
    match text.contains('\0') {
        true => Err(Error::new(
            path,
            "this is not text; give the kernel's OpenCL C source",
        )),
        false => Ok(text),
    }
}

/// A path as the inside of a C string.
pub fn escaped(path: &Path) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    path.to_string_lossy().bytes().map(escape).collect()
}

/// Gives what the tool printed.
fn run(tool: &mut Command, source: &Path, option: &str) -> Result<String, Error> {
    let name = PathBuf::from(tool.get_program());
    let output = tool.stdin(Stdio::null()).output().map_err(|error| {
        let fix = format!(
            "install clang and lld, version 14 or later, or name the program with {option}"
        );
        Error::new(&name, format!("cannot run it: {error}; {fix}"))
    })?;
    let printed = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        let hint = if printed.contains("undeclared") || printed.contains("implicit declaration") {
            "\nOnly the built-ins in docs/kernels.md exist; define any other in the source."
        } else {
            ""
        };
        return Err(Error::new(
            source,
            format!("{} failed:\n{}{hint}", name.display(), printed.trim_end()),
        ));
    }
    Ok(printed)
}
