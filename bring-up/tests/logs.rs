//! The doctor's findings, on made-up logs.

#![allow(clippy::unwrap_used)]

mod findings;
#[path = "../../pcie/tests/pastes/mod.rs"]
mod pastes;

use bring_up::doctor::{NotALog, explain_log};
use findings::assert_findings;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const LOG: &str = "\
[    0.1] fsl-pci ffe250000.pcie: PCI host bridge to bus 0001:00
[    0.1] pci_bus 0001:00: root bus resource [mem 0xc10000000-0xc1fffffff] (bus address [0xe0000000-0xefffffff])
[    0.2] pci 0001:00:00.0: BAR 0 [mem size 0x01000000]: failed to assign
[    0.2] pci 0001:03:00.0: BAR 2 [mem size 0x00200000 64bit pref]: failed to assign
[    0.2] pci 0001:03:00.0: BAR 4 [io  size 0x0100]: failed to assign
[    0.2] pci 0001:04:00.0: BAR 0: no space for [mem size 0x00040000]
[    0.3] pci 0001:03:00.0: BAR 2 [mem 0xc10000000-0xc101fffff 64bit pref]: assigned
[    0.3] pci 0001:04:00.0: can't set Max Payload Size to 256; if necessary, use \"pci=pcie_bus_safe\"
[    0.4] amdgpu: SMU Firmware start failed!
[    0.4] amdgpu 0001:03:00.0: probe with driver amdgpu failed with error -22
";

#[test]
fn only_the_last_word_on_a_bar_counts() {
    let expected = [
        "Error: Linux found no space for 0001:04:00.0: BAR 0 (256 KiB); the host's windows hold 256 MiB",
        "Error: 0001:04:00.0 is not set to the payload size of its bridge, 256 bytes",
        "Error: amdgpu could not start the GPU's SMU, as an unpatched amdgpu",
        "Warning: BAR 0 of the root port is unassigned: 0001:00:00.0",
    ];
    assert_findings(&explain_log(LOG).unwrap(), &expected);
    assert_eq!(explain_log(&LOG.replace(' ', "\r\n> ")), explain_log(LOG));
}

#[test]
fn each_known_failure_is_explained() {
    let cases = [
        (
            "fsl-pci: the load from 0x0000000c10100000 failed, and reads as all ones",
            "Error: a card did not answer",
        ),
        (
            "CPU: e5500\n*ERROR* sw_init of IP block <dce_v11_0> failed -22",
            "Error: amdgpu could not start the GPU's display",
        ),
        (
            "SMU Firmware start failed!",
            "Error: amdgpu could not start the GPU's SMU; if",
        ),
        (
            "amdgpu: probe of 0000:01:00.0 failed with error -12",
            "Error: amdgpu gave up on 0000:01:00.0 with error -12, which",
        ),
        (
            "amdgpu 0000:01:00.0: probe with driver amdgpu failed with error -5",
            "Error: amdgpu gave up on the GPU with error -5",
        ),
        (
            "Direct firmware load for amdgpu/a_mc.bin failed\nFatal error during GPU init",
            "Error: amdgpu did not find its firmware amdgpu/a_mc.bin",
        ),
        (
            "CoreNet Generic\namdgpu: ring gfx test failed (-110)",
            "Error: a ring test",
        ),
        (
            "Machine check in kernel mode.\nCaused by (from MCSR=a000): Load Error Report",
            "Error: a machine check (MCSR a000) on a load",
        ),
        ("Kernel panic - not syncing: VFS", "Error: Linux crashed"),
        (
            "DMAR: [DMA Write NO_PASID] Request device",
            "Error: the IOMMU refused",
        ),
        (
            "pcieport 0000:00:01.0: PCIe Bus Error: severity=Correctable, type",
            "Warning: 0000:00:01.0 reported correctable",
        ),
        (
            "pcieport 0000:00:01.0: PCIe Bus Error: severity=Uncorrectable (Fatal)",
            "Error: 0000:00:01.0 reported an uncorrectable",
        ),
    ];
    for (log, expected) in cases {
        assert_findings(&explain_log(log).unwrap(), &[expected]);
    }
}

/// The phrases are those of Linux 6.12's amdgpu and PCI core, and of Xilinx's `dma_ip_drivers`.
#[test]
fn a_plain_failure_is_never_called_fine() {
    let gpu = "Error: the GPU's driver could not start it; the first step that failed:";
    let cases = [
        ("amdgpu: early_init of IP block <smu> failed -19", gpu),
        (
            "[drm:amdgpu_ib_ring_tests] *ERROR* IB test failed on sdma0 (-110).",
            gpu,
        ),
        (
            "amdgpu 0000:03:00.0: amdgpu: Unable to locate a BIOS ROM",
            gpu,
        ),
        (
            "amdgpu 0000:03:00.0: amdgpu: Fatal error during GPU init",
            gpu,
        ),
        (
            "NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x25:0x65:1457)",
            gpu,
        ),
        (
            "amdgpu: ring comp_1.0.0 timeout, signaled seq=1, emitted seq=2",
            "Error: a job on the GPU hung or faulted: `ring comp_1.0.0 timeout`",
        ),
        (
            "amdgpu 0000:03:00.0: amdgpu: GPU fault detected: 146 0x0000480c",
            "Error: a job on the GPU",
        ),
        (
            "amdgpu: GPU reset begin!\namdgpu: GPU reset(2) failed",
            "Error: the GPU is lost: `GPU reset(2) failed`",
        ),
        (
            "[drm:dc_link_detect [amdgpu]] *ERROR* No EDID read.",
            "Warning: amdgpu reported an error that the doctor does not know: `No EDID read.`",
        ),
        (
            "xdma:is_config_bar: BAR 0 is NOT the XDMA config BAR: 0xffffffff, 0xffffffff.\nxdma:map_bars: Failed to detect XDMA config BAR",
            "Error: the FPGA does not answer",
        ),
        (
            "xdma:map_bars: Failed to detect XDMA config BAR",
            "Error: the FPGA's driver did not find its DMA engine",
        ),
        (
            "qdma_is_config_bar: Invalid config bar, err:-4",
            "Error: the FPGA's driver did not find its DMA engine",
        ),
        (
            "xdma:map_single_bar: Could not map BAR 1.",
            "Error: the FPGA's driver could not start it",
        ),
        (
            "xdma:probe_one: pdev 0x00000000c3a1, err -22.",
            "Error: the FPGA's driver could not start it",
        ),
        (
            "qdma_pf:qdma_device_open: cannot enable PCI device",
            "Error: the FPGA's driver could not start it",
        ),
        (
            "xdma:xdma_xfer_submit: xfer 0x00000000c3a1,4096, s 0x1 timed out, ep 0x1000.",
            "Error: a DMA transfer",
        ),
        (
            "xdma:engine_status_dump: SG engine 0-H2C0-MM status: 0x00080000: DESC_ERR:UNSUPP_REQ",
            "Error: a DMA transfer",
        ),
        (
            "qdma_pf:qdma_request_wait_for_cmpl: qdma01000-MM-0: req 0x0c3a1, W,0,0/64,0x0, done 0, err 0, tm 10000.",
            "Error: a DMA transfer",
        ),
        (
            "grabber: probe of 0000:04:00.0 failed with error -5",
            "Error: the driver grabber gave up on 0000:04:00.0 with error -5",
        ),
        (
            "pci 0000:02:00.0: [8086:2723] type 00\niwlwifi 0000:02:00.0: probe with driver iwlwifi failed with error -110",
            "Warning: the driver iwlwifi gave up on 0000:02:00.0",
        ),
        (
            "xdma 0000:04:00.0: Unable to change power state from D3cold to D0, device inaccessible",
            "Error: 0000:04:00.0 or its link has failed",
        ),
        (
            "pci 0000:04:00.0: not ready 65535ms after bus reset; giving up",
            "Error: 0000:04:00.0 or its link has failed",
        ),
        (
            "pci 0000:04:00.0: BAR 0: error updating (0xa0100000 != 0xffffffff)",
            "Error: 0000:04:00.0 or its link has failed",
        ),
        (
            "pcieport 0000:00:01.0: DPC: containment event, status:0x1f01: unmasked uncorrectable error detected",
            "Error: 0000:00:01.0 or its link has failed",
        ),
        (
            "xdma 0000:04:00.0: BAR 0 [mem size 0x00100000]: not assigned; can't enable device",
            "Error: 0000:04:00.0 could not be enabled",
        ),
        (
            "pcieport 0000:00:01.0: pciehp: Slot(1): Link Down",
            "Warning: the link below 0000:00:01.0 went down",
        ),
        (
            "imx6q-pcie 33800000.pcie: Phy link never came up",
            "Warning: the link of a PCIe controller",
        ),
    ];
    for (log, expected) in cases {
        assert_findings(&explain_log(log).unwrap(), &[expected]);
    }
}

#[test]
fn a_pc_gets_the_first_step_that_failed_and_no_word_of_byte_order() {
    let log = "\
[    3.1] amdgpu 0000:01:00.0: [drm:amdgpu_ring_test_helper [amdgpu]] *ERROR* ring gfx test failed (-110)
[    3.1] [drm:amdgpu_device_init [amdgpu]] *ERROR* hw_init of IP block <gfx_v8_0> failed -110
[    3.1] amdgpu 0000:01:00.0: amdgpu: Fatal error during GPU init
[    3.2] amdgpu: probe of 0000:01:00.0 failed with error -110
";
    let found = explain_log(log).unwrap();
    assert_eq!(found.len(), 1);
    assert!(found[0].message.ends_with("`ring gfx test failed (-110)`"));
    assert!(!found[0].to_string().contains("byte"));
}

#[test]
fn what_healthy_drivers_say_is_no_failure() {
    let log = "\
[    1.0] xdma:is_config_bar: BAR 0 is NOT the XDMA config BAR: 0xffffffff, 0xffffffff.
[    1.0] xdma:is_config_bar: BAR 1 is the XDMA config BAR
[    1.1] xdma:engine_status_dump: SG engine 0-H2C0-MM status: 0x00000006: DESC_STOPPED,DESC_COMPL
[    1.2] pcieport 0000:00:01.0: pciehp: Slot(1): Link Down/Up ignored (recovered by DPC)
[    1.3] pci 0000:04:00.0: not ready 1023ms after bus reset; waiting
[    1.4] rtc_cmos: probe of 00:02 failed with error -16
";
    assert_eq!(explain_log(log), Ok(Vec::new()));
}

#[test]
fn noise_costs_no_more_than_its_own_line() {
    for noise in ["\x1bP", "\x1b]0;", "\x1b_", "\x1b[", "\x1bX\u{fffd}\0"] {
        assert_eq!(explain_log(&format!("{noise}\n{LOG}")), explain_log(LOG));
    }
}

#[test]
fn a_pasted_log_gives_the_findings_of_the_clean_one() {
    for (name, pasted) in pastes::of(LOG) {
        assert_eq!(explain_log(&pasted), explain_log(LOG), "{name}");
    }
}

#[test]
fn a_quiet_log_is_fine_and_other_text_is_refused() {
    assert_eq!(explain_log("[    1.000000] all is well\n"), Ok(Vec::new()));
    assert_eq!(explain_log(""), Err(NotALog));
    assert_eq!(
        explain_log(include_str!("../../pcie/tests/dumps/switch.txt")),
        Err(NotALog)
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1040),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_log_gives_only_printable_findings(
        edits in prop::collection::vec((any::<Index>(), 0..6usize, "[0-9f é€:()\x1b\\[\\]-]{0,3}"), 1..30),
    ) {
        let mut log: Vec<char> = LOG.chars().collect();
        for (place, length, new) in edits {
            let start = place.index(log.len() - length);
            log.splice(start..start + length, new.chars());
        }
        for finding in explain_log(&String::from_iter(log)).unwrap_or_default() {
            prop_assert!(!finding.to_string().contains(char::is_control), "{finding}");
        }
    }
}
