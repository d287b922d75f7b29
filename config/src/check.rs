//! The rules that tie a design to the rest of the configuration.

use pcie::{Bar, BarKind, Size};

use crate::design::{Card, MAX_QUEUES, Mode, Port, RegisterMap, Role, Window, receive_buffer_size};
use crate::tables::Config;

/// Why a design cannot be driven as it is described.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("[{table}]: {why}")]
pub struct DesignError {
    /// `source`, `sink`, `direct`, `loop` or `fpga`.
    pub table: &'static str,
    /// The cause and its fix.
    pub why: String,
}

impl Config {
    /// Holds the tables that are present against each other, the BARs and the frames' sizes. The
    /// sink's frames have `output_size`.
    pub fn check(&self, output_size: Size) -> Result<(), DesignError> {
        if self.direct.is_loopback {
            return Ok(());
        }
        // Only the first BAR's number is known. A run checks again, with the card's own.
        let bars = self.fpga.bars.iter().filter(|it| it.kind != BarKind::Io);
        let numbered = [0, u8::MAX].into_iter().zip(bars.map(|it| it.size));
        self.check_dma_bar(self.dma_bar(numbered))?;
        let blame = |table| move |why| DesignError { table, why };
        let frame_size = self.stream.frame_size;
        for (table, port) in self.ports() {
            let size = if table == "source" {
                frame_size
            } else {
                output_size
            };
            check_port(self, port, size).map_err(blame(table))?;
            check_packets(self, port, table == "source").map_err(blame(table))?;
        }
        if let (Some(source), Some(sink)) = (&self.source, &self.sink) {
            check_pair(source, sink).map_err(blame("sink"))?;
        }
        if let Some(source) = &self.source {
            check_spare_buffer(source, frame_size).map_err(blame("source"))?;
        }
        check_stop_lists(self).map_err(blame("sink"))?;
        check_cards(self).map_err(blame("loop"))?;
        check_scratch(self).map_err(blame("direct"))?;
        let mut window = self.direct.window.into_iter();
        window.try_for_each(|it| check_window(self, it).map_err(blame("direct")))
    }

    /// Refuses a design whose own registers or memory are said to be in the DMA engine's BAR.
    pub fn check_dma_bar(&self, dma_bar: Option<u8>) -> Result<(), DesignError> {
        let mut bars = self.design_bars().filter(|_| !self.direct.is_loopback);
        let Some(([table, key], bar)) = bars.find(|it| Some(it.1) == dma_bar) else {
            return Ok(());
        };
        let why = format!(
            "BAR {bar} holds the DMA engine's registers; set {key} to one of the design's own, \
             or fpga.dma_bar to the engine's"
        );
        Err(DesignError { table, why })
    }
}

/// A run checks again, once it knows the engine.
fn check_packets(config: &Config, port: &Port, is_source: bool) -> Result<(), String> {
    match port.mode {
        _ if config.may_have_xdma() => Ok(()),
        Mode::Streaming { packet_size } if packet_size > u16::MAX.into() => Err(format!(
            "packet_size is {}, but a QDMA's packet holds 1 to 65535 bytes",
            Size(packet_size.into())
        )),
        Mode::Streaming { packet_size }
            if is_source && receive_buffer_size(packet_size).is_none() =>
        {
            Err("packet_size does not divide into equal receive buffers; \
                 choose a multiple of 4, or at most 16 KiB"
                .into())
        }
        _ => Ok(()),
    }
}

fn check_stop_lists(config: &Config) -> Result<(), String> {
    let ports = config.ports().map(|(_, port)| &port.registers);
    let maps = ports.chain(config.looping.cards.iter().map(|it| &it.registers));
    let (count, most) = (
        maps.map(|it| it.stop.len()).sum::<usize>(),
        platform::MOST_WRITES,
    );
    match count > most {
        true => Err(format!(
            "the stop lists have {count} writes in all, and the module takes {most}; shorten them"
        )),
        false => Ok(()),
    }
}

fn check_cards(config: &Config) -> Result<(), String> {
    let cards = &config.looping.cards;
    for (role, name) in [(Role::Source, "source"), (Role::Sink, "sink")] {
        let mut cards = cards.iter().filter(|card| card.role == Some(role));
        if let Some((first, second)) = cards.next().zip(cards.next()) {
            return Err(format!(
                "the cards {:?} and {:?} are both the {name}; a loop has only one",
                first.name, second.name
            ));
        }
    }
    let check =
        |card| check_card(config, card).map_err(|why| format!("card {:?}: {why}", card.name));
    cards.iter().try_for_each(check)
}

fn check_card(config: &Config, card: &Card) -> Result<(), String> {
    let largest = largest(match (config.device(card), card.is_fpga(), card.address) {
        (_, true, None) => &config.fpga.bars,
        (_, true, Some(_)) => return Err("the FPGA is found by itself; remove address".into()),
        (Some(device), _, Some(_)) => &device.bars,
        (Some(_), _, None) => return Err("add its address, as `lspci -D` prints it".into()),
        (None, ..) => {
            return Err(
                "no [[device]] has that name; add one with its BARs, and plan again".into(),
            );
        }
    });
    match card
        .registers
        .all()
        .chain(card.probe)
        .find(|register| !register.fits(largest))
    {
        Some(register) => Err(format!(
            "register {register} lies outside all its BARs, of which the largest is {largest}; \
             give its offset from the start of its BAR"
        )),
        None => card.check(),
    }
}

/// The list of BARs has no numbers. The stream checks again, against the BAR that it maps.
fn largest(bars: &[Bar]) -> Size {
    bars.iter().map(|bar| bar.size).max().unwrap_or(Size(0))
}

fn check_port(config: &Config, port: &Port, frame_size: Size) -> Result<(), String> {
    let map = &port.registers;
    if let Some(memory) = port
        .memory()
        .filter(|memory| memory.buffer_size() < frame_size)
    {
        return Err(format!(
            "a frame of {frame_size} does not fit a buffer of {}; \
             use smaller frames or raise buffer_size or memory_size",
            memory.buffer_size()
        ));
    }
    let largest = largest(&config.fpga.bars);
    if let Some(register) = map.all().find(|register| !register.fits(largest)) {
        return Err(format!(
            "register {register} lies outside every BAR in fpga.bars, of which the largest is \
             {largest}; give its offset from the start of its BAR"
        ));
    }
    map.steps().try_for_each(|step| match step.access() {
        Some(it) => step.check(port.resolve(it.value, frame_size, false)?),
        None => Ok(()),
    })
}

fn check_pair(source: &Port, sink: &Port) -> Result<(), String> {
    match (source.memory(), sink.memory()) {
        (Some(theirs), Some(ours)) if theirs.span().overlaps(ours.span()) => Err(format!(
            "its card memory, {ours}, overlaps the source's, {theirs}; move or shrink one of them"
        )),
        (Some(_), None) | (None, Some(_)) if source.queue == sink.queue => Err(format!(
            "the source uses queue {} in the other mode; give each a queue of its own",
            sink.queue
        )),
        _ if source.loopback && source.queue == sink.queue => Err(format!(
            "the source's loopback sends on queue {}; give the sink another",
            sink.queue
        )),
        _ => Ok(()),
    }
}

fn check_spare_buffer(source: &Port, frame_size: Size) -> Result<(), String> {
    let runs_free = source.registers.ready.is_some() && source.registers.acknowledge.is_none();
    let memory = source.memory().map(|it| it.for_frames(frame_size));
    if runs_free && memory.is_some_and(|memory| memory.buffers() == 1) {
        return Err(format!(
            "memory_size holds only one frame of {frame_size}, which may be overwritten at any \
             moment; raise memory_size, or add acknowledge"
        ));
    }
    Ok(())
}

fn check_scratch(config: &Config) -> Result<(), String> {
    let (scratch, queue) = (config.direct.scratch_span(), config.direct.scratch_queue);
    if scratch.is_some_and(|it| !it.start.is_aligned_to(it.size) || it.end() == u64::MAX) {
        return Err("scratch must be the start of a whole 4 KiB page of card memory".into());
    }
    if let Some(queue) = queue.filter(|&queue| queue >= MAX_QUEUES) {
        return Err(format!("there is no queue {queue}; check scratch_queue"));
    }
    for (table, port) in config.ports() {
        if let Some((scratch, memory)) = scratch.zip(port.memory())
            && scratch.overlaps(memory.span())
        {
            return Err(format!(
                "scratch, {scratch}, overlaps the {table}'s memory, {memory}; \
                 name memory that the design does not use"
            ));
        }
        if queue == Some(port.queue) {
            return Err(format!(
                "the {table} uses queue {}; give scratch_queue another, or leave it out",
                port.queue
            ));
        }
    }
    Ok(())
}

fn check_window(config: &Config, window: Window) -> Result<(), String> {
    let Window {
        bar, offset, size, ..
    } = window;
    if bar > 5 {
        return Err(format!("window.bar is {bar}; BARs are 0 to 5"));
    }
    let (end, largest) = (offset.0.saturating_add(size.0), largest(&config.fpga.bars));
    if end > largest.0 {
        return Err(format!(
            "the window passes the end of every BAR in fpga.bars, of which the largest is \
             {largest}; reduce window.size or window.offset"
        ));
    }
    let maps = config.ports().map(|(_, port)| &port.registers);
    let mut registers = maps
        .filter(|map| map.bar == Some(bar))
        .flat_map(RegisterMap::all);
    match registers.find(|it| (offset.0..end).contains(&(it.offset() as u64))) {
        Some(register) => Err(format!(
            "the window covers register {register}; make it cover only what is memory"
        )),
        None => Ok(()),
    }
}
