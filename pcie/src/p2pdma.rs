//! What Linux 6.12's own peer-to-peer check would say, from `drivers/pci/p2pdma.c`.
//!
//! It ignores windows, enables and power states, and is stricter about ACS than the fabric is.

use serde::Serialize;

use crate::{Function, NoSuchFunction, PciAddress, Role, Topology};

const INTEL: u16 = 0x8086;
const AMD_CPU: u16 = 0x1022;
/// Linux's list of Intel host bridges that forward between any two of them.
const ANY_HOST_BRIDGE: [u16; 6] = [0x2030, 0x2031, 0x2032, 0x2033, 0x2020, 0x09a2];
/// The rest of its list: those that forward only below themselves.
const SAME_HOST_BRIDGE: [u16; 4] = [0x3c00, 0x3c01, 0x2f00, 0x2f01];

/// Linux's `pci_p2pdma_map_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum MapType {
    /// Allowed, by bus address.
    BusAddr,
    /// Allowed, through the host.
    ThruHostBridge,
    /// Refused.
    NotSupported,
    /// What was captured does not decide it.
    #[serde(rename = "unknown")]
    Unknown,
}

/// Linux's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Answer {
    /// How it would map the memory.
    pub map: MapType,
    /// The hops from both to the bridge that they share, if there is one.
    pub distance: Option<usize>,
    /// The reason.
    pub why: String,
}

/// Whether the CPU is AMD's family 17h or later, as far as a dump tells. From Zen on, the
/// functions at 00:18 are called a data fabric; before, they were called after their family.
fn infer_zen(topology: &Topology) -> Option<bool> {
    let hosts = || {
        let on_bus_0 = topology.functions().filter(|f| f.address.bus == 0);
        on_bus_0.filter(|f| f.address.domain == 0 && f.class >> 8 == 0x06)
    };
    let says = |words: &[&str]| hosts().any(|f| words.iter().any(|word| f.title.contains(word)));
    if says(&[
        "Data Fabric",
        "Family 17h",
        "Family 19h",
        "Dummy Host Bridge",
    ]) {
        Some(true)
    } else if says(&["K8", "Family 10h", "Family 12h", "Family 15h", "Family 16h"]) {
        Some(false)
    } else if hosts().any(|f| f.vendor == AMD_CPU) {
        None
    } else {
        Some(false)
    }
}

/// Whether the host bridge above the function `root` is on Linux's list.
fn is_listed(topology: &Topology, root: &Function, is_shared: bool) -> Option<bool> {
    let first = topology.on_bus_of(root).next()?;
    let is_at_zero = (first.address.device, first.address.function) == (0, 0);
    let is_on_list = ANY_HOST_BRIDGE.contains(&first.device)
        || (is_shared && SAME_HOST_BRIDGE.contains(&first.device));
    match (first.vendor, first.device) {
        (0, _) if !first.title.is_empty() => Some(false),
        (0, _) | (INTEL, 0) => None,
        (INTEL, _) if is_on_list && is_at_zero => Some(true),
        (INTEL, _) if is_on_list => first.role.map(|role| role == Role::RootPort),
        // Intel's bus 0 begins with 00.0, so a dump has left it out.
        (INTEL, _) if !is_at_zero && first.address.bus == 0 && !first.shown.parent => None,
        _ => Some(false),
    }
}

fn host_forwards(
    topology: &Topology,
    ends: [&Function; 2],
    is_zen: Option<bool>,
) -> (MapType, &'static str) {
    let roots = ends.map(|end| topology.root_of(end));
    let buses = roots.map(|root| root.map(|root| (root.address.domain, root.address.bus)));
    let listed = roots.map(|root| is_listed(topology, root?, buses[0] == buses[1]));
    let forwards = |why| (MapType::ThruHostBridge, why);
    match (is_zen.or_else(|| infer_zen(topology)), listed) {
        (Some(true), _) if is_zen.is_some() => forwards("the CPU is an AMD Zen"),
        (Some(true), _) => forwards("the host bridge is that of an AMD Zen"),
        (_, [Some(true), Some(true)]) => forwards("the host bridge is on Linux's list"),
        (Some(false), _) if listed.contains(&Some(false)) => (
            MapType::NotSupported,
            "the host bridge is not on Linux's list",
        ),
        _ => (
            MapType::Unknown,
            "the host bridge's id or the CPU's family could not be seen",
        ),
    }
}

/// The answer for `client` using memory of `provider`. `is_zen` says whether the CPU is AMD's
/// family 17h or later; without it, that is inferred from the host bridge.
pub fn check(
    topology: &Topology,
    client: PciAddress,
    provider: PciAddress,
    is_zen: Option<bool>,
) -> Result<Answer, NoSuchFunction> {
    let ends = [topology.get(provider)?, topology.get(client)?];
    let [a, b] = ends.map(|end| topology.chain(end));
    let common = a
        .iter()
        .enumerate()
        .find_map(|(hops, ours)| Some((hops, b.iter().position(|f| f.address == ours.address)?)));
    let distance = common.map(|(hops_a, hops_b)| hops_a + hops_b);
    let answer = |map, why| Ok(Answer { map, distance, why });
    let obstacle = if let Some((hops_a, hops_b)) = common {
        let mut both = a.iter().take(hops_a + 1).chain(b.iter().take(hops_b));
        let redirecting = both.clone().find(|f| f.acs.is_some_and(|a| a.redirects()));
        match (redirecting, both.find(|f| !f.shown.acs)) {
            (Some(port), _) => format!("{} has ACS redirection on", port.address),
            (None, Some(hidden)) => {
                let why = format!("the ACS controls of {} could not be seen", hidden.address);
                return answer(MapType::Unknown, why);
            }
            (None, None) => {
                let why = "they share a bridge, and nothing up to it redirects";
                return answer(MapType::BusAddr, why.into());
            }
        }
    } else {
        let roots = ends.map(|end| topology.root_of(end).map(|root| root.address));
        if client.domain == provider.domain && (roots.contains(&None) || roots[0] == roots[1]) {
            let why = "the bridges above them could not be seen";
            return answer(MapType::Unknown, why.into());
        }
        "they share no bridge".into()
    };
    let (map, host) = host_forwards(topology, ends, is_zen);
    answer(map, format!("{obstacle}, and {host}"))
}
