//! The steps.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// One step. Each may rely on all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    Kernel,
    Errors,
}

/// A text that names no step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a step; choose from {all}", all = Step::ALL.map(Step::name).join(", "))]
pub struct UnknownStep(String);

impl Step {
    /// All of them, in order.
    pub const ALL: [Self; 18] = [
        Self::Tree,
        Self::Soc,
        Self::Survey,
        Self::Link,
        Self::Laws,
        Self::Windows,
        Self::Switch,
        Self::Fpga,
        Self::FpgaRegisters,
        Self::Design,
        Self::Dma,
        Self::Gpu,
        Self::Sdma,
        Self::Bounce,
        Self::DirectPull,
        Self::DirectPush,
        Self::Kernel,
        Self::Errors,
    ];

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Tree => ("tree", "compare the booted device tree with the plan"),
            Self::Soc => ("soc", "read the LAWs, windows and configuration spaces"),
            Self::Survey => ("survey", "read further registers of the SoC"),
            Self::Link => ("link", "check the slot's link"),
            Self::Laws => ("laws", "check the LAWs"),
            Self::Windows => ("windows", "check the controller's windows"),
            Self::Switch => ("switch", "check the switch's windows and every BAR's place"),
            Self::Fpga => ("fpga", "find the FPGA and take it from the module"),
            Self::FpgaRegisters => ("fpga-registers", "read a BAR: the QDMA's registers"),
            Self::Design => ("design", "read the design's counters and memory in its BAR"),
            Self::Dma => ("dma", "have the QDMA copy between the pool and the card"),
            Self::Gpu => ("gpu", "open the GPU"),
            Self::Sdma => ("sdma", "have the GPU copy between the pool and VRAM"),
            Self::Bounce => ("bounce", "start the design and stream through the pool"),
            Self::DirectPull => ("direct-pull", "stream with the GPU using the FPGA's BAR"),
            Self::DirectPush => ("direct-push", "stream with the FPGA using the GPU's BAR"),
            Self::Kernel => ("kernel", "run an example kernel on the GPU"),
            Self::Errors => ("errors", "look for errors that the bus has recorded"),
        }
    }

    /// What `--until` and the report call it.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What it does, as it would follow "about to".
    pub fn action(self) -> &'static str {
        self.words().1
    }

    /// Whether we, or a driver on our behalf, read a BAR in it.
    pub(super) fn reads_a_bar(self) -> bool {
        (Self::FpgaRegisters..Self::Errors).contains(&self)
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Step {
    type Err = UnknownStep;

    fn from_str(text: &str) -> Result<Self, UnknownStep> {
        let plain = text.trim().to_lowercase().replace(['_', ' '], "-");
        let found = Self::ALL.into_iter().find(|step| step.name() == plain);
        found.ok_or_else(|| UnknownStep(text.to_owned()))
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
