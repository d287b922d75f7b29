//! A function's first line, which has names, numbers or both.

use crate::Function;

/// AMD's vendor id for GPUs.
pub const AMD: u16 = 0x1002;
/// Xilinx's vendor id.
pub const XILINX: u16 = 0x10ee;
/// Freescale's vendor id.
pub const FREESCALE: u16 = 0x1957;

const LONGEST: usize = 200;

const VENDORS: [(&str, u16); 6] = [
    ("AMD/ATI", AMD),
    ("ATI Technologies", AMD),
    ("Advanced Micro Devices", 0x1022),
    ("Xilinx", XILINX),
    ("Freescale", FREESCALE),
    ("Intel Corp", 0x8086),
];

/// The classes that we tell apart, as lspci names them.
const CLASSES: [(&str, u16); 18] = [
    ("Non-Volatile memory controller", 0x0108),
    ("Ethernet controller", 0x0200),
    ("VGA compatible controller", 0x0300),
    ("3D controller", 0x0302),
    ("Display controller", 0x0380),
    ("Multimedia video controller", 0x0400),
    ("Audio device", 0x0403),
    ("Multimedia controller", 0x0480),
    ("RAM memory", 0x0500),
    ("Memory controller", 0x0580),
    ("Host bridge", 0x0600),
    ("PCI bridge", 0x0604),
    ("Serial controller", 0x0700),
    ("Co-processor", 0x0b40),
    ("DPIO module", 0x1100),
    ("Signal processing controller", 0x1180),
    ("Processing accelerators", 0x1200),
    ("Unassigned class", 0xff00),
];

/// The text up to the first of `ends`.
pub(super) fn before<'a>(text: &'a str, ends: &[&str]) -> &'a str {
    let cut = |text: &'a str, end: &&str| text.split_once(end).map_or(text, |(head, _)| head);
    ends.iter().fold(text, cut)
}

fn id(digits: &str) -> Option<u16> {
    u16::from_str_radix(digits, 16)
        .ok()
        .filter(|_| digits.len() == 4)
}

fn by_name(table: &[(&str, u16)], text: &str) -> Option<u16> {
    let (_, number) = table.iter().find(|(name, _)| text.contains(name))?;
    Some(*number)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['[', ']', ' '])
}

/// Fills in the title, class and ids from the start of a function's text.
pub(super) fn read(function: &mut Function, text: &str) {
    let fields = [
        " (prog-if",
        " (rev ",
        " DeviceName:",
        " Subsystem:",
        " Physical Slot:",
        " Device tree node:",
        " Control:",
        " Flags:",
        " Kernel ",
        " !!!",
    ];
    let start: String = text.chars().take(LONGEST).collect();
    let title = before(&start, &fields).trim();
    let (class, device) = title.split_once(": ").unwrap_or((title, ""));
    let ids = words(device).find_map(|word| {
        let (vendor, device) = word.split_once(':')?;
        id(vendor).zip(id(device))
    });
    let unnamed = device.rsplit_once("Device ").and_then(|(_, n)| id(n));
    (function.vendor, function.device) =
        ids.unwrap_or((by_name(&VENDORS, device).unwrap_or(0), unnamed.unwrap_or(0)));
    let number = words(class).find_map(id);
    function.class = number.or(by_name(&CLASSES, class)).unwrap_or(0);
    function.title = title.into();
}

impl Function {
    /// What lspci calls it, or else its class and ids.
    pub fn description(&self) -> String {
        let ids = format!("{:04x}:{:04x}", self.vendor, self.device);
        match CLASSES.iter().find(|(_, class)| *class == self.class) {
            _ if !self.title.is_empty() => self.title.clone(),
            _ if self.vendor == 0 => "not shown".into(),
            Some((name, _)) => format!("{name}: {ids}"),
            None => format!("Class {:04x}: {ids}", self.class),
        }
    }
}
