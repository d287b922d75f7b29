//! Programs that use the libraries, on the virtual board.

use std::fmt::Write;
use std::fs;
use std::sync::LazyLock;

use system_tests::{Board, Run, root};

use crate::{BOARD, MM, for_the_board};

const ST: &str = include_str!("../../../examples/virtual-design-st.toml");

/// The board's configuration, with a frame of `size` and a ring that soon comes round.
fn config(size: usize, design: &str) -> String {
    let (board, _) = BOARD.split_once("frame_size").unwrap();
    format!("{board}frame_size = {size}\nslots = 4\n{design}")
}

/// The sum of the bytes of the camera's frame, after a 3 x 3 Gaussian blur at a width of 1920.
fn blurred_sum(frame: u32, pixels: u32) -> u32 {
    const WIDTH: u32 = 1920;
    let mut total = 0;
    for (at, channel) in (0..pixels).flat_map(|at| (0..4).map(move |channel| (at, channel))) {
        let beside = |at: u32, step: u32, fits: [bool; 2]| {
            let [before, after] = fits.map(|fits| if fits { step } else { 0 });
            [(at - before, 1), (at, 2), (at + after, 1)]
        };
        let mut sum = 8;
        for (row, down) in beside(at, WIDTH, [at >= WIDTH, at + WIDTH < pixels]) {
            let x = row % WIDTH;
            for (tap, across) in beside(row, 1, [x > 0, x + 1 < WIDTH && row + 1 < pixels]) {
                sum += down * across * u32::from((frame * pixels + tap).to_le_bytes()[channel]);
            }
        }
        total += sum / 16;
    }
    total
}

#[test]
fn the_examples_are_under_30_lines_and_the_manual_shows_them_as_they_are() {
    let manual = fs::read_to_string(root().join("docs/library.md")).unwrap();
    for name in ["blur.rs", "blur.c"] {
        let source = fs::read_to_string(root().join("examples").join(name)).unwrap();
        assert!(source.lines().count() < 30, "{name}");
        assert!(source.lines().all(|line| line.len() <= 100), "{name}");
        assert!(manual.contains(&source), "{name}");
    }
}

const PIXELS: u32 = 4000;

/// One boot for two tests, with `---` between their outputs.
static STREAMED: LazyLock<Run> = LazyLock::new(|| {
    let (no_sink, _) = MM.split_once("[sink]").unwrap();
    let [mm, st] = [MM, ST].map(|it| format!("{it}timeout_seconds = 60\n"));
    let mut board = Board::new().config(&config(4 * PIXELS as usize, MM));
    for (name, design) in [("mm", &*mm), ("st", &st), ("no-sink", no_sink)] {
        board = board.file(&format!("{name}.toml"), config(4096, design));
    }
    let script = "./library_checks && ./streams; echo $? ---
        chmod +x blur-c; both() { ./blur; echo $?; ./blur-c; echo $?; }
        both; rm /usr/share/peerlane/kernels/filter.hsaco; both";
    board
        .file(
            "blur-c",
            fs::read(for_the_board("examples/blur.c")).unwrap(),
        )
        .copy(for_the_board("tests/tests/library/streams.c"))
        .example("blur")
        .example("library_checks")
        .run(script)
        .exits(0)
});

#[test]
fn the_examples_blur_the_cameras_frames() {
    let mut expected = String::new();
    for frame in 0..10 {
        let sum = blurred_sum(frame, PIXELS);
        writeln!(expected, "frame {frame}: sum {sum}").unwrap();
    }
    expected += "0 lost\n0\n";
    let (_, printed) = STREAMED.stdout.split_once("---\n").unwrap();
    assert_eq!(printed, expected.repeat(2) + "1\n1\n");
    let complaints = STREAMED.stderr.matches("filter.hsaco: cannot read");
    assert_eq!(complaints.count(), 2, "{}", STREAMED.stderr);
}

#[test]
fn results_are_lent_on_every_route_in_rust_and_in_c() {
    let Run { stdout, stderr, .. } = &*STREAMED;
    assert!(stdout.contains("\nread\n0 ---"), "{stdout}{stderr}");
    assert_eq!(STREAMED.report["output"]["bad"], 0);
}

#[test]
fn a_third_card_reads_the_results_at_their_bus_addresses() {
    let cards = "[[device]]\nname = 'grabber'\nbars = ['64 KiB']
                 [[device]]\nname = 'display'\nbars = ['64 KiB']";
    // Where the pool has a window of its own, its bus address is not its CPU address.
    let config = config(4096, &format!("{MM}\n{cards}"))
        .replace("[pool]", "[pool]\nbus_address = '0x20_0000_0000'");
    let script = r#"
        word() { od -An -tx1 -j $2 -N4 /sys/bus/pci/devices/0001:$1:00.0/config | awk '{ print "0x" $4 $3 $2 $1 }'; }
        bar() { echo $(($(word $1 $(($2 + 4))) << 32 | $(word $1 $2) & ~15)); }
        set -e; bar 03 16; bar=$(bar 04 24)
        ./peer bounce pool $bar
        ./peer direct-push vram $bar
        MIDWAY=1 ./peer direct-pull vram $bar
        WITH_KERNEL=1 ./peer bounce vram $bar
        ./peer bounce vram $bar"#;
    let board = Board::new().model("cards=vision").config(&config);
    let board = board.copy(for_the_board("tests/tests/library/peer.c"));
    let run = board.run(script).exits(0);
    let lines = Vec::from_iter(run.stdout.lines());
    let [vram_bar, pool, pushed, pulled, computed, refused] = lines[..] else {
        panic!("{lines:?}");
    };
    let lies_in = |line: &str, start: u64, size: u64| {
        let address = u64::from_str_radix(line.strip_prefix("read at 0x").unwrap(), 16);
        assert!((start..start + size).contains(&address.unwrap()), "{line}");
    };
    lies_in(pool, 0x20_0000_0000, 64 << 20);
    for line in [pushed, pulled, computed] {
        lies_in(line, vram_bar.parse().unwrap(), 256 << 20);
    }
    assert!(refused.contains("let the peer read the pool"));
    assert_eq!(run.report["output_card"]["good"], 40);
}

#[test]
fn a_plan_with_ram_behind_the_vram_bar_lets_no_card_reach_vram() {
    let config = include_str!("../../../examples/virtual-vision.toml")
        .replace("[fpga]", "[fpga]\ndma_bits = 32")
        .replace("[stream]", "[stream]\nroute = 'direct-push'");
    // Earlier releases made no cutoff.
    let script = "sed -i /cutoff/d /etc/peerlane/plan.json
        peerlane apply >&2; modprobe amdgpu; modprobe peerlane
        WITH_KERNEL=1 ./peer bounce vram 0
        peerlane --json loop --frames 3 --kernel /usr/share/peerlane/kernels/filter.hsaco";
    let board = Board::new().model("cards=vision").ram("8G").flag("--bare");
    let board = board.copy(for_the_board("tests/tests/library/peer.c"));
    let run = board.config(&config).run(script).exits(1);
    assert_eq!(run.stdout.matches("RAM behind the VRAM BAR").count(), 2);
}
