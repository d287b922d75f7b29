//! Local access windows, which send physical addresses to one of the SoC's targets.

use std::io;

use pcie::{CpuAddr, Span};
use serde::Serialize;

use crate::Finding;
use crate::registers::{
    ENABLE, Programmed, RegisterWrite, Registers, field, size_code, size_of_code,
};
use crate::soc::Pex;

/// How many the T1040 has.
pub const COUNT: u8 = 16;

/// What one LAW sends where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Law {
    /// The addresses.
    #[serde(flatten)]
    pub span: Span<CpuAddr>,
    /// The target's number.
    pub target: u8,
}

fn offset(number: u8) -> u32 {
    0xc00 + 0x10 * u32::from(number)
}

fn set_attributes(number: u8, value: u32) -> RegisterWrite {
    RegisterWrite {
        name: format!("LAWAR{number}"),
        offset: offset(number) + 8,
        value,
    }
}

impl Law {
    /// The target as the manual calls it.
    pub fn target_name(self) -> String {
        match self.target {
            pex @ 0..4 => format!("PCIe{}", pex + 1),
            0x10 => "DDR".into(),
            0x18 => "BMan".into(),
            0x1d => "DCSR".into(),
            0x1e => "CCSR".into(),
            0x1f => "IFC".into(),
            0x3c => "QMan".into(),
            other => format!("target {other:#x}"),
        }
    }

    /// Off, address, on: no prefix of these leaves a LAW enabled over the wrong addresses.
    fn writes(self, number: u8) -> [RegisterWrite; 4] {
        let address = |name: &str, at: u32, shift: u32| RegisterWrite {
            name: format!("{name}{number}"),
            offset: offset(number) + at,
            value: field(self.span.start.0, shift),
        };
        let attributes = ENABLE | u32::from(self.target) << 20 | size_code(self.span.size);
        [
            set_attributes(number, 0),
            address("LAWBARH", 0, 32),
            address("LAWBARL", 4, 0),
            set_attributes(number, attributes),
        ]
    }
}

/// The LAWs that are enabled.
pub fn read_all(ccsr: &impl Registers) -> io::Result<Vec<Programmed<Law>>> {
    let mut laws = Vec::new();
    for number in 0..COUNT {
        let read = |at| ccsr.read(offset(number) + at);
        let attributes = read(8)?;
        if attributes & ENABLE != 0 {
            let size = size_of_code(attributes);
            // U-Boot leaves some bases unaligned.
            let start = (u64::from(read(0)? & 0xf) << 32 | u64::from(read(4)?)) & !(size.0 - 1);
            let target = (attributes >> 20 & 0xff) as u8;
            let window = Law {
                span: Span::at(start, size),
                target,
            };
            laws.push(Programmed {
                number,
                window,
                attributes,
            });
        }
    }
    Ok(laws)
}

/// Whether one of `laws` sends all of `span` to `pex`.
pub fn covers(laws: &[Programmed<Law>], pex: Pex, span: Span<CpuAddr>) -> bool {
    laws.iter()
        .any(|law| law.window.target == pex.law_target() && law.window.span.contains(span))
}

/// The writes that make every span of `wanted` reach `pex`. They use the LAWs of `pex` that serve
/// none of the spans, and then free ones.
pub fn changes(
    present: &[Programmed<Law>],
    pex: Pex,
    wanted: &[Span<CpuAddr>],
) -> Result<Vec<RegisterWrite>, Finding> {
    let target = pex.law_target();
    let (own, foreign): (Vec<_>, Vec<_>) =
        present.iter().partition(|law| law.window.target == target);
    let is_in_the_way = |law: &&Programmed<Law>| wanted.iter().any(|w| w.overlaps(law.window.span));
    if let Some(Programmed { number, window, .. }) = foreign.into_iter().find(is_in_the_way) {
        return Err(Finding::error(
            format!(
                "LAW {number} sends {} to {}, where the plan puts {pex}",
                window.span,
                window.target_name()
            ),
            "describe that region in the base device tree and plan again",
        ));
    }
    let missing: Vec<_> = wanted
        .iter()
        .filter(|&&span| !covers(present, pex, span))
        .collect();
    let Some(last_missing) = missing.last() else {
        return Ok(Vec::new());
    };

    let is_idle = |law: &&Programmed<Law>| !wanted.iter().any(|&w| law.window.span.contains(w));
    let idle: Vec<u8> = own
        .into_iter()
        .filter(is_idle)
        .map(|law| law.number)
        .collect();
    let free = (0..COUNT).filter(|&number| present.iter().all(|law| law.number != number));
    let usable: Vec<u8> = idle.iter().copied().chain(free).collect();
    if usable.len() < missing.len() {
        return Err(Finding::error(
            format!("all {COUNT} LAWs are in use, and the plan needs one for {last_missing}"),
            "set board.free_laws = 0 and plan again, which moves the controller's own LAW",
        ));
    }
    // An idle LAW that is not reused could overlap a new one.
    let surplus = idle
        .iter()
        .skip(missing.len())
        .map(|&number| set_attributes(number, 0));
    let new = missing
        .iter()
        .zip(usable)
        .flat_map(|(&&span, number)| Law { span, target }.writes(number));
    Ok(surplus.chain(new).collect())
}
