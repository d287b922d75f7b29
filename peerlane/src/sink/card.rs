//! A card that reads its frames and their flags from VRAM, or that the GPU only writes to.

use pcie::Size;
use ring::RingAt;
use ring::handshake::{Op, SinkHandshake, SinkPhase, mailbox};

use super::interface::Sink;
use crate::devices::{Endpoint, RingCard, Setup};
use crate::error::Error;
use crate::route::Path;

impl Sink for RingCard {
    fn handshake(
        &self,
        setup: &mut Setup,
        _: &dyn Path,
        output: RingAt,
    ) -> Result<(SinkHandshake, Box<dyn Endpoint>), Error> {
        let (card, map, len) = (Some(&self.0), &self.0.registers, output.frame_bytes.into());
        let ring = self
            .0
            .role
            .map(|_| setup.vram_ring(true, Size(len)))
            .transpose()?;
        let controls = self.connect(setup, ring.unwrap_or(output))?;
        let mut handshake = match ring {
            Some(ring) => SinkHandshake::by_flags(ring, output),
            None => SinkHandshake {
                phases: vec![SinkPhase::default()],
                ..Default::default()
            },
        };
        let buffer = map
            .bar
            .zip(map.output)
            .map(|(bar, it)| setup.import_bar(card, bar, it.offset() as u64, Size(len)));
        let buffer = buffer.transpose()?;
        for (slot, phase) in handshake.phases.iter_mut().enumerate() {
            let copy = buffer.map(|to| Op::Copy(output.frame(slot), to, len));
            if self.0.counts_output {
                phase.copies.extend(copy);
            } else {
                phase.send.start.extend(copy);
                phase.send.written = buffer;
            }
            phase.publish.extend(self.writes(setup, slot)?);
        }
        handshake.read_errors = setup
            .register(card, map, map.errors)?
            .map(|it| Op::Copy(it, mailbox::ERRORS, 4));
        handshake.read_checksum = setup
            .register(card, map, map.checksum)?
            .map(|it| Op::Copy(it, mailbox::CHECKSUM, 4));
        handshake.stop = setup.stop_ops(card, map, &controls)?;
        handshake.is_card = true;
        Ok((handshake, Box::new(controls)))
    }
}
