//! The printed commands, typed into a real U-Boot: Debian's, for QEMU's ppce500 with an e5500.

use std::io::{BufReader, Read};

use system_tests::{built, stock_qemu};

use crate::*;

const MACHINE: &str = "-M ppce500 -cpu e5500 -m 2G -nodefaults -display none \
    -no-reboot -bios /usr/lib/u-boot/qemu-ppce500/uboot.elf";
/// A network inside QEMU, which reaches nothing else.
const NETWORK: &str = "-netdev user,id=net,restrict=on,tftp=tftp -device e1000,netdev=net,romfile=";
/// What shows the boot script a T1040's LAWs, at the address of `scripts/lib/board/image.sh`.
const LAWS: &str = "-device loader,file=laws,addr=0x0fff0000,force-raw=on";
/// Ctrl-A x.
const QUIT: &str = "\x01x";

/// Our Linux, that machine's tree, and a plan for half of its RAM.
fn bench() -> Bench {
    let bench = Bench::new();
    bench.sh(&format!(
        "cd images; {} {MACHINE} -serial null -M dumpdtb=tree; dtc -q -I dtb -o peerlane/board.dtb tree
        powerpc64-linux-gnu-objcopy -O binary {}/vmlinux raw; gzip -1 <raw | uimage
        cd ..; . $PROJECT/scripts/lib/board/image.sh; ROOT=$PROJECT ram=$((2 << 30)) work=. build_laws",
        stock_qemu().display(),
        built("linux").display()
    ));
    bench
}

/// Types each line at a prompt, and gives the console up to where Linux has shown its arguments.
fn boot(bench: &Bench, devices: &str, commands: &str) -> String {
    let mut qemu = bench.bash(&format!(
        "exec timeout 120 {} {MACHINE} -serial mon:stdio {LAWS} {devices}",
        stock_qemu().display()
    ));
    let mut qemu = qemu
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut keyboard = qemu.stdin.take().unwrap();
    let (mut console, mut lines) = (String::new(), commands.lines());
    for byte in BufReader::new(qemu.stdout.take().unwrap()).bytes() {
        console.push(byte.unwrap().into());
        if console.ends_with("to stop autoboot") {
            write!(keyboard, " ").unwrap();
        } else if console.ends_with("Dentry cache") {
            write!(keyboard, "{QUIT}").unwrap();
        } else if console.ends_with("\n=> ") {
            let line = lines.next().unwrap_or(QUIT);
            assert!(line.len() < 250, "{line}");
            writeln!(keyboard, "{line}").unwrap();
        }
    }
    qemu.wait().unwrap();
    console
}

#[test]
fn u_boot_boots_from_the_server_and_hands_on_every_argument() {
    let bench = bench();
    // Longer than one line of U-Boot's, and with its command separator in the first part.
    let more = format!(
        "pci=disable_acs_redir=02:08.0;02:09.0 long={}",
        "x".repeat(150)
    );
    bench.sh("cp -r images/peerlane tftp; cp images/uImage tftp/peerlane");
    for (options, ip) in [
        ("", "dhcp"),
        (
            "--board 10.0.2.9/23 --interface eth1",
            "10.0.2.9:::255.255.254.0::eth1:off",
        ),
    ] {
        let commands = bench.sh(&format!(
            "deploy images --dry-run {SERVER} {options} --append '{more}'"
        ));
        let console = boot(&bench, NETWORK, &format!("go 0x0fff0000\n{commands}"));
        let expected = format!(
            "Kernel command line: console=ttyS0,115200 pty.legacy_count=0 root=/dev/nfs nfsroot=10.0.2.2:{},v3,tcp rw \
             ip={ip} pci=pcie_bus_safe pcie_port_pm=off {more}\r",
            bench.path("nfs").display()
        );
        assert!(
            console.contains(&expected),
            "no {expected:?} in:\n{console}"
        );
    }
}
