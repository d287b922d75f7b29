//! The command tables that posting and power management call. They compute from their parameters,
//! so that a reversed one changes what the card receives. Only the interfaces are a real card's.

use super::assembler::Op::{
    Add, And, Compare, Divide, Move, Multiply, Or, ShiftLeft, ShiftRight, Subtract, WideDivide,
    WideMultiply,
};
use super::assembler::Place::{Data, Parameter, Register, Work};
use super::assembler::{
    ATTRIBUTES, Code, DATA_POINTER, QUOTIENT, REGISTER_BASE, SHIFT, SHIFTED_BIT, Simple, When,
};
use super::{FIRMWARE_INFO, PROFILING, SMU_INFO, VRAM_INFO, board, exercise, memory, table};
use crate::gpu::{VRAM, reg};

// Places in the list of command tables.
const ASIC_INIT: u8 = 0;
const REGISTERS_INIT: u8 = 2;
const COMPUTE_PLL: u8 = 60;
const MEMORY_SETTINGS: u8 = 63;
const READ_FUSES: u8 = 69;
const VOLTAGE_INFO: u8 = 80;

/// The indirect I/O method that reaches the SMU's addresses from 0xc0000000.
const SMU_PORT: u8 = 5;
const CLOCK: u32 = 0xff_ffff;

pub fn tables() -> [(u8, Vec<u8>); 6] {
    [
        (ASIC_INIT, asic_init()),
        (REGISTERS_INIT, exercise::table()),
        (COMPUTE_PLL, compute_pll()),
        (MEMORY_SETTINGS, memory_settings()),
        (READ_FUSES, read_fuses()),
        (VOLTAGE_INFO, voltage_info()),
    ]
}

/// Small programs that make up an indexed register's access. These two use all their opcodes.
pub fn indirect_io() -> Vec<u8> {
    let [nothing, start, read, write, clear, set] = [0_u8, 1, 2, 3, 4, 5];
    let [from_index, from_attributes, from_data, end] = [6_u8, 7, 8, 9];
    let (index, data) = (reg::SMC_IND_INDEX_1 as u16, reg::SMC_IND_INDEX_1 as u16 + 1);
    // Each has a width, then bit positions.
    let select = le![
        [clear, 32, 0, set, 2, 30, nothing],
        [from_index, 16, 0, 0, from_attributes, 14, 0, 16],
        le![write, index],
    ];
    let methods = le![
        le![[start, SMU_PORT], select, read, data, [end, 0, 0]],
        le![[start, SMU_PORT | 0x80], select],
        le![[from_data, 32, 0, 0], write, data, [end, 0, 0]],
        0_u8,
    ];
    table([1, 1], methods)
}

/// Within `body`, registers are offsets into the SMU's 64 KiB at `page`.
fn in_smu_page(code: &mut Code, page: u32, body: impl FnOnce(&mut Code)) {
    code.with(Move, ATTRIBUTES, page >> 16);
    code.port(SMU_PORT);
    body(code);
    code.port(0);
}

/// Takes the engine's and the memory's clock.
fn asic_init() -> Vec<u8> {
    let mut code = Code::default();
    code.simple(Simple::Call, REGISTERS_INIT);
    let module = Register(reg::BIOS_SCRATCH_4).byte(2);
    code.with(Move, module, memory::FITTED_MODULE.into());
    let gddr5 = 0x50;
    code.with(Move, Register(reg::MC_SEQ_MISC0).byte(3), gddr5);
    code.op(Move, Parameter(2), Parameter(0));
    code.with(Move, Parameter(2).byte(3), 2);
    code.op(Move, Parameter(3), Parameter(1));
    code.simple(Simple::Call, MEMORY_SETTINGS);
    // The fan's duty at full speed.
    in_smu_page(&mut code, 0xc030_0000, |code| {
        code.with(Move, Register(0x68).byte(0), 135);
    });
    code.with(Move, Register(reg::CONFIG_MEMSIZE), (VRAM >> 20) as u32);
    code.with(Move, Register(reg::MC_VM_FB_LOCATION), 0xf4ff_f400);
    code.with(Or, Register(reg::BIOS_SCRATCH_7), reg::POSTED);
    code.finish([1, 2], 2)
}

/// Takes a byte offset, a bit and a length in one dword, and gives those fuses.
fn read_fuses() -> Vec<u8> {
    let (mut code, fuses, count) = (Code::default(), Work(0), Work(1));
    code.op(Move, REGISTER_BASE.word(0), Parameter(0).word(0));
    in_smu_page(&mut code, 0xc010_0000, |code| {
        code.op(Move, fuses, Register(0));
    });
    code.register_base(0);
    code.widen(count, Parameter(0).byte(2));
    code.op(ShiftRight, fuses, count);
    code.with(Compare, Parameter(0).byte(3), 32);
    code.unless(When::AboveOrEqual, |code| {
        code.widen(SHIFT, Parameter(0).byte(3));
        code.op(Move, count, SHIFTED_BIT);
        code.with(Subtract, count, 1);
        code.op(And, fuses, count);
    });
    code.op(Move, Parameter(0), fuses);
    code.finish([3, 1], 1)
}

/// Takes a rail, a request and a level's id in one dword, and then the level's clock. Gives this
/// chip's voltage for it, in 0.01 mV: more for a higher clock, less for more leakage.
fn voltage_info() -> Vec<u8> {
    let (mut code, voltage, by_leakage) = (Code::default(), Work(0), 9);
    code.switch(Parameter(0).byte(1), &[by_leakage], |code, _| {
        code.widen(voltage, Parameter(0).byte(2));
        code.with(Add, voltage, 62_000);
        code.with(Multiply, Parameter(1), 100);
        code.with(Divide, QUOTIENT, 256);
        code.op(Add, voltage, QUOTIENT);
        code.simple(Simple::UseData, PROFILING);
        code.op(Move, Parameter(2), Data(12));
        code.simple(Simple::Call, READ_FUSES);
        code.with(Multiply, Parameter(2), 3);
        code.op(Subtract, voltage, QUOTIENT);
        code.op(Compare, voltage, Data(board::HIGHEST_VOLTAGE));
        code.unless(When::BelowOrEqual, |code| {
            code.op(Move, voltage, Data(board::HIGHEST_VOLTAGE));
        });
        code.op(Move, Parameter(0), voltage);
    });
    code.finish([1, 3], 2)
}

/// Takes a clock, with its kind in the top byte.
fn compute_pll() -> Vec<u8> {
    let (mut code, clock, divided, engine) = (Code::default(), Work(0), 0, 1);
    code.op(Move, clock, Parameter(0));
    code.with(And, clock, CLOCK);
    code.switch(Parameter(0).byte(3), &[divided, engine], |code, kind| {
        if kind == engine {
            return engine_pll(code);
        }
        // Gives the clock that is reached, and the divider of 3.6 GHz in quarters.
        let (source, divider) = (Work(1), Work(2));
        code.with(Move, source, 4 * 360_000);
        code.op(Divide, source, clock);
        code.op(Move, divider, QUOTIENT);
        code.with(Add, divider, 1);
        code.op(Divide, source, divider);
        code.op(Move, Parameter(0), QUOTIENT);
        code.op(Move, Parameter(0).byte(3), divider.byte(0));
    });
    code.finish([1, 7], 6)
}

/// Gives the multiplier as 16.16 bits; the range; the multiplier at the bottom of the spread, and
/// under peak current control; and two slew rates.
fn engine_pll(code: &mut Code) {
    let (clock, reference, divider) = (Work(0), Work(1), Work(2));
    let (first, size) = board::PLL_RANGES;
    code.simple(Simple::UseData, FIRMWARE_INFO);
    code.widen(reference, Data(board::REFERENCE_CLOCK).word(0));
    code.simple(Simple::UseData, SMU_INFO);
    code.with(Add, DATA_POINTER, first.wrapping_sub(size));
    code.with(Move, Parameter(2), 0x01ff_0000);
    code.repeat(When::Above, |code| {
        code.with(Add, DATA_POINTER, size);
        code.with(Add, Parameter(2).byte(2), 1);
        code.op(Compare, clock, Data(0));
    });
    code.op(Move, Parameter(2).byte(0), Data(4).byte(1));
    code.op(Move, Parameter(2).byte(1), Data(4).byte(0));
    code.widen(divider, Data(4).byte(1));
    code.op(ShiftLeft, clock, divider);
    code.with(WideMultiply, clock, 1 << 16);
    code.op(WideDivide, QUOTIENT, reference);
    code.op(Move, Parameter(1), QUOTIENT);
    for (result, percent) in [(3, 98), (4, 80)] {
        code.with(WideMultiply, Parameter(1), percent);
        code.with(WideDivide, QUOTIENT, 100);
        code.op(Move, Parameter(result), QUOTIENT);
    }
    code.op(Move, Parameter(5).word(0), Parameter(3).word(2));
    code.op(Move, Parameter(5).word(2), Parameter(4).word(1));
}

/// Takes a clock with a request in its top byte, and then the memory's clock or level.
fn memory_settings() -> Vec<u8> {
    let (mut code, clock, arbiter, timings) = (Code::default(), Work(0), 2, 3);
    code.op(Move, clock, Parameter(0));
    code.with(And, clock, CLOCK);
    code.switch(
        Parameter(0).byte(3),
        &[arbiter, timings],
        |code, request| {
            if request == timings {
                return memory_timings(code);
            }
            // The memory's delays, counted in the engine's cycles.
            code.with(Multiply, clock, 0x0c1a);
            code.op(Divide, QUOTIENT, Parameter(1));
            code.op(Move, Register(reg::MC_ARB_DRAM_TIMING), QUOTIENT);
            code.op(Move, Register(reg::MC_ARB_DRAM_TIMING2), Parameter(1));
            code.shift(QUOTIENT, -10);
            code.op(Move, Register(reg::MC_ARB_BURST_TIME), QUOTIENT);
        },
    );
    code.finish([2, 1], 3)
}

/// Loads the fitted module's first block of timings that is fast enough, if there is one.
fn memory_timings(code: &mut Code) {
    let (wanted, skipped) = (Work(0), Work(1));
    let block = 4 + 4 * memory::TIMING_REGISTERS.len() as u32;
    code.op(Move, wanted.byte(3), Register(reg::BIOS_SCRATCH_4).byte(2));
    code.simple(Simple::UseData, VRAM_INFO);
    code.widen(skipped, Data(memory::TIMINGS_POINTER).word(0));
    code.op(Add, DATA_POINTER, skipped);
    code.with(
        Add,
        DATA_POINTER,
        memory::TIMINGS_HEADER.wrapping_sub(block),
    );
    code.repeat(When::Above, |code| {
        code.with(Add, DATA_POINTER, block);
        // The list ends with zero, which this turns into the highest of all.
        code.op(Move, skipped, Data(0));
        code.with(Subtract, skipped, 1);
        code.op(Compare, wanted, skipped);
    });
    code.with(Compare, skipped, !0);
    code.unless(When::Equal, |code| {
        for (register, at) in memory::TIMING_REGISTERS.into_iter().zip([4, 8, 12]) {
            code.op(Move, Register(register), Data(at));
        }
        code.op(Move, Register(reg::MC_ARB_CG).byte(1), Parameter(1).byte(0));
    });
}
