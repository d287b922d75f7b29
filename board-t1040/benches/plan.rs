//! Times planning, from the base tree's bytes to the planned tree's, and fails above 50 ms.
//!
//! `cargo bench -p board-t1040 [-- BASE.dtb]`; without a tree it takes the tests' small one.

#[path = "../tests/common/mod.rs"]
mod common;

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs};

use board_t1040::plan::plan;
use board_t1040::tree::Tree;

const LIMIT: Duration = Duration::from_millis(50);

fn main() -> Result<(), Box<dyn Error>> {
    let base = match env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
    {
        Some(path) => fs::read(path)?,
        None => common::Source::stock().0.to_dtb(),
    };
    let mut times = Vec::new();
    for (_, request) in common::random::requests(10_000) {
        let start = Instant::now();
        let tree = Tree::parse(&base)?;
        black_box(
            plan(&tree.address_map()?, &request)
                .map(|plan| (plan.tree(&tree).to_dtb(), plan.overlay(&tree)))
                .ok(),
        );
        times.push(start.elapsed());
    }
    times.sort();
    let [median, slow, slowest] =
        [times.len() / 2, times.len() * 99 / 100, times.len() - 1].map(|rank| times[rank]);
    println!(
        "{} requests on a tree of {} bytes: median {median:.2?}, 99% {slow:.2?}, slowest {slowest:.2?}",
        times.len(),
        base.len()
    );
    if slowest < LIMIT {
        Ok(())
    } else {
        Err(format!("slower than {LIMIT:?}").into())
    }
}
