//! The rules that tie a design to the rest of the configuration.

use crate::design::MAX_QUEUES;
use pcie::Size;

use super::{Port, Register, Window};
use crate::Config;

/// Why a design cannot be driven as it is described.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("[{table}]: {why}")]
pub struct DesignError {
    /// `source`, `sink`, `direct` or `loop`.
    pub table: &'static str,
    /// The cause and its fix.
    pub why: String,
}

/// Holds the tables that are present against each other, the BARs and the frame size.
pub fn check(config: &Config) -> Result<(), DesignError> {
    let blame = |table| move |why| DesignError { table, why };
    if let Some(source) = &config.source {
        check_port(
            config,
            &source.port,
            config.stream.frame_size,
            source.registers(),
        )
        .map_err(blame("source"))?;
    }
    if let Some(sink) = &config.sink {
        check_port(
            config,
            &sink.port,
            config.stream.output_size(),
            sink.registers(),
        )
        .map_err(blame("sink"))?;
    }
    if let (Some(source), Some(sink)) = (&config.source, &config.sink) {
        check_pair(&source.port, &sink.port).map_err(blame("sink"))?;
    }
    if let Some(source) = &config.source {
        check_spare_buffer(&source.port, config.stream.frame_size).map_err(blame("source"))?;
    }
    config.looping.check(config).map_err(blame("loop"))?;
    check_scratch(config).map_err(blame("direct"))?;
    let window = config.direct.window;
    window.map_or(Ok(()), |it| {
        check_window(config, it).map_err(blame("direct"))
    })
}

/// The list of BARs has no numbers. The stream checks again, against the BAR that it maps.
fn largest_bar(config: &Config) -> Size {
    let sizes = config.fpga.bars.iter().map(|bar| bar.size);
    sizes.max().unwrap_or(Size(0))
}

fn check_port(
    config: &Config,
    port: &Port,
    frame_size: Size,
    mut registers: impl Iterator<Item = Register>,
) -> Result<(), String> {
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
    if port.register_bar == Some(config.fpga.dma_bar) {
        return Err(format!(
            "BAR {} holds the QDMA's registers (fpga.dma_bar); set register_bar to the design's own",
            config.fpga.dma_bar
        ));
    }
    let largest = largest_bar(config);
    if let Some(register) = registers.find(|register| !register.fits(largest)) {
        return Err(format!(
            "register {register} lies outside every BAR in fpga.bars, of which the largest is \
             {largest}; give its offset from the start of its BAR"
        ));
    }
    port.writes()
        .try_for_each(|write| write.value.resolve(port, frame_size).map(drop))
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
        _ => Ok(()),
    }
}

fn check_spare_buffer(source: &Port, frame_size: Size) -> Result<(), String> {
    let runs_free = source.ready.is_some() && source.acknowledge.is_none();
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
    if bar == config.fpga.dma_bar {
        return Err(format!(
            "BAR {bar} holds the QDMA's registers (fpga.dma_bar); \
             set window.bar to one that shows card memory"
        ));
    }
    let (end, largest) = (offset.0.saturating_add(size.0), largest_bar(config));
    if end > largest.0 {
        return Err(format!(
            "the window passes the end of every BAR in fpga.bars, of which the largest is \
             {largest}; reduce window.size or window.offset"
        ));
    }
    let in_bar = |port: &Port| port.register_bar == Some(bar);
    let source = config.source.iter().filter(|it| in_bar(&it.port));
    let sink = config.sink.iter().filter(|it| in_bar(&it.port));
    let mut registers = source
        .flat_map(|it| it.registers())
        .chain(sink.flat_map(|it| it.registers()));
    match registers.find(|it| (offset.0..end).contains(&(it.offset() as u64))) {
        Some(register) => Err(format!(
            "the window covers register {register}; make it cover only what is memory"
        )),
        None => Ok(()),
    }
}
