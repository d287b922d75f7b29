use pcie::{CardAddr, Size, Span};

use crate::Config;
use crate::design::*;

const BOARD: &str = include_str!("../../examples/virtual-board.toml");
const MM: &str = include_str!("../../examples/virtual-design.toml");
const ST: &str = include_str!("../../examples/virtual-design-st.toml");

fn read(design: &str) -> Result<Config, String> {
    let config: Config =
        toml::from_str(&format!("{BOARD}{design}")).map_err(|e| e.message().to_owned())?;
    config
        .check(config.stream.frame_size)
        .map_err(|error| error.to_string())?;
    Ok(config)
}

fn start_values(port: &Port) -> Vec<u32> {
    port.registers
        .starting_accesses()
        .map(|write| port.resolve(write.value, Size(4097), false).unwrap())
        .collect()
}

#[test]
fn names_take_the_values_of_their_own_table() {
    let sink = read(MM).unwrap().sink.unwrap();
    assert_eq!(start_values(&sink), [4097, 0x10_0000, 8192, 4, 0, 1]);
    let fixed = read(&MM.replace("memory_size = \"8", "buffer_size = \"2"));
    let sink = fixed.unwrap().sink.unwrap();
    assert_eq!(start_values(&sink), [4097, 0x10_0000, 2 << 20, 4, 0, 1]);
    assert_eq!(sink.memory().unwrap().buffer_of(6), CardAddr(0x50_0000));
    assert_eq!(
        start_values(&read(ST).unwrap().source.unwrap()),
        [4097, 0, 4096, 3]
    );
}

#[test]
fn a_wide_card_address_is_written_in_halves() {
    let design = MM
        .replace("\"0x90_0000\"", "\"0x3_0000_1000\"")
        .replace("value = \"buffers\"", "value = \"Memory_High\"")
        .replace("value = 1 }", "value = \"0x1_0\" }");
    let source = read(&design).unwrap().source.unwrap();
    assert_eq!(start_values(&source), [4097, 0x1000, 8192, 3, 16]);
}

#[test]
fn a_design_needs_no_registers() {
    let source = read("[source]\nqueue = 3\nmode = 'ST'")
        .unwrap()
        .source
        .unwrap();
    assert_eq!(source.mode, Mode::Streaming { packet_size: 4096 });
}

#[test]
fn impossible_designs_are_refused_with_their_cause() {
    for (design, from, to, cause) in [
        (MM, "buffers = 4", "bufers = 4", "unknown field `bufers`"),
        (
            MM,
            "value = 0 }",
            "value = 0, mask = 1 }",
            "write whole registers",
        ),
        (
            MM,
            "value = 1 }",
            "value = 1, shift = 1 }",
            "unknown field `shift`",
        ),
        (
            MM,
            "value = 1 }",
            "value = 1, mask = 2 }",
            "outside its mask",
        ),
        (
            MM,
            "\"buffers\" }",
            "'buffers', mask = 3 }",
            "is 0x4, outside its mask",
        ),
        (MM, "value = 1 }", "value = 1, until = 1 }", "a step is"),
        (MM, "value = 1 }", "value = 1, bits = 16 }", "a step is"),
        (
            MM,
            "value = 1 }",
            "value = 1, mask = 'queue' }",
            "a number from 0",
        ),
        (
            MM,
            "value = 1 }",
            "value = 1 }, { pause_microseconds = 10_000_001 }",
            "at most 10 s",
        ),
        (
            MM,
            "stop = [",
            "stop = [{ pause_microseconds = 1 }, ",
            "put any waits last",
        ),
        (MM, "0xff_f028", "'made'", "no register is called \"made\""),
        (
            MM,
            "0xff_f028",
            "'made'\nregisters.maid = 4",
            "only [\"maid\"]",
        ),
        (MM, "\"mm\"", "\"dma\"", "\"dma\" is not a mode"),
        (MM, "queue = 0", "queue = 2048", "no queue 2048"),
        (MM, "buffers = 4", "buffers = 0", "nonzero"),
        (MM, "memory = \"0x90_0000\"", "", "needs memory"),
        (
            MM,
            "\"0x90_0000\"",
            "\"0xffff_ffff_ff00_0000\"",
            "end of the address space",
        ),
        (
            MM,
            "0x10_0000",
            "0x10_0001",
            "overlaps the source's, 0x90_0000 up to 0x290_0000",
        ),
        (
            MM,
            "\"8 MiB\"",
            "\"1023 KiB\"",
            "1 MiB does not fit a buffer of 1023 KiB",
        ),
        (
            MM,
            "0xff_f078",
            "0x100_0000",
            "[sink]: register 0x1000000 lies outside",
        ),
        (MM, "0xff_f028", "0xff_f029", "not a multiple of 4"),
        (MM, "register_bar = 2", "", "which BAR"),
        (
            MM,
            "register_bar = 2",
            "register_bar = 0",
            "holds the DMA engine's registers",
        ),
        (MM, "register_bar = 2", "register_bar = 6", "0 to 5"),
        (
            MM,
            "value = 1 }",
            "value = 0x1_0000_0000 }",
            "0 to 0xffff_ffff",
        ),
        (MM, "value = 1 }", "value = -1 }", "0 to 0xffff_ffff"),
        (MM, "\"frame_size\" }", "\"width\" }", "one of: frame_size"),
        (
            MM,
            "\"frame_size\" }",
            "\"packet_size\" }",
            "no value in this mode",
        ),
        (MM, "ready = 0xff_f028", "", "acknowledge needs ready"),
        (
            MM,
            "ready = 0xff_f028",
            "errors = 0",
            "errors is for a sink",
        ),
        (
            MM,
            "timeout_seconds = 5",
            "timeout_seconds = 0",
            "above zero",
        ),
        (
            MM,
            "timeout_seconds = 5",
            "timeout_seconds = nan",
            "above zero",
        ),
        (
            ST,
            "packet_size = 4096",
            "buffers = 2",
            "buffers is for mode \"mm\"",
        ),
        (
            ST,
            "packet_size = 4096",
            "packet_size = '64K'",
            "1 to 65535",
        ),
        (
            ST,
            "packet_size = 4096",
            "packet_size = 65521",
            "does not divide",
        ),
        (ST, "dropped =", "ready =", "remove ready"),
        (
            MM,
            "buffers = 4",
            "buffer_size = 4",
            "either buffer_size or",
        ),
        (
            MM,
            "scratch = \"0x0",
            "scratch = \"0x8f_f000",
            "overlaps the sink's memory",
        ),
        (
            MM,
            "scratch = \"0x0",
            "scratch = \"0x10",
            "a whole 4 KiB page",
        ),
        (
            MM,
            "scratch = \"0x0",
            "scratch = \"0xffff_ffff_ffff_f000",
            "a whole 4 KiB page",
        ),
        (
            ST,
            "[direct]",
            "[direct]\nscratch_queue = 1",
            "the sink uses queue 1",
        ),
        (
            ST,
            "[direct]",
            "[direct]\nscratch_queue = 2048",
            "no queue 2048",
        ),
        (
            MM,
            "{ bar = 2",
            "{ bar = 0",
            "holds the DMA engine's registers",
        ),
        (MM, "{ bar = 2", "{ bar = 6", "0 to 5"),
        (
            MM,
            "\"0xff_f000\"",
            "'16M'",
            "the window covers register 0xfff014",
        ),
        (
            MM,
            "{ bar = 2",
            "{ bar = 2, offset = '1M'",
            "passes the end of every BAR",
        ),
    ] {
        let error = read(&design.replace(from, to)).unwrap_err();
        assert!(error.contains(cause), "{to}: {error}");
    }
}

#[test]
fn a_lone_buffer_that_nothing_protects_is_refused() {
    let lone = MM.replace("buffers = 4", "");
    assert!(read(&lone).is_ok());
    let error = read(&lone.replace("acknowledge = 0xff_f02c", "")).unwrap_err();
    assert!(error.contains("overwritten at any moment"), "{error}");
}

#[test]
fn memory_is_divided_into_as_many_buffers_as_fit() {
    let memory = read(MM).unwrap().sink.unwrap().memory().unwrap();
    for (frame, buffers, stride) in [
        (4, 4, 4096),
        ((2 << 20) + 1, 3, 0x20_1000),
        (8 << 20, 1, 8 << 20),
    ] {
        let divided = memory.for_frames(Size(frame));
        assert_eq!(
            (divided.buffers(), divided.buffer_size()),
            (buffers, Size(stride))
        );
        assert!(memory.span().contains(divided.span()));
    }
    let lone = MM.replace("\"32 MiB\"", "'1M'");
    let error = read(&lone.replace("acknowledge = 0xff_f02c", "")).unwrap_err();
    assert!(error.contains("holds only one frame"), "{error}");
}

#[test]
fn a_window_places_only_what_it_shows_in_full() {
    let design = MM.replace(
        "memory = \"0x0\", size = \"0xff_f000\"",
        "offset = 64, memory = '1M', size = '8K'",
    );
    let window = read(&design).unwrap().direct.window.unwrap();
    let page_at = |start| window.offset_of(Span::at(start, Size::kib(4)));
    assert_eq!(
        [0xf_ffff, 0x10_0000, 0x10_1000, 0x10_1001].map(page_at),
        [None, Some(64), Some(0x1040), None]
    );
}

#[test]
fn steps_wait_pause_change_bits_and_write_wide_values_to_named_registers() {
    let design =
        "[source]\nqueue = 0\nmode = 'mm'\nmemory = 0\nbuffer_size = '1M'\nregister_bar = 2
        registers = { control = 0x10, base = '0x20', 'is up' = 8 }
        start = [
            { register = 'base', value = 'memory', bits = 64 },
            { register = 0x30, value = '0xfedc_ba98_7654_3210', bits = 64 },
            { pause_microseconds = 250 },
            { register = 'control', value = 4, mask = 0xc },
        ]
        stop = [{ register = 'control', value = 0 }, { register = 'is up', until = 0, mask = 1 }]";
    let map = read(design).unwrap().source.unwrap().registers;
    let at = |offset, value| RegisterWrite {
        register: Size(offset).try_into().unwrap(),
        value,
    };
    let expected = [
        Step::Write(at(0x20, Value::Memory(0))),
        Step::Write(at(0x24, Value::Memory(32))),
        Step::Write(at(0x30, Value::Number(0x7654_3210))),
        Step::Write(at(0x34, Value::Number(0xfedc_ba98))),
        Step::Pause(std::time::Duration::from_micros(250)),
        Step::Change(at(0x10, Value::Number(4)), 0xc),
    ];
    assert_eq!(map.start, expected);
    assert_eq!(map.stop, [at(0x10, Value::Number(0))]);
    assert_eq!(map.stopped, [Step::Wait(at(8, Value::Number(0)), 1)]);
}

#[test]
fn the_dma_bar_follows_from_the_sizes_or_is_left_open() {
    let window = "[direct]\nwindow = { bar = 1, memory = 0, size = '4K' }";
    for (design, kib, expected) in [
        ("", &[256, 16384][..], Some(0)),
        ("", &[128, 128], Some(0)),
        ("", &[64], Some(0)),
        ("", &[64, 1024], Some(0)),
        ("", &[1024, 64, 256], Some(1)),
        ("", &[4, 64, 64], Some(1)),
        ("", &[64, 64], None),
        ("", &[256, 64], None),
        ("", &[1024, 256], None),
        (window, &[256, 64], Some(0)),
    ] {
        let bars = (0..).zip(kib.iter().map(|&it| Size::kib(it)));
        assert_eq!(read(design).unwrap().dma_bar(bars), expected, "{kib:?}");
    }
}
