//! A board with no QEMU around it, set up by hand as far as one working QDMA queue.

#![allow(clippy::unwrap_used)]

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use board_models::{Board, Checked, Host, Options};

pub const CCSR: u64 = 0xf_fe00_0000;
pub const CONTROLLER: u64 = CCSR + 0x25_0000;
/// Bus and device-function numbers, as CONFIG_ADDR holds them.
pub const ROOT: u32 = 0;
pub const SWITCH: u32 = 1 << 16;
pub const FPGA_PORT: u32 = 2 << 16 | 9 << 11;
pub const GPU: u32 = 3 << 16;
pub const FPGA: u32 = 4 << 16;
pub const COMMAND: u32 = 4;
/// The GPU's BAR stays where U-Boot put it, and the FPGA's goes into a second window.
pub const VRAM_BUS: u64 = 0xe000_0000;
pub const VRAM_CPU: u64 = 0xc_1000_0000;
pub const QDMA: u64 = 0xd_0000_0000;
pub const POOL: u64 = 0x10_0000;
pub const BUFFER: u64 = POOL + 0x1000;
pub const TO_HOST: u32 = 0;
pub const TO_CARD: u32 = 1;
const RING_ENTRIES: u64 = 64;

#[derive(Clone)]
struct Ddr(Rc<RefCell<Vec<u8>>>);

impl Host for Ddr {
    fn read(&self, address: u64, len: usize) -> Vec<u8> {
        self.0.borrow()[usize::try_from(address).unwrap()..][..len].to_vec()
    }

    fn write(&self, address: u64, data: &[u8]) {
        self.0.borrow_mut()[usize::try_from(address).unwrap()..][..data.len()]
            .copy_from_slice(data);
    }

    fn reset(&self) {}
}

pub struct Rig {
    pub board: Board,
    pub ddr: Box<dyn Host>,
    now: Cell<u64>,
}

impl Rig {
    /// As U-Boot leaves it.
    pub fn stock(settings: &[&str]) -> Self {
        let mut options = Options::default();
        (options.ram, options.controller, options.pool) = (2 << 30, 1, Some(POOL..4 << 20));
        settings
            .iter()
            .for_each(|setting| options.set(setting).unwrap());
        let ddr = Ddr(Rc::new(RefCell::new(vec![0; 4 << 20])));
        Self {
            board: Board::new(Box::new(ddr.clone()), &options),
            ddr: Box::new(ddr),
            now: Cell::new(0),
        }
    }

    /// With the QDMA's registers in reach, and queue 0 enabled in one direction.
    pub fn with_queue(settings: &[&str], way: u32) -> Self {
        let rig = Self::stock(settings);
        rig.soc(CCSR + 0xce0, &[0xd, 0, 0x8010_001b]).unwrap();
        rig.soc(
            CONTROLLER + 0xc60,
            &[0xd_0000, 0, 0xd0_0000, 0, 0x8004_401b],
        )
        .unwrap();
        for (bridge, window) in [
            (ROOT, 0xeff0_d000),
            (SWITCH, 0xeff0_d000),
            (FPGA_PORT, 0xd000_d000),
        ] {
            rig.configure(bridge, 0x20, window).unwrap();
        }
        rig.configure(FPGA, 0x10, 0xd000_0000).unwrap();
        rig.qdma(0x204, u32::try_from(RING_ENTRIES + 1).unwrap())
            .unwrap();
        rig.qdma(0x1004 + 0x200 * u64::from(way), 1).unwrap();
        rig.context(10, &[]).unwrap();
        rig.context(12, &[0, 1]).unwrap();
        rig.context(way, &[0, 0xc012_00ed, u32::try_from(POOL).unwrap()])
            .unwrap();
        rig
    }

    pub fn soc(&self, first: u64, values: &[u32]) -> Checked {
        (0..)
            .zip(values)
            .try_for_each(|(n, value)| self.board.write(first + 4 * n, &value.to_be_bytes()))
    }

    pub fn configure(&self, function: u32, offset: u32, value: u32) -> Checked {
        self.soc(
            CONTROLLER,
            &[1 << 31 | (offset >> 8) << 24 | function | offset & 0xff],
        )?;
        self.board.write(CONTROLLER + 4, &value.to_le_bytes())
    }

    pub fn qdma(&self, offset: u64, value: u32) -> Checked {
        self.board.write(QDMA + offset, &value.to_le_bytes())
    }

    pub fn context(&self, selector: u32, words: &[u32]) -> Checked {
        for (n, word) in (0..8).zip(words.iter().chain([&0; 8])) {
            self.qdma(0x804 + 4 * n, *word)?;
            self.qdma(0x824 + 4 * n, !0)?;
        }
        self.qdma(0x844, 1 << 5 | selector << 1)?;
        self.wait(1000)
    }

    /// Posts one descriptor between `bus` and card address 0.
    pub fn transfer(&self, way: u32, bus: u64, len: u64) -> Checked {
        let (from, to) = if way == TO_HOST { (0, bus) } else { (bus, 0) };
        self.ddr.write(
            POOL,
            [from, len, to, 0].map(u64::to_le_bytes).as_flattened(),
        );
        self.qdma(0x1_8008 - 4 * u64::from(way), 1)
    }

    pub fn is_done(&self) -> bool {
        self.ddr.read(POOL + 32 * RING_ENTRIES + 2, 2) == [1, 0]
    }

    pub fn wait(&self, nanoseconds: u64) -> Checked {
        self.now.update(|now| now + nanoseconds);
        self.board.run_until(self.now.get()).map(drop)
    }

    /// Runs until the devices are idle, and gives the nanoseconds that it took.
    pub fn settle(&self) -> Checked<u64> {
        let start = self.now.get();
        while let Some(next) = self.board.run_until(self.now.get())? {
            self.now.set(next);
        }
        Ok(self.now.get() - start)
    }

    /// Payload bytes up and down.
    pub fn link(&self, name: &str) -> (u64, u64) {
        let report = self.board.report();
        let link = report["links"]
            .as_array()
            .unwrap()
            .iter()
            .find(|link| link["name"] == name)
            .unwrap();
        (
            link["up_bytes"].as_u64().unwrap(),
            link["down_bytes"].as_u64().unwrap(),
        )
    }
}
