//! Finding clang, ld.lld and libclc, and running the first two.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::kernel::Error;

const INSTALL: &str = "install clang, lld and libclc, version 22 or later (on Debian: apt install \
                       clang-22 lld-22 libclc-22)";
pub const LIBCLC_FOR_GCN: &str = "amdgcn-amd-amdhsa.bc";
/// Unlike libclc's other build for NVIDIA, it needs none of NVIDIA's libraries.
pub const LIBCLC_FOR_PTX: &str = "nvptx64--.bc";

/// The tools, and what is added to their command line. Those that are not named are looked for.
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    /// clang, with the AMDGPU target. Otherwise `$PEERLANE_CLANG`, or the newest that is installed.
    pub clang: Option<PathBuf>,
    /// ld.lld. Otherwise `$PEERLANE_LLD`, or that of clang.
    pub linker: Option<PathBuf>,
    /// The folder of libclc's `.bc` files. Otherwise `$PEERLANE_LIBCLC`, or the usual ones.
    pub libclc: Option<PathBuf>,
    /// Folders for `#include`.
    pub includes: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<OsString>,
    /// Leaves out the code for NVIDIA GPUs.
    pub skips_cuda: bool,
}

pub struct Tools {
    pub clang: PathBuf,
    pub linker: PathBuf,
    pub libclc: PathBuf,
}

/// What a tool printed.
pub struct Printed {
    pub output: String,
    pub messages: String,
}

impl Tools {
    pub fn find(compiler: &Compiler) -> Result<Self, Error> {
        let named = |it: &Option<PathBuf>, variable| {
            it.clone().or(env::var_os(variable).map(PathBuf::from))
        };
        let clang = named(&compiler.clang, "PEERLANE_CLANG").unwrap_or_else(newest_clang);
        let ask = |question| answer(&clang, question).map(PathBuf::from);
        let linker = named(&compiler.linker, "PEERLANE_LLD");
        let linker = linker.map_or_else(|| ask("-print-prog-name=ld.lld"), Ok)?;
        let folders = match named(&compiler.libclc, "PEERLANE_LIBCLC") {
            Some(folder) => vec![folder],
            None => {
                // It is PREFIX/lib/clang/VERSION.
                let prefixes = [ask("-print-resource-dir")?.join("../../.."), "/usr".into()];
                let below =
                    |it: PathBuf| ["share/clc", "lib/clc", "lib64/clc"].map(|to| it.join(to));
                prefixes.into_iter().flat_map(below).collect()
            }
        };
        let libclc = folders
            .into_iter()
            .find(|it| it.join(LIBCLC_FOR_GCN).exists());
        let libclc = libclc.ok_or_else(|| {
            let cause = format!("cannot find it; {INSTALL}, or name its folder with --libclc");
            Error::new(Path::new(LIBCLC_FOR_GCN), cause)
        })?;
        Ok(Self {
            clang,
            linker,
            libclc,
        })
    }
}

/// Debian installs `clang-22` without `clang`, which may be an older one.
fn newest_clang() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&path).flat_map(fs::read_dir).flatten();
    let names = entries
        .flatten()
        .flat_map(|it| it.file_name().into_string());
    let version = |name: &str| match name {
        "clang" => answer(Path::new(name), "-dumpversion")
            .ok()?
            .split('.')
            .next()?
            .parse()
            .ok(),
        _ => name.strip_prefix("clang-")?.parse::<u32>().ok(),
    };
    let newest = names.filter_map(|it| Some((version(&it)?, it))).max();
    newest.map_or("clang".into(), |it| it.1.into())
}

fn answer(clang: &Path, question: &str) -> Result<String, Error> {
    run(Command::new(clang).arg(question), clang).map(|it| it.output.trim().to_owned())
}

/// A failure is blamed on `source`.
pub fn run(tool: &mut Command, source: &Path) -> Result<Printed, Error> {
    let name = PathBuf::from(tool.get_program());
    let ended = tool.stdin(Stdio::null()).output().map_err(|error| {
        let cause =
            format!("cannot run it: {error}; {INSTALL}, or name them with --clang and --linker");
        Error::new(&name, cause)
    })?;
    let [output, messages] =
        [ended.stdout, ended.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    match ended.status.success() {
        true => Ok(Printed { output, messages }),
        false => {
            let cause = format!("{} failed:\n{}", name.display(), messages.trim_end());
            Err(Error::new(source, cause))
        }
    }
}
