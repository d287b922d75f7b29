//! Setting the board up as planned, and proving that it is.

use pcie::PciAddress;

/// The two ends of a stream, on a board whose plan is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ready {
    /// The FPGA's function.
    pub fpga: PciAddress,
    /// The GPU's function.
    pub gpu: PciAddress,
}

/// Why the board is not, or could not be, set up.
#[derive(Debug, thiserror::Error)]
#[error("not written yet")]
pub struct SetupError;

/// Proves, without touching a BAR, that the plan is applied.
pub fn ready() -> Result<Ready, SetupError> {
    Err(SetupError)
}
