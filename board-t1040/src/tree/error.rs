//! Why a tree is refused.

use pcie::Size;

/// Some tens of times what a QorIQ board needs.
pub const LARGEST_TREE: Size = Size::mib(2);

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
    #[error("this is {0}, not a device tree; {1}")]
    Container(&'static str, &'static str),
    #[error(
        "the device tree has the old format {0}; convert it with `dtc -I dtb -O dtb -o board.dtb FILE`"
    )]
    Version(usize),
    #[error("the device tree is larger than the limit of {LARGEST_TREE}, even without any padding")]
    TooLarge,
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
