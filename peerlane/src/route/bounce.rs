//! The bounce route: the QDMA writes and reads the pool, and the GPU copies from and to there.

use config::Route;
use config::design::Port;
use fpga_xilinx::{RING_MEMORY, ReceiveQueue, SendQueue};
use ring::Delivery;

use super::path::{Channel, FlushingRead, Path};
use super::qdma;
use crate::devices::{Frames, Setup};
use crate::error::Error;

pub struct Bounce;

impl Path for Bounce {
    fn delivery(&self) -> Delivery {
        Delivery::Copied
    }

    fn inbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<(Channel<ReceiveQueue>, Option<FlushingRead>), Error> {
        let descriptors = setup.take(RING_MEMORY)?;
        Ok((
            qdma::inbound(setup, (port, Route::Bounce), &descriptors, frames.bus)?,
            None,
        ))
    }

    fn outbound(
        &self,
        setup: &mut Setup,
        port: &Port,
        frames: &Frames,
    ) -> Result<Channel<SendQueue>, Error> {
        let descriptors = setup.take(RING_MEMORY)?;
        qdma::outbound(setup, (port, Route::Bounce), &descriptors, frames.bus)
    }
}
