//! Names the shared library. The Makefile installs it under the same name.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpeerlane.so.0");
}
