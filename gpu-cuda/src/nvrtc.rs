//! Every call of NVRTC.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use crate::{Device, Error};

/// The first that we know to have all that our own kernels use.
const OLDEST: (i32, i32) = (12, 5);

/// A program that has compiled.
pub struct Compiled {
    /// Machine code, which unlike PTX also suits the older drivers of its major version.
    pub code: Vec<u8>,
    #[cfg(test)]
    pub ptx: String,
}

struct Program(nvrtcProgram);

impl Program {
    fn read(
        &self,
        size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>, Error> {
        let mut len = 0;
        // SAFETY: the program is alive.
        check(unsafe { size(self.0, &mut len) })?;
        let mut bytes = vec![0u8; len];
        // SAFETY: there is as much room as it has asked for.
        check(unsafe { get(self.0, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: nothing uses it after this.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn check(result: nvrtcResult) -> Result<(), Error> {
    result.result().map_err(|error| Error::Call {
        action: "compile a kernel",
        cause: format!("{:?}", error.0),
    })
}

fn text(bytes: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(bytes).unwrap_or_default();
    text.to_string_lossy().trim_end().to_owned()
}

fn c_string(text: &str) -> Result<CString, Error> {
    let not_text = |_| Error::Kernel("its code is damaged; compile it again".into());
    CString::new(text).map_err(not_text)
}

fn pointers(strings: &[CString]) -> (Vec<*const c_char>, i32) {
    let count = i32::try_from(strings.len()).unwrap_or(0);
    (strings.iter().map(|it| it.as_ptr()).collect(), count)
}

/// `headers` are names and texts for `#include`.
pub fn compile(
    source: &str,
    headers: &[(&str, &str)],
    device: &Device,
    options: &[String],
) -> Result<Compiled, Error> {
    // SAFETY: it only loads NVIDIA's library.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoNvrtc);
    }
    let mut version = (0, 0);
    // SAFETY: the library is there.
    check(unsafe { sys::nvrtcVersion(&mut version.0, &mut version.1) })?;
    if version < OLDEST {
        return Err(Error::OldNvrtc(version.0, version.1));
    }
    let (nvrtc, driver) = (version.0, device.driver.0);
    if nvrtc > driver {
        return Err(Error::NewNvrtc { nvrtc, driver });
    }

    let all = |texts: Vec<&str>| {
        texts
            .into_iter()
            .map(c_string)
            .collect::<Result<Vec<_>, _>>()
    };
    let (names, texts) = headers.iter().copied().unzip();
    let (major, minor) = device.capability;
    let target = format!("-arch=sm_{major}{minor}");
    let options = options.iter().chain([&target]).map(String::as_str);
    let (source, names, texts, options) = (
        c_string(source)?,
        all(names)?,
        all(texts)?,
        all(options.collect())?,
    );
    let ((names, count), (texts, _)) = (pointers(&names), pointers(&texts));
    let mut handle = null_mut();
    // SAFETY: both arrays have `count` strings, which outlive the call.
    check(unsafe {
        sys::nvrtcCreateProgram(
            &mut handle,
            source.as_ptr(),
            c"peerlane.cu".as_ptr(),
            count,
            texts.as_ptr(),
            names.as_ptr(),
        )
    })?;
    let (program, (options, count)) = (Program(handle), pointers(&options));
    // SAFETY: likewise.
    let result = unsafe { sys::nvrtcCompileProgram(program.0, count, options.as_ptr()) };
    let log = text(&program.read(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?);
    match result {
        nvrtcResult::NVRTC_SUCCESS => log::debug!("NVRTC: {log}"),
        nvrtcResult::NVRTC_ERROR_COMPILATION => {
            return Err(Error::Kernel(format!("NVRTC cannot build it:\n{log}")));
        }
        _ => {
            let cause = format!(
                "{log}; install a CUDA toolkit that knows sm_{major}{minor}, with its folder in LD_LIBRARY_PATH"
            );
            return Err(Error::Call {
                action: "compile a kernel",
                cause,
            });
        }
    }
    Ok(Compiled {
        code: program.read(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)?,
        #[cfg(test)]
        ptx: text(&program.read(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?),
    })
}
