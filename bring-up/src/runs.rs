//! What the self-test and the benchmark share in running the user's design.

use config::Config;
use config::design::Role;
use fpga_xilinx::Error as DmaError;
use pcie::Size;
use peerlane::{Error, GpuError};

/// Leaves out the sink and each card but a source, since they may drive machinery, and says whether
/// there was any.
///
/// A run no longer knows of it then, so here its memory and its queue are kept from the probes.
pub fn leave_sink_out(config: &mut Config) -> Result<bool, Error> {
    // It gets no frame, so their size does not matter. The run checks the source.
    let alone = Config {
        source: None,
        ..config.clone()
    };
    alone.check(Size(0))?;
    config.direct.scratch_queue = Some(config.scratch_queue());
    let cards = &mut config.looping.cards;
    let count = cards.len();
    cards.retain(|it| it.role == Some(Role::Source));
    Ok(config.sink.take().is_some() || cards.len() < count)
}

/// Whether an engine has stopped, which no switch setting excuses.
pub fn is_hang(error: &Error) -> bool {
    use gpu_e9171::Error::{PageFault, Reset, Timeout};
    match error {
        Error::Gpu(GpuError::Driver(it)) => matches!(
            it.downcast_ref(),
            Some(Reset | Timeout(_) | PageFault { .. })
        ),
        Error::Marking(cause) => is_hang(cause),
        Error::Gpu(GpuError::Hung(_)) | Error::Dma(DmaError::Stalled { .. }) => true,
        _ => false,
    }
}

/// Whether the FPGA's DMA engine is one that we cannot drive.
pub fn is_other_engine(error: &Error) -> bool {
    use DmaError::{NoEngine, UnknownVersion, Unsupported};
    matches!(
        error,
        Error::Dma(Unsupported(_) | NoEngine { .. } | UnknownVersion { .. }) | Error::NoDmaBar(_)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_queue_of_a_sink_that_is_left_out_is_not_taken_for_probes() {
        let board = include_str!("../../examples/virtual-board.toml");
        let design = include_str!("../../examples/virtual-design-st.toml");
        let mut config: Config = toml::from_str(&[board, design].concat()).unwrap();
        let queue = config.sink.as_ref().unwrap().queue;
        assert!(leave_sink_out(&mut config).unwrap());
        assert_ne!(config.scratch_queue(), queue);
    }
}
