//! The board that this program runs on, held to its plan.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use config::{Config, FileError};
use pcie::PciAddress;

use super::files::{BOOTED_TREE, DEFAULT_PLAN, load_plan, load_tree};
use crate::Finding;
use crate::apply::{self, Applied, Live, State, compare_tree};
use crate::plan::Plan;

/// The two ends of a stream, on a board whose plan is applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ready {
    /// The FPGA's function, if it was asked for.
    pub fpga: Option<PciAddress>,
    /// The GPU's function.
    pub gpu: PciAddress,
    /// See [`Plan::has_ram_behind_vram`].
    pub has_ram_behind_vram: bool,
    /// The keys of the configuration that the plan is stale for, but does no harm.
    pub stale: Vec<Finding>,
}

/// Why the board is not, or could not be, set up.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum SetupError {
    #[error(transparent)]
    Plan(FileError),
    #[error("{0}; this runs as root, on the board")]
    BootedTree(FileError),
    #[error(transparent)]
    Board(#[from] apply::Error),
}

impl From<Finding> for SetupError {
    fn from(finding: Finding) -> Self {
        Self::Board(finding.into())
    }
}

/// The board that this program runs on, booted with the tree of its plan.
#[derive(Debug)]
pub struct Board {
    pub(super) plan: Plan,
    pub(super) hardware: Live,
}

impl Board {
    /// Reads the plan and holds the booted tree against it, before any register is touched.
    pub fn open(plan: &Path) -> Result<Self, SetupError> {
        let plan = load_plan(plan).map_err(SetupError::Plan)?;
        let (_, booted) = load_tree(Path::new(BOOTED_TREE)).map_err(SetupError::BootedTree)?;
        compare_tree(&plan, &booted)?;
        let hardware = Live::open().map_err(apply::Error::io(
            "open /dev/mem, which takes root and CONFIG_DEVMEM",
        ))?;
        Ok(Self { plan, hardware })
    }

    /// Its plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Its registers.
    pub fn hardware(&self) -> &Live {
        &self.hardware
    }

    /// Its registers and functions now.
    pub fn state(&self) -> Result<State, SetupError> {
        Ok(State::read(&self.hardware, &self.plan)?)
    }

    /// In what the plan is stale for `config`.
    pub fn stale_keys(&self, config: &Config) -> Result<Vec<Finding>, SetupError> {
        Ok(self.state()?.fabric.stale_keys(&self.plan, config))
    }

    /// Keeps other Peerlane commands from changing the board until it is dropped, or we die.
    pub(super) fn lock() -> Result<File, apply::Error> {
        let failed = apply::Error::io("lock the board");
        // It is there as soon as sysfs is, and only root can open it.
        let file = File::open(BOOTED_TREE).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => failed(io::Error::other(
                "another peerlane command is changing it; wait for that to end",
            )),
            TryLockError::Error(error) => failed(error),
        })?;
        Ok(file)
    }

    /// Sets the LAWs, the windows and the switch, or leaves them as they were.
    pub fn apply(&mut self) -> Result<Applied, SetupError> {
        let _lock = Self::lock()?;
        Ok(apply::apply(&mut self.hardware, &self.plan)?)
    }

    /// The writes that [`Self::apply`] would make.
    pub fn dry_run(&self) -> Result<Applied, SetupError> {
        Ok(apply::dry_run(&self.hardware, &self.plan)?)
    }
}

/// Proves, without touching a BAR, that the plan is applied and will do for `config`. Without
/// `with_fpga`, it does not matter what has become of the FPGA.
pub fn ready(config: &Config, with_fpga: bool) -> Result<Ready, SetupError> {
    let board = Board::open(Path::new(DEFAULT_PLAN))?;
    let (state, plan) = (board.state()?, board.plan());
    let stale = Finding::only_warnings(state.fabric.stale_keys(plan, config))?;
    let fpga = if with_fpga {
        Finding::only_warnings(state.findings(plan))?;
        let fpga = state.fabric.fpga(plan)?;
        Some(fpga.ok_or_else(|| apply::absent_fpga(plan))?.address)
    } else {
        Finding::only_warnings(state.window_faults(plan))?;
        None
    };
    Ok(Ready {
        fpga,
        gpu: state.fabric.gpu(plan)?.address,
        has_ram_behind_vram: plan.has_ram_behind_vram(),
        stale,
    })
}
