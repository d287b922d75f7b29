//! A compiled tree, and the names that a plan uses in one.

use dtoolkit::Node;
use dtoolkit::fdt::Fdt;
use dtoolkit::model::DeviceTree;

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

const MAGIC: [u8; 4] = [0xd0, 0x0d, 0xfe, 0xed];
/// Linux's own limit.
const DEEPEST: usize = 64;

/// Why a file is not a device tree that can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum TreeError {
    #[error(
        "this is device tree source (.dts), not a compiled tree; compile it with `dtc -O dtb -o board.dtb FILE`, or take the .dtb from Linux's build"
    )]
    Source,
    #[error(
        "this is not a compiled device tree: it does not start with 0xd00dfeed; give the .dtb from Linux's build"
    )]
    NotATree,
    #[error("the device tree is truncated after {0} bytes; copy or build it again")]
    Truncated(usize),
    #[error("the device tree is damaged: {0}; build it again")]
    Damaged(String),
    #[error("{node}: {property} {fault}; correct it in the tree's source")]
    Property {
        node: String,
        property: &'static str,
        fault: &'static str,
    },
}

/// A device tree whose structure is sound.
#[derive(Clone, Debug)]
pub struct Tree(pub(super) DeviceTree);

impl Tree {
    /// Reads a `.dtb`.
    pub fn parse(bytes: &[u8]) -> Result<Self, TreeError> {
        if !bytes.starts_with(&MAGIC) {
            // Only to word the refusal. The marks are ASCII, whatever zero bytes lie between.
            let dense: Vec<_> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
            let has = |mark: &str| dense.windows(mark.len()).any(|it| it == mark.as_bytes());
            let is_source = ["/dts-v1/", "/include/", "#include", "/ {"]
                .into_iter()
                .any(has);
            return Err(if is_source {
                TreeError::Source
            } else {
                TreeError::NotATree
            });
        }
        // A tree read back from flash has padding after its stated length.
        let blob = (bytes[MAGIC.len()..].first_chunk())
            .and_then(|&length| bytes.get(..u32::from_be_bytes(length) as usize))
            .ok_or(TreeError::Truncated(bytes.len()))?;
        let fdt = Fdt::new(blob).map_err(|error| TreeError::Damaged(error.to_string()))?;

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
