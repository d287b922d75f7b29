//! Why there is no plan, and the nearest request that has one.

use std::fmt;

use pcie::{Bar, Size};
use serde::Serialize;

use super::Request;
use crate::atmu::Space;
use crate::linux::bridges::space_of;

/// The limit that stops a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

/// One key of the nearest request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The key in the configuration.
    pub key: String,
    /// Its new value, in TOML.
    pub value: String,
}

/// No plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Refusal {
    /// The limit that stops it.
    pub limit: Limit,
    /// The configuration's key that is most to blame.
    pub key: String,
    /// The cause.
    pub message: String,
    /// What the nearest request that fits has otherwise.
    pub changes: Vec<Change>,
    /// That request.
    #[serde(skip)]
    pub nearest: Option<Box<Request>>,
}

/// A limit that one attempt ran into, and a request that is one step further from it.
pub(super) struct Fault {
    pub limit: Limit,
    pub key: String,
    pub message: String,
    pub next: Option<Box<Request>>,
}

impl Fault {
    pub fn new(limit: Limit, key: &str, message: String) -> Self {
        Self {
            limit,
            key: key.to_owned(),
            message,
            next: None,
        }
    }

    pub fn repaired(self, next: Request) -> Self {
        Self {
            next: Some(Box::new(next)),
            ..self
        }
    }

    /// Blames the largest BAR in `spaces` that can be smaller, and halves it.
    pub fn of_largest_bar(
        limit: Limit,
        message: String,
        request: &Request,
        spaces: &[Space],
    ) -> Self {
        let mut next = request.clone();
        let mut sizes: Vec<(String, &mut Size)> = Vec::new();
        if spaces.contains(&Space::Prefetchable) && request.vram_bar > Size::mib(256) {
            sizes.push(("gpu.vram_bar".into(), &mut next.vram_bar));
        }
        let devices = next.devices.iter_mut().map(|device| &mut device.bars);
        for (key, bars) in bar_keys().zip(
            [&mut next.switch_bars, &mut next.fpga.bars]
                .into_iter()
                .chain(devices),
        ) {
            let shrinkable = bars
                .iter_mut()
                .filter(|bar| spaces.contains(&space_of(**bar)) && bar.size > Size::mib(1));
            sizes.extend(shrinkable.map(|bar| (key.clone(), &mut bar.size)));
        }
        let Some((key, size)) = sizes.into_iter().max_by_key(|(_, size)| **size) else {
            return Self::new(limit, "board.controller", message);
        };
        size.0 /= 2;
        Self::new(limit, &key, message).repaired(next)
    }

    pub fn into_refusal(self, asked: &Request, nearest: Option<Request>) -> Refusal {
        let differing = |nearest: &Request| {
            let pairs = settings(asked).into_iter().zip(settings(nearest));
            pairs
                .filter(|(old, new)| old != new)
                .map(|(_, new)| new)
                .collect()
        };
        Refusal {
            limit: self.limit,
            key: self.key,
            message: self.message,
            changes: nearest.as_ref().map(differing).unwrap_or_default(),
            nearest: nearest.map(Box::new),
        }
    }
}

fn bar_keys() -> impl Iterator<Item = String> {
    let devices = (0..).map(|index| format!("device.{index}.bars"));
    ["switch.bars".to_owned(), "fpga.bars".to_owned()]
        .into_iter()
        .chain(devices)
}

/// Every key that a repair may change.
fn settings(request: &Request) -> Vec<Change> {
    let change = |key: &str, value: Option<String>| Change {
        key: key.to_owned(),
        value: value.map_or("(left out)".into(), |text| format!("{text:?}")),
    };
    let mut settings = vec![
        change("board.ram", Some(request.ram.to_string())),
        change("pool.size", Some(request.pool_size.to_string())),
        change(
            "pool.address",
            request.pool_address.map(|at| at.to_string()),
        ),
        change(
            "pool.bus_address",
            request.pool_bus_address.map(|at| at.to_string()),
        ),
        change("gpu.vram_bar", Some(request.vram_bar.to_string())),
        change(
            "stream.route",
            Some(
                if request.fpga_reaches_vram {
                    "direct-push"
                } else {
                    "direct-pull"
                }
                .into(),
            ),
        ),
    ];
    let devices = request.devices.iter().map(|device| &device.bars);
    let lists = bar_keys().zip(
        [&request.switch_bars, &request.fpga.bars]
            .into_iter()
            .chain(devices),
    );
    settings.extend(lists.map(|(key, bars)| Change {
        key,
        value: format!("{:?}", Vec::from_iter(bars.iter().map(Bar::to_string))),
    }));
    settings
}

impl Refusal {
    /// Whether the input itself is at fault, rather than the board too small for it.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.limit, Limit::Value | Limit::Tree)
    }

    /// The nearest request that fits, in words.
    pub fn fix(&self) -> Option<String> {
        let changes: Vec<_> = self
            .changes
            .iter()
            .map(|change| format!("{} = {}", change.key, change.value))
            .collect();
        self.nearest.as_ref().map(|_| {
            format!(
                "the nearest request that fits has {}",
                changes.join(" and ")
            )
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.message)?;
        self.fix().map_or(Ok(()), |fix| write!(f, "; {fix}"))
    }
}

impl std::error::Error for Refusal {}
