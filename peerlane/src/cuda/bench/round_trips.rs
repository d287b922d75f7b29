//! One frame at a time to a kernel that copies it, and back. Each is timed on the host, from before
//! its first byte is written until the last byte of the answer has been read.

use std::path::Path;
use std::time::{Duration, Instant};

use gpu_cuda::plain::{ECHO, Echo, FRAME};
use gpu_cuda::{Gpu, Resident, Settings, Source};
use pcie::Size;
use ring::{EMPTY, FULL, Header};

use super::cpu_time;
use crate::bench::{Lap, Latencies, Measurement};
use crate::cuda::card::Cursor;
use crate::cuda::looping::SLOTS;
use crate::cuda::pool::Pool;
use crate::cuda::source::{Producer, count};
use crate::cuda::{FRAME_LIMIT, GpuError, load};
use crate::stream::Error;
use crate::stream::loaded::length;

const TRIPS: u32 = 100_000;
const SIZE: Size = Size(FRAME as u64);

/// When the next frame is sent.
#[derive(Clone, Copy)]
pub enum Timing {
    /// At once, so it always meets a polling kernel at the same moment of its poll.
    BackToBack,
    /// After 2 to 6 µs, so it meets it at any.
    Sporadic,
}

/// `trip` gives the time that it took.
fn measure(
    names: [&'static str; 2],
    timing: Timing,
    mut trip: impl FnMut(&[u8], &mut [u8]) -> Result<Duration, Error>,
) -> Result<Measurement, Error> {
    let (mut frame, mut answer) = ([0; FRAME], [0; FRAME]);
    let mut times = vec![Duration::MAX; TRIPS as usize];
    let lap = Lap::of(TRIPS.into(), cpu_time, || {
        for (number, time) in (0..TRIPS).zip(&mut times) {
            count(number.into(), &mut frame);
            if let Timing::Sporadic = timing {
                let pause = 2000 + (number.wrapping_mul(0x9e37_79b9) >> 20);
                let due = Instant::now() + Duration::from_nanos(pause.into());
                while Instant::now() < due {}
            }
            *time = trip(&frame, &mut answer)?;
            if answer != frame {
                return Err(GpuError::WrongAnswer(number).into());
            }
        }
        Ok(())
    })?;
    Ok(lap.measurement(names[timing as usize], SIZE, Latencies::of(times)))
}

fn plain(mut echo: Echo, names: [&'static str; 2], timing: Timing) -> Result<Measurement, Error> {
    measure(names, timing, |frame, answer| {
        let began = Instant::now();
        echo.round_trip(frame, answer)?;
        Ok(began.elapsed())
    })
}

pub fn launched(gpu: &Gpu) -> Result<Measurement, Error> {
    plain(
        Echo::new(gpu, None)?,
        ["plain-launch"; 2],
        Timing::BackToBack,
    )
}

pub fn resident(gpu: &Gpu, timing: Timing) -> Result<Measurement, Error> {
    let names = ["plain-resident", "plain-resident-sporadic"];
    plain(Echo::new(gpu, Some(TRIPS))?, names, timing)
}

fn await_flag(ring: &Cursor, flag: u32) -> Result<(), Error> {
    let mut began = None;
    while !ring.has(flag)? {
        if began.get_or_insert_with(Instant::now).elapsed() > FRAME_LIMIT {
            return Err(GpuError::Hung(FRAME_LIMIT).into());
        }
    }
    Ok(())
}

/// The kernel of `loop`, with this thread as both cards.
pub fn ours(gpu: &Gpu, timing: Timing) -> Result<Measurement, Error> {
    let name = "echo.cl";
    let source = Source {
        name: name.into(),
        folder: ".".into(),
        text: ECHO.into(),
    };
    let kernel = load(gpu, Path::new(name), source, length(SIZE), false)?;
    let pool = Pool::new(gpu, None, SIZE, SLOTS, true)?;
    let (layout, rings) = (pool.layout, pool.both());
    let [inputs, outputs] = rings.map(|ring| Cursor::new(ring.memory(), layout));
    let (mut inputs, mut outputs) = (inputs?, outputs?);
    let settings = Settings {
        layout,
        rings,
        frames: Some(TRIPS.into()),
        overrun: 0,
        reference: &[],
        parameters: &[],
    };
    let resident = Resident::launch(gpu, &kernel, &settings)?;
    resident.control.go()?;

    let mut header = Header {
        sequence: 0,
        length: length(SIZE),
    };
    measure(["loop", "loop-sporadic"], timing, |frame, answer| {
        await_flag(&inputs, EMPTY)?;
        let began = Instant::now();
        Producer::put(&mut inputs, header, frame)?;
        header.sequence += 1;
        await_flag(&outputs, FULL)?;
        outputs.frame(FRAME)?.read_bytes(0, answer)?;
        outputs.hand_over(EMPTY)?;
        Ok(began.elapsed())
    })
}
