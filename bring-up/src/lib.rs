//! Getting a board to work, and finding out why it does not.

pub mod bench;
pub mod card;
pub mod doctor;
pub mod examples;
pub mod init;
mod runs;
pub mod selftest;
