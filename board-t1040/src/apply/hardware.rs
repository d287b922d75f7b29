//! Every way in which `apply` looks at a board or changes it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use derive_more::Display;
use pcie::config_space::ConfigSpace;
use pcie::{Function, PciAddress, sysfs};
use platform::DRIVER;

use crate::registers::{Ccsr, RegisterWrite, Registers};
use crate::soc::{self, Pex};

/// The `driver_override` with which Linux keeps drivers off a function at boot.
pub const HELD: &str = "peerlane-held";

/// One change to the board.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Write {
    /// A register of the SoC.
    Register(RegisterWrite),
    /// A register in a function's configuration space.
    Config(ConfigWrite),
    /// Names the only driver that may bind to a function.
    #[display("{_0} driver_override = {}", _1.as_deref().unwrap_or("(none)"))]
    Override(PciAddress, Option<String>),
    /// Takes a function from its driver.
    #[display("{_0} unbind its driver")]
    Unbind(PciAddress),
    /// Offers a function to the drivers that are loaded.
    #[display("{_0} probe for a driver")]
    Probe(PciAddress),
    /// Makes Linux forget a function and all below it.
    #[display("{_0} remove")]
    Remove(PciAddress),
    /// Makes Linux scan everything on and below the bus that a function is on.
    #[display("{_0} rescan")]
    Rescan(PciAddress),
    /// Makes Linux scan only the bus below a bridge, which leaves its neighbours undisturbed.
    #[display("{_0} rescan bus {_1:02x}")]
    RescanBelow(PciAddress, u8),
}

/// A value for a configuration register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[display("{function} {name} ({offset:#x}) = {value}")]
pub struct ConfigWrite {
    /// Whose register it is.
    pub function: PciAddress,
    /// What it holds.
    pub name: &'static str,
    /// Its offset.
    pub offset: u16,
    /// The value.
    pub value: ConfigValue,
}

/// A 16-bit register must be written alone, or the status bits beside it would be cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum ConfigValue {
    /// 16 bits.
    #[display("{_0:#06x}")]
    Half(u16),
    /// 32 bits.
    #[display("{_0:#010x}")]
    Word(u32),
}

/// A running board.
pub trait Hardware: Registers {
    /// The functions behind a controller, its root port first.
    fn functions(&self, pex: Pex) -> io::Result<Vec<Function>>;
    /// Reads 32 bits of configuration space.
    fn read_config(&self, function: PciAddress, offset: u16) -> io::Result<u32>;
    /// Whether our module is loaded.
    fn has_our_driver(&self) -> bool {
        false
    }
    /// Makes one change.
    fn perform(&mut self, write: &Write) -> io::Result<()>;
}

/// The board that this program runs on.
#[derive(Debug)]
pub struct Live(Ccsr);

impl Live {
    /// Only for a board whose device tree says that it is a T104x.
    pub fn open() -> io::Result<Self> {
        Ccsr::open(soc::CCSR).map(Self)
    }
}

fn folder(function: PciAddress) -> PathBuf {
    Path::new(sysfs::DEVICES).join(function.to_string())
}

impl Registers for Live {
    fn read(&self, offset: u32) -> io::Result<u32> {
        self.0.read(offset)
    }
}

impl Hardware for Live {
    fn functions(&self, pex: Pex) -> io::Result<Vec<Function>> {
        let controller = format!("/{:x}.", pex.registers().0);
        sysfs::functions(Path::new(sysfs::DEVICES), |folder| {
            folder.to_string_lossy().contains(&controller)
        })
    }

    fn read_config(&self, function: PciAddress, offset: u16) -> io::Result<u32> {
        ConfigSpace::open(&folder(function), false)?.read32(offset)
    }

    fn has_our_driver(&self) -> bool {
        Path::new("/sys/bus/pci/drivers").join(DRIVER).exists()
    }

    fn perform(&mut self, write: &Write) -> io::Result<()> {
        let store = |function: &PciAddress, file: &str, text: &str| {
            fs::write(folder(*function).join(file), text)
        };
        match write {
            Write::Register(register) => self.0.write(register.offset, register.value),
            Write::Config(config) => {
                let space = ConfigSpace::open(&folder(config.function), true)?;
                match config.value {
                    ConfigValue::Half(value) => space.write16(config.offset, value),
                    ConfigValue::Word(value) => space.write32(config.offset, value),
                }
            }
            Write::Override(function, driver) => store(
                function,
                "driver_override",
                driver.as_deref().unwrap_or("\n"),
            ),
            Write::Unbind(function) => store(function, "driver/unbind", &function.to_string()),
            Write::Probe(function) => fs::write("/sys/bus/pci/drivers_probe", function.to_string()),
            Write::Remove(function) => store(function, "remove", "1"),
            Write::Rescan(function) => store(function, "rescan", "1"),
            Write::RescanBelow(bridge, bus) => store(
                bridge,
                &format!("pci_bus/{:04x}:{bus:02x}/rescan", bridge.domain),
                "1",
            ),
        }
    }
}

pub(super) fn config(
    function: PciAddress,
    name: &'static str,
    offset: u16,
    value: ConfigValue,
) -> Write {
    Write::Config(ConfigWrite {
        function,
        name,
        offset,
        value,
    })
}

impl ConfigWrite {
    /// The write that would put back what the register holds now.
    pub(super) fn current(self, hardware: &impl Hardware) -> io::Result<Self> {
        let word = hardware.read_config(self.function, self.offset & !3)?;
        let value = match self.value {
            ConfigValue::Half(_) => {
                ConfigValue::Half((word >> (8 * (self.offset & 2)) & 0xffff) as u16)
            }
            ConfigValue::Word(_) => ConfigValue::Word(word),
        };
        Ok(Self { value, ..self })
    }
}
