//! Commands, and their checking: amdgpu never looks inside an SDMA job.

use pcie::{GpuAddr, Le32, Mapping};

use crate::abi::BoListEntry;
use crate::drm::{Drm, Ib};
use crate::memory::{AddressSpace, SpaceId};
use crate::sdma::{self, Packet};
use crate::{Buffer, Error, MAX_COMMANDS, MAX_JOBS, Place};

/// One step of a job. It starts after the one before it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Command {
    /// Copies `len` bytes, at any alignment. The two ranges must not overlap.
    Copy { from: Place, to: Place, len: u64 },
    /// Sets `len` bytes to one value.
    Fill { at: Place, byte: u8, len: u64 },
    /// Writes a little-endian word, a multiple of four bytes into its buffer.
    Flag { at: Place, value: u32 },
}

impl Command {
    /// What it counts towards [`MAX_COMMANDS`].
    #[inline]
    pub fn weight(&self) -> usize {
        let packets = self.bytes().div_ceil(sdma::MAX_COPY.into()).max(1);
        usize::try_from(packets).unwrap_or(usize::MAX)
    }

    /// How many bytes it copies or fills.
    #[inline]
    pub fn bytes(&self) -> u64 {
        match *self {
            Self::Copy { len, .. } | Self::Fill { len, .. } => len,
            Self::Flag { .. } => 0,
        }
    }

    /// Takes in `next`, if that copies on between the same two buffers from where this ends.
    #[inline]
    pub fn absorb(&mut self, next: &Self) -> bool {
        if let Self::Copy { from, to, len } = self
            && let Self::Copy {
                from: next_from,
                to: next_to,
                len: more,
            } = next
            && next_from.follows(from, *len)
            && next_to.follows(to, *len)
            && from.buffer.handle != to.buffer.handle
        {
            *len = len.saturating_add(*more);
            return true;
        }
        false
    }
}

/// [`MAX_JOBS`] command buffers, used in turn.
#[derive(Debug)]
pub struct CommandBuffers {
    buffer: Buffer,
    mapping: Mapping,
    next: usize,
    packets: Vec<Packet>,
    touched: Vec<BoListEntry>,
}

impl CommandBuffers {
    const EACH: usize = MAX_COMMANDS * size_of::<Packet>();

    pub fn new(drm: &Drm, space: &mut AddressSpace) -> Result<Self, Error> {
        let (buffer, mapping) = space.allocate_shared(drm, MAX_JOBS * Self::EACH)?;
        Ok(Self {
            buffer,
            mapping,
            next: 0,
            packets: Vec::with_capacity(MAX_COMMANDS),
            touched: Vec::with_capacity(2 * MAX_COMMANDS + 1),
        })
    }

    /// Fills the next buffer, whose last job must have ended. Gives its address and length.
    pub fn fill(&mut self, commands: &[Command]) -> Result<Ib, Error> {
        encode(self.buffer.space, commands, &mut self.packets)?;
        let start = self.next * Self::EACH;
        let words = self.packets.as_flattened();
        for (index, &word) in words.iter().enumerate() {
            self.mapping.store(start + 4 * index, Le32::new(word))?;
        }
        Ok(Ib {
            address: self.buffer.at(start as u64).address(),
            bytes: u32::try_from(size_of_val(words)).map_err(|_| Error::JobTooLong)?,
            flags: 0,
        })
    }

    /// The buffers that a job of `commands` needs. amdgpu spends thousands of instructions on each.
    pub fn touched_by(&mut self, commands: &[Command]) -> &[BoListEntry] {
        let places = commands.iter().flat_map(|command| match command {
            Command::Copy { from, to, .. } => [from, to],
            Command::Fill { at, .. } | Command::Flag { at, .. } => [at, at],
        });
        self.touched.clear();
        self.touched.push(self.buffer.listed());
        for entry in places.map(|place| place.buffer.listed()) {
            if !self
                .touched
                .iter()
                .any(|it| it.bo_handle == entry.bo_handle)
            {
                self.touched.push(entry);
            }
        }
        &self.touched
    }

    /// Leaves the buffer just filled to its job.
    pub fn advance(&mut self) {
        self.next = (self.next + 1) % MAX_JOBS;
    }
}

/// The offset and the length of each packet's share.
#[inline]
pub fn parts(len: u64, most: u32) -> impl Iterator<Item = (u64, u32)> {
    let mut rest = len;
    std::iter::from_fn(move || {
        let (done, part) = (
            len - rest,
            u32::try_from(rest).map_or(most, |it| it.min(most)),
        );
        rest -= u64::from(part);
        (part > 0).then_some((done, part))
    })
}

/// Replaces `packets` with those for `commands`: at least one, at most [`MAX_COMMANDS`].
fn encode(space: SpaceId, commands: &[Command], packets: &mut Vec<Packet>) -> Result<(), Error> {
    packets.clear();
    let mut push = |packet| {
        if packets.len() == MAX_COMMANDS {
            return Err(Error::JobTooLong);
        }
        packets.push(packet);
        Ok(())
    };
    for &command in commands {
        match command {
            Command::Copy { from, to, len } => {
                let (from, to) = (from.resolve(space, len)?, to.resolve(space, len)?);
                if from.0.abs_diff(to.0) < len {
                    return Err(Error::Overlap);
                }
                for (done, len) in parts(len, sdma::MAX_COPY) {
                    push(sdma::copy(
                        GpuAddr(from.0 + done),
                        GpuAddr(to.0 + done),
                        len,
                    ))?;
                }
            }
            Command::Fill { at, byte, len } => {
                let at = at.resolve(space, len)?;
                for (done, len) in parts(len, sdma::MAX_COPY) {
                    push(sdma::fill(GpuAddr(at.0 + done), byte, len))?;
                }
            }
            Command::Flag { at, value } => {
                let at = at.resolve(space, 4)?;
                if !at.0.is_multiple_of(4) {
                    return Err(Error::MisalignedFlag);
                }
                push(sdma::fence(at, value))?;
            }
        }
    }
    if packets.is_empty() {
        packets.push(sdma::IDLE);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pcie::Size;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::drm::Handle;

    const SIZE: u64 = 9 << 20;

    fn buffer(space: SpaceId, address: u64, size: u64) -> Buffer {
        Buffer {
            space,
            handle: Handle(u32::try_from(address >> 12).unwrap()),
            address: GpuAddr(address),
            size: Size(size),
        }
    }

    fn encoded(space: SpaceId, commands: &[Command]) -> Result<Vec<Packet>, Error> {
        let mut packets = vec![sdma::IDLE; 3];
        encode(space, commands, &mut packets).map(|()| packets)
    }

    fn copy(from: Place, to: Place, len: u64) -> Command {
        Command::Copy { from, to, len }
    }

    fn amount() -> impl Strategy<Value = u64> {
        prop_oneof![0..3u64, 0..SIZE, SIZE - 2..SIZE + 2, u64::MAX - SIZE..]
    }

    proptest! {
        #![proptest_config(Config {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_copy_is_refused_or_covers_exactly_its_range(
            from in amount(), to in amount(), len in amount().prop_map(|len| len.max(1)),
        ) {
            let space = SpaceId::unique();
            // The source straddles 4 GiB, so that a carry between the halves shows.
            let source = buffer(space, 0xffc0_0000, SIZE);
            let target = buffer(space, 0x20_0000, SIZE);
            let result = encoded(space, &[copy(source.at(from), target.at(to), len)]);
            if u128::from(from.max(to)) + u128::from(len) > u128::from(SIZE) {
                prop_assert!(matches!(result, Err(Error::OutOfBounds { .. })), "{result:?}");
                return Ok(());
            }
            let join = |low, high| u64::from(high) << 32 | u64::from(low);
            let mut done = 0;
            for [_, _, count, _, from_low, from_high, to_low, to_high] in result.unwrap() {
                prop_assert!((1..=0x3f_ff00).contains(&count));
                prop_assert_eq!(join(from_low, from_high), source.address.0 + from + done);
                prop_assert_eq!(join(to_low, to_high), target.address.0 + to + done);
                done += u64::from(count);
            }
            prop_assert_eq!(done, len);
        }
    }

    #[test]
    fn copies_may_touch_but_not_overlap() {
        let space = SpaceId::unique();
        let one = buffer(space, 0x20_0000, SIZE);
        for (from, to) in [(0, 100), (100, 0)] {
            assert!(encoded(space, &[copy(one.at(from), one.at(to), 100)]).is_ok());
            let result = encoded(space, &[copy(one.at(from), one.at(to), 101)]);
            assert!(matches!(result, Err(Error::Overlap)));
        }
    }

    #[test]
    fn only_a_copy_that_goes_on_in_two_buffers_is_absorbed() {
        let space = SpaceId::unique();
        let [a, b] = [0x20_0000, 0x200_0000].map(|address| buffer(space, address, SIZE));
        let mut first = copy(a.at(0), b.at(8), 4);
        for other in [copy(a.at(4), b.at(16), 4), copy(a.at(0), b.at(12), 4)] {
            assert!(!first.absorb(&other));
        }
        assert!(first.absorb(&copy(a.at(4), b.at(12), 6)));
        assert_eq!(first, copy(a.at(0), b.at(8), 10));
        // The second reads what the first wrote.
        assert!(!copy(a.at(0), a.at(4), 4).absorb(&copy(a.at(4), a.at(8), 4)));
    }

    #[test]
    fn a_flag_is_aligned_and_inside_a_buffer_of_this_gpu() {
        let space = SpaceId::unique();
        let flag = |space_of_buffer, offset| {
            let at = buffer(space_of_buffer, 0x20_0000, 10).at(offset);
            encoded(space, &[Command::Flag { at, value: 7 }])
        };
        assert_eq!(
            flag(space, 4).unwrap(),
            [sdma::fence(GpuAddr(0x20_0004), 7)]
        );
        assert!(matches!(flag(space, 2), Err(Error::MisalignedFlag)));
        assert!(matches!(flag(space, 8), Err(Error::OutOfBounds { .. })));
        assert!(matches!(flag(SpaceId::unique(), 4), Err(Error::Foreign)));
    }

    #[test]
    fn a_job_is_never_empty_and_never_outgrows_its_slot() {
        let space = SpaceId::unique();
        let huge = buffer(space, 0x20_0000, 1 << 31);
        let job = |len| encoded(space, &[copy(huge.at(0), huge.at(1 << 30), len)]);
        assert_eq!(job(0).unwrap(), [sdma::IDLE]);
        assert_eq!(job(512 << 20).unwrap().len(), MAX_COMMANDS);
        assert!(matches!(job((512 << 20) + 1), Err(Error::JobTooLong)));
    }
}
