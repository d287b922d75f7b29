//! A synthetic AtomBIOS: the least that amdgpu posts a card with. It has no power tables.

use super::reg;

const IMAGE: usize = 64 << 10;
const STRINGS: u16 = 0xe4;
const PCI_DATA: u16 = 0x200;
const HEADER: u16 = 0x224;
const COMMAND_LIST: u16 = 0x302;
const DATA_LIST: u16 = 0x404;
const FIRMWARE_INFO: u16 = 0x506;
const GFX_INFO: u16 = 0x608;
const INDIRECT_IO: u16 = 0x70a;
const ASIC_INIT: u16 = 0x80c;

struct Rom(Vec<u8>);

impl Rom {
    fn put(&mut self, at: u16, bytes: &[u8]) {
        self.0[usize::from(at)..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put16(&mut self, at: u16, values: &[u16]) {
        self.put(
            at,
            &values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect::<Vec<_>>(),
        );
    }

    fn table(&mut self, at: u16, revision: [u8; 2], size: u16) {
        self.put16(at, &[size]);
        self.put(at + 2, &revision);
    }
}

fn move_to_register(register: u32, value: u32) -> Vec<u8> {
    [&[1, 5], &register.to_le_bytes()[..2], &value.to_le_bytes()].concat()
}

/// The 128 KiB behind the ROM BAR.
pub fn image() -> Vec<u8> {
    let mut rom = Rom(vec![0; IMAGE]);
    let blocks = (IMAGE / 512) as u16;
    // The x86 entry point is a far return.
    rom.put(0, &[0x55, 0xaa, blocks as u8, 0xcb]);
    rom.put16(0x18, &[PCI_DATA]);
    rom.put(PCI_DATA, b"PCIR");
    rom.put16(
        PCI_DATA + 4,
        &[0x1002, 0x6987, 0, 24, 0, 0x0300, blocks, 0, 0x8000],
    );

    rom.put(0x2f, b"\x04 761295520");
    rom.put16(0x48, &[HEADER]);
    rom.put(0x50, b"01/01/26 00:00");
    rom.put16(0x6e, &[STRINGS]);
    rom.put(STRINGS, b"MODEL-0001\0POLARIS12\0PCI_EXPRESS\0GDDR5\0\r\nSynthetic Polaris 12\0ATOMBIOSBK-AMD VER000.000.000.001.000000\0");

    rom.table(HEADER, [1, 1], 36);
    rom.put(HEADER + 4, b"ATOM");
    rom.put16(HEADER + 0x0c, &[HEADER]);
    rom.put16(HEADER + 0x1e, &[COMMAND_LIST, DATA_LIST]);

    rom.table(DATA_LIST, [1, 1], 4 + 2 * 35);
    for (index, table) in [(4, FIRMWARE_INFO), (14, GFX_INFO), (23, INDIRECT_IO)] {
        rom.put16(DATA_LIST + 4 + 2 * index, &[table]);
    }
    rom.table(FIRMWARE_INFO, [2, 2], 108);
    // The revision; then engine, memory and reference clocks in units of 10 kHz.
    rom.put(
        FIRMWARE_INFO + 4,
        &crate::bytes(&[0x0102_0304, 21_400, 30_000]),
    );
    rom.put16(FIRMWARE_INFO + 82, &[2500, 2500]);
    rom.table(GFX_INFO, [2, 1], 12);
    // Version 8.0; shader engines, pipes, compute units, arrays, back ends, cache channels.
    rom.put(GFX_INFO + 4, &[0, 8, 2, 4, 5, 1, 2, 4]);
    rom.table(INDIRECT_IO, [1, 1], 5);

    let posted = 0x200;
    let code = [
        move_to_register(reg::CONFIG_MEMSIZE, (super::VRAM >> 20) as u32),
        move_to_register(reg::MC_VM_FB_LOCATION, 0xf4ff_f400),
        move_to_register(reg::BIOS_SCRATCH_7, posted),
        vec![0x5b],
    ]
    .concat();
    rom.table(COMMAND_LIST, [1, 1], 4 + 2 * 81);
    rom.put16(COMMAND_LIST + 4, &[ASIC_INIT]);
    rom.table(ASIC_INIT, [1, 1], 6 + code.len() as u16);
    rom.put(ASIC_INIT + 4, &[0, 8]);
    rom.put(ASIC_INIT + 6, &code);

    rom.0[0x21] = rom
        .0
        .iter()
        .fold(0, |sum: u8, &byte| sum.wrapping_sub(byte));
    rom.0.resize(2 * IMAGE, 0xff);
    rom.0
}
