//! What a GPU does at each end of a loop, as data. A source or a sink describes its waits, reads
//! and writes, and each GPU turns them into commands of its own. So no GPU knows a card.
//!
//! A command processor holds only constants. An end is therefore a list of phases, one for each
//! state that its slots, buffers and descriptor rings can be in. After the last comes the first.

use crate::layout::{EMPTY, FULL, HEADER_AT, HEADER_BYTES};
use crate::location::{Location, RingAt};

/// The words through which handshakes talk to the GPU's own bookkeeping.
pub mod mailbox {
    use crate::location::Location;

    /// Stands for the buffer that holds them, which is the GPU's own.
    pub const BUFFER: usize = usize::MAX;

    /// The word at `offset`.
    pub const fn at(offset: u64) -> Location {
        Location {
            buffer: BUFFER,
            offset,
        }
    }

    /// To be read: the output's length and sequence number, as a record holds them.
    pub const HEADER: Location = at(4);
    /// To be read: the low half of that number.
    pub const SEQUENCE: Location = at(8);
    /// To be read: the source's count of frames, up to and with this one.
    pub const FETCHED: Location = at(16);
    /// To be read: the same for the sink.
    pub const STORED: Location = at(20);
    /// To be written: the source's count of the frames that it has made.
    pub const MADE: Location = at(24);
    /// To be written: its count of those that it has dropped.
    pub const DROPPED: Location = at(28);
    /// To be written: the sink's count of the frames that it has taken.
    pub const TAKEN: Location = at(32);
    /// To be written: its count of those that it found bad.
    pub const ERRORS: Location = at(36);
    /// To be written: its sum of all their words.
    pub const CHECKSUM: Location = at(40);
}

/// One access by the GPU. It ends before the next begins.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// Writes a little-endian word.
    Write(Location, u32),
    /// Copies so many bytes of whole words, from the first to the second. One word may be a register.
    Copy(Location, Location, u64),
}

/// Something that some bits of a little-endian word show.
#[derive(Clone, Copy, Debug)]
#[allow(
    missing_docs,
    reason = "the word `at`, cut to `mask`, is `value`, or is not"
)]
pub struct Condition {
    pub at: Location,
    pub mask: u32,
    pub value: u32,
    pub is_equal: bool,
}

impl Condition {
    /// The bits of `mask` are those of `value`.
    pub fn bits(at: Location, mask: u32, value: u32) -> Self {
        Self {
            at,
            mask,
            value: value & mask,
            is_equal: true,
        }
    }

    /// The whole word is `value`.
    pub fn is(at: Location, value: u32) -> Self {
        Self::bits(at, u32::MAX, value)
    }

    /// Both as one, if they ask for different bits of one word.
    pub fn and(self, other: Self) -> Option<Self> {
        let is_one = self.at == other.at && self.mask & other.mask == 0;
        (is_one && self.is_equal && other.is_equal)
            .then(|| Self::bits(self.at, self.mask | other.mask, self.value | other.value))
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            is_equal: !self.is_equal,
            ..self
        }
    }
}

/// Waits for a condition. Before each look, the op fetches its word from a register.
#[derive(Clone, Copy, Debug)]
pub struct Wait(pub Option<Op>, pub Condition);

/// Moving a frame between VRAM and a card.
#[derive(Clone, Debug, Default)]
pub struct Transfer {
    /// Starts it, or is all of it. One that has a `done` is started only once.
    pub start: Vec<Op>,
    /// What shows its end, unless it is the GPU's own copy.
    pub done: Option<Condition>,
    /// What holds unless it has failed.
    pub sound: Option<Condition>,
    /// Where on the card the GPU can find a frame that it has written there, to see that it is whole.
    pub written: Option<Location>,
}

/// Taking one frame.
#[derive(Clone, Debug)]
pub struct SourcePhase {
    /// Until the frame is there, unless an [`Arrival::Counter`] tells that.
    pub ready: Option<Wait>,
    /// Brings it into VRAM, unless the source has.
    pub fetch: Transfer,
    /// Hands its slot or buffer back.
    pub release: Vec<Op>,
}

/// Giving one frame.
#[derive(Clone, Debug, Default)]
pub struct SinkPhase {
    /// Until the sink has room for it.
    pub room: Option<Wait>,
    /// Moves it by the route.
    pub send: Transfer,
    /// What the GPU itself copies, ahead of the words that announce it.
    pub copies: Vec<Op>,
    /// Those words.
    pub publish: Vec<Op>,
}

/// What a DMA engine reads to fetch each frame. It passes none over, so the GPU rewrites the next
/// phase's to take another buffer than that whose turn it is.
#[derive(Clone, Copy, Debug)]
pub struct Descriptors {
    /// Those that it reads.
    pub by_phase: Location,
    /// What they must be for each buffer.
    pub by_buffer: Location,
    /// The distance from one frame's to the next's.
    pub stride_words: u32,
    /// How much of that is to be rewritten.
    pub words: u32,
}

/// How the GPU can tell whether a frame is whole, and whether a newer one is waiting.
#[derive(Clone, Copy, Debug)]
pub enum Arrival {
    /// By the records of this ring, one for each phase.
    Flags(RingAt),
    /// By [`mailbox::MADE`]. Every phase hands a buffer back in the same way.
    Counter {
        /// Copies the count there.
        read: Op,
        /// Without them, a phase fetches from the buffer of its own number.
        descriptors: Option<Descriptors>,
        /// How many frames the source can hold.
        buffers: u32,
        /// Whether it is said to wait for [`mailbox::FETCHED`].
        acknowledged: bool,
    },
    /// By a ring of entries, one for each packet, that the phases go round twice.
    Completions {
        /// The word of the first entry that counts.
        at: Location,
        /// The distance to the next.
        stride_words: u32,
        /// The entries that a frame takes.
        per_frame: u32,
        /// The bits of that word that count, those that show its arrival, and those that report an error.
        bits: [u32; 3],
        /// For each lap: the second of those until a frame's last entry arrives; and the first for
        /// a full packet, and for a frame's last.
        laps: [[u32; 3]; 2],
    },
}

/// What a request leaves in a frame if it gets lost between the cards, of which nobody is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The frame does not come that way.
    None,
    /// A card writes the frame over this word, with which each empty slot is filled.
    Unwritten(u32),
    /// The GPU reads the frame, and gets all ones.
    Unread,
}

/// A source, for a GPU to drive.
#[derive(Clone, Debug)]
pub struct SourceHandshake {
    /// The ring in VRAM in which frames arrive. Phase n uses slot n, modulo its slots.
    pub input: RingAt,
    /// See [`Gap`].
    pub gap: Gap,
    /// A word with which the first and the last word of so many frames were marked before it wrote them.
    pub marks: (u32, u32),
    /// See [`Arrival`].
    pub arrival: Arrival,
    /// At least one.
    pub phases: Vec<SourcePhase>,
    /// What a register shows unless its DMA engine has spoilt data, for it or for a sink.
    pub intact: Option<Condition>,
    /// What one shows unless that engine has dropped a packet, which shifts all later frames.
    pub gapless: Option<Condition>,
    /// Copies its counters into the mailbox.
    pub read: Vec<Op>,
    /// What [`mailbox::MADE`] and [`mailbox::DROPPED`] start from.
    pub origins: [u32; 2],
    /// What the GPU writes as it ends, in case no process is left to.
    pub stop: Vec<Op>,
}

/// How a sink tells that it has taken a frame.
#[derive(Clone, Copy, Debug, Default)]
pub enum Progress {
    /// It does not.
    #[default]
    Unknown,
    /// By the flags of this ring, one for each phase.
    Flags(RingAt),
    /// By a counter, which the op copies to [`mailbox::TAKEN`], and which starts from the number.
    Counter(Op, u32),
}

/// A sink, for a GPU to drive. Only the progress and the counters of a loop's first are followed.
#[derive(Clone, Debug, Default)]
pub struct SinkHandshake {
    /// Whether it may drive a machine, and so gets the safe frame.
    pub is_card: bool,
    /// Copies the output to where its transfers read it.
    pub stage: Option<Op>,
    /// At least one.
    pub phases: Vec<SinkPhase>,
    /// See [`Progress`].
    pub progress: Progress,
    /// Copies a register to [`mailbox::ERRORS`].
    pub read_errors: Option<Op>,
    /// Copies one to [`mailbox::CHECKSUM`].
    pub read_checksum: Option<Op>,
    /// What the GPU writes as it ends, in case no process is left to.
    pub stop: Vec<Op>,
}

impl SourceHandshake {
    /// That of a source which keeps the flags of `ring`. Its frames are copied to `input`, unless that
    /// is the same.
    pub fn by_flags(ring: RingAt, input: RingAt) -> Self {
        let phase = |slot| {
            let copy = Op::Copy(ring.frame(slot), input.frame(slot), ring.frame_bytes.into());
            let start = Vec::from_iter((ring.at != input.at).then_some(copy));
            SourcePhase {
                ready: Some(Wait(None, !Condition::is(ring.flag(slot), EMPTY))),
                fetch: Transfer {
                    start,
                    ..Transfer::default()
                },
                release: vec![Op::Write(ring.flag(slot), EMPTY)],
            }
        };
        Self {
            input,
            gap: Gap::None,
            marks: (0, 0),
            arrival: Arrival::Flags(ring),
            phases: (0..ring.layout.slots()).map(phase).collect(),
            intact: None,
            gapless: None,
            read: Vec::new(),
            origins: [0; 2],
            stop: Vec::new(),
        }
    }
}

impl SinkHandshake {
    /// The same, but for taking its frames from `instead` of from `output`.
    pub fn reading(&self, output: Location, instead: Location) -> Self {
        let mut it = self.clone();
        let phases = it.phases.iter_mut();
        let ops = phases.flat_map(|it| it.send.start.iter_mut().chain(&mut it.copies));
        for op in ops.chain(&mut it.stage) {
            if let Op::Copy(from, ..) = op
                && *from == output
            {
                *from = instead;
            }
        }
        it
    }

    /// That of a sink which keeps the flags of `ring`. Frames are copied there from `output`.
    pub fn by_flags(ring: RingAt, output: RingAt) -> Self {
        let phase = |slot| {
            let flag = ring.flag(slot);
            let frame = Op::Copy(
                output.frame(slot),
                ring.frame(slot),
                ring.frame_bytes.into(),
            );
            let header = Op::Copy(mailbox::HEADER, flag.plus(HEADER_AT), HEADER_BYTES);
            SinkPhase {
                room: Some(Wait(None, Condition::is(flag, EMPTY))),
                copies: vec![header, frame],
                publish: vec![Op::Write(flag, FULL)],
                ..SinkPhase::default()
            }
        };
        Self {
            phases: (0..ring.layout.slots()).map(phase).collect(),
            progress: Progress::Flags(ring),
            ..Self::default()
        }
    }
}
