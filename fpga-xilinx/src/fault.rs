//! The error registers, in words.

use std::fmt;

use pcie::OutOfRange;

use crate::registers::{self, RegisterAccess};

/// A register that explains one bit of the summary.
struct Leaf {
    name: &'static str,
    summary_bit: u32,
    status: usize,
    mask: usize,
    /// The errors that the mask can enable.
    enable: u32,
    /// Absent from a design without streaming engines.
    streaming: bool,
    bits: &'static [(u32, &'static str)],
}

const LEAVES: [Leaf; 7] = [
    Leaf {
        name: "descriptor fetch",
        summary_bit: 2,
        status: 0x254,
        mask: 0x258,
        enable: 0x01f9_037e,
        streaming: false,
        bits: &[
            (1, "poisoned"),
            (2, "the host refused the ring's address"),
            (3, "wrong byte count"),
            (4, "wrong parameter"),
            (5, "wrong address"),
            (6, "unexpected tag"),
            (8, "function reset"),
            (9, "timeout"),
            (16, "poisoned data"),
            (20, "DMA error"),
            (21, "invalid index"),
        ],
    },
    Leaf {
        name: "register access",
        summary_bit: 3,
        status: 0x264,
        mask: 0x268,
        enable: 0xb3,
        streaming: false,
        bits: &[
            (0, "no such register"),
            (3, "timeout"),
            (4, "no such doorbell"),
            (5, "queue outside the function map"),
            (7, "doorbell timeout"),
        ],
    },
    Leaf {
        name: "MM H2C engine",
        summary_bit: 4,
        status: 0x1258,
        mask: 0x1254,
        enable: 0x3041_013e,
        streaming: false,
        bits: &[],
    },
    Leaf {
        name: "MM C2H engine",
        summary_bit: 6,
        status: 0x1058,
        mask: 0x1054,
        enable: 0x7000_0003,
        streaming: false,
        bits: &[],
    },
    Leaf {
        name: "ST C2H engine",
        summary_bit: 8,
        status: 0xaf0,
        mask: 0xaf4,
        enable: 0x3_f6df,
        streaming: true,
        bits: &[
            (0, "wrong count of empty bytes"),
            (1, "wrong packet length"),
            (3, "queue mismatch"),
            (4, "descriptor error"),
            (12, "invalid completion queue"),
            (13, "completion ring full"),
            (14, "bad completion index"),
        ],
    },
    Leaf {
        name: "ST C2H engine, fatal",
        summary_bit: 8,
        status: 0xaf8,
        mask: 0xafc,
        enable: 0x1f_df1b,
        streaming: true,
        bits: &[],
    },
    Leaf {
        name: "ST H2C engine",
        summary_bit: 16,
        status: 0xe00,
        mask: 0xe04,
        enable: 0x3f,
        streaming: true,
        bits: &[(0, "empty descriptor")],
    },
];

/// Bits of the summary that have no leaf above.
const SUMMARY_ONLY: [(u32, &str); 3] = [
    (1 << 1, "uncorrectable RAM error"),
    (0x3f << 9, "context command"),
    (1 << 15, "AXI bridge"),
];
/// All of the summary but bit 0, which is a RAM error that the card has corrected.
const HARMFUL: u32 = 0x1_fffe;

/// What the error registers held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults(Vec<String>);

impl Faults {
    /// Whether they held nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn enable(bar: &dyn RegisterAccess, streaming: bool) -> Result<(), OutOfRange> {
        for leaf in leaves(streaming) {
            bar.write(leaf.mask, leaf.enable)?;
        }
        bar.write(registers::ERROR_SUMMARY_MASK, HARMFUL)
    }

    /// Reads the registers and clears them, leaves first.
    pub(crate) fn take(bar: &dyn RegisterAccess, streaming: bool) -> Result<Self, OutOfRange> {
        let summary = bar.read(registers::ERROR_SUMMARY)?;
        if summary == u32::MAX {
            return Ok(Self(vec!["the FPGA no longer answers".to_owned()]));
        }
        let mut found = Vec::new();
        for leaf in leaves(streaming).filter(|leaf| summary >> leaf.summary_bit & 1 != 0) {
            let status = bar.read(leaf.status)?;
            bar.write(leaf.status, status)?;
            if status != 0 {
                found.push(leaf.describe(status));
            }
        }
        let others = SUMMARY_ONLY.iter().filter(|(bits, _)| summary & bits != 0);
        found.extend(others.map(|(_, name)| (*name).to_owned()));
        if summary & HARMFUL != 0 {
            found.push(format!("summary {summary:#x}"));
        }
        bar.write(registers::ERROR_SUMMARY, summary)?;
        Ok(Self(found))
    }
}

fn leaves(streaming: bool) -> impl Iterator<Item = &'static Leaf> {
    LEAVES
        .iter()
        .filter(move |leaf| streaming || !leaf.streaming)
}

impl Leaf {
    fn describe(&self, status: u32) -> String {
        let set = self.bits.iter().filter(|(bit, _)| status >> bit & 1 != 0);
        set.fold(format!("{} {status:#x}", self.name), |text, (_, what)| {
            format!("{text}, {what}")
        })
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            f.write_str("the error registers are clear")
        } else {
            f.write_str(&self.0.join("; "))
        }
    }
}
