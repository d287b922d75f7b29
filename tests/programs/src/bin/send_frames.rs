//! `send_frames ADDRESS SIZE FILE`: sends a file's frames, but for frame 7 and the last.
#![allow(clippy::unwrap_used, reason = "it is a test")]

use network::{Address, Frame, Sender};

fn main() {
    let [_, address, size, file] = &Vec::from_iter(std::env::args())[..] else {
        std::process::exit(2);
    };
    let mut sender = Sender::connect(&Address::of(address.as_ref()).unwrap().unwrap()).unwrap();
    let all = std::fs::read(file).unwrap();
    let frames = all.chunks(size.parse().unwrap());
    let last = frames.len() as u64 - 1;
    for (sequence, bytes) in (0..).zip(frames.map(Vec::from)) {
        match sequence == 7 || sequence == last {
            true => sender.pass_over(sequence),
            false => sender.send(Frame { sequence, bytes }),
        }
    }
    sender.finish().unwrap();
}
