//! The ring, as its host and as a device see it.

use pcie::{Le32, Mapping, Size};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ring::{Error, Header, Layout, Ring};

#[test]
fn a_record_is_little_endian_on_any_host() {
    let memory = Mapping::anonymous(3 * 4096).unwrap();
    let mut ring = Ring::new(&memory, Layout::new(2, Size(4096)).unwrap()).unwrap();
    let mut second = ring.take().and_then(|_| ring.take()).unwrap();
    let header = Header {
        sequence: 0x0807_0605_0403_0201,
        length: 0x0a09,
    };
    second.publish(header).unwrap();

    let mut record = [0; 16];
    memory.read_bytes(64, &mut record).unwrap();
    assert_eq!(record, [1, 0, 0, 0, 9, 10, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!((second.flag_offset(), second.header_offset()), (64, 68));
    assert_eq!(second.header(), Ok(header));
}

#[test]
fn a_slot_is_believed_only_in_the_state_that_is_due() {
    let memory = Mapping::anonymous(2 * 4096).unwrap();
    let mut ring = Ring::new(&memory, Layout::new(1, Size(100)).unwrap()).unwrap();
    let mut slot = ring.take().unwrap();
    let header = Header {
        sequence: 0,
        length: 100,
    };
    assert_eq!(
        slot.header(),
        Err(Error::Flag {
            slot: 0,
            found: 0,
            wanted: 1
        })
    );
    slot.publish(header).unwrap();
    assert_eq!(
        slot.publish(header),
        Err(Error::Flag {
            slot: 0,
            found: 1,
            wanted: 0
        })
    );

    memory.store(4, Le32::new(4097)).unwrap();
    assert_eq!(
        slot.header(),
        Err(Error::Length {
            slot: 0,
            length: 4097
        })
    );
    assert_eq!(
        ring.recycle(slot),
        Err(Error::Flag {
            slot: 0,
            found: 1,
            wanted: 0
        })
    );
}

#[test]
fn slots_keep_their_turn_when_they_come_back_out_of_order() {
    let memory = Mapping::anonymous(3 * 4096).unwrap();
    let mut ring = Ring::new(&memory, Layout::new(2, Size(1)).unwrap()).unwrap();
    let (first, second) = (ring.take().unwrap(), ring.take().unwrap());
    ring.recycle(second).unwrap();
    assert!(ring.take().is_none());
    ring.recycle(first).unwrap();
    assert_eq!(
        [(); 3].map(|()| ring.take().map(|slot| slot.index())),
        [Some(0), Some(1), None]
    );
}

#[test]
fn impossible_rings_are_refused() {
    for (slots, room) in [(0, 1), (1, 0), (1, u64::MAX), (u32::MAX, 1 << 40)] {
        assert_eq!(Layout::new(slots, Size(room)), None);
    }
    let too_little = Mapping::anonymous(2 * 4096).unwrap();
    assert!(Ring::new(&too_little, Layout::new(2, Size(1)).unwrap()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_two_parts_of_a_ring_overlap(slots in 1..100u32, room in 1..20_000u64) {
        let layout = Layout::new(slots, Size(room)).unwrap();
        let memory = Mapping::anonymous(layout.size().0.try_into().unwrap()).unwrap();
        let mut ring = Ring::new(&memory, layout).unwrap();
        let mut parts: Vec<_> = std::iter::from_fn(|| ring.take())
            .flat_map(|slot| [(slot.flag_offset(), 16), (slot.frame_offset(), room)])
            .chain([(layout.size().0, 0)])
            .collect();
        parts.sort();
        prop_assert_eq!(parts.len(), 2 * layout.slots() + 1);
        prop_assert_eq!(parts.last(), Some(&(layout.size().0, 0)));
        prop_assert!(parts.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0));
    }
}

#[test]
fn a_ring_whose_frames_are_elsewhere_shows_no_room() {
    let layout = Layout::new(2, Size(5000)).unwrap();
    let records = Mapping::anonymous(4096).unwrap();
    assert!(Ring::new(&records, layout).is_err());
    let mut ring = Ring::with_frames_elsewhere(&records, layout).unwrap();
    let second = ring.take().and_then(|_| ring.take()).unwrap();
    assert!(!second.has_room() && second.room().is_err());
    assert_eq!(second.offset_among_frames(), 8192);
}
