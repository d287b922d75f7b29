//! The machine that a run is on unless it is told of another. No other file knows it.

use std::sync::{Mutex, PoisonError};

use board_t1040::Finding;
use board_t1040::setup::{self, SetupError};
use config::Config;

use crate::devices::Machine;
use crate::error::Error;
use crate::options::Options;
use crate::run::Pipeline;

/// Finds the GPU, and the FPGA if that is asked for, once the windows are known to be as planned.
pub fn locate(config: &Config, with_fpga: bool) -> Result<Machine, Error> {
    // A process that makes many runs says it once.
    static SAID: Mutex<Vec<Finding>> = Mutex::new(Vec::new());

    let ready = setup::ready(config, with_fpga)?;
    let mut said = SAID.lock().unwrap_or_else(PoisonError::into_inner);
    for finding in ready.stale.iter().filter(|it| !said.contains(it)) {
        log::warn!("{finding}");
    }
    *said = ready.stale;
    Ok(Machine {
        gpu: ready.gpu,
        fpga: ready.fpga,
        has_ram_behind_vram: ready.has_ram_behind_vram,
    })
}

impl Pipeline {
    /// Checks all that can be checked without the board. No existing file is changed.
    pub fn prepare(config: Config, options: Options) -> Result<Self, Error> {
        Self::prepare_on(locate, config, options)
    }
}

impl From<SetupError> for Error {
    fn from(error: SetupError) -> Self {
        Self::Setup(error.into())
    }
}
