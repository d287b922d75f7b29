//! Payload sizes along a path, and the rate that they and its links allow.

use std::cmp::Reverse;
use std::fmt;

use crate::{Function, PciAddress, Role};

/// Two functions on one path that are set to different payload sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PayloadMismatch {
    /// The one with the smallest.
    pub narrow: PciAddress,
    /// Its setting, in bytes.
    pub narrow_payload: u16,
    /// The most that it supports.
    pub narrow_supports: u16,
    /// The nearest one with the largest.
    pub wide: PciAddress,
    /// Its setting.
    pub wide_payload: u16,
}

impl PayloadMismatch {
    /// The widest disagreement among these functions.
    pub fn among(functions: &[&Function]) -> Option<Self> {
        let numbered = functions.iter().enumerate();
        let shown = numbered.filter_map(|(index, f)| Some((index, f.address, f.express?)));
        let (place, narrow, least) = shown.clone().min_by_key(|(.., e)| e.payload())?;
        let (_, wide, most) =
            shown.min_by_key(|(index, _, e)| (Reverse(e.payload()), index.abs_diff(place)))?;
        (least.payload() < most.payload()).then_some(Self {
            narrow,
            narrow_payload: least.payload(),
            narrow_supports: least.largest_payload,
            wide,
            wide_payload: most.payload(),
        })
    }
}

impl fmt::Display for PayloadMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, bytes) = if self.narrow_supports < self.wide_payload {
            ("supports only", self.narrow_supports)
        } else {
            ("is set to", self.narrow_payload)
        };
        write!(
            f,
            "{} {verb} payloads of {bytes} bytes, and {} is set to {}",
            self.narrow, self.wide, self.wide_payload
        )
    }
}

/// The slowest link at the smallest payload size, if every one of them is shown.
pub(super) fn ceiling(path: &[&Function]) -> Option<u64> {
    let linked = path.iter().filter(|f| f.role != Some(Role::Integrated));
    let all: Vec<_> = linked.map(|f| f.express).collect::<Option<_>>()?;
    let payload = all.iter().map(|express| express.payload()).min()?;
    let rates = all.iter().map(|e| Some(e.link?.payload_rate(payload)));
    rates.min().flatten()
}
