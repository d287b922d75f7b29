//! Every row of the library's table: it gives the right bytes, or is refused for the table's reason.

use peerlane::{Combination, Kind, Route, SinkKind, SourceKind};

use crate::files::{counter, probed};
use crate::*;

/// More than a ring has slots.
const FRAMES: u32 = 20;

/// The tables of `design` from `first` up to `next`.
fn tables<'a>(design: &'a str, first: &str, next: &str) -> &'a str {
    let rest = &design[design.find(first).unwrap()..];
    rest.find(next).map_or(rest, |end| &rest[..end])
}

pub fn config(source: SourceKind, sink: SinkKind) -> String {
    let grabber = "[[loop.card]]\nname = \"grabber\"";
    let display = "[[loop.card]]\nname = \"display\"";
    let source = match source {
        SourceKind::Memory => tables(MM, "\n[source]", "\n[sink]"),
        SourceKind::Packets => tables(ST, "\n[source]", "\n[sink]"),
        SourceKind::Card => tables(VISION, grabber, display),
        SourceKind::Host => "",
    };
    let sink = match sink {
        SinkKind::None => "",
        SinkKind::Memory => tables(MM, "\n[sink]", "\0"),
        SinkKind::Packets => tables(ST, "\n[sink]", "\0"),
        SinkKind::Card => tables(VISION, display, "\0"),
    };
    let board = tables(VISION, "[board]", "[loop]");
    [board, tables(MM, "\n[direct]", "\n[source]"), source, sink].join("\n")
}

fn all_do_as_the_table_says(kind: Kind, has_kernel: bool) {
    let due = if has_kernel {
        probed(FRAMES)
    } else {
        counter(FRAMES)
    };
    let mut board = vision_board().file("in", counter(FRAMES)).file("due", due);
    let (mut script, mut rows) = (SHELL.to_owned(), Vec::new());
    for source in [
        SourceKind::Memory,
        SourceKind::Packets,
        SourceKind::Card,
        SourceKind::Host,
    ] {
        for sink in [
            SinkKind::None,
            SinkKind::Memory,
            SinkKind::Packets,
            SinkKind::Card,
        ] {
            let row = |route| Combination {
                source,
                route,
                has_kernel,
                sink,
                kind,
                is_cuda: false,
            };
            // Such a sink cannot be asked for: the run leaves its table out.
            let alone = Combination {
                sink: SinkKind::None,
                ..row(Route::Auto)
            };
            if row(Route::Auto).refusal().is_some() && alone.refusal().is_none() {
                continue;
            }
            let name = format!("{source:?}-{sink:?}.toml");
            board = board.file(&name, config(source, sink));
            for route in [Route::Bounce, Route::DirectPull, Route::DirectPush] {
                let command = if kind == Kind::Loop { "loop" } else { "stream" };
                let kernel = if has_kernel {
                    "--kernel probe.hsaco"
                } else {
                    ""
                };
                let input = if source == SourceKind::Host {
                    "--input in"
                } else {
                    ""
                };
                script += &format!(
                    "peerlane --json {command} --config {name} --route {route} {kernel} {input} \
                     --frame-size 1K --frames {FRAMES} --verify --output out; ended
                     cmp -s out due; ended; rm -f out\n"
                );
                rows.push(row(route));
            }
        }
    }
    let run = board.run(&script).exits(0);
    let (answers, mut sent) = (run.json(), [0; 2]);
    assert_eq!(answers.len(), 3 * rows.len());
    for (row, [json, status, compared]) in rows.into_iter().zip(answers.as_chunks().0) {
        println!("{row:?}");
        let said = Said {
            json: json.clone(),
            status: number(&status["status"]),
        };
        if let Some(why) = row.refusal() {
            said.fails(2, why);
            continue;
        }
        assert_eq!(
            (said.status, said.counts()),
            (0, [FRAMES.into(), 0, 0]),
            "{said:?}"
        );
        assert_eq!(compared["status"], 0);
        sent[usize::from(row.sink == SinkKind::Card)] +=
            u64::from(FRAMES) * u64::from(row.sink != SinkKind::None);
    }
    let taken = ["output", "output_card"].map(|it| judged_by(it, &run));
    assert_eq!(taken, sent.map(|frames| [frames, 0]));
}

#[test]
fn streams_without_a_kernel() {
    all_do_as_the_table_says(Kind::Stream, false);
}

#[test]
fn streams_with_a_kernel() {
    all_do_as_the_table_says(Kind::Stream, true);
}

#[test]
fn loops() {
    all_do_as_the_table_says(Kind::Loop, true);
}

#[test]
fn the_rows_that_no_command_can_ask_for_are_refused_by_the_library() {
    let config = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        peerlane::config::Config::load(file.path()).unwrap()
    };
    let refusal = |options| {
        peerlane::Pipeline::prepare(config(&format!("{BOARD}{MM}")), options)
            .err()
            .unwrap()
            .to_string()
    };
    let (kind, gpu) = (Kind::Loop, peerlane::Gpu::Cuda(Default::default()));
    assert_eq!(
        refusal(peerlane::Options {
            kind,
            ..Default::default()
        }),
        "a loop needs a kernel"
    );
    assert!(
        refusal(peerlane::Options {
            gpu,
            ..Default::default()
        })
        .contains("has no FPGA")
    );
}
