//! The rules that tie a design to the rest of the configuration.

use pcie::Size;

use super::{Port, Register};
use crate::config::Config;

/// Why a design cannot be driven as it is described.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("[{table}]: {why}")]
pub struct DesignError {
    /// `source` or `sink`.
    pub table: &'static str,
    /// The cause and its fix.
    pub why: String,
}

/// Holds `[source]` and `[sink]`, where present, against each other, the BARs and the frame size.
pub fn check(config: &Config) -> Result<(), DesignError> {
    let blame = |table| move |why| DesignError { table, why };
    if let Some(source) = &config.source {
        check_port(config, &source.port, source.registers()).map_err(blame("source"))?;
    }
    if let Some(sink) = &config.sink {
        check_port(config, &sink.port, sink.registers()).map_err(blame("sink"))?;
    }
    if let (Some(source), Some(sink)) = (&config.source, &config.sink) {
        check_pair(&source.port, &sink.port).map_err(blame("sink"))?;
    }
    Ok(())
}

fn check_port(
    config: &Config,
    port: &Port,
    mut registers: impl Iterator<Item = Register>,
) -> Result<(), String> {
    let frame_size = config.stream.frame_size;
    if let Some(memory) = port
        .memory()
        .filter(|memory| memory.buffer_size() < frame_size)
    {
        return Err(format!(
            "a frame of {frame_size} does not fit a buffer of {}; \
             use smaller frames or raise buffer_size",
            memory.buffer_size()
        ));
    }
    if port.register_bar == Some(config.fpga.dma_bar) {
        return Err(format!(
            "BAR {} holds the QDMA's registers (fpga.dma_bar); set register_bar to the design's own",
            config.fpga.dma_bar
        ));
    }
    // The list of BARs has no numbers. The stream checks again, against the BAR that it maps.
    let largest = config
        .fpga
        .bars
        .iter()
        .map(|bar| bar.size)
        .max()
        .unwrap_or(Size(0));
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
        (Some(theirs), Some(ours)) if theirs.overlaps(ours) => Err(format!(
            "its card memory, {ours}, overlaps the source's, {theirs}; move or shrink one of them"
        )),
        (Some(_), None) | (None, Some(_)) if source.queue == sink.queue => Err(format!(
            "the source uses queue {} in the other mode; give each a queue of its own",
            sink.queue
        )),
        _ => Ok(()),
    }
}
