//! Dumps as people paste them.

mod dumps;
mod pastes;

use dumps::*;
use pcie::Access::{Read, Write};
use pcie::lspci::{self, DumpError, Listing};
use pcie::{Cause, Verdict, p2pdma};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn redirected() -> String {
    edited(TEXT, FPGA_PORT, "ReqRedir-", "ReqRedir+")
}

fn wrapped(dump: &str, width: usize, margin: &str) -> String {
    let mut mail = String::new();
    for line in dump.lines() {
        let mut column = 0;
        mail += margin;
        for word in line.split_whitespace() {
            if column > 0 && column + word.len() > width {
                mail.extend(["\r\n", margin]);
                column = 0;
            }
            mail.extend([word, " "]);
            column += word.len() + 1;
        }
        mail += "\r\n";
    }
    mail
}

#[test]
fn text_and_hex_give_the_same_route() {
    assert_eq!(route(TEXT, Read), route(&Machine::new().hex(), Read));
    let hex = Machine::new().acs(FPGA_PORT, 0x05).hex();
    assert_eq!(route(&redirected(), Write), route(&hex, Write));
    assert_eq!(route(&hex, Write).verdict(), Verdict::Redirected);
}

#[test]
fn text_shows_the_acs_that_short_hex_lacks() {
    let both = redirected() + &Machine::new().hex_of(256);
    assert_eq!(
        route(&both, Write).causes,
        [(at(FPGA_PORT), Cause::RequestRedirect)]
    );
}

#[test]
fn a_pasted_dump_is_read_as_the_clean_one() {
    let text = edited(&redirected(), GPU, "at 800000000", "at <unassigned>");
    let text = &text[text.find(ROOT).unwrap()..];
    for dump in [
        text,
        &[text, &Machine::new().hex_of(64)]
            .concat()
            .replace("<unassigned>", "800000000"),
    ] {
        for (name, pasted) in pastes::of(dump) {
            assert!(topology(&pasted) == topology(dump), "{name}");
            assert_eq!(
                lspci::parse(&pasted).unwrap().damaged_lines().next(),
                None,
                "{name}"
            );
        }
    }
}

#[test]
fn lines_outside_the_functions_are_given_back() {
    let listing = lspci::parse(&format!("{TEXT}\n09:00.0 is gone\nThanks\n")).unwrap();
    let first = TEXT.lines().next().unwrap();
    assert_eq!(listing.unread, [first, "09:00.0 is gone", "Thanks"]);
}

#[test]
fn text_lacks_the_egress_vector() {
    let dump = edited(TEXT, FPGA_PORT, "EgressCtrl-", "EgressCtrl+");
    assert_eq!(route(&dump, Write).verdict(), Verdict::Unknown);
}

#[test]
fn a_virtual_function_is_not_blamed_for_its_empty_registers() {
    let hex = Machine::new()
        .with(GPU, 0, &[u32::MAX, 0x10_0004])
        .with(GPU, 0x10, &[0; 6])
        .hex();
    let changes = [
        ("Mem+", "Mem-"),
        ("[size=256K]", "[virtual] [size=256K]"),
        ("Device [", "Virtual Function ["),
    ];
    let change = |text: String, (old, new)| edited(&text, GPU, old, new);
    let text = changes.into_iter().fold(TEXT.to_owned(), change);
    for dump in [&hex, &text, &[&*text, &hex].concat()] {
        assert_eq!(route(dump, Write).verdict(), Verdict::Unknown);
    }
}

#[test]
fn paths_name_the_same_functions() {
    let paths = [
        (SWITCH, "00:00.0/01:00.0", "00:00.0/00.0"),
        (GPU_PORT, "00:00.0/01:00.0/02:08.0", "00:00.0/00.0/08.0"),
        (FPGA_PORT, "00:00.0/01:00.0/02:09.0", "00:00.0/00.0/09.0"),
        (
            GPU,
            "00:00.0/01:00.0/02:08.0/03:00.0",
            "00:00.0/00.0/08.0/00.0",
        ),
        (
            FPGA,
            "00:00.0/01:00.0/02:09.0/04:00.0",
            "00:00.0/00.0/09.0/00.0",
        ),
    ];
    let (mut long, mut short) = (redirected(), redirected());
    for (name, with_buses, without) in paths {
        long = edited(&long, name, name, with_buses);
        short = edited(&short, name, name, without);
    }
    assert_eq!(route(&long, Write), route(&redirected(), Write));
    assert_eq!(route(&short, Write), route(&redirected(), Write));
    let cards_only = &long[long.find("00:00.0/01:00.0/02:08.0/03").unwrap()..];
    let found = route(cards_only, Write);
    assert_eq!(
        (found.verdict(), found.at()),
        (Verdict::Unknown, Some(at(FPGA_PORT)))
    );
}

#[test]
fn a_cpu_address_outside_a_window_is_a_fault_only_where_the_spaces_agree() {
    let cause = |dump: &str| route(dump, Write).causes.first().map(|(_, cause)| *cause);
    let bar_at = |address| edited(TEXT, GPU, "at 800000000", address);
    assert_eq!(cause(&bar_at("at d00000000")), Some(Cause::AddressSpaces));
    let shrunk = edited(TEXT, GPU_PORT, "080fffffff", "0807ffffff");
    assert_eq!(cause(&shrunk), Some(Cause::OutsideWindow));
    let cut = edited(
        &bar_at("at <unassigned>"),
        GPU,
        "at e0000000",
        "at ce0000000",
    );
    assert_eq!(cause(&cut), None);
}

#[test]
fn what_cannot_be_used_is_refused() {
    let error = |dump: &str| lspci::parse(dump).unwrap_err();
    assert_eq!(error("Hello,\n03:00.0 is my card.\n"), DumpError::Empty);
    assert_eq!(error(&TEXT.replace('=', "=3D")), DumpError::QuotedPrintable);
    assert_eq!(
        error(&(redirected() + TEXT)),
        DumpError::Twice(at(FPGA_PORT))
    );
    assert_eq!(error(&"00:00.0 A: B\n".repeat(8193)), DumpError::TooMany);
    assert_eq!(topology(&TEXT.repeat(2)), topology(TEXT));
}

#[test]
fn losing_the_end_of_a_port_never_hides_its_redirection() {
    let dump = redirected();
    let (start, end) = (
        dump.find("\n02:09.0").unwrap(),
        dump.find("\n03:00.0").unwrap(),
    );
    let others = [&dump[..start], &dump[end..]].concat();
    for cut in (start..end).step_by(5) {
        for ending in ["", "\n[...]\n05:00.0 Class: Device\n"] {
            let found = route(&[&others, &dump[start..cut], ending].concat(), Write);
            let verdict = found.verdict();
            assert!(
                matches!(verdict, Verdict::Redirected | Verdict::Unknown),
                "{cut}: {found:?}"
            );
        }
    }
}

#[test]
fn losing_any_line_never_gives_a_wrong_verdict() {
    let hex = Machine::new().acs(FPGA_PORT, 0x1d).hex();
    for (dump, truth) in [
        (TEXT.to_owned(), Verdict::Direct),
        (redirected(), Verdict::Redirected),
        (hex, Verdict::Redirected),
    ] {
        for lost in 0..dump.lines().count() {
            let kept = dump.lines().enumerate().filter(|(index, _)| *index != lost);
            let rest: String = kept.flat_map(|(_, line)| [line, "\n"]).collect();
            let found = topology(&rest).route(Write, at(FPGA), at(GPU), None);
            let verdict = found.map_or(Verdict::Unknown, |found| found.verdict());
            assert!(
                [truth, Verdict::Unknown].contains(&verdict),
                "line {lost}: {verdict}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1040),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn wrapping_and_quoting_change_nothing(width in 20..100usize, margin in "(> ?){0,2}", is_hex: bool) {
        let dump = if is_hex { Machine::new().hex() } else { redirected() };
        prop_assert_eq!(topology(&wrapped(&dump, width, &margin)), topology(&dump));
    }

    #[test]
    fn a_mutated_dump_gives_a_tree_whose_routes_join_their_ends(
        edits in prop::collection::vec((any::<Index>(), 0..3usize, "[0-9a-f]{1,2}|[ \n:./+é\\[\\]-]"), 1..80),
        is_hex: bool,
    ) {
        let mut dump: Vec<char> = if is_hex { Machine::new().hex() } else { redirected() }.chars().collect();
        for (place, length, new) in edits {
            let start = place.index(dump.len() - length);
            dump.splice(start..start + length, new.chars());
        }
        let Ok(Listing { topology, .. }) = lspci::parse(&String::from_iter(dump)) else { return Ok(()) };
        let all: Vec<_> = topology.functions().map(|function| function.address).collect();
        for (&from, &to) in all.iter().flat_map(|from| all.iter().map(move |to| (from, to))) {
            let found = topology.route(Read, from, to, None).unwrap();
            prop_assert_eq!((found.path.first(), found.path.last()), (Some(&from), Some(&to)));
            prop_assert!(p2pdma::check(&topology, from, to, None).is_ok());
        }
    }
}
