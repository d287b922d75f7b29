//! What can stand in a request's way.

use derive_more::Display;
use serde::Serialize;

use crate::PciAddress;

/// What the fabric does with a request. Of two that apply, the earlier is the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Verdict {
    /// It does not arrive.
    Blocked,
    /// The two share no switch, so it is up to the host.
    ViaHost,
    /// ACS sends it to the host.
    Redirected,
    /// What was captured does not decide it.
    Unknown,
    /// It arrives without meeting the host.
    Direct,
}

/// Something about one function that keeps a route from being known as direct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Its configuration space reads as all ones.
    Silent,
    /// It is in this power state.
    Asleep(u8),
    /// It may not send requests upstream.
    BusMasterOff,
    /// It answers to no memory address.
    MemoryOff,
    /// Its BARs no longer hold their addresses.
    BarsLost,
    /// The target has no such memory BAR.
    NoBar,
    /// The target's BAR has no address.
    BarUnassigned,
    /// A bridge above the target does not forward the BAR.
    OutsideWindow,
    /// A bridge above only the requester takes the BAR's address for its own.
    WrongWindow,
    /// The egress vector forbids the target's port.
    EgressBlocked,
    /// The two share no switch.
    NoCommonSwitch,
    /// ACS sends the request upstream.
    RequestRedirect,
    /// ACS sends the completion upstream.
    CompletionRedirect,
    /// The two are functions of one device.
    SameDevice,
    /// The request would have to turn inside a device that is no switch.
    TurnsInsideDevice,
    /// One of the two is a bridge above the other.
    AboveTheOther,
    /// The BAR is shown at its CPU address, and the window perhaps is not.
    AddressSpaces,
    /// This was not captured.
    NotShown(&'static str),
}

impl Cause {
    /// What it makes of a route.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Silent
            | Self::Asleep(_)
            | Self::BusMasterOff
            | Self::MemoryOff
            | Self::BarsLost
            | Self::NoBar
            | Self::BarUnassigned
            | Self::OutsideWindow
            | Self::WrongWindow
            | Self::EgressBlocked => Verdict::Blocked,
            Self::NoCommonSwitch => Verdict::ViaHost,
            Self::RequestRedirect | Self::CompletionRedirect => Verdict::Redirected,
            Self::SameDevice
            | Self::TurnsInsideDevice
            | Self::AboveTheOther
            | Self::AddressSpaces
            | Self::NotShown(_) => Verdict::Unknown,
        }
    }

    /// A clause about the function `at`.
    pub fn describe(self, at: PciAddress) -> String {
        match self {
            Self::Silent => format!("{at} does not answer: its registers read as all ones"),
            Self::Asleep(state) => format!("{at} is asleep, in power state D{state}"),
            Self::BusMasterOff => format!("{at} has bus mastering off"),
            Self::MemoryOff => format!("{at} has memory decoding off"),
            Self::BarsLost => {
                format!("{at} has lost the addresses of its BARs, as after loading a bitstream")
            }
            Self::NoBar => format!("{at} has no memory BAR to aim at"),
            Self::BarUnassigned => format!("the BAR of {at} has no address"),
            Self::OutsideWindow => format!("no window of {at} holds the target's BAR"),
            Self::WrongWindow => {
                format!("a window of {at} holds the target's BAR, so it never passes that upstream")
            }
            Self::EgressBlocked => format!("ACS egress control on {at} forbids the target's port"),
            Self::NoCommonSwitch => {
                "the two share no switch, and no register says whether the host forwards".into()
            }
            Self::RequestRedirect => format!("ACS on {at} redirects peer requests to the host"),
            Self::CompletionRedirect => {
                format!("ACS on {at} redirects the completions of peer reads to the host")
            }
            Self::SameDevice => {
                format!("{at} and the target are one device, whose inside cannot be seen")
            }
            Self::TurnsInsideDevice => {
                format!("the request has to turn inside the device of {at}, which cannot be seen")
            }
            Self::AboveTheOther => format!("{at} is a bridge above the other, not its peer"),
            Self::AddressSpaces => format!(
                "the target's BAR is shown at its CPU address, which cannot be compared with the windows of {at}"
            ),
            Self::NotShown(what) => format!("the {what} of {at} could not be seen"),
        }
    }
}
