//! A GPU that did not start, or that has hung.

use board_t1040::Finding;
use pcie::PciAddress;
use regex::regex;

use super::text::{Log, value_after};
use crate::doctor::advice::MAKE_ROOM;

const PATCH_AMDGPU: &str = "build Linux with the amdgpu-byte-order patches of Peerlane's BSP layer; other firmware does not help";
const SMU_FAILED: [&str; 2] = ["SMU Firmware start failed", "Failed to load SMU ucode"];

fn known_cause(log: &Log) -> Option<Finding> {
    let is_big_endian = log.is_of_qoriq() || log.says(&["e5500", "e6500", "powerpc64-"]);
    if let Some(rest) = log.following("Direct firmware load for amdgpu/") {
        let file = value_after(rest, "")?;
        // Some firmware is optional.
        if log.says(&["Fatal error during GPU init"]) && !log.says(&SMU_FAILED) {
            return Some(Finding::error(
                format!("amdgpu did not find its firmware amdgpu/{file}"),
                "install linux-firmware's amdgpu files where the driver is loaded from",
            ));
        }
    }
    match (log.says(&SMU_FAILED), is_big_endian) {
        (true, true) => Some(Finding::error(
            "amdgpu could not start the GPU's SMU, as an unpatched amdgpu cannot on a big-endian CPU: it reads the firmware in the wrong byte order",
            PATCH_AMDGPU,
        )),
        (true, false) => Some(Finding::error(
            "amdgpu could not start the GPU's SMU; if the CPU is big-endian, this is an unpatched amdgpu reading the firmware in the wrong byte order",
            format!(
                "on a big-endian CPU, {PATCH_AMDGPU}; on others, check the firmware and the card's power"
            ),
        )),
        (false, true) if log.says(&["sw_init of IP block <dce_v11_0> failed"]) => {
            Some(Finding::error(
                "amdgpu could not start the GPU's display, which the patched driver leaves out on a big-endian CPU",
                PATCH_AMDGPU,
            ))
        }
        (false, true) if log.says(&["test failed (-110)"]) && log.says(&["amdgpu"]) => {
            Some(Finding::error(
                "a ring test of amdgpu timed out: the GPU cannot reach RAM, or the driver wrote its ring in the wrong byte order",
                "check that Linux has all of the amdgpu-byte-order patches, and run `peerlane status`",
            ))
        }
        (false, _) => None,
    }
}

/// The later steps fail only because the first has.
fn failed_step(log: &Log) -> Option<Finding> {
    let step = log.first(regex!(
        r"(?x) ring\ \w[\w.]*\ test\ failed\ \(-?\d+\) | IB\ test\ failed\ on\ [\w.]+\ \(-?\d+\)
            | (\w+_init|resume)\ of\ IP\ block\ <\w+>\ failed\ -?\d+
            | Unable\ to\ locate\ a\ BIOS\ ROM | gpu\ post\ error | atombios\ stuck\ in\ loop
            | amdgpu_(device_ip|device_ip_late|atombios)_init\ failed | Fatal\ error\ during\ GPU\ init
            | RmInitAdapter\ failed"
    ))?;
    let fix = match step.contains("test failed") {
        true => {
            "the GPU ran no commands, or cannot reach RAM; check its power and link, bus mastering on its bridges, and any IOMMU"
        }
        false => {
            "read the driver's lines before that one, and check the card's power, link and firmware files"
        }
    };
    let message =
        format!("the GPU's driver could not start it; the first step that failed: `{step}`");
    Some(Finding::error(message, fix))
}

/// "probe of A failed with error N" until 6.8, and "A: probe with driver amdgpu failed" since.
fn probe(log: &Log) -> Option<Finding> {
    let rest = ["amdgpu: probe of ", "probe with driver amdgpu "]
        .into_iter()
        .find_map(|phrase| log.following(phrase))?;
    let error = value_after(rest, "failed with error ")?;
    let named = rest.split(' ').next()?.parse::<PciAddress>().ok();
    let gpu = named.map_or("the GPU".into(), |address| address.to_string());
    // It maps its register BAR between these two messages.
    let lacks_registers =
        log.says(&["initializing kernel modesetting"]) && !log.says(&["register mmio base"]);
    let gave_up = format!("amdgpu gave up on {gpu} with error {error}");
    Some(match error {
        "-12" if lacks_registers => Finding::error(
            format!(
                "{gave_up} before it had mapped its registers: their BAR has no address, as when the VRAM BAR alone fills a 256 MiB window"
            ),
            MAKE_ROOM,
        ),
        "-12" => Finding::error(
            format!("{gave_up}, which most often means a BAR that did not fit its window"),
            MAKE_ROOM,
        ),
        _ => Finding::error(
            gave_up,
            "read amdgpu's lines before it for the step that failed",
        ),
    })
}

fn hang(log: &Log) -> Option<Finding> {
    let lost = regex!(
        r"device lost from bus|GPU has fallen off the bus|GPU reset\(\d+\) failed|ASIC reset failed|GPU Recovery Failed"
    );
    if let Some(said) = log.first(lost) {
        return Some(Finding::error(
            format!("the GPU is lost: `{said}`"),
            "check its power, cooling and link, and turn the machine off and on",
        ));
    }
    let said = log.first(regex!(
        r"ring \w[\w.]* timeout, |GPU reset begin|GPU fault detected|page fault \(src_id|NVRM: Xid"
    ))?;
    Some(Finding::error(
        format!(
            "a job on the GPU hung or faulted: `{}`",
            said.trim_end_matches([',', ' '])
        ),
        "suspect the program or kernel that was running, and then the card's power and link",
    ))
}

/// amdgpu marks lesser troubles so too, such as a monitor's.
fn other_error(log: &Log) -> Option<Finding> {
    let error = regex!(r"amdgpu[^*]{0,40}\*ERROR\* ((?:[^\[ ]+ ){1,10})").captures(&log.0)?;
    Some(Finding::warning(
        format!(
            "amdgpu reported an error that the doctor does not know: `{}`",
            error[1].trim_end()
        ),
        "read its lines around that one",
    ))
}

pub(super) fn fault(log: &Log) -> Option<Finding> {
    let start = known_cause(log).or_else(|| match probe(log) {
        Some(no_room) if no_room.fix == MAKE_ROOM => Some(no_room),
        other => failed_step(log).or(other),
    });
    start.or_else(|| hang(log)).or_else(|| other_error(log))
}
