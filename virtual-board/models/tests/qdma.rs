//! The QDMA's editions, and its example design.

#![cfg(test)]

#[allow(dead_code, reason = "shared with other tests")]
mod fixture;

use board_models::Checked;
use fixture::*;

/// Where BAR 2 is put.
const DESIGN: u64 = 1 << 20;
const SEND_RING: u64 = POOL + 0x10_0000;
const COMPLETIONS: u64 = SEND_RING + 0x1000;
const SENT: u64 = SEND_RING + 0x2000;

fn low(address: u64) -> u32 {
    u32::try_from(address).unwrap()
}

fn counting(words: std::ops::Range<u16>) -> Vec<u8> {
    words.flat_map(u16::to_le_bytes).collect()
}

/// Streams on queue 0 in both directions, with buffers of 4 KiB that are not yet posted.
fn example(edition: &str) -> Fixture {
    let card = Fixture::with_card(&["design=qdma-example", edition]);
    let is_enhanced = edition != "qdma=3.x";
    let set_up = || {
        card.configure(FPGA, 0x14, 0)?;
        card.configure(FPGA, 0x18, 0xd010_0000)?;
        card.configure(FPGA, 0x1c, 0)?;
        card.set(DESIGN, 0)?;
        card.set(0x204, 65)?;
        card.set(0xab0, 4096)?;
        if is_enhanced {
            card.set(0xa84, 1 << 31)?;
        }
        card.context(12, &[0, 1])?;
        card.context(TO_HOST, &[0, 3, low(POOL)])?;
        card.context(TO_CARD, &[0, 0x11_0005, low(SEND_RING)])?;
        card.context(7, &[0, 1 << 13])?;
        let direction = u32::from(is_enhanced) << 18;
        card.context(6, &[1 << 27, low(COMPLETIONS >> 6), 0, 1 << 28, direction])
    };
    set_up().unwrap();
    let buffers = [0, 1, 2, 3].map(|index| (BUFFER + 4096 * index).to_le_bytes());
    card.ddr.write(POOL, buffers.as_flattened());
    card
}

fn set(card: &Fixture, writes: &[(u64, u32)]) -> Checked {
    writes.iter().try_for_each(|it| card.set(it.0, it.1))?;
    card.settle().map(drop)
}

fn send(card: &Fixture, index: u32, data: &[u8], repeated: u64) -> Checked {
    card.ddr.write(SENT, data);
    let descriptor = [(data.len() as u64) << 32 | repeated << 16, SENT].map(u64::to_le_bytes);
    let place = SEND_RING + 16 * u64::from(index);
    card.ddr.write(place, descriptor.as_flattened());
    set(card, &[(0x1_8004, index + 1)])
}

#[test]
fn the_generator_waits_for_buffers_and_its_marker_has_a_completion() {
    for edition in ["qdma=4.0", "qdma=3.x", "qdma=cpm5"] {
        let card = example(edition);
        assert_eq!(card.register(0x10c), Ok(1 << 2));
        let burst = [(DESIGN + 4, 64), (DESIGN + 0x20, 2), (DESIGN + 8, 2)];
        set(&card, &burst).unwrap();
        assert_eq!(card.word(COMPLETIONS), 0);
        set(&card, &[(0x1_8008, 3)]).unwrap();
        assert_eq!(card.ddr.read(BUFFER + 4096, 64), counting(32..64));
        assert_eq!(card.register(DESIGN + 0x8c), Ok(2));

        set(&card, &[(DESIGN + 0x20, 1), (DESIGN + 8, 0x22)]).unwrap();
        assert_eq!(card.register(DESIGN + 0x18), Ok(1));
        assert_eq!(card.word(COMPLETIONS + 16), 64 << 4 | 0b1010);
        assert_eq!(card.ddr.read(BUFFER + 8192, 64), [0; 64]);
        card.set(DESIGN + 8, 0).unwrap();
        assert_eq!(card.register(DESIGN + 0x18), Ok(0));
    }
}

#[test]
fn the_checker_counts_on_until_its_verdict_is_read() {
    let card = example("qdma=5.0");
    send(&card, 0, &counting(0..32), 0).unwrap();
    send(&card, 1, &counting(32..40), 0).unwrap();
    assert_eq!(
        [0x10; 2].map(|at| card.register(DESIGN + at)),
        [Ok(1), Ok(0)]
    );
    send(&card, 2, &counting(40..48), 0).unwrap();
    assert_eq!(card.register(DESIGN + 0x10), Ok(4));
}

#[test]
fn the_loopback_needs_a_buffer_and_the_length_twice() {
    let card = example("qdma=4.0");
    set(&card, &[(DESIGN + 8, 1), (0x1_8008, 1)]).unwrap();
    send(&card, 0, b"there and back", 14).unwrap();
    assert_eq!(card.ddr.read(BUFFER, 14), b"there and back");
    send(&card, 1, b"lost", 4).unwrap();
    assert_eq!(card.register(0xb10), Ok(1));
    assert_breaks(send(&card, 2, b"?", 0), "QDMA descriptor", "31:16");
}

#[test]
fn each_edition_refuses_what_only_another_has() {
    let old = example("qdma=3.x");
    assert_breaks(old.set(0xa84, 0), "wrong QDMA variant", "0xa84");
    assert_breaks(old.context(10, &[]), "QDMA context", "3.x");
    let old = example("qdma=3.x");
    assert_breaks(old.context(6, &[0, 1]), "QDMA context", "3.x");
    let old = Fixture::with_queue(&["qdma=3.x"], TO_HOST);
    old.transfer(TO_HOST, BUFFER, 64).unwrap();
    assert_breaks(old.settle(), "QDMA descriptor", "64 bytes");

    let second_channel = [0, 0xc01a_00ed, low(POOL)];
    let soft = Fixture::with_queue(&[], TO_HOST);
    assert_breaks(
        soft.context(TO_HOST, &second_channel),
        "QDMA context",
        "second channel",
    );
    let hard = Fixture::with_queue(&["qdma=cpm5"], TO_HOST);
    hard.context(TO_HOST, &second_channel).unwrap();
    hard.transfer(TO_HOST, BUFFER, 64).unwrap();
    hard.settle().unwrap();
    assert!(!hard.is_done());
    set(&hard, &[(0x1104, 1)]).unwrap();
    assert!(hard.is_done());

    let bypass = Fixture::with_card(&["qdma=bypass-only"]);
    assert_eq!(bypass.register(0x134), Ok(0x0110_0004));
    assert_breaks(bypass.set(0x204, 65), "wrong QDMA variant", "BypassOnly");
}
