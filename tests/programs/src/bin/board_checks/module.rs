//! Checks of `peerlane.ko`.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::thread::{self, sleep};
use std::time::Duration;

use nix::libc::SIGKILL;
use nix::sys::signal::{Signal, raise};
use pcie::{Le32, Le64, Mapping, PciAddress, Size};
use peerlane::device::{Device, Error, Mmio, PAGE, Pulse, StopWrite};

use crate::gpu::{Bench, copy};
use crate::system::{self, in_child, is_bus_master};
use crate::{Cards, MIB, assert_fails, contents, ioctl, is_zero};

pub fn root_only(Cards { fpga, .. }: Cards) {
    let signal = in_child(|| {
        system::become_nobody();
        assert!(fs::metadata(format!("/dev/peerlane-{fpga}")).is_ok());
        assert_fails!(Device::open(fpga), Error::Forbidden(_));
    });
    assert_eq!(signal, None);
}

pub fn one_owner(Cards { fpga, .. }: Cards) {
    system::allow_loose_ordering(fpga);
    let device = Device::open(fpga).unwrap();
    assert!(!is_bus_master(fpga) && system::has_loose_ordering(fpga));
    device.enable_dma().unwrap();
    assert!(is_bus_master(fpga) && !system::has_loose_ordering(fpga));

    // Neither a refused rival nor the death of a forked child disturbs the owner.
    assert_fails!(Device::open(fpga), Error::Busy(_));
    assert_eq!(in_child(|| raise(Signal::SIGKILL).unwrap()), Some(SIGKILL));
    assert!(is_bus_master(fpga));

    // A leftover BAR mapping could ring the next owner's doorbells.
    let registers = device.map_bar(0).unwrap();
    drop(device);
    assert!(!is_bus_master(fpga));
    assert_fails!(Device::open(fpga), Error::Busy(_));
    drop(registers);
    Device::open(fpga).unwrap();
}

pub fn bad_requests(Cards { fpga, .. }: Cards) {
    let device = Device::open(fpga).unwrap();
    let (page, pool) = (PAGE.0, device.pool_size().0);
    let last = device.export(pool - page, PAGE).unwrap();
    let first = device.export(0, PAGE).unwrap();
    assert_eq!(
        last.bus_address().offset_from(first.bus_address()),
        Some(pool - page)
    );
    let wraps = 0u64.wrapping_sub(page);
    for (offset, size) in [
        (0, 0),
        (1, page),
        (0, 1),
        (page, pool),
        (pool, page),
        (wraps, page),
    ] {
        assert_fails!(device.export(offset, Size(size)), Error::OutsidePool { .. });
    }
    assert!(Mapping::of_file(&first, 0, 2 * 4096).is_err());
    for bar in [3, 6] {
        assert_fails!(device.map_bar(bar), Error::NoSuchBar(..));
    }

    let bar_len = device.map_bar(0).unwrap().len();
    drop((device, first, last));
    let node = format!("/dev/peerlane-{fpga}");
    let node = File::options().read(true).write(true).open(node).unwrap();
    assert!(Mmio::of_file(&node, 0, bar_len).is_ok());
    for (offset, len) in [
        (0, bar_len + 1),
        (bar_len as u64, 1),
        (3 << 40, 1),
        (6 << 40, 1),
    ] {
        assert!(Mmio::of_file(&node, offset, len).is_err());
    }
}

pub fn handover(cards: Cards) {
    let Bench { gpu, pool, .. } = Bench::new(cards, MIB);
    let leftover = pool.mapping().clone();
    leftover
        .write_bytes(0, &vec![0xa5; leftover.len()])
        .unwrap();
    drop((gpu, pool));
    assert_fails!(Device::open(cards.fpga), Error::PoolHeld);
    drop(leftover);

    let Bench { gpu, pool, .. } = Bench::new(cards, MIB);
    assert!(
        is_zero(&contents(pool.mapping())),
        "the last owner's frames show"
    );
    drop(pool);
    assert_fails!(Device::open(cards.fpga), Error::PoolHeld);

    // A holder that lets go soon is waited for.
    let holder = thread::spawn(move || {
        sleep(Duration::from_millis(500));
        drop(gpu);
    });
    Device::open(cards.fpga).unwrap();
    holder.join().unwrap();
}

/// Needs a GPU whose next copy hangs. Only that job is left to hold the pool.
pub fn hung_gpu_holds_pool(cards: Cards) {
    let Bench {
        mut gpu,
        pool,
        ddr,
        vram,
    } = Bench::new(cards, PAGE);
    gpu.submit(&[copy(vram.at(0), ddr.at(0), PAGE.0)]).unwrap();
    drop(pool);
    let closing = thread::spawn(move || drop(gpu));
    assert_fails!(Device::open(cards.fpga), Error::PoolHeld);
    sleep(Duration::from_secs(10));
    Device::open(cards.fpga).unwrap();
    closing.join().unwrap();
}

/// A process that does not outlive a failed check.
pub struct Victim(pub Child);

impl Drop for Victim {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// The pool as its owner has it. Opening the device anew would stop DMA and zero the pool.
fn pool_of(owner: &Child, fpga: PciAddress) -> Mapping {
    let device = system::borrow_file(owner.id(), &format!("/dev/peerlane-{fpga}"));
    let size = ioctl::info(&device).unwrap().pool_size;
    let (dma_buf, _) = ioctl::export(&device, 0, Size(size), 0).unwrap();
    Mapping::of_file(dma_buf, 0, size.try_into().unwrap()).unwrap()
}

fn changes_within(pool: &Mapping, time: Duration) -> bool {
    // Each step is a bijection, so no change of a single word goes unnoticed.
    let digest = || {
        let words = (0..pool.len())
            .step_by(8)
            .map(|at| pool.load::<Le64>(at).unwrap());
        words.fold(0u64, |sum, word| {
            sum.wrapping_mul(31).wrapping_add(word.get())
        })
    };
    let before = digest();
    sleep(time);
    digest() != before
}

pub fn kill_stream(Cards { fpga, .. }: Cards) {
    let stream = |frames| {
        let mut command = Command::new("peerlane");
        command.args(["stream", "--route", "bounce", "--frames", frames]);
        command
    };
    let victim = Victim(stream("1000000").spawn().unwrap());
    assert!((0..1000).any(|_| {
        sleep(Duration::from_millis(5));
        is_bus_master(fpga)
    }));
    let pool = pool_of(&victim.0, fpga);
    assert!(
        changes_within(&pool, Duration::from_millis(10)),
        "the stream is not running"
    );

    drop(victim);
    assert!(!is_bus_master(fpga));
    assert!(
        !changes_within(&pool, Duration::from_millis(200)),
        "DMA outlived its owner"
    );

    drop(pool);
    assert!(stream("10").arg("--verify").status().unwrap().success());
}

/// Takes the function from an owner that has DMA on and a BAR in use.
fn take_away(cards: Cards, take: impl FnOnce(), give_back: impl FnOnce()) {
    let device = Device::open(cards.fpga).unwrap();
    let pool = device.export(0, PAGE).unwrap();
    let registers = device.map_bar(0).unwrap();
    let is_absent = || registers.read::<Le32>(0).unwrap().get() == u32::MAX;
    assert!(!is_absent());
    assert_eq!(in_child(|| assert!(!is_absent())), None);
    device.enable_dma().unwrap();

    take();
    assert_eq!(in_child(|| assert!(is_absent())), None);
    // On the card, this doorbell of a queue that does not exist would break a rule.
    registers.write(0x1_8004, Le32::new(1)).unwrap();
    assert_fails!(device.enable_dma(), Error::Gone(_));
    assert_fails!(device.export(0, PAGE), Error::Gone(_));
    assert_fails!(device.map_bar(0), Error::Gone(_));
    assert_fails!(Device::open(cards.fpga), Error::NotBound(_));

    give_back();
    assert!(is_absent());
    drop(pool);
    assert_fails!(Device::open(cards.fpga), Error::PoolHeld);
    drop((device, registers));
    Device::open(cards.fpga).unwrap();
}

pub fn tell_driver(action: &str, Cards { fpga, .. }: Cards) {
    let path = format!("/sys/bus/pci/drivers/peerlane/{action}");
    fs::write(path, fpga.to_string()).unwrap();
}

pub fn unbind(cards: Cards) {
    let take = || {
        tell_driver("unbind", cards);
        assert!(!is_bus_master(cards.fpga));
    };
    take_away(cards, take, || tell_driver("bind", cards));
}

/// The design's scratch register stands for a sink's control, which a thread keeps turning on.
pub fn unbind_while_starting(cards: Cards) {
    const SCRATCH: usize = 0xff_f004;
    let device = Device::open(cards.fpga).unwrap();
    let (block, registers) = (device.export(0, PAGE).unwrap(), device.map_bar(2).unwrap());
    let stop = StopWrite {
        card: &device,
        bar: 2,
        offset: SCRATCH as u64,
        value: 0,
    };
    let pulse = Pulse {
        word: 0,
        limit: Duration::MAX,
    };
    let failsafe = device.arm([&[stop], &[]], &block, pulse).unwrap();
    let scratch = |registers: &Mmio| registers.read::<Le32>(SCRATCH).unwrap().get();
    thread::scope(|scope| {
        scope.spawn(|| {
            // The first word shows all ones once the card has gone.
            while registers.read::<Le32>(SCRATCH - 4).unwrap().get() != u32::MAX {
                registers.write(SCRATCH, Le32::new(1)).unwrap();
            }
        });
        while scratch(&registers) != 1 {}
        tell_driver("unbind", cards);
    });
    drop((failsafe, registers, block, device));
    tell_driver("bind", cards);
    let registers = Device::open(cards.fpga).unwrap().map_bar(2).unwrap();
    assert_eq!(scratch(&registers), 0, "the sink was left running");
}

pub fn remove(cards: Cards) {
    let set = |name, value| fs::write(system::sysfs(cards.fpga, name), value).unwrap();
    let give_back = || {
        fs::write("/sys/bus/pci/rescan", "1").unwrap();
        assert!(!is_bus_master(cards.fpga));
        set("driver_override", "peerlane");
        tell_driver("bind", cards);
    };
    take_away(cards, || set("remove", "1"), give_back);
}
