//! Getting a board to work, and finding out why it does not.

pub mod bench;
pub mod doctor;
pub mod init;
mod runs;
pub mod selftest;
