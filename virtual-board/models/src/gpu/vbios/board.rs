//! The data tables that describe the chip and its regulators. Clocks are in units of 10 kHz.

use super::table;

pub const BOOT_ENGINE_CLOCK: u32 = 21_400;
pub const BOOT_MEMORY_CLOCK: u32 = 30_000;
/// Offset in [`firmware_info`].
pub const REFERENCE_CLOCK: u16 = 82;
/// Offset in [`profiling`].
pub const HIGHEST_VOLTAGE: u16 = 4;
/// Offset of the first PLL range in [`smu_info`], and the size of one.
pub const PLL_RANGES: (u32, u32) = (8, 12);

pub fn firmware_info() -> Vec<u8> {
    let revision = 0x0102_0304_u32;
    let (display_clock, crystal) = (62_610_u32, 2500_u16);
    // In mV.
    let (vddc, vddci, mvdd) = (900_u16, 850_u16, 1500_u16);
    let fields = le![
        [revision, BOOT_ENGINE_CLOCK, BOOT_MEMORY_CLOCK],
        [0_u32; 6],
        display_clock,
        [0, vddc],
        [0_u8; 30],
        [vddci, 0, crystal, crystal],
        [0_u8; 6],
        mvdd,
        [0_u8; 14],
    ];
    table([2, 2], fields)
}

/// The ranges of the engine's PLL.
pub fn smu_info() -> Vec<u8> {
    // The highest clock; the oscillator's band and the post divider's power of two; the
    // multipliers for peak current control and for changing the range.
    let range = |top: u32, setting: [u8; 2]| le![top, setting, [118_u16, 242, 121]];
    let ranges = [
        range(37_500, [1, 4]),
        range(75_000, [1, 3]),
        range(150_000, [1, 2]),
        range(0xff_ffff, [1, 1]),
    ];
    let (smu_version, shared_rails) = (74, 3);
    table(
        [2, 1],
        le![[ranges.len() as u8, smu_version, shared_rails, 0], ranges],
    )
}

pub fn gpio_pins() -> Vec<u8> {
    // On the register GPIOPAD_A.
    let pin = |bit: u8, purpose: u8| le![0x183_u16, bit, purpose];
    let (battery, regulator_hot, peak_current, too_hot) = (60, 61, 62, 65);
    let pins = [
        pin(7, battery),
        pin(5, regulator_hot),
        pin(1, peak_current),
        pin(17, too_hot),
    ];
    table([1, 1], le![pins])
}

/// The shader array, and the peak current limits for chips of low and of high leakage.
pub fn gfx_info() -> Vec<u8> {
    // Version 8.0; shader engines, pipes, compute units, arrays, back ends, cache channels.
    let geometry = [0_u8, 8, 2, 4, 5, 1, 2, 4];
    // For each of four blocks: four stall patterns, a threshold and a control word.
    let limits = |threshold: u32| {
        [[
            0x0101_0001,
            0x1111_0421,
            0x2529_1249,
            0x2aaa,
            threshold,
            0x25,
        ]; 4]
    };
    let (leakage_threshold, low_at, high_at) = (0x01c2_u16, 24, 24 + 96);
    let fields = le![
        geometry,
        [leakage_threshold, low_at, high_at, 0, 0, 0],
        limits(0x3_a980),
        limits(0x3_2c80),
    ];
    table([2, 3], fields)
}

pub fn spread_spectrum() -> Vec<u8> {
    // For every clock; in 0.01 %; at a rate in 10 Hz; downwards.
    let spread = |amount: u16, clock: u8| le![0xff_ffff_u32, [amount, 3100], [clock, 0, 0, 0]];
    let (memory, engine) = (1, 2);
    table([3, 1], le![spread(120, memory), spread(45, engine)])
}

/// How voltage follows leakage and speed. The driver passes the last part on to the SMU.
pub fn profiling() -> Vec<u8> {
    let fields = le![
        // Highest and lowest, in 0.01 mV.
        [112_500_u32, 72_500],
        // The leakage fuses: byte, bit and length.
        le![56_u16, [6_u8, 10]],
        // The speed model, which only a real card's own code reads.
        [0_u8; 180],
        // Adaptive voltage: three constants; tolerance, and the platform's mean and deviation.
        [0x0131_u32, 0x04b6, 0x01c9],
        [0x1d_u16, 0x0b54, 0x0102],
        // Droop as a polynomial, with the clock stretcher off and then on.
        [0xf7a1_3c52_u32, 0x0004_8d17, 0xffff_3109],
        [0x0001_6e24_u32, 0x0002_f7c1, 0xfffe_7a33],
        // The fuses' guard band, likewise.
        le![0x0317_u32, -0x00e1_i16, 0x0051_u32],
        le![0x0209_u32, 0x0083_i16, 0xffff_ffe7_u32],
        // The highest voltage in 0.25 mV; all four tables in use; ageing; the stretcher's voltage.
        le![4500_u16, [1_u8; 4], 0x0103_u16, [1_u8, 0]],
    ];
    table([3, 6], fields)
}

/// The core has a serial regulator. Pins set the memory's and the memory controller's.
pub fn voltage_objects() -> Vec<u8> {
    let object = |rail: u8, mode: u8, body: Vec<u8>| le![rail, mode, 4 + body.len() as u16, body];
    let by_pins = |rail, mask: u32, levels: &[(u32, u16)]| {
        let entries = levels.iter().flat_map(|&(pins, mv)| le![pins, mv]);
        let entries: Vec<u8> = entries.collect();
        object(rail, 0, le![[0, levels.len() as u8, 0, 0], mask, entries])
    };
    let (vddc, mvdd, vddci, serial) = (1, 2, 4, 7);
    // Bits 6:5 are the phase shedding.
    let load_line = 0x012e_u16;
    let objects = [
        object(vddc, serial, le![load_line, [0_u8; 6]]),
        by_pins(
            vddci,
            0x10_4000,
            &[(0, 800), (0x4000, 850), (0x10_0000, 900), (0x10_4000, 950)],
        ),
        by_pins(mvdd, 0x800, &[(0, 1350), (0x800, 1500)]),
    ];
    table([3, 1], le![objects])
}
