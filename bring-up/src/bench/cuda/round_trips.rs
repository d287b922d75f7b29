//! One frame at a time to a kernel that copies it, and back. Each is timed on the host, from before
//! its first byte is written until the last byte of the answer has been read.

use std::time::{Duration, Instant};

use gpu_cuda::Backend;
use gpu_cuda::plain::{ECHO, Echo, FRAME};
use pcie::{Mapping, Size};
use peerlane::kernel::Kernel;
use peerlane::{Error, GpuError};
use ring::handshake::{SinkHandshake, SourceHandshake};
use ring::{Cursor, EMPTY, FULL, Gpu, Header, Import, Layout, LoopSettings, RingAt};

use crate::bench::cpu::of_process as cpu_time;
use crate::bench::figures::{Lap, Latencies, Measurement};

const LIMIT: Duration = Duration::from_secs(5);
const ROUND_TRIPS: u32 = 100_000;
pub const SIZE: Size = Size(FRAME as u64);
/// The rows of the two resident kernels, for each [`Timing`].
pub const RESIDENT: [&str; 2] = ["plain-resident", "plain-resident-sporadic"];
pub const OURS: [&str; 2] = ["loop", "loop-sporadic"];

/// When the next frame is sent.
#[derive(Clone, Copy)]
pub enum Timing {
    /// At once, so it always meets a polling kernel at the same moment of its poll.
    BackToBack,
    /// After 2 to 6 µs, so it meets it at any.
    Sporadic,
}

/// `round_trip` gives the time that it took.
fn measure(
    names: [&'static str; 2],
    timing: Timing,
    mut round_trip: impl FnMut(&[u8], &mut [u8]) -> Result<Duration, Error>,
) -> Result<Measurement, Error> {
    let (mut frame, mut answer) = ([0; FRAME], [0; FRAME]);
    let mut times = vec![Duration::MAX; ROUND_TRIPS as usize];
    let lap = Lap::of(ROUND_TRIPS.into(), cpu_time, || {
        for (number, time) in (0..ROUND_TRIPS).zip(&mut times) {
            frame.as_chunks_mut().0.fill(number.to_le_bytes());
            if let Timing::Sporadic = timing {
                let pause = 2000 + (number.wrapping_mul(0x9e37_79b9) >> 20);
                let due = Instant::now() + Duration::from_nanos(pause.into());
                while Instant::now() < due {}
            }
            *time = round_trip(&frame, &mut answer)?;
            if answer != frame {
                return Err(gpu_cuda::Error::WrongAnswer(number).into());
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

pub fn launched() -> Result<Measurement, Error> {
    plain(Echo::new(None)?, ["plain-launch"; 2], Timing::BackToBack)
}

pub fn resident(timing: Timing) -> Result<Measurement, Error> {
    plain(Echo::new(Some(ROUND_TRIPS))?, RESIDENT, timing)
}

fn await_flag(ring: &Cursor, flag: u32) -> Result<(), Error> {
    let mut began = None;
    while !ring.has(flag)? {
        if began.get_or_insert_with(Instant::now).elapsed() > LIMIT {
            return Err(GpuError::Hung(LIMIT).into());
        }
    }
    Ok(())
}

/// The kernel of `loop`, with this thread as both cards.
pub fn ours(timing: Timing) -> Result<Measurement, Error> {
    let (mut gpu, length) = (
        Box::new(Backend::open()?),
        u32::try_from(FRAME).unwrap_or(0),
    );
    gpu.load(
        &Kernel::parse("echo.hsaco".as_ref(), ECHO)?,
        length,
        Some(false),
    )?;
    let layout = Layout::new(8, SIZE).ok_or(Error::NoSource)?;
    let mut ring = || {
        let memory = Mapping::anonymous(usize::try_from(layout.size().0).unwrap_or(0))
            .map_err(Error::Host)?;
        let places = [
            gpu.import(Import::Host(&memory))?,
            gpu.allocate(layout.size())?,
        ];
        let [host, vram] = places.map(|at| RingAt {
            at,
            layout,
            frame_bytes: length,
        });
        Ok::<_, Error>((Cursor::new(&memory, &memory, layout), host, vram))
    };
    let ((mut inputs, inbound, input), (mut outputs, outbound, output)) = (ring()?, ring()?);
    let resident = gpu.resident(&LoopSettings {
        source: SourceHandshake::by_flags(inbound, input),
        output,
        sinks: vec![SinkHandshake::by_flags(outbound, output)],
        safe_frame: None,
        limits: ring::Limits::NONE,
        frames: ROUND_TRIPS.into(),
        overrun: 0,
        verifies: false,
        is_attended: false,
        witness: None,
        reference: None,
    })?;
    resident.control.go(Duration::ZERO)?;
    let mut header = Header {
        sequence: 0,
        length,
    };
    measure(OURS, timing, |frame, answer| {
        await_flag(&inputs, EMPTY)?;
        let began = Instant::now();
        inputs.frame(FRAME)?.write_bytes(0, frame)?;
        inputs.publish(header)?;
        header.sequence += 1;
        await_flag(&outputs, FULL)?;
        outputs.frame(FRAME)?.read_bytes(0, answer)?;
        outputs.hand_over(EMPTY)?;
        Ok(began.elapsed())
    })
}
