//! Further cards, whose DMA must stop with their owner just as the FPGA's does.

use std::fs;
use std::path::Path;

use pcie::{PciAddress, sysfs};

use super::{Device, Error, ioctl};

/// The module's name as a PCI driver.
pub const DRIVER: &str = "peerlane";

impl Device {
    /// Takes another function behind the same controller, which shares the pool with this one.
    ///
    /// The module is bound to it first, unless it has a driver.
    pub fn open_card(&self, address: PciAddress) -> Result<Self, Error> {
        let folder = Path::new(sysfs::DEVICES).join(address.to_string());
        let is_bridge = folder.join("pci_bus").exists();
        if address.domain != self.address.domain || !folder.exists() || is_bridge {
            return Err(Error::NoSuchCard(address));
        }
        bind(address, &folder)?;
        let devfn = address.device << 3 | address.function;
        Self::take(address, || {
            Ok(ioctl::open_card(&self.file, address.bus, devfn)?)
        })
    }
}

fn bind(address: PciAddress, folder: &Path) -> Result<(), Error> {
    let driver = folder.join("driver").read_link().ok();
    match driver.as_deref().and_then(Path::file_name) {
        Some(name) if name == DRIVER => Ok(()),
        Some(name) => Err(Error::CardTaken(address, name.display().to_string())),
        None => fs::write(folder.join("driver_override"), DRIVER)
            .and_then(|()| fs::write("/sys/bus/pci/drivers_probe", address.to_string()))
            .map_err(|cause| Error::of_step(address, "bind the module", cause)),
    }
}
