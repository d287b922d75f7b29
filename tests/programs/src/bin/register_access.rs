//! Each kind of ordered access in a function of its own, to be disassembled.

use std::error::Error;
use std::hint::black_box;

use pcie::{Le32, Mapping};
use peerlane::device::Mmio;

#[inline(never)]
fn write_one(registers: &Mmio, value: Le32) -> bool {
    registers.write(0, value).is_ok()
}

#[inline(never)]
fn read_one(registers: &Mmio) -> Option<Le32> {
    registers.read(0).ok()
}

// Another offset, or the compiler could merge these with the two above.
#[inline(never)]
fn store_one(memory: &Mapping, value: Le32) -> bool {
    memory.store_ordered(4, value).is_ok()
}

#[inline(never)]
fn load_one(memory: &Mapping) -> Option<Le32> {
    memory.load_ordered(4).ok()
}

fn main() -> Result<(), Box<dyn Error>> {
    let (registers, memory) = (Mmio::anonymous(4)?, Mapping::anonymous(8)?);
    black_box(write_one(black_box(&registers), black_box(Le32::new(1))));
    black_box(read_one(black_box(&registers)));
    black_box(store_one(black_box(&memory), black_box(Le32::new(1))));
    black_box(load_one(black_box(&memory)));
    Ok(())
}
