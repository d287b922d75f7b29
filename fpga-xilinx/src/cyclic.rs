//! A queue whose descriptors are written once and then used for ever, in the same order.
//!
//! Running it takes only constants, so a peer that cannot count is able to: for each of its
//! phases, some doorbells to ring and a word to watch. The rings belong in the BAR that holds the
//! frames, where no status can overtake its data.

use num_integer::lcm;
use pcie::{BusAddr, CardAddr, Size, Span};

use crate::context::DOORBELL_MODE;
use crate::descriptors::RingSize;
use crate::drain;
use crate::engine::{Qdma, Queue};
use crate::error::Error;
use crate::name::{Direction, QueueName};
use crate::receive::{ENTRY_COLOUR, ENTRY_ERROR, ENTRY_USED_BUFFERS, buffer_size_for};
use crate::region::{Claim, Permitted};
use crate::registers::{Condition, Doorbell};
use crate::submission::{Request, STATUS_DMA_ERROR, STATUS_FETCH_ERROR};
use crate::transfer::{LONGEST_DESCRIPTOR, MemoryTransfer, PacketTransfer};

/// The smallest ring that Xilinx's driver uses.
const FEWEST_ENTRIES: u64 = 64;
/// Entries of the table of ring sizes that our other queues leave alone.
const DESCRIPTOR_SIZES: [u8; 2] = [13, 14];
const COMPLETION_SIZE: u8 = 15;

/// Where a cyclic ring's frames go. Each list is used in turn.
#[derive(Clone, Debug)]
pub enum Transfer {
    /// An MM queue between one frame of the host's and these buffers of the card's.
    Memory(Direction, BusAddr, Vec<CardAddr>),
    /// An ST queue that sends one frame of the host's, in packets of this size.
    Send(BusAddr, u16),
    /// An ST queue that receives packets of this size into these frames of the host's.
    Receive(Vec<BusAddr>, u16),
}

/// How to move one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    /// Offsets in the QDMA's BAR, with their values. They start the transfer, except that on a
    /// receiving queue they give the frame's room back afterwards.
    pub doorbells: Vec<(usize, u32)>,
    /// What shows that the transfer is over.
    pub done: Condition,
}

/// The completion ring of a receiving queue, for whoever checks its entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Completions {
    /// Where in the rings it starts.
    pub offset: u64,
    /// The entries that each frame takes. The phases go round the ring twice.
    pub per_frame: u32,
    /// The bits of an entry's first word that mean something. Entries are 8 bytes apart.
    pub mask: u32,
    /// The bit that is set on the first lap, and clear on the second.
    pub colour: u32,
    /// The bit that reports a DMA error.
    pub error: u32,
    /// The masked entry of a full packet, without its colour.
    pub full: u32,
    /// That of a frame's last packet.
    pub last: u32,
}

/// The rings of such a queue, and its phases. Making one touches no device.
#[derive(Debug)]
pub struct CyclicRing {
    /// What the rings' memory must hold at the start.
    pub image: Vec<u8>,
    /// After the last comes the first.
    pub phases: Vec<Phase>,
    /// What holds unless the queue has failed. A receiving queue reports in its completions.
    pub sound: Option<Condition>,
    /// Those of a receiving queue.
    pub completions: Option<Completions>,
    name: QueueName,
    transfer: Transfer,
    buffers: Span<BusAddr>,
    descriptors: u16,
    /// How many descriptors and completions one frame takes, and how many frames the rings hold.
    per_frame: u16,
    frames: u16,
}

impl CyclicRing {
    /// For frames of `len` bytes inside `buffers`. The phases are a multiple of `period`.
    pub fn new(
        id: u16,
        transfer: Transfer,
        len: u64,
        buffers: Span<BusAddr>,
        period: u64,
    ) -> Result<Self, Error> {
        let (direction, streaming, packet, places) = match &transfer {
            Transfer::Memory(way, _, card) => (*way, false, LONGEST_DESCRIPTOR, card.len()),
            Transfer::Send(_, packet) => (Direction::ToCard, true, *packet, 1),
            Transfer::Receive(slots, packet) => (Direction::FromCard, true, *packet, slots.len()),
        };
        let name = QueueName::new(id, direction, streaming);
        let receives = matches!(transfer, Transfer::Receive(..));
        let piece = if receives {
            buffer_size_for(name, packet)?
        } else {
            packet.max(1)
        };
        let [per_frame, packets] =
            [piece, packet.max(1)].map(|size| len.div_ceil(size.into()).max(1));

        // A ring can never be full, so it holds at least two rounds of what may be posted at once.
        let round = lcm(period.clamp(1, u32::MAX.into()), places.max(1) as u64);
        let posted = if receives { places as u64 } else { 1 };
        let frames = (2 * posted)
            .max(FEWEST_ENTRIES.div_ceil(packets))
            .next_multiple_of(round);
        let entries = frames.saturating_mul(per_frame);
        let fit = |count: u64| {
            let count = u16::try_from(count).ok().filter(|&it| it < u16::MAX);
            count.ok_or(Error::RingTooLong {
                queue: name,
                entries,
            })
        };
        let mut cyclic = Self {
            image: Vec::new(),
            phases: Vec::new(),
            sound: None,
            completions: None,
            descriptors: fit(entries)?,
            per_frame: fit(per_frame)?,
            frames: fit(frames)?,
            name,
            transfer,
            buffers,
        };
        cyclic.write_descriptors(len, piece)?;
        match receives {
            true => {
                let last = len - (packets - 1) * u64::from(packet);
                let sizes = [packet, u16::try_from(last).unwrap_or(packet)];
                cyclic.plan_receiving(fit(packets)?, sizes, fit(posted)?);
            }
            false => cyclic.plan_transfers(),
        }
        Ok(cyclic)
    }

    /// For an MM queue from the card: the start of the image, which fetches each of its buffers
    /// once, and how many bytes of that each takes.
    pub fn fetching_descriptors(&self) -> Option<(&[u8], u32)> {
        let Transfer::Memory(Direction::FromCard, _, buffers) = &self.transfer else {
            return None;
        };
        let each = 32 * u32::from(self.per_frame);
        Some((self.image.get(..buffers.len() * each as usize)?, each))
    }

    fn write_descriptors(&mut self, len: u64, piece: u16) -> Result<(), Error> {
        let allowed = self.buffers.start..BusAddr(self.buffers.end());
        let permit = |host, len| Permitted::new(self.name, &allowed, host, len);
        let mut words = Vec::new();
        for frame in 0..usize::from(self.frames) {
            match &self.transfer {
                Transfer::Memory(direction, host, card) => {
                    let card = nth(card, frame);
                    let within = card..CardAddr(card.0.saturating_add(len));
                    let mut transfer = MemoryTransfer {
                        direction: *direction,
                        piece,
                        host: permit(*host, len)?,
                        card: Permitted::new(self.name, &within, card, len)?,
                    };
                    words.extend(std::iter::from_fn(|| transfer.next_descriptor()).flatten());
                }
                Transfer::Send(host, _) => {
                    let (host, packet_size) = (permit(*host, len)?, piece);
                    let mut transfer = PacketTransfer { host, packet_size };
                    words.extend(std::iter::from_fn(|| transfer.next_descriptor()).flatten());
                }
                Transfer::Receive(slots, _) => {
                    // The card may fill the last buffer to its end.
                    let mut room = permit(nth(slots, frame), len.next_multiple_of(piece.into()))?;
                    words.extend(std::iter::from_fn(|| room.take(piece)).map(|(at, _)| at.0));
                }
            }
        }
        self.image = words.into_iter().flat_map(u64::to_le_bytes).collect();
        Ok(())
    }

    /// The index that follows so many frames, in a ring where each takes `per_frame` entries.
    fn index_after(&self, frames: u32, per_frame: u16) -> u32 {
        frames % u32::from(self.frames) * u32::from(per_frame)
    }

    fn producer_after(&self, frames: u32) -> (usize, u32) {
        let doorbell = Doorbell::producer(self.name.direction).of_queue(self.name.id);
        (doorbell, self.index_after(frames, self.per_frame))
    }

    fn plan_transfers(&mut self) {
        let status = |mask, value| Condition {
            offset: self.image.len() as u64,
            mask,
            value,
        };
        let errors = ((STATUS_DMA_ERROR | STATUS_FETCH_ERROR) & 0xffff) as u32;
        let phase = |frames| Phase {
            doorbells: vec![self.producer_after(frames)],
            done: status(0xffff << 16, self.index_after(frames, self.per_frame) << 16),
        };
        (self.sound, self.phases) = (
            Some(status(errors, 0)),
            (1..=self.frames.into()).map(phase).collect(),
        );
        self.image.extend([0; 8]);
    }

    fn plan_receiving(&mut self, packets: u16, sizes: [u16; 2], slots: u16) {
        let start = (self.image.len() + 8).next_multiple_of(4096);
        let consumer = Doorbell::CompletionConsumer.of_queue(self.name.id);
        let phase = |done: u32| {
            let last = self.index_after(done, packets) + u32::from(packets) - 1;
            Phase {
                // Completions are freed first, so that every buffer has room for its entry.
                doorbells: vec![
                    (
                        consumer,
                        DOORBELL_MODE | self.index_after(done + 1, packets),
                    ),
                    self.producer_after(done + 1 + u32::from(slots)),
                ],
                done: Condition {
                    offset: start as u64 + 8 * u64::from(last),
                    mask: ENTRY_COLOUR,
                    value: if done < self.frames.into() {
                        ENTRY_COLOUR
                    } else {
                        0
                    },
                },
            }
        };
        self.phases = (0..2 * u32::from(self.frames)).map(phase).collect();
        let [full, last] = sizes.map(|bytes| u32::from(bytes) << 4 | ENTRY_USED_BUFFERS);
        self.completions = Some(Completions {
            offset: start as u64,
            per_frame: packets.into(),
            mask: 0xf_ffff,
            colour: ENTRY_COLOUR,
            error: ENTRY_ERROR,
            full,
            last,
        });
        let entries = usize::from(self.frames) * usize::from(packets);
        self.image.resize(start + 8 * (entries + 1), 0);
    }
}

fn nth<T: Copy + Default>(list: &[T], phase: usize) -> T {
    list.get(phase % list.len().max(1))
        .copied()
        .unwrap_or_default()
}

/// A cyclic ring's queue. Before dropping it, stop the design and whoever rings its doorbells.
pub struct CyclicQueue(Queue);

impl Qdma {
    /// Starts a cyclic ring whose image the card finds at `rings`. One can run in each direction.
    pub fn start_cyclic(&self, cyclic: &CyclicRing, rings: BusAddr) -> Result<CyclicQueue, Error> {
        let CyclicRing { name, buffers, .. } = *cyclic;
        if let Transfer::Send(_, packet_size) = cyclic.transfer {
            self.check_packet_size(name, packet_size)?;
        }
        let end = BusAddr(Span::<BusAddr>::at(rings.0, Size(cyclic.image.len() as u64)).end());
        let queue = self.reserve(Claim {
            queue: name,
            rings: rings..end,
            buffers: buffers.start..BusAddr(buffers.end()),
        })?;
        let size = RingSize {
            index: DESCRIPTOR_SIZES[usize::from(name.direction == Direction::ToCard)],
            entries: cyclic.descriptors,
        };
        queue.enter_ring_size(size)?;
        queue.start(rings, size)?;

        if let (Transfer::Receive(slots, packet_size), Some(ring)) =
            (&cyclic.transfer, cyclic.completions)
        {
            let entries = u32::from(cyclic.frames) * ring.per_frame;
            let size = RingSize {
                index: COMPLETION_SIZE,
                entries: u16::try_from(entries).unwrap_or(0),
            };
            queue.enter_ring_size(size)?;
            let buffer_size = buffer_size_for(name, *packet_size)?;
            queue.start_completions(BusAddr(rings.0 + ring.offset), size, buffer_size)?;
            let (_, all_slots) = cyclic.producer_after(u32::try_from(slots.len()).unwrap_or(0));
            queue.ring(Doorbell::FromCardProducer, all_slots)?;
        }
        Ok(CyclicQueue(queue))
    }
}

/// The CPU cannot see these rings, so it asks the registers. Nor can it post more buffers: packets
/// that wait for one are left to [`Qdma::discard_packets`].
impl Drop for CyclicQueue {
    fn drop(&mut self) {
        let (queue, name) = (&self.0, self.0.name);
        let drained = match name.receives_packets() {
            true => drain::wait(name, || queue.packet_counts()),
            false => drain::wait(name, || queue.descriptor_progress()),
        };
        drained.unwrap_or_else(|error| log::debug!("draining {name}: {error}"));
    }
}
