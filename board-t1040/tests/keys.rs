//! Which keys a plan is stale for.

mod common;

use board_t1040::plan::{Device, Plan, Request};
use common::{bars, planned, request};
use pcie::{BusAddr, CpuAddr, Link, Size};

fn changed(plan: &Plan, request: &Request) -> Vec<String> {
    let changes = plan.changed_keys(request).into_iter();
    changes.map(|(it, _)| it.key).collect()
}

/// As an earlier release wrote it.
fn unrecorded(mut plan: Plan) -> Plan {
    plan.keys.clear();
    plan
}

#[test]
fn each_edit_is_named_and_an_old_plan_knows_most() {
    let mut base = request();
    base.devices.push(Device {
        name: "grabber".into(),
        bars: bars(&["1 MiB"]),
        dma_bits: 64,
    });
    let (new, old) = (planned(base.clone()), unrecorded(planned(base.clone())));
    let check = |key: &str, old_knows: bool, edit: fn(&mut Request)| {
        let mut edited = base.clone();
        edit(&mut edited);
        assert_eq!(changed(&new, &edited), [key]);
        assert_eq!(
            changed(&old, &edited),
            Vec::from_iter(old_knows.then_some(key))
        );
    };
    check("board.ram", true, |it| it.ram = Size::gib(4));
    check("board.controller", true, |it| {
        it.controller = "PCIe3".into()
    });
    check("board.link", true, |it| it.link = Link::new(1, 1).unwrap());
    check("board.free_laws", false, |it| it.free_laws = Some(0));
    check("pool.size", true, |it| it.pool_size = Size::mib(32));
    check("pool.address", true, |it| {
        it.pool_address = Some(CpuAddr(1 << 29))
    });
    check("pool.bus_address", true, |it| {
        it.pool_bus_address = Some(BusAddr(1 << 36))
    });
    check("gpu.vram_bar", true, |it| it.vram_bar = Size::gib(1));
    check("gpu.address", true, |it| {
        it.gpu_address = "0001:03:00.0".parse().ok()
    });
    check("switch.bars", false, |it| {
        it.switch_bars = bars(&["256 KiB"])
    });
    check("switch.clear_redirect", true, |it| {
        it.switch_control.clear_redirect = true
    });
    check("switch.match_payload", true, |it| {
        it.switch_control.match_payload = true
    });
    check("fpga.address", true, |it| {
        it.fpga_address = "0001:04:00.0".parse().ok()
    });
    check("fpga.loaded_late", true, |it| it.fpga_loaded_late = true);
    check("fpga.bars", true, |it| it.fpga.bars = bars(&["1 MiB"]));
    check("fpga.dma_bits", false, |it| it.fpga.dma_bits = 32);
    check("device.0.bars", false, |it| {
        it.devices[0].bars = bars(&["2 MiB"])
    });
    check("device.0.dma_bits", false, |it| it.devices[0].dma_bits = 32);
    check("the number of [[device]]", false, |it| it.devices.clear());
}

#[test]
fn stream_settings_and_what_the_plan_chose_itself_are_no_edit() {
    let plan = planned(request());
    let same = Request {
        controller: "pcie2".into(),
        pool_address: Some(plan.pool.place.cpu),
        frame_size: Size::kib(4),
        frame_rate: Some(1e9),
        fpga_reaches_vram: true,
        ..request()
    };
    for plan in [plan.clone(), unrecorded(plan)] {
        assert_eq!(changed(&plan, &same), [""; 0]);
    }
}

#[test]
fn a_vram_bar_that_the_planner_grew_is_no_edit() {
    let mut request = request();
    request.vram_bar = Size::gib(2);
    request.fpga.bars = bars(&["256 KiB", "8 GiB prefetchable"]);
    let plan = planned(request.clone());
    assert_eq!(plan.gpu.vram_bar, Size::gib(4));
    for plan in [plan.clone(), unrecorded(plan)] {
        assert_eq!(changed(&plan, &request), [""; 0]);
    }
}
