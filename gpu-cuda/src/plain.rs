//! What plain CUDA does, to measure against.

use std::sync::atomic::{Ordering, fence};
use std::time::Instant;

use pcie::{GpuAddr, Le32, Mapping};

use crate::driver::{Context, FRAME_LIMIT, Function, Stream};
use crate::{Device, Error, nvrtc};

pub use crate::queue::BATCHES_IN_A_RING;

/// The bytes of a round trip.
pub const FRAME: usize = 64;
/// The work of [`Echo`] as a Peerlane kernel, for the other side of the comparison.
/// `scripts/upkeep/build-shaders` builds it from `echo.cl`, so that measuring needs no clang.
pub const ECHO: &[u8] = include_bytes!("echo.hsaco");

const THREADS: u32 = 16;
/// The fields of `job`, each in a page of its own.
const PLACES: [usize; 4] = [0, 0x1000, 0x2000, 0x3000];

/// `cudaMemcpyAsync` from pinned memory.
pub struct Copies {
    gpu: Context,
    stream: Stream,
    from: Mapping,
    to: GpuAddr,
}

impl Copies {
    /// Opens the GPU, with `len` bytes of pinned memory and as many of VRAM.
    pub fn new(len: usize) -> Result<Self, Error> {
        let gpu = Context::open()?;
        Ok(Self {
            stream: gpu.stream()?,
            from: gpu.allocate_pinned(len)?.0,
            to: gpu.allocate(len)?,
            gpu,
        })
    }

    /// Queues a copy to the same offset in VRAM.
    pub fn queue(&self, offset: usize, len: usize) -> Result<(), Error> {
        let to = GpuAddr(self.to.0 + offset as u64);
        self.gpu
            .upload(self.stream, &*self.from.view(offset, len)?, to)
    }

    /// Spins until all have arrived.
    pub fn wait(&self) -> Result<(), Error> {
        self.gpu.wait(self.stream, FRAME_LIMIT)
    }
}

pub(crate) fn compile(device: &Device) -> Result<nvrtc::Compiled, Error> {
    nvrtc::compile(include_str!("plain.cu"), &[], device, &[])
}

/// A kernel that copies a frame in pinned memory, and then sets a word there.
pub struct Echo {
    gpu: Context,
    stream: Stream,
    memory: (Mapping, GpuAddr),
    for_each_frame: Option<Function>,
    number: u32,
}

impl Echo {
    /// One that stays for `resident` frames, or else is launched for each.
    pub fn new(resident: Option<u32>) -> Result<Self, Error> {
        let gpu = Context::open()?;
        resident.map_or(Ok(()), |_| gpu.device().check_resident())?;
        let module = gpu.load(&compile(gpu.device())?.code)?;
        let kernel = gpu.function(module, resident.map_or(c"launched", |_| c"resident"))?;
        let echo = Self {
            stream: gpu.stream()?,
            memory: gpu.allocate_pinned(0x4000)?,
            gpu,
            for_each_frame: resident.is_none().then_some(kernel),
            number: 0,
        };
        resident.map_or(Ok(()), |frames| echo.launch(kernel, frames))?;
        Ok(echo)
    }

    fn launch(&self, kernel: Function, number: u32) -> Result<(), Error> {
        let [a, b, c, d] = PLACES.map(|place| self.memory.1.0 + place as u64);
        let job = [a, b, c, d, number.into()];
        self.gpu
            .launch(self.stream, kernel, [1, 1, THREADS], false, &job)
    }

    /// Sends a frame, and spins until `answer` holds what came back.
    pub fn round_trip(&mut self, frame: &[u8], answer: &mut [u8]) -> Result<(), Error> {
        let ([sent, input, answered, output], memory) = (PLACES, &self.memory.0);
        self.number += 1;
        memory.write_bytes(input, frame)?;
        fence(Ordering::Release);
        match self.for_each_frame {
            Some(kernel) => self.launch(kernel, self.number)?,
            None => memory.store(sent, Le32::new(self.number))?,
        }
        let began = Instant::now();
        while memory.load::<Le32>(answered)?.get() != self.number {
            if began.elapsed() > FRAME_LIMIT {
                return Err(Error::Hung(FRAME_LIMIT));
            }
        }
        fence(Ordering::Acquire);
        Ok(memory.read_bytes(output, answer)?)
    }
}
