//! What people build on: the Rust and C libraries, the man pages and the completions.
#![cfg(test)]

mod manual;
