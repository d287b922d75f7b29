//! Takes results through the Rust library on the virtual board. It ends at the first fault.
#![allow(clippy::panic, clippy::unwrap_used, reason = "it reports by panicking")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use peerlane::stream::Misuse;
use peerlane::{Board, Counts, Error, Expected, Frame, LiveStream, Route, Size};

const WAIT: Duration = Duration::from_secs(5);
/// Longer than the source or a kernel may keep us waiting, and than a sink waits by default.
const ABSENCE: Duration = Duration::from_secs(6);
const FILTER: &str = "/usr/share/peerlane/kernels/filter.hsaco";
const WORDS: u32 = 300;
/// More than a ring has slots.
const FRAMES: u64 = 12;
const DESIGN_BAR: u8 = 2;
const SCRATCH: u64 = 0xff_f004;
const OUTPUT_ENABLE: u64 = 0xff_f050;
const OUTPUT_COUNT: u64 = 0xff_f068;

fn main() {
    for (design, route) in [
        ("mm", Route::Bounce),
        ("mm", Route::DirectPull),
        ("mm", Route::DirectPush),
        ("st", Route::Bounce),
        ("st", Route::DirectPush),
        ("no-sink", Route::DirectPull),
        ("no-sink", Route::DirectPush),
    ] {
        println!("{design} on {route}");
        let mut board = board(design, route);
        gives_every_frame(&board, 0);
        board.load_kernel(FILTER).unwrap();
        gives_every_frame(&board, 1);
    }
    a_program_that_stays_away_has_its_sink_stopped();
    a_frame_in_hand_holds_still();
    the_sink_gets_a_frame_when_it_is_released();
    registers_serve_another_thread();
    a_kernel_fault_follows_the_good_frames();
    skipped_results_still_reach_the_sink();
    a_corrupt_frame_is_held_back();
}

fn board(design: &str, route: Route) -> Board {
    let mut board = Board::open_with(format!("{design}.toml")).unwrap();
    board.set_route(route);
    board.set_frame_size(Size(4 * u64::from(WORDS)));
    board.set_frame_limit(Some(FRAMES));
    board
}

/// Has the filter divide each byte by two to this power, or with a `width` of 0 report a fault.
fn set_filter(stream: &LiveStream, width: u32, shift: u32) {
    let words = [width, 0, 0, 0, 0, 1, 0, 0, 0, 0, shift];
    let bytes = words.map(u32::to_le_bytes).concat();
    stream.parameters().unwrap().set(&bytes).unwrap();
}

fn check(frame: &Frame, sequence: u64, shift: u32) {
    let first = u32::try_from(sequence).unwrap() * WORDS;
    let counter = (first..first + WORDS).flat_map(u32::to_le_bytes);
    let expected = Vec::from_iter(counter.map(|byte| byte.div_ceil(1 << shift)));
    assert_eq!((frame.sequence(), frame.bytes()), (sequence, &*expected));
}

fn next(stream: &mut LiveStream) -> Frame<'_> {
    stream.next(WAIT).unwrap().unwrap()
}

fn stops_cleanly(stream: LiveStream) -> u64 {
    let report = stream.stop();
    assert!(report.is_clean(), "{report:?}");
    report.counts.frames
}

fn gives_every_frame(board: &Board, shift: u32) {
    let mut stream = board.arm().unwrap();
    thread::sleep(ABSENCE);
    match shift {
        0 => assert!(stream.parameters().is_err()),
        _ => set_filter(&stream, 20, shift),
    }
    for sequence in 0..FRAMES {
        let frame = next(&mut stream);
        if sequence == 1 {
            thread::sleep(ABSENCE);
        }
        check(&frame, sequence, shift);
    }
    assert!(stream.next(WAIT).unwrap().is_none());
    assert!(stream.next(WAIT).unwrap().is_none());
    assert_eq!(stops_cleanly(stream), FRAMES);
}

fn a_program_that_stays_away_has_its_sink_stopped() {
    let mut stream = Board::open().unwrap().start().unwrap();
    let registers = stream.registers(DESIGN_BAR).unwrap();
    next(&mut stream);
    assert_eq!(registers.read(OUTPUT_ENABLE).unwrap(), 1);
    thread::sleep(ABSENCE);
    assert_eq!(registers.read(OUTPUT_ENABLE).unwrap(), 0);
    assert!(matches!(stream.next(WAIT), Err(Error::Stalled(_))));
}

fn a_frame_in_hand_holds_still() {
    let mut board = board("mm", Route::Bounce);
    board.set_frame_limit(None);
    let mut stream = board.start().unwrap();
    for sequence in 0..2 * FRAMES {
        let frame = next(&mut stream);
        thread::sleep(Duration::from_millis(2));
        check(&frame, sequence, 0);
        #[allow(clippy::forget_non_drop, reason = "nothing may depend on its drop")]
        std::mem::forget(frame);
    }
    // With frames under way, and again before any has come.
    assert!(stops_cleanly(stream) >= 2 * FRAMES);
    assert_eq!(stops_cleanly(board.arm().unwrap()), 0);
    let mut dropped = board.start().unwrap();
    assert!(matches!(
        dropped.next(Duration::ZERO),
        Err(Error::Timeout(_))
    ));
    check(&next(&mut dropped), 0, 0);
}

fn the_sink_gets_a_frame_when_it_is_released() {
    let mut stream = board("st", Route::Bounce).start().unwrap();
    let registers = stream.registers(DESIGN_BAR).unwrap();
    let shown = || {
        thread::sleep(Duration::from_millis(2));
        registers.read(OUTPUT_COUNT).unwrap()
    };
    next(&mut stream);
    assert_eq!(shown(), 0);
    stream.release().unwrap();
    assert_eq!((stream.frame().is_none(), shown()), (true, 1));
    stops_cleanly(stream);
}

fn registers_serve_another_thread() {
    let board = board("mm", Route::DirectPull);
    let mut stream = board.arm().unwrap();
    let registers = stream.registers(DESIGN_BAR).unwrap();
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let values = (1..).take_while(|_| !is_over.load(Ordering::Relaxed));
            let echo = |&value: &u32| {
                registers.write(SCRATCH, value).unwrap();
                thread::sleep(Duration::from_micros(20));
                assert_eq!(registers.read(SCRATCH).unwrap(), value);
            };
            values.inspect(echo).count()
        });
        for sequence in 0..FRAMES {
            check(&next(&mut stream), sequence, 0);
            thread::sleep(Duration::from_micros(100));
        }
        is_over.store(true, Ordering::Relaxed);
        assert!(writer.join().unwrap() > 2);
    });
    stops_cleanly(stream);
    // The handle neither works any more, nor keeps the FPGA from the next stream.
    let again = board.start().unwrap();
    let stale = registers.read(SCRATCH);
    assert!(matches!(stale, Err(Error::Misuse(Misuse::Stopped))));
    stops_cleanly(again);
}

fn a_kernel_fault_follows_the_good_frames() {
    let mut board = board("mm", Route::DirectPush);
    board.load_kernel(FILTER).unwrap();
    board.set_frame_limit(None);
    let mut stream = board.start().unwrap();
    set_filter(&stream, 20, 1);
    next(&mut stream);
    set_filter(&stream, 0, 1);
    let mut taken = 1;
    let error = loop {
        match stream.next(WAIT) {
            Ok(frame) => check(&frame.unwrap(), taken, 1),
            Err(error) => break error,
        }
        taken += 1;
    };
    assert!(
        matches!(error, Error::Gpu(peerlane::GpuError::KernelFault { sequence, .. }) if sequence == taken)
    );
    let said = error.to_string();
    assert_eq!(stream.next(WAIT).unwrap_err().to_string(), said);
    assert_eq!(stream.stop().failure.unwrap().to_string(), said);
}

fn skipped_results_still_reach_the_sink() {
    let mut board = board("mm", Route::DirectPush);
    board.set_results(false);
    let mut stream = board.start().unwrap();
    let registers = stream.registers(DESIGN_BAR).unwrap();
    assert!(stream.next(Duration::MAX).unwrap().is_none());
    assert_eq!(u64::from(registers.read(OUTPUT_COUNT).unwrap()), FRAMES);
    assert_eq!(stops_cleanly(stream), FRAMES);
}

fn a_corrupt_frame_is_held_back() {
    let words = (0..12 * WORDS).map(|word| word + u32::from(word == 3 * WORDS));
    let reference = Vec::from_iter(words.flat_map(u32::to_le_bytes));
    std::fs::write("reference.raw", reference).unwrap();
    let mut board = board("mm", Route::Bounce);
    board.set_verify(Some(Expected::File("reference.raw".into())));
    let mut stream = board.start().unwrap();
    for sequence in (0..FRAMES).filter(|&sequence| sequence != 3) {
        check(&next(&mut stream), sequence, 0);
    }
    let (frames, lost, corrupt) = (FRAMES, 0, 1);
    assert_eq!(
        stream.stop().counts,
        Counts {
            frames,
            lost,
            corrupt
        }
    );
}
