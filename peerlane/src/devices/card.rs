//! A `[[loop.card]]`, which keeps its own side of a ring or is only written to.

use config::design::{Card, Value};
use fpga_xilinx::Dma;
use pcie::BusAddr;
use platform::VRAM_BAR;
use ring::handshake::{Op, mailbox};
use ring::{RingAt, control};

use super::controls::Controls;
use super::fabric::{check_requests, survey};
use super::setup::Setup;
use crate::error::{Error, Fault, Obstacle};
use crate::spec::length;

pub struct RingCard(pub Card);

impl RingCard {
    fn blame(&self, obstacle: Obstacle) -> Error {
        Error::Card {
            name: self.0.name.clone(),
            obstacle: Box::new(obstacle),
        }
    }

    /// Nothing is sent between a card and the GPU unless it would stay inside the switch.
    ///
    /// A card answers to its BARs only once it has been taken.
    fn check_fabric(&self, setup: &mut Setup) -> Result<(), Error> {
        let (card, fpga) = (&self.0, setup.fpga()?);
        let (address, gpu) = (fpga.card(card).address(), fpga.machine.gpu);
        let topology = survey([address])?;
        let names = ["the GPU's writes to it", "the GPU's reads of it"];
        let mut checked = check_requests(
            &topology,
            (gpu, address),
            card.registers.bar.unwrap_or(0),
            names,
        );
        if card.role.is_some() {
            let names = ["its writes to VRAM", "its reads of VRAM"];
            checked = checked.and(check_requests(&topology, (address, gpu), VRAM_BAR, names));
        }
        checked.map_err(|it| self.blame(it))
    }

    /// A card asks for nothing until it is started, so only the GPU's requests can be tried.
    fn probe(&self, setup: &mut Setup) -> Result<(), Error> {
        let card = &self.0;
        let Some((bar, register)) = card.registers.bar.zip(card.probed_register()) else {
            log::info!("the card {:?} is not probed; give it a `probe`", card.name);
            return Ok(());
        };
        let probed = setup.probe_register(Some(card), bar, register);
        probed.map_err(|it| self.blame(it))
    }

    /// Lets it reach `ring`, if it has a role, and the control block.
    pub fn connect(&self, setup: &mut Setup, ring: RingAt) -> Result<Controls, Error> {
        self.check_fabric(setup)?;
        let (card, bits) = (&self.0, setup.dma_bits(Some(&self.0)));
        let pinned = card.role.map(|_| setup.pin(Some(card), ring.at));
        let records = pinned
            .transpose()
            .map_err(|it| self.blame(it))?
            .map_or(0, |it| it.0.start.0);
        let device = setup.fpga()?.card(card);
        let block = device.export(0, control::SIZE)?.bus_address().0;
        self.check_told(Value::Records, records, bits)?;
        self.check_told(Value::Frames, records + ring.layout.size().0 - 1, bits)?;
        self.check_told(Value::Control, block, bits)?;

        let half = |address: u64, shift: u8| (address >> shift & 0xffff_ffff) as u32;
        let named = |value| {
            Ok(match value {
                Value::Slots => half(ring.layout.slots() as u64, 0),
                Value::Stride => length(ring.layout.stride()),
                Value::Records(shift) => half(records, shift),
                Value::Frames(shift) => half(records + ring.layout.first_frame(), shift),
                Value::Control(shift) => half(block, shift),
                Value::FrameSize => ring.frame_bytes,
                other => return Err(format!("{other} has no value here")),
            })
        };
        let bar = device.map_bar(card.registers.bar.unwrap_or(0))?;
        let controls = Controls::new("loop", &card.registers, Some(&bar), named)?;
        self.probe(setup)?;
        if card.masters_bus() {
            let fpga = setup.fpga()?;
            let device = fpga.card(card);
            if card.is_fpga() && fpga.dma.is_none() && fpga.check_engine().is_ok() {
                // A killed stream's queues would resume with bus mastering.
                Dma::open(fpga.bitstream.dma_registers()?)?;
            }
            device.enable_dma()?;
        }
        Ok(controls)
    }

    /// What the GPU writes to it after the frame in `slot`.
    pub fn writes(&self, setup: &mut Setup, slot: usize) -> Result<Vec<Op>, Error> {
        let (map, mut ops) = (&self.0.registers, Vec::new());
        for write in &map.each_frame {
            let at = setup.register(Some(&self.0), map, Some(write.register))?;
            ops.extend(at.map(|at| match write.value {
                Value::Number(number) => Op::Write(at, number),
                Value::Sequence => Op::Copy(mailbox::SEQUENCE, at, 4),
                _ => Op::Write(at, u32::try_from(slot).unwrap_or(0)),
            }));
        }
        Ok(ops)
    }

    /// An address that a card got only the low half of, or cut short, would lie in Linux's memory.
    fn check_told(&self, name: fn(u8) -> Value, address: u64, bits: u8) -> Result<(), Fault> {
        let map = &self.0.registers;
        let bits = if map.starts_with(name(32)) { bits } else { 32 };
        if map.starts_with(name(0))
            && address
                .checked_shr(bits.into())
                .is_some_and(|rest| rest != 0)
        {
            return Err(Fault::OutOfReach {
                name: self.0.name.clone(),
                address: BusAddr(address),
                bits,
            });
        }
        Ok(())
    }
}
