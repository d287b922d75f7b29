//! Checks of pinned VRAM and exported BARs.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use gpu_e9171::Gpu;
use pcie::{BusAddr, Le32, PciAddress, Size, Span, Topology};
use peerlane::device::{Device, Error, PAGE};

use crate::gpu::copy;
use crate::module::{Victim, tell_driver};
use crate::system::{self, is_bus_master};
use crate::{Cards, MIB, assert_fails};

const SECOND: Duration = Duration::from_secs(1);

fn bar(function: PciAddress, number: u8) -> Span<BusAddr> {
    let topology = Topology::live().unwrap();
    let mut bars = topology.get(function).unwrap().bars.iter();
    bars.find(|bar| bar.number == number)
        .unwrap()
        .bus_span()
        .unwrap()
}

fn vram_in_use(gpu: PciAddress) -> u64 {
    // amdgpu frees in the background.
    sleep(Duration::from_millis(100));
    let text = fs::read_to_string(system::sysfs(gpu, "mem_info_vram_used"));
    text.unwrap().trim().parse().unwrap()
}

/// An import that yields an address in DDR.
pub fn pin_pool(cards: Cards) -> Result<Span<BusAddr>, Error> {
    println!("VRAM BAR: {}", bar(cards.gpu, 0).start);
    let device = Device::open(cards.fpga).unwrap();
    device.pin_vram(cards.gpu, device.export(0, MIB).unwrap())
}

pub fn pin_requests(cards: Cards) {
    let before = vram_in_use(cards.gpu);
    let device = Device::open(cards.fpga).unwrap();
    let mut gpu = Gpu::open(cards.gpu).unwrap();
    let mut dma_buf = |size| {
        let buffer = gpu.allocate_vram(size).unwrap();
        gpu.export(buffer).unwrap()
    };
    let size = Size(3 * MIB.0 + 5 * PAGE.0);
    let odd = dma_buf(size);
    let pinned = device.pin_vram(cards.gpu, &odd).unwrap();
    assert!(pinned.size == size && bar(cards.gpu, 0).contains(pinned));

    // The audio function has a BAR 0 too, and this VRAM is not in it.
    let [audio, absent] = [1, 7].map(|function| PciAddress {
        function,
        ..cards.gpu
    });
    assert_fails!(device.pin_vram(audio, &odd), Error::NotDirect { .. });
    assert_fails!(device.pin_vram(absent, &odd), Error::NoSuchPeer(_));
    assert_fails!(
        device.pin_vram(cards.gpu, std::io::stdin()),
        Error::System { .. }
    );
    assert_fails!(
        device.pin_vram(cards.gpu, dma_buf(Size::mib(257))),
        Error::VramBarFull
    );

    // Only the pin is left to hold the buffer, and turning DMA off does not end it.
    drop((odd, gpu));
    device.disable_dma().unwrap();
    assert_eq!(vram_in_use(cards.gpu), before + size.0);
    drop(device);
    assert_eq!(vram_in_use(cards.gpu), before);
}

/// A second descriptor keeps the owner alive after its process, and the GPU's file, have gone.
pub fn kill_push(cards: Cards) {
    let Cards { fpga, gpu } = cards;
    let before = vram_in_use(gpu);
    let arguments = ["stream", "--route", "direct-push", "--frame-size", "256K"];
    let victim = Victim(Command::new("peerlane").args(arguments).spawn().unwrap());
    assert!((0..1000).any(|_| {
        sleep(Duration::from_millis(5));
        is_bus_master(fpga)
    }));
    sleep(Duration::from_millis(20));
    let owner = system::borrow_file(victim.0.id(), &format!("/dev/peerlane-{fpga}"));
    drop(victim);
    assert!(is_bus_master(fpga) && vram_in_use(gpu) >= before + MIB.0);
    drop(owner);
    assert!(!is_bus_master(fpga));

    // Its last writes may be under way for any time, until it has read from VRAM again.
    tell_driver("unbind", cards);
    tell_driver("bind", cards);
    drop(Device::open(fpga).unwrap());
    let kept = vram_in_use(gpu);
    assert!(kept >= before + MIB.0);
    let mut next = Command::new("peerlane");
    next.args(["stream", "--route", "direct-push", "--frame-size", "4K"]);
    let _next = Victim(next.spawn().unwrap());
    assert!((0..10).any(|_| vram_in_use(gpu) < kept));
}

/// The pins of owners that report no read neither pile up nor keep others out of the BAR.
pub fn kept_pins(cards: Cards) {
    let pin = |mib| {
        let device = Device::open(cards.fpga).unwrap();
        let mut gpu = Gpu::open(cards.gpu).unwrap();
        let buffer = gpu.allocate_vram(Size::mib(mib)).unwrap();
        let dma_buf = gpu.export(buffer).unwrap();
        device.pin_vram(cards.gpu, dma_buf).unwrap();
        device.enable_dma().unwrap();
        drop((device, gpu));
        vram_in_use(cards.gpu) - Size::mib(mib).0
    };
    let others = pin(1);
    assert_eq!([pin(2), pin(126), pin(127)], [others; 3]);
}

pub fn bar_handover(cards: Cards) {
    let device = Device::open(cards.fpga).unwrap();
    let whole = bar(cards.fpga, 2);
    let (page, end) = (PAGE.0, whole.size.0);
    for (bar, offset, size) in [
        (2, 0, 0),
        (2, 1, page),
        (2, page, end),
        (2, 0u64.wrapping_sub(page), page),
        (3, 0, page),
        (6, 0, page),
    ] {
        assert_fails!(
            device.export_bar(bar, offset, Size(size)),
            Error::OutsideBar { .. }
        );
    }
    let part = device.export_bar(2, page, PAGE).unwrap();
    assert_eq!(part.bus_address().offset_from(whole.start), Some(page));

    let mut gpu = Gpu::open(cards.gpu).unwrap();
    gpu.import(&part).unwrap();
    drop((device, part));
    assert_fails!(Device::open(cards.fpga), Error::PoolHeld);
    drop(gpu);
    Device::open(cards.fpga).unwrap();
}

pub fn bar_revoked(cards: Cards) {
    let device = Device::open(cards.fpga).unwrap();
    let mut gpu = Gpu::open(cards.gpu).unwrap();
    let card = gpu.import(device.export_bar(2, 0, PAGE).unwrap()).unwrap();
    let vram = gpu.allocate_vram(PAGE).unwrap();
    device
        .pin_vram(cards.gpu, gpu.export(vram).unwrap())
        .unwrap();
    let write = |value| {
        [
            gpu_e9171::Command::Flag {
                at: vram.at(0),
                value,
            },
            copy(vram.at(0), card.at(0), 4),
        ]
    };
    gpu.submit(&write(1)).unwrap();
    gpu.finish(SECOND).unwrap();

    tell_driver("unbind", cards);
    assert_fails!(gpu.submit(&write(2)), gpu_e9171::Error::System { .. });
    assert_fails!(device.export_bar(2, 0, PAGE), Error::Gone(_));
    assert_fails!(
        device.pin_vram(cards.gpu, gpu.export(vram).unwrap()),
        Error::Gone(_)
    );

    tell_driver("bind", cards);
    drop((device, gpu));
    let memory = Device::open(cards.fpga).unwrap().map_bar(2).unwrap();
    assert_eq!(memory.read::<Le32>(0).unwrap().get(), 1);
}
