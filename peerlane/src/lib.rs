//! Moves frames between an FPGA and a GPU without the CPU touching them.

pub mod bench;
pub mod config;
pub mod design;
pub mod device;
pub mod doctor;
pub mod kernel;
pub mod looping;
pub mod selftest;
pub mod setup;
pub mod stream;
