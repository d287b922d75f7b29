//! Checks of the module and the GPU that run on a board, for `tests/tests/{gpu,module}.rs`.
//!
//! Usage: `board_checks FPGA GPU CHECK...`. A check that fails panics.
#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "../../../../../platform/src/abi.rs"]
#[allow(dead_code)]
mod abi;
mod gpu;
#[path = "../../../../../platform/src/ioctl.rs"]
#[allow(dead_code)]
mod ioctl;
mod module;
mod peer;
mod pool;
mod system;

use pcie::{Mapping, PciAddress, Size};
use peerlane::device::{Device, Pool};

/// The two cards.
#[derive(Clone, Copy)]
struct Cards {
    fpga: PciAddress,
    gpu: PciAddress,
}

macro_rules! assert_fails {
    ($result:expr, $error:pat) => {{
        let result = $result;
        assert!(matches!(result, Err($error)), "got {result:?}");
    }};
}
use assert_fails;

const MIB: Size = Size::mib(1);

fn contents(mapping: &Mapping) -> Vec<u8> {
    let mut bytes = vec![0; mapping.len()];
    mapping.read_bytes(0, &mut bytes).unwrap();
    bytes
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes == vec![0; bytes.len()]
}

/// Prints "ok", or the message that a user would get.
fn report<T>(result: Result<T, impl std::fmt::Display>) {
    match result {
        Ok(_) => println!("ok"),
        Err(error) => println!("{error}"),
    }
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let mut address = || arguments.next().unwrap().parse().unwrap();
    let cards = Cards {
        fpga: address(),
        gpu: address(),
    };
    for check in arguments {
        match &*check {
            "open-gpu" => report(gpu_e9171::Gpu::open(cards.gpu)),
            "open-fpga" => report(Device::open(cards.fpga)),
            "open-pool" => report(Pool::open()),
            "import" => report(gpu::import(cards)),
            "round-trip" => gpu::round_trip(cards),
            "job-order" => gpu::job_order(cards),
            "page-fault" => gpu::page_fault(cards),
            "hang" => gpu::hang(cards),
            "close-in-reset" => gpu::close_in_reset(cards),
            "root-only" => module::root_only(cards),
            "one-owner" => module::one_owner(cards),
            "bad-requests" => module::bad_requests(cards),
            "handover" => module::handover(cards),
            "hung-gpu-holds-pool" => module::hung_gpu_holds_pool(cards),
            "kill-stream" => module::kill_stream(cards),
            "unbind" => module::unbind(cards),
            "unbind-while-starting" => module::unbind_while_starting(cards),
            "remove" => module::remove(cards),
            "pool-alone" => pool::alone(cards),
            "pool-beside-fpga" => pool::beside_fpga(cards),
            "read-only" => pool::read_only(cards),
            "read-only-watchdog" => pool::read_only_watchdog(cards),
            "watchdog-exit" => pool::watchdog_exit(cards),
            "watchdog-kill" => pool::watchdog_kill(cards),
            "watchdog-hang" => pool::watchdog_hang(cards),
            "watchdog-stopped" => pool::watchdog_stopped(cards),
            "pin-pool" => report(peer::pin_pool(cards)),
            "pin-requests" => peer::pin_requests(cards),
            "kill-push" => peer::kill_push(cards),
            "kept-pins" => peer::kept_pins(cards),
            "bar-handover" => peer::bar_handover(cards),
            "bar-revoked" => peer::bar_revoked(cards),
            _ => panic!("no check is called {check}"),
        }
    }
}
