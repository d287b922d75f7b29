//! A dispatch, as its registers describe it, and the waves that it starts.

use std::collections::BTreeMap;

use super::isa::{EXEC, LANES};
use super::scratch::Ring;
use super::wave::Wave;
use crate::rule::{Checked, broken, require};
use crate::{bit, bits, join};

const NUM_THREAD_X: u32 = 0x2e07;
const PGM_LO: u32 = 0x2e0c;
const PGM_HI: u32 = 0x2e0d;
const PGM_RSRC1: u32 = 0x2e12;
const PGM_RSRC2: u32 = 0x2e13;
const RESOURCE_LIMITS: u32 = 0x2e15;
const STATIC_THREAD_MGMT_SE0: u32 = 0x2e16;
const TMPRING_SIZE: u32 = 0x2e18;
const USER_DATA_0: u32 = 0x2e40;
/// Rounding to nearest, subnormals kept, NaN clamped to 0, IEEE mode: bits 23:12 of `PGM_RSRC1`.
const IEEE_ARITHMETIC: u32 = 0xaf0;
/// Enabled, and from the origin. Bit 6 only lets waves start in any order.
const PLAIN_INITIATOR: u32 = 5;
/// With this bit of the initiator, the last group in each dimension has `NUM_THREAD_PARTIAL` items,
/// the high half of that dimension's register, in place of `NUM_THREAD_FULL`.
const PARTIAL_TG_EN: u32 = 2;

pub struct Launch {
    pub vmid: u32,
    pub groups: u32,
    group_size: usize,
    last_group_size: usize,
    pub local_bytes: usize,
    entry: u64,
    rsrc1: u32,
    rsrc2: u32,
    user_data: Vec<u32>,
    scratch: Option<Ring>,
}

impl Launch {
    /// Whatever another program left in a register is not this one's to rely on.
    pub fn new(
        vmid: u32,
        registers: &BTreeMap<u32, u32>,
        [x, y, z, initiator]: [u32; 4],
    ) -> Checked<Self> {
        let get = |register: u32| {
            let unset = || broken!("GPU dispatch", "this job never set register {register:#x}");
            registers.get(&register).copied().ok_or_else(unset)
        };
        let sizes = |dimension: u32| {
            let word = get(NUM_THREAD_X + dimension)?;
            let (full, partial) = (bits(word, 15, 0), bits(word, 31, 16));
            let is_partial = initiator & PARTIAL_TG_EN != 0;
            // Mesa never leaves it at 0, not even where the last group is whole.
            require!(
                !is_partial || (1..=full).contains(&partial),
                "GPU dispatch",
                "a partial group has {partial} of {full} work-items in dimension {dimension}"
            );
            Ok([full, if is_partial { partial } else { full }])
        };
        let (rsrc1, rsrc2) = (get(PGM_RSRC1)?, get(PGM_RSRC2)?);
        let [group_size, last_group_size] = sizes(0)?;
        require!(
            initiator & !(0x40 | PARTIAL_TG_EN) == PLAIN_INITIATOR
                && [[y, z], sizes(1)?, sizes(2)?] == [[1; 2]; 3]
                && get(RESOURCE_LIMITS)? == 0,
            "not modelled",
            "a dispatch with initiator {initiator:#x}, more than one dimension, or resource limits"
        );
        require!(
            bits(rsrc1, 23, 12) == IEEE_ARITHMETIC && !bit(rsrc2, 10),
            "not modelled",
            "a shader that asks for its group's size, or for other than IEEE arithmetic (RSRC1 {rsrc1:#x}, RSRC2 {rsrc2:#x})"
        );
        let (local_bytes, user_registers) = (512 * bits(rsrc2, 23, 15) as usize, bits(rsrc2, 5, 1));
        require!(
            (1..=1024).contains(&group_size) && local_bytes <= 64 << 10 && user_registers <= 16,
            "GPU dispatch",
            "no compute unit fits {group_size} work-items, {local_bytes} bytes of local memory and {user_registers} words of user data"
        );
        require!(
            get(STATIC_THREAD_MGMT_SE0)? | get(STATIC_THREAD_MGMT_SE0 + 1)? != 0,
            "GPU dispatch",
            "it may use no compute unit"
        );
        let user_data: Vec<_> = (USER_DATA_0..USER_DATA_0 + user_registers)
            .map(get)
            .collect::<Checked<_>>()?;
        let waves = (group_size as usize).div_ceil(LANES);
        let scratch = bit(rsrc2, 0).then(|| Ring::new(get(TMPRING_SIZE)?, &user_data, waves));
        Ok(Self {
            vmid,
            groups: x,
            group_size: group_size as usize,
            last_group_size: last_group_size as usize,
            local_bytes,
            entry: join(get(PGM_LO)?, get(PGM_HI)? & 0xff) << 8,
            rsrc1,
            rsrc2,
            scratch: scratch.transpose()?,
            user_data,
        })
    }

    fn items_in(&self, group: u32) -> usize {
        match group + 1 == self.groups {
            true => self.last_group_size,
            false => self.group_size,
        }
    }

    pub fn waves_in(&self, group: u32) -> usize {
        self.items_in(group).div_ceil(LANES)
    }

    pub fn wave(&self, group: u32, index: usize) -> Wave {
        let scalar_count = 8 * (1 + bits(self.rsrc1, 9, 6) as u16);
        let mut wave = Wave::new(
            self.entry,
            scalar_count,
            4 * (1 + bits(self.rsrc1, 5, 0) as usize),
        );
        let group_ids = [(7, group), (8, 0), (9, 0)]
            .into_iter()
            .filter(|&(enable, _)| bit(self.rsrc2, enable));
        let number = u64::from(group) * self.waves_in(0) as u64 + index as u64;
        let scratch_offset;
        (wave.scratch, scratch_offset) = self.scratch.map(|ring| ring.share(number)).unzip();
        let values = self
            .user_data
            .iter()
            .copied()
            .chain(group_ids.map(|(_, id)| id))
            .chain(scratch_offset);
        wave.scalars
            .iter_mut()
            .zip(values)
            .for_each(|(register, value)| *register = value);

        let first = index * LANES;
        wave.set_scalar(
            EXEC,
            2,
            u64::MAX >> (LANES - LANES.min(self.items_in(group) - first)),
        );
        wave.vectors[0] = std::array::from_fn(|lane| (first + lane) as u32);
        wave.vectors[1..=bits(self.rsrc2, 12, 11) as usize].fill([0; LANES]);
        wave
    }
}
