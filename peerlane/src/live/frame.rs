//! A result, while no device owns its slot.

use std::fmt;
use std::os::fd::BorrowedFd;

use pcie::BusAddr;
use platform::Device;

use super::guard::Held;
use super::peer::Peer;
use crate::error::Error;

/// One result, in place in the pool. It borrows its [`LiveStream`](super::LiveStream).
///
/// Its slot goes back to the devices only in a call that needs the stream for itself, so a program
/// that could still touch it then does not compile. Each refused one has a twin that does.
///
/// Its bytes end with the next frame:
///
/// ```compile_fail,E0499
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let bytes = stream.next(wait)?.unwrap().bytes();
/// stream.next(wait)?;
/// println!("{bytes:?}");
/// # Ok(()) }
/// ```
/// ```
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let bytes = stream.next(wait)?.unwrap().bytes();
/// println!("{bytes:?}");
/// stream.next(wait)?;
/// # Ok(()) }
/// ```
///
/// They end with its release, even if the frame is forgotten:
///
/// ```compile_fail,E0502
/// # fn f(mut stream: peerlane::LiveStream) -> Result<(), peerlane::Error> {
/// let frame = stream.frame().unwrap();
/// let bytes = frame.bytes();
/// std::mem::forget(frame);
/// stream.release()?;
/// println!("{bytes:?}");
/// # Ok(()) }
/// ```
/// ```
/// # fn f(mut stream: peerlane::LiveStream) -> Result<(), peerlane::Error> {
/// let frame = stream.frame().unwrap();
/// let bytes = frame.bytes();
/// std::mem::forget(frame);
/// println!("{bytes:?}");
/// stream.release()?;
/// # Ok(()) }
/// ```
///
/// A frame does not outlive its stream:
///
/// ```compile_fail,E0505
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let frame = stream.next(wait)?.unwrap();
/// stream.stop();
/// println!("{frame:?}");
/// # Ok(()) }
/// ```
/// ```
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let frame = stream.next(wait)?.unwrap();
/// println!("{frame:?}");
/// stream.stop();
/// # Ok(()) }
/// ```
///
/// Its descriptor is borrowed in the same way:
///
/// ```compile_fail,E0499
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let dma_buf = stream.next(wait)?.unwrap().dma_buf()?;
/// stream.next(wait)?;
/// println!("{dma_buf:?}");
/// # Ok(()) }
/// ```
/// ```
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let dma_buf = stream.next(wait)?.unwrap().dma_buf()?;
/// println!("{dma_buf:?}");
/// stream.next(wait)?;
/// # Ok(()) }
/// ```
///
/// Other threads may read the bytes, but none that could still run afterwards:
///
/// ```compile_fail,E0597
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let bytes = stream.next(wait)?.unwrap().bytes();
/// std::thread::spawn(move || println!("{bytes:?}"));
/// # Ok(()) }
/// ```
/// ```
/// # fn f(mut stream: peerlane::LiveStream, wait: std::time::Duration) -> Result<(), peerlane::Error> {
/// let bytes = stream.next(wait)?.unwrap().bytes();
/// std::thread::scope(|scope| drop(scope.spawn(move || println!("{bytes:?}"))));
/// # Ok(()) }
/// ```
pub struct Frame<'a> {
    pub(super) held: Held<'a>,
    pub(super) device: &'a Device,
}

impl<'a> Frame<'a> {
    /// The kernel's output, or without a kernel the source's frame. It starts on a page.
    ///
    /// The bytes are as the devices wrote them, so words are little-endian on any CPU.
    pub fn bytes(&self) -> &'a [u8] {
        self.held.bytes()
    }

    /// Counts from 0. A gap means that frames were lost, or failed verification.
    pub fn sequence(&self) -> u64 {
        self.held.header.sequence
    }

    /// The pages that hold it, as a dma-buf, for another driver to import or another process to map.
    ///
    /// A slot has the same descriptor whenever it comes round, so an import can be kept. That is
    /// beyond the compiler's reach: once the frame is released, whatever was made of the
    /// descriptor shows a slot that a device owns. It is read-only.
    pub fn dma_buf(&self) -> Result<BorrowedFd<'a>, Error> {
        self.held.dma_buf(self.device)
    }

    /// Where `peer` reads it. Keep the frame until the card has done so.
    pub fn bus_address(&self, peer: &Peer) -> Result<BusAddr, Error> {
        peer.address_of(self.held.slot)
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ring::Header { sequence, length } = self.held.header;
        write!(f, "frame {sequence} of {length} bytes")
    }
}
