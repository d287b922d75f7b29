//! `--gpu cuda` where there is no GPU to run on. `scripts/upkeep/test-cuda` has the rest.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const COMMANDS: [&str; 4] = ["stream", "loop --kernel k.cl", "bench", "doctor"];

/// `driver.c` does its work.
const KERNEL: &str = "
    PEERLANE_LAUNCH(.items = 1, .output_bytes = 12); PEERLANE_PARAMETERS(uint, 0); PEERLANE_STATE(uint);
    kernel void k(global const uint *in, global uint *out, global const uint *last, global uint *state,
                  global const peerlane_frame *frame) {}";

/// A folder to run in, which is also the first that libraries are taken from.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("k.cl"), KERNEL).unwrap();
        Self(folder)
    }

    fn with_driver(version: u32, gpus: u32, major: u32) -> Self {
        Self::with(&format!(
            "-DVERSION={version} -DGPUS={gpus} -DMAJOR={major}"
        ))
    }

    /// With NVRTC, and a driver that is built with these macros.
    fn with(macros: &str) -> Self {
        let machine = Self::new();
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cuda");
        for (library, source) in [("libcuda.so", "driver.c"), ("libnvrtc.so", "nvrtc.c")] {
            let mut gcc = Command::new("gcc");
            gcc.current_dir(&machine.0)
                .args(["-shared", "-fPIC", "-o", library]);
            gcc.args(macros.split(' ')).arg(sources.join(source));
            assert!(gcc.status().unwrap().success());
        }
        machine
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_peerlane"));
        command
            .current_dir(&self.0)
            .env("LD_LIBRARY_PATH", self.0.path())
            .args(line.split(' ').chain(["--json"]));
        command
    }

    fn run(&self, line: &str, status: i32) -> Value {
        self.ask(&format!("{line} --gpu cuda"), status)
    }

    fn ask(&self, line: &str, status: i32) -> Value {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn write_words(&self, name: &str, words: &[u32]) {
        let bytes = Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read_words(&self, name: &str) -> Vec<u32> {
        let bytes = fs::read(self.0.path().join(name)).unwrap();
        let (words, rest) = bytes.as_chunks();
        assert!(rest.is_empty());
        Vec::from_iter(words.iter().map(|&it| u32::from_le_bytes(it)))
    }

    fn refuses(&self, line: &str, status: i32, said: &str) {
        let error = self.run(line, status)["error"].to_string();
        assert!(error.contains(said), "{line}: {error}");
    }
}

#[test]
fn without_a_driver_every_command_says_so() {
    // NVIDIA's stub library stands in front of any real driver, and counts as none.
    let stub = Machine::with_driver(0, 0, 9);
    let machines = [
        Some(stub),
        (!Path::new("/dev/nvidiactl").exists()).then(Machine::new),
    ];
    for (machine, line) in machines
        .iter()
        .flatten()
        .flat_map(|it| COMMANDS.map(|line| (it, line)))
    {
        machine.refuses(line, 1, "there is no NVIDIA driver");
    }
}

#[test]
fn a_driver_that_cannot_serve_is_named_as_the_cause() {
    let without_gpu = Machine::with_driver(13_000, 0, 9);
    for line in COMMANDS {
        without_gpu.refuses(line, 1, "finds no GPU");
    }
    Machine::with_driver(12_020, 1, 9).refuses("stream", 1, "for CUDA 12.2");
    Machine::with_driver(13_000, 1, 6).refuses("stream", 1, "Card 0 has a compute capability");
    Machine::with_driver(13_000, 1, 9).refuses("stream", 1, "allocate VRAM: out of memory");
}

#[test]
fn nvrtc_may_not_be_of_a_later_major_version_than_the_driver() {
    let line = "stream --kernel k.cl --frame-size 4 --frames 1";
    let older = Machine::with_driver(12_090, 1, 9);
    older.refuses(line, 1, "a driver for CUDA 12 cannot run");
    older.run("stream --frame-size 4 --frames 1", 0);
    Machine::with_driver(14_000, 1, 9).run(line, 0);
}

#[test]
fn batches_keep_every_frame_whole_and_in_its_order() {
    let machine = Machine::with("-DVERSION=13000 -DGPUS=1 -DMAJOR=9 -DLARGEST=1<<30");
    for line in ["--frame-size 5", "--frame-size 4097"] {
        let report = machine.run(&format!("stream --verify --frames 9000 {line}"), 0);
        assert_eq!(report["frames"], 9000);
    }

    // Seven slots, which no batch divides. Frame 3 is stale.
    let file = |name| machine.0.path().join(name);
    let mut numbers = Vec::from_iter(0..50);
    numbers[3] = 2;
    machine.write_words("in", &numbers);
    fs::write(file("pool"), vec![1; 2 * 8 * 4096]).unwrap();
    let report = machine.run(
        "stream --frame-size 4 --input in --pool pool --verify --output out",
        1,
    );
    assert_eq!(
        json!([report["slots"], report["frames"], report["corrupt"]]),
        json!([7, 50, 1])
    );
    numbers.remove(3);
    assert_eq!(machine.read_words("out"), numbers);
    assert!(fs::read(file("pool")).unwrap().iter().all(|&it| it == 1));
}

#[test]
fn verify_finds_a_fault_on_the_default_way_and_keeps_it_from_the_state() {
    // Frame 3 starts with the word 6.
    let machine = Machine::with("-DVERSION=13000 -DGPUS=1 -DMAJOR=9 -DLOST=3");
    let line = "stream --kernel k.cl --frame-size 8 --frames 600 --output out";
    let outputs = |frames: &[u32]| {
        Vec::from_iter(
            frames
                .iter()
                .zip(1..)
                .flat_map(|(it, count)| [2 * it, count, 0]),
        )
    };
    let mut frames = Vec::from_iter(0..600);
    machine.run(line, 0);
    let (mut found, due) = (machine.read_words("out"), outputs(&frames));
    assert_ne!(std::mem::replace(&mut found[9], 6), 6);
    assert_eq!(found, due);

    assert_eq!(machine.run(&format!("{line} --verify"), 1)["corrupt"], 1);
    frames.remove(3);
    assert_eq!(machine.read_words("out"), outputs(&frames));
}

#[test]
fn batches_that_the_copy_engines_move_keep_their_order_among_the_others() {
    let machine = Machine::with("-DVERSION=13000 -DGPUS=1 -DMAJOR=9 -DLARGEST=1<<30");
    machine.run(
        "stream --kernel k.cl --frame-size 1M --frames 99 --output out",
        0,
    );
    let due = (0..99).flat_map(|it| [it << 18, it + 1, 0]);
    assert_eq!(machine.read_words("out"), Vec::from_iter(due));
}

#[test]
fn parameters_last_until_the_driver_has_read_them() {
    let machine = Machine::with_driver(13_000, 1, 9);
    machine.write_words("params", &[77]);
    machine.run(
        "stream --kernel k.cl --frame-size 4 --frames 2 --params params --output out",
        0,
    );
    assert_eq!(machine.read_words("out"), [0, 1, 77, 1, 2, 77]);
    machine.run(
        "stream --kernel k.cl --frame-size 4 --frames 1 --set last=78 --output out",
        0,
    );
    assert_eq!(machine.read_words("out"), [0, 1, 78]);
}

#[test]
fn set_and_status_reach_a_run_by_its_process() {
    let machine = Machine::with_driver(13_000, 1, 9);
    let line = "stream --gpu cuda --kernel k.cl --frame-size 4 --input - --output out";
    let mut run = machine.command(line);
    let mut run = run
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let (pid, began) = (run.id(), Instant::now());
    let folder = format!("/tmp/peerlane-{pid}");
    let status = format!("status --pid {pid}");
    while !machine.command(&status).output().unwrap().status.success() {
        assert!(began.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(fs::metadata(&folder).unwrap().mode() & 0o777, 0o700);
    machine.ask(&format!("set --pid {pid} last=5"), 0);
    machine.ask(&format!("set --pid {pid} last=-1"), 2);
    machine.ask(&format!("reload --pid {pid}"), 1);
    assert_eq!(
        machine.ask(&status, 0)["running"]["parameters"],
        json!({ "last": 5 })
    );

    run.stdin.take().unwrap().write_all(&[9, 0, 0, 0]).unwrap();
    assert!(run.wait().unwrap().success());
    assert_eq!(machine.read_words("out"), [9, 1, 5]);
    assert!(!Path::new(&folder).exists());
    assert!(
        machine.ask(&status, 1)["error"]
            .to_string()
            .contains("is no `peerlane stream`")
    );
}

#[test]
fn no_resident_kernel_is_launched_under_a_watchdog() {
    let machine = Machine::with("-DVERSION=13000 -DGPUS=1 -DMAJOR=9 -DWATCHDOG -DLARGEST=1<<30");
    machine.refuses("loop --kernel k.cl --frame-size 4", 1, "drives a display");
    let report = machine.run("bench --frame-size 4K --amount 1M", 0);
    let routes = |list: &str| {
        Value::from_iter(
            report[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["route"].clone()),
        )
    };
    assert_eq!(
        routes("results"),
        json!(["plain-copy", "stream", "plain-launch"])
    );
    assert_eq!(
        routes("skipped"),
        json!([
            "plain-resident",
            "plain-resident-sporadic",
            "loop",
            "loop-sporadic"
        ])
    );
}

#[test]
fn the_doctor_tells_gpudirect_rdma_from_the_attributes() {
    let report = Machine::with_driver(13_000, 2, 9).run("doctor", 0);
    let of = |gpu: usize| {
        ["address", "gpudirect_rdma", "chosen"].map(|key| report["cuda"][gpu][key].clone())
    };
    assert_eq!(json!(of(0)), json!(["0000:42:00.0", true, true]));
    assert_eq!(json!(of(1)), json!(["0000:41:00.0", false, false]));
}

#[test]
fn bad_input_is_refused_before_the_gpu_is_opened() {
    let machine = Machine::new();
    let file = |name| machine.0.path().join(name);
    fs::write(file("frames"), [7; 8]).unwrap();
    let recording = [[0; 1 << 16].as_slice(), &[1]].concat();
    fs::write(file("recording"), &recording).unwrap();
    fs::write(file("k.hsaco"), b"\x7fELF\0").unwrap();
    for (line, said) in [
        ("stream --config board.toml", "--config describes a board"),
        ("loop --kernel k.cl --route direct-push", "needs an FPGA"),
        ("bench --stopped", "--stopped"),
        ("bench --frame-size 1G", "not possible"),
        ("stream --frame-size 3", "not possible"),
        ("stream --kernel k.hsaco", "truncated"),
        ("stream --input frames", "as the input"),
        (
            "stream --input frames --frame-size 4 --output frames",
            "it is the input, which would be lost",
        ),
        ("stream --pool missing", "as the pool"),
        ("stream --pool recording", "it holds data"),
    ] {
        machine.refuses(line, 2, said);
    }
    assert_eq!(fs::read(file("frames")).unwrap(), [7; 8]);
    assert!(fs::read(file("recording")).unwrap() == recording);
}
