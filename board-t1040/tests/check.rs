//! Each fault that `check` knows, in a tree that has it.

mod common;

use board_t1040::Finding;
use board_t1040::Severity::{self, Error, Warning};
use board_t1040::check::check;
use common::{CONTROLLERS, GIB, IO, MEMORY, MIB, PREFETCHABLE, Range, Source, cells, stock_ranges};
use pcie::Size;

const SLOT: &str = CONTROLLERS[1];
const STOCK: Range = (MEMORY, 0xe000_0000, 0xc_1000_0000, 256 * MIB);
const HIGH: Range = (PREFETCHABLE, 0xd_0000_0000, 0xd_0000_0000, 4 * GIB);

#[track_caller]
fn assert_found(tree: &Source, ram_mib: u32, severity: Severity, words: &[&str]) {
    let findings = check(&tree.map(), Size::mib(ram_mib));
    assert!(findings.iter().all(|finding| !finding.fix.is_empty()));
    let found = findings
        .iter()
        .any(|f| f.severity == severity && words.iter().all(|word| f.message.contains(word)));
    assert!(found, "no {severity:?} with {words:?} in {findings:#?}");
}

fn of_stock() -> Vec<Finding> {
    check(&Source::stock().map(), Size::gib(2))
}

fn slot(ranges: &[Range]) -> Source {
    Source::stock().ranges(SLOT, &[ranges, &stock_ranges(1)[1..]].concat())
}

fn with_laws(tree: Source, laws: &[u64]) -> Source {
    tree.set(SLOT, "peerlane,laws", cells(laws))
}

#[test]
fn the_stock_map_is_sound_but_has_no_room_for_a_gpu() {
    for gib in 1..=16 {
        assert_eq!(check(&Source::stock().map(), Size::gib(gib)), of_stock());
    }
    assert_eq!(of_stock().len(), 1);
    assert_found(&Source::stock(), 2048, Warning, &["GPU's 256 MiB BAR"]);
    let laws = [STOCK.2, STOCK.3, HIGH.2, HIGH.3];
    let roomy = with_laws(slot(&[STOCK, HIGH]), &laws);
    assert_eq!(check(&roomy.map(), Size::gib(2)), []);
}

#[test]
fn growing_the_first_window_collides_with_the_second() {
    let grown = Source::stock().ranges(
        CONTROLLERS[0],
        &[(MEMORY, 0xe000_0000, 0xc_0000_0000, 512 * MIB)],
    );
    assert_found(
        &grown,
        2048,
        Error,
        &[CONTROLLERS[0], "512 MiB at 0xc_0000_0000", "overlaps", SLOT],
    );
    assert_found(
        &grown,
        2048,
        Error,
        &["no LAW covers 256 MiB at 0xc_1000_0000"],
    );
}

#[test]
fn ranges_overlap_each_other_ram_or_devices() {
    assert_found(
        &slot(&[STOCK, (PREFETCHABLE, 0xe000_0000, 0xd_0000_0000, MIB)]),
        2048,
        Error,
        &["overlaps the range"],
    );
    assert_found(
        &slot(&[(MEMORY, 0xe000_0000, 0xe000_0000, MIB)]),
        4096,
        Error,
        &["overlaps RAM"],
    );
    assert_found(
        &slot(&[(MEMORY, 0xe000_0000, 0xf_fe00_0000, MIB)]),
        2048,
        Error,
        &["overlaps soc@"],
    );
}

#[test]
fn ranges_are_unaligned() {
    assert_found(
        &slot(&[(MEMORY, 0xe800_0000, 0xc_1000_0000, 256 * MIB)]),
        2048,
        Error,
        &["unaligned"],
    );
    assert_found(
        &slot(&[(MEMORY, 0xe000_0000, 0xc_1000_0000, 192 * MIB)]),
        2048,
        Warning,
        &["unaligned", "2 windows"],
    );
    assert_found(
        &slot(&[(MEMORY, 0xe000_0000, 0x10_0000_0000, MIB)]),
        2048,
        Error,
        &["36-bit"],
    );
}

#[test]
fn there_are_more_ranges_than_windows() {
    let small = |index: u64| {
        (
            MEMORY,
            0xe000_0000 + index * 2 * MIB,
            0xc_1000_0000 + index * 2 * MIB,
            MIB,
        )
    };
    assert_found(
        &slot(&[0, 1, 2, 3].map(small)),
        2048,
        Error,
        &["more ranges than windows"],
    );
    assert_found(
        &slot(&[STOCK, (IO, 0x2_0000, 0xf_f900_0000, 0x1000)]),
        2048,
        Error,
        &["2 I/O"],
    );
    assert_found(
        &slot(&[(MEMORY, 0xe000_0000, 0xc_1000_0000, 240 * MIB)]),
        2048,
        Error,
        &["more than the 4 outbound windows"],
    );
}

#[test]
fn adjacent_ranges_count_as_one() {
    let quarter = |index: u64| {
        (
            MEMORY,
            0xe000_0000 + index * 64 * MIB,
            0xc_1000_0000 + index * 64 * MIB,
            64 * MIB,
        )
    };
    assert_eq!(
        check(&slot(&[0, 1, 2, 3].map(quarter)).map(), Size::gib(2)),
        of_stock()
    );
}

#[test]
fn ranges_are_in_the_wrong_order() {
    assert_found(
        &slot(&[HIGH, STOCK]),
        2048,
        Error,
        &["wrong order", "first"],
    );
    assert_found(
        &slot(&[STOCK, (MEMORY, 0xc000_0000, 0xd_0000_0000, MIB)]),
        2048,
        Error,
        &["wrong order", "second"],
    );
}

#[test]
fn a_range_needs_a_stock_or_a_recorded_law() {
    let tree = slot(&[STOCK, HIGH]);
    assert_found(
        &tree,
        2048,
        Error,
        &["no LAW covers 4 GiB at 0xd_0000_0000"],
    );
    assert_eq!(
        check(
            &with_laws(tree.clone(), &[STOCK.2, STOCK.3, HIGH.2, HIGH.3]).map(),
            Size::gib(2)
        ),
        []
    );
    assert_found(
        &with_laws(tree.clone(), &[HIGH.2, HIGH.3]),
        2048,
        Error,
        &["no LAW covers 256 MiB at 0xc_1000_0000"],
    );
    assert_found(
        &with_laws(tree.clone(), &[0xc_0000_0000, 8 * GIB]),
        2048,
        Error,
        &["recorded LAW", "overlaps"],
    );
    assert_found(
        &with_laws(tree.clone(), &[STOCK.2, 8 * GIB]),
        2048,
        Error,
        &["recorded LAW", "unaligned"],
    );
    // Only a T104x's stock LAWs are known.
    assert_eq!(
        check(
            &tree.set(SLOT, "compatible", "fsl,t2080-pcie").map(),
            Size::gib(2)
        ),
        []
    );
}

#[test]
fn dma_to_ram_would_go_astray() {
    assert_found(
        &slot(&[STOCK, HIGH]),
        8192,
        Error,
        &["256 MiB at 0xe000_0000", "bridge window"],
    );
    assert_found(
        &slot(&[STOCK, (PREFETCHABLE, 8 * GIB, HIGH.2, HIGH.3)]),
        8192,
        Error,
        &["64-bit DMA window"],
    );
    assert_found(
        &slot(&[(MEMORY, 0, STOCK.2, STOCK.3)]),
        2048,
        Error,
        &["no inbound window"],
    );
    assert_found(
        &slot(&[(MEMORY, 0x8000_0000, STOCK.2, STOCK.3)]),
        3072,
        Error,
        &["all controllers", CONTROLLERS[0]],
    );
}

#[test]
fn overlapping_regions_are_both_named() {
    let tree = Source::stock()
        .reserve("frames", 0x8600_0000, 0x8c0_0000)
        .reserve("firmware", 0x8b70_0000, MIB);
    assert_found(
        &tree,
        4096,
        Error,
        &[
            "frames (140 MiB at 0x8600_0000)",
            "overlaps",
            "firmware (1 MiB at 0x8b70_0000)",
        ],
    );
    assert_found(&tree, 2048, Error, &["frames", "outside the 2 GiB of RAM"]);
}

#[test]
fn a_floating_region_finds_no_room() {
    assert_found(
        &Source::stock().reserve("all", 0, 2 * GIB - 24 * MIB),
        2048,
        Error,
        &["qman-pfdr", "no room"],
    );
}

#[test]
fn a_reusable_pool_is_freed() {
    let tree = Source::stock().reserve("cma", GIB, 64 * MIB).set(
        "reserved-memory/cma",
        "reusable",
        [0u8; 0],
    );
    assert_found(&tree, 2048, Error, &["cma", "reusable", "frees"]);
}

#[test]
fn disabled_nodes_do_not_count() {
    let tree = slot(&[HIGH, STOCK]).set(SLOT, "status", "disabled");
    let tree = tree
        .reserve("old", 8 * GIB, MIB)
        .set("reserved-memory/old", "status", "disabled");
    assert_eq!(check(&tree.map(), Size::gib(2)), of_stock());
}
