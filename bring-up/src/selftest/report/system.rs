//! The top of the report: versions and settings, without anything that names or opens a machine.

use std::fs;

use board_t1040::plan::Plan;
use config::read_text;
use pcie::Size;

use crate::selftest::options::Options;

/// The boot arguments that bear on PCIe, memory or timing. The others could hold anything.
const BOOT_ARGUMENTS: [&str; 16] = [
    "pci=",
    "pcie_",
    "amdgpu.",
    "peerlane=",
    "modprobe.blacklist=",
    "mem=",
    "swiotlb=",
    "iomem=",
    "iommu.",
    "hugepages",
    "maxcpus=",
    "nr_cpus=",
    "nosmp",
    "isolcpus=",
    "nohz",
    "threadirqs",
];
const AMDGPU_OPTIONS: [&str; 5] = ["little_endian_ibs", "ip_block_mask", "dpm", "runpm", "aspm"];

fn text_of(path: &str) -> String {
    let text = fs::read_to_string(path).unwrap_or_else(|_| "unknown".into());
    text.trim_matches(['\0', '\n']).to_owned()
}

/// What follows `key` in the first line of the file that has it.
fn field_of(path: &str, key: &str) -> String {
    let text = text_of(path);
    let value = text.lines().find_map(|line| line.strip_prefix(key));
    let value = value.unwrap_or("unknown");
    value.trim_matches(['\t', ' ', ':', '"']).to_owned()
}

pub fn describe(options: &Options, plan: &Plan) -> String {
    let option = |name| {
        let value = text_of(&format!("/sys/module/amdgpu/parameters/{name}"));
        format!("{name}={value}")
    };
    let rows = [
        ("peerlane", env!("CARGO_PKG_VERSION").to_owned()),
        ("Linux", text_of("/proc/sys/kernel/osrelease")),
        ("Built", text_of("/proc/sys/kernel/version")),
        ("Taint", text_of("/proc/sys/kernel/tainted")),
        ("System", field_of("/etc/os-release", "PRETTY_NAME=")),
        ("Board", text_of("/sys/firmware/devicetree/base/model")),
        (
            "U-Boot",
            text_of("/sys/firmware/devicetree/base/chosen/u-boot,version"),
        ),
        ("CPU", field_of("/proc/cpuinfo", "cpu")),
        ("Revision", field_of("/proc/cpuinfo", "revision")),
        ("amdgpu", AMDGPU_OPTIONS.map(option).join(" ")),
        (
            "Boot arguments",
            public_arguments(&text_of("/proc/cmdline")),
        ),
    ];
    let rows = String::from_iter(rows.map(|(name, value)| format!("{name}: {value}\n")));
    // Written anew, so that its comments stay behind.
    let config = read_text(&options.config, Size::mib(1)).unwrap_or_default();
    let config = config
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .parse::<toml::Table>();
    format!(
        "Peerlane self-test. If this ends without \"== End\", the board stopped in its last step.\n\
         \n== System\n{rows}\n== Configuration\n{}\n== Plan\n{}\n",
        config.unwrap_or_default(),
        serde_json::to_string(plan).unwrap_or_default(),
    )
}

/// Splits as Linux does, at spaces outside quotes. What follows `--` is for init.
fn public_arguments(line: &str) -> String {
    let mut is_quoted = false;
    let words = line.split(|c: char| {
        is_quoted ^= c == '"';
        c == ' ' && !is_quoted
    });
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let for_linux = words.iter().copied().take_while(|&word| word != "--");
    let is_public = |word: &&str| BOOT_ARGUMENTS.iter().any(|start| word.starts_with(start));
    let public = Vec::from_iter(for_linux.filter(is_public));
    let hidden = words.len() - public.len();
    format!("{} ({hidden} more left out)", public.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_boot_arguments_are_shown() {
        let line = "ip=192.0.2.7 pci=pcie_bus_safe sesame key=\"a pci=b\"  mem=1G -- pci=c";
        assert_eq!(
            public_arguments(line),
            "pci=pcie_bus_safe mem=1G (5 more left out)"
        );
    }
}
