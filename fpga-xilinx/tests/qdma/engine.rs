//! Recognising, starting and stopping the engine.

use std::time::Duration;

use fpga_xilinx::{Direction, Dma, DmaRegion, Error, Variant};
use pcie::{BusAddr, CardAddr};

use crate::fake::{BUFFERS_AT, Fake, RINGS_AT, region};

fn try_queue(qdma: &Dma, id: u16, region: DmaRegion) -> Result<impl Sized + use<>, Error> {
    qdma.memory_queue(
        id,
        Direction::ToCard,
        region,
        CardAddr(0)..CardAddr(1),
        Duration::MAX,
    )
}

#[test]
fn other_engines_are_named_and_never_written_to() {
    for (register, value, name) in [
        (0x134, 0x1000_0000, "is Versal CPM4"),
        (0x134, 0x0110_0004, "is a bypass-only QDMA"),
        (0x134, 0x1010_0000, "is Versal soft"),
        (0x134, 0x0070_0000, "0x00700000 is unknown"),
        (0, 0x0000_d31f, "neither a QDMA nor an XDMA"),
        (0, u32::MAX, "all ones"),
    ] {
        let fake = Fake::new();
        fake.set(&[(register, value)]);
        let error = Dma::open(fake.clone()).err().unwrap().to_string();
        assert!(error.contains(name), "{error}");
        assert_eq!(fake.state().writes, []);
    }
}

#[test]
fn each_version_that_can_be_driven_is_accepted() {
    for (version, variant) in [
        (0x0210_0003, Variant::Eqdma4),
        (0x0021_0000, Variant::Eqdma5),
        (0x0100_0000, Variant::Qdma3),
        (0x2100_0000, Variant::Cpm5),
    ] {
        let fake = Fake::new();
        fake.set(&[(0x134, version)]);
        assert_eq!(fake.open().variant(), variant);
    }
}

#[test]
fn starting_clears_every_context_of_an_earlier_owner() {
    let fake = Fake::new();
    let qdma = fake.open();
    let mut commands = fake.commands();
    assert_eq!(commands.drain(..2).as_slice(), [0x34, 0x138]);
    assert_eq!(fake.written_by(0x34), [0; 8]);
    assert_eq!(fake.written_by(0x138)[..2], [0, 8]);
    commands.sort();
    let all = (0..8).flat_map(|queue| (0..8).map(move |selector| queue << 7 | selector << 1));
    assert_eq!(commands, Vec::from_iter(all));

    assert_eq!(
        [0x204, 0x230, 0x1004, 0x1204].map(|at| fake.get(at)),
        [2049, 4097, 1, 1]
    );
    drop(qdma);
    assert_eq!([0x1004, 0x1204].map(|at| fake.get(at)), [0, 0]);
}

#[test]
fn a_design_without_streaming_has_its_streaming_registers_left_alone() {
    let fake = Fake::new();
    fake.set(&[(0x118, 0x101)]);
    let refusal = fake.open().receive_queue(0, region(), 4096).err();
    assert!(matches!(refusal, Some(Error::NoSuchEngine(_))));
    assert!(
        fake.state()
            .writes
            .iter()
            .all(|(at, _)| !(0xa00..0x1000).contains(at))
    );
    assert!(
        fake.commands()
            .iter()
            .all(|command| !matches!(command >> 1 & 15, 6 | 7))
    );
}

#[test]
fn a_context_command_that_never_ends_is_given_up() {
    let fake = Fake::new();
    fake.state().stays_busy = true;
    assert_eq!(
        Dma::open(fake).err(),
        Some(Error::ContextBusy { command: 0x34 })
    );
}

#[test]
fn a_queue_has_one_owner_and_its_contexts_go_with_it() {
    let fake = Fake::new();
    let qdma = fake.open();
    assert!(matches!(
        try_queue(&qdma, 8, region()),
        Err(Error::NoSuchQueue { count: 8, .. })
    ));
    let queue = try_queue(&qdma, 5, region()).unwrap();
    assert!(matches!(
        try_queue(&qdma, 5, region()),
        Err(Error::QueueInUse(_))
    ));
    drop(queue);
    assert!(fake.commands().ends_with(&[0x2e2, 0x2e6, 0x2ea]));
    assert!(try_queue(&qdma, 5, region()).is_ok());
}

#[test]
fn no_queue_may_write_over_a_ring() {
    let qdma = Fake::new().open();
    let _first = try_queue(&qdma, 0, region()).unwrap();
    let with = |rings_at, buffers_at: u64| {
        let buffers = BusAddr(buffers_at)..BusAddr(buffers_at + 1);
        try_queue(
            &qdma,
            1,
            DmaRegion {
                rings_at: BusAddr(rings_at),
                buffers,
                ..region()
            },
        )
        .err()
    };
    assert_eq!(with(0, 0x2_0000), None);
    for (rings_at, buffers_at) in [
        (0, 0x1_ffff),
        (0, RINGS_AT),
        (RINGS_AT + 0x1_f000, 0),
        (BUFFERS_AT, 0),
        (0x800, 0x3_0000),
        (u64::MAX - 0xfff, 0),
    ] {
        assert!(
            matches!(with(rings_at, buffers_at), Some(Error::BadRegion { .. })),
            "{rings_at:x}"
        );
    }
}

#[test]
fn error_registers_are_put_in_words_and_cleared() {
    let fake = Fake::new();
    fake.set(&[(0x248, 1 << 3), (0x264, 1)]);
    let qdma = fake.open();
    assert_eq!(
        qdma.check(),
        Ok(()),
        "an earlier owner's errors are not ours"
    );

    fake.set(&[(0x248, 0x104), (0x254, 1 << 9), (0xaf0, 1 << 13)]);
    let error = qdma.check().unwrap_err().to_string();
    assert!(error.contains("descriptor fetch 0x200, timeout"), "{error}");
    assert!(error.contains("completion ring full"), "{error}");
    assert_eq!([0x248, 0x254, 0xaf0].map(|at| fake.get(at)), [0x100, 0, 0]);
}

#[test]
fn a_ram_error_stays_for_everyone_to_find_until_the_next_owner() {
    let fake = Fake::new();
    let qdma = fake.open();
    fake.set(&[(0x248, 2), (0xfc, 1)]);
    for _ in 0..2 {
        let error = qdma.check().unwrap_err().to_string();
        assert!(error.contains("uncorrectable RAM error"), "{error}");
    }
    assert_eq!(fake.open().check(), Ok(()));
}
