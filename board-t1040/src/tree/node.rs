//! A node's properties as numbers, whatever a hostile tree puts there.

use dtoolkit::model::DeviceTreeNode;
use dtoolkit::{Node, Property};
use pcie::{CpuAddr, Size, Span};

use super::blob::{POOL, SHADOW};
use super::error::TreeError;

/// Far more than a board has; it bounds the comparisons of each entry with every other.
pub(super) const MOST_ENTRIES: usize = 256;

fn bytes<'a>(node: &'a DeviceTreeNode, name: &str) -> Option<&'a [u8]> {
    node.property(name)
        .and_then(|property| property.value_as().ok())
}

pub(super) fn text<'a>(node: &'a DeviceTreeNode, name: &str) -> Option<&'a [u8]> {
    bytes(node, name)?.strip_suffix(b"\0")
}

pub(super) fn is_compatible(node: &DeviceTreeNode, matches: impl Fn(&str) -> bool) -> bool {
    String::from_utf8_lossy(bytes(node, "compatible").unwrap_or_default())
        .split('\0')
        .any(matches)
}

/// Whether a plan added this reserved region.
pub(super) fn is_planned(node: &DeviceTreeNode) -> bool {
    is_compatible(node, |c| c == POOL || c == SHADOW)
}

/// A node, with its path for messages.
#[derive(Clone)]
pub(super) struct At<'a> {
    pub node: &'a DeviceTreeNode,
    pub path: String,
}

impl<'a> At<'a> {
    pub fn children(&self) -> impl Iterator<Item = At<'a>> {
        let parent = self.path.trim_end_matches('/');
        DeviceTreeNode::children(self.node).map(move |node| At {
            node,
            path: format!("{parent}/{}", node.name()),
        })
    }

    pub fn fault(&self, property: &'static str, fault: &'static str) -> TreeError {
        TreeError::Property {
            node: self.path.clone(),
            property,
            fault,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        bytes(self.node, name).is_some()
    }

    pub fn is_type(&self, wanted: &[u8]) -> bool {
        text(self.node, "device_type") == Some(wanted)
    }

    pub fn is_enabled(&self) -> bool {
        matches!(bytes(self.node, "status"), None | Some(b"okay\0" | b"ok\0"))
    }

    /// A property as rows of numbers, each `widths` cells wide. A missing one has no rows.
    pub fn rows<const N: usize>(
        &self,
        name: &'static str,
        widths: [usize; N],
    ) -> Result<Vec<[u64; N]>, TreeError> {
        let mut rest = bytes(self.node, name).unwrap_or_default();
        let mut rows = Vec::new();
        while !rest.is_empty() {
            if rows.len() == MOST_ENTRIES {
                return Err(self.fault(name, "has more than 256 entries"));
            }
            let mut row = [0; N];
            for (number, width) in row.iter_mut().zip(widths) {
                let digits = rest
                    .split_off(..4 * width)
                    .ok_or_else(|| self.fault(name, "ends in the middle of an entry"))?;
                *number = digits
                    .iter()
                    .fold(0, |number, &byte| number << 8 | u64::from(byte));
            }
            rows.push(row);
        }
        Ok(rows)
    }

    /// The first number of a property.
    pub fn number(&self, name: &'static str, width: usize) -> Result<Option<u64>, TreeError> {
        Ok(self.rows(name, [width])?.first().map(|&[number]| number))
    }

    pub fn span<A: pcie::Address>(
        &self,
        name: &'static str,
        start: u64,
        size: u64,
    ) -> Result<Span<A>, TreeError> {
        match start.checked_add(size) {
            Some(_) => Ok(Span::at(start, Size(size))),
            None => Err(self.fault(name, "has an entry whose size overflows 64-bit addresses")),
        }
    }

    pub fn spans(
        &self,
        name: &'static str,
        widths: [usize; 2],
    ) -> Result<Vec<Span<CpuAddr>>, TreeError> {
        self.rows(name, widths)?
            .into_iter()
            .map(|[start, size]| self.span(name, start, size))
            .collect()
    }

    /// The cells in its children's addresses and sizes.
    pub fn widths(&self) -> Result<[usize; 2], TreeError> {
        let width = |name, default| match self.rows(name, [1])?[..] {
            [] => Ok(default),
            [[cells @ 0..=4]] => Ok((cells & 7) as usize),
            _ => Err(self.fault(name, "is not a number from 0 to 4")),
        };
        Ok([width("#address-cells", 2)?, width("#size-cells", 1)?])
    }
}
