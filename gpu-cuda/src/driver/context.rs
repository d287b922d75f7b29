//! A context of our own. All that is made in it lasts as long as it does, so handles are plain
//! values, and each is used only with the [`Context`] that made it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use compute::BUFFER_ALIGNMENT;
use cudarc::driver::sys::{self, CUresult};
use pcie::{GpuAddr, Mapping, Region};

use super::call::check;
use super::pages::Pages;
use crate::{Device, Error};

/// How long the GPU may take over one frame.
pub const FRAME_LIMIT: Duration = Duration::from_secs(5);
/// How long work that has been told to end may take to do so.
const ENDING_LIMIT: Duration = Duration::from_secs(1);

/// One of the driver's opaque pointers.
#[derive(Clone, Copy, Debug)]
pub struct Handle<T>(T);

// SAFETY: we never follow it, and the driver takes it from any thread in which its context is
// current, as every call makes it.
unsafe impl<T> Send for Handle<*mut T> {}

pub type Stream = Handle<sys::CUstream>;
pub type Event = Handle<sys::CUevent>;
pub type Function = Handle<sys::CUfunction>;

/// So many runs of so many bytes, each a `pitch` after the last.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub count: usize,
    pub bytes: usize,
    pub pitch: usize,
}

/// An open GPU. Dropping it frees its memory, and unpins the host's.
#[derive(Debug)]
pub struct Context {
    handle: Handle<sys::CUcontext>,
    device: Device,
    streams: RefCell<Vec<Stream>>,
    pinned: RefCell<Vec<Mapping>>,
    guarded: RefCell<Vec<Pages>>,
    /// The sources of [`write`](Self::write), oldest first. Each may be read until its event.
    sources: RefCell<VecDeque<(Vec<u8>, Event)>>,
}

impl Context {
    /// Leaves the thread's current context as it was, for a caller that uses CUDA itself.
    fn within<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        call!("enter its context", sys::cuCtxPushCurrent_v2(self.handle.0))?;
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

    pub(crate) fn wait(&self, stream: Stream, limit: Duration) -> Result<(), Error> {
        let began = Instant::now();
        // SAFETY: the stream is this context's.
        while !self.is_done(|| unsafe { sys::cuStreamQuery(stream.0) })? {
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
        let hangs = |stream| matches!(self.wait(stream, ENDING_LIMIT), Err(Error::Hung(_)));
        if self.streams.take().into_iter().any(hangs) {
            return std::mem::forget((
                self.pinned.take(),
                self.guarded.take(),
                self.sources.take(),
            ));
        }
        self.guarded.take();
        if let Err(error) = call!("close", sys::cuCtxDestroy_v2(self.handle.0)) {
            log::debug!("{error}");
        }
    }
}

impl Context {
    /// Opens the first of [`Device::all`].
    pub fn open() -> Result<Self, Error> {
        let device = Device::best()?;
        call!("open the GPU", out => sys::cuCtxCreate_v4(out, null_mut(), 0, device.handle))?;
        Ok(Self {
            handle: Handle(call!("leave its context", out => sys::cuCtxPopCurrent_v2(out))?),
            device,
            streams: RefCell::default(),
            pinned: RefCell::default(),
            guarded: RefCell::default(),
            sources: RefCell::default(),
        })
    }

    /// Its attributes.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Registers the host's memory, and says where the GPU finds it.
    pub(crate) fn pin(&self, memory: &Mapping) -> Result<GpuAddr, Error> {
        let (start, flags) = (memory.as_ptr().cast(), sys::CU_MEMHOSTREGISTER_DEVICEMAP);
        match call!(
            self,
            "pin",
            sys::cuMemHostRegister_v2(start, memory.len(), flags)
        ) {
            Err(Error::Call { cause, .. }) => return Err(Error::Pin(cause)),
            result => result?,
        }
        self.pinned.borrow_mut().push(memory.clone());
        call!(self, "map the pool", out => sys::cuMemHostGetDevicePointer_v2(out, start, 0))
            .map(GpuAddr)
    }

    /// At least `len` zeroed bytes of host memory.
    pub(crate) fn allocate_pinned(&self, len: usize) -> Result<(Mapping, GpuAddr), Error> {
        let memory = Mapping::anonymous(len.max(1).next_multiple_of(4096))?;
        self.pin(&memory).map(|address| (memory, address))
    }

    /// Zeroed VRAM, in whole pieces of 16 bytes. It waits for the GPU, so nothing may be running.
    pub(crate) fn allocate(&self, len: usize) -> Result<GpuAddr, Error> {
        let len = len.max(1).next_multiple_of(16);
        let address = call!(self, "allocate VRAM", out => sys::cuMemAlloc_v2(out, len))?;
        self.clear(address, len).map(|()| GpuAddr(address))
    }

    /// The same for a kernel, far from all other memory. It ends as near to an unmapped page as its
    /// alignment allows, so that an overrun faults.
    pub(crate) fn allocate_guarded(&self, len: usize) -> Result<GpuAddr, Error> {
        let padded = (len.max(1) as u64).next_multiple_of(BUFFER_ALIGNMENT);
        let pages = self.within(|| Pages::new(self.device.handle, padded))?;
        let (start, len) = (pages.start, pages.len);
        self.guarded.borrow_mut().push(pages);
        self.clear(start, len)?;
        Ok(GpuAddr(start + len as u64 - padded))
    }

    fn clear(&self, address: u64, len: usize) -> Result<(), Error> {
        call!(self, "clear VRAM", sys::cuMemsetD8_v2(address, 0, len))?;
        call!(self, "clear VRAM", sys::cuCtxSynchronize())
    }

    pub(crate) fn stream(&self) -> Result<Stream, Error> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let stream =
            call!(self, "make a stream", out => sys::cuStreamCreate(out, flags)).map(Handle)?;
        self.streams.borrow_mut().push(stream);
        Ok(stream)
    }

    pub(crate) fn event(&self) -> Result<Event, Error> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        call!(self, "make an event", out => sys::cuEventCreate(out, flags)).map(Handle)
    }

    pub(crate) fn record(&self, stream: Stream, event: Event) -> Result<(), Error> {
        call!(
            self,
            "record an event",
            sys::cuEventRecord(event.0, stream.0)
        )
    }

    /// Holds the stream's later work back until what was last recorded in the event is over.
    pub(crate) fn wait_for(&self, stream: Stream, event: Event) -> Result<(), Error> {
        call!(
            self,
            "order its work",
            sys::cuStreamWaitEvent(stream.0, event.0, 0)
        )
    }

    pub(crate) fn has_happened(&self, event: Event) -> Result<bool, Error> {
        // SAFETY: the event is this context's.
        self.is_done(|| unsafe { sys::cuEventQuery(event.0) })
    }

    /// Queues a copy of pinned memory.
    pub(crate) fn upload(&self, stream: Stream, from: &Region, to: GpuAddr) -> Result<(), Error> {
        let (start, len) = (from.as_ptr().cast(), from.len());
        call!(
            self,
            "copy to VRAM",
            sys::cuMemcpyHtoDAsync_v2(to.0, start, len, stream.0)
        )
    }

    /// Queues a copy between any two of VRAM and pinned memory.
    pub(crate) fn copy(
        &self,
        stream: Stream,
        from: GpuAddr,
        to: GpuAddr,
        rows: Rows,
    ) -> Result<(), Error> {
        let anywhere = sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED;
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: anywhere,
            srcHost: null_mut(),
            srcDevice: from.0,
            srcArray: null_mut(),
            srcPitch: rows.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: anywhere,
            dstHost: null_mut(),
            dstDevice: to.0,
            dstArray: null_mut(),
            dstPitch: rows.pitch,
            WidthInBytes: rows.bytes,
            Height: rows.count,
        };
        call!(
            self,
            "copy frames",
            sys::cuMemcpy2DAsync_v2(&copy, stream.0)
        )
    }

    /// Queues a copy of pageable memory. The driver may read that after it has returned, so it is kept.
    pub(crate) fn write(&self, stream: Stream, from: Vec<u8>, to: GpuAddr) -> Result<(), Error> {
        let (start, len) = (from.as_ptr().cast(), from.len());
        if len == 0 {
            return Ok(());
        }
        let mut sources = self.sources.borrow_mut();
        let read = match sources.front() {
            Some(&(_, event)) if self.has_happened(event)? => {
                sources.pop_front();
                event
            }
            _ => self.event()?,
        };
        sources.push_back((from, read));
        call!(
            self,
            "write to VRAM",
            sys::cuMemcpyHtoDAsync_v2(to.0, start, len, stream.0)
        )?;
        self.record(stream, read)
    }

    /// Loads what NVRTC made.
    pub(crate) fn load(&self, code: &[u8]) -> Result<sys::CUmodule, Error> {
        call!(self, "load a kernel", out => sys::cuModuleLoadData(out, code.as_ptr().cast()))
    }

    pub(crate) fn function(&self, module: sys::CUmodule, name: &CStr) -> Result<Function, Error> {
        call!(self, "find a kernel", out => sys::cuModuleGetFunction(out, module, name.as_ptr()))
            .map(Handle)
    }

    /// How many of a kernel's blocks, of so many `threads`, fit on the GPU at once.
    pub(crate) fn resident_blocks(&self, kernel: Function, threads: u32) -> Result<u32, Error> {
        let threads = threads.cast_signed();
        let each = call!(self, "size a kernel", out => sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(out, kernel.0, threads, 0))?;
        Ok(each.cast_unsigned() * self.device.multiprocessors)
    }

    /// Queues a kernel whose one argument is a structure of exactly these 64-bit fields.
    /// With `together`, all of its blocks are resident at once.
    pub(crate) fn launch(
        &self,
        Handle(stream): Stream,
        Handle(kernel): Function,
        [columns, rows, threads]: [u32; 3],
        together: bool,
        fields: &[u64],
    ) -> Result<(), Error> {
        let mut argument: *mut c_void = fields.as_ptr().cast_mut().cast();
        let (all, none) = (&raw mut argument, null_mut());
        call!(
            self,
            "launch a kernel",
            match together {
                true => sys::cuLaunchCooperativeKernel(
                    kernel, columns, rows, 1, threads, 1, 1, 0, stream, all
                ),
                false => sys::cuLaunchKernel(
                    kernel, columns, rows, 1, threads, 1, 1, 0, stream, all, none
                ),
            }
        )
    }
}
