//! Seeded requests and base trees, from the ordinary to the impossible.

use board_t1040::plan::{Device, Request};
use pcie::{Bar, BarKind, BusAddr, CpuAddr, Size};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{CONTROLLERS, GIB, MIB, Source, cells, request};

/// The trees that the requests are planned on.
pub fn bases() -> Vec<Source> {
    let alone = |kept: usize| {
        let others = CONTROLLERS
            .into_iter()
            .enumerate()
            .filter(|&(index, _)| index != kept);
        others.fold(Source::stock(), |tree, (_, name)| {
            tree.set(name, "status", "disabled")
        })
    };
    vec![
        Source::stock(),
        Source::stock()
            .reserve("firmware", 480 * MIB, 100 * MIB)
            .reserve("logs", 768 * MIB, MIB),
        Source::stock().set("rapidio@800000000", "reg", cells(&[0x8_0000_0000, GIB])),
        alone(1),
    ]
}

fn power_of_two(bits: std::ops::RangeInclusive<u32>) -> impl Strategy<Value = u64> {
    bits.prop_map(|bits| 1 << bits)
}

fn bar() -> impl Strategy<Value = Bar> {
    let of = |kind, bits| {
        power_of_two(bits).prop_map(move |size| Bar {
            size: Size(size),
            kind,
        })
    };
    prop_oneof![
        8 => of(BarKind::Memory32, 7..=24),
        2 => of(BarKind::Memory64, 12..=30),
        1 => of(BarKind::Prefetchable32, 12..=28),
        8 => of(BarKind::Prefetchable64, 12..=28),
        3 => of(BarKind::Prefetchable64, 29..=34),
        1 => of(BarKind::Io, 2..=8),
    ]
}

fn card() -> impl Strategy<Value = (Vec<Bar>, u8)> {
    (
        prop::collection::vec(bar(), 1..=3),
        prop_oneof![8 => Just(64), 1 => Just(32), 1 => 33..=48u8],
    )
}

fn ram() -> impl Strategy<Value = u64> {
    prop_oneof![
        6 => power_of_two(30..=34),
        2 => (1..=16u64).prop_map(|count| count * GIB),
        1 => (1024..=16384u64).prop_map(|count| count * MIB),
        // Around the start of the 32-bit windows, where Linux changes its mind.
        1 => (188..=260u64).prop_map(|count| count * 16 * MIB),
    ]
}

fn pool() -> impl Strategy<Value = (u64, Option<u64>, Option<u64>)> {
    let size = prop_oneof![8 => power_of_two(20..=28), 1 => power_of_two(12..=34), 1 => (1..=600u64).prop_map(|count| count * MIB)];
    let address = prop_oneof![
        (0..32u64).prop_map(|n| n * 64 * MIB),
        (0..1024u64).prop_map(|n| n * 16 * MIB)
    ];
    let bus = prop_oneof![
        (0..1100u64).prop_map(|n| n * GIB),
        (0..160u64).prop_map(|n| n * 256 * MIB),
        any::<u64>()
    ];
    (
        size,
        prop::option::weighted(0.25, address),
        prop::option::weighted(0.4, bus),
    )
}

fn any_request() -> impl Strategy<Value = Request> {
    let board = (
        ram(),
        select(&CONTROLLERS[..]),
        prop::option::weighted(0.2, 0..=2u8),
        power_of_two(28..=32),
    );
    let cards = (
        card(),
        prop::collection::vec(card(), 0..=2),
        prop::option::weighted(0.3, power_of_two(14..=18)),
    );
    let flags = (prop::bool::weighted(0.2), prop::bool::weighted(0.3));
    (board, pool(), cards, flags).prop_map(
        |((ram, controller, free_laws, vram_bar), pool, (fpga, devices, switch), flags)| {
            let device = |(index, (bars, dma_bits))| Device {
                name: format!("card {index}"),
                bars,
                dma_bits,
            };
            Request {
                ram: Size(ram),
                controller: controller.into(),
                free_laws,
                pool_size: Size(pool.0),
                pool_address: pool.1.map(CpuAddr),
                pool_bus_address: pool.2.map(BusAddr),
                switch_bars: Vec::from_iter(switch.map(|size| Bar {
                    size: Size(size),
                    kind: BarKind::Memory32,
                })),
                vram_bar: Size(vram_bar),
                fpga: Device {
                    bars: fpga.0,
                    dma_bits: fpga.1,
                    ..request().fpga
                },
                fpga_address: "0001:04:00.0".parse().ok(),
                fpga_loaded_late: flags.0,
                fpga_reaches_vram: flags.1,
                devices: devices.into_iter().enumerate().map(device).collect(),
                ..request()
            }
        },
    )
}

/// The same requests every time, each with the index of its base.
pub fn requests(count: usize) -> impl Iterator<Item = (usize, Request)> {
    let (mut runner, strategy, bases) = (TestRunner::deterministic(), any_request(), bases().len());
    (0..count).map(move |index| {
        let mut request = strategy.new_tree(&mut runner).unwrap().current();
        // The last base has only the slot's controller.
        if index % bases == bases - 1 {
            request.controller = CONTROLLERS[1].into();
        }
        (index % bases, request)
    })
}
