//! The register writes for LAWs and for the pool's window.

mod common;

use board_t1040::atmu::{Atmu, Inbound};
use board_t1040::plan::{Request, plan};
use board_t1040::registers::RegisterWrite;
use board_t1040::soc::{Pex, is_t104x};
use board_t1040::{Finding, law};
use common::registers::Ccsr;
use common::{GIB, Source, bars, request};
use pcie::{BusAddr, CpuAddr, Size, Span};

const SLOT: Pex = Pex::ALL[1];
const POOL: Inbound = Inbound {
    bus: BusAddr(0x40_0000_0000),
    cpu: CpuAddr(0x4000_0000),
    size: Size::mib(64),
};

#[allow(clippy::unwrap_used)]
fn changes(ccsr: &Ccsr, wanted: &[Span<CpuAddr>]) -> Result<Vec<RegisterWrite>, Finding> {
    law::changes(&law::read_all(ccsr).unwrap(), SLOT, wanted)
}

fn values(writes: Vec<RegisterWrite>) -> Vec<(u32, u32)> {
    writes
        .into_iter()
        .map(|write| (write.offset, write.value))
        .collect()
}

#[test]
fn a_new_law_takes_the_free_one() {
    let wanted = [
        SLOT.stock_memory(),
        Span::at(0xd_0000_0000, Size::gib(4)),
        SLOT.stock_io(),
    ];
    let writes = changes(&Ccsr::after_u_boot(2 * GIB, 1), &wanted).unwrap();
    assert_eq!(
        values(writes),
        [(0xcf8, 0), (0xcf0, 0xd), (0xcf4, 0), (0xcf8, 0x8010_001f)]
    );
    assert!(
        changes(&Ccsr::after_u_boot(2 * GIB, 0), &wanted)
            .unwrap_err()
            .fix
            .contains("free_laws = 0")
    );
}

#[test]
fn another_targets_law_is_not_overlapped() {
    let fault = changes(
        &Ccsr::after_u_boot(2 * GIB, 1),
        &[Span::at(0xc_0000_0000, Size::gib(1))],
    )
    .unwrap_err();
    assert!(fault.message.contains("to PCIe1"), "{fault}");
}

#[test]
fn after_any_prefix_of_the_writes_a_rerun_finishes_and_no_other_law_has_changed() {
    let mut two_moved = request();
    two_moved.fpga.bars = bars(&["256 MiB", "8 GiB prefetchable"]);
    for (request, free) in [
        (request(), 1),
        (
            Request {
                free_laws: Some(0),
                ..request()
            },
            0,
        ),
        (two_moved, 1),
    ] {
        let wanted = plan(&Source::stock().map(), &request).unwrap().law_spans();
        let start = Ccsr::after_u_boot(2 * GIB, free);
        let foreign = |ccsr: &Ccsr| {
            Vec::from_iter(
                law::read_all(ccsr)
                    .unwrap()
                    .into_iter()
                    .filter(|law| law.window.target != 1),
            )
        };
        let writes = changes(&start, &wanted).unwrap();
        for count in 0..=writes.len() {
            let mut ccsr = start.clone();
            ccsr.write(&writes[..count]);
            assert_eq!(foreign(&ccsr), foreign(&start));
            ccsr.write(&changes(&ccsr, &wanted).unwrap());
            assert_eq!(
                (foreign(&ccsr), changes(&ccsr, &wanted)),
                (foreign(&start), Ok(vec![]))
            );
            assert!(
                wanted
                    .iter()
                    .all(|span| ccsr.law_targets(span.start.0) == [1]
                        && ccsr.law_targets(span.end() - 1) == [1])
            );
        }
    }
}

#[test]
fn the_spare_window_depends_on_the_revision_and_is_enabled_last() {
    let open = |ccsr: &Ccsr| {
        values(
            Atmu::probe(ccsr, SLOT.offset())
                .unwrap()
                .open_spare_inbound(&[], POOL)
                .unwrap(),
        )
    };
    let t1040 = [
        (0x25_0d80, 0x4_0000),
        (0x25_0d88, 0x400_0000),
        (0x25_0d8c, 0),
        (0x25_0d90, 0xa0f5_5019),
    ];
    assert_eq!(open(&Ccsr::after_u_boot(2 * GIB, 1)), t1040);
    assert_eq!(
        open(&Ccsr::default()),
        t1040.map(|(offset, value)| (offset + 0x20, value))
    );
}

#[test]
fn a_window_in_use_or_in_the_way_is_left_alone() {
    let atmu = Atmu::probe(&Ccsr::default(), 0).unwrap();
    let elsewhere = Inbound {
        bus: BusAddr(1 << 36),
        ..POOL
    };
    assert_eq!(
        atmu.open_spare_inbound(&[POOL.programmed(3)], POOL),
        Ok(vec![])
    );
    assert!(
        atmu.open_spare_inbound(&[elsewhere.programmed(3)], POOL)
            .is_err()
    );
    assert!(
        atmu.open_spare_inbound(&[POOL.programmed(2)], POOL)
            .is_err()
    );
    assert!(
        atmu.open_spare_inbound(
            &[],
            Inbound {
                cpu: CpuAddr(0x4100_0000),
                ..POOL
            }
        )
        .is_err()
    );
}

#[test]
fn the_soc_is_told_by_its_svr() {
    // T1040E, T1042, T1022E; then T2080E and T1024.
    assert_eq!(
        [
            0x8528_0011,
            0x8520_0211,
            0x8529_0211,
            0x8538_0011,
            0x8540_0010
        ]
        .map(is_t104x),
        [true, true, true, false, false]
    );
}
