//! Checks of an owner that has the pool alone, of its watchdog, and of read-only exports.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd};
use std::thread::sleep;
use std::time::Duration;

use gpu_e9171::{Gpu, Job, Step, Test};
use nix::errno::Errno;
use nix::libc::SIGKILL;
use nix::sys::signal::{Signal, raise};
use pcie::{BusAddr, Le32, Mapping, Size};
use peerlane::device::{Device, Error, Mmio, PAGE, Pool, PoolBuffer};
use ring::control::{ABORT, Alarm, ENDING, WAITING};

use crate::gpu::copy;
use crate::system::{self, in_child};
use crate::{Cards, MIB, abi, assert_fails, contents, ioctl, is_zero};

const SECOND: Duration = Duration::from_secs(1);

fn fill(part: &PoolBuffer) -> Vec<u8> {
    let bytes = Vec::from_iter((1..=251).cycle().take(part.mapping().len()));
    part.mapping().write_bytes(0, &bytes).unwrap();
    bytes
}

pub fn alone(cards: Cards) {
    let as_nobody = || {
        system::become_nobody();
        assert_fails!(Pool::open(), Error::PoolForbidden);
    };
    assert_eq!(in_child(as_nobody), None);

    let pool = Pool::open().unwrap();
    assert_fails!(Pool::open(), Error::PoolHeld);
    assert_fails!(pool.export(pool.size().0, PAGE), Error::OutsidePool { .. });
    let [from, to] = [1, 2].map(|at| pool.export(at * MIB.0, MIB).unwrap());
    assert_eq!(from.bus_address(), BusAddr(0));
    let frame = fill(&from);
    let mut gpu = Gpu::open(cards.gpu).unwrap();
    let [source, sink] = [&from, &to].map(|part| gpu.import(part).unwrap().at(0));
    let vram = gpu.allocate_vram(MIB).unwrap().at(0);
    let commands = [copy(source, vram, MIB.0), copy(vram, sink, MIB.0)];
    gpu.submit(&commands).unwrap();
    gpu.finish(SECOND).unwrap();
    assert!(contents(to.mapping()) == frame);

    drop((pool, from, to));
    assert_fails!(Pool::open(), Error::PoolHeld);
    drop(gpu);
    let again = Pool::open().unwrap().export(MIB.0, MIB).unwrap();
    assert!(is_zero(&contents(again.mapping())));
}

/// The pool has one claim, and its own node gives nothing of a function's.
pub fn beside_fpga(Cards { fpga, .. }: Cards) {
    let device = Device::open(fpga).unwrap();
    assert_fails!(Pool::open(), Error::PoolHeld);
    drop(device);

    let node = File::options().read(true).write(true).open("/dev/peerlane");
    let node = node.unwrap();
    assert_fails!(Device::open(fpga), Error::PoolHeld);
    assert_eq!(ioctl::info(&node).unwrap().bar_size, [0; 6]);
    assert_fails!(ioctl::enable_dma(&node), Errno::ENOTTY);
    assert_fails!(ioctl::export_bar(&node, 0, 0, PAGE), Errno::ENOTTY);
    assert_fails!(ioctl::open_card(&node, fpga.bus, 0), Errno::ENOTTY);
    assert_fails!(ioctl::export(&node, 0, PAGE, 2), Errno::EINVAL);
    assert!(Mmio::of_file(&node, 0, 4096).is_err());
    drop(node);
    Device::open(fpga).unwrap();
}

pub fn read_only(cards: Cards) {
    let pool = Pool::open().unwrap();
    let [part, other] = [1, 2].map(|at| pool.export(at * PAGE.0, PAGE).unwrap());
    let frame = fill(&part);
    let lent = pool.export_read_only(PAGE.0, PAGE).unwrap();
    assert_fails!(pool.export_read_only(1, PAGE), Error::OutsidePool { .. });

    assert!(Mapping::of_file(&lent, 0, 4096).is_err());
    assert_eq!(system::map_then_unprotect(&part), (frame[0], Ok(())));
    let refused = (frame[0], Err(Errno::EACCES));
    assert_eq!(system::map_then_unprotect(&lent), refused);
    let reopened = format!("/proc/self/fd/{}", lent.as_raw_fd());
    assert!(fs::exists(&reopened).unwrap());
    assert!(File::options().write(true).open(reopened).is_err());

    let mut gpu = Gpu::open(cards.gpu).unwrap();
    let (imported, writable) = (gpu.import(&lent).unwrap(), gpu.import(&other).unwrap());
    assert!(Mapping::of_file(gpu.export(imported).unwrap(), 0, 4096).is_err());
    gpu.submit(&[copy(imported.at(0), writable.at(0), PAGE.0)])
        .unwrap();
    gpu.finish(SECOND).unwrap();
    assert!(contents(other.mapping()) == frame);

    // What a GPU exports of its own stays writable for another.
    let mut second = Gpu::open(cards.gpu).unwrap();
    let (own, seen) = second.allocate_shared(PAGE).unwrap();
    let shared = gpu.import(second.export(own).unwrap()).unwrap();
    gpu.submit(&[copy(imported.at(0), shared.at(0), PAGE.0)])
        .unwrap();
    gpu.finish(SECOND).unwrap();
    assert!(contents(&seen) == frame);

    gpu.submit(&[copy(writable.at(1), imported.at(0), 64)])
        .unwrap();
    assert_fails!(gpu.finish(SECOND), gpu_e9171::Error::PageFault { .. });
    assert!(contents(part.mapping()) == frame);
}

/// The watchdog writes to its page, so it must refuse one that was lent read-only.
pub fn read_only_watchdog(cards: Cards) {
    let node = File::options().read(true).write(true).open("/dev/peerlane");
    let (node, gpu) = (node.unwrap(), Gpu::open(cards.gpu).unwrap());
    for (flags, answer) in [(abi::EXPORT_READ_ONLY, Err(Errno::EINVAL)), (0, Ok(()))] {
        let (page, _) = ioctl::export(&node, 0, PAGE, flags).unwrap();
        let request = abi::Guard {
            drm_fd: gpu.as_fd().as_raw_fd(),
            fd: page.as_raw_fd(),
            heartbeat: 4,
            limit_ms: 1000,
            ..Default::default()
        };
        assert_eq!(ioctl::guard(&node, &request), answer);
    }
}

/// A job with no heartbeat that waits for [`Alarm::Now`]. Then it reads 1 MiB of the pool, which
/// the board's report shows even if no process is left to tell.
struct Waiter {
    pool: Pool,
    gpu: Gpu,
    block: PoolBuffer,
    job: Job,
}

fn word(block: &PoolBuffer, at: u16) -> u32 {
    let word: Le32 = block.mapping().load_ordered(at.into()).unwrap();
    word.get()
}

impl Waiter {
    fn start(cards: Cards, limit: Duration) -> Self {
        let mut gpu = Gpu::open(cards.gpu).unwrap();
        let pool = Pool::open().unwrap();
        let block = pool.export(0, Size(PAGE.0 + MIB.0)).unwrap();
        let imported = gpu.import(&block).unwrap();
        let set = |at: u16| Step::Write {
            at: imported.at(at.into()),
            value: 1,
        };
        let steps = [
            set(WAITING),
            Step::Wait {
                at: imported.at(ABORT.into()),
                until: Test::Equal((Alarm::Now as u32) << 8),
            },
            Step::Copy {
                from: imported.at(PAGE.0),
                to: gpu.allocate_vram(MIB).unwrap().at(0),
                len: MIB.0,
            },
            set(ENDING),
        ];
        let program = gpu.assemble(&steps).unwrap();
        pool.guard(&gpu, &block, limit).unwrap();
        pool.mark_faults().unwrap();
        let job = gpu.run(program).unwrap();
        assert!((0..1000).any(|_| {
            sleep(Duration::from_millis(1));
            word(&block, WAITING) == 1
        }));
        assert_eq!(pool.job_timeout().unwrap(), None);
        assert_eq!(word(&block, ENDING), 0);
        Self {
            pool,
            gpu,
            block,
            job,
        }
    }
}

pub fn watchdog_exit(cards: Cards) {
    let waiter = Waiter::start(cards, 60 * SECOND);
    drop(waiter.pool);
    assert_eq!(word(&waiter.block, ENDING), 1);
}

pub fn watchdog_kill(cards: Cards) {
    let signal = in_child(|| {
        let _waiter = Waiter::start(cards, 60 * SECOND);
        raise(Signal::SIGKILL).unwrap();
    });
    assert_eq!(signal, Some(SIGKILL));
    Pool::open().unwrap();
}

pub fn watchdog_hang(cards: Cards) {
    let mut waiter = Waiter::start(cards, SECOND / 5);
    let waited = waiter.gpu.wait(waiter.job, 5 * SECOND);
    assert_fails!(waited, gpu_e9171::Error::Reset);
    assert_eq!(word(&waiter.block, ABORT), (Alarm::Hung as u32) << 8);
}

/// Leaves the job to the reboot.
pub fn watchdog_stopped(cards: Cards) {
    let _waiter = Waiter::start(cards, 60 * SECOND);
    println!("waiting");
    raise(Signal::SIGSTOP).unwrap();
}
