//! Our window code on an e500 bridge that we did not write: the distribution's own QEMU.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use system_tests::{built, example, initramfs, output_of, stock_qemu};

const INIT: &str = "#!/bin/sh
mount -t devtmpfs devtmpfs /dev
mount -t sysfs sysfs /sys
/edu_dma >/dev/console 2>&1
reboot -f
";

#[test]
fn edu_copies_through_a_window_that_we_opened() {
    let scratch = tempfile::tempdir().unwrap();
    let (overlay, archive) = (
        scratch.path().join("root"),
        scratch.path().join("initramfs"),
    );
    fs::create_dir(&overlay).unwrap();
    fs::copy(example("edu_dma"), overlay.join("edu_dma")).unwrap();
    fs::write(overlay.join("init"), INIT).unwrap();
    fs::set_permissions(overlay.join("init"), Permissions::from_mode(0o755)).unwrap();
    initramfs(&overlay, &archive);

    let console = output_of(
        Command::new("timeout")
            .arg("120")
            .arg(stock_qemu())
            .args(["-M", "ppce500", "-cpu", "e5500", "-m", "512"])
            .args([
                "-nodefaults",
                "-display",
                "none",
                "-serial",
                "stdio",
                "-no-reboot",
            ])
            .args([
                "-device",
                "edu,dma_mask=0xffffffffff",
                "-append",
                "console=ttyS0 mem=256M panic=-1 quiet",
            ])
            .arg("-kernel")
            .arg(built("linux").join("vmlinux"))
            .arg("-initrd")
            .arg(archive),
    );
    for line in [
        "Linux's outbound window leads to the BAR: true",
        "copied without the window: false",
        "copied with the window: true",
        "writes left to make: 0",
    ] {
        assert!(console.contains(line), "no {line:?} in:\n{console}");
    }
}
