//! Finding phrases in a log.

use pcie::{PciAddress, pasted};
use regex::Regex;

/// No message about a device is longer, and the next line need not be about one.
const LONGEST_MESSAGE: usize = 200;

/// A log as one line with single spaces, so that it does not matter where it was wrapped.
pub struct Log(pub String);

/// The start of `text`, cut at a character.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1)
}

/// The letters, digits and signs that directly follow `start`.
pub fn value_after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let ends = |c: char| !c.is_ascii_alphanumeric() && !"-_./".contains(c);
    after(text, start)?.split(ends).next()
}

impl Log {
    pub fn new(text: &str) -> Self {
        let lines = pasted::lines(text);
        let words = lines.iter().flat_map(|line| line.split_whitespace());
        Self(words.flat_map(|word| [word, " "]).collect())
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    /// The first text that fits.
    pub fn first(&self, pattern: &Regex) -> Option<&str> {
        pattern
            .find(&self.0)
            .map(|it| head(it.as_str(), LONGEST_MESSAGE))
    }

    /// What follows the first `phrase`.
    pub fn following(&self, phrase: &str) -> Option<&str> {
        after(&self.0, phrase).map(|rest| head(rest, LONGEST_MESSAGE))
    }

    /// What follows each `0001:03:00.0: `, which is how Linux begins a device's message.
    pub fn device_messages(&self) -> Vec<(PciAddress, &str)> {
        let mut starts = Vec::new();
        let mut offset = 0;
        for word in self.0.split_inclusive(' ') {
            let name = word.strip_suffix(": ").filter(|name| name.len() >= 12);
            if let Some(address) = name.and_then(|name| name.parse().ok()) {
                starts.push((address, offset, offset + word.len()));
            }
            offset += word.len();
        }
        let ends = starts.iter().skip(1).map(|next| next.1).chain([offset]);
        let spans = starts.iter().zip(ends);
        spans
            .map(|(&(at, _, start), end)| (at, head(&self.0[start..end], LONGEST_MESSAGE)))
            .collect()
    }

    pub fn is_of_qoriq(&self) -> bool {
        self.says(&["FSL PCI", "fsl-pci", "fsl-fman", "CoreNet", "MCSR="])
    }

    pub fn is_of_linux(&self) -> bool {
        let is_time = |text: &str| {
            let time = head(text, 20).split_once(']');
            time.is_some_and(|(time, _)| time.contains('.') && time.trim().parse::<f64>().is_ok())
        };
        self.says(&[
            "Linux version",
            "kernel: ",
            "pci_bus ",
            "pci 0",
            "[drm]",
            "PCI: ",
        ]) || self.0.split('[').any(is_time)
    }
}
