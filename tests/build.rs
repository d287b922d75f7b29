//! Sets `cfg(has = "…")` for what this machine has, so that a test without it is ignored.

use std::env;

fn main() {
    println!(r#"cargo::rustc-check-cfg=cfg(has, values("data", "loop-device", "rustup"))"#);
    println!("cargo::rerun-if-env-changed=PEERLANE_DATA");
    println!("cargo::rerun-if-env-changed=PEERLANE_HAS");
    // scripts/cargo looks for the others, since cargo would not notice when they come or go.
    let found = env::var("PEERLANE_HAS").unwrap_or_default();
    let data = env::var_os("PEERLANE_DATA").filter(|folder| !folder.is_empty());
    for name in found.split_whitespace().chain(data.map(|_| "data")) {
        println!(r#"cargo::rustc-cfg=has="{name}""#);
    }
}
