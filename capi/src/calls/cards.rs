//! The FPGA's registers, and a third card.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use peerlane::{Peer, Registers};

use crate::boundary::{self, Failure, guarded, output};
use crate::session::{self, bar_number};
use crate::types::{Board, Frame, Memory, PeerId, Status};

/// Any thread: reads a 32-bit little-endian register of the FPGA's design, once the board is armed.
///
/// `offset` is in bytes, and `value` in the CPU's byte order. The read comes after all of the
/// thread's earlier accesses, and before all later ones. The DMA engine's BAR is refused.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_read_register(
    board: *mut Board,
    bar: u32,
    offset: u64,
    value: Option<&mut MaybeUninit<u32>>,
) -> Status {
    guarded(|| {
        let value = output(value, "value", 0)?;
        *value = of_fpga(board, bar)?.read(offset)?;
        Ok(())
    })
}

/// Any thread: writes one, after all of the thread's earlier accesses. The write is posted.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_write_register(
    board: *mut Board,
    bar: u32,
    offset: u64,
    value: u32,
) -> Status {
    guarded(|| Ok(of_fpga(board, bar)?.write(offset, value)?))
}

/// Takes a third card, which has no driver, so that it can read the results.
///
/// `address` is like "0001:06:00.0", its DMA drives so many `address_bits`, and `memory` is a
/// peerlane_memory. However the stream or the process ends, that DMA ends before its memory is
/// given up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peerlane_open_peer(
    board: *mut Board,
    address: *const c_char,
    address_bits: u8,
    memory: c_int,
    peer: Option<&mut MaybeUninit<PeerId>>,
) -> Status {
    guarded(|| {
        let peer = output(peer, "peer", 0)?;
        // SAFETY: the header asks for a string.
        let address = unsafe { boundary::parsed(address, "address") }?;
        let memory = match memory {
            _ if memory == Memory::PEERLANE_POOL as c_int => peerlane::Memory::Pool,
            _ if memory == Memory::PEERLANE_VRAM as c_int => peerlane::Memory::Vram,
            _ => {
                return Err(Failure::bad_input(
                    "memory is neither PEERLANE_POOL nor PEERLANE_VRAM",
                ));
            }
        };
        *peer = session::find(board)?.open_peer(address, address_bits, memory)?;
        Ok(())
    })
}

/// Any thread: turns a peer's bus mastering on. Stop what an earlier run left going in it first.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_peer_enable_dma(board: *mut Board, peer: PeerId) -> Status {
    guarded(|| Ok(find_peer(board, peer)?.enable_dma()?))
}

/// Any thread: as peerlane_read_register(), for a peer.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_peer_read_register(
    board: *mut Board,
    peer: PeerId,
    bar: u32,
    offset: u64,
    value: Option<&mut MaybeUninit<u32>>,
) -> Status {
    guarded(|| {
        let value = output(value, "value", 0)?;
        *value = of_peer(board, peer, bar)?.read(offset)?;
        Ok(())
    })
}

/// Any thread: as peerlane_write_register(), for a peer.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_peer_write_register(
    board: *mut Board,
    peer: PeerId,
    bar: u32,
    offset: u64,
    value: u32,
) -> Status {
    guarded(|| Ok(of_peer(board, peer, bar)?.write(offset, value)?))
}

/// Where a peer reads the frame. Keep the frame until the card has done so.
#[unsafe(no_mangle)]
pub extern "C" fn peerlane_frame_bus_address(
    board: *mut Board,
    frame: Option<&Frame>,
    peer: PeerId,
    address: Option<&mut MaybeUninit<u64>>,
) -> Status {
    guarded(|| {
        let address = output(address, "address", 0)?;
        let frame = frame.ok_or_else(|| Failure::null("frame"))?;
        let peer = find_peer(board, peer)?;
        *address = session::find(board)?
            .with_frame(frame, |it| it.bus_address(&peer))?
            .0;
        Ok(())
    })
}

fn find_peer(board: *mut Board, peer: PeerId) -> Result<Peer, Failure> {
    session::find(board)?.shared(|it| it.peer(peer))
}

fn of_fpga(board: *mut Board, bar: u32) -> Result<Registers, Failure> {
    session::find(board)?.shared(|it| it.registers(bar))
}

fn of_peer(board: *mut Board, peer: PeerId, bar: u32) -> Result<Registers, Failure> {
    Ok(find_peer(board, peer)?.registers(bar_number(bar)?)?)
}
