use pcie::{CardAddr, Size};

use super::*;
use crate::config::Config;

const BOARD: &str = include_str!("../../../examples/virtual-board.toml");
const MM: &str = include_str!("../../../examples/virtual-design.toml");
const ST: &str = include_str!("../../../examples/virtual-design-st.toml");

fn read(design: &str) -> Result<Config, String> {
    let config = toml::from_str(&format!("{BOARD}{design}")).map_err(|e| e.message().to_owned())?;
    check(&config).map_err(|error| error.to_string())?;
    Ok(config)
}

fn start_values(port: &Port) -> Vec<u32> {
    port.start
        .iter()
        .map(|write| write.value.resolve(port, Size(4097)).unwrap())
        .collect()
}

#[test]
fn names_take_the_values_of_their_own_table() {
    let sink = read(MM).unwrap().sink.unwrap().port;
    assert_eq!(start_values(&sink), [4097, 0x200_0000, 8 << 20, 4, 1]);
    assert_eq!(sink.memory().unwrap().buffer_of(6), CardAddr(0x300_0000));
    assert_eq!(
        start_values(&read(ST).unwrap().source.unwrap().port),
        [4097, 0, 4096, 3]
    );
}

#[test]
fn a_wide_card_address_is_written_in_halves() {
    let design = MM
        .replace("\"0x0\"", "\"0x3_0000_1000\"")
        .replace("value = \"buffers\"", "value = \"Memory_High\"")
        .replace("value = 1 }", "value = \"0x1_0\" }");
    let source = read(&design).unwrap().source.unwrap().port;
    assert_eq!(start_values(&source), [4097, 0x1000, 8 << 20, 3, 16]);
}

#[test]
fn a_design_needs_no_registers() {
    let source = read("[source]\nqueue = 3\nmode = 'ST'")
        .unwrap()
        .source
        .unwrap();
    assert_eq!(source.port.mode, Mode::Streaming { packet_size: 4096 });
}

#[test]
fn impossible_designs_are_refused_with_their_cause() {
    for (design, from, to, cause) in [
        (MM, "buffers = 4", "bufers = 4", "unknown field `bufers`"),
        (
            MM,
            "value = 0 }",
            "value = 0, mask = 1 }",
            "unknown field `mask`",
        ),
        (MM, "\"mm\"", "\"dma\"", "\"dma\" is not a mode"),
        (MM, "queue = 0", "queue = 2048", "no queue 2048"),
        (MM, "buffers = 4", "buffers = 0", "nonzero"),
        (MM, "memory = \"0x0\"", "", "needs memory"),
        (
            MM,
            "\"0x0\"",
            "\"0xffff_ffff_ff00_0000\"",
            "end of the address space",
        ),
        (
            MM,
            "0x200_0000",
            "0x1ff_ffff",
            "overlaps the source's, 0x0 up to 0x200_0000",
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
            "holds the QDMA's registers",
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
