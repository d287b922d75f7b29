use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::compare::compare_with_counter;
use super::*;
use crate::helpers::PIECE;

fn counter_frame(number: u64, length: usize) -> Vec<u8> {
    let first = number * length.div_ceil(4) as u64;
    (first..)
        .flat_map(|word| word.to_le_bytes().into_iter().take(4))
        .take(length)
        .collect()
}

fn first_error(
    verifier: &mut Verifier,
    sequence: u64,
    bytes: &[u8],
    dropped: u64,
) -> Option<usize> {
    let frame = Mapping::anonymous(bytes.len()).unwrap();
    frame.write_bytes(0, bytes).unwrap();
    let header = Header {
        sequence,
        length: bytes.len().try_into().unwrap(),
    };
    for calls in 1.. {
        if let Poll::Ready(error) = verifier.first_error(header, &frame, dropped).unwrap() {
            assert_eq!(
                calls > 1,
                error.unwrap_or(bytes.len() - 1) >= BYTES_PER_POLL
            );
            return error;
        }
    }
    unreachable!()
}

fn counter() -> Verifier {
    Verifier::open(&Expected::Counter, Size(4)).unwrap()
}

fn reference(contents: &[u8], frame_size: u64) -> Result<Verifier, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    Verifier::open(&Expected::File(file.path().into()), Size(frame_size))
}

#[test]
fn every_single_flipped_bit_spoils_one_frame_and_hides_none() {
    for length in [4, 5, 7, 8, 9, 64] {
        for bit in 0..8 * length {
            let mut verifier = counter();
            let errors = [0, 1, 2].map(|number| {
                let mut frame = counter_frame(number, length);
                frame[bit / 8] ^= u8::from(number == 1) << (bit % 8);
                first_error(&mut verifier, number, &frame, 0)
            });
            assert_eq!(
                (errors, verifier.skipped()),
                ([None, Some(bit / 8), None], 0)
            );
        }
    }
}

#[test]
fn a_long_frame_is_compared_in_parts_that_leave_nothing_out() {
    let (mut verifier, length) = (counter(), 2 * BYTES_PER_POLL + 1);
    let places = [BYTES_PER_POLL, 0, length - 1, BYTES_PER_POLL - 1];
    for (number, at) in (0..).zip(places) {
        let mut frame = counter_frame(number, length);
        assert_eq!(first_error(&mut verifier, number, &frame, 0), None);
        frame[at] ^= 1;
        assert_eq!(first_error(&mut verifier, number, &frame, 0), Some(at));
    }
}

#[test]
fn no_carry_passes_where_the_counter_wraps() {
    let words = |it: [u32; 4]| it.map(u32::to_le_bytes).concat();
    let first = u32::MAX - 1;
    let errors = [1, 2].map(|last| compare_with_counter(first, &words([first, u32::MAX, 0, last])));
    assert_eq!(errors, [None, Some(12)]);
}

#[test]
fn a_later_frame_shows_a_gap_and_an_earlier_one_is_corrupt() {
    let mut verifier = counter();
    assert_eq!(
        first_error(&mut verifier, 0, &counter_frame(3, 4097), 0),
        None
    );
    assert_eq!(
        first_error(&mut verifier, 1, &counter_frame(3, 4097), 0),
        Some(0)
    );
    assert_eq!(
        first_error(&mut verifier, 2, &counter_frame(5, 4097), 0),
        None
    );
    assert_eq!(verifier.skipped(), 3);
}

#[test]
fn a_frame_of_one_word_shows_a_gap_only_if_the_source_admits_it() {
    assert_eq!(
        first_error(&mut counter(), 0, &counter_frame(2, 4), 1),
        Some(0)
    );
    assert_eq!(
        first_error(&mut counter(), 0, &counter_frame(2, 4), 2),
        None
    );
}

#[test]
fn a_reference_repeats_and_is_searched_only_for_admitted_drops() {
    let mut verifier = reference(b"one two six ", 4).unwrap();
    assert_eq!(first_error(&mut verifier, 4, b"two ", 0), None);
    assert_eq!(first_error(&mut verifier, 5, b"sit ", 9), Some(2));
    assert_eq!(first_error(&mut verifier, 6, b"six ", 1), Some(0));
    assert_eq!(first_error(&mut verifier, 6, b"six ", 2), None);
    assert_eq!(first_error(&mut verifier, 7, b"one ", 2), None);
    assert_eq!(verifier.skipped(), 2);
}

#[test]
fn a_reference_must_hold_whole_frames() {
    for contents in [&b""[..], b"abc", b"abcde"] {
        let error = reference(contents, 4).err().unwrap();
        assert!(
            error.is_bad_input() && error.to_string().contains("whole frames"),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_wrong_byte_is_found_in_any_chunk_on_any_lap_of_the_counter(
        number in 0..1u64 << 36,
        length in 4..3 * CHUNK,
        place: prop::sample::Index,
        bit in 0..8u8,
    ) {
        let mut frame = counter_frame(number, length);
        let mut verifiers = [counter(), reference(&frame, length as u64).unwrap()];
        for verifier in &mut verifiers {
            prop_assert_eq!(first_error(verifier, number, &frame, 0), None);
        }
        let at = place.index(length);
        frame[at] ^= 1u8 << bit;
        for verifier in &mut verifiers {
            prop_assert_eq!(first_error(verifier, number, &frame, 0), Some(at));
        }
    }
}

#[test]
fn helpers_vouch_for_no_frame_that_is_wrong_or_follows_a_gap() {
    for length in [PIECE / 2 - 3, 2 * PIECE + 5] {
        let size = Size(length as u64);
        let layout = ring::Layout::new(8, size).unwrap();
        let memory = Mapping::anonymous(layout.size().0.try_into().unwrap()).unwrap();
        let mut ring = ring::Ring::new(&memory, layout).unwrap();
        let numbers = [0, 1, 2, 3, 6, 7, 8, 9].into_iter().zip(0..);
        let slots = Vec::from_iter(numbers.map(|(number, sequence)| {
            let (mut slot, mut frame) = (ring.take().unwrap(), counter_frame(number, length));
            frame[length - 1] ^= u8::from(number == 2 || number == 9);
            slot.room().unwrap().write_bytes(0, &frame).unwrap();
            let length = length.try_into().unwrap();
            slot.publish(Header { sequence, length }).unwrap();
            slot
        }));
        let mut verifier = Verifier::open(&Expected::Counter, size).unwrap();
        verifier.share_with(&Helpers::new(3).unwrap(), memory.clone());
        let found = Vec::from_iter((0..slots.len()).map(|next| {
            verifier.expect(slots[next..].iter()).unwrap();
            let (ahead, skipped) = (verifier.ahead.as_mut().unwrap(), verifier.skipped);
            while ahead.vouches(skipped).is_pending() {}
            let is_vouched = ahead.vouches(skipped) == Poll::Ready(true);
            loop {
                if let Poll::Ready(is_good) = verifier.accept(&slots[next], 0).unwrap() {
                    return (is_vouched, is_good);
                }
            }
        }));
        let good = [true, true, false, true, true, true, true, false];
        // A short frame shares its task with the wrong one before it.
        let vouched = (0..).map(|at| at < 2 || at == 3 && length > PIECE);
        assert_eq!(found, Vec::from_iter(vouched.zip(good)));
        assert_eq!((verifier.corrupt, verifier.skipped()), (2, 2));
    }
}
