//! `peerlane compile`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use peerlane::config::printable;
use peerlane::files::Target;
use peerlane::kernel::{Compiler, Error, HEADER, Kernel};
use serde_json::json;

use crate::outcome::{Failure, Outcome};

/// Compile an OpenCL C kernel for the GPU, and check that it can be launched
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  peerlane compile filter.cl --clang clang-22 --linker ld.lld-22"
)]
pub struct Args {
    /// The kernel's source
    #[arg(required_unless_present = "header")]
    source: Option<PathBuf>,
    /// The file to write [default: the source's name with .hsaco]
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Also look for #include files here
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<OsString>,
    /// The compiler [default: $PEERLANE_CLANG, or clang]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// The linker [default: $PEERLANE_LLD, or ld.lld]
    #[arg(long, value_name = "PROGRAM")]
    linker: Option<PathBuf>,
    /// Print the built-in peerlane_kernel.h instead, for an editor
    #[arg(long, conflicts_with_all = ["source", "out"])]
    header: bool,
}

fn tool(option: Option<PathBuf>, variable: &str, usual: &str) -> PathBuf {
    option.unwrap_or_else(|| env::var_os(variable).unwrap_or(usual.into()).into())
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let Some(source) = &args.source else {
        return Ok(Outcome {
            text: HEADER.to_owned(),
            json: json!({ "header": HEADER }),
            fine: true,
        });
    };
    let out = args.out.clone().unwrap_or(source.with_extension("hsaco"));
    let compiler = Compiler {
        clang: tool(args.clang.clone(), "PEERLANE_CLANG", "clang"),
        linker: tool(args.linker.clone(), "PEERLANE_LLD", "ld.lld"),
        includes: args.include.clone(),
        defines: args.define.clone(),
    };
    let scratch = tempfile::tempdir().map_err(|error| {
        Failure::run(format!(
            "cannot make a temporary folder: {error}; set TMPDIR"
        ))
    })?;
    let compiled = compiler.compile(source, scratch.path());
    let compiled = compiled.map_err(Failure::input)?;
    eprint!("{}", printable(compiled.warnings));
    write(&out, source, &compiled.file).map_err(Failure::input)?;

    let kernel = compiled.kernel;
    let (name, code) = (kernel.name(), kernel.code());
    let (group_size, local_bytes) = (code.group_size(), code.local_bytes());
    let (parameter_bytes, state_bytes) = (kernel.default_parameters().len(), kernel.state_bytes());
    Ok(Outcome {
        text: format!(
            "{}: {name}, in groups of {group_size}; {parameter_bytes} bytes of parameters, \
             {state_bytes} of state, {local_bytes} of local memory",
            out.display()
        ),
        json: json!({
            "file": out.to_string_lossy(), "kernel": name, "group_size": group_size,
            "parameter_bytes": parameter_bytes, "state_bytes": state_bytes, "local_bytes": local_bytes,
        }),
        fine: true,
    })
}

/// Replaces only an earlier build, so that a slip in `--out` costs no source or device node.
fn write(out: &Path, source: &Path, file: &[u8]) -> Result<(), Error> {
    let target = Target::new(out, "--out", &[("source", Some(source))])?;
    if let Ok(old) = fs::metadata(out) {
        let has_suffix = out.extension().is_some_and(|suffix| suffix == "hsaco");
        let is_build = || has_suffix || old.len() == 0 || Kernel::open(out).is_ok();
        if !old.is_file() || !is_build() {
            return Err(target.refuse("it exists, and is not a compiled kernel"));
        }
    }
    target.write(file)
}
