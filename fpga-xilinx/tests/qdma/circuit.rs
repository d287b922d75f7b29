//! Rings that are written once. The virtual board runs them; here are their limits.

use fpga_xilinx::{Circuit, Course, Direction, Error};
use pcie::{BusAddr, CardAddr, Size, Span};

const FRAME: BusAddr = BusAddr(0x1_0000_0000);

fn circuit(course: Course, len: u64, room: Size, period: u64) -> Result<Circuit, Error> {
    Circuit::new(0, course, len, Span::at(FRAME.0, room), period)
}

#[test]
fn every_turn_moves_the_index_on_by_one_frame_and_the_last_brings_it_round() {
    let buffers = [0, 1, 2].map(|index| CardAddr(index << 20)).to_vec();
    let course = Course::Memory(Direction::FromCard, FRAME, buffers);
    // Four descriptors a frame, and 64 at least.
    let circuit = circuit(course, 100_000, Size::mib(1), 4).unwrap();
    let indices = circuit.turns.iter().map(|turn| turn.doorbells[0].1);
    assert!(indices.eq((1..24).map(|frame| 4 * frame).chain([0])));
    assert_eq!(circuit.image.len(), 96 * 32 + 8);
}

#[test]
fn no_descriptor_leaves_the_buffers_not_even_the_unused_end_of_a_receive_buffer() {
    let receive = |room| circuit(Course::Receive(vec![FRAME], 4096), 5000, Size(room), 1);
    assert!(receive(8192).is_ok());
    assert!(matches!(receive(8191), Err(Error::Forbidden { .. })));
}

#[test]
fn a_ring_longer_than_the_card_can_index_is_refused() {
    let send = |len| circuit(Course::Send(FRAME, 64), len, Size::mib(4), 1);
    assert!(send(32_767 * 64).is_ok());
    assert!(matches!(send(32_768 * 64), Err(Error::RingTooLong { .. })));
}
