//! A machine is never left running with nobody in control. The board's outputs are the drives.

use serde_json::Value;

use crate::*;

/// Of the sources, in ns.
const PERIOD: u64 = 2_000_000;
/// Each way to a sink: a command, a configuration and a route.
const WAYS: [&str; 9] = [
    "stream mm --route bounce",
    "stream mm --route direct-pull",
    "stream mm --route direct-push",
    "stream st --route bounce",
    "stream st --route direct-push",
    "loop mm --route direct-pull",
    "loop mm --route direct-push",
    "loop st --route direct-push",
    "loop vision",
];

/// A board with paced sources. `stream` and `source` are further keys of those tables.
fn paced(stream: &str, source: &str) -> Board {
    let keys = |text: &str| edited(text, "[stream]", &format!("[stream]\n{stream}"));
    let design = |text| keys(BOARD) + &edited(text, "timeout_seconds = 5", source);
    let vision = edited(
        &keys(VISION),
        "0x20, value = 0",
        &format!("0x20, value = {PERIOD}"),
    );
    let vision = edited(
        &vision,
        "role = \"source\"",
        &format!("role = \"source\"\n{source}"),
    );
    let board = Board::new()
        .copy(&*PROBE)
        .model("cards=vision")
        .config(VISION);
    let board = board
        .file("mm.toml", design(MM))
        .file("st.toml", design(ST));
    board
        .file("vision.toml", vision)
        .model(&format!("camera-fps={}", 1_000_000_000 / PERIOD))
}

fn on_each_way(options: &str) -> String {
    WAYS.map(|way| format!("{way} {options}\n")).concat()
}

/// What an output lived through between a start and a stop.
#[derive(Debug)]
struct Drive(Value);

impl Drive {
    fn all(run: &Run) -> Vec<Self> {
        let runs = run.report["output_runs"].as_array().unwrap();
        runs.iter().cloned().map(Self).collect()
    }

    fn get(&self, key: &str) -> u64 {
        number(&self.0[key])
    }

    #[track_caller]
    fn stopped_before_its_source(&self) {
        assert!(
            self.get("stopped_ns") <= self.get("source_stopped_ns"),
            "{self:?}"
        );
    }

    /// After so many results it got a frame full of this word, and was stopped. Gives the ns
    /// between the last result and that frame.
    #[track_caller]
    fn was_made_safe(&self, said: &Said, results: u64, word: u32) -> u64 {
        let found = (
            &said.json["safe_frame"],
            self.get("frames"),
            &self.0["last_fill"],
        );
        assert_eq!(
            found,
            (&true.into(), results + 1, &word.into()),
            "{self:?} {said:?}"
        );
        assert!(
            self.get("stopped_ns") - self.get("last_ns") < 10_000_000,
            "{self:?} {said:?}"
        );
        self.stopped_before_its_source();
        self.get("last_ns") - self.get("before_last_ns")
    }
}

/// Runs each way with these options, and gives what it said and what its drive saw.
fn trips(board: Board, options: &str) -> (Vec<(Said, Drive)>, Run) {
    let (said, run) = runs::<{ WAYS.len() }>(board, &on_each_way(options));
    let drives = Drive::all(&run);
    assert_eq!(drives.len(), WAYS.len());
    (said.into_iter().zip(drives).collect(), run)
}

/// ABRT dumps a core of many MiB first. A stopped process runs none of its own code to die.
#[test]
fn however_a_process_dies_the_drive_is_stopped_first_and_within_a_millisecond() {
    let script = r#"
        loop vision --frames 1 >/dev/null; ulimit -c unlimited
        at() { echo $(($(sed -n "$(($2 + 1))s/ .*//p" /sys/bus/pci/devices/0001:$1:00.0/resource) + $3)); }
        for signals in SIGKILL SIGABRT SIGSTOP,SIGKILL; do
            for it in "stream mm" "stream st" "loop mm" "loop st" "loop vision"; do
                set -- $it
                case $2 in vision) enable=$(at 06 0 0) ;; *) enable=$(at 04 2 0xfff050) ;; esac
                ./send_signals $signals $enable $(at 04 2 0xfff004) peerlane $1 --config $2.toml --frame-size 1K --kernel probe.hsaco || exit
            done
        done
        [ -s core ] && stream st --frames 5 --verify"#;
    let ([next], run) = runs(paced("", "").example("send_signals"), script);
    next.is_clean_on("direct-push", 5);
    let drives = Drive::all(&run);
    assert_eq!(drives.len(), 1 + 15 + 1);
    let times = Vec::from_iter(
        drives[1..16]
            .iter()
            .map(|it| it.get("stopped_ns") - it.get("marked_ns")),
    );
    println!("stopped after {times:?} ns");
    assert!(times.iter().all(|&it| it <= 1_000_000));
    drives.iter().for_each(Drive::stopped_before_its_source);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn a_silent_source_has_the_safe_frame_sent_unless_it_is_triggered() {
    let board = paced("", "timeout_seconds = 0.02").model("camera-pause=1");
    for (said, drive) in trips(board, "").0 {
        said.fails(1, "silent for 20ms");
        let silence = drive.was_made_safe(&said, 8, 0);
        assert!(
            (19_000_000..26_000_000).contains(&silence),
            "{silence} {said:?}"
        );
    }

    let board = paced("", "timeout_seconds = inf").model("camera-pause=6");
    let script = "stream mm --frames 10; stream st --frames 10; loop mm --frames 10; loop vision --frames 10";
    let (all, run) = runs::<4>(board, script);
    for (said, drive) in all.iter().zip(Drive::all(&run)) {
        said.is_clean_on("direct-push", 10);
        assert_eq!(
            (drive.get("frames"), &said.json["safe_frame"]),
            (10, &false.into())
        );
        drive.stopped_before_its_source();
    }
}

#[test]
fn a_kernels_fault_sends_the_users_own_safe_frame_in_place_of_its_output() {
    let board = paced("safe_frame = 'safe.raw'", "").file("faults", parameters(7, 0, 0));
    let board = board.file(
        "safe.raw",
        0x8000_7fffu32.to_le_bytes().repeat(WORDS as usize),
    );
    for (said, drive) in trips(board, "--params faults").0 {
        said.fails(1, "fault 0xbad on frame 6");
        assert!(
            drive.was_made_safe(&said, 6, 0x8000_7fff) < 2 * PERIOD,
            "{said:?}"
        );
    }
}

#[test]
fn a_drive_does_not_wait_for_ever_behind_corrupt_frames() {
    let board = paced("", "timeout_seconds = 0.02").file("other", [7; 4 * WORDS as usize]);
    let (all, run) = runs::<2>(board, "stream mm --verify=other; loop mm --verify=other");
    for (said, drive) in all.iter().zip(Drive::all(&run)) {
        said.fails(1, "every frame was overwritten or corrupt");
        drive.was_made_safe(said, 0, 0);
    }
}

#[test]
fn a_kernel_that_hangs_holds_the_last_output_no_longer_than_the_deadline() {
    let board = paced(
        "kernel_timeout_seconds = 0.1\ndeadline_microseconds = 1500",
        "",
    );
    let (all, run) = trips(board.file("hangs", parameters(0, 4, 0)), "--params hangs");
    for (said, drive) in all {
        said.fails(1, "missed its deadline of 1.5ms");
        let held = drive.was_made_safe(&said, 3, 0);
        assert!(
            (PERIOD..PERIOD + 1_500_000 + 500_000).contains(&held),
            "{held} {said:?}"
        );
    }
    assert_eq!(run.report["gpu"]["resets"], WAYS.len());
}

#[test]
fn without_a_deadline_it_holds_it_no_longer_than_its_timeout() {
    let board = paced("kernel_timeout_seconds = 0.1", "").file("hangs", parameters(0, 4, 0));
    let script = "stream mm --route bounce --params hangs; stream st --params hangs; loop mm --params hangs; loop vision --params hangs";
    let (all, run) = runs::<4>(board, script);
    for (said, drive) in all.iter().zip(Drive::all(&run)) {
        said.fails(1, "did not finish a frame in 100ms");
        assert!(drive.was_made_safe(said, 3, 0) < 300_000_000, "{drive:?}");
    }
}

/// A round takes over 20 µs. At 60 kHz none is lost at first, but each waits longer than the last.
#[test]
fn a_deadline_of_microseconds_counts_the_time_that_a_frame_has_waited() {
    let at = |period: u32| {
        edited(
            VISION,
            "0x20, value = 0",
            &format!("0x20, value = {period}"),
        )
    };
    let board = vision_board()
        .file("slow.toml", at(100_000))
        .file("fast.toml", at(16_667));
    let script = "
        controller() { loop $@ --kernel $K/controller.hsaco --frame-size 256 --frames 200 --overrun stop; }
        controller slow --deadline-microseconds 45
        controller slow --deadline-microseconds 5
        controller fast --deadline-microseconds 45
        loop slow --deadline-microseconds 0";
    let run = board.run(&format!("{SHELL}{script}"));
    let (json, drives) = (run.json(), Drive::all(&run));
    let said = |at: usize| Said {
        json: json[2 * at].clone(),
        status: number(&json[2 * at + 1]["status"]),
    };
    said(0).is_clean_on("direct-push", 200);
    said(1).fails(1, "deadline of 5µs");
    drives[1].was_made_safe(&said(1), 0, 0);
    said(2).fails(1, "deadline of 45µs");
    let [frames, lost, _] = said(2).counts();
    assert!((1..8).contains(&frames) && lost == 0, "{:?}", said(2));
    assert!(number(&said(2).json["latency"]["most_ns"]) < 45_000);
    drives[2].was_made_safe(&said(2), frames, 0);
    assert!(run.stderr.contains("from 1 to 60000000"));
}

/// The source goes on, so that its losses can be counted.
#[test]
fn the_module_stops_the_drive_of_a_stream_that_stands_still_or_of_a_gpu_that_hangs() {
    let script = "
        pause() { until [ $(register 04 2 0xfff050) != 0 ]; do sleep 0.01; done; sleep 0.05; }
        stream mm --frames 1 >/dev/null
        (run stream mm --deadline-microseconds 50000) & pause
        kill -STOP $!; sleep 0.2; echo enabled $(register 04 2 0xfff050); sleep 0.8; kill -CONT $!; wait $!; ended
        (run loop mm --deadline-microseconds 1500) & pause
        kill -STOP $!; devmem 0xf08000008 32 6; sleep 0.15; echo enabled $(register 04 2 0xfff050)
        kill -CONT $!; wait $!; ended";
    let ([stream, hung], run) = runs(paced("", "").model("panel=on"), script);
    assert_eq!(noted(&run, "enabled"), [0, 0]);
    stream.fails(1, "nobody drove the run for 150");
    assert!((490..520).contains(&stream.counts()[1]), "{stream:?}");
    hung.fails(1, "the GPU hung");
}

#[test]
fn a_safe_frame_can_be_left_out_and_one_of_the_wrong_size_is_refused() {
    let with = |keys| edited(BOARD, "[stream]", &format!("[stream]\n{keys}")) + MM;
    let board = board()
        .file("none.toml", with("safe_frame = 'None'"))
        .file("faults", parameters(3, 0, 0));
    let board = board.file("short.toml", with("safe_frame = 'faults'"));
    let script = "
        stream none --params faults; loop none --params faults
        loop short --frame-size 8K; stream short --frame-size 8K --output faults
        stream mm --route bounce --frame-size 200K --params faults";
    let ([stream, looped, short, spared, large], run) = runs(board, script);
    let drives = Drive::all(&run);
    for (said, drive) in [stream, looped].iter().zip(&drives) {
        said.fails(1, "fault 0xbad");
        assert_eq!(
            (drive.get("frames"), &said.json["safe_frame"]),
            (2, &false.into())
        );
    }
    short.fails(2, "the sink's frames have 8 KiB");
    spared.fails(2, "safe frame");
    drives[2].was_made_safe(&large, 2, 0);
}
