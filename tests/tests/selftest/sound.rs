//! A board with no fault, from bare to set up, on one boot.

use std::sync::LazyLock;

use crate::*;

const SCRIPT: &str = r##"
    cp /etc/peerlane/plan.json .; sed -i s/ffe250000/ffe260000/ /etc/peerlane/plan.json
    selftest other-plan; cp plan.json /etc/peerlane/
    selftest bare; peerlane apply >&2
    selftest applied; modprobe peerlane
    selftest with-module
    for it in bar registers window; do selftest wrong-$it --config $it.toml; done
    modprobe amdgpu

    echo '# the password is sesame' >>/etc/peerlane.toml
    rm peerlane-selftest-*; echo earlier >peerlane-selftest-1.txt
    selftest ready --verify --sink
    selftest replacing --report peerlane-selftest-1.txt
    peerlane --json doctor --lspci peerlane-selftest-2.txt --from 04:00.0 --to 03:00.0; ended doctor
    grep -hv '^[0-9a-f]*0: ' peerlane-selftest-* | sed 's/^/> /'
    selftest st --config st.toml --sink; selftest plain --config plain.toml --sink
    selftest no-design --config none.toml --until bounce
    mkdir -p /usr/share/peerlane/kernels
    for it in controller filter; do
        cp $it.hsaco /usr/share/peerlane/kernels/controller.hsaco; selftest $it --config none.toml
    done

    cut_short() {
        peerlane --json selftest --no-sink --config idle.toml --report $1 & test=$!
        until grep -qs 'Step bounce' $1; do sleep 0.1; done
        kill -$2 $test; wait $test
    }
    cut_short killed KILL; echo "last: $(tail -n 1 killed)"
    cut_short stopped TERM; ended stopped"##;

static BOOT: LazyLock<(BTreeMap<String, Said>, Run)> = LazyLock::new(|| {
    let wrong = |from, to| edited(&config(MM), from, to);
    let designs = [
        ("bar", wrong("[fpga]", "[fpga]\ndma_bar = 4")),
        ("registers", wrong("register_bar = 2", "register_bar = 4")),
        (
            "window",
            wrong("size = \"0xff_f000\"", "offset = \"4K\", size = \"1M\""),
        ),
        (
            "idle",
            edited(
                &wrong("f010, value = 1", "f010, value = 0"),
                "[source]",
                "[source]\nstart_clears_counters = false",
            ),
        ),
        ("st", config(ST)),
        ("plain", config(&MM[MM.find("[source]").unwrap()..])),
        ("none", config("")),
    ];
    let board = board().flag("--bare").ram("4G").model("qdma=5.0");
    let board = board.option("--append", "quiet password=sesame ip=192.0.2.7");
    let kernels = system_tests::built("kernels");
    let board = board
        .copy(kernels.join("controller.hsaco"))
        .copy(kernels.join("filter.hsaco"));
    let with = |board: Board, (name, text)| board.file(&format!("{name}.toml"), text);
    selftests(designs.into_iter().fold(board, with), SCRIPT)
});

fn said(name: &str) -> &'static Said {
    &BOOT.0[name]
}

#[test]
fn a_bare_board_is_led_from_one_step_to_the_next() {
    said("other-plan").fails_at("tree", "pcie@ffe260000");
    said("bare").fails_at("laws", "peerlane apply");
    said("applied").fails_at("fpga", "modprobe peerlane");
    said("with-module").fails_at("gpu", "modprobe amdgpu");
    let ready = said("ready");
    ready.passes_without(&[]);
    assert_eq!(ready.json["findings"].as_array().unwrap().len(), 1);
    ready.finds("warning", "controller.hsaco is not installed");
    assert_eq!(ready.observations().find(|it| it["differs"] == true), None);
}

#[test]
fn what_only_silicon_can_tell_is_measured() {
    let ready = said("ready");
    for route in ["baseline", "bounce", "direct-pull", "direct-push"] {
        assert!(ready.observed(route).contains("% of the link"));
    }
    let rounds = ready.observed("a round's least, median and most");
    assert_eq!(rounds.matches("µs").count(), 3, "{rounds}");
}

#[test]
fn a_configuration_that_misdescribes_the_design_is_named() {
    said("wrong-bar").fails_at("fpga-registers", "no memory BAR 4");
    said("wrong-registers").fails_at("design", "no memory BAR 4");
    said("wrong-window").fails_at("dma", "correct direct.window");
}

#[test]
fn a_design_passes_on_the_routes_that_it_allows() {
    said("st").passes_without(&["direct-pull", "order-pull", "loop-pull"]);
    said("plain").passes_without(&[&["dma"], &direct_steps()[..]].concat());
    said("plain").finds("warning", "add direct.scratch");
    let none = said("no-design");
    assert_eq!(
        (none.status, none.steps_that("ruled-out")),
        (0, vec!["design", "dma", "bounce"])
    );
    assert_eq!(none.steps().last().unwrap()["step"], "bounce");
    assert_eq!(BOOT.1.report["output"]["good"], 5 * (4 + 3 + 1));
}

#[test]
fn the_example_kernel_passes_and_another_in_its_place_does_not() {
    let controller = said("controller");
    assert!(
        controller.status == 0 && controller.steps_that("passed").contains(&"kernel"),
        "{}",
        controller.json["findings"]
    );
    said("filter").fails_at("kernel", "was due");
}

#[test]
fn the_report_holds_what_a_bug_needs_and_no_secret() {
    assert_eq!(said("ready").json["report"], "peerlane-selftest-2.txt");
    let refused = said("replacing");
    assert!(refused.status == 2 && text(&refused.json["error"]).contains("exists"));
    assert_eq!(
        said("doctor").json["functions"].as_array().unwrap().len(),
        7
    );
    assert_eq!(said("doctor").json["route"], "direct");

    let stdout = &BOOT.1.stdout;
    let report = &stdout[stdout.find("> earlier\n> Peerlane").unwrap()..];
    for part in [
        "Linux: 6.12",
        "pci=pcie_bus_safe",
        "frame_size = \"64 KiB\"",
        "\"controller\":\"pcie@ffe250000\"",
        "Found FSL PCI host bridge",
        "LAW14  0x8010001c",
        "controller's revision: 0x02080204 (assumed 0x02080204)",
        "passed: 5 frames of 64 KiB",
        "== End\n> No step failed.",
    ] {
        assert!(report.contains(part), "{part}");
    }
    assert!(!report.contains("sesame") && !report.contains("192.0.2.7"));
}

#[test]
fn a_step_that_never_ends_is_last_in_the_report_and_on_a_quiet_console() {
    assert!(
        BOOT.1
            .stdout
            .contains("last: == Step bounce: about to start the design")
    );
    let announced = BOOT.1.console.rsplit("peerlane selftest: ").next().unwrap();
    assert!(announced.starts_with("bounce: about to"), "{announced}");
    said("stopped").fails_at("bounce", "interrupted");
}
