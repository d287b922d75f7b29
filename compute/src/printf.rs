//! The host's half of `printf`. `compile/include/printf.h` is the GPU's.
//!
//! Each call fills the next slot of a ring, whether or not that has been read. A slot has 64-bit
//! words: the call's number from 1 and its count of words; the sum of that number and the other
//! words; the format; the arguments. A number takes a word, and a string whole words with its NUL.

use fish_printf::{Arg, printf_c_locale};
use pcie::{Mapping, OutOfRange};

const SLOTS: u32 = 1024;
const SLOT_BYTES: usize = 1024;
/// The size of the ring.
pub const PRINTED_BYTES: usize = SLOTS as usize * SLOT_BYTES;
/// A width or a precision with more digits would only take memory.
const MOST_DIGITS: usize = 4;

/// Reads what a kernel prints.
pub struct Printed {
    ring: Mapping,
    calls: u32,
}

impl Printed {
    /// The ring starts as zeroes.
    pub fn new(ring: Mapping) -> Self {
        Self { ring, calls: 0 }
    }

    /// The text since the last time, of at most a ringful of calls.
    pub fn take(&mut self) -> Result<String, OutOfRange> {
        let (mut text, mut slot) = (String::new(), [0; SLOT_BYTES]);
        for _ in 0..SLOTS {
            let offset = (self.calls % SLOTS) as usize * SLOT_BYTES;
            self.ring.read_bytes(offset, &mut slot)?;
            let [number, count] = [0, 1].map(|at| u32::from_le_bytes(slot.as_chunks().0[at]));
            let words = Vec::from_iter(slot.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)));
            let body = words.get(2..count as usize).unwrap_or_default();
            let sum = (body.iter()).fold(number.into(), |sum: u64, &it| sum.wrapping_add(it));
            // The lines of a slot reach the host in any order.
            let lost = number
                .wrapping_sub(self.calls)
                .cast_signed()
                .wrapping_sub(1);
            if lost < 0 || sum != words[1] {
                break;
            }
            if lost > 0 {
                text += &format!("[{lost} calls of printf came too fast, and are lost]\n");
            }
            text += &format(&mut body.iter().copied());
            self.calls = number;
        }
        Ok(text)
    }
}

fn string(words: &mut impl Iterator<Item = u64>) -> String {
    let bytes = words.flat_map(u64::to_le_bytes).take_while(|&it| it != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
}

/// What cannot be formatted is shown as it stands.
fn format(words: &mut impl Iterator<Item = u64>) -> String {
    let (format, mut text) = (string(words), String::new());
    let mut rest = format.as_str();
    while let Some((before, after)) = rest.split_once('%') {
        let end = after.find(|it| "%diouxXfFeEgGaAcsp".contains(it));
        let Some((specifier, after)) = end.map(|it| after.split_at(it + 1)) else {
            break;
        };
        text += before;
        text += &convert(specifier, words).unwrap_or_else(|| format!("%{specifier}"));
        rest = after;
    }
    text + rest
}

/// Of a specifier such as `8.3v4hlf`.
fn convert(specifier: &str, words: &mut impl Iterator<Item = u64>) -> Option<String> {
    let (head, letter) = specifier.split_at(specifier.len() - 1);
    let (head, length) = head.split_at(head.trim_end_matches(['h', 'l', 'z']).len());
    let (head, count) = head.split_once('v').unwrap_or((head, "1"));
    let count = count.parse().ok().filter(|it| (1..=16).contains(it))?;
    let is_short = |digits: &str| digits.len() <= MOST_DIGITS;
    head.split(|it: char| !it.is_ascii_digit())
        .all(is_short)
        .then_some(())?;
    let unused = match length {
        "hh" => 56,
        "h" => 48,
        "" | "hl" if letter != "p" => 32,
        _ => 0,
    };
    let mut one = || {
        let argument = match letter {
            "%" => return Some("%".to_owned()),
            "s" => Arg::String(string(words)),
            "c" => Arg::String(char::from(words.next()?.to_le_bytes()[0]).into()),
            "d" | "i" => Arg::SInt((words.next()? << unused).cast_signed() >> unused, 64),
            "o" | "u" | "x" | "X" | "p" => Arg::UInt(words.next()? << unused >> unused),
            _ => Arg::Float(f64::from_bits(words.next()?)),
        };
        let (format, mut text) = (
            format!("%{head}{}", letter.replace('c', "s")),
            String::new(),
        );
        printf_c_locale(&mut text, &*format, &mut [argument]).ok()?;
        Some(text)
    };
    let all: Option<Vec<_>> = (0..count).map(|_| one()).collect();
    Some(all?.join(","))
}
