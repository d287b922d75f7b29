//! The virtual board's panel, which `docs/virtual-board.md` describes.

use std::fs::File;
use std::time::Duration;

use pcie::Be32;
use peerlane::device::Mmio;

const ADDRESS: u64 = 0xf_0800_0000;
const DELAY: usize = 0x00;
const ARGUMENT: usize = 0x04;
const ARM: usize = 0x08;
const SINCE_STRIKE: usize = 0x0c;
const ARM_BESIDE: usize = 0x28;
const STRUCK: usize = 0x2c;
const RUNNING: usize = 0x30;

#[derive(Clone, Copy)]
pub enum Counter {
    Good = 0x10,
    Bad = 0x14,
    Resets = 0x18,
    Handovers = 0x1c,
    RunawayWrites = 0x20,
    GpuWritesElsewhere = 0x24,
}

pub struct Panel(Mmio);

impl Panel {
    pub fn open() -> Self {
        let memory = File::options().read(true).write(true).open("/dev/mem");
        Self(Mmio::of_file(memory.unwrap(), ADDRESS, 4096).unwrap())
    }

    fn read(&self, offset: usize) -> u32 {
        self.0.read::<Be32>(offset).unwrap().get()
    }

    fn write(&self, offset: usize, value: u32) {
        self.0.write(offset, Be32::new(value)).unwrap();
    }

    pub fn arm(&self, code: u32, argument: u32, delay: Duration) {
        self.write(DELAY, delay.as_nanos().try_into().unwrap());
        self.write(ARGUMENT, argument);
        self.write(ARM_BESIDE, code);
    }

    pub fn has_struck(&self, code: u32) -> bool {
        self.read(STRUCK) >> code & 1 == 1
    }

    /// Those that have not struck never will.
    pub fn call_off(&self) {
        self.write(STRUCK, 0);
    }

    pub fn has_a_sink_running(&self) -> bool {
        self.read(RUNNING) != 0
    }

    pub fn disarm(&self) {
        self.write(ARM, 0);
    }

    pub fn since_strike(&self) -> Option<Duration> {
        let microseconds = self.read(SINCE_STRIKE);
        (microseconds != u32::MAX).then(|| Duration::from_micros(microseconds.into()))
    }

    pub fn count(&self, counter: Counter) -> u32 {
        self.read(counter as usize)
    }
}
