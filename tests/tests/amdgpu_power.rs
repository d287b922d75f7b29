//! The patched amdgpu with the GPU's VBIOS and power management, as a user sees them in sysfs.

use system_tests::Board;

const IN_DEVICE: &str = "set -e; cd /sys/bus/pci/devices/0001:03:00.0";

#[test]
fn the_shipped_options_give_every_clock_and_keep_the_link_fast() {
    let script = format!(
        "{IN_DEVICE}
         show() {{ echo $(cd hwmon/*; cat freq1_input freq2_input in0_input) $(cat current_link_speed); }}
         echo $(cut -d' ' -f2 pp_dpm_sclk pp_dpm_mclk)
         cat vbios_version hwmon/*/temp1_input hwmon/*/power1_cap
         show
         echo high >power_dpm_force_performance_level
         show"
    );
    let run = Board::new().run(&script).exits(0);
    let expected = [
        "214Mhz 551Mhz 734Mhz 980Mhz 1046Mhz 1098Mhz 1124Mhz 1219Mhz 300Mhz 625Mhz 1500Mhz",
        "MODEL-0001",
        "43000",
        "40000000",
        "214000000 300000000 725 8.0 GT/s PCIe",
        // The VBIOS's formula gives 1101.8 mV for this chip, and the regulator's steps are 6.25.
        "1219000000 1500000000 1106 8.0 GT/s PCIe",
    ];
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn with_amdgpus_own_default_an_idle_link_slows_down() {
    let script = format!(
        "peerlane apply >&2; modprobe amdgpu ppfeaturemask=0xfff7bfff; {IN_DEVICE}
         cat current_link_speed
         echo high >power_dpm_force_performance_level
         cat current_link_speed"
    );
    let run = Board::new().flag("--bare").run(&script).exits(0);
    assert_eq!(run.stdout, "2.5 GT/s PCIe\n8.0 GT/s PCIe\n");
}

#[test]
fn without_amdgpu_conf_the_gpu_starts_and_every_route_streams() {
    let script = "set -e; rm /etc/modprobe.d/amdgpu.conf
        peerlane apply; modprobe amdgpu; modprobe peerlane
        for route in bounce direct-pull direct-push; do
            peerlane stream --route $route --frame-size 64K --frames 5 --verify
        done";
    let run = Board::new().flag("--bare").run(script).exits(0);
    assert_eq!(run.report["output"]["good"], 15);
}

#[test]
fn a_rom_read_through_registers_is_whole_and_the_smu_refuses_a_harmful_one() {
    let script = "od -An -v -tu1 /sys/kernel/debug/dri/0001:03:00.0/amdgpu_vbios";
    let run = Board::new()
        .model("rom-bar=unreadable")
        .run(script)
        .exits(0);
    assert!(run.console.contains("Fetched VBIOS from ROM\n"));
    let bytes = run.stdout.split_whitespace();
    let mut rom: Vec<u8> = bytes.map(|byte| byte.parse().unwrap()).collect();
    let sum = rom.iter().fold(0, |sum, &byte| byte.wrapping_add(sum));
    assert_eq!((rom.len(), sum), (64 << 10, 0));

    // The first of 16 core voltages goes from 725 mV to 1450.
    let [low, high] = 725_u16.to_le_bytes();
    let list = rom.windows(4).position(|bytes| bytes == [0, 16, low, high]);
    rom[list.unwrap() + 2..][..2].copy_from_slice(&1450_u16.to_le_bytes());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, rom).unwrap();
    let board = Board::new().model(&format!("vbios={}", file.path().display()));
    let detail = "Engine level 0's core voltage in mV is 1450";
    board.run("true").breaks("SMU table", detail);
}
