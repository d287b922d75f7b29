//! A UDP packet: a header, and a part of a frame. `docs/network.md` specifies it.

use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// That of Peerlane's largest.
pub const LONGEST_FRAME: usize = 128 << 20;
pub const HEADER_BYTES: usize = size_of::<Header>();
/// Unless its frame is shorter. It bounds the parts that a receiver keeps track of.
pub const SHORTEST_PART: usize = 512;
/// What IPv4 leaves of its largest packet.
pub const LONGEST_DATAGRAM: usize = 65_507;

const MAGIC: [u8; 2] = *b"PL";
const START: u32 = 0;
const END: u32 = 1;

/// A whole frame, with the number that its source gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's line says it")]
pub struct Frame {
    pub sequence: u64,
    pub bytes: Vec<u8>,
}

#[repr(C)]
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct Header {
    magic: [u8; 2],
    part_size: U16,
    run: U32,
    sequence: U64,
    length: U32,
    part: U32,
}

/// How a frame is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub length: usize,
    pub part_size: usize,
}

impl Cut {
    pub fn parts(self) -> usize {
        self.length.div_ceil(self.part_size)
    }

    pub fn bytes_of(self, part: usize) -> std::ops::Range<usize> {
        part * self.part_size..self.length.min((part + 1) * self.part_size)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content<'a> {
    /// The sequence number is that of the run's first frame.
    Start,
    /// It is that after its last.
    End,
    Part(Cut, usize, &'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// Tells one run of a sender from any other.
    pub run: u32,
    pub sequence: u64,
    pub content: Content<'a>,
}

impl<'a> Packet<'a> {
    pub fn header(&self) -> Header {
        let fit = |it: usize| u32::try_from(it).unwrap_or(0);
        let (length, part_size, part) = match self.content {
            Content::Start => (0, 0, START),
            Content::End => (0, 0, END),
            Content::Part(cut, part, _) => (cut.length, cut.part_size, fit(part)),
        };
        Header {
            magic: MAGIC,
            part_size: part_size.try_into().unwrap_or(0).into(),
            run: self.run.into(),
            sequence: self.sequence.into(),
            length: fit(length).into(),
            part: part.into(),
        }
    }

    /// The first packet of `bytes` and the rest, as Linux may have joined several.
    pub fn parse(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (header, rest) = Header::read_from_prefix(bytes).ok()?;
        let cut = Cut {
            length: header.length.get() as usize,
            part_size: header.part_size.get().into(),
        };
        let is_cut = (1..=LONGEST_FRAME).contains(&cut.length)
            && cut.part_size >= cut.length.min(SHORTEST_PART);
        let (content, rest) = match (cut.length, cut.part_size, header.part.get()) {
            _ if header.magic != MAGIC || header.sequence == u64::MAX => return None,
            (0, 0, START) => (Content::Start, rest),
            (0, 0, END) => (Content::End, rest),
            (.., part) if is_cut && (part as usize) < cut.parts() => {
                let (data, rest) = rest.split_at_checked(cut.bytes_of(part as usize).len())?;
                (Content::Part(cut, part as usize, data), rest)
            }
            _ => return None,
        };
        let (run, sequence) = (header.run.get(), header.sequence.get());
        Some((
            Self {
                run,
                sequence,
                content,
            },
            rest,
        ))
    }
}
