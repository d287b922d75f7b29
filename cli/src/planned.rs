//! `--plan` and `--config`, of the commands that go by the plan.

use std::path::PathBuf;

use board_t1040::Finding;
use board_t1040::setup::{Board, DEFAULT_PLAN, SetupError};
use peerlane::config::{Config, DEFAULT_PATH};

#[derive(clap::Args)]
pub struct Planned {
    /// The plan
    #[arg(long, global = true, value_name = "FILE", default_value = DEFAULT_PLAN)]
    plan: PathBuf,
    /// The configuration that the plan should have been made from
    #[arg(long, global = true, value_name = "FILE", default_value = DEFAULT_PATH)]
    pub config: PathBuf,
}

impl Planned {
    /// The board, and in what its plan is stale. It can be set up without a configuration.
    pub fn look(&self) -> Result<(Board, Vec<Finding>), SetupError> {
        let board = Board::open(&self.plan)?;
        let stale = match Config::load(&self.config) {
            Ok(config) => board.stale_keys(&config)?,
            Err(error) => vec![Finding::warning(
                format!("the plan may be stale, as there is nothing to hold it against: {error}"),
                "correct that file, or name another with --config",
            )],
        };
        Ok((board, stale))
    }

    /// The same for a command that writes, unless the plan is too stale for that.
    pub fn open(&self) -> Result<(Board, Vec<Finding>), SetupError> {
        let (board, stale) = self.look()?;
        Ok((board, Finding::only_warnings(stale)?))
    }
}
