//! Keeping the clock delays that the board's Ethernet ports need.
//!
//! U-Boot rewrites `phy-connection-type` to plain `rgmii`, on which Linux turns a PHY's delays off.
//! It leaves `phy-mode` alone, and Linux reads that first.

use dtoolkit::Node;
use dtoolkit::model::DeviceTreeNode;

use super::blob::Tree;
use super::edit::{Edit, Value};
use super::node::text;

const DELAYED: [&str; 3] = ["rgmii-id", "rgmii-rxid", "rgmii-txid"];

fn delayed_mode(node: &DeviceTreeNode) -> Option<&'static str> {
    let rewritten = text(node, "phy-connection-type")?;
    let mode = text(node, "phy-mode").unwrap_or(rewritten);
    DELAYED.into_iter().find(|it| it.as_bytes() == mode)
}

fn edits_below(parent: &DeviceTreeNode) -> Vec<Edit> {
    let edits = parent.children().map(|node| Edit {
        name: node.name().to_owned(),
        properties: Vec::from_iter(delayed_mode(node).map(|it| ("phy-mode", Value::Text(it)))),
        children: edits_below(node),
    });
    edits
        .filter(|it| !(it.properties.is_empty() && it.children.is_empty()))
        .collect()
}

impl Tree {
    /// Gives `phy-mode` to each port that asks for delays.
    pub(crate) fn phy_mode_edits(&self) -> Vec<Edit> {
        edits_below(&self.0.root)
    }
}
