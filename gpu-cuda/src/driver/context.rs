//! A context of our own. All that is made in it lasts as long as it does, so handles are plain
//! values, and each is used only with the [`Gpu`] that made it.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cudarc::driver::sys::{self, CUresult};
use pcie::{GpuAddr, Mapping};

use super::check;
use crate::{Device, Error};

/// How long work that has been told to end may take to do so.
const PATIENCE: Duration = Duration::from_secs(1);

pub type Stream = sys::CUstream;
pub type Event = sys::CUevent;
pub type Function = sys::CUfunction;

/// An open GPU. Its memory is freed, and the host's unpinned, when the last clone goes.
#[derive(Clone, Debug)]
pub struct Gpu(Rc<Context>);

#[derive(Debug)]
struct Context {
    handle: sys::CUcontext,
    device: Device,
    streams: RefCell<Vec<Stream>>,
    pinned: RefCell<Vec<Mapping>>,
}

/// Host memory that the GPU can reach.
#[derive(Clone, Debug)]
pub struct Pinned {
    memory: Mapping,
    address: GpuAddr,
}

impl Pinned {
    /// The host's view.
    pub fn memory(&self) -> &Mapping {
        &self.memory
    }

    /// `len` bytes from `offset`.
    pub fn part(&self, offset: usize, len: usize) -> Result<Self, Error> {
        Ok(Self {
            memory: self.memory.part(offset, len)?,
            address: GpuAddr(self.at(offset as u64)),
        })
    }

    /// A pointer for a kernel.
    pub(crate) fn at(&self, offset: u64) -> u64 {
        self.address.0 + offset
    }
}

impl Context {
    /// Leaves the thread's current context as it was, for a caller that uses CUDA itself.
    fn within<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        call!("enter its context", sys::cuCtxPushCurrent_v2(self.handle))?;
        let result = work();
        let left = call!("leave its context", out => sys::cuCtxPopCurrent_v2(out));
        result.and_then(|value| left.map(|_| value))
    }

    fn is_done(&self, query: impl FnOnce() -> CUresult) -> Result<bool, Error> {
        self.within(|| match query() {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            result => check("finish its work", result).map(|()| true),
        })
    }

    fn wait(&self, stream: Stream, limit: Duration) -> Result<(), Error> {
        let began = Instant::now();
        // SAFETY: the stream is this context's.
        while !self.is_done(|| unsafe { sys::cuStreamQuery(stream) })? {
            if began.elapsed() > limit {
                return Err(Error::Hung(limit));
            }
        }
        Ok(())
    }
}

/// The driver would wait for ever for a kernel that hangs. That one ends with the process, and
/// keeps its memory until then.
impl Drop for Context {
    fn drop(&mut self) {
        let hangs = |stream| matches!(self.wait(stream, PATIENCE), Err(Error::Hung(_)));
        if self.streams.take().into_iter().any(hangs) {
            std::mem::forget(self.pinned.take());
        } else if let Err(error) = call!("close", sys::cuCtxDestroy_v2(self.handle)) {
            log::debug!("{error}");
        }
    }
}

impl Gpu {
    /// Opens the first of [`Device::all`].
    pub fn open() -> Result<Self, Error> {
        let device = Device::best()?;
        call!("open the GPU", out => sys::cuCtxCreate_v4(out, null_mut(), 0, device.handle))?;
        Ok(Self(Rc::new(Context {
            handle: call!("leave its context", out => sys::cuCtxPopCurrent_v2(out))?,
            device,
            streams: RefCell::default(),
            pinned: RefCell::default(),
        })))
    }

    /// Its attributes.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    fn within<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        self.0.within(work)
    }

    /// Registers the caller's memory.
    pub fn pin(&self, memory: Mapping) -> Result<Pinned, Error> {
        let (start, flags) = (memory.as_ptr().cast(), sys::CU_MEMHOSTREGISTER_DEVICEMAP);
        match call!(
            self,
            "pin",
            sys::cuMemHostRegister_v2(start, memory.len(), flags)
        ) {
            Err(Error::Call { cause, .. }) => return Err(Error::Pin(cause)),
            result => result?,
        }
        self.0.pinned.borrow_mut().push(memory.clone());
        let address =
            call!(self, "map the pool", out => sys::cuMemHostGetDevicePointer_v2(out, start, 0));
        address
            .map(GpuAddr)
            .map(|address| Pinned { memory, address })
    }

    /// At least `len` zeroed bytes of host memory.
    pub fn allocate_pinned(&self, len: usize) -> Result<Pinned, Error> {
        self.pin(Mapping::anonymous(len.max(1).next_multiple_of(4096))?)
    }

    /// Zeroed VRAM, in whole pieces of 16 bytes. It waits for the GPU, so nothing may be running.
    pub(crate) fn allocate(&self, len: usize) -> Result<GpuAddr, Error> {
        let len = len.max(1).next_multiple_of(16);
        let address = call!(self, "allocate VRAM", out => sys::cuMemAlloc_v2(out, len))?;
        call!(self, "clear VRAM", sys::cuMemsetD8_v2(address, 0, len))?;
        call!(self, "clear VRAM", sys::cuCtxSynchronize())?;
        Ok(GpuAddr(address))
    }

    pub(crate) fn stream(&self) -> Result<Stream, Error> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let stream = call!(self, "make a stream", out => sys::cuStreamCreate(out, flags))?;
        self.0.streams.borrow_mut().push(stream);
        Ok(stream)
    }

    pub(crate) fn wait(&self, stream: Stream, limit: Duration) -> Result<(), Error> {
        self.0.wait(stream, limit)
    }

    pub(crate) fn event(&self) -> Result<Event, Error> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        call!(self, "make an event", out => sys::cuEventCreate(out, flags))
    }

    pub(crate) fn record(&self, stream: Stream, event: Event) -> Result<(), Error> {
        call!(self, "record an event", sys::cuEventRecord(event, stream))
    }

    pub(crate) fn has_happened(&self, event: Event) -> Result<bool, Error> {
        // SAFETY: the event is this context's.
        self.0.is_done(|| unsafe { sys::cuEventQuery(event) })
    }

    /// Queues a copy of `len` bytes from `offset` in pinned memory.
    pub(crate) fn upload(
        &self,
        stream: Stream,
        (from, offset): (&Pinned, usize),
        to: GpuAddr,
        len: usize,
    ) -> Result<(), Error> {
        let from = from.memory.view(offset, len)?.as_ptr().cast();
        call!(
            self,
            "copy to VRAM",
            sys::cuMemcpyHtoDAsync_v2(to.0, from, len, stream)
        )
    }

    /// Queues the reverse.
    pub(crate) fn download(
        &self,
        stream: Stream,
        from: GpuAddr,
        (to, offset): (&Pinned, usize),
        len: usize,
    ) -> Result<(), Error> {
        let to = to.memory.view(offset, len)?.as_ptr().cast();
        call!(
            self,
            "copy from VRAM",
            sys::cuMemcpyDtoHAsync_v2(to, from.0, len, stream)
        )
    }

    /// Queues a copy of ordinary memory, which the driver has read by the time that it returns.
    pub(crate) fn write(&self, stream: Stream, from: &[u8], to: GpuAddr) -> Result<(), Error> {
        let (start, len) = (from.as_ptr().cast(), from.len());
        call!(
            self,
            "write to VRAM",
            sys::cuMemcpyHtoDAsync_v2(to.0, start, len, stream)
        )
    }

    /// Loads what NVRTC made.
    pub(crate) fn load(&self, code: &[u8]) -> Result<sys::CUmodule, Error> {
        call!(self, "load a kernel", out => sys::cuModuleLoadData(out, code.as_ptr().cast()))
    }

    pub(crate) fn function(&self, module: sys::CUmodule, name: &CStr) -> Result<Function, Error> {
        call!(self, "find a kernel", out => sys::cuModuleGetFunction(out, module, name.as_ptr()))
    }

    /// The bytes of a module's constant, if it has one of that name.
    pub(crate) fn constant(
        &self,
        module: sys::CUmodule,
        name: &CStr,
    ) -> Result<Option<Vec<u8>>, Error> {
        let mut len = 0;
        let found = call!(self, "find a constant", out => sys::cuModuleGetGlobal_v2(out, &mut len, module, name.as_ptr()));
        let (Ok(address), mut bytes) = (found, vec![0; len]) else {
            return Ok(None);
        };
        call!(
            self,
            "read a constant",
            sys::cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, len)
        )?;
        Ok(Some(bytes))
    }

    /// Queues a kernel whose one argument is a structure of exactly these 64-bit fields.
    /// With `together`, all of its blocks are resident at once.
    pub(crate) fn launch(
        &self,
        stream: Stream,
        kernel: Function,
        [blocks, threads]: [u32; 2],
        together: bool,
        fields: &[u64],
    ) -> Result<(), Error> {
        let mut argument: *mut c_void = fields.as_ptr().cast_mut().cast();
        let all = &raw mut argument;
        if together {
            call!(
                self,
                "launch a kernel",
                sys::cuLaunchCooperativeKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, all)
            )
        } else {
            call!(
                self,
                "launch a kernel",
                sys::cuLaunchKernel(
                    kernel,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    all,
                    null_mut()
                )
            )
        }
    }
}
