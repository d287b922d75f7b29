//! Which two functions to trace between.

use itertools::Itertools;
use pcie::{Function, PciAddress, PciAddressError, Role, Topology};

const AUDIO: u16 = 0x0403;

/// `from` writes to a BAR of `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The requester.
    pub from: PciAddress,
    /// The target.
    pub to: PciAddress,
    /// The number of the BAR, or else its main one.
    pub bar: Option<u8>,
}

/// Names that do not give a pair.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum PairError {
    #[error(transparent)]
    Address(#[from] PciAddressError),
    #[error("there is no function {0}; leave out --from and --to for a list")]
    Absent(String),
    #[error("{0} is in more than one domain; write it in full, like {1}")]
    Ambiguous(String, PciAddress),
    #[error("--from and --to are both {0}; name two functions")]
    Same(PciAddress),
    #[error("{0} has no memory BAR {1}; `lspci -vv -s {0}` shows its regions")]
    NoBar(PciAddress, u8),
    #[error("the BARs of {0} are not numbered here; leave out --bar, or capture with `lspci -vv`")]
    Unnumbered(PciAddress),
}

/// A name may lack its domain where that leaves no doubt, or be a path of `lspci -PP`.
fn find(topology: &Topology, name: &str) -> Result<PciAddress, PairError> {
    let first = name.split('/').next().unwrap_or(name);
    let domain = first.parse::<PciAddress>()?.domain;
    let last: PciAddress = name.rsplit('/').next().unwrap_or(name).parse()?;
    let wanted = PciAddress { domain, ..last };
    if topology.get(wanted).is_ok() {
        return Ok(wanted);
    }
    let has_domain = first.matches(':').count() == 2;
    let addresses = topology.functions().map(|function| function.address);
    let mut elsewhere =
        addresses.filter(|&at| !has_domain && PciAddress { domain, ..at } == wanted);
    match (elsewhere.next(), elsewhere.next()) {
        (Some(only), None) => Ok(only),
        (Some(one), Some(_)) => Err(PairError::Ambiguous(name.into(), one)),
        (None, _) => Err(PairError::Absent(name.into())),
    }
}

/// The endpoints that are not part of the host, each device's first function only.
pub fn candidates(topology: &Topology) -> Vec<&Function> {
    let is_card = |function: &&Function| {
        let is_lost = function.is_silent;
        let is_bridge = function.bridge.is_some() || function.class >> 8 == 0x06;
        function.address.function == 0
            && (is_lost || !is_bridge)
            && !topology.is_on_root_bus(function)
    };
    let is_listed = |function: &&Function| function.vendor != 0 || !function.title.is_empty();
    let cards = topology.functions().filter(is_card);
    cards.filter(is_listed).collect()
}

/// A server's console is a display too, but on a conventional bus.
fn is_gpu(function: &Function) -> bool {
    function.is_display() && function.role != Some(Role::Conventional)
}

/// The classes that FPGA designs and frame grabbers declare: video, memory, serial, coprocessor,
/// acquisition, accelerator and unassigned.
fn is_data_source(function: &Function) -> bool {
    let is_such = matches!(function.class, 0x0400 | 0x0480 | 0x0700 | 0x0b40)
        || matches!(function.class >> 8, 0x05 | 0x11 | 0x12 | 0xff);
    is_such && function.role != Some(Role::Conventional)
}

impl Pair {
    /// The pair that a user named.
    pub fn named(
        topology: &Topology,
        from: &str,
        to: &str,
        bar: Option<u8>,
    ) -> Result<Self, PairError> {
        let (from, to) = (find(topology, from)?, find(topology, to)?);
        if from == to {
            return Err(PairError::Same(from));
        }
        if let Some((number, target)) = bar.zip(topology.get(to).ok()) {
            if !target.shown.bar_numbers {
                return Err(PairError::Unnumbered(to));
            }
            if target.memory_bars().all(|bar| bar.number != number) {
                return Err(PairError::NoBar(to, number));
            }
        }
        Ok(Self { from, to, bar })
    }

    /// A data source and a GPU, if only one pair suggests itself.
    pub fn obvious(topology: &Topology) -> Option<Self> {
        let cards = candidates(topology);
        let root = |card| topology.root_of(card).map(|root| root.address);
        let rooted: Vec<_> = cards.iter().map(|&card| (card, root(card))).collect();
        let gpus = || rooted.iter().filter(|(card, _)| is_gpu(card));
        let beside_a_gpu = |wanted: fn(&Function) -> bool| {
            let sources = rooted.iter().filter(|(card, _)| wanted(card));
            let pairs = sources.cartesian_product(gpus());
            let beside = pairs.filter(|(source, gpu)| source.1.is_some() && source.1 == gpu.1);
            beside.exactly_one().ok()
        };
        let sources = rooted.iter().filter(|(card, _)| is_data_source(card));
        let (from, to) = beside_a_gpu(is_data_source)
            .or_else(|| sources.exactly_one().ok().zip(gpus().exactly_one().ok()))
            .or_else(|| beside_a_gpu(|card| !card.is_display() && card.class != AUDIO))?;
        Some(Self {
            from: from.0.address,
            to: to.0.address,
            bar: None,
        })
    }
}
