//! `peerlane compile`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use peerlane::config::printable;
use peerlane::files::Target;
use peerlane::kernel::{Compiled, Compiler, Error, HEADER, Kernel, Value};
use serde_json::json;

use crate::outcome::{Failure, Outcome};

/// Compile an OpenCL C kernel or a chain of them, and check that it can be launched
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane compile filter.cl
  peerlane compile chain.toml --out chain.hsaco")]
pub struct Args {
    /// The kernel's source, or a chain's .toml file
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
    /// The compiler [default: $PEERLANE_CLANG, or the newest clang]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// The linker [default: $PEERLANE_LLD, or that clang's ld.lld]
    #[arg(long, value_name = "PROGRAM")]
    linker: Option<PathBuf>,
    /// The folder of libclc's .bc files [default: $PEERLANE_LIBCLC, or where it is installed]
    #[arg(long, value_name = "DIR")]
    libclc: Option<PathBuf>,
    /// Leave out the code for --gpu cuda, which takes half of the time
    #[arg(long)]
    no_cuda: bool,
    /// Print the built-in peerlane_kernel.h instead, for an editor
    #[arg(long, conflicts_with_all = ["source", "out"])]
    header: bool,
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
        clang: args.clang.clone(),
        linker: args.linker.clone(),
        libclc: args.libclc.clone(),
        skips_cuda: args.no_cuda,
        includes: args.include.clone(),
        defines: args.define.clone(),
    };
    let compiled = compiler.compile(source).map_err(Failure::input)?;
    eprint!("{}", printable(&compiled.warnings));
    write(&out, source, &compiled).map_err(Failure::input)?;

    let kernel = compiled.kernel;
    let without_cuda = kernel
        .steps()
        .find_map(|it| Some(format!("{it}: {}", it.ptx().err()?)));
    if let Some(why) = without_cuda.as_ref().filter(|_| !args.no_cuda) {
        log::warn!("--gpu cuda will refuse it, for {why}");
    }
    let (name, code) = (kernel.name(), kernel.code());
    let (group_size, local_bytes) = (code.group_size(), code.local_bytes());
    let (parameter_bytes, parameters) = (
        kernel.default_parameters().len(),
        kernel.parameters().values(),
    );
    let state_bytes: u64 = match kernel.is_chain() {
        true => kernel.buffers().iter().map(|it| u64::from(it.bytes)).sum(),
        false => kernel.state_bytes().into(),
    };
    let steps = Vec::from_iter(kernel.steps().map(|it| it.kernel().to_owned()));
    let mut text = match kernel.is_chain() {
        true => format!("{}; {state_bytes} bytes of buffers", steps.join(", then ")),
        false => format!(
            "{name}, in groups of {group_size}; {parameter_bytes} bytes of parameters, \
             {state_bytes} of state, {local_bytes} of local memory"
        ),
    };
    if !parameters.is_empty() {
        text += &format!(
            "; it takes {}",
            Vec::from_iter(parameters.iter().map(|it| &*it.0)).join(", ")
        );
    }
    Ok(Outcome {
        text: format!("{}: {text}", out.display()),
        json: json!({
            "file": out.to_string_lossy(), "kernel": name, "group_size": group_size,
            "parameter_bytes": parameter_bytes, "state_bytes": state_bytes, "local_bytes": local_bytes,
            "steps": steps, "parameters": Value::Fields(parameters), "cuda": without_cuda.is_none(),
        }),
        fine: true,
    })
}

/// Replaces only an earlier build, so that a slip in `--out` costs no source or device node.
fn write(out: &Path, source: &Path, compiled: &Compiled) -> Result<(), Error> {
    let mut read = vec![("source", Some(source))];
    read.extend(
        compiled
            .inputs
            .iter()
            .map(|it| ("chain's input", Some(&**it))),
    );
    let target = Target::new(out, "--out", &read)?;
    if let Ok(old) = fs::metadata(out) {
        let has_suffix = out.extension().is_some_and(|suffix| suffix == "hsaco");
        let is_build = || has_suffix || old.len() == 0 || Kernel::open(out).is_ok();
        if !old.is_file() || !is_build() {
            return Err(target.refuse("it exists, and is not a compiled kernel"));
        }
    }
    target.write(&compiled.file)
}
