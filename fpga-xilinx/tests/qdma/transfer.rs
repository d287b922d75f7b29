//! MM queues, and ST to the card.

use std::time::Duration;

use fpga_xilinx::{Direction, Error, MemoryQueue};
use pcie::{BusAddr, CardAddr};
use proptest::prelude::*;

use crate::fake::{BUFFERS_AT, BUFFERS_LEN, Card, DESCRIPTORS, Fake, region};

/// Valid, start of packet and end of packet.
const WHOLE: u64 = 0x7000_0000;
const CARD_AT: u64 = 0x1_0000_0000;
const CARD_LEN: u64 = 96 << 20;

/// Queue 5.
fn memory_queue(fake: &Fake, direction: Direction, timeout: Duration) -> (MemoryQueue, Card<4>) {
    let region = region();
    let doorbell = if direction == Direction::ToCard {
        0x1_8054
    } else {
        0x1_8058
    };
    let card = Card::new(fake, &region, doorbell);
    let memory = CardAddr(CARD_AT)..CardAddr(CARD_AT + CARD_LEN);
    (
        fake.open()
            .memory_queue(5, direction, region, memory, timeout)
            .unwrap(),
        card,
    )
}

fn submit(queue: &mut MemoryQueue, len: u64) -> Result<(), Error> {
    queue.submit(BusAddr(BUFFERS_AT), CardAddr(CARD_AT), len)
}

#[test]
fn a_memory_queue_has_the_documented_context_and_descriptors() {
    for (direction, command, descriptor) in [
        (
            Direction::ToCard,
            0x2a2,
            [BUFFERS_AT, WHOLE | 4097, CARD_AT, 0],
        ),
        (
            Direction::FromCard,
            0x2a0,
            [CARD_AT, WHOLE | 4097, BUFFERS_AT, 0],
        ),
    ] {
        let fake = Fake::new();
        let (mut queue, mut card) = memory_queue(&fake, direction, Duration::MAX);
        assert_eq!(
            fake.written_by(command),
            [2 << 17, 0xc012_00ed, 0x1234_5000, 0x40, 0, 0, 0, 0]
        );
        let reads = fake.state().reads;
        submit(&mut queue, 4097).unwrap();
        assert_eq!(queue.poll(), Ok(0));
        assert_eq!(card.run(9), [descriptor]);
        assert_eq!(queue.poll(), Ok(1));
        assert_eq!(fake.state().reads, reads);
    }
}

#[test]
fn progress_is_only_that_of_a_copy_which_found_the_queue_idle() {
    let (mut queue, mut card) = memory_queue(&Fake::new(), Direction::FromCard, Duration::MAX);
    let (host, at) = (BusAddr(BUFFERS_AT), CardAddr(CARD_AT));
    for round in 0..2 {
        for _ in 0..2 {
            queue.stage_in_parts(host, at, 64 << 10, 2).unwrap();
        }
        queue.flush().unwrap();
        let steps = [0, 4, 4, 4, 4].map(|descriptors| {
            card.run(descriptors);
            (queue.poll().unwrap() - 2 * round, queue.progress())
        });
        assert_eq!(steps, [(0, 0), (0, 32 << 10), (1, 0), (1, 0), (2, 0)]);
    }
}

#[test]
fn a_send_queue_cuts_full_packets_and_a_short_one() {
    let (fake, region) = (Fake::new(), region());
    let mut card = Card::<2>::new(&fake, &region, 0x1_8014);
    let mut queue = fake
        .open()
        .send_queue(1, region, 1500, Duration::MAX)
        .unwrap();
    assert_eq!(fake.written_by(0xa2)[1], 0x4011_00ed);
    queue.submit(BusAddr(BUFFERS_AT), 3001).unwrap();
    assert_eq!(
        card.run(2),
        [
            [0x5dc_05dc_0000, BUFFERS_AT],
            [0x5dc_05dc_0000, BUFFERS_AT + 1500]
        ]
    );
    assert_eq!(queue.poll(), Ok(0));
    assert_eq!(card.run(2), [[0x1_0001_0000, BUFFERS_AT + 3000]]);
    assert_eq!(queue.poll(), Ok(1));
    assert!(matches!(
        queue.submit(BusAddr(BUFFERS_AT - 1), 2),
        Err(Error::Forbidden { .. })
    ));
}

#[test]
fn version_5_is_sent_no_packet_over_32_kib() {
    let fake = Fake::new();
    fake.set(&[(0x134, 2 << 20)]);
    let open = |size| {
        fake.open()
            .send_queue(0, region(), size, Duration::MAX)
            .err()
    };
    assert_eq!(open(32768), None);
    assert!(matches!(open(32769), Some(Error::PacketSize { .. })));
}

#[test]
fn a_bad_status_fails_the_queue_for_good() {
    for (status, cause) in [
        (1 << 16 | 1, "a DMA error"),
        (2, "fetching a descriptor"),
        (2 << 16, "not given"),
        (2049 << 16, "not given"),
    ] {
        let fake = Fake::new();
        let (mut queue, mut card) = memory_queue(&fake, Direction::FromCard, Duration::MAX);
        submit(&mut queue, 1).unwrap();
        fake.set(&[(0x248, 1 << 6), (0x1058, 3)]);
        card.write_status(status);
        let error = queue.poll().unwrap_err();
        let text = error.to_string();
        assert!(
            text.contains(cause) && text.contains("MM C2H engine 0x3"),
            "{text}"
        );
        card.run(1);
        assert_eq!(
            (queue.poll(), submit(&mut queue, 1)),
            (Err(error.clone()), Err(error))
        );
    }
}

#[test]
fn only_a_queue_with_work_can_stall() {
    let (mut queue, _card) = memory_queue(&Fake::new(), Direction::ToCard, Duration::ZERO);
    let failure = |queue: &mut MemoryQueue| {
        (0..16).find_map(|_| {
            std::thread::sleep(Duration::from_micros(10));
            queue.poll().err()
        })
    };
    assert_eq!(failure(&mut queue), None);
    submit(&mut queue, 65536).unwrap();
    assert!(matches!(
        failure(&mut queue),
        Some(Error::Stalled { pending: 2, .. })
    ));
}

#[test]
fn dropping_a_queue_that_never_drains_still_stops_it() {
    let fake = Fake::new();
    let (mut queue, _card) = memory_queue(&fake, Direction::ToCard, Duration::MAX);
    submit(&mut queue, 1).unwrap();
    drop(queue);
    assert!(fake.commands().contains(&0x2e2));
    assert_eq!(fake.get(0x1204), 0);
}

/// Values at and around both ends of a range, and around the end of the address space.
fn near(start: u64, len: u64) -> impl Strategy<Value = u64> {
    let ends = prop::sample::select(vec![start, start + len, 0]);
    (ends, -3..=3i64).prop_map(|(end, by)| end.wrapping_add_signed(by))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_transfer_is_posted_only_if_all_of_it_is_permitted(
        requests in prop::collection::vec(
            (near(BUFFERS_AT, BUFFERS_LEN), near(CARD_AT, CARD_LEN), near(0, 2)), 200),
    ) {
        let (mut queue, mut card) = memory_queue(&Fake::new(), Direction::ToCard, Duration::MAX);
        for (host, address, len) in requests {
            let inside = |at: u64, start: u64, size: u64| {
                at >= start && u128::from(at) + u128::from(len) <= u128::from(start + size)
            };
            let permitted =
                len > 0 && inside(host, BUFFERS_AT, BUFFERS_LEN) && inside(address, CARD_AT, CARD_LEN);
            let result = queue.submit(BusAddr(host), CardAddr(address), len);
            prop_assert_eq!(result.is_ok(), permitted);
            prop_assert_eq!(card.run(9), Vec::from_iter(permitted.then_some([host, WHOLE | len, address, 0])));
        }
    }

    #[test]
    fn transfers_arrive_whole_and_in_order_however_the_ring_fills(
        lengths in prop::collection::vec(prop_oneof![1..100_000u64, 1..=CARD_LEN], 1..6),
        pace in 1..2 * DESCRIPTORS,
    ) {
        let (mut queue, mut card) = memory_queue(&Fake::new(), Direction::ToCard, Duration::MAX);
        for &len in &lengths {
            submit(&mut queue, len).unwrap();
        }
        let (mut finished, mut moved) = (0, 0);
        while finished < lengths.len() {
            let descriptors = card.run(pace);
            prop_assert!(!descriptors.is_empty());
            for [host, len, address, _] in descriptors {
                let len = len ^ WHOLE;
                prop_assert!((1..=32768).contains(&len));
                prop_assert_eq!((host, address), (BUFFERS_AT + moved, CARD_AT + moved));
                moved += len;
                if moved == lengths[finished] {
                    (finished, moved) = (finished + 1, 0);
                }
            }
            prop_assert_eq!(queue.poll(), Ok(finished as u64));
        }
    }
}
