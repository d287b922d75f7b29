//! Which barrier orders what, and what relaxed ordering allows.

#![cfg(test)]

#[allow(dead_code, reason = "shared with other tests")]
mod fixture;

use board_models::Access::{self, Load, Store};
use board_models::{Barriers, Checked};
use fixture::*;

const STATUS: u64 = POOL + 32 * 64;

/// No barrier, and then one `sync`, `lwsync`, `mbar 1` and `isync`.
fn each_barrier() -> [Barriers; 5] {
    let mut all = [Barriers::default(); 5];
    all[1].full = 1;
    all[2].light = 1;
    all[3].between_stores = 1;
    all[4].instruction = 1;
    all
}

fn first(fixture: &Fixture, access: Access, at: u64, len: u64) -> Checked<bool> {
    let none = Barriers::default();
    fixture.board.watch(0, &none, access, at..at + len)
}

/// Whether `rule` is kept with each of those.
fn kept(rule: &str, case: impl Fn(Barriers) -> Checked) -> [bool; 5] {
    each_barrier().map(|barriers| {
        let result = case(barriers).inspect_err(|broken| assert_eq!(broken.rule, rule));
        result.is_ok()
    })
}

#[test]
fn only_a_sync_orders_a_descriptor_before_its_doorbell() {
    let ring_from = |core| {
        kept("doorbell before data", |barriers| {
            let fixture = Fixture::with_queue(&[], TO_HOST);
            first(&fixture, Store, POOL, 8)?;
            let board = &fixture.board;
            board.watch(core, &barriers, Store, FPGA_BAR..FPGA_BAR + 4)?;
            fixture.transfer(TO_HOST, BUFFER, 64)?;
            fixture.settle().map(drop)
        })
    };
    assert_eq!(ring_from(0), [false, true, false, false, false]);
    assert_eq!(ring_from(1), [true; 5]);
}

#[test]
fn a_flag_in_memory_needs_a_barrier_between_stores_on_its_own_core() {
    // The card reads the descriptor, which stands for the flag, and then the data.
    let case = |barriers| {
        let fixture = Fixture::with_queue(&[], TO_CARD);
        fixture.transfer(TO_CARD, BUFFER, 64)?;
        first(&fixture, Store, BUFFER, 8)?;
        first(&fixture, Store, BUFFER + 8, 8)?;
        let board = &fixture.board;
        board.watch(1, &each_barrier()[1], Load, POOL..POOL + 4)?;
        board.watch(0, &barriers, Store, POOL..POOL + 4)?;
        fixture.settle().map(drop)
    };
    let expected = [false, true, true, true, false];
    assert_eq!(kept("flag before data", case), expected);
}

#[test]
fn data_needs_a_barrier_after_its_flag_and_a_stronger_one_after_a_register() {
    let after = |look: fn(&Fixture) -> Checked<bool>| {
        kept("data before flag", |barriers| {
            let fixture = Fixture::with_queue(&[], TO_HOST);
            fixture.transfer(TO_HOST, BUFFER, 64)?;
            fixture.settle()?;
            look(&fixture)?;
            let frame = BUFFER + 8..BUFFER + 16;
            fixture.board.watch(0, &barriers, Load, frame).map(drop)
        })
    };
    let status = after(|fixture| first(fixture, Load, STATUS, 8));
    assert_eq!(status, [false, true, true, false, true]);
    let register = after(|fixture| Ok(fixture.board.read(FPGA_BAR, 4)?.is_some()));
    assert_eq!(register, [false, true, false, false, true]);
}

#[test]
fn with_relaxed_ordering_a_status_overtakes_its_data_but_the_answer_to_a_read_does_not() {
    for (is_relaxed, byte) in [(false, 0), (true, 0xff)] {
        let fixture = Fixture::with_queue(&[], TO_HOST);
        fixture.relax_ordering(is_relaxed);
        fixture.ddr.write(BUFFER, &[0xff; 64]);
        fixture.transfer(TO_HOST, BUFFER, 64).unwrap();
        fixture.wait(10_000).unwrap();
        assert!(fixture.is_done());
        assert_eq!(fixture.ddr.read(BUFFER, 64), [byte; 64]);
        fixture.board.read(FPGA_BAR, 4).unwrap();
        assert_eq!(fixture.ddr.read(BUFFER, 64), [0; 64]);
    }
}
