//! A plan that the configuration has left behind, and one of an earlier release.
#![cfg(test)]

#[allow(dead_code, reason = "shared with other tests")]
mod said;

use said::*;
use system_tests::Board;

/// `edit SCRIPT` changes a fresh copy of the configuration, and `each` runs three commands.
const SHELL: &str = r#"
cp /etc/peerlane.toml as-planned.toml
edit() { sed "$1" as-planned.toml >/etc/peerlane.toml; }
say() { peerlane --json "$@"; echo "{\"status\": $?}"; }
stream() { say stream --frame-size 4K --frames 3 "$@"; }
each() { say apply; say status; stream; }
"#;
const FIX: &str = "run `peerlane plan` again";

impl Said {
    /// Its one finding says that the plan is stale in this.
    #[track_caller]
    fn finds_stale(&self, status: u64, cause: &str) {
        let [finding] = &self.json["findings"].as_array().unwrap()[..] else {
            panic!("{self:?}");
        };
        let says = |key: &str, words: &str| finding[key].as_str().unwrap().contains(words);
        let cause = format!("the plan is stale: {cause}");
        assert!(says("message", &cause) && says("fix", FIX), "{self:?}");
        assert_eq!(self.status, status, "{self:?}");
    }
}

#[test]
fn a_harmless_edit_is_named_by_every_command_and_fails_only_status() {
    let script = r#"each
        edit 's/"64 MiB"/"128 MiB"/'; each
        edit 's/"2 GiB"/"8 GiB"/'; each
        edit 's/^\[fpga]/&\naddress = "0001:04:00.0"/'; each
        edit 's/"auto"/"direct-pull"/; s/"1 MiB"/"64 KiB"/; /^\[sink]/,$d'; each"#;
    // `plan --ram` stands in for the key.
    let (said, run) = said_in::<15>(Board::new().ram("4G"), &[SHELL, script].concat());
    let causes = [
        r#"pool.size is "128 MiB", and the plan has "64 MiB""#,
        r#"board.ram is "8 GiB", and the plan has "4 GiB""#,
        r#"fpga.address is "0001:04:00.0""#,
    ];
    for (said, cause) in said[3..12].chunks(3).zip(causes) {
        said[0].finds_stale(0, cause);
        said[1].finds_stale(1, cause);
        said[2].is_clean_on("direct-push", 3);
        assert!(run.stderr.contains(cause), "{cause}");
    }
    assert_eq!(run.stderr.matches("the plan is stale").count(), 3);
    for fresh in [0, 1, 12, 13].map(|index| &said[index]) {
        assert_eq!(
            (fresh.status, &fresh.json["findings"]),
            (0, &serde_json::json!([]))
        );
    }
    said[14].is_clean_on("direct-pull", 3);
}

#[test]
fn an_edit_that_means_another_card_or_other_memory_is_refused_before_any_write() {
    let script = r#"
        edit 's/^\[fpga]/&\naddress = "0001:05:00.0"/'; say apply
        say apply --config as-planned.toml; modprobe amdgpu; modprobe peerlane
        each; say fpga detach; say selftest; say bench
        edit 's/^\[gpu]/&\naddress = "0001:05:00.0"/'; each
        edit 's/ffe250000/ffe260000/'; each
        edit 's/^\[fpga]/&\ndma_bits = 32/'; each"#;
    // With this much RAM, the pool's bus address is above 4 GiB.
    let board = Board::new().ram("4G").flag("--bare");
    let (said, run) = said_in::<17>(board, &[SHELL, script].concat());
    said[0].finds_stale(1, "fpga.address");
    assert_eq!(said[1].json["writes"].as_array().unwrap().len(), 26);
    said[5].finds_stale(1, "fpga.address");
    assert!(
        said[6].status == 1
            && said[6].json["findings"]
                .to_string()
                .contains("fpga.address")
    );
    said[7].fails(1, "fpga.address");
    for (at, key) in [
        (2, "fpga.address"),
        (8, "gpu.address"),
        (11, "board.controller"),
        (14, "fpga.dma_bits is 32, too few for the pool"),
    ] {
        said[at].finds_stale(1, key);
        said[at + 1].finds_stale(1, key);
        said[at + 2].fails(1, key);
        said[at + 2].fails(1, FIX);
    }
    assert_eq!(run.report["camera"]["frames"], 0);
}

#[test]
fn a_board_without_a_configuration_is_still_set_up() {
    let script = "rm /etc/peerlane.toml; say apply";
    let ([apply], _) = said_in(Board::new().flag("--bare"), &[SHELL, script].concat());
    assert_eq!(apply.status, 0);
    assert!(
        apply.json["findings"]
            .to_string()
            .contains("the plan may be stale")
    );
}

#[test]
fn an_old_plan_with_ram_behind_the_vram_bar_gets_no_direct_route() {
    let config = edited(BOARD, "[fpga]", "[fpga]\ndma_bits = 32");
    let config = edited(&config, "\"auto\"", "\"direct-push\"");
    let plan = include_str!("../../peerlane/tests/fixtures/format-1/low-vram-bar.json");
    let board = Board::new().flag("--bare").file("plan.json", plan);
    let script = "
        cp plan.json /etc/peerlane/; say apply; modprobe amdgpu; modprobe peerlane
        stream --route auto --verify; stream --route direct-push; stream --route direct-pull
        say loop --route auto --frame-size 256 --frames 3 --kernel /usr/share/peerlane/kernels/filter.hsaco";
    let board = board.config(&edited(&config, "2 GiB", "8 GiB"));
    let ([apply, auto, push, pull, looped], run) = said_in(board, &[SHELL, script].concat());
    assert_eq!(apply.status, 0);
    assert!(
        apply.json["findings"]
            .to_string()
            .contains("only the bounce route")
    );
    auto.is_clean_on("bounce", 3);
    for refused in [push, pull, looped] {
        refused.fails(1, "RAM behind the VRAM BAR");
        refused.fails(1, FIX);
    }
    // The sink's buffers, and so no probe.
    assert_eq!(run.report["card_written"][0][0], 1 << 20);
    assert!(!run.stderr.contains("stale"));
}
