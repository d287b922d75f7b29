//! Registers that remember, and a card that the test moves by hand.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use fpga_xilinx::{Dma, DmaRegion, RegisterAccess};
use pcie::{BusAddr, Le64, Mapping, OutOfRange};

pub const RINGS_AT: u64 = 0x40_1234_5000;
pub const BUFFERS_AT: u64 = 0x40_2000_0000;
pub const BUFFERS_LEN: u64 = 128 << 20;
pub const DESCRIPTORS: usize = 2048;

const W1C: [usize; 10] = [
    0xec, 0xfc, 0x248, 0x254, 0x264, 0xaf0, 0xaf8, 0xe00, 0x1058, 0x1258,
];

#[derive(Default)]
pub struct State {
    pub registers: BTreeMap<usize, u32>,
    pub writes: Vec<(usize, u32)>,
    pub reads: usize,
    /// Each context command, with the data words that stood in the window.
    pub commands: Vec<(u32, [u32; 8])>,
    pub stays_busy: bool,
}

#[derive(Clone)]
pub struct Fake(Arc<Mutex<State>>);

impl Fake {
    /// An EQDMA 4.0 with all four engines and 8 queues, seen from function 2.
    pub fn new() -> Self {
        let fake = Self(Arc::default());
        fake.set(&[
            (0, 0x1fd3_0000),
            (0x118, 0x3_0101),
            (0x120, 8),
            (0x12c, 2),
            (0x134, 1 << 20),
        ]);
        fake
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn set(&self, values: &[(usize, u32)]) {
        self.state().registers.extend(values.iter().copied());
    }

    pub fn get(&self, offset: usize) -> u32 {
        self.state().registers.get(&offset).copied().unwrap_or(0)
    }

    pub fn open(&self) -> Dma {
        Dma::open(self.clone()).unwrap()
    }

    pub fn commands(&self) -> Vec<u32> {
        self.state()
            .commands
            .iter()
            .map(|&(command, _)| command)
            .collect()
    }

    pub fn written_by(&self, command: u32) -> [u32; 8] {
        self.state()
            .commands
            .iter()
            .rfind(|&&(it, _)| it == command)
            .unwrap()
            .1
    }
}

impl RegisterAccess for Fake {
    fn size(&self) -> usize {
        256 << 10
    }

    fn read(&self, offset: usize) -> Result<u32, OutOfRange> {
        self.state().reads += 1;
        let busy = offset == 0x844 && self.state().stays_busy;
        Ok(self.get(offset) | u32::from(busy))
    }

    fn write(&self, offset: usize, value: u32) -> Result<(), OutOfRange> {
        if offset == 0x844 {
            let words = std::array::from_fn(|word| self.get(0x804 + 4 * word));
            self.state().commands.push((value, words));
        }
        let kept = if W1C.contains(&offset) {
            self.get(offset) & !value
        } else {
            value
        };
        self.set(&[(offset, kept)]);
        self.state().writes.push((offset, value));
        Ok(())
    }
}

/// The rings hold what an earlier owner might have left.
pub fn region() -> DmaRegion {
    let rings = Mapping::anonymous(128 << 10).unwrap();
    rings.write_bytes(0, &vec![0xff; rings.len()]).unwrap();
    let buffers = BusAddr(BUFFERS_AT)..BusAddr(BUFFERS_AT + BUFFERS_LEN);
    DmaRegion {
        rings,
        rings_at: BusAddr(RINGS_AT),
        buffers,
        write_back: None,
    }
}

/// The card's side of a descriptor ring.
pub struct Card<const WORDS: usize> {
    pub rings: Mapping,
    fake: Fake,
    doorbell: usize,
    consumer: usize,
}

impl<const WORDS: usize> Card<WORDS> {
    pub fn new(fake: &Fake, region: &DmaRegion, doorbell: usize) -> Self {
        Self {
            rings: region.rings.clone(),
            fake: fake.clone(),
            doorbell,
            consumer: 0,
        }
    }

    /// Takes up to `most` of the descriptors that the doorbell has announced.
    pub fn fetch(&mut self, most: usize) -> Vec<[u64; WORDS]> {
        let producer = self.fake.get(self.doorbell) as usize;
        assert!(producer < DESCRIPTORS);
        let mut fetched = Vec::new();
        while self.consumer != producer && fetched.len() < most {
            let word = |at| {
                self.rings
                    .load::<Le64>(8 * (WORDS * self.consumer + at))
                    .unwrap()
            };
            fetched.push(std::array::from_fn(|at| word(at).get()));
            self.consumer = (self.consumer + 1) % DESCRIPTORS;
        }
        fetched
    }

    /// Fetches, and writes the status.
    pub fn run(&mut self, most: usize) -> Vec<[u64; WORDS]> {
        let fetched = self.fetch(most);
        self.write_status((self.consumer as u64) << 16);
        fetched
    }

    pub fn write_status(&self, status: u64) {
        self.rings
            .store(8 * WORDS * DESCRIPTORS, Le64::new(status))
            .unwrap();
    }
}
