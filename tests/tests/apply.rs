//! `apply`, `status`, `init` and `fpga` on the virtual board.

mod plan_support;

use plan_support::{Desk, STOCK, config, items};
use serde_json::{Value, json};
use system_tests::{Board, Run};

/// A plan that needs every kind of write: a moved LAW, the pool's window and a larger BAR.
const DEMANDING: [&str; 3] = [
    "board.ram = '6G'",
    "pool.bus_address = '0x40_0000_0000'",
    "gpu.vram_bar = '1G'",
];
/// `state` prints the LAWs, the controller's windows and the drivers.
const STATE: &str = r#"
drivers() { for f in /sys/bus/pci/devices/*:0[1-9]:*; do [ ! -e $f/driver ] || echo bound $(basename $(readlink $f/driver)); done; }
state() { peerlane status --json | sed 's/"places".*//'; drivers; }
"#;

fn bare() -> Board {
    Board::new().flag("--bare")
}

fn has_error(output: &Value, words: &str) -> bool {
    let says =
        |finding: &Value| format!("{}; {}", finding["message"], finding["fix"]).contains(words);
    items(&output["findings"])
        .iter()
        .any(|finding| finding["severity"] == "error" && says(finding))
}

fn objects<const N: usize>(run: &Run) -> [Value; N] {
    let objects = run.json();
    assert_eq!(objects.len(), N);
    std::array::from_fn(|index| objects[index].clone())
}

#[test]
fn no_driver_binds_before_apply_and_a_second_apply_writes_nothing() {
    let script = r#"
        modprobe amdgpu; modprobe peerlane
        [ -z "$(drivers)" ] || exit 10
        rmmod amdgpu
        peerlane status --json && exit 11
        peerlane stream --json && exit 12
        before=$(state)
        peerlane apply --dry-run --json
        [ "$(state)" = "$before" ] || exit 13
        peerlane apply --json && modprobe amdgpu && peerlane apply --json && drivers"#;
    let run = bare()
        .config(&config(&DEMANDING))
        .run(&[STATE, script].concat())
        .exits(0);
    let [status, stream, dry_run, first, second] = objects(&run);
    assert!(has_error(&status, "the LAW for") && has_error(&status, "inbound window"));
    assert!(
        stream["error"]
            .as_str()
            .is_some_and(|error| error.contains("LAW") && error.contains("peerlane apply"))
    );
    assert_eq!(dry_run["writes"], first["writes"]);
    assert_eq!(second["writes"], json!([]));
    assert!(run.stdout.contains("bound amdgpu") && run.stdout.contains("bound peerlane"));

    let registers: Vec<_> = items(&first["writes"])
        .iter()
        .filter_map(|write| write.as_str()?.split_once(" (CCSR"))
        .map(|(name, _)| name)
        .collect();
    assert_eq!(
        registers,
        [
            "LAWAR8", "LAWBARH8", "LAWBARL8", "LAWAR8", "PITAR3", "PIWBAR3", "PIWBEAR3", "PIWAR3"
        ]
    );
}

fn interrupted(mode: &str) -> (u64, u64) {
    let script = format!(
        "./apply_interrupted {mode} && peerlane apply && modprobe amdgpu && modprobe peerlane && peerlane stream --route bounce --frames 2 --frame-size 4K --verify"
    );
    let [counts] = objects(
        &bare()
            .config(&config(&DEMANDING))
            .example("apply_interrupted")
            .run(&script)
            .exits(0),
    );
    let count = |key: &str| counts[key].as_u64().unwrap_or(0);
    assert!(count("interrupted") >= 25, "{counts}");
    (count("interrupted"), count("undone"))
}

#[test]
fn a_failure_at_any_write_is_undone() {
    let (interrupted, undone) = interrupted("fail");
    assert_eq!(undone, interrupted);
}

#[test]
fn a_lost_write_is_noticed() {
    // Some writes change nothing, such as the upper half of an address that is 0 already.
    assert!(interrupted("lose").1 >= 15);
}

#[test]
fn a_kill_at_any_write_needs_only_a_rerun() {
    assert_eq!(interrupted("kill").1, 0);
}

#[test]
fn a_board_that_is_not_the_plans_is_left_alone() {
    let desk = Desk::new();
    let mut board = bare();
    for (name, setting) in [
        ("ram", "board.ram = '4G'"),
        ("bar", "gpu.vram_bar = '1G'"),
        ("pool", "pool.size = '32M'"),
        ("pex", "board.controller = 'PCIe3'"),
    ] {
        desk.plan(config(&[setting])).exits(0);
        board = board.file(name, desk.read("out/plan.json"));
    }
    let script = r#"
        before=$(state)
        for plan in ram bar pool pex; do peerlane apply --json --plan $plan; [ $? = 1 ] || exit 10; done
        [ "$(state)" = "$before" ] || exit 11
        devmem 0xffe000ce0 32 0xe; devmem 0xffe000ce8 32 0x81f0000f
        before=$(state)
        peerlane apply --json; [ $? = 1 ] || exit 12
        [ "$(state)" = "$before" ]"#;
    let outputs: [_; 5] = objects(&board.run(&[STATE, script].concat()).exits(0));
    for (output, words) in outputs.iter().zip([
        "2 GiB of RAM",
        "other ranges",
        "another pool",
        "pcie@ffe260000",
        "all 16 LAWs",
    ]) {
        assert!(has_error(output, words), "{words}: {output}");
    }
}

#[test]
fn with_the_link_down_the_board_boots_without_amdgpu() {
    let run = Board::new()
        .model("link=down")
        .run("peerlane status --json; ! grep amdgpu /proc/modules")
        .exits(0);
    assert!(run.stderr.contains("link of pcie@ffe250000 is down"));
    let [status] = objects(&run);
    assert!(
        has_error(&status, "is down")
            && has_error(&status, "the LAW for")
            && status["link"]["trained"].is_null()
    );
}

#[test]
fn bars_that_do_not_fit_the_plan_are_undone() {
    let script = "peerlane status --json; drivers; ls /sys/bus/pci/devices | wc -l; ! grep amdgpu /proc/modules";
    let run = Board::new()
        .model("switch-bar=16777216")
        .run(&[STATE, script].concat())
        .exits(0);
    assert!(run.stderr.contains("no place inside the planned windows"));
    assert!(has_error(&objects::<1>(&run)[0], "the LAW for"));
    assert!(!run.stdout.contains("\nbound") && run.stdout.ends_with("\n7\n"));
}

#[test]
fn init_on_a_stock_board_finds_the_bars_that_linux_could_not_place() {
    let board = bare()
        .ram("4G")
        .option("--dtb", &*STOCK)
        .model("switch-bar=262144");
    let run = board
        .run("peerlane init --json && peerlane apply --json")
        .exits(1);
    let [draft, apply] = objects(&run);
    assert!(has_error(&apply, "boot the board.dtb"));
    assert_eq!(draft["findings"], json!([]));
    let desk = Desk::new();
    let expected = desk
        .plan(config(&["board.ram = '4G'", "switch.bars = ['256K']"]))
        .exits(0);
    assert_eq!(desk.plan(draft["config"].as_str().unwrap()), expected);
}

#[test]
fn the_fpga_is_detached_reset_and_attached_beside_a_running_gpu() {
    let script = r#"
        frames() { peerlane stream --route bounce --frames 2 --frame-size 4K --verify --json; }
        frames
        sleep 0.1 # amdgpu lets go of the pool a moment after the process has ended
        sleep 100 <$(echo /dev/peerlane-*) & sleep 1
        peerlane fpga detach --json && exit 10
        kill $!; wait
        peerlane fpga detach --json && peerlane fpga detach --json || exit 11
        [ ! -e /sys/bus/pci/devices/0001:04:00.0 ] || exit 12
        frames && exit 13
        peerlane fpga attach --json && frames"#;
    let board = Board::new()
        .option("--acs", "on")
        .model("fpga-reset-gpio=3");
    let run = board
        .config(&config(&[
            "fpga.reset = { chip = '/dev/gpiochip0', line = 3 }",
            "device = [{ name = 'grabber', bars = ['64M'] }]",
        ]))
        .run(script)
        .exits(0);
    let [before, busy, detached, again, absent, attached, after] = objects(&run);
    assert!(has_error(&busy, "--force"));
    assert_eq!(
        [&detached["fpga"], &again["fpga"], &attached["fpga"]],
        [&json!("0001:04:00.0"), &Value::Null, &json!("0001:04:00.0")]
    );
    assert!(
        absent["error"]
            .as_str()
            .unwrap()
            .contains("peerlane fpga attach")
    );
    assert!(
        attached["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("ACS redirects")
    );
    assert_eq!(
        [&before["frames"], &after["frames"], &after["corrupt"]],
        [2, 2, 0]
    );
}

#[test]
fn an_fpga_that_never_answers_is_an_error() {
    let run = Board::new()
        .model("fpga=absent")
        .run("peerlane status --json")
        .exits(1);
    assert!(run.stderr.contains("fpga.loaded_late"));
    let late = Board::new()
        .model("fpga=absent")
        .config(&config(&["fpga.loaded_late = true"]));
    let run = late
        .run("grep -q amdgpu /proc/modules && ! peerlane status && peerlane fpga attach --timeout 1 --json")
        .exits(1);
    assert!(has_error(
        &objects::<1>(&run)[0],
        "no FPGA answered within 1 s"
    ));
}
