//! Streams small frames, and prints what the middle of the run cost the process.
//!
//! usage: stream_costs CONFIG ROUTE FRAMES
//!
//! It calls `sync` where the middle begins and ends, for whoever watches from outside.
#![allow(
    unsafe_code,
    clippy::unwrap_used,
    reason = "a test, which replaces the allocator"
)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::env;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};

use peerlane::config::Config;
use peerlane::stream::{Options, Stream};

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

struct Counting;

// SAFETY: all is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn main() {
    let [_, config, route, frames] = Vec::from_iter(env::args()).try_into().unwrap();
    let mut config = Config::load(config.as_ref()).unwrap();
    config.stream.route = route.parse().unwrap();
    let frames: u64 = frames.parse().unwrap();
    let options = Options {
        frames: Some(frames),
        ..Default::default()
    };
    let mut marks = [frames / 4, frames * 3 / 4].into_iter().peekable();
    let mut seen = Vec::with_capacity(2);
    let report = Stream::prepare(config, options).unwrap().run(|counts| {
        if marks.next_if(|&mark| counts.frames >= mark).is_some() {
            nix::unistd::sync();
            seen.push((counts.frames, ALLOCATIONS.load(Ordering::Relaxed)));
        }
        ControlFlow::Continue(())
    });
    assert!(report.unwrap().is_clean());
    let [first, last] = seen.try_into().unwrap();
    let (frames, allocations) = (last.0 - first.0, last.1 - first.1);
    let all = ALLOCATIONS.load(Ordering::Relaxed);
    println!(r#"{{"frames": {frames}, "allocations": {allocations}, "all_allocations": {all}}}"#);
}
