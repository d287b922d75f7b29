//! Opening a board, and saying what its streams are to do.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use env_logger::Env;
use pcie::Size;
use peerlane::Expected;

use crate::boundary::{self, Failure, guarded, output};
use crate::session;
use crate::types::{Board, Status};

/// The cause and the fix of this thread's latest call that did not return PEERLANE_OK.
///
/// It is never NULL, and lasts until the next such call.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_error() -> *const c_char {
    boundary::last_message()
}

/// Reads the configuration at `path`, or with NULL /etc/peerlane.toml. It touches no device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_open(
    path: *const c_char,
    board: Option<&mut MaybeUninit<*mut Board>>,
) -> Status {
    guarded(|| {
        let board = output(board, "board", ptr::null_mut())?;
        // This fails only because an earlier call has done it.
        let _ = env_logger::try_init_from_env(Env::new().filter_or("PEERLANE_LOG", "warn"));
        // SAFETY: the header asks for a string.
        let path = unsafe { boundary::path(path) };
        *board =
            session::open(path.map_or_else(peerlane::Board::open, peerlane::Board::open_with)?);
        Ok(())
    })
}

/// Frees the board, and stops its stream at once. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_close(board: *mut Board) -> Status {
    guarded(|| match board.is_null() {
        true => Ok(()),
        false => session::close(board),
    })
}

/// Reads and checks what `peerlane compile` wrote. It will run on every frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_load_kernel(board: *mut Board, path: *const c_char) -> Status {
    guarded(|| {
        // SAFETY: the header asks for a string.
        let path = unsafe { boundary::path(path) }.ok_or_else(|| Failure::null("path"))?;
        session::find(board)?.configure(|board| board.load_kernel(path))
    })
}

/// Overrides stream.route with "auto", "bounce", "direct-pull" or "direct-push".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_set_route(board: *mut Board, route: *const c_char) -> Status {
    guarded(|| {
        // SAFETY: the header asks for a string.
        let route = unsafe { boundary::parsed(route, "route") }?;
        set(board, |board| board.set_route(route))
    })
}

/// Overrides stream.frame_size, the bytes in one of the source's frames.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_set_frame_size(board: *mut Board, bytes: u64) -> Status {
    guarded(|| set(board, |board| board.set_frame_size(Size(bytes))))
}

/// Ends a stream after so many frames. At first it is 0, for no limit.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_set_frame_limit(board: *mut Board, frames: u64) -> Status {
    let limit = Some(frames).filter(|&frames| frames > 0);
    guarded(|| set(board, |board| board.set_frame_limit(limit)))
}

/// Has the CPU check each of the source's frames, and hold back the results of corrupt ones.
///
/// They are compared with those in the file `reference`, or with NULL with a 32-bit counter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_set_verify(
    board: *mut Board,
    verify: bool,
    reference: *const c_char,
) -> Status {
    guarded(|| {
        // SAFETY: the header asks for a string.
        let file = unsafe { boundary::path(reference) };
        let expected = file.map_or(Expected::Counter, |file| Expected::File(file.into()));
        set(board, |board| board.set_verify(verify.then_some(expected)))
    })
}

/// Whether the program takes the results, as it does at first.
///
/// If not, a direct route copies nothing to DDR, and peerlane_next() gives no frame but only keeps
/// the stream going.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_set_results(board: *mut Board, takes_results: bool) -> Status {
    guarded(|| set(board, |board| board.set_results(takes_results)))
}

/// Has this process's later streams send systemd READY=1, and WATCHDOG=1 while they are healthy.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_feed_watchdog() {
    peerlane::health::feed_watchdog();
}

fn set(board: *mut Board, change: impl FnOnce(&mut peerlane::Board)) -> Result<(), Failure> {
    session::find(board)?.configure(|board| {
        change(board);
        Ok(())
    })
}
