//! The XDMA's lists, credits, streams and rules.

#![cfg(test)]

#[allow(dead_code, reason = "shared with other tests")]
mod fixture;

use board_models::Checked;
use fixture::*;

const H2C: u64 = 0;
const C2H: u64 = 0x1000;
/// Where BAR 1 is put.
const SECOND_BAR: u64 = 1 << 20;
const STOP: u64 = 1;
const REPORT: u64 = 2;
const END_OF_PACKET: u64 = 0x10;
/// Run, log everything but odd lengths, and write the count back.
const RUN: u32 = 0x4f8_3e5f;
const PROGRESS: u64 = POOL + 0xf00;
const RESULTS: u64 = POOL + 0xf40;

/// Descriptor `index` of those at the pool's start, which links to descriptor `next`.
fn describe(card: &Fixture, index: u64, flags: u64, (from, to, len): (u64, u64, u64), next: u64) {
    let words = [len << 32 | 0xad4b_0000 | flags, from, to, POOL + 32 * next];
    let bytes = words.map(u64::to_le_bytes);
    card.ddr.write(POOL + 32 * index, bytes.as_flattened());
}

fn start(card: &Fixture, channel: u64, first: u64, adjacent: u32) -> Checked {
    card.set(channel + 0x88, u32::try_from(PROGRESS).unwrap())?;
    card.set(channel + 0x4080, u32::try_from(POOL + 32 * first).unwrap())?;
    card.set(channel + 0x4088, adjacent)?;
    card.set(channel + 4, RUN)?;
    card.settle().map(drop)
}

fn example() -> Fixture {
    Fixture::with_card(&["design=xdma-example"])
}

fn camera(more: &str) -> Fixture {
    let card = Fixture::with_card(&["dma=xdma", more]);
    card.configure(FPGA, 0x14, 0xd010_0000).unwrap();
    card
}

fn fill(card: &Fixture, len: usize) -> Vec<u8> {
    let data: Vec<u8> = (0..251).cycle().take(len).collect();
    card.ddr.write(BUFFER, &data);
    data
}

#[test]
fn a_list_goes_to_block_ram_and_back() {
    let card = example();
    let data = fill(&card, 4096);
    describe(&card, 0, 0, (BUFFER, 0, 1001), 99);
    describe(&card, 1, 0, (BUFFER + 1001, 1001, 95), 7);
    describe(&card, 7, STOP | REPORT, (BUFFER + 1096, 1096, 3000), 0);
    start(&card, H2C, 0, 1).unwrap();
    assert_eq!((card.register(0x48), card.word(PROGRESS)), (Ok(3), 3));
    assert_eq!([0x44, 0x40].map(|at| card.register(at)), [Ok(6), Ok(0)]);

    describe(&card, 0, STOP, (0, BUFFER + 4096, 4096), 0);
    start(&card, C2H, 0, 0).unwrap();
    assert_eq!(card.ddr.read(BUFFER + 4096, 4096), data);
    assert_eq!(card.word(PROGRESS), 3);

    describe(&card, 0, STOP, (1, BUFFER, 4096), 0);
    card.set(C2H + 4, 0).unwrap();
    assert_breaks(start(&card, C2H, 0, 0), "outside memory", "card memory");
}

#[test]
fn credits_pace_a_circular_list_and_go_with_the_run_bit() {
    let card = example();
    for index in 0..4 {
        let adjacent = (6 - index) % 4;
        let flags = adjacent << 8 | REPORT;
        describe(&card, index, flags, (0, BUFFER, 64), (index + 1) % 4);
    }
    card.set(0x6024, 1 << 16).unwrap();
    start(&card, C2H, 0, 3).unwrap();
    for (credits, done) in [(0, 0), (1, 1), (6, 7), (1023, 1030)] {
        card.set(C2H + 0x408c, credits).unwrap();
        card.settle().unwrap();
        assert_eq!(card.word(PROGRESS), done);
    }
    card.set(C2H + 0x408c, 1000).unwrap();
    assert_breaks(card.set(C2H + 0x408c, 24), "XDMA credits", "1023");
    card.wait(5000).unwrap();
    card.set(C2H + 0xc, 1).unwrap();
    assert_eq!(card.register(C2H + 0x408c), Ok(0));
    card.settle().unwrap();
    assert!((1031..2030).contains(&card.word(PROGRESS)));
    assert_eq!(card.register(C2H + 0x40), Ok(0x44));
}

#[test]
fn the_loopback_keeps_the_ends_of_packets() {
    let card = Fixture::with_card(&["design=xdma-example-st"]);
    let data = fill(&card, 200);
    describe(&card, 0, 0, (BUFFER, 0, 100), 1);
    describe(&card, 1, STOP | END_OF_PACKET, (BUFFER + 100, 0, 100), 0);
    start(&card, H2C, 0, 1).unwrap();
    assert_eq!([0x40, 0x48].map(|at| card.register(at)), [Ok(1), Ok(0)]);

    describe(&card, 2, 0, (RESULTS, BUFFER + 256, 128), 3);
    describe(&card, 3, STOP, (RESULTS + 8, BUFFER + 384, 128), 0);
    start(&card, C2H, 2, 1).unwrap();
    assert_eq!(card.ddr.read(BUFFER + 256, 200), data);
    let results = [0, 4, 8, 12].map(|at| card.word(RESULTS + at));
    assert_eq!(results, [0x52b4_0000, 128, 0x52b4_0001, 72]);

    card.set(H2C + 4, 0).unwrap();
    card.set(H2C + 4, RUN | 1 << 5).unwrap();
    card.settle().unwrap();
    assert_eq!(card.register(H2C + 0x40), Ok(1 << 5));
}

#[test]
fn the_camera_streams_through_a_channel_behind_its_own_bar() {
    let card = camera("xdma-channels=3");
    let identifiers = [0x100, 0x1200, 0x1300, 0x2000].map(|at| card.register(SECOND_BAR + at));
    assert_eq!(
        identifiers,
        [0x1fc0_0106, 0x1fc1_8206, 0, 0x1fc2_0006].map(Ok)
    );
    for (register, value) in [(0x14, 100), (0x30, 2), (0x10, 3)] {
        card.set(register, value).unwrap();
    }
    describe(&card, 0, 0, (RESULTS, BUFFER, 128), 1);
    describe(&card, 1, STOP, (RESULTS, BUFFER + 128, 128), 0);
    start(&card, SECOND_BAR + C2H + 0x200, 0, 1).unwrap();
    assert_eq!([card.word(BUFFER + 128), card.word(RESULTS + 4)], [25, 100]);
    assert_eq!(card.register(0x28), Ok(2));
    assert_breaks(card.register(0x2000), "design register", "hangs");
}

#[test]
fn an_error_stops_the_engine_and_shows_in_its_status() {
    let card = camera("qdma-error=1");
    describe(&card, 0, 0, (BUFFER, 0, 64), 1);
    describe(&card, 1, 0, (BUFFER, 0, 64), 0);
    start(&card, SECOND_BAR, 0, 0).unwrap();
    assert_eq!(card.register(SECOND_BAR + 0x40), Ok(1 << 10));
    assert_eq!(card.word(PROGRESS), 1 << 31 | 1);

    start(&card, SECOND_BAR + C2H, 5, 0).unwrap();
    assert_eq!(card.register(SECOND_BAR + C2H + 0x40), Ok(1 << 4));
    card.set(SECOND_BAR + C2H + 4, 0).unwrap();
    card.set(SECOND_BAR + C2H + 4, 1).unwrap();
    assert_breaks(card.settle(), "XDMA control", "bit clear");
}

#[test]
fn what_would_confuse_the_engine_breaks_a_rule() {
    assert_breaks(start(&example(), H2C, 127, 1), "XDMA descriptor", "4 KiB");
    assert_breaks(example().set(0x104, 1), "XDMA register", "0x104");

    let card = example();
    describe(&card, 0, 0, (BUFFER, 0, 64), 9);
    card.set(0x6020, 1).unwrap();
    card.set(0x408c, 1).unwrap();
    assert_breaks(start(&card, H2C, 0, 1), "XDMA descriptor", "credits");

    let endless = || {
        let card = example();
        describe(&card, 0, 0, (BUFFER, 0, 64), 0);
        card.set(0x4080, u32::try_from(POOL).unwrap()).unwrap();
        card.set(4, 1).unwrap();
        card.wait(10_000).unwrap();
        card
    };
    let card = endless();
    card.set(4, 0).unwrap();
    assert_breaks(card.set(4, 1), "XDMA control", "still busy");
    let card = endless();
    card.configure(FPGA, COMMAND, 2).unwrap();
    assert_breaks(card.configure(FPGA, COMMAND, 6), "stale DMA", "channel 0");
    let card = endless();
    card.configure(FPGA, COMMAND, 2).unwrap();
    card.set(4, 0).unwrap();
    assert_eq!(card.configure(FPGA, COMMAND, 6), Ok(()));
    assert_eq!(card.register(0x40), Ok(0));
}
