//! The name of a PCI function.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// Domain, bus, device and function, written `0001:04:00.0`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
)]
#[serde(try_from = "String", into = "String")]
#[display("{domain:04x}:{bus:02x}:{device:02x}.{function}")]
pub struct PciAddress {
    /// One for each PCIe controller.
    pub domain: u32,
    /// The bus number.
    pub bus: u8,
    /// 0 to 31.
    pub device: u8,
    /// 0 to 7.
    pub function: u8,
}

/// A text that does not name a PCI function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a PCI address; write it as `lspci -D` does, like 0001:04:00.0")]
pub struct PciAddressError(String);

impl PciAddress {
    fn parse(text: &str) -> Option<Self> {
        let (rest, function) = text.rsplit_once('.')?;
        let (rest, device) = rest.rsplit_once(':')?;
        // lspci leaves the domain out where there is only domain 0.
        let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
        Some(Self {
            domain: u32::from_str_radix(domain, 16).ok()?,
            bus: u8::from_str_radix(bus, 16).ok()?,
            device: u8::from_str_radix(device, 16).ok().filter(|&n| n < 32)?,
            function: function.parse().ok().filter(|&n| n < 8)?,
        })
    }
}

impl FromStr for PciAddress {
    type Err = PciAddressError;

    fn from_str(text: &str) -> Result<Self, PciAddressError> {
        Self::parse(text.trim()).ok_or_else(|| PciAddressError(text.to_owned()))
    }
}
