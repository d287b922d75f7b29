//! The DMA engine by itself: patterns from the pool to `direct.scratch` and back.

use std::thread::sleep;
use std::time::Duration;

use fpga_xilinx::{Direction, Dma, DmaRegion, MemoryQueue, RING_MEMORY};
use pcie::{BusAddr, CardAddr, Size, Span};

use super::fpga::engine;
use super::path::Reachable;
use super::pattern::{Damage, Pattern};
use super::record::{Checked, Halt, Notes};
use config::Config;
use peerlane::device::{Device, PoolBuffer};
use peerlane::{Bitstream, spare_queue, stream};

/// Twenty times PCIe's longest default completion timeout.
const LIMIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_micros(50);
/// All of the scratch memory first, then less than a word, a packet and a page.
const LENGTHS: [usize; 4] = [4096, 3, 129, 4093];
/// The copies are spread over the whole pool, in places that each hold a pattern and its copy.
const PLACES: usize = 32;
const PLACE: usize = 16 << 10;
const RINGS: u64 = 2 * RING_MEMORY.0;

struct Queues {
    to_card: MemoryQueue,
    from_card: MemoryQueue,
    scratch: CardAddr,
    data: PoolBuffer,
}

pub fn copy(cards: &Reachable, config: &Config, notes: &mut Notes) -> Checked {
    let Some(scratch) = config.direct.scratch_span() else {
        return Err(Halt::ruled_out(
            "DMA was not tried by itself, as no card memory may be overwritten",
            "add direct.scratch, the address of 4 KiB that the design does not use",
        ));
    };
    let bitstream = Bitstream::open(cards.fpga().address, config)?;
    engine(&bitstream, config)?;
    let (device, dma) = (&bitstream.device, bitstream.start_dma()?);
    let mut queues = match Queues::open(device, &dma, config, scratch) {
        Err(error) if error.is_bad_input() => return Err(Halt::of(error).excused()),
        queues => queues?,
    };

    let last = queues.data.mapping().len() - PLACE;
    for (round, len) in (0..PLACES).zip(LENGTHS.into_iter().cycle()) {
        let place = last / PLACE * round / (PLACES - 1) * PLACE;
        let pattern = Pattern::new(len);
        let damage = queues.there_and_back(&pattern, place, len)?;
        if damage.is_some() || round == PLACES - 1 {
            notes.confirm(
                "the DMA engine's copies are exact and coherent",
                damage.is_none(),
            );
        }
        if let Some(damage) = damage {
            return Err(explain(damage, len, queues.bus_address(place)));
        }
        if round == 0 {
            check_window(device, config, scratch, &pattern)?;
        }
    }
    dma.check()?;
    drop((queues, dma));
    let stopped = device.disable_dma().map_err(Halt::from);
    notes.prove("the FPGA has no reads pending once stopped", stopped)?;
    Ok(format!(
        "{PLACES} patterns came back, from all over the pool"
    ))
}

impl Queues {
    fn open(
        device: &Device,
        dma: &Dma,
        config: &Config,
        scratch: Span<CardAddr>,
    ) -> Result<Self, stream::Error> {
        let id = spare_queue(dma, config);
        let size = device.pool_size().0.saturating_sub(RINGS).max(PLACE as u64);
        let data = device.export(RINGS, Size(size))?;
        let queue = |direction, offset| {
            let rings = device.export(offset, RING_MEMORY)?;
            let region = DmaRegion {
                rings: rings.mapping().clone(),
                rings_at: rings.bus_address(),
                buffers: data.bus_address()..BusAddr(data.bus_address().0 + size),
                write_back: None,
            };
            let card = scratch.start..CardAddr(scratch.end());
            Ok::<_, stream::Error>(dma.memory_queue(id, direction, region, card, LIMIT)?)
        };
        Ok(Self {
            to_card: queue(Direction::ToCard, 0)?,
            from_card: queue(Direction::FromCard, RING_MEMORY.0)?,
            scratch: scratch.start,
            data,
        })
    }

    fn bus_address(&self, offset: usize) -> BusAddr {
        BusAddr(self.data.bus_address().0 + offset as u64)
    }

    fn there_and_back(
        &mut self,
        pattern: &Pattern,
        from: usize,
        len: usize,
    ) -> Checked<Option<Damage>> {
        let to = from + PLACE / 2;
        pattern.lay_out(self.data.mapping(), from, to)?;
        let (source, target) = (self.bus_address(from), self.bus_address(to));
        for (queue, host) in [(&mut self.to_card, source), (&mut self.from_card, target)] {
            let before = queue.poll()?;
            queue.submit(host, self.scratch, len as u64)?;
            // The deadline is the queue's.
            while queue.poll()? == before {
                sleep(POLL);
            }
        }
        Ok(pattern.damage(self.data.mapping(), to)?)
    }
}

fn explain(damage: Damage, len: usize, at: BusAddr) -> Halt {
    let fix = match damage {
        Damage::Missing => "the FPGA's writes do not reach RAM: check fpga.dma_bits and the PAMU",
        Damage::Blank(_) => "check that direct.scratch is memory that the MM engines reach",
        Damage::Wrong(_) => "check that the design leaves direct.scratch alone, and its timing",
        Damage::Overrun => {
            "send us the report: Peerlane takes the DMA engine to copy exact lengths"
        }
    };
    let message =
        format!("the DMA engine copied {len} bytes from bus address {at} and back, but {damage}");
    Halt::failed(message, fix)
}

/// Only reads, so a wrong window is found before direct-pull writes through it.
fn check_window(
    device: &Device,
    config: &Config,
    scratch: Span<CardAddr>,
    pattern: &Pattern,
) -> Checked<()> {
    let window = config.direct.window;
    let Some((bar, offset)) = window.and_then(|it| Some((it.bar, it.offset_of(scratch)?))) else {
        return Ok(());
    };
    let in_bar = usize::try_from(offset).unwrap_or(usize::MAX);
    if pattern.is_in(&device.map_bar(bar)?, in_bar)? {
        return Ok(());
    }
    Err(Halt::failed(
        format!(
            "BAR {bar} does not show at offset {offset:#x} what the DMA engine wrote to direct.scratch"
        ),
        "correct direct.window: its bar, its offset, or the card address in memory",
    ))
}
