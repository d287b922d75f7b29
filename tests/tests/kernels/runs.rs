//! What a run keeps a kernel from, and keeps from a kernel.

use std::collections::BTreeSet;

use system_tests::{Board, Run};

use crate::{kernel_of, source_with};

const ROUTES: [&str; 3] = ["bounce", "direct-pull", "direct-push"];
const FRAMES: u32 = 20;
/// Of each frame.
const WORDS: u32 = 512;

/// A kernel of so many `items`, with 32 words of parameters and of state.
fn kernel(items: u32, body: &str) -> Vec<u8> {
    let source = source_with(&format!("uint i = get_global_id(0); {body}"))
        .replace(".input_bytes_per_item = 4", &format!(".items = {items}"))
        .replace("void *", "uint *");
    let declared = "typedef struct { uint words[32]; } block;
        PEERLANE_PARAMETERS(block, { 0 }); PEERLANE_STATE(block);";
    kernel_of(&format!("{declared}\n{source}"))
}

fn frames(count: u32, word: impl Fn(u32, u32) -> u32) -> Vec<u8> {
    let words = (0..count * WORDS).map(|at| word(at / WORDS, at % WORDS));
    words.flat_map(u32::to_le_bytes).collect()
}

/// Runs each command, whatever its status. Each must save what the file `due` holds, if there is one.
fn run(board: Board, commands: &[String]) -> Run {
    let line = |command| {
        format!(
            "peerlane --json {command} --frame-size {} --frames {FRAMES} --output out
             [ ! -e due ] || cmp out due || exit; rm -f out\n",
            4 * WORDS
        )
    };
    let run = board.run(&String::from_iter(commands.iter().map(line)));
    assert_eq!(run.json().len(), commands.len());
    run.exits(0)
}

fn streams(options: &str) -> [String; 3] {
    ROUTES.map(|route| format!("stream --route {route} {options}"))
}

#[test]
fn exactly_the_items_that_were_asked_for_run() {
    let body = "out[i] = get_global_size(0) << 8 | get_num_groups(0);";
    let due = frames(FRAMES, |_, at| if at < 300 { 300 << 8 | 2 } else { 0 });
    let board = Board::new().file("k", kernel(300, body)).file("due", due);
    run(
        board,
        &["stream", "loop"].map(|it| format!("{it} --kernel k")),
    );
}

#[test]
fn work_groups_run_in_an_order_that_changes_with_the_frame_and_the_seed() {
    let body = "if (get_local_id(0) == 0) out[get_group_id(0)] = atomic_inc(state) % 6;";
    let [first, second] = ["group-seed=1", "group-seed=2"].map(|seed| {
        let board = Board::new().file("k", kernel(6 * 256, body)).model(seed);
        let command = "peerlane stream --kernel k --frame-size 24 --frames 8 --output out";
        let run = board.take("out").run(command).exits(0);
        Vec::from_iter(run.taken["out"].iter().copied().step_by(4))
    });
    assert_ne!(first, second);
    let orders = BTreeSet::from_iter(first.chunks(6));
    assert!(orders.len() > 3, "{orders:?}");
    assert!(orders.iter().all(|it| BTreeSet::from_iter(*it).len() == 6));
}

#[test]
fn what_a_kernel_does_not_write_is_zero() {
    let body = "if (i % 7 == (uint)frame->sequence % 7) out[i] = 1;";
    let due = frames(FRAMES, |number, at| (at % 7 == number % 7).into());
    let board = Board::new().file("k", kernel(WORDS, body)).file("due", due);
    run(
        board,
        &[&streams("--kernel k")[..], &["loop --kernel k".into()]].concat(),
    );
}

#[test]
fn a_frame_that_fails_verification_does_not_reach_the_state() {
    let body = "out[i] = state[0] + 1; barrier(0); state[0] = out[0];";
    let reference = frames(FRAMES, |number, at| match (number, at) {
        (3 | 4 | 19, 77) => 0,
        _ => number * WORDS + at,
    });
    let due = frames(
        FRAMES - 3,
        |number, at| if at < 256 { number + 1 } else { 0 },
    );
    let board = Board::new().file("k", kernel(256, body)).file("due", due);
    let board = board.file("reference", reference);
    for said in run(board, &streams("--kernel k --verify=reference")).json() {
        assert_eq!([&said["frames"], &said["corrupt"]], [FRAMES, 3]);
    }
}

#[test]
fn one_word_past_any_buffer_is_a_page_fault() {
    let (mut board, mut commands) = (Board::new(), Vec::new());
    for (name, stray) in [
        ("output", "out[512] = 1"),
        ("input", "*out = in[512]"),
        ("far", "out[1 << 20] = 1"),
        ("state", "state[32] = 1"),
        ("parameters", "*out = parameters[32]"),
    ] {
        board = board.file(
            name,
            kernel(1, &format!("if (frame->sequence == 3) {stray};")),
        );
        commands.extend(["stream", "loop"].map(|it| format!("{it} --kernel {name}")));
    }
    commands.extend(streams("--kernel output"));
    for said in run(board, &commands).json() {
        let error = said["error"].as_str().unwrap_or_default();
        assert!(error.contains("GPU page fault"), "{said}");
        assert!(said["frames"].as_u64().unwrap() <= 3, "{said}");
        assert_eq!(said["safe_frame"], true, "{said}");
    }
}

#[test]
fn a_code_of_zero_takes_back_no_fault() {
    let body = "if (i == 0) peerlane_fault(frame, 7); if (i == 256) peerlane_fault(frame, *state);";
    let board = Board::new().file("k", kernel(257, body));
    let said = &run(board, &["stream --kernel k".into()]).json()[0];
    assert!(said["error"].to_string().contains("fault 0x7 on frame 0"));
}
