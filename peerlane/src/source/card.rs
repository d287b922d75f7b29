//! A card that writes its frames and their flags into VRAM.

use ring::handshake::SourceHandshake;

use super::interface::Source;
use crate::devices::{Endpoint, RingCard, Setup};
use crate::error::Error;
use crate::route::Path;

impl Source for RingCard {
    fn handshake(
        &self,
        setup: &mut Setup,
        _: &dyn Path,
    ) -> Result<(SourceHandshake, Box<dyn Endpoint>), Error> {
        let ring = setup.vram_ring(true, setup.spec.config.stream.frame_size)?;
        let gap = setup.mark_unwritten(ring)?;
        let (controls, mut handshake) = (
            self.connect(setup, ring)?,
            SourceHandshake::by_flags(ring, ring),
        );
        for (slot, phase) in handshake.phases.iter_mut().enumerate() {
            phase.release.extend(self.writes(setup, slot)?);
        }
        handshake.gap = gap;
        handshake.intact = setup.dma_register(|it| Some(it.intact()))?;
        handshake.stop = setup.stop_ops(Some(&self.0), &self.0.registers, &controls)?;
        Ok((handshake, Box::new(controls)))
    }
}
