//! The cards of `[[loop.card]]`, which keep their own side of a ring or are only written to.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use gpu_e9171::Step;
use pcie::{BusAddr, PciAddress, Topology};
use ring::{EMPTY, FULL, HEADER_AT, HEADER_BYTES, control};

use super::books::Mail;
use super::program::Duties;
use super::registers::Registers;
use super::script::{Condition, copy_word, write};
use super::turn::{SinkTurn, SourceTurn, Transfer, VramRing, Watch, count};
use super::{Error, Fault};
use crate::config::Config;
use crate::design::{Card, CardValue, FrameValue, Register, RegisterWrite, Role};
use crate::device::{Device, VRAM_BAR};
use crate::setup::Ready;
use crate::stream::controls::Word;
use crate::stream::loaded::length;
use crate::stream::rig::Parts;
use crate::stream::{Obstacle, choice, push};

fn blame(card: &Card) -> impl Fn(Obstacle) -> Error {
    |obstacle| {
        Fault::Card {
            name: card.name.clone(),
            obstacle: Box::new(obstacle),
        }
        .into()
    }
}

/// Nothing is sent between a card and the GPU unless it would stay inside the switch.
///
/// A card answers to its BARs only once it has been taken.
pub fn check_fabric(board: Ready, config: &Config) -> Result<(), Error> {
    let topology = &Topology::live().map_err(Error::Topology)?;
    for card in &config.looping.cards {
        let address = card.address.unwrap_or(board.fpga);
        if let Some(mismatch) = topology.payload_mismatch_to_host(address) {
            return Err(Error::Payload(mismatch));
        }
        let names = ["the GPU's writes to it", "the GPU's reads of it"];
        choice::check_requests(topology, (board.gpu, address), card.register_bar, names)
            .map_err(blame(card))?;
        if card.role.is_some() {
            let names = ["its writes to VRAM", "its reads of VRAM"];
            choice::check_requests(topology, (address, board.gpu), VRAM_BAR, names)
                .map_err(blame(card))?;
        }
    }
    Ok(())
}

/// The writes that start and stop one card. Dropping it stops what it started.
pub struct Switch {
    start: Vec<(Word, u32)>,
    stop: Vec<(Word, u32)>,
    /// A counter that the GPU is about to read.
    counter: Option<Word>,
    running: bool,
}

impl Switch {
    pub fn start(&mut self) -> Result<(), Error> {
        self.running = true;
        self.start
            .iter()
            .try_for_each(|(word, value)| word.write(*value))?;
        self.counter
            .iter()
            .try_for_each(|word| word.read().map(drop))
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        let mut writes = self.stop.iter().filter(|_| self.running);
        if let Err(error) = writes.try_for_each(|(word, value)| word.write(*value)) {
            log::warn!("stopping a card: {error}");
        }
    }
}

/// The functions of all cards but the FPGA. Dropping them ends their bus mastering.
pub struct Cards(BTreeMap<PciAddress, Device>);

impl Cards {
    /// Takes the cards, and stops what a killed run left going.
    pub fn take(fpga: &Device, config: &Config) -> Result<Self, Error> {
        let mut cards = Self(BTreeMap::new());
        for card in &config.looping.cards {
            if let Some(address) = card.address
                && let Entry::Vacant(place) = cards.0.entry(address)
            {
                place.insert(fpga.open_card(address)?);
            }
            let stop = writes(cards.device(card, fpga), card, &card.stop, |_| 0)?;
            stop.iter()
                .try_for_each(|(word, value)| word.write(*value))?;
        }
        Ok(cards)
    }

    fn device<'a>(&'a self, card: &Card, fpga: &'a Device) -> &'a Device {
        card.address.and_then(|it| self.0.get(&it)).unwrap_or(fpga)
    }

    /// Lets a card reach its ring and the control block, which lies so far into the pool.
    pub fn connect(
        &self,
        parts: &Parts,
        card: &Card,
        [input, output]: [VramRing; 2],
        control_offset: u64,
    ) -> Result<Switch, Error> {
        let (device, bits) = (self.device(card, parts.device), card.dma_bits(parts.config));
        let ring = if card.role == Some(Role::Source) {
            input
        } else {
            output
        };
        let pinned = card
            .role
            .map(|_| push::pin_for(device, bits, parts, ring.buffer));
        let records = pinned
            .transpose()
            .map_err(blame(card))?
            .map_or(0, |it| it.0.start.0);
        let block = device.export(control_offset, control::SIZE)?.bus_address();

        let half = |address: u64, shift: u8| (address >> shift & 0xffff_ffff) as u32;
        let value = |value| match value {
            CardValue::Number(number) => number,
            CardValue::FrameSize => length(ring.frame_size),
            CardValue::Slots => count(ring.layout.slots()),
            CardValue::Stride => length(ring.layout.stride()),
            CardValue::Records(shift) => half(records, shift),
            CardValue::Frames(shift) => half(records + ring.layout.first_frame(), shift),
            CardValue::Control(shift) => half(block.0, shift),
        };
        let last_frame = records + ring.layout.size().0 - 1;
        check_told(card, CardValue::Records, records, bits)?;
        check_told(card, CardValue::Frames, last_frame, bits)?;
        check_told(card, CardValue::Control, block.0, bits)?;
        let bar = device.map_bar(card.register_bar)?;
        let counter = card
            .errors
            .or(card.checksum)
            .map(|it| Word::new("loop", Some(&bar), it));
        let switch = Switch {
            counter: counter.transpose()?,
            start: writes(device, card, &card.start, value)?,
            stop: writes(device, card, &card.stop, value)?,
            running: false,
        };
        if card.masters_bus() {
            device.enable_dma()?;
        }
        Ok(switch)
    }

    /// Adds what the GPU does for a card. Those that have a role come first.
    pub fn add_duties(
        &self,
        parts: &Parts,
        card: &Card,
        [input, output]: [VramRing; 2],
        mail: Mail,
        duties: &mut Duties,
    ) -> Result<(), Error> {
        let bar = Registers::new(
            self.device(card, parts.device),
            card.register_bar,
            &parts.sdma,
        );
        let each_frame = |slot: usize| -> Result<Vec<Step>, Error> {
            let step = |it: &RegisterWrite<_>| {
                let at = bar.word(it.register.offset())?;
                Ok(match it.value {
                    FrameValue::Number(number) => write(at, number),
                    FrameValue::Slot => write(at, count(slot)),
                    FrameValue::Sequence => copy_word(mail.sequence, at),
                })
            };
            card.each_frame.iter().map(step).collect()
        };
        for it in &card.stop {
            if let CardValue::Number(number) = it.value {
                duties
                    .stop
                    .push(write(bar.word(it.register.offset())?, number));
            }
        }
        if card.role == Some(Role::Source) {
            for slot in 0..input.layout.slots() {
                let flag = input.flag(slot);
                duties.source.push(SourceTurn {
                    ready: Watch {
                        fetch: None,
                        until: !Condition::is(flag, EMPTY),
                    },
                    fetch: Transfer::default(),
                    release: [vec![write(flag, EMPTY)], each_frame(slot)?].concat(),
                });
            }
            return Ok(());
        }
        if card.role == Some(Role::Sink) {
            duties.sink = (0..output.layout.slots())
                .map(|slot| sink_turn(output, slot, mail))
                .collect();
            duties.read_taken = Some(Vec::new());
            let read = |from: Option<Register>, to| {
                from.map(|it| bar.word(it.offset()).map(|it| copy_word(it, to)))
                    .transpose()
            };
            duties.read_errors = read(card.errors, mail.errors)?;
            duties.read_checksum = read(card.checksum, mail.checksum)?;
        }
        let len = output.frame_size.0;
        let to = card
            .output
            .map(|it| bar.range(it.offset(), output.frame_size))
            .transpose()?;
        for (slot, turn) in (0..output.layout.slots()).cycle().zip(&mut duties.sink) {
            let from = output
                .first_frame()
                .plus(slot as u64 * output.layout.stride().0);
            turn.copies
                .extend(to.map(|to| Step::Copy { from, to, len }));
            turn.publish.extend(each_frame(slot)?);
        }
        Ok(())
    }
}

fn sink_turn(ring: VramRing, slot: usize, mail: Mail) -> SinkTurn {
    let flag = ring.flag(slot);
    let (from, to, len) = (mail.output_bytes, flag.plus(HEADER_AT), HEADER_BYTES);
    SinkTurn {
        room: Some(Watch {
            fetch: None,
            until: Condition::is(flag, EMPTY),
        }),
        send: Transfer::default(),
        copies: vec![Step::Copy { from, to, len }],
        publish: vec![write(flag, FULL)],
    }
}

/// An address that a card got only the low half of, or cut short, would lie in Linux's memory.
fn check_told(
    card: &Card,
    name: fn(u8) -> CardValue,
    address: u64,
    bits: Option<u8>,
) -> Result<(), Fault> {
    let bits = if card.is_told(name(32)) {
        bits.unwrap_or(64)
    } else {
        32
    };
    if card.is_told(name(0))
        && address
            .checked_shr(bits.into())
            .is_some_and(|rest| rest != 0)
    {
        let (name, address) = (card.name.clone(), BusAddr(address));
        return Err(Fault::OutOfReach {
            name,
            address,
            bits,
        });
    }
    Ok(())
}

fn writes(
    device: &Device,
    card: &Card,
    list: &[RegisterWrite<CardValue>],
    named: impl Fn(CardValue) -> u32,
) -> Result<Vec<(Word, u32)>, Error> {
    let bar = device.map_bar(card.register_bar)?;
    let resolve = |write: &RegisterWrite<_>| {
        let value = match write.value {
            CardValue::Number(number) => number,
            name => named(name),
        };
        Ok((Word::new("loop", Some(&bar), write.register)?, value))
    };
    list.iter().map(resolve).collect()
}
