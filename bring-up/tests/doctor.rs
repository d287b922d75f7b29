//! The doctor's findings, on a made-up dump.

#![allow(clippy::unwrap_used)]

#[path = "../../pcie/tests/dumps/mod.rs"]
mod dumps;
mod findings;

use board_t1040::Finding;
use bring_up::doctor::{Pair, PairError, Source, damage, diagnose};
use dumps::*;
use findings::assert_findings;
use pcie::{Access, Verdict, lspci};

fn findings(dump: &str) -> Vec<Finding> {
    let topology = topology(dump);
    let pair = Pair::obvious(&topology);
    diagnose(&topology, Source::Dump, pair).unwrap().findings
}

#[test]
fn a_healthy_machine_has_an_obvious_pair_and_no_findings() {
    let pair = Pair::obvious(&topology(TEXT)).unwrap();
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
    let topology = topology(&idle);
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
    assert_eq!(Pair::obvious(&topology(&dump)), None);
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
    let named = |dump: &str, from| Pair::named(&topology(dump), from, "0001:03:00.0", None);
    let (one, two) = (in_domain("0001"), in_domain("0001") + &in_domain("0002"));
    assert_eq!(named(&one, FPGA).unwrap().from, at("0001:04:00.0"));
    assert!(matches!(named(&two, FPGA), Err(PairError::Ambiguous(..))));
    assert!(matches!(
        named(&one, "0000:04:00.0"),
        Err(PairError::Absent(_))
    ));
    assert!(matches!(named(&one, GPU), Err(PairError::Same(_))));
}

const LONE_CARD: &str = "\
01:00.0 Serial controller: Xilinx Corporation Device 7024 (prog-if 01 [16450])
\tControl: I/O- Mem- BusMaster- SpecCycle- MemWINV- VGASnoop- ParErr- Stepping- SERR- FastB2B- DisINTx-
\tRegion 0: Memory at a0100000 (32-bit, non-prefetchable) [virtual] [size=1M]
";
const UNSEEN: &str = "Warning: links, payload sizes and errors could not be seen";

#[test]
fn every_mark_of_a_bar_that_cannot_work_is_found_on_a_lone_card() {
    let lost = "Error: 0000:01:00.0 has lost the addresses of its BARs";
    let unplaced = "Error: BAR 0 of 0000:01:00.0 has no address";
    let plain = LONE_CARD.replace(" [virtual]", "");
    let cases = [
        (LONE_CARD.to_owned(), lost),
        (LONE_CARD.replace("Mem-", "Mem+"), lost),
        (plain.replace("Memory at", "[virtual] Memory at"), lost),
        (
            LONE_CARD.replace("virtual", "disabled"),
            "Warning: 0000:01:00.0 has memory decoding off",
        ),
        (plain.replace("a0100000", "<ignored>"), unplaced),
        (plain.replace("a0100000", "<unassigned>"), unplaced),
        (plain.replace("a0100000", "<broken-64-bit-slot>"), unplaced),
        (plain.replace("a0100000", "00000000"), unplaced),
    ];
    for (dump, expected) in cases {
        assert_findings(&findings(&dump), &[expected, UNSEEN]);
    }
    assert!(findings(LONE_CARD)[0].fix.contains("rescan"));
}

#[test]
fn a_blank_register_is_no_fault_where_it_is_right() {
    let sound = [
        LONE_CARD.replace("Device 7024", "Virtual Function"),
        // A Raspberry Pi 5 has bus address 0 there.
        LONE_CARD.replace("a0100000", "1b00000000"),
        LONE_CARD.to_owned() + "\tCapabilities: [98] Enhanced Allocation (EA): NumEntries=1\n",
    ];
    for dump in sound {
        assert_findings(&findings(&dump), &[UNSEEN]);
    }
}

#[test]
fn lost_bars_block_a_route_in_text_and_in_hex() {
    let text = edited(TEXT, GPU, "[size=256K]", "[virtual] [size=256K]");
    let hex = Machine::new().with(GPU, 0x24, &[0]).hex();
    for dump in [text, [TEXT, &hex].concat()] {
        let lost = "Error: 0000:03:00.0 has lost the addresses of its BARs";
        assert_findings(&findings(&dump), &[lost]);
        assert_eq!(route(&dump, Access::Write).verdict(), Verdict::Blocked);
    }
}

#[test]
fn damage_to_a_listing_is_a_finding_and_prose_is_not() {
    let damaged = |dump: &str| Vec::from_iter(damage(&lspci::parse(dump).unwrap()));
    assert_findings(&damaged(&format!("Hello,\n{TEXT}\nAny idea?\n")), &[]);
    for (dump, count) in [
        (edited(TEXT, FPGA, "04:00.0", "O4:00.0"), 7),
        (edited(TEXT, GPU, "at 800000000", "at 8000?0000"), 1),
        (Machine::new().hex().replacen("\n10: 00 ", "\n10: ", 1), 1),
    ] {
        let expected = format!("Warning: {count} of lspci's lines could not be read");
        assert_findings(&damaged(&dump), &[&expected]);
    }
}
