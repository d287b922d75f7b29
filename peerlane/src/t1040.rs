//! The machine that a run is on unless it is told of another. No other file knows it.

use board_t1040::setup::{self, SetupError};
use config::Config;

use crate::devices::Machine;
use crate::error::Error;
use crate::options::Options;
use crate::run::Pipeline;

fn locate(with_fpga: bool) -> Result<Machine, Error> {
    let (gpu, fpga) = match with_fpga {
        true => setup::ready().map(|it| (it.gpu, Some(it.fpga)))?,
        false => (setup::ready_gpu()?, None),
    };
    Ok(Machine { gpu, fpga })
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
