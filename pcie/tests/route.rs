//! Each rule of routing, by changing one register of a machine on which the route is direct.

mod dumps;

use dumps::*;
use pcie::Access::{Read, Write};
use pcie::p2pdma::{self, MapType};
use pcie::{Cause, Verdict};

#[test]
fn a_direct_route_stays_inside_the_switch() {
    let dump = Machine::new().hex();
    let found = route(&dump, Write);
    assert_eq!((found.verdict(), found.at()), (Verdict::Direct, None));
    assert_eq!(found.path, [FPGA, FPGA_PORT, GPU_PORT, GPU].map(at));
    assert_eq!(found.payload_mismatch, None);
    // Gen3 x4 and Gen2 x1, with 256 bytes of payload in each 280.
    assert_eq!(found.ceiling.unwrap() / 1_000_000, 3600);
    let bounce = topology(&dump).bounce_ceiling(at(FPGA), at(GPU));
    assert_eq!(bounce.unwrap() / 1_000_000, 457);
}

#[test]
fn each_obstacle_is_blamed_on_its_function() {
    let cases: [(_, _, &[u32], _); 10] = [
        (FPGA, POWER, &[3], Cause::Asleep(3)),
        (FPGA_PORT, COMMAND, &[0x10_0002], Cause::BusMasterOff),
        (FPGA_PORT, 0x24, &[0x10f1_0001], Cause::WrongWindow),
        (GPU_PORT, COMMAND, &[0x10_0004], Cause::MemoryOff),
        (GPU_PORT, POWER, &[3], Cause::Asleep(3)),
        (GPU_PORT, 0x24, &[0x0001_fff1], Cause::OutsideWindow),
        (GPU, COMMAND, &[0x10_0004], Cause::MemoryOff),
        (GPU, 0x10, &[0xc, 0, 0, 0, 0, 0], Cause::BarUnassigned),
        (GPU, 0x10, &[0; 6], Cause::NoBar),
        (GPU, 0, &[u32::MAX; 16], Cause::Silent),
    ];
    for (function, offset, words, cause) in cases {
        let found = route(&Machine::new().with(function, offset, words).hex(), Write);
        assert_eq!(found.causes.first(), Some(&(at(function), cause)));
        assert_eq!(found.verdict(), Verdict::Blocked);
    }
}

#[test]
fn what_is_off_the_path_is_no_obstacle() {
    let machine = Machine::new()
        .with(SWITCH, COMMAND, &[0x10_0000])
        .with(ROOT, POWER, &[3])
        .with(FPGA_PORT, COMMAND, &[0x10_0004])
        .with(GPU_PORT, COMMAND, &[0x10_0002]);
    assert_eq!(route(&machine.hex(), Read).verdict(), Verdict::Direct);
}

#[test]
fn the_requesters_bus_master_bit_counts_only_as_it_stands() {
    let machine = Machine::new().with(FPGA, COMMAND, &[0x10_0002]);
    let found = route(&machine.hex(), Write);
    assert_eq!(found.verdict(), Verdict::Direct);
    assert_eq!(
        found.as_it_stands().causes,
        [(at(FPGA), Cause::BusMasterOff)]
    );
}

#[test]
fn acs_at_the_requesters_port_decides_a_request() {
    let (gpu_port, other_port) = (1 << 8, 1 << 7);
    let cases = [
        (0x53, gpu_port, Verdict::Direct),
        (0x1d, 0, Verdict::Redirected),
        (0x08, 0, Verdict::Direct),
        (0x24, other_port, Verdict::Direct),
        (0x20, gpu_port, Verdict::Blocked),
        (0x24, gpu_port, Verdict::Redirected),
    ];
    for (control, vector, verdict) in cases {
        let machine = Machine::new().acs(FPGA_PORT, control);
        let found = route(&machine.with(FPGA_PORT, EGRESS, &[vector]).hex(), Write);
        assert_eq!(found.verdict(), verdict, "{control:#x}");
        assert_eq!(
            found.at(),
            (verdict != Verdict::Direct).then(|| at(FPGA_PORT))
        );
    }
}

#[test]
fn acs_at_the_targets_port_decides_only_a_completion() {
    let dump = Machine::new().acs(GPU_PORT, 0x1d).hex();
    assert_eq!(route(&dump, Write).verdict(), Verdict::Direct);
    assert_eq!(
        route(&dump, Read).causes,
        [(at(GPU_PORT), Cause::CompletionRedirect)]
    );
}

#[test]
fn a_port_without_acs_is_direct_only_if_that_was_captured() {
    let machine = Machine::new().with(FPGA_PORT, 0x100, &[0x0001_0001]);
    assert_eq!(route(&machine.hex(), Write).verdict(), Verdict::Direct);
    for bytes in [64, 256] {
        let found = route(&machine.hex_of(bytes), Write);
        assert_eq!(
            (found.verdict(), found.at()),
            (Verdict::Unknown, Some(at(FPGA_PORT)))
        );
    }
    let looped = machine.with(FPGA_PORT, 0x100, &[0x1001_0001]);
    assert_eq!(route(&looped.hex(), Write).verdict(), Verdict::Unknown);
}

#[test]
fn missing_bridges_matter_only_on_the_path() {
    let verdict = |machine: Machine| route(&machine.hex(), Write).verdict();
    assert_eq!(
        verdict(Machine::new().without(ROOT).without(SWITCH)),
        Verdict::Direct
    );
    for port in [GPU_PORT, FPGA_PORT] {
        assert_eq!(verdict(Machine::new().without(port)), Verdict::Unknown);
    }
}

/// The switch's ports as root ports of the host bridge with these ids.
fn two_root_ports(ids: u32) -> String {
    let host = Machine::new()
        .without(SWITCH)
        .with(ROOT, 0, &[ids, 0, 0x0600_0000, 0]);
    let ports = [GPU_PORT, FPGA_PORT].into_iter();
    let machine = ports.fold(host, |machine, port| {
        machine.with(port, 0x50, &[0x0042_0010])
    });
    machine.hex().replace("\n02:0", "\n00:0")
}

#[test]
fn different_root_ports_are_up_to_the_host() {
    let found = route(&two_root_ports(0x2020_8086), Write);
    assert_eq!((found.verdict(), found.at()), (Verdict::ViaHost, None));
}

#[test]
fn a_smaller_payload_is_named() {
    let machine =
        Machine::new()
            .with(FPGA, DEVICE_CAPABILITIES, &[0])
            .with(FPGA, DEVICE_CONTROL, &[0x2000]);
    let said = route(&machine.hex(), Write)
        .payload_mismatch
        .unwrap()
        .to_string();
    assert!(
        said.starts_with("0000:04:00.0 supports only payloads of 128 bytes"),
        "{said}"
    );
}

#[test]
fn linux_has_its_own_rules() {
    let check = |dump: &str, is_zen| {
        let answer = p2pdma::check(&topology(dump), at(FPGA), at(GPU), is_zen).unwrap();
        (answer.map, answer.distance)
    };
    let closed = Machine::new().with(GPU_PORT, COMMAND, &[0x10_0000]);
    assert_eq!(check(&closed.hex(), None), (MapType::BusAddr, Some(4)));
    assert_eq!(check(&closed.hex_of(256), None).0, MapType::Unknown);
    let strict = Machine::new().acs(GPU_PORT, 0x08).hex();
    assert_eq!(check(&strict, None).0, MapType::NotSupported);
    assert_eq!(check(&strict, Some(true)).0, MapType::ThruHostBridge);
    let hosts = [
        (0x2020_8086, MapType::ThruHostBridge),
        (0x2f00_8086, MapType::ThruHostBridge),
        (0x5918_8086, MapType::NotSupported),
        (0x1480_1022, MapType::Unknown),
    ];
    for (ids, map) in hosts {
        assert_eq!(check(&two_root_ports(ids), None), (map, None), "{ids:x}");
    }
}
