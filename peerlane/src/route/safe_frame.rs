//! A stream's safe frame. It lies in the pool on every route, since the GPU may be what has failed.

use std::hint::spin_loop;
use std::ops::Range;
use std::time::{Duration, Instant};

use fpga_xilinx::Direction;
use pcie::{BusAddr, Size};
use platform::{PAGE, PoolBuffer};

use crate::devices::Setup;
use crate::error::Error;

pub struct SafeFrame {
    /// The frame is its first `piece` bytes, again and again.
    pub pattern: PoolBuffer,
    piece: u64,
    len: u64,
    /// How long sending it may take.
    pub limit: Duration,
}

impl SafeFrame {
    pub fn new(setup: &mut Setup, bytes: &[u8]) -> Result<Self, Error> {
        let piece = bytes.len() as u64;
        let pattern = setup.take(Size(piece.next_multiple_of(PAGE.0)))?;
        pattern.mapping().write_bytes(0, bytes)?;
        Ok(Self {
            pattern,
            piece,
            len: setup.spec.frame_size(Direction::ToCard).0,
            limit: setup.spec.limits().safe_frame,
        })
    }

    pub fn on_bus(&self) -> Range<BusAddr> {
        let start = self.pattern.bus_address();
        start..BusAddr(start.0 + self.piece)
    }

    /// The offset and the length of each repetition.
    pub fn pieces(&self) -> impl Iterator<Item = (u64, u64)> {
        let starts = (0..self.len.div_ceil(self.piece)).map(|it| it * self.piece);
        starts.map(|start| (start, self.piece.min(self.len - start)))
    }

    /// Spins until `is_over` says so. A machine is waiting, so it does not sleep.
    pub fn wait(
        &self,
        end: Instant,
        mut is_over: impl FnMut() -> Result<bool, Error>,
    ) -> Result<(), Error> {
        loop {
            let now = Instant::now();
            match is_over()? {
                true => return Ok(()),
                false if now > end => return Err(Error::SinkStuck(self.limit)),
                false => spin_loop(),
            }
        }
    }
}
