//! Linux's own drivers, which we did not write, move checked data through our models of the DMA cores.

#![cfg(test)]

use std::path::Path;
use std::process::Command;

use system_tests::{output_of, root};

fn passes(driver: &str, model: &str) {
    let folder = output_of(Command::new(root().join("scripts/build/pc-dma")).arg(model));
    let console = std::fs::read_to_string(Path::new(folder.trim_end()).join("console")).unwrap();
    assert!(console.contains(&format!("{driver} passed")), "{console}");
    assert!(!console.contains("Call Trace"), "{console}");
}

#[test]
fn xdma_moves_lists_on_four_channels_and_runs_a_circular_one() {
    passes("xdma", "dma=xdma-mm");
}

#[test]
fn amd_qdma_fills_and_wraps_the_rings_of_four_queues() {
    passes("amd-qdma", "design=qdma-example");
}
