//! Rings that are written once. The virtual board runs them; here are their limits.

use fpga_xilinx::{Cycle, CyclicRing, Direction, Error, Lap, Transfer};
use pcie::{BusAddr, CardAddr, Size, Span};

use crate::fake::Fake;

const FRAME: BusAddr = BusAddr(0x1_0000_0000);

fn cyclic(transfer: Transfer, len: u64, room: Size, period: u64) -> Result<CyclicRing, Error> {
    let cycle = Cycle {
        queue: 0,
        transfer,
        len,
        buffers: Span::at(FRAME.0, room),
        period,
    };
    Fake::new().open().lay_out(&cycle, BusAddr(0))
}

#[test]
fn every_phase_moves_the_index_on_by_one_frame_and_the_last_brings_it_round() {
    let buffers = [0, 1, 2].map(|index| CardAddr(index << 20)).to_vec();
    let transfer = Transfer::Memory(Direction::FromCard, FRAME, buffers);
    // Four descriptors a frame, and 64 at least.
    let cyclic = cyclic(transfer, 100_000, Size::mib(1), 4).unwrap();
    let indices = cyclic.phases.iter().map(|phase| phase.doorbells[0].1);
    assert!(indices.eq((1..24).map(|frame| 4 * frame).chain([0])));
    assert_eq!(cyclic.image.len(), 96 * 32 + 8);
}

#[test]
fn no_descriptor_leaves_the_buffers_not_even_the_unused_end_of_a_receive_buffer() {
    let receive = |room| cyclic(Transfer::Receive(vec![FRAME], 4096), 5000, Size(room), 1);
    assert!(receive(8192).is_ok());
    assert!(matches!(receive(8191), Err(Error::Forbidden { .. })));
}

#[test]
fn a_ring_longer_than_the_card_can_index_is_refused() {
    let send = |len| cyclic(Transfer::Send(FRAME, 64), len, Size::mib(4), 1);
    assert!(send(32_767 * 64).is_ok());
    assert!(matches!(send(32_768 * 64), Err(Error::RingTooLong { .. })));
}

#[test]
fn completions_can_be_checked_from_data_alone() {
    for (len, per_frame, last) in [(5000, 2, 0x3888), (8192, 2, 0x1_0008), (4, 1, 0x48)] {
        let ring = cyclic(Transfer::Receive(vec![FRAME], 4096), len, Size::mib(1), 1).unwrap();
        let it = ring.completions.unwrap();
        assert_eq!((it.mask, it.arrival, it.error), (0xf_ffff, 2, 4));
        let lap = |colour: u32| Lap {
            absent: 2 - colour,
            full: 0x1_0008 | colour,
            last: last | colour,
        };
        assert_eq!((it.per_frame, it.laps), (per_frame, [lap(2), lap(0)]));
    }
}

#[test]
fn an_absurd_period_is_refused() {
    let ring = cyclic(
        Transfer::Receive(vec![FRAME; 2], 64),
        64,
        Size(64),
        u64::MAX,
    );
    assert!(matches!(ring, Err(Error::RingTooLong { .. })));
}
