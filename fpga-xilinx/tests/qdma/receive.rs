//! ST from the card.

use config::design::receive_buffer_size;
use fpga_xilinx::{Error, Packet, ReceiveQueue};
use pcie::{BusAddr, Le64};
use proptest::prelude::*;

use crate::fake::{BUFFERS_AT, BUFFERS_LEN, Card, Fake, RINGS_AT, region};

const COMPLETIONS: usize = 4096;
const USED_BUFFERS: u64 = 8;

/// The design on queue 3.
struct Sender {
    fake: Fake,
    card: Card<1>,
    completed: usize,
}

impl Sender {
    fn open(packet_size: u32) -> (ReceiveQueue, Self) {
        let (fake, region) = (Fake::new(), region());
        let card = Card::new(&fake, &region, 0x1_8038);
        let queue = fake.open().receive_queue(3, region, packet_size).unwrap();
        (
            queue,
            Self {
                fake,
                card,
                completed: 0,
            },
        )
    }

    /// Writes an entry where the completion context says that the ring is.
    fn complete(&mut self, len: u64, flags: u64) {
        let context = self.fake.written_by(0x1ac);
        let ring = (u64::from(context[2]) << 38 | u64::from(context[1]) << 6) - RINGS_AT;
        let consumer = self.fake.get(0x1_803c);
        assert_eq!(consumer >> 16, 0x0100);
        assert_ne!(
            (self.completed + 1) % COMPLETIONS,
            consumer as usize & 0xffff,
            "overflow"
        );
        let colour = u64::from((self.completed / COMPLETIONS).is_multiple_of(2));
        let at = usize::try_from(ring).unwrap() + 8 * (self.completed % COMPLETIONS);
        self.card
            .rings
            .store(at, Le64::new(0xabc << 20 | len << 4 | colour << 1 | flags))
            .unwrap();
        self.completed += 1;
    }
}

#[test]
fn a_receive_queue_has_the_documented_contexts() {
    let (_queue, Sender { fake, .. }) = Sender::open(3840);
    assert_eq!(
        fake.written_by(0x1a0)[..4],
        [2 << 17, 0xe3, 0x1234_5000, 0x40]
    );
    assert_eq!(fake.written_by(0x1ae)[..2], [0, 1 << 13]);
    assert_eq!(
        fake.written_by(0x1ac)[..6],
        [0xb800_0044, 0x48_d340, 1, 1 << 28, 1 << 18, 0]
    );
    assert_eq!(fake.get(0xab0), 3840);
}

#[test]
fn the_unused_end_of_the_last_buffer_must_be_permitted_too() {
    let (mut queue, mut sender) = Sender::open(4096);
    let last = BUFFERS_AT + BUFFERS_LEN - 4096;
    for (start, len) in [(last + 1, 1), (last, 4097), (last, 0), (last, u64::MAX)] {
        assert!(matches!(
            queue.post(BusAddr(start), len),
            Err(Error::Forbidden { .. })
        ));
    }
    queue.post(BusAddr(last), 1).unwrap();
    assert_eq!(sender.card.fetch(9), [[last]]);
}

#[test]
fn an_entry_without_data_takes_no_buffer_and_an_empty_packet_takes_one() {
    let (mut queue, mut sender) = Sender::open(256);
    queue.post(BusAddr(BUFFERS_AT), 512).unwrap();
    sender.complete(77, 0);
    sender.complete(0, USED_BUFFERS);
    sender.complete(5, USED_BUFFERS);
    let packet = |offset, len| {
        Ok(Some(Packet {
            start: BusAddr(BUFFERS_AT + offset),
            len,
        }))
    };
    assert_eq!(
        [(); 3].map(|()| queue.poll()),
        [packet(0, 0), packet(256, 5), Ok(None)]
    );
}

#[test]
fn a_bad_completion_fails_the_queue_for_good() {
    for (len, flags, cause) in [
        (1, 4, "error in a packet"),
        (1, 1, "format"),
        (257, 0, "longer"),
    ] {
        let (mut queue, mut sender) = Sender::open(256);
        queue.post(BusAddr(BUFFERS_AT), 256).unwrap();
        sender.complete(len, USED_BUFFERS | flags);
        sender.complete(1, USED_BUFFERS);
        let error = queue.poll().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(queue.poll(), Err(error));
    }
}

#[test]
fn drops_count_from_the_start_of_the_queue_and_across_the_wrap() {
    let fake = Fake::new();
    fake.set(&[(0xb10, u32::MAX - 1)]);
    let queue = fake.open().receive_queue(3, region(), 256).unwrap();
    assert_eq!(queue.check(), Ok(()));
    for (count, dropped) in [(u32::MAX, 1), (1, 3)] {
        fake.set(&[(0xb10, count)]);
        assert!(queue.check().unwrap_err().to_string().contains("credits"));
        assert_eq!(queue.dropped_packets(), dropped);
    }
    // A card that has gone has dropped nothing that we know of.
    fake.set(&[0, 0x248, 0xb10].map(|at| (at, u32::MAX)));
    assert_eq!((queue.check().is_err(), queue.dropped_packets()), (true, 0));
}

#[test]
fn packets_that_are_left_over_get_only_the_queues_own_memory() {
    let (fake, region) = (Fake::new(), region());
    let (qdma, mut card) = (fake.open(), Card::<1>::new(&fake, &region, 0x1_8038));
    assert_eq!(qdma.holds_packets(3), Ok(Some(false)));
    // These counts never agree, which must not hold it up for ever.
    fake.set(&[(0xa88, 7), (0xa94, 5)]);
    assert_eq!(qdma.holds_packets(3), Ok(Some(true)));
    drop(qdma.discard_packets(3, region).unwrap());
    assert_eq!(card.fetch(8), [[RINGS_AT + 0x1_8000]; 8]);
}

#[test]
fn buffer_sizes_divide_their_packets() {
    let sizes = [1, 4096, 16384, 16385, 32768, 65535, 65521, 0].map(receive_buffer_size);
    assert_eq!(
        sizes.map(|size| size.unwrap_or(0)),
        [1, 4096, 16384, 3277, 16384, 13107, 0, 0]
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn packets_land_end_to_end_over_several_laps_of_both_rings(
        packet_size in prop::sample::select(vec![64u32, 1500, 4096, 20_000]),
        packets in 1..6_000u64,
        burst in 1..3_000usize,
    ) {
        let (mut queue, mut sender) = Sender::open(packet_size);
        let size = u64::from(packet_size);
        let parts = (packet_size / receive_buffer_size(packet_size).unwrap()) as usize;
        let mut buffers = Vec::new();
        for _ in 0..2 {
            queue.post(BusAddr(BUFFERS_AT), packets * size).unwrap();
            let mut arrived = 0;
            while arrived < packets {
                buffers.extend(sender.card.fetch(burst * parts));
                let whole = buffers.len() / parts * parts;
                prop_assert!(whole > 0);
                for used in buffers.drain(..whole).as_slice().chunks(parts) {
                    let start = BusAddr(BUFFERS_AT + arrived * size);
                    prop_assert_eq!(used[0], [start.0]);
                    sender.complete(size, USED_BUFFERS);
                    prop_assert_eq!(queue.poll(), Ok(Some(Packet { start, len: packet_size })));
                    arrived += 1;
                }
                prop_assert_eq!(queue.poll(), Ok(None));
            }
        }
    }
}
