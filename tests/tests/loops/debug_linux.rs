//! The module's paths on the Linux that checks locks and DMA mappings. Any finding fails the run.

use crate::watchdog::INTERRUPT;
use crate::*;

#[test]
fn runs_that_end_in_every_way_give_linux_nothing_to_report() {
    let script = r#"
        for route in bounce direct-push direct-pull; do stream mm --route $route --frames 5; done
        interrupt KILL mm
        loop mm --params hangs
        loop mm --frames 5
        begin vision >/dev/null; echo 0001:05:00.0 >/sys/bus/pci/drivers/peerlane/unbind; wait $!
        ./board_checks 0001:04:00.0 0001:03:00.0 \
            one-owner unbind unbind-while-starting kill-push bar-revoked remove >&2 || exit

        grep -q 'debug_locks: *1' /proc/lockdep_stats && grep -q 'fn->lock' /proc/lockdep || exit 10
        cd /sys/kernel/debug/dma-api
        [ "$(cat disabled)" = N ] && grep -q amdgpu dump || exit 11
        sleep 1; rmmod peerlane amdgpu && ! grep . dump >&2"#;
    let board = vision_board().flag("--debug-linux").example("board_checks");
    let board = board.file("hangs", parameters(0, 4, 0));
    let ([bounce, push, pull, hung, next], run) = runs(board, &format!("{INTERRUPT}{script}"));
    bounce.is_clean_on("bounce", 5);
    push.is_clean_on("direct-push", 5);
    pull.is_clean_on("direct-pull", 5);
    assert_eq!(hung.counts(), [3, 0, 0]);
    next.is_clean_on("direct-push", 5);
    assert_eq!(run.report["gpu"]["resets"], 1);
}
