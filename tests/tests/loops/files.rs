//! `--input` and `--output`, which `stream` and `loop` share.

use crate::*;

/// The counter's first frames.
pub fn counter(frames: u32) -> Vec<u8> {
    (0..frames * WORDS).flat_map(u32::to_le_bytes).collect()
}

/// What `probe.cl` makes of them.
pub fn probed(frames: u32) -> Vec<u8> {
    let words = (0..frames).flat_map(|number| probe_output(number, 0, 0));
    words.flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_recording_needs_no_fpga_and_gives_the_same_bytes_either_way() {
    let late = edited(BOARD, "[fpga]", "[fpga]\nloaded_late = true");
    let board = board().config(&late).model("fpga=absent");
    let script = "
        for how in stream loop; do
            $how mm --input in --output file --verify; cmp file due || exit
            cat in | $how mm --input - --output piped; cmp piped due || exit
            $how mm --input - --output paced --frame-rate 200 <in; cmp paced due || exit
            $how mm --input in --frames 50 --verify=in
        done
        peerlane --json stream --input in --frame-size 512 --frames 160 --output copy; ended
        cat in in in in | cmp copy || exit
        peerlane --json stream --frames 1; ended";
    let board = board.file("in", counter(20)).file("due", probed(20));
    let ([said @ .., copied, from_fpga], _) = runs::<10>(board, script);
    for [file, piped, paced, repeated] in said.as_chunks().0 {
        for it in [file, piped, paced] {
            it.is_clean_on("bounce", 20);
        }
        assert!(paced.json["seconds"].as_f64() >= Some(0.095), "{paced:?}");
        repeated.is_clean_on("bounce", 50);
    }
    copied.is_clean_on("bounce", 160);
    from_fpga.fails(1, "no FPGA answers");
}

#[test]
fn a_recording_reaches_no_card_and_takes_nothing_from_their_tables() {
    let hasty = edited(VISION, "overrun = \"wait\"", "overrun = \"skip\"");
    let direct = edited(BOARD, "\"auto\"", "\"direct-push\"");
    let board = with_design(vision_board(), "mm", MM).file("in", counter(20));
    let board = board
        .file("hasty.toml", hasty)
        .file("direct.toml", direct + MM);
    let script = "stream direct --input in; loop direct --input in; loop hasty --input in";
    let (said, run) = runs::<3>(board, script);
    for it in said {
        it.is_clean_on("bounce", 20);
    }
    assert_eq!(judged_by("output", &run), [0, 0]);
    assert_eq!(judged_by("output_card", &run), [0, 0]);
}

#[test]
fn a_broken_input_is_named_with_both_sizes_and_costs_no_whole_frame() {
    let script = "
        : >empty; head -c 2500 in >cut
        for how in stream loop; do
            cp in old
            $how mm --input empty --output old
            $how mm --input cut --output old
            $how mm --input - --output old <empty; cmp old in || exit
            $how mm --input - --output old <cut; head -c 2048 due | cmp old || exit
            $how mm --input - --output in <in
            $how mm --input /tmp
            $how mm --input - --frames 2 <cut
        done";
    let board = board().file("in", counter(3)).file("due", probed(3));
    let (said, _) = runs::<14>(board, script);
    let sizes = |held| format!("holds {held}, which is not one or more whole frames of 1 KiB");
    for [empty, cut, no_bytes, some_bytes, same, folder, enough] in said.as_chunks().0 {
        empty.fails(2, &sizes("0 bytes"));
        cut.fails(2, &sizes("2500 bytes"));
        no_bytes.fails(1, &sizes("0 bytes"));
        some_bytes.fails(1, &sizes("2500 bytes"));
        assert_eq!(some_bytes.counts(), [2, 0, 0]);
        enough.is_clean_on("bounce", 2);
        same.fails(2, "it is the input, which would be lost");
        folder.fails(2, "not a regular file");
    }
}

#[test]
fn a_full_disk_ends_the_run_and_leaves_only_whole_frames() {
    let script = "
        mkdir small; mount -t tmpfs -o size=16k none small
        for how in stream loop; do
            $how mm --kernel $K/filter.hsaco --frame-size 3000 --output small/out
            echo size $(stat -c %s small/out); rm small/out
        done
        loop mm --frames 5";
    let ([stream, looped, after], run) = runs(board(), script);
    for it in [stream, looped] {
        it.fails(1, "cannot write small/out: No space left");
    }
    assert_eq!(noted(&run, "size"), [15_000; 2]);
    after.is_clean_on("direct-push", 5);
}

#[test]
fn standard_output_gets_the_frames_and_nothing_else() {
    let script = "
        mkdir small; mount -t tmpfs -o size=16k none small
        for how in stream loop; do
            it=\"peerlane $how --config mm.toml --kernel probe.hsaco --frame-size 1K --input in\"
            $it --output - 2>said >out; cmp out due && grep -q '20 frames' said || exit
            $it --output /proc/self/fd/1 --json 2>said | cmp - due && grep -q '\"frames\":20' said || exit
            $it --output out 2>said >>out; cat due due | cmp - out || exit
            $it --output - >both 2>&1; [ $? = 2 ] && grep -q 'standard error goes there too' both || exit
            $it --output - 2>said >>in; [ $? = 2 ] && cmp in kept || exit
            echo old >small/out
            peerlane $how --kernel $K/filter.hsaco --input zeroes --frame-size 3000 --output - 2>said >>small/out
            echo size $(stat -c %s small/out)
        done
        [ ! -e ./- ]";
    let board = board().file("in", counter(20)).file("kept", counter(20));
    let board = board.file("due", probed(20)).file("zeroes", [0; 30_000]);
    let ([], run) = runs(board, script);
    assert_eq!(noted(&run, "size"), [15_004; 2]);
}

#[test]
fn a_silent_pipe_holds_up_neither_a_signal_nor_an_old_recording() {
    let script = "
        mkfifo pipe; cp in old
        for how in stream loop; do
            (run $how mm --input pipe --output old) & sleep 3
            peerlane --json status | grep -q '\"state\":\"waiting\"' || exit
            kill $!; wait $!; ended; cmp old in || exit
        done";
    let (said, _) = runs::<2>(board().file("in", counter(3)), script);
    for it in said {
        it.is_clean_on("bounce", 0);
    }
}

#[test]
fn a_stalled_reader_holds_up_a_recording_but_neither_its_end_nor_a_sink() {
    let script = "
        mkfifo pipe
        for how in stream loop; do
            { sleep 8; cat; } <pipe >late & $how mm --input in --output pipe; wait; cmp late due || exit
            exec 5<>pipe
            (run $how mm --input in --output pipe) & sleep 1; kill $!
            began=$(date +%s); wait $!; ended; echo took $(($(date +%s) - began))
            exec 5>&-
            (run $how mm --output pipe) & sleep 1; kill $!; wait $!; echo unopened $?
        done
        exec 5<>pipe; stream mm --output pipe";
    let board = board().file("in", counter(200)).file("due", probed(200));
    let ([said @ .., with_sink], run) = runs::<5>(board, script);
    for [late, stopped] in said.as_chunks().0 {
        late.is_clean_on("bounce", 200);
        stopped.fails(1, "its reader took nothing for 5s");
    }
    with_sink.fails(1, "its reader took nothing for 5s");
    assert!(noted(&run, "took").iter().all(|&it| it <= 6));
    assert_eq!(noted(&run, "unopened"), [143; 2]);
}

#[test]
fn a_kernel_that_faults_or_hangs_on_a_recording_ends_the_run() {
    let script = "
        for how in stream loop; do
            $how mm --input in --params fault --output out; echo size $(stat -c %s out)
            $how mm --input in --params hang
            $how mm --input in
        done";
    let board = board().file("in", counter(20));
    let board = board.file("fault", parameters(6, 0, 0));
    let (said, run) = runs::<6>(board.file("hang", parameters(0, 6, 0)), script);
    for [fault, hang, after] in said.as_chunks().0 {
        fault.fails(1, "on frame 5");
        hang.fails(1, "so the GPU was reset");
        after.is_clean_on("bounce", 20);
    }
    assert_eq!(noted(&run, "size"), [5 << 10; 2]);
}

#[test]
fn a_kernel_and_a_recording_of_format_1_give_what_they_gave() {
    let stored = |name| root().join("peerlane/tests/fixtures/format-1").join(name);
    let board = board()
        .copy(stored("filter.hsaco"))
        .copy(stored("camera.raw"));
    let script = "
        for how in stream loop; do
            $how mm --kernel filter.hsaco --input camera.raw --verify --output out
            cmp out blurred.raw || exit
        done";
    for it in runs::<2>(board.copy(stored("blurred.raw")), script).0 {
        it.is_clean_on("bounce", 3);
    }
}
