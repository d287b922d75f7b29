//! `peerlane.ko` on the virtual board, where any warning from Linux fails the run.
//!
//! The checks that run in the guest are in `tests/programs/src/bin/board_checks/`.

use std::fs;
use std::process::Command;

use system_tests::{Board, Run, output_of, peerlane, root, stock_dtb};

const CHECK: &str = "./board_checks 0001:04:00.0 0001:03:00.0";

fn board() -> Board {
    Board::new().example("board_checks")
}

/// A board with no FPGA, whose pool has a window of its own: the third.
fn board_without_fpga() -> Board {
    let config = include_str!("../../examples/virtual-board.toml")
        .replace("[pool]", "[pool]\nbus_address = '0x40_0000_0000'")
        .replace("[fpga]", "[fpga]\nloaded_late = true");
    board().config(&config).model("fpga=absent")
}

fn mib_through_own_window(run: &Run) -> u64 {
    assert_eq!(run.report["pool"]["iw1"], 0);
    assert_eq!(run.report["pool"]["iw2"], 0);
    run.report["pool"]["iw3"].as_u64().unwrap_or(0) >> 20
}

#[test]
fn without_an_fpga_the_gpu_reaches_the_pool_through_its_own_window() {
    let script = format!(
        "{CHECK} pool-alone && sleep 1 && {CHECK} open-pool 3</dev/peerlane &&
         rmmod peerlane && {CHECK} open-pool"
    );
    let run = board_without_fpga().run(&script).exits(0);
    assert_eq!(mib_through_own_window(&run), 2);
    for part in ["in use: another run has it", "module is not loaded"] {
        assert!(run.stdout.contains(part), "{}", run.stdout);
    }
}

/// Each of the three jobs reads 1 MiB once it is aborted. The board reboots as the script ends.
#[test]
fn without_an_fpga_exit_sigkill_and_a_reboot_end_the_jobs() {
    let script = format!(
        "{CHECK} watchdog-exit watchdog-kill || exit
         {CHECK} watchdog-stopped >said 2>&1 & until [ -s said ]; do sleep 0.01; done; cat said"
    );
    let run = board_without_fpga().run(&script).exits(0);
    assert_eq!(run.stdout.lines().last(), Some("waiting"));
    assert_eq!(mib_through_own_window(&run), 3);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn without_an_fpga_a_hung_job_has_the_gpu_reset() {
    let script = format!("{CHECK} watchdog-hang watchdog-exit && sleep 1 && rmmod peerlane amdgpu");
    let run = board_without_fpga().run(&script).exits(0);
    assert_eq!(run.report["gpu"]["resets"], 1);
}

#[test]
fn neither_the_cpu_nor_the_gpu_can_write_a_read_only_export() {
    let script = format!("{CHECK} read-only-watchdog read-only");
    board().run(&script).exits(0);
}

#[test]
fn only_root_and_only_one_owner_gets_a_clean_pool() {
    let script =
        format!("{CHECK} root-only one-owner bad-requests pool-beside-fpga handover pool-alone");
    board().run(&script).exits(0);
}

#[test]
fn a_hung_gpu_job_keeps_the_pool_from_the_next_owner() {
    let script = format!("{CHECK} hung-gpu-holds-pool");
    board().model("gpu-hang=0").run(&script).exits(0);
}

#[test]
fn sigkill_stops_dma_and_a_restart_is_clean() {
    board().run(&format!("{CHECK} kill-stream")).exits(0);
}

/// The module can be unloaded afterwards only if no reference has leaked.
#[test]
fn unbinding_or_removal_revokes_an_open_device() {
    let script = format!("{CHECK} unbind unbind-while-starting remove && rmmod peerlane");
    board().run(&script).exits(0);
}

#[test]
fn pinned_vram_and_exported_bars_outlast_whoever_could_use_them() {
    let script = format!(
        "{CHECK} pin-requests kill-push bar-handover bar-revoked kept-pins && rmmod peerlane amdgpu"
    );
    board().run(&script).exits(0);
}

/// This plan also gives the BARs other addresses on the bus than for the CPU.
#[test]
fn an_import_outside_the_vram_bar_is_not_direct() {
    let config = include_str!("../../examples/virtual-board.toml")
        .replace("[pool]", "[pool]\naddress = \"0x2400_0000\"")
        .replace("[fpga]", "[fpga]\ndma_bits = 32")
        .replace("\"auto\"", "\"direct-push\"");
    let script = format!(
        "{CHECK} pin-pool && for route in direct-push direct-pull; do
            peerlane stream --route $route --frames 2 --frame-size 64K --verify || exit
        done"
    );
    let run = board().config(&config).run(&script);
    let said = run.exits(0).stdout;
    for part in ["VRAM BAR: 0xc000_0000", "at 0x2400_0000", "not direct"] {
        assert!(said.contains(part), "{said}");
    }
}

/// No device tree makes this SoC bounce for a card with a wide DMA mask, but this option does.
#[test]
fn a_pool_that_swiotlb_would_bounce_is_refused() {
    let script = format!("peerlane apply >&2 && modprobe peerlane && {CHECK} open-fpga");
    let board = board().flag("--bare").ram("4G");
    let run = board.option("--append", "swiotlb=force").run(&script);
    assert!(run.exits(0).stdout.contains("cannot reach the pool"));
}

/// The FPGA has 64 address bits and the GPU 40.
#[test]
fn a_pool_beyond_the_gpus_reach_is_refused() {
    let plan = tempfile::tempdir().unwrap();
    let config = root().join("examples/virtual-board.toml");
    let mut planner = peerlane();
    planner
        .arg("plan")
        .arg(config)
        .arg("--dtb")
        .arg(stock_dtb());
    output_of(planner.arg("--out").arg(plan.path()));

    let [planned, dtb] = ["board.dtb", "edited.dtb"].map(|name| plan.path().join(name));
    fs::copy(&planned, &dtb).unwrap();
    let list = ["-l", dtb.to_str().unwrap(), "/reserved-memory"];
    let nodes = output_of(Command::new("fdtget").args(list));
    let pool = nodes.lines().find(|node| node.starts_with("peerlane-pool"));
    let pool = format!("/reserved-memory/{}", pool.unwrap());
    let at_one_tib = [&pool, "peerlane,bus-address", "100", "0"];
    output_of(Command::new("fdtput").arg("-tx").arg(&dtb).args(at_one_tib));

    // `apply` would refuse this tree before the module could, so it is shown the planned one.
    let as_u_boot_does = ["/memory", "reg", "0", "0", "0", "80000000"];
    output_of(
        Command::new("fdtput")
            .arg("-tx")
            .arg(&planned)
            .args(as_u_boot_does),
    );
    let script = format!(
        "mount -o bind board.dtb /sys/firmware/fdt && peerlane apply >&2 &&
         modprobe amdgpu && modprobe peerlane && {CHECK} import"
    );
    let board = board().flag("--bare").option("--dtb", dtb).copy(planned);
    let run = board.run(&script).exits(0);
    assert!(run.stdout.starts_with("the GPU cannot reach"));
}
