//! Xilinx's XDMA, from PG195, the vendor's driver and Linux's.

mod channel;
mod fetch;
mod interrupts;
mod registers;
mod transfer;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use self::channel::Channel;
use super::axi_stream::AxiStream;
use super::bitstream::{Bitstream, Channels};
use super::{Fpga, Way};
use crate::Options;
use crate::rule::{Checked, broken, require};

pub struct Xdma {
    /// Those to the card come first, as their interrupts do.
    channels: Vec<Rc<Channel>>,
    credit_mode: Cell<u32>,
    interrupts: RefCell<interrupts::Interrupts>,
}

impl Xdma {
    /// With a QDMA on the card, it has no channels.
    pub fn new(options: &Options) -> Self {
        let bitstream = options.bitstream();
        let is_example = matches!(bitstream, Bitstream::XdmaExample(_));
        let count = options
            .xdma_channels
            .unwrap_or(if is_example { 1 } else { 4 });
        let pair = |number| {
            let stream = || match bitstream.xdma() {
                Some(Channels::Streams) => Some(Rc::<AxiStream>::default()),
                Some(Channels::Both) if number >= 2 => Some(Rc::default()),
                _ => None,
            };
            let to_card = stream();
            // The example's loopback is a wire.
            let to_host = if is_example {
                to_card.clone()
            } else {
                stream()
            };
            (
                Rc::new(Channel::new(Way::ToCard, number, to_card)),
                Rc::new(Channel::new(Way::ToHost, number, to_host)),
            )
        };
        let numbers = (0..count as u32).filter(|_| bitstream.xdma().is_some());
        let (to_card, to_host): (Vec<_>, Vec<_>) = numbers.map(pair).unzip();
        Self {
            channels: [to_card, to_host].concat(),
            credit_mode: Cell::new(0),
            interrupts: RefCell::default(),
        }
    }

    pub fn reset(&self) {
        self.channels.iter().for_each(|channel| channel.reset());
        self.credit_mode.take();
        self.interrupts.take();
    }

    fn channel(&self, way: Way, number: u32) -> Option<&Rc<Channel>> {
        let mut channels = self.channels.iter();
        channels.find(|it| (it.way, it.number) == (way, number))
    }

    /// The design's end of a channel.
    pub fn stream(&self, way: Way, number: u32) -> Checked<Rc<AxiStream>> {
        let stream = self.channel(way, number).and_then(|it| it.stream.clone());
        stream.ok_or_else(|| {
            broken!(
                "design register",
                "the XDMA has no stream {number} ({way:?})"
            )
        })
    }
}

impl Fpga {
    pub(super) fn xdma_master_changed(&self, is_master: bool) -> Checked {
        for channel in &self.xdma.channels {
            if !is_master {
                channel.freeze();
            }
            require!(
                !is_master || !channel.is_frozen(),
                "stale DMA",
                "bus mastering was enabled while {channel} was still set to run"
            );
        }
        Ok(())
    }
}
