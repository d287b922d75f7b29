//! The doctor's findings, on a made-up dump and made-up logs.

#![allow(clippy::unwrap_used)]

#[path = "../../pcie/tests/dumps/mod.rs"]
mod dumps;

use board_t1040::Finding;
use bring_up::doctor::{NotALog, Pair, PairError, Source, diagnose, explain_log};
use dumps::*;
use pcie::{Verdict, lspci};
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

/// Asserts the findings, in order, by the start of each as `severity: message`.
#[track_caller]
fn assert_findings(findings: &[Finding], expected: &[&str]) {
    let said = findings
        .iter()
        .map(|f| format!("{:?}: {}", f.severity, f.message));
    let said: Vec<_> = said.collect();
    assert_eq!(said.len(), expected.len(), "{said:#?}");
    for (said, start) in said.iter().zip(expected) {
        assert!(said.starts_with(start), "{said}");
    }
}

fn findings(dump: &str) -> Vec<Finding> {
    let topology = lspci::parse(dump).unwrap();
    let pair = Pair::obvious(&topology);
    diagnose(&topology, Source::Dump, pair).unwrap().findings
}

#[test]
fn a_healthy_machine_has_an_obvious_pair_and_no_findings() {
    let pair = Pair::obvious(&lspci::parse(TEXT).unwrap()).unwrap();
    assert_eq!((pair.from, pair.to), (at(FPGA), at(GPU)));
    assert_findings(&findings(TEXT), &[]);
}

#[test]
fn each_fault_is_one_finding() {
    let cases = [
        (
            FPGA_PORT,
            "ReqRedir-",
            "ReqRedir+",
            "Error: ACS on 0000:02:09.0 redirects peer",
        ),
        (
            GPU_PORT,
            "ReqRedir-",
            "ReqRedir+",
            "Warning: ACS on 0000:02:08.0 redirects peer",
        ),
        (
            FPGA,
            "BusMaster+",
            "BusMaster-",
            "Error: 0000:04:00.0 has bus mastering off",
        ),
        (
            GPU,
            "Status: D0",
            "Status: D3",
            "Error: 0000:03:00.0 is asleep",
        ),
        (
            GPU,
            "at 800000000",
            "at <unassigned>",
            "Error: BAR 0 of 0000:03:00.0 has no address",
        ),
        (
            GPU,
            "at e0000000",
            "at e0180000",
            "Error: BAR 5 of 0000:03:00.0 lies outside",
        ),
        (
            ROOT,
            "256 bytes, MaxRead",
            "128 bytes, MaxRead",
            "Error: 0000:00:00.0 is set to payloads of 128",
        ),
        (
            FPGA,
            "Width x4\n",
            "Width x1\n",
            "Warning: the link of 0000:04:00.0 runs at Gen3 x1, below its Gen3 x4",
        ),
        (
            GPU,
            "MalfTLP-",
            "MalfTLP+",
            "Warning: 0000:03:00.0 has recorded a malformed packet",
        ),
    ];
    for (function, old, new, expected) in cases {
        assert_findings(&findings(&edited(TEXT, function, old, new)), &[expected]);
    }
}

#[test]
fn our_module_leaves_bus_mastering_off_until_a_stream_starts() {
    let idle = edited(TEXT, FPGA, "BusMaster+", "BusMaster-").replace("grabber", "peerlane");
    let topology = lspci::parse(&idle).unwrap();
    let diagnosis = diagnose(&topology, Source::Dump, Pair::obvious(&topology)).unwrap();
    assert_eq!(
        diagnosis.routes.unwrap().write.route.verdict(),
        Verdict::Direct
    );
}

#[test]
fn without_a_pair_the_rest_is_still_reported() {
    let two_gpus = edited(TEXT, FPGA, "[0580]", "[0302]");
    let dump = edited(&two_gpus, GPU_PORT, "ReqRedir-", "ReqRedir+");
    assert_eq!(Pair::obvious(&lspci::parse(&dump).unwrap()), None);
    assert_findings(
        &findings(&dump),
        &["Warning: ACS redirection is on at 0000:02:08.0"],
    );
}

#[test]
fn what_is_not_captured_comes_with_the_command() {
    let found = findings(&Machine::new().hex_of(256));
    assert_findings(
        &found,
        &["Warning: the ACS controls of 0000:02:09.0 could not be seen"],
    );
    assert!(found[0].fix.contains("-xxxx"));
}

#[test]
fn a_name_needs_its_domain_only_where_there_is_doubt() {
    let in_domain = |domain| TEXT.replace("\n0", &format!("\n{domain}:0"));
    let named =
        |dump: &str, from| Pair::named(&lspci::parse(dump).unwrap(), from, "0001:03:00.0", None);
    let (one, two) = (in_domain("0001"), in_domain("0001") + &in_domain("0002"));
    assert_eq!(named(&one, FPGA).unwrap().from, at("0001:04:00.0"));
    assert!(matches!(named(&two, FPGA), Err(PairError::Ambiguous(..))));
    assert!(matches!(
        named(&one, "0000:04:00.0"),
        Err(PairError::Absent(_))
    ));
    assert!(matches!(named(&one, GPU), Err(PairError::Same(_))));
}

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

#[test]
fn a_quiet_log_is_fine_and_other_text_is_refused() {
    assert_eq!(explain_log("[    1.000000] all is well\n"), Ok(Vec::new()));
    assert_eq!(explain_log(""), Err(NotALog));
    assert_eq!(explain_log(TEXT), Err(NotALog));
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
