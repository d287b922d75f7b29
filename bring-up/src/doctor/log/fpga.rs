//! Failures in the words of Xilinx's XDMA and QDMA drivers, and of our module.

use board_t1040::Finding;
use regex::regex;

use super::text::Log;

const RESCAN: &str = "check the design's clock and reset; if the bitstream was loaded after Linux's scan, remove the card and rescan, or reboot without cutting its power";

/// The drivers ask each BAR in turn, so only their last word is a failure.
fn unidentified(log: &Log) -> Option<Finding> {
    let said = log.first(regex!(
        r"Failed to detect XDMA config BAR|unable to identify config bar|qdma_is_config_bar: Invalid config bar|config bar passed is INVALID"
    ));
    let is_silent = log.says(&["is NOT the XDMA config BAR: 0xffffffff, 0xffffffff"]);
    if is_silent && (said.is_some() || !log.says(&["is the XDMA config BAR", "identify_bars"])) {
        return Some(Finding::error(
            "the FPGA does not answer: its registers read as all ones. It was loaded after the scan, or its clock or reset is missing",
            RESCAN,
        ));
    }
    Some(Finding::error(
        format!("the FPGA's driver did not find its DMA engine: `{}`", said?),
        format!(
            "check that the design has the engine and the BAR that the driver expects; otherwise {RESCAN}"
        ),
    ))
}

fn failed_start(log: &Log) -> Option<Finding> {
    let said = log.first(regex!(
        r"(?x) [xq]dma\w*:\w+:\ (\S+\ ){0,2}? (Could\ not\ map\ BAR\ \d | (unable\ to\ )?map\ config\ bar\ \d
            | No\ suitable\ DMA\ possible | cannot\ (enable\ PCI\ device|obtain\ PCI\ resources)
            | Failed\ to\ (map\ the\ bars|identify\ bars|setup\ interrupts) | err\ -\d+\. )"
    ))?;
    Some(Finding::error(
        format!("the FPGA's driver could not start it: `{said}`"),
        "run `peerlane doctor` on that machine, to see whether its BARs have addresses",
    ))
}

fn failed_transfer(log: &Log) -> Option<Finding> {
    let said = log.first(regex!(
        r"(?x) xfer\ \S+\ s\ 0x\w+\ timed\ out | done\ \d+,\ err\ -?\d+,\ tm\ \d+
            | SG\ engine\ \S+\ status:\ 0x\w+:\ \S*(MAGIC_STOPPED|DESC_ERR|[RW]:)\w*
            | DMA\ requests\ do\ not\ complete"
    ))?;
    Some(Finding::error(
        format!("a DMA transfer of the FPGA failed or timed out: `{said}`"),
        "check that the design answers at that address or feeds that stream, that its interrupts arrive, and that it can reach RAM",
    ))
}

pub(super) fn fault(log: &Log) -> Option<Finding> {
    let start = unidentified(log).or_else(|| failed_start(log));
    start.or_else(|| failed_transfer(log))
}
