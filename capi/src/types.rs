//! What crosses the boundary. Changing a layout or a value takes a new soname.
#![allow(non_camel_case_types, reason = "the variants are C's names")]

use std::ffi::{CStr, c_char};
use std::ptr;

use peerlane::Route;

/// How a call went. Errors are negative.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    PEERLANE_OK = 0,
    /// The last frame has been taken.
    PEERLANE_END = 1,
    /// No frame came in time. The stream goes on.
    PEERLANE_TIMEOUT = 2,
    /// An argument, a file or the configuration is wrong.
    PEERLANE_BAD_INPUT = -1,
    /// The board or the stream has failed.
    PEERLANE_FAILED = -2,
    /// The board is closed, the stream is not running, or the frame is released.
    PEERLANE_STALE = -3,
    /// Another thread is driving the board, or its stream must be stopped first.
    PEERLANE_BUSY = -4,
    /// A fault in the library itself. The board can only be closed.
    PEERLANE_BUG = -5,
}

/// A board's configuration and its stream. No two ever get the same pointer.
pub struct Board;

/// A third card, until the stream stops.
pub type PeerId = u64;

/// Where a peer reads the results.
#[repr(C)]
pub enum Memory {
    /// In DDR, where the CPU does. This works on every route.
    PEERLANE_POOL = 0,
    /// Through the GPU's BAR, without leaving the switch.
    PEERLANE_VRAM = 1,
}

/// One result, in place in the pool, until it is released.
#[repr(C)]
pub struct Frame {
    /// The kernel's output, or without a kernel the source's frame. It starts on a page, which is
    /// mapped read-only. Words are as the devices wrote them: little-endian.
    pub data: *const u8,
    /// In bytes.
    pub size: usize,
    /// Counts from 0. A gap means that frames were lost, or failed verification.
    pub sequence: u64,
    /// By which the library knows a frame that has been released.
    pub loan: u64,
}

impl Frame {
    pub(crate) const NONE: Self = Self {
        data: ptr::null(),
        size: 0,
        sequence: 0,
        loan: 0,
    };
}

/// What has become of the source's frames.
#[repr(C)]
pub struct Counts {
    /// Those that passed through VRAM, corrupt ones included.
    pub frames: u64,
    /// Those that were dropped or overwritten before we had all of them.
    pub lost: u64,
    /// Those that failed verification, or that the sink found bad.
    pub corrupt: u64,
}

impl From<peerlane::Counts> for Counts {
    fn from(counts: peerlane::Counts) -> Self {
        Self {
            frames: counts.frames,
            lost: counts.lost,
            corrupt: counts.corrupt,
        }
    }
}

/// How a stream ended.
#[repr(C)]
pub struct Report {
    pub counts: Counts,
    /// From the start of the source to the end of the last frame.
    pub nanoseconds: u64,
    /// The route that was taken. The text is static.
    pub route: *const c_char,
    /// Whether nothing failed, and no frame was lost or corrupt.
    pub clean: bool,
}

impl Report {
    pub(crate) fn of_no_stream() -> Self {
        Self {
            counts: peerlane::Counts::default().into(),
            nanoseconds: 0,
            route: c"".as_ptr(),
            clean: false,
        }
    }
}

impl From<&peerlane::Report> for Report {
    fn from(report: &peerlane::Report) -> Self {
        Self {
            counts: report.counts.into(),
            nanoseconds: u64::try_from(report.elapsed.as_nanos()).unwrap_or(u64::MAX),
            route: name_of(report.route).as_ptr(),
            clean: report.is_clean(),
        }
    }
}

fn name_of(route: Route) -> &'static CStr {
    match route {
        Route::Auto => c"auto",
        Route::Bounce => c"bounce",
        Route::DirectPull => c"direct-pull",
        Route::DirectPush => c"direct-push",
    }
}
