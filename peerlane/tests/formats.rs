//! Files written for earlier releases, which every later one must open. Never edit the fixtures.

use std::path::{Path, PathBuf};

use board_t1040::plan::{Origin, PoolPath};
use board_t1040::setup::load_plan;
use pcie::{BusAddr, CardAddr, CpuAddr, Size, Span};
use peerlane::config::design::Mode;
use peerlane::config::{Config, Route};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

#[test]
fn a_plan_of_format_1_opens() {
    let plan = load_plan(&fixture("format-1/plan.json")).unwrap();
    assert_eq!(
        (plan.ram, &*plan.controller, plan.gpu.vram_bar),
        (Size::gib(8), "pcie@ffe250000", Size::gib(4))
    );
    assert_eq!(
        (plan.laws[1].span, plan.laws[1].origin),
        (Span::at(0x8_0000_0000, Size::gib(8)), Origin::Added)
    );
    assert_eq!(
        (plan.pool.path, plan.pool.place.bus),
        (PoolPath::OwnWindow, BusAddr(0x40_0000_0000))
    );
    assert_eq!(
        plan.inbound()
            .iter()
            .map(|window| window.attributes)
            .collect::<Vec<_>>(),
        [0xa0f5_501f, 0xa0f5_5020, 0xa0f5_5019]
    );
    assert!(plan.fpga.loaded_late && plan.has_further_devices());
}

#[test]
fn a_plan_without_a_cutoff_keeps_its_windows() {
    let plan = load_plan(&fixture("format-1/low-vram-bar.json")).unwrap();
    assert_eq!(plan.inbound(), plan.linux.inbound);
    assert!(plan.has_ram_behind_vram());
}

#[test]
fn a_configuration_of_format_1_opens() {
    let config = Config::load(&fixture("format-1/peerlane.toml")).unwrap();
    assert_eq!(
        (config.stream.route, config.stream.slots),
        (Route::Bounce, Some(4))
    );
    assert!(
        config
            .fpga
            .reset
            .as_ref()
            .is_some_and(|reset| reset.line == 5 && reset.active_high)
    );
    let request = board_t1040::plan::Request::from(&config);
    assert_eq!(
        (request.ram, request.pool_address),
        (Size::gib(8), Some(CpuAddr(0x2000_0000)))
    );
    assert_eq!(
        (
            request.fpga.dma_bits,
            request.devices[0].dma_bits,
            request.free_laws
        ),
        (48, 40, Some(1))
    );
    let plan = load_plan(&fixture("format-1/plan.json")).unwrap();
    assert_eq!(plan.changed_keys(&request), []);
    assert_eq!(request.fpga.bars[1].to_string(), "16 MiB prefetchable");
}

#[test]
fn a_design_and_switch_control_of_format_1_open() {
    let config = Config::load(&fixture("format-1/design.toml")).unwrap();
    config.check(config.stream.frame_size).unwrap();
    let (source, sink) = (config.source.unwrap(), config.sink.unwrap());
    assert_eq!(
        source.memory().unwrap().span(),
        Span::at(0x10_0000, Size::mib(6))
    );
    assert_eq!(
        (
            source.registers.timeout.as_secs(),
            source.registers.start_clears_counters
        ),
        (9, false)
    );
    assert_eq!(
        Vec::from_iter(source.registers.all().map(|register| register.offset())),
        [0x10, 0x14, 0x18, 0x1c, 0x20, 0x24, 0x24, 0x28, 0x2c, 0x30]
    );
    assert_eq!(
        (sink.queue, sink.mode),
        (3, Mode::Streaming { packet_size: 2048 })
    );
    assert_eq!(
        (config.direct.scratch, config.direct.scratch_queue),
        (Some(CardAddr(0x1000)), Some(7))
    );
    assert_eq!(config.direct.window.unwrap().offset, Size::kib(4));

    let switch = load_plan(&fixture("format-1/switch-control.json"))
        .unwrap()
        .switch;
    assert!(switch.clear_redirect && switch.match_payload);
}
