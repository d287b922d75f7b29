//! Putting frames together from whatever arrives.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::packet::{Content, Cut, Frame, Packet};

/// So many frames may be incomplete at once, as packets overtake each other.
const MOST_OPEN: usize = 4;
/// After so long, another sender may take the place of one that has gone silent.
const SILENCE: Duration = Duration::from_secs(1);

/// What a receiver did not pass on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// Frames of which a part or all was missing.
    pub frames: u64,
    /// Datagrams that were malformed, or came from another sender.
    pub rejected: u64,
}

struct Incomplete {
    cut: Cut,
    bytes: Vec<u8>,
    has_part: Vec<bool>,
    missing: usize,
}

struct Run {
    id: u32,
    heard: Instant,
    /// The frames before this have been passed on, or counted as lost.
    next: u64,
    open: BTreeMap<u64, Incomplete>,
}

#[derive(Default)]
pub struct Assembly {
    run: Option<Run>,
    pub losses: Losses,
    /// Whether the sender has said that no more will come.
    pub has_ended: bool,
}

impl Assembly {
    /// Takes in a datagram, and adds the frames that it completes. They come whole and in order,
    /// each with how many were lost before it.
    pub fn take(&mut self, datagram: &[u8], now: Instant, frames: &mut Vec<(Frame, u64)>) {
        let (mut packets, mut rest) = (Vec::new(), datagram);
        while let Some((packet, after)) = Packet::parse(rest) {
            packets.push(packet);
            rest = after;
        }
        if packets.is_empty() || !rest.is_empty() {
            self.losses.rejected += 1;
            return;
        }
        for packet in packets {
            if self.take_packet(packet, now, frames).is_none() {
                self.losses.rejected += 1;
            }
        }
    }

    /// Counts the frames that have been begun as lost.
    fn give_up(&mut self) {
        if let Some(run) = self.run.take() {
            let end = run.open.last_key_value().map_or(run.next, |it| it.0 + 1);
            self.lose(end - run.next);
        }
    }

    fn lose(&mut self, frames: u64) {
        self.losses.frames = self.losses.frames.saturating_add(frames);
    }

    fn take_packet(
        &mut self,
        packet: Packet,
        now: Instant,
        frames: &mut Vec<(Frame, u64)>,
    ) -> Option<()> {
        let Packet {
            run: id,
            sequence,
            content,
        } = packet;
        if self.run.as_ref().is_none_or(|it| it.id != id) {
            // An end may be the repeat of an earlier run's.
            let is_busy = (self.run.as_ref()).is_some_and(|it| now - it.heard < SILENCE);
            if is_busy || content == Content::End {
                return None;
            }
            self.give_up();
        }
        let run = self.run.get_or_insert_with(|| Run {
            id,
            heard: now,
            next: sequence,
            open: BTreeMap::new(),
        });
        run.heard = now;
        let (before, next) = match content {
            _ if sequence < run.next => return Some(()),
            Content::Start => return Some(()),
            Content::End => {
                self.has_ended = true;
                (sequence, sequence)
            }
            Content::Part(cut, part, data) => match run.add(sequence, cut, part, data)? {
                Some(bytes) => {
                    let lost = self.losses.frames.saturating_add(sequence - run.next);
                    frames.push((Frame { sequence, bytes }, lost));
                    (sequence, sequence + 1)
                }
                None => return Some(()),
            },
        };
        let lost = before - std::mem::replace(&mut run.next, next);
        run.open.retain(|&it, _| it >= next);
        self.lose(lost);
        Some(())
    }
}

impl Run {
    /// Gives the frame if that completes it, and nothing at all if the part contradicts an earlier one.
    fn add(
        &mut self,
        sequence: u64,
        cut: Cut,
        part: usize,
        data: &[u8],
    ) -> Option<Option<Vec<u8>>> {
        if self.open.len() == MOST_OPEN && !self.open.contains_key(&sequence) {
            self.open.pop_first();
        }
        let frame = self.open.entry(sequence).or_insert_with(|| Incomplete {
            cut,
            bytes: vec![0; cut.length],
            has_part: vec![false; cut.parts()],
            missing: cut.parts(),
        });
        if frame.cut != cut {
            return None;
        }
        if !std::mem::replace(&mut frame.has_part[part], true) {
            frame.bytes[cut.bytes_of(part)].copy_from_slice(data);
            frame.missing -= 1;
        }
        let is_whole = frame.missing == 0;
        Some(is_whole.then(|| std::mem::take(&mut frame.bytes)))
    }
}

#[cfg(test)]
mod tests;
