//! The `[sink]` of the user's design.

use config::design::Port;
use fpga_xilinx::Direction::ToCard;
use ring::handshake::{Condition, Op, Progress, SinkHandshake, SinkPhase, Wait, mailbox};
use ring::{Delivery, RingAt};

use super::interface::{Consumer, Sink};
use super::sender::Sender;
use crate::devices::{Endpoint, Frames, Setup};
use crate::error::Error;
use crate::route::{LowBits, Path, SafeFrame};

impl Sink for Port {
    fn attach(
        &self,
        setup: &mut Setup,
        path: &dyn Path,
        frames: &Frames,
    ) -> Result<Consumer, Error> {
        let spec = setup.spec;
        let mut controls = setup.fpga()?.controls(spec, self, ToCard)?;
        // Without a kernel, `--verify` has seen the very bytes that the sink gets.
        controls
            .checksum
            .take_if(|_| spec.input_copy_at().is_none());
        let safe_frame = spec
            .safe_pattern
            .as_deref()
            .map(|it| SafeFrame::new(setup, it));
        Ok(Box::new(Sender::new(
            controls,
            path.outbound(setup, self, frames)?,
            safe_frame.transpose()?,
        )))
    }

    fn handshake(
        &self,
        setup: &mut Setup,
        path: &dyn Path,
        output: RingAt,
    ) -> Result<(SinkHandshake, Box<dyn Endpoint>), Error> {
        let (spec, map) = (setup.spec, &self.registers);
        let controls = setup.fpga()?.controls(spec, self, ToCard)?;
        let [first, _] = controls.origins()?;
        let mut read = |register, to| {
            setup
                .register(None, map, register)
                .map(|it| it.map(|from| Op::Copy(from, to, 4)))
        };
        let read_taken = read(map.ready, mailbox::TAKEN)?;
        let (read_errors, read_checksum) = (
            read(map.errors, mailbox::ERRORS)?,
            read(map.checksum, mailbox::CHECKSUM)?,
        );
        let acknowledge = setup
            .register(None, map, map.acknowledge)?
            .map(|it| Op::Copy(mailbox::STORED, it, 4));

        // Packets need no room: their queue holds them back.
        let buffers = self
            .memory()
            .map(|it| it.for_frames(spec.frame_size(ToCard)).buffers());
        let mask = LowBits::for_buffers("sink", buffers.unwrap_or(1))?.mask;
        let when_full = buffers.map(|it| first.wrapping_sub(u32::try_from(it).unwrap_or(0)));
        let phase = |(phase, send)| SinkPhase {
            room: read_taken.and(when_full).map(|full| {
                Wait(
                    read_taken,
                    !Condition::bits(mailbox::TAKEN, mask, full.wrapping_add(phase)),
                )
            }),
            send,
            copies: Vec::new(),
            publish: Vec::from_iter(acknowledge),
        };
        // The QDMA's descriptors name one place, so the safe frame has to be put there too.
        let is_pushed = path.delivery() == Delivery::Pushed;
        let own = is_pushed
            .then(|| setup.vram_ring(false, spec.frame_size(ToCard)))
            .transpose()?;
        let handshake = SinkHandshake {
            is_card: true,
            stage: own.map(|it| Op::Copy(output.frame(0), it.frame(0), it.frame_bytes.into())),
            phases: (0..)
                .zip(
                    path.transfers(setup, self, ToCard, own.unwrap_or(output), first)?
                        .phases,
                )
                .map(phase)
                .collect(),
            progress: read_taken.map_or(Progress::Unknown, |it| Progress::Counter(it, first)),
            read_errors,
            read_checksum,
            stop: setup.stop_ops(None, map, &controls)?,
        };
        Ok((handshake, Box::new(controls)))
    }
}
