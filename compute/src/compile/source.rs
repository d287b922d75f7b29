//! A file of OpenCL C, and what clang and ld.lld make of it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use config::{read_bytes, read_text};
use pcie::Size;

use super::ptx;
use super::survey::Survey;
use super::tools::{Compiler, LIBCLC_FOR_GCN, LIBCLC_FOR_PTX, Tools, run};
use crate::description::SECTION;
use crate::kernel::{Error, LARGEST_FILE};

/// The text of `peerlane_kernel.h`.
pub const HEADER: &str = include_str!("../../../kernels/peerlane_kernel.h");
const LARGEST_SOURCE: Size = Size::mib(16);

const OPTIONS: &str = include_str!("../../../kernels/clang.options");
const FOR_GCN: &str = include_str!("../../../kernels/gcn.options");
/// The oldest GPU that has what the callers need. Newer ones take the same PTX.
const FOR_PTX: &str =
    "--target=nvptx64-nvidia-nvcl -march=sm_70 -Xclang -target-feature -Xclang +ptx70";
const TO_SURVEY: &str =
    "-Wall -g -fdebug-compilation-dir=. -O0 -Xclang -disable-llvm-passes -S -emit-llvm -o -";

/// A file that has been read, with the macros that it is compiled with.
pub struct Source {
    pub path: PathBuf,
    text: String,
    defines: Vec<OsString>,
}

/// The text that goes around a source.
#[derive(Default)]
pub struct Wrapping {
    pub before: String,
    pub after: String,
}

/// The tools, with an empty folder for the steps in between.
pub struct Workspace<'a> {
    pub compiler: &'a Compiler,
    tools: Tools,
    scratch: &'a Path,
    files: AtomicUsize,
}

impl Source {
    pub fn read(path: &Path, defines: &[String]) -> Result<Self, Error> {
        let text = read_text(path, LARGEST_SOURCE)?;
        if text.contains('\0') {
            return Err(Error::new(
                path,
                "this is not text; give the kernel's OpenCL C source",
            ));
        }
        Ok(Self {
            path: path.to_owned(),
            text,
            defines: defines.iter().map(OsString::from).collect(),
        })
    }
}

/// A path as the inside of a C string.
fn escaped(path: &Path) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    path.to_string_lossy().bytes().map(escape).collect()
}

/// As one argument, so that clang takes no `@name` for a file of options.
fn option(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([OsStr::new(flag), value.as_ref()])
}

fn write(path: PathBuf, bytes: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
    match fs::write(&path, bytes) {
        Ok(()) => Ok(path),
        Err(error) => Err(Error::new(&path, format!("cannot write it: {error}"))),
    }
}

impl<'a> Workspace<'a> {
    pub fn new(compiler: &'a Compiler, scratch: &'a Path) -> Result<Self, Error> {
        write(scratch.join("peerlane_kernel.h"), HEADER)?;
        Ok(Self {
            compiler,
            tools: Tools::find(compiler)?,
            scratch,
            files: AtomicUsize::new(0),
        })
    }

    fn new_file(&self, suffix: &str) -> PathBuf {
        let number = self.files.fetch_add(1, Ordering::Relaxed);
        self.scratch.join(format!("{number}.{suffix}"))
    }

    fn clang(
        &self,
        source: &Source,
        around: &Wrapping,
        options: &[&str],
    ) -> Result<Command, Error> {
        // clang gets a copy, since it reads no UTF-16, but its messages name the original.
        let (Wrapping { before, after }, name) = (around, escaped(&source.path));
        let text = format!(
            "{before}\n#line 1 \"{name}\"\n{}\n\n#line 1 \"its caller\"\n{after}",
            source.text
        );
        let mut clang = Command::new(&self.tools.clang);
        let lines = [OPTIONS].iter().chain(options).flat_map(|it| it.lines());
        clang.args(
            lines
                .filter(|it| !it.starts_with('#'))
                .flat_map(str::split_whitespace),
        );
        clang.arg(option("-I", self.scratch));
        clang
            .arg("-iquote")
            .arg(Path::new(".").join(&source.path).with_file_name(""));
        clang.args(self.compiler.includes.iter().map(|it| option("-I", it)));
        let defines = self.compiler.defines.iter().chain(&source.defines);
        clang.args(defines.map(|it| option("-D", it)));
        clang.arg(write(self.new_file("cl"), text)?);
        Ok(clang)
    }

    fn optimizing(&self, mut clang: Command, library: &str) -> Command {
        // Kernels in use add to variables that they never set, which clang would make a NaN.
        clang.args([
            "-ftrivial-auto-var-init=zero",
            "-ftrivial-auto-var-init-max-size=16",
        ]);
        clang.args(["-O2", "-w", "-Xclang", "-mlink-builtin-bitcode", "-Xclang"]);
        clang.arg(self.tools.libclc.join(library));
        clang
    }

    /// Also gives clang's warnings.
    pub fn survey(&self, source: &Source) -> Result<(Survey, String), Error> {
        let around = Wrapping {
            before: HEADER.into(),
            ..Wrapping::default()
        };
        let printed = run(
            &mut self.clang(source, &around, &[FOR_GCN, TO_SURVEY])?,
            &source.path,
        )?;
        Ok((Survey::of(&printed.output), printed.messages))
    }

    /// Gives the file of its code for the E9171, which is yet to be linked.
    pub fn object(&self, source: &Source, around: &Wrapping) -> Result<PathBuf, Error> {
        let (clang, object) = (
            self.clang(source, around, &[FOR_GCN, "-c"])?,
            self.new_file("o"),
        );
        run(
            self.optimizing(clang, LIBCLC_FOR_GCN)
                .arg("-o")
                .arg(&object),
            &source.path,
        )?;
        Ok(object)
    }

    /// Its code for NVIDIA GPUs, or why there is none.
    pub fn ptx(&self, source: &Source, around: &Wrapping) -> Result<String, String> {
        let clang = self.clang(source, around, &[FOR_PTX, "-S -o -"]);
        let printed =
            clang.and_then(|it| run(&mut self.optimizing(it, LIBCLC_FOR_PTX), &source.path));
        ptx::block(&printed.map_err(|it| it.cause)?.output)
    }

    /// Gives an object file that holds these bytes as a description.
    pub fn describe(&self, description: &[u8]) -> Result<PathBuf, Error> {
        let (bytes, object) = (
            write(self.new_file("bin"), description)?,
            self.new_file("o"),
        );
        let text = format!(".section {SECTION},\"\"\n.incbin \"{}\"\n", escaped(&bytes));
        let mut clang = Command::new(&self.tools.clang);
        clang.args(["-w", "-c", "-nogpulib"]);
        clang.args(
            FOR_GCN
                .lines()
                .find(|it| it.starts_with("--target"))
                .unwrap_or_default()
                .split(' '),
        );
        run(
            clang
                .arg(write(self.new_file("s"), text)?)
                .arg("-o")
                .arg(&object),
            &bytes,
        )?;
        Ok(object)
    }

    pub fn link(&self, source: &Source, objects: &[PathBuf]) -> Result<Vec<u8>, Error> {
        let (mut linker, linked) = (Command::new(&self.tools.linker), self.new_file("hsaco"));
        linker
            .args(["-shared", "--no-undefined", "--discard-all"])
            .args(objects);
        run(linker.arg("-o").arg(&linked), &source.path)?;
        let file = read_bytes(&linked, LARGEST_FILE);
        file.map_err(|error| {
            Error::new(
                &source.path,
                format!("the linker's output: {}", error.cause),
            )
        })
    }
}
