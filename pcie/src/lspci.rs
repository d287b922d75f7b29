//! The text that `lspci -v` or `-vv` prints, even after a mail client has wrapped it.

use crate::{Bar, BarKind, Link, PciAddress};

/// AMD's vendor id for GPUs.
pub const AMD: u16 = 0x1002;
/// Xilinx's vendor id.
pub const XILINX: u16 = 0x10ee;
/// Freescale's vendor id.
pub const FREESCALE: u16 = 0x1957;

/// What a listing says of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Its name.
    pub address: PciAddress,
    /// The vendor's id, where it is printed or the name is one of those above.
    pub vendor: Option<u16>,
    /// Whether it is a display controller.
    pub is_display: bool,
    /// The bus directly below it, if it is a bridge.
    pub secondary: Option<u8>,
    /// Its BARs; `None` for one whose size is not shown.
    pub bars: Vec<Option<Bar>>,
    /// Its link, if it is trained and shown.
    pub link: Option<Link>,
    /// The path of its device tree node.
    pub node: Option<String>,
}

/// The text between `start` and the next of `ends`.
fn between<'a>(text: &'a str, start: &str, ends: &[char]) -> Option<&'a str> {
    text.split_once(start)?.1.split(ends).next()
}

fn vendor(title: &str) -> Option<u16> {
    let printed = title.split(['[', ']', ' ']).find_map(|word| {
        let (vendor, device) = word.split_once(':')?;
        u16::from_str_radix(vendor, 16)
            .ok()
            .filter(|_| vendor.len() == 4 && device.len() == 4)
    });
    let names = [("ATI", AMD), ("Xilinx", XILINX), ("Freescale", FREESCALE)];
    printed.or(names
        .into_iter()
        .find(|(name, _)| title.contains(name))
        .map(|(_, id)| id))
}

/// `text` starts after "Memory at" or "I/O ports at".
fn bar(text: &str, is_io: bool) -> Option<Bar> {
    // What follows the BARs has sizes too.
    let own = [" Bus:", " Expansion ROM"]
        .iter()
        .fold(text, |text, next| text.split(next).next().unwrap_or(text));
    let size = between(own, "[size=", &[']'])?;
    let kind = if is_io {
        "io"
    } else {
        between(own, "(", &[')'])?
    };
    format!("{size} {kind}").parse().ok()
}

fn link(text: &str) -> Option<Link> {
    let status = text.split_once("LnkSta:")?.1;
    let speed = between(status, "Speed ", &['G'])?;
    let generation = ["2.5", "5", "8", "16", "32"]
        .into_iter()
        .zip(1..)
        .find(|(name, _)| *name == speed)?
        .1;
    Link::new(
        generation,
        between(status, "Width x", &[' ', ','])?.parse().ok()?,
    )
}

impl Listed {
    fn parse(address: PciAddress, title: &str, text: &str) -> Self {
        // Virtual functions' BARs come later, among the capabilities.
        let header = text
            .split("Capabilities:")
            .next()
            .unwrap_or(text)
            .replace("I/O ports at", "Memory at I/O");
        let bars = header
            .split("Memory at ")
            .skip(1)
            .map(|text| bar(text, text.starts_with("I/O")));
        let display = [
            "VGA compatible",
            "Display controller",
            "3D controller",
            "03",
        ];
        Self {
            address,
            vendor: vendor(title),
            is_display: display.iter().any(|class| title.starts_with(class)),
            secondary: between(text, "secondary=", &[','])
                .and_then(|bus| u8::from_str_radix(bus, 16).ok()),
            bars: bars.collect(),
            link: link(text),
            node: between(text, "Device tree node: ", &[' ']).map(str::to_owned),
        }
    }

    /// Whether it has a memory BAR, or one that is not shown in full.
    pub fn takes_memory(&self) -> bool {
        self.bars
            .iter()
            .any(|bar| bar.is_none_or(|bar| bar.kind != BarKind::Io))
    }
}

/// Every function in a listing. Lines that belong to none are passed over.
pub fn parse(listing: &str) -> Vec<Listed> {
    let mut functions: Vec<(PciAddress, &str, String)> = Vec::new();
    for line in listing.split(['\n', '\r']) {
        let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
        let (first, title) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // With -PP the address is a path from the root port.
        let domain = first
            .split('/')
            .next()
            .and_then(|root| root.parse::<PciAddress>().ok())
            .map(|root| root.domain);
        let last = first
            .rsplit('/')
            .next()
            .and_then(|last| last.parse::<PciAddress>().ok());
        if let Some((domain, address)) = domain.zip(last) {
            functions.push((
                PciAddress { domain, ..address },
                title.trim(),
                String::new(),
            ));
        } else if let Some((_, _, text)) = functions.last_mut() {
            text.extend(line.split_whitespace().flat_map(|word| [word, " "]));
        }
    }
    functions
        .into_iter()
        .map(|(address, title, text)| Listed::parse(address, title, &text))
        .collect()
}
