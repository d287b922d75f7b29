//! From a PCI address to a render node that can copy, or to the reason why there is none.

use std::fs;
use std::path::{Path, PathBuf};

use pcie::PciAddress;

use crate::{Error, abi};

const AMD: &str = "0x1002";
const DISPLAY_CLASS: &str = "0x03";
/// A parameter that only the patched driver has.
const PATCH_MARKER: &str = "module/amdgpu/parameters/little_endian_ibs";

pub fn render_node(sysfs: &Path, address: PciAddress, big_endian: bool) -> Result<PathBuf, Error> {
    let function = sysfs.join(format!("bus/pci/devices/{address}"));
    let attribute = |name| {
        let text = fs::read_to_string(function.join(name)).unwrap_or_default();
        text.trim().to_owned()
    };
    if !function.exists() {
        return Err(Error::NoDevice(address));
    }
    if attribute("vendor") != AMD || !attribute("class").starts_with(DISPLAY_CLASS) {
        return Err(Error::NotAmdGpu(address));
    }
    if !sysfs.join("module/amdgpu").exists() {
        return Err(Error::NotLoaded);
    }
    if big_endian && !sysfs.join(PATCH_MARKER).exists() {
        return Err(Error::Unpatched);
    }

    let bound = fs::read_link(function.join("driver")).ok();
    let driver = match bound.as_deref().and_then(Path::file_name) {
        Some(name) => name.to_string_lossy().into_owned(),
        None => attribute("driver_override"),
    };
    if !matches!(&*driver, "amdgpu" | "(null)" | "") {
        return Err(Error::Reserved { address, driver });
    }

    let nodes = fs::read_dir(function.join("drm")).into_iter().flatten();
    nodes
        .filter_map(|node| node.ok()?.file_name().into_string().ok())
        .find(|name| name.starts_with("renderD"))
        .map(|name| Path::new("/dev/dri").join(name))
        .ok_or(Error::ProbeFailed(address))
}

/// Judges by the engine, not by a list of ids. A job for an engine with no working ring would
/// crash Linux.
pub fn check_sdma(
    address: PciAddress,
    sdma: &abi::InfoHwIp,
    accelerated: bool,
) -> Result<(), Error> {
    if !accelerated || sdma.available_rings == 0 {
        return Err(Error::NoSdma(address));
    }
    match sdma.hw_ip_version_major {
        3 => Ok(()),
        sdma => Err(Error::OtherChip { address, sdma }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPU: PciAddress = PciAddress {
        domain: 1,
        bus: 3,
        device: 0,
        function: 0,
    };

    #[test]
    fn each_missing_step_of_bring_up_has_its_own_error() {
        let sysfs = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = sysfs.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        let set = |name: &str, text| write(&format!("bus/pci/devices/{GPU}/{name}"), text);
        let find = |big_endian| render_node(sysfs.path(), GPU, big_endian);

        assert!(matches!(find(true), Err(Error::NoDevice(GPU))));
        set("vendor", "0x10de");
        set("class", "0x030000");
        assert!(matches!(find(true), Err(Error::NotAmdGpu(GPU))));
        set("vendor", "0x1002");
        set("class", "0x040300");
        assert!(matches!(find(true), Err(Error::NotAmdGpu(GPU))));
        set("class", "0x030000");
        assert!(matches!(find(true), Err(Error::NotLoaded)));
        write("module/amdgpu/parameters/dpm", "0");
        assert!(matches!(find(true), Err(Error::Unpatched)));
        assert!(matches!(find(false), Err(Error::ProbeFailed(GPU))));
        write(PATCH_MARKER, "Y");
        set("driver_override", "peerlane-held");
        assert!(matches!(find(true), Err(Error::Reserved { .. })));
        set("driver_override", "(null)");
        set("drm/card0/dev", "226:0");
        assert!(matches!(find(true), Err(Error::ProbeFailed(GPU))));
        set("drm/renderD129/dev", "226:129");
        assert_eq!(find(true).unwrap(), Path::new("/dev/dri/renderD129"));
    }

    #[test]
    fn only_a_working_sdma_3_is_accepted() {
        let check = |hw_ip_version_major, available_rings, accelerated| {
            let sdma = abi::InfoHwIp {
                hw_ip_version_major,
                available_rings,
                ..Default::default()
            };
            check_sdma(GPU, &sdma, accelerated)
        };
        assert!(check(3, 1, true).is_ok());
        assert!(matches!(check(3, 0, true), Err(Error::NoSdma(GPU))));
        assert!(matches!(check(3, 3, false), Err(Error::NoSdma(GPU))));
        assert!(matches!(check(4, 3, true), Err(Error::OtherChip { .. })));
    }
}
