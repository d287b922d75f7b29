//! Asking the driver for its GPUs.

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::call::check;
use crate::Error;
use crate::device::{Device, ranked};

/// cudarc panics on a missing symbol, and this is the first version with all that we call.
const OLDEST_DRIVER: (i32, i32) = (12, 5);

impl Device {
    /// Those that the driver shows, the best first. There is at least one.
    pub fn all() -> Result<Vec<Self>, Error> {
        Ok(ranked(devices()?))
    }

    /// The one that a run takes.
    pub fn best() -> Result<Self, Error> {
        let best = Self::all()?.into_iter().next().ok_or(Error::NoGpu)?;
        match best.obstacle() {
            Some(why) => Err(Error::Unsuitable(format!("{} {why}", best.name))),
            None => Ok(best),
        }
    }
}

fn devices() -> Result<Vec<Device>, Error> {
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
    let driver = (version / 1000, version % 1000 / 10);
    if driver < OLDEST_DRIVER {
        return Err(Error::OldDriver(driver.0, driver.1));
    }
    match call!("count its GPUs", out => sys::cuDeviceGetCount(out))? {
        ..=0 => Err(Error::NoGpu),
        count => (0..count).map(|it| describe(it, driver)).collect(),
    }
}

fn describe(ordinal: i32, driver: (i32, i32)) -> Result<Device, Error> {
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
        driver,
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
