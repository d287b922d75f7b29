//! The driver against a fake. Expected words are spelled out, not taken from the driver.
#![cfg(test)]

mod circuit;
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
