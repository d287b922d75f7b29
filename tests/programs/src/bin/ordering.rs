//! The drivers with no barrier around them but their own, and what a BAR does not allow.
//!
//! usage: ordering FPGA GPU CHECK...
#![allow(
    unsafe_code,
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test, which breaks the rules on purpose"
)]

use std::fs::File;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::time::Duration;

use fpga_xilinx::{Direction, Dma, DmaRegion, MemoryQueue, RING_MEMORY, RegisterAccess};
use gpu_e9171::{Command, Gpu};
use pcie::{BusAddr, CardAddr, Le32, Le64, Mapping, OutOfRange, PciAddress, Size};
use peerlane::device::{Device, Mmio, PoolBuffer};

const FRAME: usize = 4096;
const ROUNDS: u32 = 8;
/// Behind 2048 descriptors of 32 bytes.
const STATUS: usize = 64 << 10;
const CAMERA_CONTROL: usize = 0xff_f010;
const CAMERA_FRAME_SIZE: usize = 0xff_f014;

/// A BAR with no barrier around its accesses.
fn bare_bar(fpga: PciAddress, bar: u8, len: usize) -> Mapping {
    let path = format!("/sys/bus/pci/devices/{fpga}/resource{bar}");
    let file = File::options().read(true).write(true).open(path).unwrap();
    Mapping::of_file(file, 0, len).unwrap()
}

/// Registers that are written behind an `lwsync` alone.
struct Released(Mmio, Mapping);

impl RegisterAccess for Released {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn read(&self, offset: usize) -> Result<u32, OutOfRange> {
        RegisterAccess::read(&self.0, offset)
    }

    fn write(&self, offset: usize, value: u32) -> Result<(), OutOfRange> {
        fence(Ordering::Release);
        self.1.store(offset, Le32::new(value))
    }
}

struct Card {
    qdma: Dma,
    frames: PoolBuffer,
    device: Device,
}

impl Card {
    fn open<R: RegisterAccess + 'static>(fpga: PciAddress, wrap: impl FnOnce(Mmio) -> R) -> Self {
        let device = Device::open(fpga).unwrap();
        let qdma = Dma::open(wrap(device.map_bar(0).unwrap())).unwrap();
        device.enable_dma().unwrap();
        let frames = device.export(2 * RING_MEMORY.0, Size::kib(8)).unwrap();
        // A page fault has barriers of its own.
        frames.mapping().write_bytes(0, &[0; 2 * FRAME]).unwrap();
        Self {
            qdma,
            frames,
            device,
        }
    }

    fn frame(&self, index: usize) -> BusAddr {
        BusAddr(self.frames.bus_address().0 + (index * FRAME) as u64)
    }

    fn region(&self, index: u64) -> DmaRegion {
        let rings = self.device.export(index * RING_MEMORY.0, RING_MEMORY);
        let rings = rings.unwrap();
        DmaRegion {
            write_back: None,
            rings: rings.mapping().clone(),
            rings_at: rings.bus_address(),
            buffers: self.frame(0)..self.frame(2),
        }
    }

    fn queue(&self, way: Direction, region: DmaRegion) -> MemoryQueue {
        let (card, limit) = (CardAddr(0)..CardAddr(FRAME as u64), Duration::from_secs(1));
        self.qdma.memory_queue(0, way, region, card, limit).unwrap()
    }

    fn start(&self, queue: &mut MemoryQueue, frame: usize) {
        let started = queue.submit(self.frame(frame), CardAddr(0), FRAME as u64);
        started.unwrap();
    }

    fn last_word(&self, frame: usize) -> u32 {
        let word = self.frames.mapping().load::<Le32>((frame + 1) * FRAME - 4);
        word.unwrap().get()
    }

    fn copy_there_and_back(&self) {
        let mut queues = [(Direction::ToCard, 0), (Direction::FromCard, 1)]
            .map(|(way, index)| self.queue(way, self.region(index)));
        for round in 1..=ROUNDS {
            let stored = self.frames.mapping().store(FRAME - 4, Le32::new(round));
            stored.unwrap();
            for (frame, queue) in queues.iter_mut().enumerate() {
                self.start(queue, frame);
                while queue.poll().unwrap() < round.into() {}
            }
            assert_eq!(self.last_word(1), round);
        }
    }

    fn receive(&self) {
        let (design, size) = (self.device.map_bar(2).unwrap(), 4096);
        let mut queue = self.qdma.receive_queue(0, self.region(0), size).unwrap();
        let set = |register, value: u32| design.write(register, Le32::new(value)).unwrap();
        set(CAMERA_FRAME_SIZE, size);
        set(CAMERA_CONTROL, 3);
        for round in 1..=ROUNDS {
            queue.post(self.frame(0), size.into()).unwrap();
            // The board's timeout is the deadline: reading the clock runs a barrier.
            while queue.poll().unwrap().is_none() {}
            assert_eq!(self.last_word(0), round * size / 4 - 1);
        }
        set(CAMERA_CONTROL, 0);
    }

    fn read_straight_after_the_status(&self) {
        let region = self.region(0);
        let rings = region.rings.clone();
        let mut queue = self.queue(Direction::FromCard, region);
        for round in 1..=ROUNDS {
            self.start(&mut queue, 0);
            while rings.load::<Le64>(STATUS).unwrap().get() >> 16 & 0xffff != u64::from(round) {}
            black_box(self.last_word(0));
            queue.poll().unwrap();
        }
    }
}

/// The GPU writes a frame and its flag, and then has other work, so that no interrupt pushes them.
fn follow_the_gpus_flag(card: &Card, gpu: PciAddress) {
    let (mut gpu, busy) = (Gpu::open(gpu).unwrap(), Size::mib(16));
    let pool = gpu.import(&card.frames).unwrap();
    let vram = gpu.allocate_vram(busy).unwrap();
    let fill = |at, len| Command::Fill { at, byte: 1, len };
    let len = FRAME as u64;
    let frame = fill(pool.at(0), len);
    let flag = fill(pool.at(2 * len - 4), 4);
    gpu.submit(&[frame, flag, fill(vram.at(0), busy.0)])
        .unwrap();
    while card.last_word(1) == 0 {
        std::thread::yield_now();
    }
    fence(Ordering::Acquire);
    assert_eq!(card.last_word(0), 0x0101_0101);
    gpu.finish(Duration::from_secs(1)).unwrap();
}

/// Every way that the product has to copy to and from a card's memory.
fn copy_through_the_window(fpga: PciAddress) {
    let window = Device::open(fpga).unwrap().map_bar(2).unwrap();
    for (offset, byte) in [(0, 0xa5), (0, 0), (3, 0x5a), (3, 0)] {
        let (bytes, mut found) = (vec![byte; FRAME], vec![!byte; FRAME]);
        window.write_bytes(offset, &bytes).unwrap();
        window.read_bytes(offset, &mut found).unwrap();
        assert_eq!(bytes, found);
    }
}

fn zero_with_the_c_library(fpga: PciAddress) {
    let (window, mut found) = (bare_bar(fpga, 2, FRAME), [1; FRAME]);
    window.write_bytes(0, &found).unwrap();
    // SAFETY: so much is mapped, and nothing else uses it.
    unsafe { window.as_ptr().write_bytes(0, black_box(FRAME)) };
    window.read_bytes(0, &mut found).unwrap();
    assert_eq!(found, [0; FRAME]);
}

fn add_atomically(fpga: PciAddress) {
    let window = bare_bar(fpga, 2, FRAME);
    // SAFETY: it is mapped and aligned, and nothing else uses it.
    unsafe { AtomicU32::from_ptr(window.pointer(0, 4).unwrap()) }.fetch_add(1, Ordering::Relaxed);
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let [fpga, gpu] = [(); 2].map(|()| arguments.next().unwrap().parse().unwrap());
    let card = || Card::open(fpga, |bar| bar);
    for check in arguments {
        match &*check {
            "memory" => card().copy_there_and_back(),
            "stream" => card().receive(),
            "gpu-flag" => follow_the_gpus_flag(&card(), gpu),
            "window" => copy_through_the_window(fpga),
            "memset" => zero_with_the_c_library(fpga),
            "atomic" => add_atomically(fpga),
            "early-read" => card().read_straight_after_the_status(),
            "early-doorbell" => {
                let released = |bar: Mmio| {
                    let bare = bare_bar(fpga, 0, bar.len());
                    Released(bar, bare)
                };
                Card::open(fpga, released).copy_there_and_back();
            }
            _ => panic!("no check is called {check}"),
        }
    }
}
