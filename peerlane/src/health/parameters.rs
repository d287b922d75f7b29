//! The file in which a run shows its kernel's parameters. Their reader makes the text of them.

use std::path::Path;
use std::{fs, io};

use compute::{ParameterBlock, Value};

use super::state::Run;

const PATH: &str = "/run/peerlane/parameters";

/// It replaces an earlier run's, also if this one has none.
pub fn publish(pid: u32, block: Option<&ParameterBlock>) -> io::Result<()> {
    let draft = Path::new(PATH).with_extension("new");
    fs::write(
        &draft,
        rmp_serde::to_vec(&(pid, block)).map_err(io::Error::other)?,
    )?;
    fs::rename(draft, PATH)
}

/// The names and the values of the parameters that this run was last given.
pub fn parameters(run: &Run) -> Vec<(String, Value)> {
    let bytes = fs::read(PATH).unwrap_or_default();
    match rmp_serde::from_slice::<(u32, Option<ParameterBlock>)>(&bytes) {
        Ok((pid, Some(block))) if pid == run.pid => block.values(),
        _ => Vec::new(),
    }
}
