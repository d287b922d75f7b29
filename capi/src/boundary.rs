//! What every call does on its way in and out: pointers, messages and panics.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::slice;

use peerlane::Error;
use peerlane::config::printable;
use peerlane::stream::Misuse;

use crate::types::Status::{self, *};

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Any end of a call but `PEERLANE_OK`.
#[derive(Clone, Debug)]
pub struct Failure(pub Status, pub String);

impl Failure {
    pub fn bad_input(cause: impl ToString) -> Self {
        Self(PEERLANE_BAD_INPUT, cause.to_string())
    }

    pub fn null(name: &str) -> Self {
        Self::bad_input(format!("the argument `{name}` is NULL"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Timeout(_) => PEERLANE_TIMEOUT,
            Error::Misuse(Misuse::Stopped) => PEERLANE_STALE,
            error if error.is_bad_input() => PEERLANE_BAD_INPUT,
            _ => PEERLANE_FAILED,
        };
        Self(status, error.to_string())
    }
}

/// Runs the body of a call. A panic ends here, and poisons the lock of the board that it was using.
pub fn guarded(body: impl FnOnce() -> Result<(), Failure>) -> Status {
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return PEERLANE_OK,
        Ok(Err(failure)) => failure,
        Err(_) => Failure(
            PEERLANE_BUG,
            "Peerlane has panicked, as stderr says; close the board, and please report it".into(),
        ),
    };
    let message = CString::new(printable(message)).unwrap_or_default();
    // In an exit handler the thread's storage may be gone.
    let _ = MESSAGE.try_with(|last| last.replace(message));
    status
}

pub fn last_message() -> *const c_char {
    MESSAGE
        .try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// Gives an output argument a value for the case that the call fails.
pub fn output<'a, T>(
    place: Option<&'a mut MaybeUninit<T>>,
    name: &str,
    blank: T,
) -> Result<&'a mut T, Failure> {
    Ok(place.ok_or_else(|| Failure::null(name))?.write(blank))
}

/// # Safety
///
/// `pointer` is null or a C string, which stays as it is for `'a`.
pub unsafe fn path<'a>(pointer: *const c_char) -> Option<&'a Path> {
    // SAFETY: the caller vouches for a pointer that is not null.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })?;
    Some(Path::new(OsStr::from_bytes(text.to_bytes())))
}

/// # Safety
///
/// As for [`path`].
pub unsafe fn parsed<T>(pointer: *const c_char, name: &str) -> Result<T, Failure>
where
    T: std::str::FromStr<Err: ToString>,
{
    // SAFETY: the caller's promise is the same.
    let text = unsafe { path(pointer) }.ok_or_else(|| Failure::null(name))?;
    text.to_string_lossy().parse().map_err(Failure::bad_input)
}

/// # Safety
///
/// `pointer` is null or has `size` bytes behind it, which stay as they are for `'a`.
pub unsafe fn bytes<'a>(pointer: *const c_void, size: usize) -> Result<&'a [u8], Failure> {
    if pointer.is_null() {
        return Err(Failure::null("bytes"));
    }
    if isize::try_from(size).is_err() {
        return Err(Failure::bad_input(format!("nothing has {size} bytes")));
    }
    // SAFETY: the caller vouches for a pointer that is not null, and the size is a possible one.
    Ok(unsafe { slice::from_raw_parts(pointer.cast(), size) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session;

    #[test]
    fn a_panic_becomes_a_status_and_leaves_a_board_that_can_only_be_closed() {
        let config = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../examples/virtual-board.toml"
        );
        let board = session::open(peerlane::Board::open_with(config).unwrap());
        let configure = |change: fn(&mut peerlane::Board) -> Result<(), Error>| {
            guarded(|| session::find(board)?.configure(change))
        };
        assert_eq!(configure(|_| Ok(())), PEERLANE_OK);
        assert_eq!(configure(|_| panic!("on purpose")), PEERLANE_BUG);
        assert!(MESSAGE.with_borrow(|it| it.to_string_lossy().contains("panicked")));
        assert_eq!(configure(|_| Ok(())), PEERLANE_BUG);
        assert_eq!(guarded(|| session::close(board)), PEERLANE_OK);
        assert_eq!(configure(|_| Ok(())), PEERLANE_STALE);
    }
}
