//! Changes to a tree, which can be made directly or written as an overlay.

use dtoolkit::Node;
use dtoolkit::model::{DeviceTreeNode, DeviceTreeProperty};
use itertools::Itertools;

use super::blob::Tree;
use super::node::is_planned;
use crate::registers::field;

/// A property's value.
pub(crate) enum Value {
    Text(&'static str),
    /// Rows of cells; none for a flag.
    Rows(Vec<Vec<u32>>),
}

/// A node to create or add to.
pub(crate) struct Edit {
    pub name: String,
    pub properties: Vec<(&'static str, Value)>,
    pub children: Vec<Edit>,
}

/// Each number as two cells.
pub(crate) fn cells(numbers: &[u64]) -> Vec<u32> {
    numbers
        .iter()
        .flat_map(|&number| [field(number, 32), field(number, 0)])
        .collect()
}

impl Edit {
    fn merge_into(&self, parent: &mut DeviceTreeNode) {
        let node = parent.add_child_mut(DeviceTreeNode::new_unchecked(&self.name));
        for (name, value) in &self.properties {
            node.add_property(match value {
                Value::Text(text) => DeviceTreeProperty::new_unchecked(*name, *text),
                Value::Rows(rows) => DeviceTreeProperty::new_unchecked(*name, rows.concat()),
            });
        }
        for child in &self.children {
            child.merge_into(node);
        }
    }

    fn source(&self, depth: usize) -> String {
        let indent = "\t".repeat(depth);
        let cell = |cell: &u32| format!("{cell:#x}");
        let row = |row: &Vec<u32>| format!("<{}>", row.iter().map(cell).join(" "));
        let properties = self.properties.iter().map(|(name, value)| match value {
            Value::Text(text) => format!("{indent}\t{name} = \"{text}\";\n"),
            Value::Rows(rows) if rows.is_empty() => format!("{indent}\t{name};\n"),
            Value::Rows(rows) => {
                let rows = rows.iter().map(row).join(&format!(",\n{indent}\t\t"));
                format!("{indent}\t{name} = {rows};\n")
            }
        });
        let children = self
            .children
            .iter()
            .map(|child| format!("\n{}", child.source(depth + 1)));
        let body: String = properties.chain(children).collect();
        format!("{indent}{} {{\n{body}{indent}}};\n", self.name)
    }
}

/// An overlay for children of the root. It needs no symbols in the base tree.
pub(crate) fn overlay_source(edits: &[Edit]) -> String {
    format!(
        "// Written by `peerlane plan`, for the board's own tree. It needs `peerlane apply` at boot.\n\
         /dts-v1/;\n/plugin/;\n\n&{{/}} {{\n{}}};\n",
        edits.iter().map(|edit| edit.source(1)).join("\n")
    )
}

impl Tree {
    /// This tree without the regions of an earlier plan, and with `edits` below its root.
    pub(crate) fn edited(&self, edits: &[Edit]) -> Self {
        let mut tree = self.0.clone();
        if let Some(reserved) = tree.root.child_mut("reserved-memory") {
            let earlier = (*reserved).children().filter(|node| is_planned(node));
            for name in earlier.map(|node| node.name().to_owned()).collect_vec() {
                reserved.remove_child(&name);
            }
        }
        for edit in edits {
            edit.merge_into(&mut tree.root);
        }
        Self(tree)
    }
}
