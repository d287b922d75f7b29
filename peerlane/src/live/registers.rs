//! A card's registers, for the program that runs a stream.

use std::ops::Range;
use std::sync::{Arc, Weak};

use config::design::Port;
use fpga_xilinx::Direction;
use pcie::{Le32, PciAddress, Size};
use platform::{BARS, Device, Mmio};

use crate::error::{Error, Misuse};
use crate::spec::Spec;

/// The 32-bit little-endian registers in one BAR, for any thread, until the stream stops.
///
/// Values are in the CPU's byte order. An access comes after all of its thread's earlier ones, to
/// memory and to devices alike, and a read also comes before all later ones.
#[derive(Clone, Debug)]
pub struct Registers(Weak<Bar>);

impl Registers {
    /// Reads the register at this offset in bytes.
    pub fn read(&self, offset: u64) -> Result<u32, Error> {
        let bar = self.0.upgrade().ok_or(Misuse::Stopped)?;
        let value = bar.memory.read::<Le32>(index(offset));
        Ok(value.map_err(|_| bar.lacks(offset))?.get())
    }

    /// Writes it. The write is posted: to know that it has arrived, read any register of the card.
    pub fn write(&self, offset: u64, value: u32) -> Result<(), Error> {
        let bar = self.0.upgrade().ok_or(Misuse::Stopped)?;
        if let Some(&(_, what)) = bar.reserved.iter().find(|it| it.0.contains(&offset)) {
            let bar = bar.number;
            return Err(Misuse::Reserved { bar, offset, what }.into());
        }
        let written = bar.memory.write(index(offset), Le32::new(value));
        Ok(written.map_err(|_| bar.lacks(offset))?)
    }
}

fn index(offset: u64) -> usize {
    usize::try_from(offset).unwrap_or(usize::MAX)
}

/// Offsets in a BAR, each range with its name.
type Reserved = Vec<(Range<u64>, &'static str)>;

#[derive(Debug)]
struct Bar {
    number: u8,
    memory: Mmio,
    reserved: Reserved,
}

impl Bar {
    fn lacks(&self, offset: u64) -> Misuse {
        let (bar, size) = (self.number, Size(self.memory.len() as u64));
        Misuse::NoSuchRegister { bar, offset, size }
    }
}

/// A function's BARs. A mapping keeps the function from its next owner, so [`Registers`] hold none.
#[derive(Debug)]
pub struct Bars {
    function: PciAddress,
    dma_bar: Option<u8>,
    mapped: Vec<Arc<Bar>>,
}

impl Bars {
    /// `design` is given for the FPGA. Mapping a BAR does not touch it.
    pub fn map(device: &Device, design: Option<&Spec>) -> Result<Self, Error> {
        let sizes = (0..)
            .take(BARS)
            .filter_map(|it| Some((it, device.bar_size(it)?)));
        let dma_bar = design.and_then(|spec| spec.config.dma_bar(sizes));
        let mut mapped = Vec::new();
        for number in (0..).take(BARS).filter(|&number| Some(number) != dma_bar) {
            let memory = match device.map_bar(number) {
                Err(platform::Error::NoSuchBar(..)) => continue,
                result => result?,
            };
            mapped.push(Arc::new(Bar {
                number,
                memory,
                reserved: design.map_or_else(Vec::new, |spec| reserved(spec, number)),
            }));
        }
        Ok(Self {
            function: device.address(),
            dma_bar,
            mapped,
        })
    }

    pub fn registers(&self, number: u8) -> Result<Registers, Error> {
        match self.mapped.iter().find(|bar| bar.number == number) {
            Some(bar) => Ok(Registers(Arc::downgrade(bar))),
            None if Some(number) == self.dma_bar => Err(Misuse::DmaBar(number).into()),
            None => Err(platform::Error::NoSuchBar(self.function, number).into()),
        }
    }
}

/// Where in a BAR a write would change a frame, or give a buffer away while it is in use.
fn reserved(spec: &Spec, bar: u8) -> Reserved {
    let config = &spec.config;
    let (source, sink) = (config.source.as_ref(), config.sink.as_ref());
    let buffers = |port: Option<&Port>, size| Some(port?.memory()?.for_frames(size).span());
    let memory = [
        (
            buffers(source, spec.frame_size(Direction::FromCard)),
            "the source's buffers",
        ),
        (
            buffers(sink, spec.frame_size(Direction::ToCard)),
            "the sink's buffers",
        ),
        (config.direct.scratch_span(), "direct.scratch"),
    ];
    let shown = memory.into_iter().filter_map(|(span, what)| {
        let window = config.direct.window.filter(|window| window.bar == bar)?;
        let part = window.span().intersection(span?)?;
        let start = window.offset_of(part)?;
        Some((start..start.saturating_add(part.size.0), what))
    });
    let ports = [(source, "source.acknowledge"), (sink, "sink.acknowledge")];
    let acknowledges = ports.into_iter().filter_map(|(port, what)| {
        let port = port.filter(|port| port.registers.bar == Some(bar))?;
        let start = port.registers.acknowledge?.offset() as u64;
        Some((start..start.saturating_add(4), what))
    });
    shown.chain(acknowledges).collect()
}
