//! Running a stream, and taking its results.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::time::Duration;

use crate::boundary::{self, Failure, guarded, output};
use crate::session;
use crate::types::{Board, Counts, Frame, Report, Status};

/// Takes the devices but leaves the source stopped, so that registers and peers can be set up.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_arm(board: *mut Board) -> Status {
    guarded(|| session::find(board)?.arm())
}

/// Takes the devices, unless the board is armed, and starts the source.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_start(board: *mut Board) -> Status {
    guarded(|| session::find(board)?.start())
}

/// Releases the frame in hand, and waits for the next. A timeout of 0 polls.
///
/// Slots pass from device to device only inside this call. PEERLANE_FAILED has ended the stream,
/// which must still be stopped. Unless a frame came, `frame` is zeroed.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_next(
    board: *mut Board,
    timeout_ms: u32,
    frame: Option<&mut MaybeUninit<Frame>>,
) -> Status {
    guarded(|| {
        let frame = output(frame, "frame", Frame::NONE)?;
        *frame = session::find(board)?.next(Duration::from_millis(timeout_ms.into()))?;
        Ok(())
    })
}

/// Sends the frame on to the sink now, rather than in the next call, and zeroes `frame`.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_release(board: *mut Board, frame: Option<&mut Frame>) -> Status {
    guarded(|| session::find(board)?.release(frame.ok_or_else(|| Failure::null("frame"))?))
}

/// The pages that hold the frame, as a dma-buf. The descriptor is the library's: do not close it.
///
/// A slot has the same one until the stream stops, so an import can be kept. Once the frame is
/// released, whatever was made of it shows a slot that a device owns. It is read-only.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_frame_dma_buf(
    board: *mut Board,
    frame: Option<&Frame>,
    fd: Option<&mut MaybeUninit<c_int>>,
) -> Status {
    guarded(|| {
        let fd = output(fd, "fd", -1)?;
        let frame = frame.ok_or_else(|| Failure::null("frame"))?;
        *fd = session::find(board)?.with_frame(frame, |it| Ok(it.dma_buf()?.as_raw_fd()))?;
        Ok(())
    })
}

/// Any thread: sets the bytes of the kernel's structure, little-endian, once the board is armed.
///
/// A frame gets all of a change or none. One before the first peerlane_next() reaches the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_set_parameters(
    board: *mut Board,
    bytes: *const c_void,
    size: usize,
) -> Status {
    guarded(|| {
        // SAFETY: the header asks for so many bytes.
        let bytes = unsafe { boundary::bytes(bytes, size) }?;
        let parameters = session::find(board)?.shared(|it| it.parameters.clone())?;
        Ok(parameters.set(bytes)?)
    })
}

/// Any thread: changes the kernel's parameters by name, as in "gain=1.5 weights=1,2,1".
///
/// A frame gets all of a change or none, and with an error none is made. Write numbers with a
/// decimal point, whatever the locale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_update_parameters(
    board: *mut Board,
    settings: *const c_char,
) -> Status {
    guarded(|| {
        // SAFETY: the header asks for a string.
        let text: String = unsafe { boundary::parsed(settings, "settings") }?;
        let settings = text.split_whitespace().map(str::parse);
        let settings: Vec<_> = settings
            .collect::<Result<_, String>>()
            .map_err(Failure::bad_input)?;
        let parameters = session::find(board)?.shared(|it| it.parameters.clone())?;
        Ok(parameters.update(&settings)?)
    })
}

/// Any thread: the counts, as they were when peerlane_next() last returned.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_get_counts(
    board: *mut Board,
    counts: Option<&mut MaybeUninit<Counts>>,
) -> Status {
    guarded(|| {
        let counts = output(counts, "counts", peerlane::Counts::default().into())?;
        *counts = session::find(board)?.shared(|it| Ok(it.counts))?.into();
        Ok(())
    })
}

/// Takes no more frames, sees those that have arrived through to the sink, and frees the devices.
///
/// The results are unmapped, and the board can be started again. `report` may be NULL. It is also
/// filled in if the stream had failed, which gives PEERLANE_FAILED.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_stop(
    board: *mut Board,
    report: Option<&mut MaybeUninit<Report>>,
) -> Status {
    guarded(|| {
        let report = report.map(|it| it.write(Report::of_no_stream()));
        let ended = session::find(board)?.stop()?;
        if let Some(report) = report {
            *report = Report::from(&ended);
        }
        ended.failure.map_or(Ok(()), |error| Err(error.into()))
    })
}
