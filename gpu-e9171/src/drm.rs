//! amdgpu's ioctls, one safe function each.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::time::{ClockId, clock_gettime};
use pcie::{GpuAddr, Size};

use crate::abi::{self, Request};

/// How often a call is repeated when a signal or a moving buffer interrupts it.
const ATTEMPTS: usize = 1000;

/// A buffer's name within one open render node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub u32);

/// What runs a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Engine {
    Compute = abi::HW_IP_COMPUTE,
    Sdma = abi::HW_IP_DMA,
}

/// A stream of jobs that run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    id: u32,
    pub engine: Engine,
}

/// The packets with which a job starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ib {
    pub address: GpuAddr,
    pub bytes: u32,
    pub flags: u32,
}

/// An open render node, with its own GPU address space.
#[derive(Debug)]
pub struct Drm(pub File);

fn address_of<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

fn size_u32<T>() -> u32 {
    u32::try_from(size_of::<T>()).unwrap_or(u32::MAX)
}

fn chunk<T>(chunk_id: u32, data: &T) -> abi::CsChunk {
    abi::CsChunk {
        chunk_id,
        length_dw: size_u32::<T>() / 4,
        chunk_data: address_of(data),
    }
}

impl Drm {
    /// Returns the request as Linux left it. Any bytes are valid for any of its members.
    ///
    /// # Safety
    /// Each address in `request` must be valid for what Linux does with it.
    unsafe fn call<T: Request>(&self, request: T) -> Result<T, Errno> {
        for _ in 0..ATTEMPTS {
            // A failed attempt may have overwritten its copy.
            let mut argument = request;
            // SAFETY: the number encodes `T`'s size, and Linux stays within that.
            let result =
                unsafe { nix::libc::ioctl(self.0.as_raw_fd(), T::NUMBER, &raw mut argument) };
            match Errno::result(result) {
                Err(Errno::EINTR | Errno::EAGAIN) => {}
                result => return result.map(|_| argument),
            }
        }
        Err(Errno::EAGAIN)
    }

    /// # Safety
    /// Any bytes must be a valid `T`.
    unsafe fn info<T: Default>(&self, query: u32, argument: u32) -> Result<T, Errno> {
        let mut answer = T::default();
        let request = abi::Info {
            return_pointer: address_of(&raw mut answer),
            return_size: size_u32::<T>(),
            query,
            read_mmr_reg: [argument, 0, 0, 0],
        };
        // SAFETY: Linux writes at most `return_size` bytes to `answer`.
        unsafe { self.call(request) }?;
        Ok(answer)
    }

    pub fn acceleration_works(&self) -> Result<bool, Errno> {
        // SAFETY: the answer is an integer.
        unsafe { self.info::<u32>(abi::INFO_ACCEL_WORKING, 0) }.map(|answer| answer != 0)
    }

    pub fn engine_info(&self, engine: Engine) -> Result<abi::InfoHwIp, Errno> {
        // SAFETY: the answer holds only integers.
        unsafe { self.info(abi::INFO_HW_IP_INFO, engine as u32) }
    }

    pub fn device_info(&self) -> Result<abi::InfoDevice, Errno> {
        // SAFETY: the answer holds only integers.
        unsafe { self.info(abi::INFO_DEV_INFO, 0) }
    }

    /// The latest page fault in this address space. Its status is 0 if there was none.
    pub fn last_fault(&self) -> Result<abi::InfoGpuvmFault, Errno> {
        // SAFETY: the answer holds only integers.
        unsafe { self.info(abi::INFO_GPUVM_FAULT, 0) }
    }

    pub fn create(&self, size: Size, domains: u64, domain_flags: u64) -> Result<Handle, Errno> {
        let input = abi::GemCreateIn {
            bo_size: size.0,
            alignment: 0,
            domains,
            domain_flags,
        };
        // SAFETY: the request holds no address, and its members only integers.
        let out = unsafe { self.call(abi::GemCreate { input })?.out };
        Ok(Handle(out.handle))
    }

    /// Where Linux prefers to keep a buffer, which need not be what was asked for.
    pub fn domains(&self, buffer: Handle) -> Result<u64, Errno> {
        let mut answer = abi::GemCreateIn::default();
        let request = abi::GemOp {
            handle: buffer.0,
            op: abi::GEM_OP_GET_GEM_CREATE_INFO,
            value: address_of(&raw mut answer),
        };
        // SAFETY: Linux writes one `GemCreateIn` to `answer`.
        unsafe { self.call(request) }?;
        Ok(answer.domains)
    }

    /// Importing the same dma-buf again gives the same handle.
    pub fn import(&self, dma_buf: BorrowedFd<'_>) -> Result<Handle, Errno> {
        let request = abi::PrimeHandle {
            fd: dma_buf.as_raw_fd(),
            ..Default::default()
        };
        // SAFETY: the request holds no address.
        Ok(Handle(unsafe { self.call(request) }?.handle))
    }

    pub fn export(&self, Handle(handle): Handle) -> Result<OwnedFd, Errno> {
        let request = abi::PrimeExport(abi::PrimeHandle {
            handle,
            flags: abi::CLOEXEC | abi::RDWR,
            fd: -1,
        });
        // SAFETY: the request holds no address.
        let abi::PrimeExport(answer) = unsafe { self.call(request) }?;
        // SAFETY: the call succeeded, so this is a new descriptor that nobody else owns.
        Ok(unsafe { OwnedFd::from_raw_fd(answer.fd) })
    }

    pub fn close(&self, Handle(handle): Handle) -> Result<(), Errno> {
        // SAFETY: the request holds no address.
        unsafe { self.call(abi::GemClose { handle, pad: 0 }) }.map(drop)
    }

    /// The offset in the render node at which the CPU can map a buffer.
    pub fn mmap_offset(&self, Handle(handle): Handle) -> Result<u64, Errno> {
        let input = abi::GemHandle { handle, _pad: 0 };
        // SAFETY: the request holds no address, and its members only integers.
        Ok(unsafe { self.call(abi::GemMmap { input })?.out }.addr_ptr)
    }

    pub fn map(&self, buffer: Handle, at: GpuAddr, size: Size, flags: u32) -> Result<(), Errno> {
        let request = abi::GemVa {
            handle: buffer.0,
            operation: abi::VA_OP_MAP,
            flags,
            va_address: at.0,
            map_size: size.0,
            ..Default::default()
        };
        // SAFETY: the request holds no CPU address.
        unsafe { self.call(request) }.map(drop)
    }

    pub fn create_context(&self, engine: Engine) -> Result<Context, Errno> {
        let input = abi::CtxIn {
            op: abi::CTX_OP_ALLOC_CTX,
            ..Default::default()
        };
        // SAFETY: the request holds no address, and its members only integers.
        let out = unsafe { self.call(abi::Ctx { input })?.alloc };
        Ok(Context {
            id: out.ctx_id,
            engine,
        })
    }

    /// Holds the highest clocks until `context` goes, which is with the render node.
    pub fn hold_peak_clocks(&self, context: Context) -> Result<(), Errno> {
        let input = abi::CtxIn {
            op: abi::CTX_OP_SET_STABLE_PSTATE,
            flags: abi::CTX_STABLE_PSTATE_PEAK,
            ctx_id: context.id,
            ..Default::default()
        };
        // SAFETY: the request holds no address.
        unsafe { self.call(abi::Ctx { input }) }.map(drop)
    }

    /// The `CTX_QUERY2_FLAGS` of a context.
    pub fn context_flags(&self, context: Context) -> Result<u64, Errno> {
        let input = abi::CtxIn {
            op: abi::CTX_OP_QUERY_STATE2,
            ctx_id: context.id,
            ..Default::default()
        };
        // SAFETY: the request holds no address, and its members only integers.
        Ok(unsafe { self.call(abi::Ctx { input })?.state }.flags)
    }

    /// Returns the job's number. Blocks if `sched_jobs` jobs of the context are unfinished.
    ///
    /// The page `fence` receives that number when the job ends. `buffers` has everything that the
    /// job touches, its packets included.
    pub fn submit(
        &self,
        context: Context,
        packets: Ib,
        fence: Handle,
        buffers: &[abi::BoListEntry],
    ) -> Result<u64, Errno> {
        let packets = abi::CsChunkIb {
            flags: packets.flags,
            va_start: packets.address.0,
            ib_bytes: packets.bytes,
            ip_type: context.engine as u32,
            ..Default::default()
        };
        let fence = abi::CsChunkFence {
            handle: fence.0,
            offset: 0,
        };
        let buffers = abi::BoListIn {
            bo_number: u32::try_from(buffers.len()).map_err(|_| Errno::E2BIG)?,
            bo_info_size: size_u32::<abi::BoListEntry>(),
            bo_info_ptr: address_of(buffers.as_ptr()),
            ..Default::default()
        };
        let chunks = [
            chunk(abi::CHUNK_ID_IB, &packets),
            chunk(abi::CHUNK_ID_FENCE, &fence),
            chunk(abi::CHUNK_ID_BO_HANDLES, &buffers),
        ];
        let pointers: [u64; 3] = chunks.each_ref().map(|chunk| address_of(chunk));
        let input = abi::CsIn {
            ctx_id: context.id,
            num_chunks: 3,
            chunks: address_of(&raw const pointers),
            ..Default::default()
        };
        // SAFETY: Linux only reads the values above, which outlive the call.
        Ok(unsafe { self.call(abi::Cs { input })?.out }.handle)
    }

    /// Whether the job ended within `limit`, which Linux rounds down to whole ticks.
    pub fn wait(&self, context: Context, job: u64, limit: Duration) -> Result<bool, Errno> {
        let now = Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?);
        // With its top bit set, the deadline would mean "for ever".
        let deadline = i64::try_from(now.saturating_add(limit).as_nanos()).unwrap_or(i64::MAX);
        let input = abi::WaitCsIn {
            handle: job,
            timeout: deadline.cast_unsigned(),
            ip_type: context.engine as u32,
            ctx_id: context.id,
            ..Default::default()
        };
        // SAFETY: the request holds no address, and its members only integers.
        Ok(unsafe { self.call(abi::WaitCs { input })?.out }.status == 0)
    }
}
