//! A compiled tree, and the names that a plan uses in one.

use dtoolkit::Node;
use dtoolkit::fdt::Fdt;
use dtoolkit::model::DeviceTree;

use super::error::TreeError;
use super::header::blob_in;

/// The compatible of the pool's node.
pub const POOL: &str = "peerlane,pool";
/// The compatible of a node that keeps RAM with no usable bus address out of use.
pub const SHADOW: &str = "peerlane,shadow";
/// The pool's property that fixes its bus address for every device.
pub const BUS_ADDRESS: &str = "peerlane,bus-address";
/// The controller's property that lists the LAWs of its memory ranges.
pub const LAWS: &str = "peerlane,laws";
/// The controller's property that keeps drivers off its devices until `peerlane apply`.
pub const HOLD_DRIVERS: &str = "peerlane,hold-drivers";

/// Linux's own limit.
const DEEPEST: usize = 64;

/// A device tree whose structure is sound.
#[derive(Clone, Debug)]
pub struct Tree(pub(super) DeviceTree);

impl Tree {
    /// Reads a `.dtb`. Its padding may be missing.
    pub fn parse(bytes: &[u8]) -> Result<Self, TreeError> {
        let blob = blob_in(bytes)?;
        let fdt = Fdt::new(&blob).map_err(|error| TreeError::Damaged(error.to_string()))?;

        // Everything after this recurses.
        let mut level = vec![fdt.root()];
        for _ in 0..DEEPEST {
            level = level.iter().flat_map(|node| node.children()).collect();
        }
        if !level.is_empty() {
            return Err(TreeError::Damaged(format!(
                "its nodes nest more than {DEEPEST} deep"
            )));
        }
        Ok(Self(DeviceTree::from_fdt(&fdt)))
    }

    /// Writes a `.dtb`.
    pub fn to_dtb(&self) -> Vec<u8> {
        self.0.to_dtb()
    }
}
