//! From OpenCL C, or a chain of it, to one checked file, with clang, ld.lld and libclc.

mod call;
mod chain;
mod metadata;
mod ptx;
mod single;
mod source;
mod survey;
mod tools;
mod unit;

use std::path::{Path, PathBuf};

pub use self::source::HEADER;
use self::source::{Source, Workspace};
pub use self::tools::Compiler;
use crate::kernel::{Error, Kernel};

/// A kernel that was built.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The bytes of its `.hsaco` file.
    pub file: Vec<u8>,
    /// What they hold.
    pub kernel: Kernel,
    /// What the tools printed.
    pub warnings: String,
    /// The sources and the data that a chain names.
    pub inputs: Vec<PathBuf>,
}

impl Compiler {
    /// Builds and checks a kernel's source, or a chain if its name ends in `.toml`.
    pub fn compile(&self, path: &Path) -> Result<Compiled, Error> {
        let scratch = tempfile::tempdir().map_err(|error| {
            Error::new(
                path,
                format!("cannot make a temporary folder: {error}; set TMPDIR"),
            )
        })?;
        let tools = Workspace::new(self, scratch.path())?;
        let is_chain = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        let (mut warnings, mut inputs) = (String::new(), Vec::new());
        let (description, units) = if is_chain {
            chain::plan(path, &mut inputs, |source| {
                let (survey, printed) = tools.survey(source)?;
                warnings += &printed;
                Ok(survey)
            })?
        } else {
            let source = Source::read(path, &[])?;
            let (survey, printed) = tools.survey(&source)?;
            warnings = printed;
            single::plan(source, &survey)?
        };
        let file = unit::build(&tools, description, units)?;
        Ok(Compiled {
            kernel: Kernel::parse(path, &file)?,
            file,
            warnings,
            inputs,
        })
    }
}
