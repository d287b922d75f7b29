//! What to do about each thing that stands in a route's way.

use board_t1040::Finding;
use itertools::Itertools;
use pcie::{Cause, PciAddress, Verdict};

use super::routes::{Routes, Source};

pub(super) const CAPTURE: &str = "capture it all, as root, with `lspci -Dvvnn -xxxx`";
pub(super) const MAKE_ROOM: &str = "on a QorIQ board, `peerlane plan` makes room and `peerlane apply` assigns it; elsewhere, enable 64-bit decoding in the firmware or boot with pci=realloc";
pub(super) const MATCH_PAYLOADS: &str =
    "boot with pci=pcie_bus_safe, or set switch.match_payload for `peerlane apply`";
pub(super) const REVIVE: &str = "check its power and link; after loading a bitstream, remove it and rescan, as `peerlane fpga detach` and `attach` do";

impl Source {
    /// How to see what was not shown.
    pub(super) fn to_see_more(self) -> &'static str {
        match self {
            Self::Live => "run `sudo peerlane doctor`: only root may read past the first 64 bytes",
            Self::Dump => CAPTURE,
        }
    }
}

pub(super) fn stop_redirecting(ports: &[PciAddress]) -> String {
    format!(
        "boot with 'pci=disable_acs_redir={}', or set switch.clear_redirect for `peerlane apply`; an IOMMU then no longer separates the cards below",
        ports.iter().join(";")
    )
}

/// `turn` is the two ports between which a request turns.
pub(super) fn fix(
    at: PciAddress,
    cause: Cause,
    turn: Option<[PciAddress; 2]>,
    source: Source,
) -> String {
    match cause {
        Cause::Silent => REVIVE.into(),
        Cause::BarsLost => format!(
            "remove it and rescan: `echo 1 > /sys/bus/pci/devices/{at}/remove; echo 1 > /sys/bus/pci/rescan`; with Peerlane, load a bitstream between `peerlane fpga detach` and `attach`"
        ),
        Cause::Asleep(_) => {
            format!("wake it: `echo on > /sys/bus/pci/devices/{at}/power/control`")
        }
        Cause::BusMasterOff | Cause::MemoryOff => format!(
            "this is a state and no fault of the topology: a driver turns it on when it starts the device, so load one; `lspci -k -s {at}` shows what is bound. If one is, the card was reset or reloaded: remove it and rescan"
        ),
        Cause::NoBar => "swap --from and --to, or give the design a memory BAR".into(),
        Cause::BarUnassigned | Cause::OutsideWindow | Cause::WrongWindow => MAKE_ROOM.into(),
        Cause::EgressBlocked | Cause::RequestRedirect | Cause::CompletionRedirect => {
            stop_redirecting(&turn.unwrap_or([at, at]))
        }
        Cause::NoCommonSwitch => {
            "put both cards below one switch, or go through RAM; clearing ACS does not help".into()
        }
        Cause::SameDevice | Cause::TurnsInsideDevice => {
            "ask the device's maker; no register says whether it forwards".into()
        }
        Cause::AboveTheOther => "name two endpoints with --from and --to".into(),
        Cause::AddressSpaces | Cause::NotShown(_) => source.to_see_more().into(),
    }
}

pub(super) fn of_routes(routes: &Routes, source: Source) -> Vec<Finding> {
    let asked = &routes.write.route;
    let is_unknown = |cause: Cause| cause.verdict() == Verdict::Unknown;
    let mut findings = Vec::new();
    for (index, &(at, cause)) in asked.causes.iter().enumerate() {
        let (message, fix) = (cause.describe(at), fix(at, cause, asked.turn, source));
        if cause == Cause::BarUnassigned {
            // The survey names each such BAR.
        } else if !is_unknown(cause) {
            findings.push(Finding::error(message, fix));
        } else if index == 0 {
            // One capture answers all the rest.
            findings.push(Finding::warning(message, fix));
        }
    }
    if let Some(mismatch) = asked.payload_mismatch.filter(|_| asked.turn.is_some()) {
        findings.push(Finding::error(mismatch.to_string(), MATCH_PAYLOADS));
    } else if let Some(mismatch) = asked.payload_mismatch {
        findings.push(Finding::warning(
            format!("{mismatch}, which matters if the host forwards packets whole"),
            "boot with pci=pcie_bus_peer2peer, which sets 128 bytes everywhere",
        ));
    }
    for other in &routes.others {
        let Some(&(at, cause)) = other.route.causes.first() else {
            continue;
        };
        let message = cause.describe(at);
        let is_new = findings.iter().all(|said| said.message != message);
        if is_new && matches!(cause.verdict(), Verdict::Blocked | Verdict::Redirected) {
            findings.push(Finding::warning(
                message,
                fix(at, cause, asked.turn, source),
            ));
        }
    }
    findings
}
