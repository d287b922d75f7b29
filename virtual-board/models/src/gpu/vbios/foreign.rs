//! A real card's ROM. Its code waits for PLLs and memory training that the model does not have.

use std::collections::HashMap;

use crate::rule::{Checked, require};

/// Reads of one register, with nothing changed in between, that count as waiting.
const POLLING_READS: u32 = 64;
const GUESSES: u32 = 2048;

/// Says what is wrong with a file that should hold a VBIOS.
pub fn check(image: &[u8]) -> Result<(), String> {
    let word = |at: usize| {
        Some(usize::from(u16::from_le_bytes(
            *image.get(at..)?.first_chunk()?,
        )))
    };
    if image.is_empty() {
        return Err(
            "a VBIOS, but the file is empty; write 1 to sysfs's rom before reading it".into(),
        );
    }
    if word(0) != Some(0xaa55) {
        return Err(
            "a VBIOS, but the file does not start with 55 AA; unpack it if it is packed".into(),
        );
    }
    let length = 512 * image.get(2).map_or(1, |&blocks| usize::from(blocks));
    if image.len() < length {
        let read = image.len();
        return Err(format!(
            "a whole VBIOS, but the file has {read} of its {length} bytes"
        ));
    }
    if word(0x48).and_then(|header| image.get(header + 4..header + 8)) != Some(b"ATOM") {
        return Err("a Radeon's VBIOS, but this ROM has no ATOM header".into());
    }
    // The families of Polaris 10, 11 and 12.
    match word(0x18)
        .and_then(|pci_data| word(pci_data + 6))
        .unwrap_or(0)
    {
        0x67c0..=0x67ff | 0x6980..=0x699f | 0x6fdf => Ok(()),
        device => Err(format!(
            "a Polaris card's VBIOS, but this one is for device {device:04x}"
        )),
    }
}

/// Ends a wait by showing the code other values, until it goes on. They depend only on the count
/// of reads, so every host sees the same.
#[derive(Default)]
pub struct Waits {
    /// By register, and by the index if it is a data port.
    reads: HashMap<(u32, Option<u32>), u32>,
}

impl Waits {
    pub fn progress(&mut self) {
        self.reads.clear();
    }

    pub fn read(&mut self, register: u32, index: Option<u32>, value: u32) -> Checked<u32> {
        let reads = self.reads.entry((register, index)).or_default();
        *reads += 1;
        let Some(guess) = reads.checked_sub(POLLING_READS) else {
            return Ok(value);
        };
        require!(
            guess < GUESSES,
            "not modelled",
            "this VBIOS waits on register {register:#x}{}, and no value that the model tried ends the wait",
            index.map_or(String::new(), |index| format!(" at index {index:#x}"))
        );
        // Each bit changed alone, then all set and all clear, then any mixture.
        Ok(match guess {
            0..32 => value ^ 1 << guess,
            32 => !0,
            33 => 0,
            _ => guess.wrapping_mul(0x9e37_79b9).rotate_left(guess),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::vbios::synthetic;

    #[test]
    fn a_file_that_is_no_polaris_vbios_is_refused_with_the_reason() {
        let good = synthetic();
        let changed = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
        assert_eq!(check(&good), Ok(()));
        for (image, reason) in [
            (Vec::new(), "empty"),
            (b"PK\x03\x04".to_vec(), "55 AA"),
            (good[..2].to_vec(), "2 of its 512 bytes"),
            (good[..4096].to_vec(), "4096 of its 65536 bytes"),
            (changed(0x49, 0xff), "no ATOM header"),
            (changed(0x207, 0x73), "device 7387"),
        ] {
            assert!(
                check(&image).is_err_and(|error| error.contains(reason)),
                "{reason}"
            );
        }
    }

    #[test]
    fn a_wait_that_no_value_ends_names_its_register() {
        let mut waits = Waits::default();
        let mut answers = std::iter::repeat_with(|| waits.read(0x83, Some(0xc050_0140), 5));
        assert!(
            answers
                .by_ref()
                .take(POLLING_READS as usize - 1)
                .all(|answer| answer == Ok(5))
        );
        assert!(answers.by_ref().take(32).any(|answer| answer == Ok(0x105)));
        let detail = answers.find_map(Result::err).map(|broken| broken.detail);
        assert!(detail.is_some_and(|detail| detail.contains("0x83 at index 0xc0500140")));
    }
}
