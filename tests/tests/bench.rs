//! `peerlane bench`, and what a frame costs in a steady stream. Speeds are in docs/bench.md.
#![cfg(test)]

#[path = "said/mod.rs"]
#[allow(dead_code, reason = "shared with other tests")]
mod said;

use std::fs;
use std::process::Command;

use said::*;
use serde_json::Value;
use system_tests::{Board, output_of, peerlane};
use tempfile::NamedTempFile;

const SHELL: &str = r#"bench() { peerlane --json bench --amount 256K "$@"; echo "{\"status\": $?}"; }
"#;
const ALL: [&str; 5] = [
    "baseline",
    "two-buffers",
    "bounce",
    "direct-pull",
    "direct-push",
];

/// The routes under `key` that have this frame size.
fn routes<'a>(said: &'a Said, key: &str, frame_size: u64) -> Vec<&'a str> {
    let all = said.json[key].as_array().unwrap().iter();
    all.filter(|it| it["frame_size"] == frame_size)
        .map(|it| it["route"].as_str().unwrap())
        .collect()
}

#[test]
fn every_route_is_measured_or_said_to_be_left_out() {
    let board = with_design(Board::new(), "st", ST);
    let script = SHELL.to_owned()
        + "bench --stopped --frame-size 64,64K,8M,64M --svg plot.svg; sed 's/^/svg /' plot.svg
           bench --frame-size 4K --config st.toml
           bench --frame-size 4K --live --route direct-pull
           bench --frame-size 4K --config st.toml --route direct-pull
           peerlane bench --amount 16K --frame-size 4K --route bounce";
    let ([mm, st, live, none], run) = said_in(board, &script);
    assert_eq!([mm.status, st.status, live.status], [0; 3]);
    for size in [64, 64 << 10, 8 << 20] {
        assert_eq!(routes(&mm, "results", size), ALL);
    }
    assert_eq!(routes(&mm, "skipped", 64 << 20), ALL);
    assert_eq!(
        routes(&st, "results", 4096),
        [ALL[0], ALL[1], ALL[2], ALL[4]]
    );
    assert_eq!(routes(&st, "skipped", 4096), ["direct-pull"]);
    assert_eq!(
        routes(&live, "results", 4096),
        [ALL[0], ALL[1], "direct-pull"]
    );
    none.fails(2, "route direct-pull cannot be used");
    assert!(run.stdout.contains("\nbounce          4 KiB "));

    let mut moved = 0;
    for result in mm.json["results"].as_array().unwrap() {
        let real = |key: &str| result[key].as_f64().unwrap();
        // Gen2 x1 and Gen3 x4, in packets of 256 bytes and 20 more.
        let is_direct = result["route"].as_str().unwrap().starts_with("direct");
        let ceiling = if is_direct { 3653.07 } else { 463.77 };
        let share = real("share_of_ceiling");
        assert!(share > 0.0 && share < 1.0, "{result}");
        assert!((real("megabytes_per_second") / share / ceiling - 1.0).abs() < 1e-4);
        let times = ["median_ns", "p999_ns", "worst_ns"].map(|key| number(&result["latency"][key]));
        assert!(times.is_sorted() && times[0] as f64 > real("frame_size") / ceiling * 1e3);
        // The board has four cores. Reading their clocks takes a time that varies.
        let each = real("frame_size") / real("megabytes_per_second") * 1e3;
        assert!((1.0..4.0 * each + 1e6 / real("frames")).contains(&real("cpu_ns_per_frame")));
        moved += number(&result["frames"]) * number(&result["frame_size"]);
    }
    let links = run.report["links"].as_array().unwrap();
    let fpga = links.iter().find(|link| link["name"] == "fpga").unwrap();
    assert!(number(&fpga["up_bytes"]) > moved);
    assert_eq!(run.written_below_source(), [[0, 4096]]);

    let svg = run.stdout.lines().filter_map(|it| it.strip_prefix("svg "));
    let count = "import sys, xml.etree.ElementTree as tree
print(len(tree.fromstring(sys.argv[1]).findall('.//{*}circle')))";
    let svg = Vec::from_iter(svg).join("\n");
    let points = output_of(Command::new("python3").args(["-c", count, &svg]));
    assert_eq!(points.trim(), (4 * 5 * 3).to_string());
}

#[test]
fn results_repeat_and_a_stopped_design_makes_no_frame() {
    let run = || {
        let script = "peerlane --json bench --stopped --amount 256K --frame-size 4K";
        let run = Board::new().run(script).exits(0);
        assert_eq!(run.report["camera"]["frames"], 0);
        run.json()
    };
    assert_eq!(run(), run());
}

/// Its 65,536 frames would take half an hour.
#[test]
fn by_default_the_source_runs_and_a_slow_one_is_not_waited_for_long() {
    let script = "peerlane --json bench --frame-size 64 --route direct-push";
    let run = Board::new().model("camera-fps=5").run(script).exits(0);
    assert!((3 * 30..3 * 80).contains(&number(&run.report["camera"]["frames"])));
}

#[test]
fn a_gpu_that_hangs_in_a_probe_fails_the_benchmark() {
    // Each baseline makes 1 copy as it starts, 5 alone and 4 together.
    let script = SHELL.to_owned() + "bench --frame-size 64K --route direct-pull";
    let ([said], run) = said_in(Board::new().model("gpu-hang=20"), &script);
    said.fails(1, "preparing and probing it failed");
    assert_eq!(run.report["gpu"]["resets"], 1);
}

#[test]
fn a_plot_that_cannot_be_written_is_refused_before_anything_is_measured() {
    let output = peerlane()
        .args(["bench", "--svg", "/nowhere/plot.svg"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("/nowhere/plot.svg: cannot write it"));
}

/// The design of the benchmark: card memory that is read with no handshake.
fn bare_memory() -> String {
    let source = &MM[..MM.find("register_bar").unwrap()];
    edited(BOARD, "1 MiB", "4 KiB") + source + "free_running = true"
}

#[test]
fn a_steady_frame_costs_no_allocation_no_register_read_and_few_system_calls() {
    let calls = NamedTempFile::new().unwrap();
    let run = |frames: u64, board: Board| {
        let script = format!(
            "for route in {}; do ./stream_costs it.toml $route {frames}; done",
            ALL[2..].join(" ")
        );
        let board = board.example("stream_costs").file("it.toml", bare_memory());
        board.run(&script).exits(0)
    };
    let short = run(2048, Board::new());
    let long = run(65536, Board::new().option("--exceptions", calls.path()));
    let reads = |run: &system_tests::Run| number(&run.report["cpu_register_reads"]);
    assert!(reads(&short) > 0);
    // A run's first and last batches may be watched in a user queue. A read for each would add over 700.
    assert!(reads(&long).abs_diff(reads(&short)) < 256);
    // Barriers go with batches, and not with frames.
    let syncs = number(&long.report["user_syncs"]);
    assert!((1..3 * 65536).contains(&syncs), "{syncs}");
    assert_eq!(long.report["alignment_interrupts"], 0);

    let log = fs::read_to_string(calls.path()).unwrap();
    let sync = "syscall r0=0000000000000024 ";
    let middles = Vec::from_iter(log.split(sync).skip(1).step_by(2).take(3));
    let costs: [Value; 3] = long.json().try_into().unwrap();
    assert_eq!(middles.len(), 3);
    for (cost, middle) in costs.iter().zip(middles) {
        let calls = middle.matches("syscall r0=").count() as u64;
        println!("{calls} system calls in {cost}");
        assert!((1..=number(&cost["frames"]) / 16).contains(&calls));
        assert!(cost["allocations"] == 0 && number(&cost["all_allocations"]) > 0);
    }
}

#[test]
fn the_program_stays_under_8_mib_beside_its_buffers() {
    // Of all that is resident, `smaps` tells what belongs to the devices.
    let script = r#"
        resident() {
            awk '/^[0-9a-f]+-/ { own = $6 !~ /dmabuf|^\/dev/ } own && /^Rss:/ { sum += $2 }
                 END { print "{\"kib\": " sum "}" }' /proc/$1/smaps
        }
        peerlane stream --route bounce --frame-size 4K --verify >/dev/null & pid=$!
        usleep 150000; resident $pid; usleep 250000; resident $pid
        kill $pid; wait $pid"#;
    let run = Board::new().run(script).exits(0);
    let [early, late] = [0, 1].map(|at| number(&run.json()[at]["kib"]));
    assert!(number(&run.report["output"]["good"]) > 2000);
    assert!(
        early == late && (1024..8192).contains(&late),
        "{early} {late}"
    );
}
