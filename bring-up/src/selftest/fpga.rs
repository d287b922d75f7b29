//! The FPGA as the CPU sees it.

use board_t1040::apply::State;
use board_t1040::plan::Plan;
use fpga_xilinx::Error::{NoEngine, UnknownVersion, Unsupported};
use fpga_xilinx::{RegisterAccess, Variant};

use super::path::{self, Reachable};
use super::record::{Checked, Halt, Notes};
use super::survey::{hex, ids, link_of};
use config::{Config, Route};
use pcie::Le32;
use peerlane::device::{Device, Mmio};
use peerlane::{Bitstream, Error};

/// In the QDMA's BAR.
const PAYLOAD: usize = 0x008;
pub const SCRATCH_WORD: usize = 0x080;
const ENGINES: usize = 0x118;
const QUEUES: usize = 0x120;
const VERSION: usize = 0x134;

/// No BAR is touched yet.
pub fn take(state: &State, plan: &Plan, notes: &mut Notes) -> Checked {
    let fpga = path::fpga(state, plan)?;
    notes.compare("FPGA's link", link_of(fpga, true), link_of(fpga, false));
    let device = Device::open(fpga.address)?;
    let pool = device.export(0, device.pool_size())?;
    notes.compare(
        "pool's bus address",
        plan.pool.place.bus,
        pool.bus_address(),
    );
    Ok(format!("{} at {}", ids(fpga), fpga.address))
}

/// Refuses an engine that we cannot drive. That fails only a route that needs one.
pub fn engine(bitstream: &Bitstream, config: &Config) -> Checked<(Mmio, Variant)> {
    let find = || {
        let bar = bitstream.dma_registers()?;
        Ok((bar.clone(), Variant::identify(&bar)?.supported()?))
    };
    find().map_err(|error| match (&error, config.stream.route) {
        (Error::Dma(Unsupported(_) | UnknownVersion { .. }), Route::Auto | Route::DirectPull)
        | (Error::Dma(NoEngine { .. }) | Error::NoDmaBar(_), Route::DirectPull) => {
            Halt::of(error).excused()
        }
        _ => Halt::of(error),
    })
}

/// A word that the QDMA's scratch register does not keep, and what it gives instead.
pub fn lost_word(bar: &dyn RegisterAccess) -> Checked<Option<[u32; 2]>> {
    let old = bar.read(SCRATCH_WORD)?;
    for word in [0x0123_4567, !0x0123_4567, old] {
        bar.write(SCRATCH_WORD, word)?;
        let found = bar.read(SCRATCH_WORD)?;
        if found != word {
            return Ok(Some([word, found]));
        }
    }
    Ok(None)
}

pub fn registers(cards: &Reachable, config: &Config, notes: &mut Notes) -> Checked {
    let bitstream = Bitstream::open(cards.fpga().address, config)?;
    let (registers, variant) = engine(&bitstream, config)?;
    let bar: &dyn RegisterAccess = &registers;
    if variant == Variant::Xdma {
        notes.saw("XDMA's first channel", hex(bar.read(0)?));
        return Ok(format!("{variant} in BAR {}", bitstream.dma_bar()?));
    }
    notes.saw("QDMA's version", hex(bar.read(VERSION)?));
    notes.saw("QDMA's engines", hex(bar.read(ENGINES)?));
    if let Some(express) = cards.fpga().express {
        let programmed = 128 << (bar.read(PAYLOAD)? >> 4 & 7);
        notes.compare("payload as the QDMA has it", express.payload(), programmed);
    }

    let lost = lost_word(bar)?;
    notes.confirm("the QDMA's scratch register keeps a word", lost.is_none());
    if let Some([word, found]) = lost {
        notes.warn(
            format!("the QDMA's scratch register gave {found:#010x} for {word:#010x}"),
            "if DMA fails too, writes do not reach the FPGA: check its clock and reset",
        );
        return Ok(variant.to_string());
    }
    let queues = bar.read(QUEUES)? & 0xfff;
    Ok(format!("{variant} with {queues} queues"))
}

/// Reads only what a stream reads too, and writes nothing.
pub fn design(cards: &Reachable, config: &Config, notes: &mut Notes) -> Checked {
    let (source, sink, direct) = (config.source.as_ref(), config.sink.as_ref(), config.direct);
    let [[made, dropped], [taken, errors]] = [source, sink].map(|port| {
        let map = port.map(|it| &it.registers);
        [map.and_then(|it| it.ready), map.and_then(|it| it.errors)]
            .map(|it| Some((map?.bar?, it?.offset())))
    });
    let scratch = direct.window.zip(direct.scratch_span());
    let scratch = scratch.and_then(|(window, span)| {
        Some((window.bar, usize::try_from(window.offset_of(span)?).ok()?))
    });
    let words = [
        ("source.ready", made),
        ("source.dropped", dropped),
        ("sink.ready", taken),
        ("sink.errors", errors),
        ("direct.scratch", scratch),
    ];
    let device = Bitstream::open(cards.fpga().address, config)?.device;
    let mut read = Vec::new();
    for (name, place) in words {
        let Some((bar, offset)) = place else { continue };
        let word = device.map_bar(bar)?.read::<Le32>(offset)?.get();
        // What card memory holds is the user's, and says nothing about the board.
        if place != scratch {
            notes.saw(name, hex(word));
        }
        if place != scratch && word == u32::MAX {
            notes.warn(
                format!("{name} reads as all ones, as a register that nothing answers for does"),
                "check its offset and register_bar, and that the design has its clock",
            );
        }
        read.push(name);
    }
    if read.is_empty() {
        return Err(Halt::ruled_out(
            "the configuration names no counter or memory of the design, so none was read",
            "add source.ready or source.dropped if the design has one",
        ));
    }
    Ok(format!("read {}", read.join(", ")))
}
