//! The driver against a fake. Expected words are spelled out, not taken from the driver.
#![cfg(test)]

mod cyclic;
mod engine;
mod fake;
mod receive;
mod transfer;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig {
        cases: 32,
        rng_seed,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A pipeline may move its queues to another thread.
const _: () = {
    use fpga_xilinx::*;

    const fn is_send<T: Send>() {}
    is_send::<(Dma, MemoryQueue, SendQueue, ReceiveQueue, CyclicQueue)>();
    is_send::<(CyclicRing, DmaRegion, Error, Packet, Variant)>();
};
