//! Linux's lines about PCIe, the GPU and crashes. All others stay out of a public report.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;

use itertools::Itertools;
use nix::fcntl::OFlag;

/// How the lines that we keep begin, after any spaces.
const BEGINNINGS: [&str; 26] = [
    "amdgpu",
    "[drm",
    "ATOM BIOS",
    "peerlane",
    "pci ",
    "pci_bus ",
    "pcieport ",
    "PCI",
    "fsl-pci ",
    "Found FSL PCI",
    "/pcie@",
    "MEM 0x",
    "IO 0x",
    "OF: reserved mem",
    "software IO TLB",
    "Memory: ",
    "fsl-pamu",
    "EDAC",
    "MPC85xx",
    "Machine check",
    "Caused by",
    "WARNING: CPU",
    "BUG: ",
    "Oops",
    "NIP ",
    "[c0",
];
/// A log that grows as fast as we read it must not hold us for ever.
const MOST_RECORDS: usize = 100_000;

/// `/dev/kmsg`, from its oldest line on.
pub struct LinuxLog(std::io::Result<File>);

impl LinuxLog {
    pub fn open() -> Self {
        let mut options = File::options();
        let options = options.read(true).custom_flags(OFlag::O_NONBLOCK.bits());
        Self(options.open("/dev/kmsg"))
    }

    /// The relevant lines since the last call, as `dmesg` prints them.
    pub fn new_lines(&mut self) -> String {
        let file = match &mut self.0 {
            Ok(file) => file,
            Err(error) => return format!("(cannot read Linux's log: {error})\n"),
        };
        let (mut lines, mut record) = (String::new(), [0; 8192]);
        for _ in 0..MOST_RECORDS {
            match file.read(&mut record) {
                Ok(len) => lines.extend(relevant(&String::from_utf8_lossy(&record[..len]))),
                Err(error) if error.kind() == ErrorKind::BrokenPipe => lines += "(lines lost)\n",
                Err(_) => break,
            }
        }
        lines
    }
}

/// A record reads "priority,number,microseconds,flags;text".
fn relevant(record: &str) -> Option<String> {
    let (header, text) = record.lines().next()?.split_once(';')?;
    let mut fields = header.split(',').map(str::parse::<u64>);
    let (priority, time) = (fields.next()?.ok()?, fields.nth(1)?.ok()?);
    // From 8 on, it is a program's.
    let is_ours = |start: &&str| priority < 8 && text.trim_start().starts_with(start);
    BEGINNINGS.into_iter().find(is_ours)?;
    let mut words = text.split(' ').map(|word| match has_mac_address(word) {
        true => "(left out)",
        false => word,
    });
    let (seconds, fraction) = (time / 1_000_000, time % 1_000_000);
    Some(format!("[{seconds:5}.{fraction:06}] {}\n", words.join(" ")))
}

fn has_mac_address(word: &str) -> bool {
    word.as_bytes().windows(17).any(|window| {
        window.iter().enumerate().all(|(at, byte)| match at % 3 {
            2 => b":-".contains(byte),
            _ => byte.is_ascii_hexdigit(),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_of_linux_about_our_hardware_are_kept() {
        let kept = relevant("6,12,3000250,-;pci 0001:03:00.0: BAR 0 assigned\n SUBSYSTEM=pci\n");
        assert_eq!(
            kept.unwrap(),
            "[    3.000250] pci 0001:03:00.0: BAR 0 assigned\n"
        );
        for private in [
            "5,1,0,-;Kernel command line: pci=pcie_bus_safe password=sesame",
            "6,2,0,-;e1000e 0002:01:00.0 eth0: (PCI Express:2.5GT/s:Width x1) 02:04:9f:03:05:e5",
            "6,3,0,-;     device=eth0, hwaddr=02:04:9f:03:05:e5, ipaddr=192.0.2.7",
            "14,4,0,-;peerlane-login: token sesame",
        ] {
            assert_eq!(relevant(private), None);
        }
        let line = relevant("6,5,0,-;pci 0002:01:00.0: mac=02:04:9F:03:05:E5, up").unwrap();
        assert!(line.ends_with("0002:01:00.0: (left out) up\n"), "{line}");
    }
}
