//! Files that are no device tree, or a hostile one.

mod common;

use board_t1040::check::check;
use board_t1040::plan::plan;
use board_t1040::tree::{Tree, TreeError};
use common::{CONTROLLERS, IO, MEMORY, PREFETCHABLE, Source, cells, request};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Takes bytes as far as they go. Whatever is planned for must come out clean.
fn digest(bytes: &[u8]) -> Result<(), TreeError> {
    let tree = Tree::parse(bytes)?;
    let map = tree.address_map()?;
    check(&map, request().ram);
    if let Ok(plan) = plan(&map, &request()) {
        let planned = Tree::parse(&plan.tree(&tree).to_dtb())?.address_map()?;
        let errors: Vec<_> = check(&planned, request().ram)
            .into_iter()
            .filter(|finding| finding.is_error())
            .collect();
        assert_eq!(errors, []);
    }
    Ok(())
}

#[test]
fn source_text_is_told_from_a_blob() {
    let source = "/* A board. */\n/dts-v1/;\n/ { };\n";
    let utf16: Vec<u8> = source.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        [digest(source.as_bytes()), digest(&utf16)],
        [Err(TreeError::Source), Err(TreeError::Source)]
    );
    assert_eq!(
        [digest(b""), digest(b"\x7fELF")],
        [Err(TreeError::NotATree), Err(TreeError::NotATree)]
    );
}

#[test]
fn every_truncation_is_refused_and_padding_is_not() {
    let dtb = Source::stock().0.to_dtb();
    for length in 4..dtb.len() {
        assert_eq!(digest(&dtb[..length]), Err(TreeError::Truncated(length)));
    }
    assert_eq!(digest(&[dtb, vec![0xff; 100]].concat()), Ok(()));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let depth = 100_000;
    let structure = [
        &[0, 0, 0, 1, 0, 0, 0, 0][..],
        &b"\0\0\0\x01a\0\0\0".repeat(depth),
        &[0, 0, 0, 2].repeat(depth + 1),
        &[0, 0, 0, 9],
    ]
    .concat();
    let length = u32::try_from(structure.len()).unwrap();
    let header = [
        0xd00d_feed,
        56 + length,
        56,
        56 + length,
        40,
        17,
        16,
        0,
        0,
        length,
        0,
        0,
        0,
        0,
    ];
    let dtb = [header.map(u32::to_be_bytes).concat(), structure].concat();
    assert!(
        digest(&dtb)
            .unwrap_err()
            .to_string()
            .contains("nest more than 64 deep")
    );
}

#[test]
fn a_meaningless_property_is_named() {
    let slot = CONTROLLERS[1];
    for (tree, words) in [
        (
            Source::stock().ranges(slot, &[(MEMORY, 0, u64::MAX - 5, 6)]),
            "/pcie@ffe250000: ranges has an entry whose size overflows",
        ),
        (
            Source::stock().set(slot, "ranges", [0u8; 27]),
            "/pcie@ffe250000: ranges ends in the middle",
        ),
        (
            Source::stock().set(slot, "#size-cells", u32::MAX),
            "#size-cells is not a number",
        ),
        (
            Source::stock().reserve("x", 1, u64::MAX),
            "/reserved-memory/x: reg has an entry whose size overflows",
        ),
        (
            Source::stock().set("reserved-memory", "#size-cells", 1u32),
            "differs from the root's",
        ),
        (
            Source::stock().set("reserved-memory/x", "reg", cells(&[1; 2000])),
            "more than 256 entries",
        ),
    ] {
        let message = digest(&tree.0.to_dtb()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

fn extreme() -> impl Strategy<Value = u64> {
    prop_oneof![
        Just(0),
        (0..64u32).prop_map(|bits| 1 << bits),
        (0..64u32).prop_map(|bits| u64::MAX >> bits),
        (0..256u64).prop_map(|n| n << 28),
        any::<u64>()
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1040), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn changed_bytes_never_panic(changes in prop::collection::vec((any::<Index>(), prop_oneof![0..10u8, any::<u8>()]), 1..4)) {
        let mut dtb = Source::stock().0.to_dtb();
        for (index, byte) in changes {
            *index.get_mut(&mut dtb) = byte;
        }
        let _ = digest(&dtb);
    }

    #[test]
    fn extreme_numbers_never_panic(
        controller in select(&CONTROLLERS[..]),
        ranges in prop::collection::vec((select(&[IO, MEMORY, PREFETCHABLE][..]), extreme(), extreme(), extreme()), 0..4),
        numbers in [extreme(), extreme()],
        place in select(&["peerlane,laws", "reg", "size", "alignment", "alloc-ranges"][..]),
    ) {
        let _ = digest(&Source::stock().ranges(controller, &ranges).0.to_dtb());
        let node = if place == "peerlane,laws" { controller } else { "reserved-memory/qman-fqd" };
        let _ = digest(&Source::stock().set(node, place, cells(&numbers)).0.to_dtb());
    }
}
