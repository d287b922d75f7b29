//! The planner on cases whose answers are known.

mod common;

use board_t1040::apply::compare_tree;
use board_t1040::atmu::{Outbound, Space};
use board_t1040::linux::Windows;
use board_t1040::linux::bridges::{Role, fit_bars};
use board_t1040::plan::{Limit, Origin, Plan, PoolPath, Request, plan};
use board_t1040::tree::Tree;
use common::{CONTROLLERS, GIB, MIB, Source, bars, planned, random, refused, request, with_fpga};
use pcie::{BusAddr, CpuAddr, Size, Span};

fn stock_window() -> Outbound {
    Source::stock().map().controllers[0].ranges[0]
}

#[test]
fn the_stock_window_does_not_hold_256_mib_and_128_kib() {
    let fit = |texts| fit_bars(stock_window().bus_span(), &bars(texts), Space::Memory);
    assert_eq!(
        fit(&["256 MiB"]),
        Some(vec![Span::at(0xe000_0000, Size::mib(256))])
    );
    assert_eq!(fit(&["256 MiB", "128 KiB"]), None);
}

#[test]
fn the_stock_window_translates() {
    assert_eq!(
        stock_window().to_bus(CpuAddr(0xc_0010_0000)),
        Some(BusAddr(0xe010_0000))
    );
    assert_eq!(
        stock_window().to_cpu(BusAddr(0xe010_0000)),
        Some(CpuAddr(0xc_0010_0000))
    );
    assert_eq!(stock_window().to_bus(CpuAddr(0xc_1000_0000)), None);
    assert_eq!(stock_window().to_bus(CpuAddr(0xb_ffff_ffff)), None);
}

#[test]
fn the_stock_tree_gets_a_64_bit_window_from_4_gib_of_ram() {
    let predict = |gib| {
        let windows =
            Windows::predict(&Source::stock().map().controllers[1].ranges, Size::gib(gib)).unwrap();
        let inbound: Vec<_> = windows
            .inbound
            .iter()
            .map(|w| (w.window.bus.0, w.attributes))
            .collect();
        (inbound, windows.dma_window_size.0)
    };
    assert_eq!(predict(2), (vec![(0, 0xa0f5_501e)], 2 * GIB));
    assert_eq!(
        predict(4),
        (vec![(0, 0xa0f5_501f), (4 * GIB, 0xa0f5_501f)], 0xe000_0000)
    );
    assert_eq!(
        predict(8),
        (vec![(0, 0xa0f5_501f), (8 * GIB, 0xa0f5_5020)], 0xe000_0000)
    );
}

#[test]
fn a_4_gib_vram_bar_takes_an_8_gib_range() {
    let plan = planned(Request {
        vram_bar: Size::gib(4),
        ..request()
    });
    assert_eq!(plan.ranges[1].size, Size::gib(8));
    let window = |owner: &str| {
        plan.places
            .iter()
            .rfind(|p| p.owner == owner && p.role == Role::Window)
            .unwrap()
            .bus
            .size
    };
    assert_eq!(
        (window("GPU"), window("switch")),
        (Size::gib(6), Size::gib(7))
    );
}

#[test]
fn without_a_free_law_the_controllers_own_is_moved() {
    let origins = |request| Vec::from_iter(planned(request).laws.iter().map(|law| law.origin));
    assert_eq!(origins(request()), [Origin::Stock, Origin::Added]);
    assert_eq!(
        origins(Request {
            ram: Size::gib(6),
            ..request()
        }),
        [Origin::Moved]
    );
    assert_eq!(
        origins(Request {
            free_laws: Some(0),
            ..request()
        }),
        [Origin::Moved]
    );

    let refusal = refused(Request {
        free_laws: Some(0),
        ..with_fpga(&["8 GiB prefetchable"], 64)
    });
    assert_eq!(refusal.limit, Limit::Laws);
    assert_eq!(
        refusal.fix().unwrap(),
        "the nearest request that fits has fpga.bars = [\"4 GiB prefetchable\"]"
    );
}

#[test]
fn a_vram_bar_that_amdgpu_would_grow_is_planned_grown() {
    let plan = planned(with_fpga(&["8 GiB prefetchable"], 64));
    assert_eq!(plan.gpu.vram_bar, Size::gib(4));
    assert!(plan.findings[0].message.contains("amdgpu"));
}

#[test]
fn a_32_bit_fpga_gets_addresses_that_it_can_reach() {
    let narrow = Request {
        ram: Size::gib(8),
        ..with_fpga(&["256 KiB"], 32)
    };
    let pool = planned(narrow.clone()).pool;
    assert_eq!(
        (pool.path, pool.place.bus),
        (PoolPath::Physical, BusAddr(0x4000_0000))
    );
    assert_eq!(
        planned(Request {
            fpga_reaches_vram: true,
            ..narrow.clone()
        })
        .ranges[1]
            .bus,
        BusAddr(0xc000_0000)
    );
    assert_eq!(
        refused(Request {
            pool_address: Some(CpuAddr(5 * GIB)),
            ..narrow.clone()
        })
        .limit,
        Limit::Reach
    );
    assert_eq!(
        refused(Request {
            fpga_reaches_vram: true,
            vram_bar: Size::gib(4),
            ..narrow
        })
        .limit,
        Limit::Reach
    );
}

#[test]
fn ram_is_cut_off_below_a_low_vram_bar_and_only_with_a_tree_that_reserves_it() {
    let narrow = |gib| {
        planned(Request {
            ram: Size::gib(gib),
            fpga_reaches_vram: true,
            ..with_fpga(&["256 KiB"], 32)
        })
    };
    for gib in [2, 3] {
        assert_eq!(narrow(gib).cutoff, None);
    }
    let mut plan = narrow(8);
    assert_eq!(plan.shadows[1..], [Span::between(3 * GIB, 4 * GIB)]);
    assert!(!plan.has_ram_behind_vram());

    let accepts = |plan: &Plan| {
        let mut booted = plan.tree(&Source::stock().tree()).address_map().unwrap();
        booted.memory = vec![Span::at(0, plan.ram)];
        compare_tree(plan, &booted).is_ok()
    };
    assert!(accepts(&plan));
    plan.shadows = vec![Span::at(3 * GIB, Size::mib(512))];
    assert!(!accepts(&plan));
}

#[test]
fn ram_that_ends_among_the_32_bit_windows_keeps_all_controllers_on_one_offset() {
    let plan = planned(Request {
        ram: Size::mib(3840),
        ..request()
    });
    assert_eq!(plan.linux.dma_offset, Some(BusAddr(4 * GIB)));
}

#[test]
fn the_pool_keeps_clear_of_reserved_regions() {
    let map = Source::stock().reserve("firmware", GIB, 16 * MIB).map();
    assert_eq!(
        plan(&map, &request()).unwrap().pool.place.cpu,
        CpuAddr(GIB + 16 * MIB)
    );
    let refusal = plan(
        &map,
        &Request {
            pool_address: Some(CpuAddr(GIB)),
            ..request()
        },
    )
    .unwrap_err();
    assert!(refusal.message.contains("overlaps firmware"), "{refusal}");
}

#[test]
fn a_rate_is_held_against_the_link() {
    let fits = |frame_rate, link_crossings| {
        let full_hd = Size(1920 * 1080 * 4);
        planned(Request {
            frame_size: full_hd,
            frame_rate: Some(frame_rate),
            link_crossings,
            ..request()
        })
        .traffic
        .fits
    };
    assert_eq!(
        [fits(50.0, 1), fits(60.0, 1), fits(30.0, 2), fits(600.0, 0)],
        [true, false, false, true].map(Some)
    );
}

#[test]
fn planning_its_own_output_changes_nothing_and_a_new_plan_replaces_the_old() {
    let stock = Source::stock().tree();
    let replan = |base: &Tree, request: &Request| {
        let plan = plan(&base.address_map().unwrap(), request).ok()?;
        Some((plan.tree(base).to_dtb(), plan))
    };
    let mut earlier = stock.clone();
    for (_, mut request) in random::requests(200) {
        request.controller = CONTROLLERS[1].into();
        let Some(first) = replan(&stock, &request) else {
            continue;
        };
        assert_eq!(replan(&earlier, &request).as_ref(), Some(&first));
        earlier = Tree::parse(&first.0).unwrap();
        assert_eq!(replan(&earlier, &request), Some(first));
    }
    let other = Request {
        controller: CONTROLLERS[0].into(),
        ..request()
    };
    assert_eq!(
        plan(&earlier.address_map().unwrap(), &other)
            .unwrap_err()
            .limit,
        Limit::Tree
    );
}
