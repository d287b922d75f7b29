//! Cuts a dump into the lines of each function, and sorts those into text and hex.

use std::collections::BTreeMap;

use crate::PciAddress;

/// Several times what the largest servers have. It bounds the work that a dump can cause.
pub(super) const MOST_FUNCTIONS: usize = 8192;
pub(super) const LAST_FIELDS: [&str; 2] = ["Kernel driver in use:", "Kernel modules:"];
const ROW: usize = 16;
/// Ten times the longest real listing of one function; the rest is somebody's mail.
const LONGEST_TEXT: usize = 1 << 16;

/// What a dump says of one function.
#[derive(Default)]
pub(super) struct Entry<'a> {
    /// Its address, or with `-P` the path to it.
    name: &'a str,
    /// Its text with single spaces, so that it does not matter where lines were wrapped.
    pub text: String,
    /// Its hex, by the offset of each row.
    rows: BTreeMap<u16, Vec<u8>>,
    /// Whether hex or another function follows, so that the dump was not cut off in its text.
    pub is_followed: bool,
    /// Its lines, and how many of them came before its end.
    pub lines: Vec<&'a str>,
    end: Option<usize>,
}

fn is_name(word: &str) -> bool {
    let first = word.split('/').next().unwrap_or(word);
    let is_spelt_so = |c: char| c.is_ascii_hexdigit() || matches!(c, ':' | '.' | '/');
    first.len() >= "00:00.0".len()
        && word.chars().all(is_spelt_so)
        && first.parse::<PciAddress>().is_ok()
}

fn is_last_field(line: &str) -> bool {
    LAST_FIELDS.iter().any(|it| line.starts_with(it))
}

fn row_offset(word: &str) -> Option<u16> {
    let digits = word
        .strip_suffix(':')
        .filter(|d| (2..=3).contains(&d.len()))?;
    let offset = u16::from_str_radix(digits, 16).ok()?;
    offset.is_multiple_of(16).then_some(offset)
}

fn bytes(text: &str) -> Option<Vec<u8>> {
    let byte = |word: &str| {
        u8::from_str_radix(word, 16)
            .ok()
            .filter(|_| word.len() == 2)
    };
    text.split_whitespace().map(byte).collect()
}

impl<'a> Entry<'a> {
    /// The word at `offset`, if its row is whole: a lost byte would shift the others.
    pub fn word(&self, offset: u16) -> Option<u32> {
        let row = self.rows.get(&(offset & !0xf)).filter(|r| r.len() == ROW)?;
        let bytes = row.get(usize::from(offset & 0xf)..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes))
    }

    /// The addresses from the root bus down to it. `-PP` gives each one's bus; `-P` does not.
    pub fn path(&self, bus_below: impl Fn(PciAddress) -> Option<u8>) -> Option<Vec<PciAddress>> {
        let mut steps = self.name.split('/');
        let mut above: PciAddress = steps.next()?.parse().ok()?;
        let mut path = vec![above];
        for step in steps {
            let on_bus = || format!("{:x}:{step}", bus_below(above)?).parse().ok();
            let below: PciAddress = step.parse().ok().or_else(on_bus)?;
            if below.bus <= above.bus {
                return None;
            }
            let domain = above.domain;
            above = PciAddress { domain, ..below };
            path.push(above);
        }
        Some(path)
    }

    /// The longer text and the longer hex of two listings of one function.
    pub fn fuller(mut self, other: Self) -> Self {
        if other.text.len() > self.text.len() {
            (self.text, self.is_followed) = (other.text, other.is_followed);
        }
        if other.rows.len() > self.rows.len() {
            self.rows = other.rows;
        }
        self
    }

    /// The lines that tell nothing of it: those after its end, and rows that have lost a byte.
    pub fn unread(&self) -> impl Iterator<Item = &'a str> {
        let is_broken = |line: &str| {
            let offset = line.split_whitespace().next().and_then(row_offset)?;
            Some(self.word(offset).is_none())
        };
        let lines = self.lines.iter().copied().enumerate();
        let is_past = |index| self.end.is_some_and(|end| index >= end);
        let unread = lines.filter(move |&(index, line)| is_broken(line).unwrap_or(is_past(index)));
        unread.map(|(_, line)| line)
    }

    /// Whether `line` comes after the last of lspci's, or is of a function whose first line is lost.
    fn ends_before(&self, line: &str) -> bool {
        let lacks_value = self.text.ends_with(": ") || self.text.ends_with(", ");
        let has_last_field = self.lines.iter().rev().take(3).any(|it| is_last_field(it));
        let is_command = |text: &str| text.contains("Control: I/O");
        self.text.len() >= LONGEST_TEXT
            || has_last_field && !lacks_value && !is_last_field(line)
            || is_command(line) && is_command(&self.text)
    }

    /// Takes one line. `open_row` is a row of hex that a mail client may have wrapped.
    fn add(&mut self, line: &'a str, open_row: &mut Option<u16>) {
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if let Some((offset, row)) = row_offset(first).and_then(|at| Some((at, bytes(rest)?))) {
            *open_row = (row.len() < ROW).then_some(offset);
            self.rows.entry(offset).or_insert(row);
        } else if let Some(row) = open_row.and_then(|offset| self.rows.get_mut(&offset))
            && row.len() < ROW
            && let Some(more) = bytes(line)
        {
            return row.extend(more);
        } else {
            *open_row = None;
            if self.end.is_none() && self.ends_before(line) {
                self.end = Some(self.lines.len());
            }
            if self.text.len() < LONGEST_TEXT {
                self.text
                    .extend(line.split_whitespace().flat_map(|word| [word, " "]));
            }
        }
        self.lines.push(line);
    }

    /// Tells a function from a sentence that begins with an address.
    fn is_of_lspci(&self) -> bool {
        let mut class = self.text.split(' ').take(8);
        !self.rows.is_empty() || class.any(|word| word.ends_with(':'))
    }
}

/// `None` if there are more than [`MOST_FUNCTIONS`]. Lines that belong to none go to `unread`.
pub(super) fn split<'a>(lines: &'a [String], unread: &mut Vec<&'a str>) -> Option<Vec<Entry<'a>>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut open_row = None;
    for line in lines {
        let (first, title) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if is_name(first) {
            if entries.len() == MOST_FUNCTIONS {
                return None;
            }
            let mut entry = Entry {
                name: first,
                is_followed: true,
                ..Entry::default()
            };
            open_row = None;
            entry.add(title, &mut open_row);
            entry.lines = vec![line];
            entries.push(entry);
        } else if let Some(entry) = entries.last_mut() {
            entry.add(line, &mut open_row);
        } else {
            unread.push(line);
        }
    }
    let others = entries.extract_if(.., |it| !it.is_of_lspci());
    unread.extend(others.flat_map(|it| it.lines));
    if let Some(last) = entries.last_mut() {
        last.is_followed = !last.rows.is_empty();
    }
    Some(entries)
}
