//! Scratch memory: a ring in which each running wave has a share, and its lanes' words interleave.

use std::ops::Range;

use super::isa::{Instruction, LANES};
use super::wave::Wave;
use crate::rule::{Checked, broken, require};
use crate::{bits, join};

/// One word of each lane.
pub const ROW: u64 = 4 * LANES as u64;
/// The top of a descriptor's word 1: swizzled, with no stride.
const SWIZZLED: u32 = 0x8000;
/// Bits 31:15 of word 3: a buffer of 4-byte elements, 64 to a row, indexed by the lane.
const WORD_FOR_EACH_LANE: u32 = 0x1d0;

/// As `COMPUTE_TMPRING_SIZE` and the first user registers describe it.
#[derive(Clone, Copy)]
pub struct Ring {
    start: u64,
    waves: u64,
    bytes_per_wave: u64,
}

pub struct Share {
    addresses: Range<u64>,
    /// By row, whether the wave has been there.
    is_used: Vec<bool>,
}

fn base(descriptor: &[u32]) -> u64 {
    join(descriptor[0], descriptor[1] & 0xffff)
}

impl Ring {
    pub fn new(size: u32, user_data: &[u32], waves_in_group: usize) -> Checked<Self> {
        let (waves, kib) = (bits(size, 11, 0), bits(size, 24, 12));
        // A group starts only when all its waves have a share.
        require!(
            user_data.len() >= 4 && kib > 0 && waves as usize >= waves_in_group,
            "GPU scratch memory",
            "a group of {waves_in_group} waves has {} words of user data, and a ring for {waves} waves of {kib} KiB",
            user_data.len()
        );
        Ok(Self {
            start: base(user_data),
            waves: waves.into(),
            bytes_per_wave: u64::from(kib) << 10,
        })
    }

    /// For the wave with this number in its dispatch. Also gives the share's offset.
    pub fn share(self, wave: u64) -> (Share, u32) {
        // From the end, so that even a small launch shows a buffer that is too short.
        let offset = (self.waves - 1 - wave % self.waves) * self.bytes_per_wave;
        let share = Share {
            addresses: self.start + offset..self.start + offset + self.bytes_per_wave,
            is_used: vec![false; (self.bytes_per_wave / ROW) as usize],
        };
        (share, offset as u32)
    }
}

/// Where a lane's access goes. Also gives its row's address, if the wave is new there.
pub fn locate(
    wave: &mut Wave,
    instruction: &Instruction,
    bytes: usize,
    lane: usize,
) -> Checked<(u64, Option<u64>)> {
    let [_, own_offset, Some(descriptor), Some(common_offset)] = instruction.sources else {
        return Err(broken!(
            "GPU scratch memory",
            "`{instruction}` has no descriptor"
        ));
    };
    let offset = own_offset.map_or(0, |it| wave.registers(it)[0][lane]);
    let offset = u64::from(offset) + u64::from(instruction.immediate);
    let in_buffer =
        wave.uniform(common_offset, 0) + offset / 4 * ROW + 4 * lane as u64 + offset % 4;
    let descriptor = &wave.scalars[descriptor.code.into()..][..4];
    require!(
        descriptor[1] >> 16 == SWIZZLED
            && descriptor[3] >> 15 == WORD_FOR_EACH_LANE
            && in_buffer + bytes as u64 <= descriptor[2].into(),
        "GPU scratch memory",
        "lane {lane} of `{instruction}` is at its byte {offset}, which the descriptor {descriptor:08x?} does not give it"
    );
    require!(
        offset % 4 + bytes as u64 <= 4,
        "GPU scratch memory",
        "lane {lane} of `{instruction}` is at its byte {offset}, and reaches into the next lane's word"
    );
    let address = base(descriptor) + in_buffer;
    let share = (wave.scratch.as_mut()).ok_or_else(|| {
        broken!(
            "GPU scratch memory",
            "`{instruction}` is in a dispatch that has none"
        )
    })?;
    require!(
        share.addresses.contains(&address),
        "GPU scratch memory",
        "lane {lane} of `{instruction}` is at its byte {offset}, outside its wave's share of {} for each lane",
        4 * share.is_used.len()
    );
    let row = (address - share.addresses.start) / ROW;
    let is_new = !std::mem::replace(&mut share.is_used[row as usize], true);
    Ok((address, is_new.then_some(share.addresses.start + row * ROW)))
}

#[cfg(test)]
mod tests {
    use super::super::isa::decode;
    use super::*;

    /// `buffer_load_dword v0, v1, s[0:3], 0 offen`
    const LOAD: [u32; 2] = [0xe050_1000, 0x8000_0001];
    const DESCRIPTOR: [u32; 4] = [0x10_0000, 0x8000_0000, 2048, 0x00e8_7fac];
    const TWO_WAVES_OF_1_KIB: u32 = 2 | 1 << 12;

    /// Of lane 3 in the first wave, whose prologue may have added its offset.
    fn address(descriptor: [u32; 4], adds: bool, offset: u32) -> Option<u64> {
        let ring = Ring::new(TWO_WAVES_OF_1_KIB, &descriptor, 2).ok()?;
        let (mut wave, (share, start)) = (Wave::new(0, 8, 4), ring.share(0));
        wave.scratch = Some(share);
        wave.scalars[..4].copy_from_slice(&descriptor);
        wave.scalars[0] += if adds { start } else { 0 };
        wave.vectors[1][3] = offset;
        Some(locate(&mut wave, &decode(LOAD).unwrap(), 4, 3).ok()?.0)
    }

    #[test]
    fn a_lane_reaches_only_its_own_words_of_its_waves_share() {
        assert_eq!(address(DESCRIPTOR, true, 12), Some(0x10_070c));
        for (adds, offset) in [(true, 16), (true, 2), (false, 12)] {
            assert_eq!(address(DESCRIPTOR, adds, offset), None);
        }
    }

    #[test]
    fn a_wrong_descriptor_or_a_small_ring_breaks_the_rule() {
        for (word, bit) in [
            (1, 31),
            (1, 16),
            (2, 11),
            (3, 15),
            (3, 19),
            (3, 21),
            (3, 23),
        ] {
            let mut descriptor = DESCRIPTOR;
            descriptor[word] ^= 1 << bit;
            assert_eq!(address(descriptor, true, 12), None);
        }
        assert!(Ring::new(TWO_WAVES_OF_1_KIB, &DESCRIPTOR, 3).is_err());
    }
}
