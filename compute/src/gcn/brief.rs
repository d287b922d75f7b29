//! Which launches cannot hang, so that nobody has to watch them.

use super::Groups;

/// A few microseconds' worth on one SIMD, were none to wait for memory.
const MOST_INSTRUCTIONS: u64 = 1024;
const SIMDS: u64 = 32;
const WAVE: u32 = 64;

/// Whether a wave could come back from here, or stand still. A constant that only looks so counts too.
fn may_linger(word: u32) -> bool {
    let (sopp, sop1) = (0x17f, 0x17d);
    let (sopp_code, sop1_code, goes_back) =
        (word >> 16 & 0x7f, word >> 8 & 0xff, word & 0x8000 != 0);
    match word >> 23 {
        // All but s_nop, s_endpgm, s_barrier, s_waitcnt and the branches that go forwards.
        it if it == sopp => match sopp_code {
            0 | 1 | 10 | 12 => false,
            2 | 4..=9 => goes_back,
            _ => true,
        },
        // s_setpc, s_swappc, s_rfe and s_cbranch_join.
        it if it == sop1 => matches!(sop1_code, 29..=31 | 46),
        // s_cbranch_i_fork, s_cbranch_g_fork and s_rfe_restore.
        0x170 | 0x129 | 0x12b => true,
        _ => false,
    }
}

/// The words of some code, unless it may have a loop.
#[derive(Clone, Copy, Debug)]
pub struct StraightWords(Option<u64>);

impl StraightWords {
    pub fn of(code: Option<&[u8]>) -> Self {
        let words = code.map(|it| it.as_chunks().0);
        let words = words.filter(|all| !all.iter().any(|&it| may_linger(u32::from_le_bytes(it))));
        Self(words.map(|it| it.len() as u64))
    }

    pub fn are_brief(self, groups: Groups, group_size: u32) -> bool {
        let waves = u64::from(groups.count) * u64::from(group_size.div_ceil(WAVE));
        (self.0).is_some_and(|it| it.saturating_mul(waves.div_ceil(SIMDS)) <= MOST_INSTRUCTIONS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_brief(words: &[u32], groups: u32) -> bool {
        let code = Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        StraightWords::of(Some(&code)).are_brief(groups.into(), 256)
    }

    /// The words are those that llvm-mc makes.
    #[test]
    fn only_a_small_launch_that_goes_forwards_is_brief() {
        // s_barrier, s_waitcnt, s_cbranch_execnz 1 and s_endpgm.
        let forwards = [0xbf8a_0000, 0xbf8c_0000, 0xbf89_0001, 0xbf81_0000];
        assert!(are_brief(&forwards, 2048) && !are_brief(&forwards, 2049));
        // s_branch -1, s_cbranch_scc0 -2, s_sethalt, s_setpc, s_swappc and both forks.
        for word in [
            0xbf82_ffff,
            0xbf84_fffe,
            0xbf8d_0001,
            0xbe80_1d00,
            0xbe80_1e02,
            0xb800_0005,
            0x9480_0200,
        ] {
            assert!(!are_brief(&[word, 0xbf81_0000], 1), "{word:#x}");
        }
    }
}
