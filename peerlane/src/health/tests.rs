use super::State::*;
use super::*;

/// Each look is a time in milliseconds, the frames, those corrupt, and whether one is in hand.
fn states<const N: usize>(looks: [(u64, u64, u64, bool); N]) -> [State; N] {
    let start = Instant::now();
    let mut judge = Judge::new(start);
    looks.map(|(at, frames, corrupt, busy)| {
        let counts = Counts {
            frames,
            lost: 0,
            corrupt,
        };
        judge.look(counts, !busy, start + Duration::from_millis(at))
    })
}

#[test]
fn a_source_may_pause_for_any_time() {
    let looks = [
        (100, 5, 0, true),
        (1000, 5, 0, false),
        (900_000, 5, 0, false),
        (900_100, 5, 0, true),
        (900_200, 6, 0, true),
    ];
    assert_eq!(states(looks), [Flowing, Flowing, Waiting, Waiting, Flowing]);
}

#[test]
fn a_frame_that_is_held_for_a_second_is_a_stall() {
    let looks = [(100, 5, 0, true), (1100, 5, 0, true), (1200, 6, 0, true)];
    assert_eq!(states(looks), [Flowing, Stalled, Flowing]);
}

#[test]
fn so_is_a_second_of_corrupt_frames_but_not_a_pause_after_them() {
    let looks = [
        (100, 5, 0, false),
        (600, 6, 1, false),
        (1100, 7, 2, false),
        (2100, 7, 2, false),
    ];
    assert_eq!(states(looks), [Flowing, Flowing, Stalled, Waiting]);
}

#[test]
fn a_record_counts_only_while_its_writer_lives() {
    let folder = tempfile::tempdir().unwrap();
    let [path, left] = ["peerlane/running", "left"].map(|name| folder.path().join(name));
    let most = u64::MAX;
    let run = Run {
        counts_lost: true,
        counts_corrupt: true,
        pid: u32::MAX,
        kind: Kind::Stream,
        route: Route::DirectPush,
        frame_size: Size::gib(1),
        state: Unresponsive,
        frames: most,
        lost: most,
        corrupt: most,
        milliseconds: most,
        age_milliseconds: 0,
    };
    assert_eq!(record::read(&path).unwrap(), None);
    let record = Record::create(&path, &run).unwrap();
    record.write(&Run { lost: 7, ..run }).unwrap();
    let found = record::read(&path).unwrap().unwrap();
    assert_eq!((found.frames, found.lost), (most, 7));

    // As a crash leaves it.
    std::fs::hard_link(&path, &left).unwrap();
    drop(record);
    assert_eq!(record::read(&left).unwrap(), None);
    assert!(!path.exists());
}
