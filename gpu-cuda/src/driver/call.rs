//! One call, and its result as an error.

use std::ffi::CStr;

use cudarc::driver::sys::CUresult;

use crate::Error;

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
    // Host pointers are to locals, which the driver has done with when it returns, or to
    // memory that the context holds.
    ($action:literal, $call:expr) => { check($action, unsafe { $call }) };
}

pub fn check(action: &'static str, result: CUresult) -> Result<(), Error> {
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
