//! The PowerPlay table of a 40 W Polaris 12 board, laid out as in Linux's `pptable_v1_0.h`.
//! Clocks are in units of 10 kHz, and voltages in mV.

use super::board::{BOOT_ENGINE_CLOCK, BOOT_MEMORY_CLOCK};
use super::{Field, table};

const HEADER_SIZE: u16 = 77;
const ENGINE_CLOCKS: [u32; 8] = [
    BOOT_ENGINE_CLOCK,
    55_100,
    73_400,
    98_000,
    104_600,
    109_800,
    112_400,
    121_900,
];

fn list<T: Field, const N: usize>(revision: u8, entries: [T; N]) -> Vec<u8> {
    le![[revision, N as u8], entries]
}

fn indexed<const N: usize>(entry: impl Fn(u8) -> Vec<u8>) -> [Vec<u8>; N] {
    std::array::from_fn(|index| entry(index as u8))
}

fn states() -> Vec<u8> {
    // The highest and lowest engine level, and the same for memory.
    let state =
        |levels: [u8; 4], class: u16, caps: u32| le![levels, [0_u8; 4], class, caps, [0_u8; 6]];
    let (boot, performance, battery, not_on_battery) = (8, 5, 1, 0x4000);
    let states = [
        state([0; 4], boot, 0),
        state([7, 0, 2, 0], performance, not_on_battery),
        state([2, 0, 1, 0], battery, 0),
    ];
    list(1, states)
}

/// Entries 1 to 7 are no voltages: the driver asks the VBIOS what this chip needs for that level.
fn core_voltages<const N: usize>() -> Vec<u8> {
    let entry = |index| {
        let mv = match u16::from(index) {
            0 => 725,
            level @ 1..8 => 0xff01 + level,
            fixed => 775 + 50 * (fixed - 8),
        };
        // For estimating power.
        let nominal = 750 + 25 * u16::from(index);
        le![[mv, nominal - 25, nominal, nominal + 25]]
    };
    list(0, indexed::<N>(entry))
}

fn engine_levels() -> Vec<u8> {
    let level = |index: u8| {
        // The clock stretcher's voltage offset; bit 7 turns the stretcher off.
        let stretcher = if matches!(index, 0 | 7) {
            0x80
        } else {
            7 * index
        };
        let (clock, offset) = (ENGINE_CLOCKS[usize::from(index)], 700 * u32::from(index));
        le![index, -26_i16, clock, 0_u16, [0, stretcher], offset]
    };
    list(1, indexed::<8>(level))
}

fn memory_levels() -> Vec<u8> {
    let level =
        |core: u8, vddci: u16, mvdd: u16, clock: u32| le![core, [vddci, 0, mvdd], clock, 0_u16];
    let levels = [
        level(0, 800, 1350, BOOT_MEMORY_CLOCK),
        level(8, 850, 1350, 62_500),
        level(11, 900, 1500, 150_000),
    ];
    list(0, levels)
}

/// The video engines' clocks.
fn media_levels() -> Vec<u8> {
    let level = |index: u8| {
        let clocks = [56_000, 72_000, 61_000, 0, 55_000].map(|base| base + 4100 * u32::from(index));
        le![8 + index, -25 * i16::from(index), clocks]
    };
    list(0, indexed::<8>(level))
}

/// The first is for the lowest voltage state. Tables ask for 16 lanes whatever the chip has.
fn link_levels() -> Vec<u8> {
    let level = |generation: u8, clock: u32| le![[generation - 1, 16, 0, 0], clock];
    let levels = [(1, 29_000), (1, 32_000), (2, 45_000), (3, 60_000)];
    list(
        1,
        levels.map(|(generation, clock)| level(generation, clock)),
    )
}

fn fan() -> Vec<u8> {
    let (revision, hysteresis, fuzzy) = (9_u8, 3, 1_u8);
    le![
        [revision, hysteresis],
        // Three temperatures in 0.01 °C, their duty in 0.01 %, and the highest temperature.
        [4200_u16, 6400, 8300, 2200, 4100, 6300, 10_700],
        fuzzy,
        // The highest duty, sensitivity and the highest speed; the clock below which it is quiet.
        le![[100_u16, 4700, 3300], 73_400_u32],
        // The target temperature and the lowest duty; gains.
        le![[72_u8, 22], [140_u16, 130, 100, 120, 110, 100, 100]],
        // It stops below 48 °C, and starts above 57.
        le![[1_u8, 48, 57], 0_u16],
    ]
}

fn limits() -> Vec<u8> {
    le![
        4_u8,
        // Watts and amperes: design power, twice; current; on battery; small supply.
        [35_u16, 33, 42, 25, 30],
        // Leakage; the most that the board delivers; the highest temperature.
        [1300_u16, 2900, 40, 92],
        // Data set, peak current, shutdown temperature, clock stretch.
        [0_u16, 0, 96, 2],
        // Temperatures of the hot spot, the coolant, the regulators and the bridge.
        [104_u16, 78, 79, 113, 114, 93],
        // No sensors on I2C; boost power; the stretcher's reference.
        le![[0_u8; 7], 44_u16, [6_u8, 0, 0], 0_u16],
    ]
}

pub fn tables() -> Vec<u8> {
    // The chip's own sensor; two pulses a turn, and up to 4200 turns a minute.
    let thermal_controller = le![[1_u8, 23, 0, 0, 2, 0, 42, 0, 0]];
    let video_states = list(1, [[0_u8, 0, 1, 2], [3, 1, 2, 2]]);
    let on_battery = list(0, [le![[73_400_u32, 62_500], [925_u16, 850, 0]]]);
    // The engine level to which a hot regulator limits the chip.
    let pins = le![[0_u8, 1, 0, 0, 0, 0, 0]];
    let parts = [
        states(),
        fan(),
        thermal_controller,
        Vec::new(),
        memory_levels(),
        engine_levels(),
        core_voltages::<16>(),
        core_voltages::<8>(),
        media_levels(),
        video_states,
        Vec::new(),
        limits(),
        on_battery,
        link_levels(),
        pins,
    ];
    let mut end = HEADER_SIZE;
    let offsets = parts.each_ref().map(|part| {
        let at = if part.is_empty() { 0 } else { end };
        end += part.len() as u16;
        at
    });
    // Control of both memory voltages; BACO; one pin for heat and peak current.
    let capabilities = 0x1000_u32 | 0x8000 | 0x2_0000 | 0x100_0000;
    let header = le![
        le![0_u8, HEADER_SIZE, [0_u32; 2], [25_u16, 0], capabilities],
        // Overdrive's highest clocks and its power in %; the lowest voltage state's offset.
        le![[160_000_u32, 200_000], [20_u16, 50]],
        offsets,
        [0_u16; 6],
    ];
    table([7, 1], le![header, parts])
}
