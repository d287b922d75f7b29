//! Reading and writing the FPGA's registers and memory by hand, while nothing else has it.

use config::Config;
use config::design::Register;
use fpga_xilinx::{Direction, RING_MEMORY};
use pcie::{CardAddr, Le32, Mapping, Size, Span};
use peerlane::device::Mmio;
use peerlane::{Bitstream, CardDma, Error, Misuse, spare_queue};

/// The most that is dumped or loaded at once, since it is held in memory.
pub const LARGEST_COPY: Size = Size::mib(256);
/// How much of the pool it passes through, at most.
const PASSAGE: Size = Size::mib(2);

/// The FPGA, whose `fpga.id` has been checked.
pub struct Card<'a> {
    bitstream: Bitstream,
    config: &'a Config,
}

impl<'a> Card<'a> {
    /// Fails if the windows are not set up, or a stream has it.
    pub fn open(config: &'a Config) -> Result<Self, Error> {
        let address = peerlane::locate(config, true)?.fpga;
        let bitstream = Bitstream::open(address.ok_or(Error::NoSource)?, config)?;
        Ok(Self::new(bitstream, config))
    }

    pub(crate) fn new(bitstream: Bitstream, config: &'a Config) -> Self {
        Self { bitstream, config }
    }

    pub(crate) fn bitstream(&self) -> &Bitstream {
        &self.bitstream
    }

    fn register(&self, bar: u8, register: Register) -> Result<Mmio, Error> {
        let memory = self.bitstream.device.map_bar(bar)?;
        let (offset, size) = (register.offset() as u64, Size(memory.len() as u64));
        let word = memory.part(register.offset(), 4);
        Ok(word.map_err(|_| Misuse::NoSuchRegister { bar, offset, size })?)
    }

    /// Reads a 32-bit little-endian register.
    pub fn read(&self, bar: u8, register: Register) -> Result<u32, Error> {
        Ok(self.register(bar, register)?.read::<Le32>(0)?.get())
    }

    /// Writes one.
    pub fn write(&self, bar: u8, register: Register, value: u32) -> Result<(), Error> {
        Ok(self.register(bar, register)?.write(0, Le32::new(value))?)
    }

    /// Reads card memory by DMA.
    pub fn dump(&self, start: CardAddr, size: Size) -> Result<Vec<u8>, Error> {
        let span = span_of(start, size)?;
        let mut bytes = vec![0; index(size.0)];
        self.copy(Direction::FromCard, span, |at, part| {
            Ok(part.read_bytes(0, &mut bytes[index(at.0 - start.0)..][..part.len()])?)
        })?;
        Ok(bytes)
    }

    /// Writes it.
    pub fn load(&self, start: CardAddr, bytes: &[u8]) -> Result<(), Error> {
        let span = span_of(start, Size(bytes.len() as u64))?;
        self.copy(Direction::ToCard, span, |at, part| {
            Ok(part.write_bytes(0, &bytes[index(at.0 - start.0)..][..part.len()])?)
        })
    }

    fn copy(
        &self,
        way: Direction,
        span: Span<CardAddr>,
        each: impl FnMut(CardAddr, &Mapping) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let device = &self.bitstream.device;
        let room = Size(device.pool_size().0.saturating_sub(RING_MEMORY.0)).min(PASSAGE);
        let (rings, data) = (
            device.export(0, RING_MEMORY)?,
            device.export(RING_MEMORY.0, room)?,
        );
        let dma = self.bitstream.start_dma()?;
        let card = CardDma {
            dma: &dma,
            queue: spare_queue(&dma, self.config),
            rings: &rings,
            data: &data,
        };
        let copied = card
            .copy(way, &[span], each)
            .and_then(|()| Ok(dma.check()?));
        drop(dma);
        copied.and(device.disable_dma().map_err(Error::from))
    }
}

fn index(offset: u64) -> usize {
    offset.try_into().unwrap_or(usize::MAX)
}

fn span_of(start: CardAddr, size: Size) -> Result<Span<CardAddr>, Error> {
    let why = match start.checked_add(size.0) {
        _ if size.0 == 0 => "there is nothing to copy; give at least one byte".into(),
        _ if size > LARGEST_COPY => {
            format!("{size} is too much; copy at most {LARGEST_COPY} at once")
        }
        None => format!("{size} from {start} pass the end of the address space; check the address"),
        Some(_) => return Ok(Span::at(start.0, size)),
    };
    Err(Error::Setting(why))
}
