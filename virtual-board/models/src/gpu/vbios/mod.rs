//! A synthetic AtomBIOS, with the tables that a Polaris board has. The layouts are those of Linux's
//! `atombios.h`. The figures are typical of such boards, and chosen so that reversing a field's
//! bytes changes it.

/// The little-endian bytes of integers, arrays and other such lists, with no padding.
macro_rules! le {
    ($($field:expr),* $(,)?) => {
        [$($crate::gpu::vbios::Field::bytes(&$field)),*].concat()
    };
}

mod assembler;
mod board;
mod commands;
mod exercise;
pub mod foreign;
mod memory;
mod powerplay;

/// What the ROM BAR shows of the flash chip.
const WINDOW: usize = 128 << 10;
const IMAGE: usize = 64 << 10;
const STRINGS: u16 = 0xe4;
const PCI_DATA: u16 = 0x200;
const HEADER: u16 = 0x224;
const FIRST_TABLE: u16 = 0x302;

// Places in the list of data tables.
const FIRMWARE_INFO: u8 = 4;
const SMU_INFO: u8 = 8;
const VRAM_USAGE: u8 = 11;
const GPIO_PINS: u8 = 12;
const GFX_INFO: u8 = 14;
const POWERPLAY: u8 = 15;
const INDIRECT_IO: u8 = 23;
const SPREAD_SPECTRUM: u8 = 26;
const VRAM_INFO: u8 = 28;
const PROFILING: u8 = 31;
const VOLTAGE_OBJECTS: u8 = 32;

trait Field {
    fn bytes(&self) -> Vec<u8>;
}

macro_rules! integer_fields {
    ($($integer:ty),*) => {$(
        impl Field for $integer {
            fn bytes(&self) -> Vec<u8> {
                self.to_le_bytes().to_vec()
            }
        }
    )*};
}
integer_fields!(u8, u16, i16, u32);

impl<T: Field, const N: usize> Field for [T; N] {
    fn bytes(&self) -> Vec<u8> {
        self.iter().flat_map(T::bytes).collect()
    }
}

impl Field for Vec<u8> {
    fn bytes(&self) -> Vec<u8> {
        self.clone()
    }
}

/// Puts the size and the format and content revisions in front.
fn table(revision: [u8; 2], body: Vec<u8>) -> Vec<u8> {
    le![4 + body.len() as u16, revision, body]
}

struct Rom {
    bytes: Vec<u8>,
    free: u16,
}

impl Rom {
    fn put(&mut self, at: u16, bytes: &[u8]) {
        self.bytes[usize::from(at)..][..bytes.len()].copy_from_slice(bytes);
    }

    /// As in a real ROM, a table is aligned to two bytes only.
    fn append(&mut self, table: &[u8]) -> u16 {
        let at = self.free;
        self.put(at, table);
        self.free += table.len().next_multiple_of(2) as u16;
        at
    }

    /// Stores the tables and a list of them with `N` places, and says where the list is.
    fn list<const N: usize>(&mut self, tables: &[(u8, Vec<u8>)]) -> u16 {
        let mut offsets = [0; N];
        for (place, table) in tables {
            offsets[usize::from(*place)] = self.append(table);
        }
        self.append(&table([1, 1], le![offsets]))
    }
}

fn synthetic() -> Vec<u8> {
    let mut rom = Rom {
        bytes: vec![0; IMAGE],
        free: FIRST_TABLE,
    };
    let blocks = (IMAGE / 512) as u16;
    // The x86 entry point is a far return.
    rom.put(0, &[0x55, 0xaa, blocks as u8, 0xcb]);
    rom.put(0x18, &le![PCI_DATA]);
    let last_image = 0x8000;
    let identity = [0x1002, 0x6987, 0, 24, 0, 0x0300, blocks, 0, last_image];
    rom.put(PCI_DATA, &le![*b"PCIR", identity]);

    rom.put(0x2f, b"\x04 761295520");
    rom.put(0x48, &le![HEADER]);
    rom.put(0x50, b"01/01/26 00:00");
    rom.put(0x6e, &le![STRINGS]);
    rom.put(STRINGS, b"MODEL-0001\0POLARIS12\0PCI_EXPRESS\0GDDR5\0\r\nSynthetic Polaris 12\0ATOMBIOSBK-AMD VER000.000.000.001.000000\0");

    let data = rom.list::<35>(&[
        (FIRMWARE_INFO, board::firmware_info()),
        (SMU_INFO, board::smu_info()),
        (VRAM_USAGE, memory::usage()),
        (GPIO_PINS, board::gpio_pins()),
        (GFX_INFO, board::gfx_info()),
        (POWERPLAY, powerplay::tables()),
        (INDIRECT_IO, commands::indirect_io()),
        (SPREAD_SPECTRUM, board::spread_spectrum()),
        (VRAM_INFO, memory::info()),
        (PROFILING, board::profiling()),
        (VOLTAGE_OBJECTS, board::voltage_objects()),
    ]);
    let commands = rom.list::<81>(&commands::tables());
    // The name of the configuration file ends at the header, so there is none.
    let pointers = [0, 0, HEADER, 0, 0, 0, 0, 0, 0x1787, 0x2389, PCI_DATA];
    let header = le![*b"ATOM", pointers, commands, data, 0u16];
    rom.put(HEADER, &table([1, 1], header));

    let sum = rom
        .bytes
        .iter()
        .fold(0, |sum, &byte| byte.wrapping_add(sum));
    rom.put(0x21, &[sum.wrapping_neg()]);
    rom.bytes
}

/// The bytes behind the ROM BAR: those of a real card's ROM, if there is one.
pub fn window(foreign: Option<&[u8]>) -> Vec<u8> {
    let mut bytes = foreign.map_or_else(synthetic, <[u8]>::to_vec);
    bytes.resize(WINDOW, 0xff);
    bytes
}
