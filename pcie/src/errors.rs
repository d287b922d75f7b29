//! The bits of Advanced Error Reporting that say something about a route.

use crate::Function;

/// One bit of an error status register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ErrorBit {
    /// Its number.
    pub number: u8,
    /// What lspci and Linux call it.
    pub name: &'static str,
    /// What it is.
    pub meaning: &'static str,
    /// Where to look.
    pub suspect: &'static str,
}

const SIGNAL: &str = "the link's signal: connectors, riser and clock";
const PAYLOAD: &str = "payload sizes";
const ADDRESS: &str = "the addresses in use, the windows and the enables";

const fn bit(
    number: u8,
    name: &'static str,
    meaning: &'static str,
    suspect: &'static str,
) -> ErrorBit {
    ErrorBit {
        number,
        name,
        meaning,
        suspect,
    }
}

/// Unsupported requests are left out: enumeration leaves that bit set on healthy systems.
pub(crate) const UNCORRECTABLE: [ErrorBit; 9] = [
    bit(4, "DLP", "a link protocol error", SIGNAL),
    bit(5, "SDES", "a link that went down", SIGNAL),
    bit(12, "TLP", "a poisoned packet", "the sender's memory"),
    bit(14, "CmpltTO", "a read that was never answered", ADDRESS),
    bit(15, "CmpltAbrt", "a request that it aborted", ADDRESS),
    bit(17, "RxOF", "a receiver overflow", PAYLOAD),
    bit(18, "MalfTLP", "a malformed packet", PAYLOAD),
    bit(19, "ECRC", "a packet with a wrong CRC", SIGNAL),
    bit(21, "ACSViol", "an ACS violation", "its ACS controls"),
];

/// So are advisory errors.
pub(crate) const CORRECTABLE: [ErrorBit; 5] = [
    bit(0, "RxErr", "a receiver error", SIGNAL),
    bit(6, "BadTLP", "a damaged packet", SIGNAL),
    bit(7, "BadDLLP", "a damaged link packet", SIGNAL),
    bit(8, "Rollover", "repeated replays", SIGNAL),
    bit(12, "Timeout", "a replay timeout", SIGNAL),
];

impl ErrorBit {
    /// Whether a packet was lost or spoiled, and not sent again.
    pub fn is_uncorrectable(&self) -> bool {
        UNCORRECTABLE.contains(self)
    }
}

impl Function {
    /// The errors that it has recorded since they were last cleared, the uncorrectable first.
    pub fn recorded_errors(&self) -> Vec<ErrorBit> {
        let set = |status: u32| move |bit: &ErrorBit| status >> bit.number & 1 == 1;
        let grave = UNCORRECTABLE.into_iter().filter(set(self.uncorrectable));
        let mild = CORRECTABLE.into_iter().filter(set(self.correctable));
        grave.chain(mild).collect()
    }
}
