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

/// The two leaves for double-bit errors have no names for their bits that would help a user.
const fn ram(mask: usize) -> Leaf {
    Leaf {
        name: "RAM status",
        summary_bit: RAM.ilog2(),
        status: mask + 4,
        mask,
        enable: u32::MAX,
        streaming: false,
        bits: &[],
    }
}

const LEAVES: [Leaf; 9] = [
    ram(0xe8),
    ram(0xf8),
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

/// Bits of the summary that no leaf above puts in words.
const SUMMARY_ONLY: [(u32, &str); 3] = [
    (RAM, "uncorrectable RAM error"),
    (0x3f << 9, "context command"),
    (1 << 15, "AXI bridge"),
];
/// All of the summary but bit 0, which is a RAM error that the card has corrected.
const HARMFUL: u32 = 0x1_fffe;
const RAM: u32 = 1 << 1;
/// The errors after which a transfer may end well, with wrong data. Those of the ST C2H engine
/// include its own RAMs'.
pub const SPOILING: u32 = RAM | 1 << 8;

/// What the error registers held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    found: Vec<String>,
    remedy: Option<&'static str>,
}

impl Faults {
    /// Whether they held nothing.
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub(crate) fn remedy(&self) -> &'static str {
        self.remedy.unwrap_or("check the design and its addresses")
    }

    /// Adds packets that the QDMA has dropped, which it does not take for an error.
    pub(crate) fn with_dropped(mut self, packets: u32) -> Self {
        if packets > 0 {
            self.found
                .push(format!("packets dropped for want of a buffer: {packets}"));
            self.remedy.get_or_insert(
                "have the design wait for descriptor credits (tm_dsc_sts), or raise stream.slots",
            );
        }
        self
    }

    pub(crate) fn enable(bar: &dyn RegisterAccess, streaming: bool) -> Result<(), OutOfRange> {
        for leaf in leaves(streaming) {
            bar.write(leaf.mask, leaf.enable)?;
        }
        bar.write(registers::ERROR_SUMMARY_MASK, HARMFUL)
    }

    /// Reads the registers and clears them, leaves first. [`SPOILING`] stays in the summary, so
    /// that whoever holds a spoilt frame still finds it.
    pub(crate) fn take(bar: &dyn RegisterAccess, streaming: bool) -> Result<Self, OutOfRange> {
        let summary = bar.read(registers::ERROR_SUMMARY)?;
        if summary == u32::MAX {
            return Ok(Self {
                found: vec!["the FPGA no longer answers".to_owned()],
                remedy: Some("check its link"),
            });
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
        bar.write(registers::ERROR_SUMMARY, summary & !SPOILING)?;
        let remedy = "start again, and reload the FPGA if it comes back";
        Ok(Self {
            found,
            remedy: (summary & RAM != 0).then_some(remedy),
        })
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
            f.write_str(&self.found.join("; "))
        }
    }
}
