//! The board's routing, timing and rules, each shown by the smallest access that meets it.

#[allow(dead_code, reason = "shared with other tests")]
mod fixture;

use board_models::Checked;
use fixture::*;

const MIB: u64 = 1 << 20;

fn run(fixture: &Fixture, way: u32, bus: u64, len: u64) -> Checked<u64> {
    fixture.transfer(way, bus, len)?;
    fixture.settle()
}

#[test]
fn a_cpu_access_needs_a_law_a_window_and_a_claimant() {
    let fixture = Fixture::stock(&[]);
    assert_eq!(fixture.board.read(VRAM_CPU, 4), Ok(Some(vec![0; 4])));
    assert_breaks(fixture.board.read(FPGA_BAR, 4), "no LAW", "0xd00000000");
    assert_breaks(fixture.board.read(0xc_2000_0000, 4), "wrong LAW", "LAW 10");
    assert_eq!(fixture.soc(CCSR + 0xce0, &[0xd, 0, 0x8010_001b]), Ok(()));
    assert_breaks(
        fixture.board.write(FPGA_BAR, &[0; 4]),
        "no outbound window",
        "0xd00000000",
    );
    assert_eq!(
        fixture.soc(
            CONTROLLER + 0xc60,
            &[0xd_0000, 0, 0xd0_0000, 0, 0x8004_401b]
        ),
        Ok(())
    );
    assert_breaks(
        fixture.board.read(FPGA_BAR, 4),
        "unsupported request",
        "0xd0000000",
    );
    assert_eq!(fixture.configure(GPU, COMMAND, 0), Ok(()));
    assert_breaks(
        fixture.board.read(VRAM_CPU, 4),
        "unsupported request",
        "the GPU's port",
    );
}

#[test]
fn laws_and_windows_must_be_aligned_apart_and_off_while_they_move() {
    let write = |first, values: &[u32]| Fixture::stock(&[]).soc(first, values);
    assert_breaks(
        write(CCSR + 0xce0, &[0xc, 0x4000_0000, 0x8010_001f]),
        "bad LAW",
        "aligned",
    );
    assert_breaks(
        write(CCSR + 0xce0, &[0xc, 0, 0x8010_001f]),
        "bad LAW",
        "overlaps LAW 6",
    );
    assert_breaks(write(CCSR + 0xc80, &[0xd]), "LAW in use", "LAW 8");
    assert_breaks(write(CCSR + 0xcf8, &[0]), "LAW in use", "DDR");
    assert_breaks(
        write(
            CONTROLLER + 0xd80,
            &[0x3_1000, 0, 0x400_0000, 0, 0xa0f5_5018],
        ),
        "bad window",
        "aligned",
    );
    assert_breaks(
        write(CONTROLLER + 0xd80, &[0, 0, 0x4_0000, 0, 0xa0f5_5018]),
        "bad window",
        "overlaps",
    );
    assert_breaks(write(CONTROLLER + 0xdc0, &[1]), "window in use", "0xdc0");
    assert_breaks(write(CONTROLLER + 0xdf0, &[0]), "fixed window", "0xdf0");
}

#[test]
fn dma_happens_after_the_doorbell_not_inside_it() {
    let fixture = Fixture::with_queue(&[], TO_HOST);
    fixture.ddr.write(BUFFER, &[0xff; 4]);
    assert_eq!(fixture.transfer(TO_HOST, BUFFER, 4), Ok(()));
    assert_eq!(fixture.wait(500), Ok(()));
    assert_eq!(
        (fixture.is_done(), fixture.ddr.read(BUFFER, 4)),
        (false, vec![0xff; 4])
    );
    assert_eq!(fixture.wait(5000), Ok(()));
    assert_eq!(
        (fixture.is_done(), fixture.ddr.read(BUFFER, 4)),
        (true, vec![0; 4])
    );
}

#[test]
fn a_transfer_takes_the_time_of_its_narrowest_link() {
    // 500 MB/s, less 20 bytes for each packet.
    for (payload, control, megabytes_per_second) in [(128, 0x2000, 432), (256, 0x2020, 463)] {
        for way in [TO_HOST, TO_CARD] {
            let fixture = Fixture::with_queue(&[], way);
            for function in [ROOT, SWITCH, FPGA_PORT, FPGA] {
                assert_eq!(fixture.configure(function, 0x60, control), Ok(()));
            }
            let rate = 2 * MIB * 1000 / run(&fixture, way, BUFFER, 2 * MIB).unwrap();
            assert!(
                (megabytes_per_second - 2..=megabytes_per_second).contains(&rate),
                "{rate} MB/s with {payload}-byte payloads"
            );
            // One descriptor down, and one status up.
            let crossed = if way == TO_HOST {
                (2 * MIB + 8, 32)
            } else {
                (8, 2 * MIB + 32)
            };
            assert_eq!(
                [
                    fixture.link("fpga"),
                    fixture.link("upstream"),
                    fixture.link("gpu")
                ],
                [crossed, crossed, (0, 0)]
            );
        }
    }
}

#[test]
fn peers_meet_inside_the_switch() {
    let fixture = Fixture::with_queue(&[], TO_HOST);
    assert_eq!(fixture.board.write(VRAM_CPU + MIB - 2, &[0xff; 4]), Ok(()));
    let rate = MIB * 1000 / run(&fixture, TO_HOST, VRAM_BUS, MIB).unwrap();
    assert!((3300..=3406).contains(&rate), "{rate} MB/s on Gen3 x4");
    assert_eq!(
        fixture.board.read(VRAM_CPU + MIB - 2, 4),
        Ok(Some(vec![0, 0, 0xff, 0xff]))
    );
    assert_eq!(
        [fixture.link("upstream"), fixture.link("gpu")],
        [(8, 32), (0, MIB)]
    );
}

#[test]
fn acs_sends_peer_traffic_to_the_root_port() {
    let fixture = Fixture::with_queue(&["acs=on"], TO_HOST);
    assert_breaks(
        run(&fixture, TO_HOST, VRAM_BUS, 64),
        "no inbound window",
        "0xe0000000",
    );

    let fixture = Fixture::with_queue(&["acs=on"], TO_CARD);
    assert_eq!(fixture.configure(FPGA_PORT, 0x144, 1 << 16), Ok(()));
    assert_breaks(
        run(&fixture, TO_CARD, VRAM_BUS, 64),
        "completion redirected",
        "0xe0000000",
    );
}

#[test]
fn redirected_traffic_that_an_inbound_window_takes_is_caught() {
    let fixture = Fixture::with_queue(&["acs-fpga=0x1d"], TO_HOST);
    assert_eq!(
        fixture.soc(CONTROLLER + 0xd80, &[0x200, 0, 0xe_0000, 0, 0xa0f5_5013]),
        Ok(())
    );
    assert_breaks(
        run(&fixture, TO_HOST, VRAM_BUS, 64),
        "peer traffic in DDR",
        "0xe0000000",
    );
}

#[test]
fn a_status_in_ddr_says_nothing_of_a_write_to_a_peer() {
    for (setting, in_the_end) in [("peer-delay=100000", [0; 4]), ("peers=dropped", [0xff; 4])] {
        let fixture = Fixture::with_queue(&[setting], TO_HOST);
        assert_eq!(fixture.board.write(VRAM_CPU, &[0xff; 4]), Ok(()));
        assert_eq!(
            fixture
                .transfer(TO_HOST, VRAM_BUS, 4)
                .and_then(|()| fixture.wait(10_000)),
            Ok(())
        );
        assert!(fixture.is_done());
        assert_eq!(fixture.board.read(VRAM_CPU, 4), Ok(Some(vec![0xff; 4])));
        assert!(fixture.settle().is_ok());
        assert_eq!(
            fixture.board.read(VRAM_CPU, 4),
            Ok(Some(in_the_end.to_vec()))
        );
    }
}

#[test]
fn dma_needs_an_inbound_window_that_is_snooped() {
    let through = |attributes| {
        let fixture = Fixture::with_queue(&[], TO_HOST);
        fixture.soc(CONTROLLER + 0xd80, &[0, 0, 0x400_0000, 0, attributes])?;
        run(&fixture, TO_HOST, (0x40 << 32) + BUFFER, 64)
            .map(|_| fixture.board.report()["pool"]["iw3"].clone())
    };
    assert_eq!(through(0xa0f5_5015), Ok(64.into()));
    assert_breaks(through(0), "no inbound window", "0x4000101000");
    assert_breaks(through(0xa0f4_4015), "not coherent", "IW3");
}

#[test]
fn dma_needs_bus_mastering_at_every_hop() {
    for (function, name) in [
        (FPGA, "the FPGA,"),
        (FPGA_PORT, "the FPGA's port"),
        (SWITCH, "the switch"),
        (ROOT, "the root port"),
    ] {
        let fixture = Fixture::with_queue(&[], TO_HOST);
        assert_eq!(fixture.configure(function, COMMAND, 2), Ok(()));
        assert_breaks(
            run(&fixture, TO_HOST, BUFFER, 64),
            "no bus mastering",
            &format!("0x100000 stops at {name}"),
        );
    }
}

#[test]
fn clearing_bus_master_freezes_a_queue_and_setting_it_again_is_caught() {
    let fixture = Fixture::with_queue(&[], TO_HOST);
    assert_eq!(
        fixture
            .transfer(TO_HOST, BUFFER, MIB)
            .and_then(|()| fixture.wait(100_000)),
        Ok(())
    );
    assert_eq!(fixture.configure(FPGA, COMMAND, 2), Ok(()));
    assert!(fixture.settle().is_ok() && !fixture.is_done());
    assert!((1..MIB / 10).contains(&fixture.link("upstream").0));
    assert_breaks(fixture.configure(FPGA, COMMAND, 6), "stale DMA", "queue 0");
}

#[test]
fn the_fpga_may_touch_no_ddr_but_the_pool() {
    assert_breaks(
        run(&Fixture::with_queue(&[], TO_HOST), TO_HOST, POOL - 64, 64),
        "outside the pool",
        "0xfffc0",
    );
    assert_breaks(
        run(&Fixture::with_queue(&[], TO_HOST), TO_HOST, 0xff00_0c00, 4),
        "DMA into CCSR",
        "0xc00",
    );
}

#[test]
fn a_packet_must_fit_every_port_on_its_way() {
    let fixture = Fixture::with_queue(&[], TO_HOST);
    assert_eq!(fixture.configure(FPGA, 0x60, 0x2020), Ok(()));
    assert_breaks(
        run(&fixture, TO_HOST, BUFFER, 4096),
        "payload too large",
        "the FPGA's port takes 128",
    );
}

#[test]
fn the_qdma_refuses_what_its_manual_forbids() {
    let queue = |settings| Fixture::with_queue(settings, TO_HOST);
    assert_breaks(
        run(&queue(&[]), TO_HOST, BUFFER, 0),
        "QDMA descriptor",
        "0 bytes",
    );
    assert_breaks(
        run(&queue(&["qdma=5.0"]), TO_HOST, BUFFER, 32_769),
        "QDMA descriptor",
        "32769 bytes",
    );
    assert_breaks(
        run(&queue(&[]), TO_HOST, BUFFER, 65 * MIB),
        "outside memory",
        "card memory",
    );
    assert_breaks(queue(&[]).set(0x1_8008, 64), "QDMA doorbell", "index 64");
    assert_breaks(queue(&[]).set(0x1_8018, 1), "QDMA doorbell", "function map");
    assert_breaks(queue(&[]).context(2, &[]), "QDMA context", "hardware");
    assert_breaks(
        queue(&[]).board.read(FPGA_BAR, 2),
        "register width",
        "2-byte",
    );
    assert_breaks(
        queue(&[]).configure(FPGA, 0x60, 0xa000),
        "function-level reset",
        "the FPGA",
    );
}
