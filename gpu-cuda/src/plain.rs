//! What plain CUDA does, to measure against.

use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use pcie::{GpuAddr, Le32};

use crate::driver::{Function, Stream};
use crate::{Error, Gpu, Pinned, nvrtc};

/// The bytes of a round trip.
pub const FRAME: usize = 64;
/// The work of [`Echo`] as a Peerlane kernel, for the other side of the comparison.
pub const ECHO: &str = include_str!("echo.cl");

const LIMIT: Duration = Duration::from_secs(5);
const THREADS: u32 = 16;
/// The fields of `job`, each in a page of its own.
const PLACES: [usize; 4] = [0, 0x1000, 0x2000, 0x3000];

/// One `cudaMemcpyAsync` for each frame, from pinned memory.
pub struct Copies {
    gpu: Gpu,
    stream: Stream,
    from: Pinned,
    to: GpuAddr,
}

impl Copies {
    /// With as much VRAM as `from` is long.
    pub fn new(gpu: &Gpu, from: Pinned) -> Result<Self, Error> {
        Ok(Self {
            gpu: gpu.clone(),
            stream: gpu.stream()?,
            to: gpu.allocate(from.memory().len())?,
            from,
        })
    }

    /// Queues a copy to the same offset in VRAM.
    pub fn queue(&self, offset: usize, len: usize) -> Result<(), Error> {
        let to = GpuAddr(self.to.0 + offset as u64);
        self.gpu.upload(self.stream, (&self.from, offset), to, len)
    }

    /// Spins until all have arrived.
    pub fn wait(&self) -> Result<(), Error> {
        self.gpu.wait(self.stream, LIMIT)
    }
}

pub(crate) fn compile(capability: (i32, i32)) -> Result<Vec<u8>, Error> {
    Ok(nvrtc::compile(include_str!("plain.cu"), &[], capability, &[])?.code)
}

/// A kernel that copies a frame in pinned memory, and then sets a word there.
pub struct Echo {
    gpu: Gpu,
    stream: Stream,
    memory: Pinned,
    for_each_frame: Option<Function>,
    number: u32,
}

impl Echo {
    /// One that stays for `resident` frames, or else is launched for each.
    pub fn new(gpu: &Gpu, resident: Option<u32>) -> Result<Self, Error> {
        let module = gpu.load(&compile(gpu.device().capability)?)?;
        let mut echo = Self {
            gpu: gpu.clone(),
            stream: gpu.stream()?,
            memory: gpu.allocate_pinned(0x4000)?,
            for_each_frame: None,
            number: 0,
        };
        match resident {
            Some(frames) => echo.launch(gpu.function(module, c"resident")?, frames)?,
            None => echo.for_each_frame = Some(gpu.function(module, c"launched")?),
        }
        Ok(echo)
    }

    fn launch(&self, kernel: Function, number: u32) -> Result<(), Error> {
        let [a, b, c, d] = PLACES.map(|place| self.memory.at(place as u64));
        let job = [a, b, c, d, number.into()];
        self.gpu
            .launch(self.stream, kernel, [1, THREADS], false, &job)
    }

    /// Sends a frame, and spins until `answer` holds what came back.
    pub fn round_trip(&mut self, frame: &[u8], answer: &mut [u8]) -> Result<(), Error> {
        let ([sent, input, answered, output], memory) = (PLACES, self.memory.memory());
        self.number += 1;
        memory.write_bytes(input, frame)?;
        fence(Ordering::Release);
        match self.for_each_frame {
            Some(kernel) => self.launch(kernel, self.number)?,
            None => memory.store(sent, Le32::new(self.number))?,
        }
        let began = Instant::now();
        while memory.load::<Le32>(answered)?.get() != self.number {
            if began.elapsed() > LIMIT {
                return Err(Error::Hung(LIMIT));
            }
        }
        fence(Ordering::Acquire);
        Ok(memory.read_bytes(output, answer)?)
    }
}
