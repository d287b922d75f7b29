//! Chains on the board: their arguments, parameters and faults.

use std::fs;

use serde_json::{Value, json};
use system_tests::Board;
use tempfile::TempDir;

use crate::{compiled, root};

pub const KERNELS: &str = "
typedef struct { float scale[2]; int4 offsets; uchar shift; } settings;

kernel void subtract(global const uint *in, constant uint *dark, global uint *out)
{
    size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[at] = in[at] - dark[get_global_id(0)];
}

kernel void accumulate(global const uint *in, global uint *sums) { sums[get_global_id(0)] += in[get_global_id(0)]; }

kernel void reverse(global const uint *in, global uint *out, local uint *row, uint gain, short offset)
{
    uint at = get_local_id(0), start = get_group_id(0) * get_local_size(0);
    row[at] = in[start + at];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[start + at] = gain * row[get_local_size(0) - 1 - at] + offset;
}

kernel void show(global int *out, settings it, constant int *table, global const settings *same, long2 pair,
                 global const peerlane_frame *frame)
{
    int all[] = { it.scale[1], it.offsets.w, it.shift, table[2], same->offsets.x, pair.y >> 32, frame->sequence };
    for (int at = 0; at < 7; at++)
        out[at] = all[at];
}

kernel void echo(global int *out, int a, float b) { out[0] = a; out[1] = b; }

kernel void spin(global const uint *in, global const peerlane_frame *frame)
{
    while (frame->sequence == 3 && *(volatile global const uint *)in) {}
}

kernel void talk(global const float *in, global int *out)
{
    printf(\"%d%% of %s: %5.2f %v2hhx %c %lu\\n\", -3, \"eight ch\", *in, (char2)(-1, 16), 'x', 1ul << 40);
}
";

/// Steps are `KERNEL GLOBAL ARGS`, with any further lines after a `;`.
pub fn chain(head: &str, steps: &[&str]) -> String {
    let step = |text: &&str| {
        let [kernel, global, rest] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{text}");
        };
        let (args, more) = rest.split_once(';').unwrap_or((rest, ""));
        format!(
            "[[step]]\nsource = 'k.cl'\nkernel = '{kernel}'\nglobal = [{global}]\nargs = [{args}]\n{more}\n"
        )
    };
    format!("{head}\n{}", String::from_iter(steps.iter().map(step)))
}

/// A folder with the kernels, a file of 20 words that count up, and this `chain.toml`.
pub fn folder(chain: impl AsRef<[u8]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.cl"), KERNELS).unwrap();
    fs::write(folder.path().join("dark.raw"), bytes(0..20)).unwrap();
    fs::write(folder.path().join("chain.toml"), chain).unwrap();
    folder
}

fn built(head: &str, steps: &[&str]) -> Vec<u8> {
    compiled(&folder(chain(head, steps)).path().join("chain.toml")).0
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&it| u32::from_le_bytes(it))
        .collect()
}

/// The camera's words count up, and a frame is 20 by 3 of them.
#[test]
fn steps_share_buffers_constants_and_state_in_a_stream_and_a_loop() {
    let head = "output_size = 268
        [parameters]
        gain = 2
        settings = { scale = [1, 2], offsets = [3, 4, 5, 6], shift = 7 }
        [buffers]
        dark = { file = 'dark.raw' }
        clean = { size = 240 }
        sums = { size = 240 }";
    let mut steps = vec!["subtract 20,3 'in', 'dark', 'clean'"];
    // More launches than a command buffer has room for at first.
    steps.extend(["accumulate 60 'clean', 'sums'"; 12]);
    steps.extend([
        "reverse 60 'sums', 'out', { local = 48 }, 'gain', -1; local = [12]",
        "show 1 { buffer = 'out', offset = 240 }, 'settings', [8, 9, 10], 'settings', [0, 0x5_0000_0000], 'frame'",
    ]);
    let script = "for it in 'stream --route bounce' stream loop 'loop --route direct-pull'; do
        peerlane $it --kernel k --frame-size 240 --frames 3 --set gain=3 'settings.scale[1]=11' --output - >>out || exit
    done";
    let run = Board::new()
        .file("k", built(head, &steps))
        .take("out")
        .run(script)
        .exits(0);

    let mut due = Vec::new();
    for last in 0..3 {
        let sum = |at: u32| {
            12 * (0..=last)
                .map(|frame| 60 * frame + at - at % 20)
                .sum::<u32>()
        };
        due.extend((0..60).map(|at| (3 * sum(at - at % 12 + 11 - at % 12)).wrapping_sub(1)));
        due.extend([11, 6, 7, 10, 3, 5, last]);
    }
    assert_eq!(words(&run.taken["out"]), due.repeat(4));
}

#[test]
fn parameters_change_by_name_in_one_frame_and_status_shows_them() {
    let kernel = built(
        "output_size = 8\n[parameters]\na = 1\nb = 1",
        &["echo 1 'out', 'a', 'b'"],
    );
    let script = r#"
        ask() { peerlane --json "$@"; echo "{\"status\": $?}"; }
        ask set a=1
        for it in stream loop; do
            peerlane $it --kernel k --frame-size 256 --output $it >/dev/null & sleep 0.5
            for value in 2 3 4; do peerlane set a=$value b=$value >/dev/null; sleep 0.01; done
            ask set a=5 c=5; ask set b=5 a=1.5
            sleep 0.2; ask status; kill $!; wait $! || exit
        done
        ask stream --kernel k --set b=1,5
        ask stream --kernel /usr/share/peerlane/kernels/filter.hsaco --set weights=1,2,3"#;
    let board = Board::new().model("camera-fps=300").file("k", kernel);
    let run = board.take("stream").take("loop").run(script).exits(0);
    let said = run.json();
    let fails = |at: usize, status: u8, cause: &str| {
        assert_eq!(said[2 * at + 1]["status"], status);
        assert!(
            said[2 * at]["error"].to_string().contains(cause),
            "{}",
            said[2 * at]
        );
    };
    fails(0, 1, "nothing to set");
    for (at, name) in [(1, "stream"), (4, "loop")] {
        fails(at, 2, "the parameter c does not exist; choose among a, b");
        fails(at + 1, 2, "the parameter a is int, and cannot be 1.5");
        assert_eq!(
            said[2 * at + 4]["running"]["parameters"],
            json!({ "a": 4, "b": 4.0 })
        );
        let mut pairs = Vec::from_iter(words(&run.taken[name]).chunks(2).map(<[u32]>::to_vec));
        pairs.dedup();
        assert_eq!(pairs, [[1, 1], [2, 2], [3, 3], [4, 4]]);
    }
    fails(7, 2, "the parameter b is float, and cannot be 2 values");
    fails(
        8,
        2,
        "the parameter weights is 9 of int, and cannot be 3 values",
    );
}

#[test]
fn a_step_that_overruns_a_buffer_is_named_and_one_that_hangs_is_given_up_on() {
    let with = |[first, second]: [u32; 2]| {
        let head =
            format!("[buffers]\nfirst = {{ size = {first} }}\nsecond = {{ size = {second} }}");
        let steps = [
            "subtract 256,1 'in', 'in', 'first'",
            "accumulate 256 'second', 'out'",
        ];
        built(&head, &steps)
    };
    let board = Board::new()
        .file("written", with([512, 1024]))
        .file("read", with([1024, 512]))
        .file(
            "hangs",
            built("", &["spin 1 'in', 'frame'", "accumulate 256 'in', 'out'"]),
        );
    let script = "for it in stream loop; do for kernel in written read; do
            peerlane --json $it --kernel $kernel --frame-size 1K --frames 3
        done; done
        peerlane --json loop --kernel hangs --frame-size 1K --deadline-microseconds 1000";
    let run = board.run(script).exits(1);
    let causes = [
        "step 1 (subtract) wrote outside \"first\", which has 512 bytes",
        "step 2 (accumulate) read outside \"second\", which has 512 bytes",
    ];
    let said = run.json();
    for (said, cause) in said.iter().zip(causes.repeat(2)) {
        assert!(said["error"].as_str().unwrap().starts_with(cause), "{said}");
        assert_eq!(said["frames"], 0);
    }
    assert_eq!(
        [&said[4]["frames"], &said[4]["safe_frame"]],
        [&Value::from(3), &true.into()]
    );
    let last = run.report["output_runs"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .clone();
    let [before, safe] = ["before_last_ns", "last_ns"].map(|key| last[key].as_u64().unwrap());
    assert!(safe - before < 2_000_000, "{last}");
}

#[test]
fn printf_goes_to_standard_error_and_its_losses_are_told() {
    let board = Board::new()
        .file("once", built("", &["talk 1 'in', 'out'"]))
        .file("flood", built("", &["talk 1100 'in', 'out'"]))
        .file("in", [1.5_f32, -2.25].map(f32::to_le_bytes).concat());
    let script = "for it in stream loop; do peerlane $it --kernel once --input in --frame-size 4 2>&1 >/dev/null; done
        peerlane stream --kernel flood --input in --frame-size 8 2>&1 | grep -c 'eight\\|1024 calls'";
    let run = board.run(script).exits(0);
    let line = |number| format!("-3% of eight ch: {number} ff,10 x 1099511627776\n");
    assert_eq!(
        run.stdout,
        (line(" 1.50") + &line("-2.25")).repeat(2) + "77\n"
    );
}

#[test]
fn a_stored_chain_still_runs() {
    let stored = root().join("peerlane/tests/fixtures/format-1/chain.hsaco");
    let script =
        "peerlane stream --kernel chain.hsaco --frame-size 80 --frames 2 --set gain=3 --output out";
    let run = Board::new().copy(stored).take("out").run(script).exits(0);
    assert_eq!(words(&run.taken["out"]), [[1; 20], [61; 20]].concat());
}
