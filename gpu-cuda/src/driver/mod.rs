//! Every call of the CUDA driver.
#![allow(unsafe_code)]

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use crate::{Device, Error};

/// cudarc panics on a missing symbol, and this is the first version with all that we call.
const OLDEST_DRIVER: i32 = 12_050;

/// Calls a function of the driver, in `$gpu`'s context if there is one. `out` stands for a
/// pointer to what it gives back.
macro_rules! call {
    ($gpu:ident, $($rest:tt)*) => { $gpu.within(|| call!($($rest)*)) };
    ($action:literal, $out:ident => $call:expr) => {{
        let mut value = std::mem::MaybeUninit::zeroed();
        let $out = value.as_mut_ptr();
        // SAFETY: each such value is a number or a pointer, for which zero is valid.
        call!($action, $call).map(|()| unsafe { value.assume_init() })
    }};
    // SAFETY: `devices` has found the library. Handles are valid as `context` says.
    // Host pointers are to locals, which the driver has done with when it returns, or to a
    // mapping that the context holds.
    ($action:literal, $call:expr) => { check($action, unsafe { $call }) };
}

mod context;

pub use context::{Context, Event, FRAME_LIMIT, Function, Stream};

fn check(action: &'static str, result: CUresult) -> Result<(), Error> {
    if result == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let error = cudarc::driver::DriverError(result);
    let cause = error
        .error_string()
        .map_or("unknown error".into(), CStr::to_string_lossy);
    let cause = cause.into_owned();
    Err(Error::Call { action, cause })
}

pub fn devices() -> Result<Vec<Device>, Error> {
    // SAFETY: it only loads NVIDIA's library.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoDriver);
    }
    // SAFETY: the library is there.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_NO_DEVICE => return Err(Error::NoGpu),
        CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(Error::NoDriver),
        result => check("start", result)?,
    }
    let version = call!("tell its version", out => sys::cuDriverGetVersion(out))?;
    if version < OLDEST_DRIVER {
        return Err(Error::OldDriver(version));
    }
    match call!("count its GPUs", out => sys::cuDeviceGetCount(out))? {
        ..=0 => Err(Error::NoGpu),
        count => (0..count).map(describe).collect(),
    }
}

fn describe(ordinal: i32) -> Result<Device, Error> {
    use Attribute::*;
    let handle = call!("find a GPU", out => sys::cuDeviceGet(out, ordinal))?;
    let get = |it| call!("read an attribute", out => sys::cuDeviceGetAttribute(out, it, handle));
    let has = |it| get(it).map(|value| value != 0);
    let mut name = [0u8; 256];
    call!(
        "name a GPU",
        sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, handle)
    )?;
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    Ok(Device {
        handle,
        name: name.to_string_lossy().into_owned(),
        address: format!(
            "{:04x}:{:02x}:{:02x}.0",
            get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?
        ),
        capability: (
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.unsigned_abs(),
        rdma: has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)?,
        rdma_is_ordered: has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING)?,
        dma_buf: has(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)?,
        has_watchdog: has(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)?,
        pins_host_memory: has(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY)?
            && has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED)?,
        launches_cooperatively: has(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)?,
        is_prohibited: get(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?
            == sys::CUcomputemode::CU_COMPUTEMODE_PROHIBITED as i32,
    })
}
