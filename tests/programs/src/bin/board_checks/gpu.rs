//! Checks of `gpu-e9171`.

use std::time::Duration;
use std::{fs, thread};

use gpu_e9171::{Buffer, Command, Error, Gpu, MAX_JOBS, Place};
use pcie::{Le32, Size};
use peerlane::device::{Device, PAGE, PoolBuffer};

use crate::{Cards, MIB, assert_fails, contents, is_zero, system};

const SECOND: Duration = Duration::from_secs(1);

/// A GPU with a part of the pool and as much VRAM.
pub struct Bench {
    pub gpu: Gpu,
    pub pool: PoolBuffer,
    pub ddr: Buffer,
    pub vram: Buffer,
}

impl Bench {
    pub fn new(cards: Cards, size: Size) -> Self {
        // Not from the pool's start, so that a forgotten offset shows.
        let device = Device::open(cards.fpga).unwrap();
        let pool = device.export(3 * PAGE.0, size).unwrap();
        let mut gpu = Gpu::open(cards.gpu).unwrap();
        Self {
            ddr: gpu.import(&pool).unwrap(),
            vram: gpu.allocate_vram(size).unwrap(),
            gpu,
            pool,
        }
    }
}

pub fn copy(from: Place, to: Place, len: u64) -> Command {
    Command::Copy { from, to, len }
}

pub fn import(cards: Cards) -> Result<Buffer, Error> {
    let pool = Device::open(cards.fpga).unwrap().export(0, Size::kib(8));
    Gpu::open(cards.gpu)?.import(pool.unwrap())
}

/// More than one packet's worth, from and to odd addresses, with nothing written around it.
pub fn round_trip(cards: Cards) {
    const LEN: usize = (2 << 20) + 4097;
    const BACK: usize = (3 << 20) + 5;
    let Bench {
        mut gpu,
        pool,
        ddr,
        vram,
    } = Bench::new(cards, Size::mib(6));
    assert_eq!(gpu.import(&pool).unwrap(), ddr);
    assert_fails!(gpu.allocate_vram(Size(0)), Error::NoVram(_));
    assert_fails!(gpu.allocate_vram(Size::gib(64)), Error::NoVram(_));

    let frame: Vec<u8> = (1u32..).flat_map(u32::to_le_bytes).take(LEN).collect();
    pool.mapping().write_bytes(1, &frame).unwrap();
    let mut expected = contents(pool.mapping());
    expected[BACK..][..LEN].copy_from_slice(&frame);
    expected[BACK - 9..][..4].copy_from_slice(&[4, 3, 2, 1]);
    let commands = [
        copy(ddr.at(1), vram.at(3), LEN as u64),
        copy(vram.at(3), ddr.at(BACK as u64), LEN as u64),
        Command::Flag {
            at: ddr.at(BACK as u64 - 9),
            value: 0x0102_0304,
        },
    ];
    gpu.submit(&commands).unwrap();
    gpu.finish(SECOND).unwrap();
    assert!(contents(pool.mapping()) == expected);

    // VRAM that nothing has written is zero.
    gpu.submit(&[copy(vram.at(4 * MIB.0), ddr.at(0), MIB.0)])
        .unwrap();
    gpu.finish(SECOND).unwrap();
    assert!(is_zero(&contents(
        &pool.mapping().part(0, 1 << 20).unwrap()
    )));
}

/// Each job passes on what the one before it wrote, so one that is early, lost or run from a
/// reused command buffer breaks the chain.
pub fn job_order(cards: Cards) {
    const JOBS: u32 = 100;
    let Bench {
        mut gpu,
        pool,
        ddr,
        vram,
    } = Bench::new(cards, PAGE);
    let mut in_flight = std::collections::VecDeque::new();
    for value in 0..JOBS {
        let commands = [
            copy(vram.at(0), ddr.at(4 * u64::from(value)), 4),
            Command::Flag {
                at: vram.at(0),
                value: value + 1,
            },
        ];
        if in_flight.len() == MAX_JOBS {
            assert!(!gpu.has_room());
            assert_fails!(gpu.submit(&commands), Error::QueueFull);
            assert!(gpu.wait(in_flight.pop_front().unwrap(), SECOND).unwrap());
        }
        in_flight.push_back(gpu.submit(&commands).unwrap());
    }
    std::thread::sleep(SECOND);
    assert!(gpu.poll(in_flight.pop_back().unwrap()).unwrap());
    for value in 0..JOBS {
        let word: Le32 = pool.mapping().load(4 * value as usize).unwrap();
        assert_eq!(word.get(), value);
    }
}

/// Does without the FPGA, which a loop may have.
pub fn page_fault(cards: Cards) {
    let mut gpu = Gpu::open(cards.gpu).unwrap();
    let [source, vram] = [(); 2].map(|()| gpu.allocate_vram(PAGE).unwrap());
    let commands = [copy(source.at(0), vram.at(0), PAGE.0)];
    gpu.submit(&commands).unwrap();
    gpu.finish(SECOND).unwrap();

    system::unmap_from_gpu(&gpu, vram.address(), PAGE);
    // amdgpu clears the entry with a job that ours does not wait for.
    std::thread::sleep(SECOND / 100);
    let job = gpu.submit(&commands).unwrap();
    match gpu.finish(SECOND) {
        Err(Error::PageFault { address, .. }) => assert_eq!(address, vram.address()),
        other => panic!("got {other:?}"),
    }
    assert_fails!(gpu.poll(job), Error::PageFault { .. });
    assert_fails!(gpu.submit(&[]), Error::PageFault { .. });
}

/// Needs a GPU whose next copy hangs.
pub fn hang(cards: Cards) {
    let Bench {
        mut gpu, ddr, vram, ..
    } = Bench::new(cards, PAGE);
    let mut bystander = Gpu::open(cards.gpu).unwrap();
    let commands = [copy(ddr.at(0), vram.at(0), PAGE.0)];
    let hung = gpu.submit(&commands).unwrap();
    // Were one of these to block, the reset would come before the checks below.
    while gpu.has_room() {
        gpu.submit(&commands).unwrap();
    }
    assert!(!gpu.poll(hung).unwrap());
    assert!(!gpu.wait(hung, SECOND).unwrap());
    assert_fails!(gpu.finish(SECOND), Error::Timeout(_));
    bystander.check().unwrap();

    assert_fails!(gpu.wait(hung, 30 * SECOND), Error::Reset);
    assert_fails!(gpu.submit(&commands), Error::Reset);
    assert_fails!(bystander.check(), Error::Reset);
}

/// Holds the clocks, and lets go of the GPU while it is powered down for a reset.
pub fn close_in_reset(cards: Cards) {
    let recover = format!("/sys/kernel/debug/dri/{}/amdgpu_gpu_recover", cards.gpu);
    let device = format!("/sys/bus/pci/devices/{}", cards.gpu);
    let level = || fs::read_to_string(format!("{device}/power_dpm_force_performance_level"));
    let gpu = Gpu::open(cards.gpu).unwrap();
    gpu.hold_clocks_high().unwrap();
    let reset = thread::spawn(|| fs::read(recover).unwrap());
    thread::sleep(Duration::from_millis(10));
    // amdgpu does not answer during a reset.
    assert!(level().is_err());
    drop(gpu);
    assert_eq!(level().unwrap(), "auto\n");
    reset.join().unwrap();
}
