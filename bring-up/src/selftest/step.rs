//! The steps.

use std::str::FromStr;

use itertools::Itertools;
use serde::Serialize;
use strum::{Display, VariantArray};

/// One step. Each may rely on all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "`action` describes each")]
pub enum Step {
    Tree,
    Soc,
    Survey,
    Link,
    Laws,
    Windows,
    Switch,
    Fpga,
    FpgaRegisters,
    Design,
    Dma,
    Gpu,
    Sdma,
    Bounce,
    DirectPull,
    DirectPush,
    Rates,
    Kernel,
    OrderPull,
    OrderPush,
    Loop,
    LoopPull,
    LoopPush,
    LoopEnds,
    PageFault,
    Errors,
}

/// A text that names no step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a step; choose from {all}", all = Step::VARIANTS.iter().join(", "))]
pub struct UnknownStep(String);

impl Step {
    /// What it does, as it would follow "about to".
    pub fn action(self) -> &'static str {
        match self {
            Self::Tree => "compare the booted device tree with the plan",
            Self::Soc => "read the LAWs, windows and configuration spaces",
            Self::Survey => "read further registers of the SoC",
            Self::Link => "check the slot's link",
            Self::Laws => "check the LAWs",
            Self::Windows => "check the controller's windows",
            Self::Switch => "check the switch's windows and every BAR's place",
            Self::Fpga => "find the FPGA and take it from the module",
            Self::FpgaRegisters => "read a BAR: the DMA engine's registers",
            Self::Design => "read the design's counters and memory in its BAR",
            Self::Dma => "have the DMA engine copy between the pool and the card",
            Self::Gpu => "open the GPU",
            Self::Sdma => "have the GPU copy between the pool and VRAM",
            Self::Bounce => "start the design and stream through the pool",
            Self::DirectPull => "stream with the GPU using the FPGA's BAR",
            Self::DirectPush => "stream with the FPGA using the GPU's BAR",
            Self::Rates => "measure each route and the baseline",
            Self::Kernel => "run an example kernel on the GPU",
            Self::OrderPull => "stream changing frames through the scratch memory, by the GPU",
            Self::OrderPush => {
                "stream changing frames through the scratch memory, by the DMA engine"
            }
            Self::Loop => "run a loop on frames from the host",
            Self::LoopPull => "run a loop in which the GPU uses the FPGA's BARs",
            Self::LoopPush => "run a loop in which the DMA engine takes its rings from VRAM",
            Self::LoopEnds => "run a loop that starts your source",
            Self::PageFault => "provoke a GPU page fault in a loop",
            Self::Errors => "look for errors that the bus has recorded",
        }
    }

    /// Whether we, or a driver on our behalf, read a BAR in it.
    pub(super) fn reads_a_bar(self) -> bool {
        (Self::FpgaRegisters..Self::Errors).contains(&self)
    }
}

impl FromStr for Step {
    type Err = UnknownStep;

    fn from_str(text: &str) -> Result<Self, UnknownStep> {
        let plain = text.trim().to_lowercase().replace(['_', ' '], "-");
        let found = Self::VARIANTS.iter().find(|step| step.to_string() == plain);
        found.copied().ok_or_else(|| UnknownStep(text.to_owned()))
    }
}
