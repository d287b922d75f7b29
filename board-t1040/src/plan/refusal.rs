//! Why there is no plan, and the nearest request that has one.

use itertools::{Itertools, chain};
use pcie::Size;
use serde::Serialize;

use super::keys::Change;
use super::request::Request;
use crate::atmu::Space;
use crate::check::SMALLEST_VRAM_BAR;
use crate::linux::bridges::space_of;

/// The limit that stops a request, in the order in which the planner meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// No board could have this value.
    Value,
    /// The base tree cannot be planned for.
    Tree,
    /// BARs that must lie below 4 GiB do not fit there.
    LowBusSpace,
    /// The prefetchable BARs do not fit the CPU's free addresses.
    CpuSpace,
    /// There are too few LAWs.
    Laws,
    /// A device cannot drive an address that it needs.
    Reach,
    /// The controllers would disagree on the DMA offset.
    DmaOffset,
    /// There is too little RAM, or the place asked for is taken.
    Ram,
    /// The pool cannot be one inbound window there.
    InboundWindow,
}

/// No plan.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("{key}: {message}{}", self.fix().map(|fix| format!("; {fix}")).unwrap_or_default())]
pub struct Refusal {
    /// The limit that stops it.
    pub limit: Limit,
    /// The configuration's key that is most to blame.
    pub key: String,
    /// The cause.
    pub message: String,
    /// What the nearest request that fits has otherwise.
    pub changes: Vec<Change>,
    /// That request. Inside the planner it is only one step nearer, until it is known to fit.
    #[serde(skip)]
    pub nearest: Option<Box<Request>>,
}

impl Refusal {
    pub(super) fn new(limit: Limit, key: &str, message: impl Into<String>) -> Self {
        Self {
            limit,
            key: key.to_owned(),
            message: message.into(),
            changes: Vec::new(),
            nearest: None,
        }
    }

    pub(super) fn repaired(mut self, request: &Request, repair: impl FnOnce(&mut Request)) -> Self {
        repair(self.nearest.insert(Box::new(request.clone())));
        self
    }

    /// Blames the largest BAR in `spaces` that can be smaller, and halves it.
    pub(super) fn of_largest_bar(
        limit: Limit,
        message: &str,
        request: &Request,
        spaces: &[Space],
    ) -> Self {
        let mut next = request.clone();
        let mut sizes: Vec<(String, &mut Size)> = Vec::new();
        if spaces.contains(&Space::Prefetchable) && request.vram_bar > SMALLEST_VRAM_BAR {
            sizes.push(("gpu.vram_bar".into(), &mut next.vram_bar));
        }
        let devices = next.devices.iter_mut().map(|device| &mut device.bars);
        let lists = chain([&mut next.switch_bars, &mut next.fpga.bars], devices);
        for (key, bars) in bar_keys().zip(lists) {
            let shrinkable = bars
                .iter_mut()
                .filter(|bar| spaces.contains(&space_of(**bar)) && bar.size > Size::mib(1));
            sizes.extend(shrinkable.map(|bar| (key.clone(), &mut bar.size)));
        }
        let Some((key, size)) = sizes.into_iter().max_by_key(|(_, size)| **size) else {
            return Self::new(limit, "board.controller", message);
        };
        size.0 /= 2;
        Self::new(limit, &key, message).repaired(request, |it| *it = next)
    }

    /// Names the request that was found to fit, if any.
    pub(super) fn settled(mut self, asked: &Request, nearest: Option<Box<Request>>) -> Self {
        if let Some(nearest) = &nearest {
            let old = settings(asked);
            self.changes = settings(nearest);
            self.changes.retain(|new| !old.contains(new));
        }
        Self { nearest, ..self }
    }

    /// Whether the input itself is at fault, rather than the board too small for it.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.limit, Limit::Value | Limit::Tree)
    }

    /// The nearest request that fits, in words.
    pub fn fix(&self) -> Option<String> {
        self.nearest.as_ref()?;
        let changes = self.changes.iter().join(" and ");
        Some(format!("the nearest request that fits has {changes}"))
    }
}

fn bar_keys() -> impl Iterator<Item = String> {
    let devices = (0..).map(|index| format!("device.{index}.bars"));
    chain(["switch.bars".into(), "fpga.bars".into()], devices)
}

/// With the one key of `[stream]` that a repair may change.
fn settings(request: &Request) -> Vec<Change> {
    let route = match request.fpga_reaches_vram {
        true => "direct-push",
        false => "direct-pull",
    };
    let route = Change {
        key: "stream.route".into(),
        value: format!("{route:?}"),
    };
    chain(request.keys(), [route]).collect()
}
