//! `--output` and `--input` over the virtual board's loopback interface, and what Wireshark makes of a packet.
#![cfg(test)]

#[allow(dead_code, reason = "it is shared with other suites")]
mod said;

use std::net::UdpSocket;
use std::process::Command;

use network::{Address, Frame, Sender};
use said::*;
use system_tests::{Board, output_of, root};

/// `behind PROTOCOL ARGUMENT...` starts a command, and returns once it listens. `joined` says how it ended.
const SHELL: &str = r#"
say() { peerlane --json "$@"; echo "{\"status\": $?}"; }
behind() {
    protocol=$1; shift
    say "$@" >behind.json &
    until grep -q ':1388 0*:0000 0[7A]' /proc/net/$protocol; do usleep 2000; done
}
joined() { wait; cat behind.json; }
udp=udp://127.0.0.1:5000 tcp=tcp://127.0.0.1:5000
loop="loop --kernel /usr/share/peerlane/kernels/controller.hsaco --frame-size 256"
ifconfig lo 127.0.0.1 mtu 1500 up
"#;

#[test]
fn streams_and_loops_send_and_take_frames() {
    let script = "
        behind udp receive $udp --output got.raw
        say stream --frames 12 --frame-size 100000 --output $udp --output kept.raw; joined
        cmp got.raw kept.raw || exit
        for protocol in udp tcp; do
            behind $protocol stream --input $protocol://127.0.0.1:5000 --frame-size 5000 --verify
            if [ $protocol = tcp ]; then nc 127.0.0.1 5000 <got.raw; else ./send_frames $udp 5000 got.raw; fi
            joined
        done
        behind udp receive $udp --output looped.raw
        say $loop --frames 300 --output $udp --output direct.raw; joined
        cmp looped.raw direct.raw || exit
        say $loop --frames 300 --output $udp
        nc -l -p 5000 >piped.raw &
        until grep -q :1388 /proc/net/tcp6 /proc/net/tcp 2>&-; do usleep 2000; done
        say stream --frames 12 --frame-size 100000 --output $tcp; wait
        cmp piped.raw kept.raw || exit
        say stream --output tcp://127.0.0.1:5001
        say stream --output udp://127.0.0.1
        say stream --output kept.raw --output ./kept.raw";
    let board = Board::new().example("send_frames").model("camera-fps=1000");
    let (said, _) = said_in::<11>(board, &format!("{SHELL}{script}"));
    let [
        sent,
        received,
        by_udp,
        by_tcp,
        looped,
        from_loop,
        unheard,
        piped,
        refused,
        wrong,
        twice,
    ] = said;
    for (run, frames) in [(&sent, 12), (&looped, 300), (&piped, 12)] {
        run.is_clean_on("direct-push", frames);
    }
    for (run, frames) in [(received, 12), (from_loop, 300)] {
        let counts = ["frames", "lost", "rejected"].map(|it| number(&run.json[it]));
        assert_eq!((run.status, counts), (0, [frames, 0, 0]));
    }
    // `send_frames` passes over frame 7 and the last.
    assert_eq!((by_udp.status, by_udp.counts()), (1, [238, 2, 0]));
    by_tcp.is_clean_on("bounce", 240);
    assert_eq!((unheard.status, unheard.counts()), (1, [300, 0, 0]));
    assert_eq!(unheard.json["unsent"], 300);
    refused.fails(1, "start the receiver first");
    wrong.fails(2, "is not an address");
    twice.fails(2, "which would be lost");
}

#[test]
fn wireshark_reads_what_a_sender_sends() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = format!("udp://{}", socket.local_addr().unwrap());
    let mut sender = Sender::connect(&Address::of(address.as_ref()).unwrap().unwrap()).unwrap();
    sender.send(Frame {
        sequence: 5_000_000_000,
        bytes: vec![7; 66_000],
    });
    sender.finish().unwrap();
    let (folder, mut datagram) = (tempfile::tempdir().unwrap(), vec![0; 1 << 16]);
    let mut dump = String::new();
    for _ in 0..8 {
        let len = socket.recv(&mut datagram).unwrap();
        let bytes = datagram[..len].iter().map(|it| format!(" {it:02x}"));
        dump += &format!("000000{}\n", String::from_iter(bytes));
    }
    let [text, capture] = ["dump.txt", "dump.pcap"].map(|it| folder.path().join(it));
    std::fs::write(&text, dump).unwrap();
    output_of(
        Command::new("text2pcap")
            .args(["-q", "-u", "40000,40001"])
            .args([&text, &capture]),
    );

    let script = format!(
        "lua_script:{}",
        root().join("network/peerlane.lua").display()
    );
    let mut tshark = Command::new("tshark");
    tshark.args([
        "-X",
        &script,
        "-T",
        "fields",
        "-e",
        "peerlane.length",
        "-e",
        "_ws.col.Info",
        "-r",
    ]);
    let found = output_of(tshark.arg(&capture));
    let mut lines = Vec::from_iter(found.lines());
    lines.dedup();
    let expected = [
        "0\tStart at frame 5000000000",
        "66000\tFrame 5000000000, part 1 of 2",
        "66000\tFrame 5000000000, part 2 of 2",
        "0\tEnd before frame 5000000001",
    ];
    assert_eq!(lines, expected);
}
