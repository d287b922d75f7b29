//! Requests that have no plan.

mod common;

use board_t1040::check::check;
use board_t1040::plan::{Limit, Request, plan};
use common::{CONTROLLERS, GIB, MIB, Source, planned, refused, request, with_fpga};
use pcie::{BusAddr, CpuAddr, Size};

#[test]
fn an_unaligned_pool_cannot_be_one_window_and_the_next_place_is_offered() {
    let unaligned = Request {
        pool_size: Size::mib(32),
        pool_address: Some(CpuAddr(0x3100_0000)),
        ..request()
    };
    assert_eq!(
        planned(unaligned.clone()).pool.place.cpu,
        CpuAddr(0x3100_0000)
    );
    let refusal = refused(Request {
        pool_bus_address: Some(BusAddr(0x40_0000_0000)),
        ..unaligned
    });
    assert_eq!(refusal.limit, Limit::InboundWindow);
    assert_eq!(
        refusal.to_string(),
        "pool.address: a pool of 32 MiB at 0x3100_0000 cannot be one inbound window, which is aligned to its size; \
         the nearest request that fits has pool.address = \"0x3200_0000\""
    );
}

#[test]
fn a_pool_beyond_the_gpus_40_bits_is_refused() {
    let refusal = refused(Request {
        pool_bus_address: Some(BusAddr(1 << 40)),
        ..request()
    });
    assert!(
        refusal.message.contains("40 address bits of the GPU"),
        "{refusal}"
    );
    assert_eq!(
        refusal.nearest.unwrap().pool_bus_address,
        Some(BusAddr((1 << 40) - 64 * MIB))
    );
}

#[test]
fn impossible_values_are_bad_input() {
    for (key, request) in [
        (
            "board.ram",
            Request {
                ram: Size(u64::MAX),
                ..request()
            },
        ),
        (
            "board.ram",
            Request {
                ram: Size(0),
                ..request()
            },
        ),
        (
            "board.controller",
            Request {
                controller: "pcie@0".into(),
                ..request()
            },
        ),
        (
            "gpu.vram_bar",
            Request {
                vram_bar: Size::mib(300),
                ..request()
            },
        ),
        (
            "pool.size",
            Request {
                pool_size: Size(0),
                ..request()
            },
        ),
        (
            "pool.size",
            Request {
                pool_size: Size(u64::MAX),
                ..request()
            },
        ),
        ("fpga.bars", with_fpga(&[], 64)),
        ("fpga.bars", with_fpga(&["1M prefetchable"; 4], 64)),
        ("fpga.dma_bits", with_fpga(&["1M"], 65)),
        (
            "device.0.name",
            Request {
                devices: vec![request().fpga],
                ..request()
            },
        ),
        (
            "stream.frame_rate",
            Request {
                frame_rate: Some(f64::NAN),
                ..request()
            },
        ),
    ] {
        let refusal = refused(request);
        assert!(refusal.is_bad_input() && refusal.key == key, "{refusal}");
    }
}

#[test]
fn huge_values_are_refused_with_a_way_out() {
    let most = u64::MAX - 0xfff;
    for request in [
        Request {
            pool_size: Size(most),
            ..request()
        },
        Request {
            pool_size: Size(most),
            pool_bus_address: Some(BusAddr(most)),
            ..request()
        },
        Request {
            pool_size: Size(1 << 63),
            pool_address: Some(CpuAddr(most)),
            ..request()
        },
        with_fpga(&["1 TiB prefetchable"; 3], 64),
    ] {
        assert!(refused(request).nearest.is_some());
    }
}

#[test]
fn a_hand_enlarged_range_is_replaced_but_a_fault_elsewhere_is_refused() {
    let enlarged = Source::stock().ranges(
        CONTROLLERS[1],
        &[(common::MEMORY, 0xc000_0000, 0xc_4000_0000, GIB)],
    );
    let mended = plan(&enlarged.map(), &request())
        .unwrap()
        .tree(&enlarged.tree());
    assert_eq!(check(&mended.address_map().unwrap(), request().ram), []);
    let refusal = plan(
        &enlarged.map(),
        &Request {
            controller: "PCIe1".into(),
            ..request()
        },
    )
    .unwrap_err();
    assert!(
        refusal.limit == Limit::Tree && refusal.message.contains("no LAW covers"),
        "{refusal}"
    );
}
