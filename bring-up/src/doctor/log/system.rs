//! Crashes, and Linux's own warnings about the fabric as a whole.

use board_t1040::Finding;

use super::text::{Log, value_after};

/// A phrase of Linux's, what it means, and what to do.
type Known = (&'static str, &'static str, &'static str);

const ERRORS: [Known; 6] = [
    (
        "fsl-pci: the load from",
        "a card did not answer the CPU's read, most likely because its link went down",
        "`peerlane status` shows which; bring the FPGA back with `peerlane fpga detach` and `attach`, and anything else with a reboot",
    ),
    (
        "Ran out of outbound PCI ATMUs",
        "a PCIe range needs more outbound windows than the controller has",
        "align each range to its size; `peerlane check` finds the one, and `peerlane plan` writes a tree that fits",
    ),
    (
        "swiotlb buffer is full",
        "DMA failed, as Linux ran out of bounce buffers",
        "raise swiotlb= on Linux's command line",
    ),
    (
        "ACS redirect is set between the client and provider",
        "Linux's P2PDMA check found ACS redirection between two devices",
        "`peerlane doctor --from A --to B` names the ports for pci=disable_acs_redir",
    ),
    (
        "cannot be used for peer-to-peer DMA",
        "Linux's P2PDMA check refused two devices, as the host bridge is not on its list",
        "put both below one switch, with ACS redirection off",
    ),
    (
        "PCIe ERR_DR register",
        "a QorIQ PCIe controller detected an error",
        "`peerlane status` compares its LAWs and windows with the plan",
    ),
];

const WARNINGS: [Known; 3] = [
    (
        "Phy link never came up",
        "the link of a PCIe controller did not come up",
        "harmless if that slot is empty; otherwise check the card's power, clock and reset, and that an FPGA is loaded before the scan",
    ),
    (
        "Outbound window cfg leaves gaps",
        "some RAM lies behind a PCIe window, so devices with 32-bit DMA use bounce buffers",
        "harmless for cards with 64-bit DMA, and usual with more than 2 GiB of RAM",
    ),
    (
        "Not enough PCI address space for a large BAR",
        "amdgpu could not grow its VRAM BAR, so peers reach only part of VRAM",
        "harmless if the frames fit; otherwise raise gpu.vram_bar and plan again",
    ),
];

fn machine_check(log: &Log) -> Option<Finding> {
    if !log.says(&[
        "Machine check in kernel mode",
        "Unrecoverable Machine check",
    ]) {
        return None;
    }
    let status = value_after(&log.0, "MCSR=").map(|bits| format!(" (MCSR {bits})"));
    let status = status.unwrap_or_default();
    Some(if log.says(&["Load Error Report"]) {
        Finding::error(
            format!(
                "a machine check{status} on a load that nothing answered: most likely a BAR lies in a PCIe window that no LAW covers, as after enlarging `ranges` by hand"
            ),
            "a window needs a LAW of its own, aligned to its size, and Linux sets none; `peerlane check` finds the range, and `peerlane plan` and `apply` set it up",
        )
    } else {
        Finding::error(
            format!("a machine check{status} stopped Linux"),
            "if it came with a driver's first access to a BAR, check the LAWs, windows and link with `peerlane status`",
        )
    })
}

pub(super) fn faults(log: &Log) -> Vec<Finding> {
    let said = |known: &&Known| log.says(&[known.0]);
    let crash = machine_check(log).or_else(|| {
        let finding = Finding::error(
            "Linux crashed, for a reason that the doctor does not know",
            "read the call trace, and send us the whole log if it names amdgpu or peerlane",
        );
        log.says(&["Kernel panic", "Oops: "]).then_some(finding)
    });
    let iommu = log.says(&["DMAR: [DMA", "IO_PAGE_FAULT"]).then(|| {
        Finding::error(
            "the IOMMU refused a device's DMA; a peer request that ACS or the topology sends to the host ends so",
            "trace the route with `peerlane doctor --from A --to B`",
        )
    });
    let errors = ERRORS.iter().filter(said);
    let warnings = WARNINGS.iter().filter(said);
    [crash, iommu]
        .into_iter()
        .flatten()
        .chain(errors.map(|&(_, message, fix)| Finding::error(message, fix)))
        .chain(warnings.map(|&(_, message, fix)| Finding::warning(message, fix)))
        .collect()
}
