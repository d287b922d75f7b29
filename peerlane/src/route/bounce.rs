//! The bounce route: the DMA engine writes and reads the pool, and the GPU copies from and to there.

use config::Route;
use config::design::Port;
use fpga_xilinx::{RING_MEMORY, SendQueue};
use pcie::{CardAddr, Le32, Size};
use platform::PAGE;
use ring::Delivery;

use super::dma;
use super::path::{Channel, Inbound, Path, View};
use crate::devices::{Frames, Setup};
use crate::error::Error;

pub struct Bounce;

impl Path for Bounce {
    fn delivery(&self) -> Delivery {
        Delivery::Copied
    }

    fn write_card(
        &self,
        setup: &mut Setup,
        places: &[CardAddr],
        word: Le32,
    ) -> Result<bool, Error> {
        let [rings, data] = setup.borrow([RING_MEMORY, PAGE])?;
        dma::write_card(setup, [&rings, &data], places, word)
    }

    fn inbound(&self, setup: &mut Setup, port: &Port, frames: &Frames) -> Result<Inbound, Error> {
        let descriptors = setup.take(RING_MEMORY)?;
        let first = setup.layout.first_frame().try_into().unwrap_or(usize::MAX);
        Ok(Inbound {
            channel: dma::inbound(setup, (port, Route::Bounce), &descriptors, frames.bus, None)?,
            flushing_read: None,
            feed: dma::feed(setup, port, |setup, pattern| {
                let part = setup.take(Size((pattern.len() as u64).next_multiple_of(PAGE.0)))?;
                part.mapping().write_bytes(0, pattern)?;
                Ok(part.bus_address())
            })?,
            view: View::Slots(frames.memory.part(first, frames.memory.len() - first)?),
        })
    }

    fn outbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<Channel<SendQueue>, Error> {
        let descriptors = setup.take(RING_MEMORY)?;
        dma::outbound(setup, (port, Route::Bounce), &descriptors, frames.bus)
    }
}
