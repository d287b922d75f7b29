//! A controller's error registers.

use std::io;

use serde::Serialize;

use crate::registers::Registers;
use crate::soc::Pex;

const DETECT: u32 = 0xe00;
const CAPTURE_STATUS: u32 = 0xe20;
const CAPTURE: u32 = 0xe28;
/// Set whenever a scan looks at an empty slot.
const ICCA: u32 = 0x2_0000;

/// The bits of ERR_DR. The names are those of older QorIQ parts; the readings are ours.
const BITS: [(u32, &str); 20] = [
    (0x8000_0000, "ME: multiple errors"),
    (0x80_0000, "PCT: completion timeout"),
    (0x40_0000, "PAT: acknowledge timeout"),
    (0x20_0000, "PCAC: completer abort"),
    (0x10_0000, "PNM: an inbound request matched no window"),
    (0x8_0000, "CDNSC: unsuccessful completion with data"),
    (0x4_0000, "CRSNC: retry status outside configuration"),
    (
        ICCA,
        "ICCA: invalid configuration access, as after any scan",
    ),
    (0x1_0000, "IACA: invalid ATMU configuration access"),
    (0x8000, "CRST: retry threshold"),
    (0x4000, "MIS: message of invalid size"),
    (0x2000, "IOIS: I/O of invalid size"),
    (0x1000, "CIS: configuration of invalid size"),
    (0x800, "CIEP: poisoned configuration"),
    (0x400, "IOIEP: poisoned I/O"),
    (0x200, "OAC: an access crossed an outbound window's edge"),
    (0x100, "IOIA: invalid I/O address"),
    (0x80, "IMBA: invalid memory base address"),
    (0x40, "IIOBA: invalid I/O base address"),
    (0x20, "LDDE: link down"),
];

/// What the controller has latched. Reading clears nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Errors {
    /// ERR_DR.
    pub detected: u32,
    /// Its bits by name.
    pub names: Vec<&'static str>,
    /// ERR_CAP_STAT and ERR_CAP_R0 to R3, undecoded.
    pub captured: [u32; 5],
}

impl Errors {
    /// Reads them.
    pub fn read(ccsr: &impl Registers, pex: Pex) -> io::Result<Self> {
        let read = |offset| ccsr.read(pex.offset() + offset);
        let detected = read(DETECT)?;
        Ok(Self {
            detected,
            names: BITS
                .iter()
                .filter(|(bit, _)| detected & bit != 0)
                .map(|&(_, name)| name)
                .collect(),
            captured: [
                read(CAPTURE_STATUS)?,
                read(CAPTURE)?,
                read(CAPTURE + 4)?,
                read(CAPTURE + 8)?,
                read(CAPTURE + 12)?,
            ],
        })
    }

    /// Whether there is more than a scan leaves behind.
    pub fn are_notable(&self) -> bool {
        self.detected & 0x7fff_ffff & !ICCA != 0
    }
}
