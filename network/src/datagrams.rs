//! Cutting frames into packets that fit the path, and sending many at a time.

use std::io::{self, IoSlice};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::os::fd::AsRawFd;

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use rustix::net::sockopt::{ip_mtu, ipv6_mtu};
use zerocopy::IntoBytes;

use crate::packet::{Content, Cut, Frame, HEADER_BYTES, LONGEST_DATAGRAM, Packet, SHORTEST_PART};

/// The most that Linux makes of one call.
const MOST_SEGMENTS: usize = 64;
/// Nothing repeats a start or an end that is lost, so each is sent so often.
const REPEATS: usize = 3;

pub struct Datagrams {
    socket: UdpSocket,
    run: u32,
    part_size: usize,
    /// How many frames it has been given, and how many of the first have been counted as sent or not.
    given: u64,
    counted: u64,
    /// The frames of the last call. The network refuses a packet only at the next.
    last: Range<u64>,
    pub refused: u64,
}

fn part_size(socket: &UdpSocket) -> io::Result<usize> {
    let (mtu, headers) = match socket.peer_addr()? {
        SocketAddr::V4(_) => (ip_mtu(socket)?, 20 + 8),
        SocketAddr::V6(_) => (ipv6_mtu(socket)?, 40 + 8),
    };
    let datagram = (mtu as usize).saturating_sub(headers).min(LONGEST_DATAGRAM);
    Ok(datagram.saturating_sub(HEADER_BYTES).max(SHORTEST_PART))
}

impl Datagrams {
    pub fn connect(to: &SocketAddr) -> io::Result<Self> {
        let socket = match to {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
        }?;
        socket.connect(to)?;
        Ok(Self {
            part_size: part_size(&socket)?,
            socket,
            run: fastrand::u32(..),
            given: 0,
            counted: 0,
            last: 0..0,
            refused: 0,
        })
    }

    /// Tells of the run's start or its end.
    pub fn announce(&mut self, content: Content, sequence: u64) {
        let (run, none) = (self.run, self.given..self.given);
        for _ in 0..REPEATS {
            self.send_batch(
                &[Packet {
                    run,
                    sequence,
                    content,
                }],
                none.clone(),
            );
        }
    }

    /// What the network does not take is counted, and is no error: a receiver may come and go.
    pub fn send(&mut self, frames: &[Frame]) {
        let (mut batch, mut first) = (Vec::<Packet>::new(), self.given);
        for Frame { sequence, bytes } in frames {
            let (length, number) = (bytes.len(), self.given);
            let cut = Cut {
                length,
                part_size: self.part_size.min(length),
            };
            self.given += 1;
            for part in 0..cut.parts() {
                let data = &bytes[cut.bytes_of(part)];
                if !can_follow(&batch, HEADER_BYTES + data.len()) {
                    self.send_batch(&batch, first..number + u64::from(part > 0));
                    (batch, first) = (Vec::new(), number);
                }
                let (run, sequence, content) =
                    (self.run, *sequence, Content::Part(cut, part, data));
                batch.push(Packet {
                    run,
                    sequence,
                    content,
                });
            }
        }
        self.send_batch(&batch, first..self.given);
    }

    /// These `packets` belong to those `frames`.
    fn send_batch(&mut self, packets: &[Packet], frames: Range<u64>) {
        let headers = Vec::from_iter(packets.iter().map(Packet::header));
        let pieces = headers
            .iter()
            .zip(packets)
            .flat_map(|(header, it)| [header.as_bytes(), data(it)]);
        let pieces = Vec::from_iter(pieces.map(IoSlice::new));
        let segment = packets.first().map_or(0, bytes_of).try_into().unwrap_or(0);
        let cut_up = [ControlMessage::UdpGsoSegments(&segment)];
        let (fd, cut_up) = (
            self.socket.as_raw_fd(),
            &cut_up[..usize::from(packets.len() > 1)],
        );
        let send = || sendmsg::<()>(fd, &pieces, cut_up, MsgFlags::empty(), None);
        if let Err(earlier) = send() {
            self.part_size = part_size(&self.socket).unwrap_or(self.part_size);
            let again = send();
            // An error that comes twice is this call's own.
            if again != Err(earlier) {
                self.count_refused(self.last.clone(), earlier);
            }
            if let Err(cause) = again {
                self.count_refused(frames.clone(), cause);
            }
        }
        self.last = frames;
    }

    fn count_refused(&mut self, frames: Range<u64>, cause: nix::Error) {
        let count = frames.end.saturating_sub(frames.start.max(self.counted));
        if self.refused == 0 && count > 0 {
            log::warn!("frames do not reach their receiver: {}", cause.desc());
        }
        self.refused += count;
        self.counted = self.counted.max(frames.end);
    }
}

fn data<'a>(packet: &Packet<'a>) -> &'a [u8] {
    match packet.content {
        Content::Part(.., data) => data,
        Content::Start | Content::End => &[],
    }
}

fn bytes_of(packet: &Packet) -> usize {
    HEADER_BYTES + data(packet).len()
}

/// The packets of one call have one size, but for a shorter last.
fn can_follow(batch: &[Packet], bytes: usize) -> bool {
    let Some((size, last)) = batch.first().map(bytes_of).zip(batch.last().map(bytes_of)) else {
        return true;
    };
    let has_room = batch.len() < MOST_SEGMENTS && batch.len() * size + bytes <= LONGEST_DATAGRAM;
    has_room && last == size && bytes <= size
}
