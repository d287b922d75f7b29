//! Queues that wait, in one packet or in a loop of jumps.

use super::Packet;
use crate::gpu::Gpu;
use crate::rule::Checked;
use crate::sim::Nanos;

/// Between two looks at a word that a packet waits for.
const POLL_INTERVAL: Nanos = 2_000;
/// A program that has run no shader for so long is idle.
const IDLE_AFTER: Nanos = 50_000;
/// Each look of an idle program then takes longer by this share of its idle time, up to a limit,
/// so that waiting costs the host little.
const IDLE_SHARE: Nanos = 64;
const LONGEST_PAUSE: Nanos = 500_000;

pub fn compare<T: Ord>(function: u32, value: T, reference: T) -> bool {
    match function {
        1 => value < reference,
        2 => value <= reference,
        3 => value == reference,
        4 => value != reference,
        5 => value >= reference,
        6 => value > reference,
        _ => true,
    }
}

/// A word that a packet can wait for.
#[derive(Clone, Copy)]
pub enum Polled {
    Register(u32),
    Memory(u64),
    /// Through the L2.
    Cached(u64),
}

impl Gpu {
    /// The extra time for one look or jump of a user's program.
    pub(in crate::gpu) fn idle_pause(&self, packet: Packet) -> Nanos {
        match self.sim().now() - self.queue(packet.engine).last_work.get() {
            idle @ IDLE_AFTER.. if packet.vmid != 0 => LONGEST_PAUSE.min(idle / IDLE_SHARE),
            _ => 0,
        }
    }

    pub(in crate::gpu) async fn poll(
        &self,
        packet: Packet<'_>,
        word: Polled,
        holds: impl Fn(u32) -> bool,
    ) -> Checked {
        loop {
            let value = match word {
                Polled::Register(register) => self.packet_reads(packet, register).await,
                Polled::Memory(address) => self.fetch_words(packet.vmid, address, 1).await?[0],
                Polled::Cached(address) => self.cached_words(packet.vmid, address, 1).await?[0],
            };
            if holds(value) {
                return Ok(());
            }
            self.sim()
                .sleep(POLL_INTERVAL + self.idle_pause(packet))
                .await;
            self.queue(packet.engine)
                .changed
                .until(|| self.ring(packet.engine).running)
                .await;
        }
    }
}
