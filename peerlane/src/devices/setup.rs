//! Handing out memory while a run is put together, and showing it to the GPU and the cards.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::os::fd::AsFd;

use compute::Kernel;
use config::design::{Card, Register, RegisterMap};
use fpga_xilinx::Dma;
use pcie::{BusAddr, Le32, Mapping, PciAddress, Size, Span};
use platform::{LONGEST_STANDSTILL, PAGE, PoolBuffer};
use ring::handshake::{Condition, Gap, Op};
use ring::{Gpu, Import, Layout, Location, RingAt, Slot, Traces, control};

use super::controls::Controls;
use super::fpga::Fpga;
use super::owner::Owner;
use crate::error::{Error, Obstacle};
use crate::spec::{Spec, length};

/// A register may change between two reads, so it takes this many bad ones to refuse a card.
const PROBING_READS: u32 = 3;

const MARKED_AT_ONCE: u64 = 1 << 20;

/// A ring's frames as the FPGA finds them: in the pool, or in the GPU's BAR.
#[derive(Clone, Copy, Debug)]
pub struct BusFrames(pub Span<BusAddr>);

impl BusFrames {
    pub fn of(self, slot: &Slot) -> BusAddr {
        BusAddr(self.0.start.0 + slot.offset_among_frames())
    }

    pub fn range(self) -> Range<BusAddr> {
        self.0.start..BusAddr(self.0.end())
    }
}

/// One direction's ring in a run that the CPU drives.
pub struct Frames {
    /// Its records, and its frames unless they lie in VRAM alone.
    pub memory: Mapping,
    /// The same for the GPU.
    pub at: Location,
    /// Its offset in the pool.
    pub offset: u64,
    /// What a queue may touch there: the frames, but not their flags and headers.
    pub bus: BusFrames,
    /// A frame of VRAM for each slot, if it has any.
    pub vram: Option<Location>,
}

/// What sources, routes and sinks are built from.
pub struct Setup<'a> {
    pub spec: &'a Spec,
    pub layout: Layout,
    pub gpu: Box<dyn Gpu>,
    pub owner: &'a mut Owner,
    /// The pool is handed out from its start.
    used: u64,
    /// The pages of BARs that the GPU has been given.
    bars: BTreeMap<(PciAddress, u8, u64, u64), Location>,
}

impl<'a> Setup<'a> {
    pub fn new(spec: &'a Spec, layout: Layout, gpu: Box<dyn Gpu>, owner: &'a mut Owner) -> Self {
        Self {
            spec,
            layout,
            gpu,
            owner,
            used: 0,
            bars: BTreeMap::new(),
        }
    }

    /// Opens the Radeon at `address`, under the module's watchdog. The pool's first page is the control block.
    pub fn on_e9171(
        spec: &'a Spec,
        layout: Layout,
        address: PciAddress,
        kernel: Option<&Kernel>,
        owner: &'a mut Owner,
    ) -> Result<(Self, Option<Traces>), Error> {
        let pool = owner.pool().ok_or(Error::NoSource)?;
        let (block, timeout) = (pool.export(0, control::SIZE)?, spec.gpu_timeout());
        let mut gpu = gpu_e9171::Backend::open(address, (block.as_fd(), block.mapping()), timeout)?;
        let input_bytes = length(spec.config.stream.frame_size);
        let traces = kernel.map(|it| gpu.load(it, input_bytes)).transpose()?;
        // The safe frame goes out first.
        let limit = timeout + spec.limits().safe_frame;
        pool.guard(&gpu, &block, limit.min(LONGEST_STANDSTILL))?;
        let it = Self {
            used: control::SIZE.0,
            ..Self::new(spec, layout, Box::new(gpu), owner)
        };
        Ok((it, traces))
    }

    pub fn fpga(&mut self) -> Result<&mut Fpga, Error> {
        match self.owner {
            Owner::Fpga(fpga) => Ok(fpga),
            _ => Err(Error::NoSource),
        }
    }

    /// The next part of the pool. Each is a dma-buf of its own, so the GPU, which is given the
    /// frame rings alone, cannot write a descriptor.
    pub fn take(&mut self, size: Size) -> Result<PoolBuffer, Error> {
        let part = self
            .owner
            .pool()
            .ok_or(Error::NoSource)?
            .export(self.used, size)?;
        self.used += size.0;
        Ok(part)
    }

    /// The next two parts, which are then handed out again.
    pub fn borrow(&mut self, [first, second]: [Size; 2]) -> Result<[PoolBuffer; 2], Error> {
        let used = self.used;
        let parts = [self.take(first)?, self.take(second)?];
        self.used = used;
        Ok(parts)
    }

    /// A ring of empty slots in the host's memory. Without `has_frames`, only its records lie there.
    pub fn host_ring(&mut self, has_frames: bool) -> Result<Frames, Error> {
        let (offset, records) = (self.used, self.layout.first_frame());
        let size = if has_frames {
            self.layout.size()
        } else {
            Size(records)
        };
        let [start, len, records_len] =
            [offset, size.0, records].map(|it| usize::try_from(it).unwrap_or(usize::MAX));
        let (memory, at, bus) = if let Owner::Process(own) = &*self.owner {
            let memory = match own {
                Some(own) => own.part(start, len)?,
                None => Mapping::anonymous(len).map_err(Error::Host)?,
            };
            memory.write_bytes(0, &vec![0; records_len])?;
            self.used += size.0;
            let at = self.gpu.import(Import::Host(&memory))?;
            (memory, at, 0)
        } else {
            let part = self.take(size)?;
            let at = self.gpu.import(Import::DmaBuf(part.as_fd()))?;
            (part.mapping().clone(), at, part.bus_address().0)
        };
        let bus = BusFrames(Span::between(bus + records, bus + size.0));
        Ok(Frames {
            memory,
            at,
            offset,
            bus,
            vram: None,
        })
    }

    /// A ring of empty slots in VRAM: as many as the run has, or the one that is ever in use where
    /// the GPU starts each transfer and waits for it.
    pub fn vram_ring(&mut self, has_many: bool, frame_size: Size) -> Result<RingAt, Error> {
        let one = Layout::new(1, frame_size).filter(|_| !has_many);
        let layout = one.unwrap_or(self.layout);
        let at = self.gpu.allocate(layout.size())?;
        self.gpu.write(
            at,
            &vec![0; usize::try_from(layout.first_frame()).unwrap_or(0)],
        )?;
        Ok(RingAt {
            at,
            layout,
            frame_bytes: length(frame_size),
        })
    }

    /// Fills the slots of a ring that a card is to write with a word that no frame is likely to repeat.
    pub fn mark_unwritten(&mut self, ring: RingAt) -> Result<Gap, Error> {
        let [a, b, c, ..] = RandomState::new().hash_one(()).to_le_bytes();
        let (mark, size) = ([a, b, c, 0xa5], ring.layout.frames_size().0);
        let marks = mark.repeat(length(Size(size.min(MARKED_AT_ONCE))) as usize / 4);
        for offset in (0..size).step_by(marks.len()) {
            let len = length(Size(MARKED_AT_ONCE.min(size - offset))) as usize;
            self.gpu.write(ring.frame(0).plus(offset), &marks[..len])?;
        }
        Ok(Gap::Unwritten(u32::from_le_bytes(mark)))
    }

    /// Some bytes of a BAR of a `card`, or of the FPGA, for the GPU. It is given no other pages.
    pub fn import_bar(
        &mut self,
        card: Option<&Card>,
        bar: u8,
        offset: u64,
        size: Size,
    ) -> Result<Location, Error> {
        let fpga = self.owner.fpga().ok_or(Error::NoSource)?;
        let device = card.map_or(fpga.device(), |it| fpga.card(it));
        let (start, end) = (
            offset - offset % PAGE.0,
            (offset + size.0).next_multiple_of(PAGE.0),
        );
        let key = (device.address(), bar, start, end);
        let pages = match self.bars.get(&key) {
            Some(&pages) => pages,
            None => self.gpu.import(Import::DmaBuf(
                device.export_bar(bar, start, Size(end - start))?.as_fd(),
            ))?,
        };
        self.bars.insert(key, pages);
        Ok(pages.plus(offset - start))
    }

    /// The same for one of the registers of a `map`, if it has it.
    pub fn register(
        &mut self,
        card: Option<&Card>,
        map: &RegisterMap,
        register: Option<Register>,
    ) -> Result<Option<Location>, Error> {
        let found = map.bar.zip(register);
        found
            .map(|(bar, it)| self.import_bar(card, bar, it.offset() as u64, Size(4)))
            .transpose()
    }

    /// Shows that the GPU's requests reach that register and that the answers return: it must read
    /// there what the CPU does. Nothing is written. The fabric must be known to allow it.
    pub fn probe_register(
        &mut self,
        card: Option<&Card>,
        bar: u8,
        register: Register,
    ) -> Result<(), Obstacle> {
        let fpga = self.fpga()?;
        let mapped = card
            .map_or(fpga.device(), |it| fpga.card(it))
            .map_bar(bar)?;
        let read = || mapped.read::<Le32>(register.offset()).map(Le32::get);
        let at = self.import_bar(card, bar, register.offset() as u64, Size(4))?;
        let mut result = Ok(());
        for _ in 0..PROBING_READS {
            let (before, by_gpu, by_cpu) = (read()?, self.gpu.read_word(at)?, read()?);
            let is_counting = before != by_cpu && by_gpu != u32::MAX;
            if by_gpu == by_cpu || is_counting {
                return Ok(());
            }
            result = Err(Obstacle::ReadLost {
                register,
                by_gpu,
                by_cpu,
            });
        }
        result
    }

    /// What the GPU is to find in a register of the DMA engine, if the run uses that and it has one.
    pub fn dma_register(
        &mut self,
        holds: impl FnOnce(&Dma) -> Option<fpga_xilinx::Condition>,
    ) -> Result<Option<Condition>, Error> {
        let fpga = self.fpga()?;
        let Some(it) = fpga.dma.as_ref().and_then(holds) else {
            return Ok(None);
        };
        let bar = fpga.bitstream.dma_bar()?;
        let at = self.import_bar(None, bar, it.offset, Size(4))?;
        Ok(Some(Condition::bits(at, it.mask, it.value)))
    }

    /// What the GPU writes to stop a `card`, or an end of the design.
    pub fn stop_ops(
        &mut self,
        card: Option<&Card>,
        map: &RegisterMap,
        controls: &Controls,
    ) -> Result<Vec<Op>, Error> {
        let mut ops = Vec::new();
        for (register, value) in controls.stop_list() {
            ops.extend(
                self.register(card, map, Some(register))?
                    .map(|at| Op::Write(at, value)),
            );
        }
        Ok(ops)
    }

    /// Fixes a buffer in VRAM for a `card`, or for the FPGA.
    pub fn pin(&mut self, card: Option<&Card>, buffer: Location) -> Result<BusFrames, Obstacle> {
        let (dma_buf, bits) = (self.gpu.export(buffer)?, self.dma_bits(card));
        let fpga = self.fpga()?;
        let vram = card
            .map_or(fpga.device(), |it| fpga.card(it))
            .pin_vram(fpga.machine.gpu, dma_buf)?;
        log::debug!("a buffer of VRAM is pinned as {vram} on the bus");
        // An address that the card cut short would lie in DDR.
        match u128::from(vram.end()) > 1 << bits.min(64) {
            true => Err(Obstacle::BeyondReach { vram, bits }),
            false => Ok(BusFrames(vram)),
        }
    }

    /// How many address bits the DMA of a `card` drives, or that of the FPGA.
    pub fn dma_bits(&self, card: Option<&Card>) -> u8 {
        let config = &self.spec.config;
        let device = card.and_then(|it| config.device(it));
        device
            .map_or(config.fpga.dma_bits, |it| it.dma_bits)
            .unwrap_or(64)
    }
}
