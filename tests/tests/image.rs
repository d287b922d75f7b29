//! The card of `scripts/make-image`, booted through U-Boot with the Linux that users get.
#![cfg(test)]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use system_tests::{Board, bash, output_of};
use tempfile::TempDir;

const BOARD: &str = include_str!("../../examples/virtual-board.toml");
const DESIGN: &str = include_str!("../../examples/virtual-design.toml");

/// A folder with `card.img`.
struct Card(TempDir);

impl Card {
    fn for_ram(ram: &str) -> Self {
        let card = Self(TempDir::new().unwrap());
        assert!(BOARD.contains("\"2 GiB\""));
        let config = BOARD.replace("\"2 GiB\"", &format!("\"{ram}\"")) + DESIGN;
        fs::write(card.path("board.toml"), config).unwrap();
        card.sh("make-image --config board.toml --out card.img");
        card
    }

    /// With `frames/at rest.raw` beside the configuration. Gives what `make-image` said, too.
    fn with_safe_frame(name: &str) -> (Self, String) {
        let card = Self(TempDir::new().unwrap());
        let config = format!("{BOARD}safe_frame = {name:?}\n{DESIGN}");
        fs::write(card.path("board.toml"), config).unwrap();
        let said = card.sh(
            "mkdir frames; head -c 64K /dev/urandom | tee passwd >'frames/at rest.raw'
            make-image --config board.toml --out card.img 2>&1 || echo status $?",
        );
        (card, said)
    }

    fn new() -> Self {
        Self::for_ram("2 GiB")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn bash(&self, script: &str) -> Command {
        let script = format!("PATH=$PROJECT/scripts:/usr/sbin:$PATH; {script}");
        bash(self.0.path(), &script)
    }

    fn sh(&self, script: &str) -> String {
        output_of(&mut self.bash(script))
    }

    fn board(&self, image: &str) -> Board {
        Board::new().option("--image", self.path(image))
    }
}

#[test]
fn it_boots_to_a_read_only_root_and_streams_checked_frames() {
    let card = Card::for_ram("6 GiB");
    let commands =
        card.sh("deploy card.img --card big.img --append peerlane=off; truncate -s 1G big.img");
    let typed = "mmc rescan && ext2load mmc 0:1 5000000 /boot.scr && source 5000000";
    let expected = format!("setenv peerlane_args 'peerlane=off'\nsetenv bootcmd '{typed}'\nboot\n");
    assert_eq!(commands, expected);
    let script = "set -e
        kernels=/usr/share/peerlane/kernels
        for route in bounce direct-pull direct-push; do
            peerlane --json stream --route $route --frame-size 64K --frames 20 --verify
        done
        peerlane --json loop --kernel $kernels/controller.hsaco --frame-size 256 --frames 20 --verify
        zcat /proc/config.gz | grep -x CONFIG_PPC_KUAP=y
        test -z \"$(systemctl --failed --no-legend)\"
        grep '^/dev/root / ext4 ro' /proc/mounts
        test $(stat -f -c %b /data) -gt $((600 * 256))
        lspci -n | grep 10ee:
        udevadm settle; test -c /dev/dri/by-path/*-render
        peerlane selftest --until switch
        test -s /data/home/peerlane-selftest-1.txt
        peerlane-blur >/dev/null";
    let run = card.board("big.img").ram("8G").run(script).exits(0);
    assert!(
        run.console
            .contains(&typed.replace("rescan", "scan").replace("mmc", "virtio"))
    );
    let reports = run.json();
    assert_eq!(reports.len(), 4);
    for report in reports {
        let counts = ["frames", "lost", "corrupt"].map(|it| report[it].as_u64());
        assert_eq!(counts, [20, 0, 0].map(Some));
        assert_eq!(report["verified"], true);
    }
    for line in [
        "## Executing script",
        "Linux gets only 6144 MiB",
        "/6291456K available",
        "SDHCI controller on ffe114000.sdhc",
        "Watchdog running with a hardware timeout of 30s",
    ] {
        assert!(run.console.contains(line), "{line}");
    }
}

#[test]
fn its_files_boot_by_tftp_and_nfs_on_a_network_with_no_way_out() {
    // The stream starts only if it finds its safe frame.
    let (card, _) = Card::with_safe_frame("frames/at rest.raw");
    // Yocto's fstab would remount the root.
    let script = "set -e
        mount -o remount,ro /; /usr/libexec/peerlane-data start
        peerlane --json stream --frame-size 64K --frames 20 --output /data/recordings/take.raw
        mv /data/recordings /data/moved; sync; echo 3 >/proc/sys/vm/drop_caches
        test $(cat /data/moved/* | wc -c) = $((20 * 65536))
        rm -r /data/moved
        test -z \"$(systemctl --failed --no-legend; grep mmcblk /proc/mounts)\"
        grep '^10.0.2.2:/srv/nfs/peerlane / nfs rw' /proc/mounts
        test $(grep -c ^eth0 /proc/net/route) = 1";
    let run = card
        .board("card.img")
        .flag("--netboot")
        .run(script)
        .exits(0);
    assert_eq!(run.json()[0]["frames"], 20);
    assert!(run.console.contains("Filename 'peerlane/uImage'"));
}

#[test]
fn a_safe_frame_that_cannot_be_copied_is_refused() {
    for (name, cause) in [
        ("absent.raw", "there is no file 'absent.raw'"),
        ("passwd", "would not be a new file"),
    ] {
        let (card, said) = Card::with_safe_frame(name);
        assert!(
            said.contains(cause) && said.ends_with("status 2\n"),
            "{said}"
        );
        assert!(!card.path("card.img").exists());
    }
}

#[test]
fn two_builds_give_the_same_bytes_and_nothing_is_overwritten() {
    let card = Card::new();
    card.sh(
        "sleep 1; umask 077; mkdir 'other place'; cp board.toml 'other place/my.toml'; cd 'other place'
        TZ=Asia/Tokyo make-image --config my.toml --out again.img; cmp again.img ../card.img",
    );
    for (options, cause) in [
        ("--out card.img", "exists"),
        ("--out nowhere/new.img", "cannot create"),
        ("--config card.img --out new.img", "card.img"),
    ] {
        let Output { status, stderr, .. } = card
            .bash(&format!("make-image {options}"))
            .output()
            .unwrap();
        assert_eq!(status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&stderr).contains(cause),
            "{options}"
        );
    }
    assert_eq!(card.sh("ls -A"), "board.toml\ncard.img\nother place\n");
}

/// Each reset drops all that Linux has not written to the card, and the next boot takes it as it is.
#[test]
fn the_card_outlives_damage_and_power_cuts_while_it_grows_and_records() {
    let card = Card::new();
    let boot = |from: &str, to: &str| card.board(from).option("--keep-card", card.path(to));
    // Without ext4's magic number there are no settings.
    card.sh("truncate -s 16G card.img; cp card.img damaged.img
        printf 00 | dd of=damaged.img bs=1 seek=$(((324 << 20) + 1080)) conv=notrunc status=none");
    // The last sync puts a part of the growth on the card.
    let script = r"grep one=1.2 /proc/cmdline && test ! -e /sys/module/peerlane || exit
        printf '\123\357' | dd of=/dev/mmcblk0p3 bs=1 seek=1080 conv=fsync
        /usr/libexec/peerlane-data start &
        until grep -q ' /data ' /proc/mounts && [ $(stat -f -c %b /data) -gt 16384 ]; do :; done
        sync; echo b >/proc/sysrq-trigger";
    let board = boot("damaged.img", "growing.img").option("--append", "one=1;2");
    let console = board.run(script).console;
    assert!(console.contains("peerlane-data: /dev/mmcblk0p3 is damaged"));
    assert!(console.contains("resizing filesystem") && !console.contains("resized filesystem"));
    assert!(console.contains("sysrq: Resetting"));

    let script = "systemctl is-active peerlane-setup || exit
        test $(stat -f -c %b /data) -gt $((15 << 18)) || exit
        echo 'stream --frame-size 4K --frames 7' >/etc/peerlane/command; sync
        peerlane stream --frame-size 64K --output /data/recordings/take.raw &
        sleep 0.05; sync /data/recordings; sleep 0.02
        echo b >/proc/sysrq-trigger";
    let board = boot("growing.img", "recording.img").model("camera-fps=500");
    let console = board.run(script).console;
    assert!(console.contains("recovering journal") && console.contains("sysrq: Resetting"));
    card.sh("cmp --ignore-initial=4M --bytes=320M card.img recording.img");

    let script =
        "until journalctl -u peerlane-stream | grep '7 frames of 4 KiB'; do sleep 0.1; done";
    let run = boot("recording.img", "after.img").run(script).exits(0);
    assert!(run.console.contains("recovering journal"));
    card.sh("data=after.img?offset=$((324 << 20)); e2fsck -fn $data
        debugfs -R 'cat settings/peerlane.toml' $data | cmp - board.toml");
}

#[test]
fn too_little_ram_is_named_before_linux_starts() {
    let card = Card::for_ram("6 GiB");
    let run = card.board("card.img").ram("5G").run("true").exits(125);
    let refusal = "peerlane: this card is for 6144 MiB of RAM, and the board has less";
    assert!(run.console.contains(refusal) && !run.console.contains("Booting kernel"));
}

#[test]
fn a_card_that_is_too_small_is_named_before_linux_starts() {
    let card = Card::new();
    card.sh("truncate -s 256M card.img");
    let run = card.board("card.img").run("true").exits(125);
    assert!(run.console.contains("peerlane: this card is too small"));
    assert!(!run.console.contains("Booting kernel"));
}

#[test]
fn a_missing_bitstream_is_named_on_the_console() {
    let card = Card::new();
    let board = card.board("card.img").model("fpga=absent");
    let run = board.run("systemctl is-failed peerlane-setup").exits(0);
    assert!(run.console.contains("bitstream"));
}
