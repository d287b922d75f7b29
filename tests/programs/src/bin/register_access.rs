//! One register write and one register read, each in a function of its own, to be disassembled.

use std::error::Error;
use std::hint::black_box;

use pcie::{Le32, Mapping};

#[inline(never)]
fn write_one(registers: &Mapping, value: Le32) -> bool {
    registers.write_register(0, value).is_ok()
}

#[inline(never)]
fn read_one(registers: &Mapping) -> Option<Le32> {
    registers.read_register(0).ok()
}

fn main() -> Result<(), Box<dyn Error>> {
    let registers = Mapping::anonymous(4)?;
    black_box(write_one(black_box(&registers), black_box(Le32::new(1))));
    black_box(read_one(black_box(&registers)));
    Ok(())
}
