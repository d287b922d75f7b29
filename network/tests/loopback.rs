//! A sender and a receiver on this machine's loopback interface.
#![cfg(test)]

use std::net::{TcpListener, UdpSocket};
use std::time::Duration;

use network::{Address, Frame, Losses, Next, Receiver, Sender};

const PATIENCE: Duration = Duration::from_secs(30);

fn address(protocol: &str, port: u16) -> Address {
    Address::of(format!("{protocol}://127.0.0.1:{port}").as_ref())
        .unwrap()
        .unwrap()
}

/// One that has just been free.
fn unused(protocol: &str) -> Address {
    let socket = match protocol {
        "udp" => UdpSocket::bind("127.0.0.1:0").unwrap().local_addr(),
        _ => TcpListener::bind("127.0.0.1:0").unwrap().local_addr(),
    };
    address(protocol, socket.unwrap().port())
}

fn frame(sequence: u64, length: usize) -> Frame {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(sequence).fill(&mut bytes);
    Frame { sequence, bytes }
}

#[test]
#[cfg_attr(
    target_arch = "powerpc64",
    ignore = "qemu-ppc64 lacks IP_MTU, so the suite `network` sends UDP on the board"
)]
fn frames_of_any_size_come_whole_and_a_udp_receiver_misses_those_that_were_passed_over() {
    for (protocol, length) in [
        ("udp", 1),
        ("udp", 1001),
        ("udp", 131_000),
        ("tcp", 5),
        ("tcp", 700_001),
    ] {
        let address = unused(protocol);
        let mut receiver = Receiver::listen(&address, length).unwrap();
        let mut sender = Sender::connect(&address).unwrap();
        // No more at once than a socket's default buffer holds.
        let burst = (100_000 / length.max(1000)).max(1) as u64;
        for sequences in [0..burst, burst..2 * burst] {
            sequences
                .clone()
                .for_each(|it| sender.send(frame(it, length)));
            for it in sequences {
                assert!(receiver.next(PATIENCE).unwrap() == Next::Frame(frame(it, length)));
            }
        }
        sender.pass_over(2 * burst);
        sender.finish().unwrap();
        assert_eq!(
            (receiver.next(PATIENCE).unwrap(), sender.unsent()),
            (Next::End, 1)
        );
        let frames = (protocol == "udp").into();
        assert_eq!(
            receiver.losses(),
            Losses {
                frames,
                rejected: 0
            }
        );
    }
}

#[test]
#[cfg_attr(
    target_arch = "powerpc64",
    ignore = "qemu-ppc64 lacks IP_MTU, so the suite `network` sends UDP on the board"
)]
fn frames_for_a_udp_port_that_nobody_has_are_counted() {
    let mut sender = Sender::connect(&unused("udp")).unwrap();
    (0..20).for_each(|it| sender.send(frame(it, 100_000)));
    sender.finish().unwrap();
    assert_eq!(sender.unsent(), 20);
}

#[test]
fn a_tcp_reader_that_is_absent_or_goes_away_is_an_error() {
    let refusal = Sender::connect(&unused("tcp")).err().unwrap().to_string();
    assert!(refusal.contains("start the receiver first"), "{refusal}");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut sender =
        Sender::connect(&address("tcp", listener.local_addr().unwrap().port())).unwrap();
    drop(listener.accept().unwrap());
    (0..40).for_each(|it| sender.send(frame(it, 1 << 20)));
    let error = sender.finish().unwrap_err().to_string();
    assert!(
        error.contains("its reader has stopped") && sender.unsent() > 0,
        "{error}"
    );
}

#[test]
fn a_tcp_stream_that_ends_inside_a_frame_gives_only_the_whole_ones() {
    let address = unused("tcp");
    let mut receiver = Receiver::listen(&address, 4).unwrap();
    Sender::connect(&address).unwrap().send(frame(0, 6));
    assert!(
        matches!(receiver.next(PATIENCE), Ok(Next::Frame(it)) if it.bytes == frame(0, 6).bytes[..4])
    );
    let error = receiver.next(PATIENCE).unwrap_err().to_string();
    assert!(error.contains("2 bytes into a frame"), "{error}");
}

#[test]
fn a_name_is_a_file_an_address_or_refused() {
    for file in ["udp", "./udp://x", "frames:1.raw", "-"] {
        assert!(Address::of(file.as_ref()).unwrap().is_none(), "{file}");
    }
    for address in [
        "UDP://127.0.0.1:5000/",
        " tcp://[::1]:1",
        "udp://localhost:65535",
    ] {
        assert!(
            Address::of(address.as_ref()).unwrap().is_some(),
            "{address}"
        );
    }
    for wrong in [
        "udp://127.0.0.1",
        "udp://127.0.0.1:0",
        "tcp://127.0.0.1:65536",
        "rtp://127.0.0.1:5",
    ] {
        assert!(
            Address::of(wrong.as_ref()).unwrap_err().is_bad_input(),
            "{wrong}"
        );
    }
}
