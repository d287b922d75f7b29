use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zerocopy::IntoBytes;

use super::*;

fn frame(sequence: u64, length: usize) -> Frame {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(sequence).fill(&mut bytes);
    Frame { sequence, bytes }
}

fn datagram(run: u32, sequence: u64, content: Content) -> Vec<u8> {
    let data = match content {
        Content::Part(.., data) => data,
        _ => &[],
    };
    let packet = Packet {
        run,
        sequence,
        content,
    };
    [packet.header().as_bytes(), data].concat()
}

fn parts(run: u32, frame: &Frame) -> Vec<Vec<u8>> {
    let cut = Cut {
        length: frame.bytes.len(),
        part_size: 512,
    };
    let part = |it| Content::Part(cut, it, &frame.bytes[cut.bytes_of(it)]);
    Vec::from_iter((0..cut.parts()).map(|it| datagram(run, frame.sequence, part(it))))
}

fn assemble(datagrams: impl IntoIterator<Item = Vec<u8>>) -> (Vec<Frame>, Assembly) {
    let (mut assembly, mut frames, now) = (Assembly::default(), Vec::new(), Instant::now());
    datagrams
        .into_iter()
        .for_each(|it| assembly.take(&it, now, &mut frames));
    (frames.into_iter().map(|it| it.0).collect(), assembly)
}

#[test]
fn a_header_is_as_the_manual_has_it() {
    let found = &parts(0x0a0b_0c0d, &frame(0x1_0000_0002, 1030))[2];
    let header = b"PL\x02\x00\x0a\x0b\x0c\x0d\0\0\0\x01\0\0\0\x02\0\0\x04\x06\0\0\0\x02";
    assert_eq!((&found[..24], found.len()), (&header[..], 24 + 6));
}

#[test]
fn another_sender_is_heard_only_once_the_first_is_silent() {
    let (mut assembly, mut frames, now) = (Assembly::default(), Vec::new(), Instant::now());
    let (first, second) = (parts(1, &frame(5, 1000)), parts(2, &frame(0, 9)));
    assembly.take(&first[0], now, &mut frames);
    assembly.take(&second[0], now + SILENCE / 2, &mut frames);
    assert_eq!((frames.len(), assembly.losses.rejected), (0, 1));
    assembly.take(&second[0], now + SILENCE, &mut frames);
    assert_eq!(
        (frames, assembly.losses.frames),
        (vec![(frame(0, 9), 1)], 1)
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_frame_comes_whole_or_is_counted_whatever_is_dropped_repeated_or_swapped(
        length in 1..3000usize,
        fates in prop::collection::vec(0..12u8, 120),
    ) {
        let sent = Vec::from_iter((7..27).map(|it| frame(it, length)));
        let mut wire = vec![datagram(1, 7, Content::Start)];
        let mut is_spoilt = false;
        for (packet, fate) in sent.iter().flat_map(|it| parts(1, it)).zip(fates) {
            match fate {
                0 => {}
                1 => wire.extend([packet.clone(), packet]),
                2 => wire.insert(1.max(wire.len() - 1), packet),
                _ => wire.push(packet),
            }
            is_spoilt |= fate == 0 || fate == 2;
        }
        wire.push(datagram(1, 27, Content::End));
        let (frames, assembly) = assemble(wire);
        prop_assert!(frames.iter().all(|it| sent.contains(it)) && assembly.has_ended);
        prop_assert!(frames.is_sorted_by(|a, b| a.sequence < b.sequence));
        let lost = 20 - frames.len() as u64;
        prop_assert_eq!(assembly.losses, Losses { frames: lost, rejected: 0 });
        prop_assert!(is_spoilt || lost == 0);
    }

    #[test]
    fn noise_and_damaged_packets_are_counted_and_change_no_frame(
        noise in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..64), 8),
        cuts in prop::collection::vec(1..536usize, 8),
    ) {
        let (whole, mut wire) = (frame(0, 4096), Vec::new());
        for ((packet, noise), cut) in parts(1, &whole).into_iter().zip(noise).zip(cuts) {
            wire.extend([noise, packet[..cut].to_vec(), [&packet, &[0][..]].concat(), packet]);
        }
        let (frames, assembly) = assemble(wire);
        prop_assert_eq!((frames, assembly.losses), (vec![whole], Losses { frames: 0, rejected: 24 }));
    }

    #[test]
    fn no_header_panics_or_gives_a_frame_that_was_not_sent_in_full(
        changes in prop::collection::vec((0..24usize, prop_oneof![Just(0), Just(1), Just(255), any::<u8>()]), 1..60),
    ) {
        let packets = parts(1, &frame(3, 1500)).into_iter().cycle();
        let mut wire = Vec::new();
        for (mut packet, changes) in packets.zip(changes.chunks(2)) {
            changes.iter().for_each(|&(at, byte)| packet[at] = byte);
            wire.push(packet);
        }
        let sent: usize = wire.iter().map(|it| it.len() - 24).sum();
        let (frames, mut assembly) = assemble(wire);
        assembly.give_up();
        prop_assert!(frames.iter().map(|it| it.bytes.len()).sum::<usize>() <= sent);
    }
}
