//! Crashes, drivers that gave up, and Linux's own warnings about the fabric.

use std::collections::BTreeMap;

use board_t1040::Finding;
use pcie::PciAddress;

use super::text::{Log, after, value_after};
use crate::doctor::advice::{MAKE_ROOM, MATCH_PAYLOADS};

const PATCH_AMDGPU: &str = "build Linux with the amdgpu-byte-order patches of Peerlane's BSP layer; other firmware does not help";
const SMU_FAILED: [&str; 2] = ["SMU Firmware start failed", "Failed to load SMU ucode"];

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

const WARNINGS: [Known; 2] = [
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

fn amdgpu_start(log: &Log) -> Option<Finding> {
    let is_big_endian = log.is_of_qoriq() || log.says(&["e5500", "e6500", "powerpc64-"]);
    if let Some(rest) = log.following("Direct firmware load for amdgpu/") {
        let file = value_after(rest, "")?;
        // Some firmware is optional.
        if log.says(&["Fatal error during GPU init"]) && !log.says(&SMU_FAILED) {
            return Some(Finding::error(
                format!("amdgpu did not find its firmware amdgpu/{file}"),
                "install linux-firmware's amdgpu files where the driver is loaded from",
            ));
        }
    }
    match (log.says(&SMU_FAILED), is_big_endian) {
        (true, true) => Some(Finding::error(
            "amdgpu could not start the GPU's SMU, as an unpatched amdgpu cannot on a big-endian CPU: it reads the firmware in the wrong byte order",
            PATCH_AMDGPU,
        )),
        (true, false) => Some(Finding::error(
            "amdgpu could not start the GPU's SMU; if the CPU is big-endian, this is an unpatched amdgpu reading the firmware in the wrong byte order",
            format!(
                "on a big-endian CPU, {PATCH_AMDGPU}; on others, check the firmware and the card's power"
            ),
        )),
        (false, true) if log.says(&["sw_init of IP block <dce_v11_0> failed"]) => {
            Some(Finding::error(
                "amdgpu could not start the GPU's display, which the patched driver leaves out on a big-endian CPU",
                PATCH_AMDGPU,
            ))
        }
        (false, true) if log.says(&["test failed (-110)"]) && log.says(&["amdgpu"]) => {
            Some(Finding::error(
                "a ring test of amdgpu timed out: the GPU cannot reach RAM, or the driver wrote its ring in the wrong byte order",
                "check that Linux has all of the amdgpu-byte-order patches, and run `peerlane status`",
            ))
        }
        (false, _) => None,
    }
}

/// "probe of A failed with error N" until 6.8, and "A: probe with driver amdgpu failed" since.
fn amdgpu_probe(log: &Log) -> Option<Finding> {
    let rest = ["amdgpu: probe of ", "probe with driver amdgpu "]
        .into_iter()
        .find_map(|phrase| log.following(phrase))?;
    let error = value_after(rest, "failed with error ")?;
    let named = rest.split(' ').next()?.parse::<PciAddress>().ok();
    let gpu = named.map_or("the GPU".into(), |address| address.to_string());
    // It maps its register BAR between these two messages.
    let lacks_registers =
        log.says(&["initializing kernel modesetting"]) && !log.says(&["register mmio base"]);
    let gave_up = format!("amdgpu gave up on {gpu} with error {error}");
    Some(match error {
        "-12" if lacks_registers => Finding::error(
            format!(
                "{gave_up} before it had mapped its registers: their BAR has no address, as when the VRAM BAR alone fills a 256 MiB window"
            ),
            MAKE_ROOM,
        ),
        "-12" => Finding::error(
            format!("{gave_up}, which most often means a BAR that did not fit its window"),
            MAKE_ROOM,
        ),
        _ => Finding::error(
            gave_up,
            "read amdgpu's lines before it for the step that failed",
        ),
    })
}

pub(super) fn of_system(log: &Log) -> Vec<Finding> {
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
    let gpu = amdgpu_start(log).or_else(|| amdgpu_probe(log));
    let errors = ERRORS.iter().filter(said);
    let warnings = WARNINGS.iter().filter(said);
    [crash, gpu, iommu]
        .into_iter()
        .flatten()
        .chain(errors.map(|&(_, message, fix)| Finding::error(message, fix)))
        .chain(warnings.map(|&(_, message, fix)| Finding::warning(message, fix)))
        .collect()
}

fn slow_link(function: PciAddress, message: &str) -> Option<Finding> {
    let (rate, rest) = message.split_once(" available PCIe bandwidth, limited by ")?;
    let (limit, rest) = rest.split_once(" (capable of ")?;
    let (best, _) = rest.split_once(" with ")?;
    let text = format!("{function} gets {rate} of its {best} to the host, limited by the {limit}");
    Some(Finding::warning(
        text.replace(char::is_control, ""),
        "only a faster slot raises it; a direct route inside a switch avoids the links above it",
    ))
}

fn payload(function: PciAddress, message: &str) -> Option<Finding> {
    let tree = value_after(message, "can't set Max Payload Size to ").or_else(|| {
        let upstream = after(message.strip_prefix("Max Payload Size ")?, "but upstream ")?;
        value_after(upstream, "set to ")
    })?;
    let text = format!("{function} is not set to the payload size of its bridge, {tree} bytes");
    Some(Finding::error(text, MATCH_PAYLOADS))
}

fn bus_error(function: PciAddress, message: &str) -> Option<Finding> {
    let severity = value_after(message, "PCIe Bus Error: severity=")?;
    Some(if severity.starts_with("Correct") {
        Finding::warning(
            format!("{function} reported correctable PCIe errors"),
            "if they keep coming, check the link's connectors, riser and clock",
        )
    } else {
        Finding::error(
            format!("{function} reported an uncorrectable PCIe error"),
            "the lines after it name the error; run `peerlane doctor` for payload sizes, windows and ACS",
        )
    })
}

pub(super) fn of_devices(messages: &[(PciAddress, &str)]) -> Vec<Finding> {
    let mut found = BTreeMap::new();
    for &(function, message) in messages {
        if message.starts_with("Max Payload Size set to") {
            found.remove(&(function, "payload"));
        }
        let error = bus_error(function, message);
        let is_grave = error.as_ref().is_some_and(Finding::is_error);
        let kinds = [
            ("link", slow_link(function, message)),
            ("payload", payload(function, message)),
            (if is_grave { "error" } else { "noise" }, error),
        ];
        for (kind, finding) in kinds {
            found.extend(finding.map(|finding| ((function, kind), finding)));
        }
    }
    found.into_values().collect()
}
