//! A QDMA's error registers.

use pcie::OutOfRange;

use super::registers;
use crate::bar::RegisterAccess;
use crate::fault::{Faults, describe};
use crate::variant::Variant;

/// A register that explains one bit of the summary.
#[derive(Clone, Copy)]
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

/// What QDMA 3.x has in place of a leaf. It numbers some bits differently, and has one leaf for its RAMs.
fn of_qdma3(leaf: Leaf) -> Option<Leaf> {
    let with = |enable, bits| Leaf {
        enable,
        bits,
        ..leaf
    };
    Some(match leaf.mask {
        0xe8 => return None,
        0xf8 => with(0xffff_ff11, leaf.bits),
        0x258 => with(
            0x01f9_023f,
            &[
                (0, "poisoned"),
                (1, "the host refused the ring's address"),
                (9, "timeout"),
                (20, "DMA error"),
                (21, "invalid index"),
            ],
        ),
        0x268 => with(0xf, &[(0, "no such register"), (3, "timeout")]),
        0xaf4 => with(0xfedb, leaf.bits),
        0xafc => with(0x7_df1b, leaf.bits),
        0xe04 => Leaf {
            summary_bit: 11,
            ..with(0x1f, leaf.bits)
        },
        _ => leaf,
    })
}

/// Those of one QDMA.
pub struct ErrorRegisters {
    leaves: Vec<Leaf>,
    summary_only: &'static [(u32, &'static str)],
}

impl ErrorRegisters {
    pub fn of(variant: Variant, has_streaming: bool) -> Self {
        let leaves = LEAVES.into_iter();
        let leaves = leaves.filter(|leaf| has_streaming || !leaf.streaming);
        let (leaves, summary_only) = match variant {
            Variant::Qdma3 => (leaves.filter_map(of_qdma3).collect(), &SUMMARY_ONLY[..1]),
            _ => (leaves.collect(), &SUMMARY_ONLY[..]),
        };
        Self {
            leaves,
            summary_only,
        }
    }

    pub fn enable(&self, bar: &dyn RegisterAccess) -> Result<(), OutOfRange> {
        for leaf in &self.leaves {
            bar.write(leaf.mask, leaf.enable)?;
        }
        bar.write(registers::ERROR_SUMMARY_MASK, HARMFUL)
    }

    /// Reads them and clears them, leaves first. [`SPOILING`] stays in the summary, so that whoever
    /// holds a spoilt frame still finds it.
    pub fn take(&self, bar: &dyn RegisterAccess) -> Result<Faults, OutOfRange> {
        let summary = bar.read(registers::ERROR_SUMMARY)?;
        if summary == u32::MAX {
            return Ok(Faults::unanswered());
        }
        let (leaves, mut found) = (self.leaves.iter(), Vec::new());
        for leaf in leaves.filter(|leaf| summary >> leaf.summary_bit & 1 != 0) {
            let status = bar.read(leaf.status)?;
            bar.write(leaf.status, status)?;
            if status != 0 {
                found.push(describe(leaf.name, status, leaf.bits));
            }
        }
        let others = self.summary_only.iter().filter(|it| summary & it.0 != 0);
        found.extend(others.map(|(_, name)| (*name).to_owned()));
        if summary & HARMFUL != 0 {
            found.push(format!("summary {summary:#x}"));
        }
        bar.write(registers::ERROR_SUMMARY, summary & !SPOILING)?;
        let remedy = "start again, and reload the FPGA if it comes back";
        Ok(Faults::new(found, (summary & RAM != 0).then_some(remedy)))
    }
}
