//! The QDMA's editions, and what sets them apart.

/// Which IP the card says it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Variant {
    #[default]
    Eqdma4,
    Eqdma5,
    Soft3,
    Cpm5,
    /// This and those below have nothing behind their names.
    BypassOnly,
    Cpm4,
    VersalSoft,
}

impl Variant {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "4.0" => Self::Eqdma4,
            "5.0" => Self::Eqdma5,
            "3.x" => Self::Soft3,
            "cpm5" => Self::Cpm5,
            "bypass-only" => Self::BypassOnly,
            "cpm4" => Self::Cpm4,
            "versal" => Self::VersalSoft,
            _ => return None,
        })
    }

    /// Its version register.
    pub(super) fn version(self) -> u32 {
        let qdma = |device: u32, release: u32, ip: u32, descriptor_mode: u32| {
            device << 28 | release << 24 | ip << 20 | descriptor_mode << 2
        };
        match self {
            Self::Eqdma4 => qdma(0, 1, 1, 0),
            Self::Eqdma5 => qdma(0, 2, 2, 0),
            Self::Soft3 => qdma(0, 2, 0, 0),
            Self::Cpm5 => qdma(2, 1, 0, 0),
            Self::BypassOnly => qdma(0, 1, 1, 1),
            Self::Cpm4 => qdma(1, 0, 0, 0),
            Self::VersalSoft => qdma(1, 0, 1, 0),
        }
    }

    pub(super) fn is_modelled(self) -> bool {
        matches!(self, Self::Eqdma4 | Self::Eqdma5 | Self::Soft3 | Self::Cpm5)
    }

    /// Whether it has the registers and contexts that came with 4.0.
    pub(super) fn is_enhanced(self) -> bool {
        self != Self::Soft3
    }

    pub(super) fn mm_channels(self) -> u32 {
        if self == Self::Cpm5 { 2 } else { 1 }
    }

    pub(super) fn longest_mm_descriptor(self) -> usize {
        if self == Self::Eqdma5 {
            32 << 10
        } else {
            usize::MAX
        }
    }

    pub(super) fn buffers_per_packet(self) -> usize {
        if self.is_enhanced() { 31 } else { 7 }
    }
}
