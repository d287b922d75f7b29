//! Checks of programs, and of their order among copies.

use std::time::Duration;

use gpu_e9171::{Gpu, Label, Step, Test};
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
    let job = gpu.run(program).unwrap();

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

/// Prints how the kernel fails.
pub fn failure(gpu: &mut Gpu, kernel: &Kernel) {
    let loaded = load(gpu, kernel, 256, &[]);
    let program = gpu.assemble(&loaded.steps).unwrap();
    gpu.run(program).unwrap();
    println!("{}", gpu.finish(LIMIT).unwrap_err());
}
