//! Checks of programs, and of their order among copies.

use std::time::Duration;

use gpu_e9171::{Command, Gpu, Label, Step, Test};
use pcie::{Le32, Le64, Size};
use peerlane::kernel::Kernel;

use crate::{LIMIT, load};

const PAUSE: Duration = Duration::from_millis(50);

/// Every test on both halves of a double word, then a loop and a wait that the CPU ends.
pub fn jumps(gpu: &mut Gpu) {
    let (buffer, words) = gpu.allocate_shared(Size::kib(4)).unwrap();
    let [spin, wait, copied, start, end, first_result] = [8, 12, 16, 24, 32, 64];
    words.store(0, Le32::new(0x8000_0012)).unwrap();
    words.store(4, Le32::new(0x34)).unwrap();
    let cases = [
        (0, Test::Equal(0x8000_0012), true),
        (4, Test::Equal(0x8000_0012), false),
        (4, Test::NotEqual(0x34), false),
        (0, Test::NotEqual(0x34), true),
        (0, Test::AtLeast(1), true),
        (4, Test::AtLeast(0x34), true),
        (4, Test::AtLeast(0x35), false),
        (
            4,
            Test::Masked {
                mask: 0xf0,
                value: 0x30,
            },
            true,
        ),
        (
            0,
            Test::NotMasked {
                mask: 0xf,
                value: 2,
            },
            false,
        ),
    ];
    let at = |offset: usize| buffer.at(offset as u64);
    let mut steps = vec![Step::Timestamp { at: at(start) }];
    for (index, (offset, test, _)) in (0..).zip(cases) {
        let (taken, done) = (Label(2 * index), Label(2 * index + 1));
        let result = |value| Step::Write {
            at: at(first_result + 4 * index as usize),
            value,
        };
        steps.extend([
            Step::JumpIf {
                at: at(offset),
                test,
                to: taken,
            },
            result(1),
            Step::Jump(done),
        ]);
        steps.extend([Step::Label(taken), result(2), Step::Label(done)]);
    }
    let again = Label(100);
    steps.extend([
        Step::Label(again),
        Step::Copy {
            from: at(spin),
            to: at(copied),
            len: 4,
        },
        Step::JumpIf {
            at: at(spin),
            test: Test::NotEqual(7),
            to: again,
        },
        Step::Wait {
            at: at(wait),
            until: Test::AtLeast(5),
        },
        Step::Timestamp { at: at(end) },
    ]);
    let program = gpu.assemble(&steps).unwrap();
    let job = gpu.run(program, None).unwrap();

    let word = |offset| words.load::<Le32>(offset).unwrap().get();
    for (offset, value) in [(spin, 6), (spin, 7), (wait, 4), (wait, 5)] {
        assert!(
            !gpu.wait(job, PAUSE).unwrap(),
            "ended before {offset} was {value}"
        );
        assert!(value != 7 || word(copied) == 6);
        words.store(offset, Le32::new(value)).unwrap();
    }
    assert!(gpu.wait(job, LIMIT).unwrap());
    for (index, (_, test, holds)) in cases.iter().enumerate() {
        assert_eq!(
            word(first_result + 4 * index),
            1 + u32::from(*holds),
            "{test:?}"
        );
    }
    let [start, end] = [start, end].map(|offset| words.load::<Le64>(offset).unwrap().get());
    let elapsed = Duration::from_micros((end - start) * 1_000_000 / gpu.clock_hz().unwrap());
    assert!((3 * PAUSE..5 * PAUSE).contains(&elapsed), "{elapsed:?}");
}

/// Copies in, runs the filter and copies out, all queued at once. A plain grey image stays as it is.
pub fn order(gpu: &mut Gpu, filter: &Kernel) {
    const BYTES: u32 = 64 << 10;
    let len = u64::from(BYTES);
    let loaded = load(gpu, filter, BYTES, filter.default_parameters());
    let program = gpu.assemble(&loaded.steps).unwrap();
    let frames = [0x11, 0x80, 0xfe].map(|grey| {
        let (buffer, mapping) = gpu.allocate_shared(Size(2 * len)).unwrap();
        mapping.write_bytes(0, &vec![grey; BYTES as usize]).unwrap();
        (grey, buffer, mapping)
    });
    let jobs = frames.each_ref().map(|(_, buffer, _)| {
        let copy_in = Command::Copy {
            from: buffer.at(0),
            to: loaded.input.at(0),
            len,
        };
        let copy_out = Command::Copy {
            from: loaded.output.at(0),
            to: buffer.at(len),
            len,
        };
        let arrived = gpu.submit(&[copy_in]).unwrap();
        let computed = gpu.run(program, Some(arrived)).unwrap();
        gpu.submit_after(&[copy_out], computed).unwrap()
    });
    for (job, (grey, _, mapping)) in jobs.into_iter().zip(frames) {
        assert!(gpu.wait(job, LIMIT).unwrap());
        let mut result = vec![0; BYTES as usize];
        mapping.read_bytes(BYTES as usize, &mut result).unwrap();
        assert!(result.iter().all(|&byte| byte == grey), "frame {grey:#x}");
    }
}

/// Prints how a copy behind the kernel fails.
pub fn failure(gpu: &mut Gpu, kernel: &Kernel) {
    let loaded = load(gpu, kernel, 256, &[]);
    let program = gpu.assemble(&loaded.steps).unwrap();
    let job = gpu.run(program, None).unwrap();
    let result = gpu.submit_after(&[], job).and_then(|_| gpu.finish(LIMIT));
    println!("{}", result.unwrap_err());
}
