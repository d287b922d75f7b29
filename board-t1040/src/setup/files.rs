//! Reading plans and device trees.

use std::path::Path;

use crate::plan::{Plan, VERSION};
use crate::tree::{AddressMap, LARGEST_TREE, Tree};
use pcie::Size;
use serde::Deserialize;

use config::{FileError, read_start, read_text};

/// Where a board keeps its plan.
pub const DEFAULT_PLAN: &str = "/etc/peerlane/plan.json";
/// The tree that U-Boot gave Linux.
pub const BOOTED_TREE: &str = "/sys/firmware/fdt";

const LARGEST_PLAN: Size = Size::mib(1);

/// Reads a `.dtb` and its address map.
pub fn load_tree(path: &Path) -> Result<(Tree, AddressMap), FileError> {
    let fault = |error| FileError::new(path, error);
    let tree = Tree::parse(&read_start(path, LARGEST_TREE)?).map_err(fault)?;
    let map = tree.address_map().map_err(fault)?;
    Ok((tree, map))
}

/// Reads a `plan.json`.
pub fn load_plan(path: &Path) -> Result<Plan, FileError> {
    #[derive(Deserialize)]
    struct Format {
        version: u32,
    }

    let advise = |error: FileError| FileError {
        cause: format!(
            "{}; install the plan.json that `peerlane plan` wrote",
            error.cause
        ),
        ..error
    };
    let malformed = |error: serde_json::Error| {
        advise(FileError {
            line: Some(error.line()),
            ..FileError::new(path, error)
        })
    };
    let text = read_text(path, LARGEST_PLAN).map_err(advise)?;
    let Format { version } = serde_json::from_str(&text).map_err(malformed)?;
    if version != VERSION {
        let cause = format!(
            "it has format {version}, and this peerlane reads format {VERSION}; plan again with this release"
        );
        return Err(FileError::new(path, cause));
    }
    let plan: Plan = serde_json::from_str(&text).map_err(malformed)?;
    match plan.inconsistency() {
        Some(cause) => Err(advise(FileError::new(path, cause))),
        None => Ok(plan),
    }
}
