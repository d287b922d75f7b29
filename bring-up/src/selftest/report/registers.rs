//! The SoC's windows, and each function's configuration space as `lspci -xxxx` prints it.

use std::fs;

use board_t1040::apply::State;
use pcie::Function;

use crate::selftest::survey::ids;

const EXTENDED_CAPABILITIES: usize = 0x100;
const SERIAL_NUMBER: u32 = 0x0003;

pub fn registers(state: &State) -> String {
    let mut text = String::from("\n");
    let mut row = |kind: &str, number: u8, attributes: u32, window: String| {
        let name = format!("{kind}{number}");
        text += &format!("{name:6} {attributes:#010x}  {window}\n");
    };
    for law in &state.laws {
        let window = format!("{} to {}", law.window.span, law.window.target_name());
        row("LAW", law.number, law.attributes, window);
    }
    for it in &state.outbound {
        row("OW", it.number, it.attributes, it.window.to_string());
    }
    for it in &state.inbound {
        row("IW", it.number, it.attributes, it.window.to_string());
    }
    let functions = [&state.fabric.root].into_iter().chain(&state.fabric.below);
    functions.fold(text, |text, function| text + &listing(function))
}

fn listing(function: &Function) -> String {
    let mut space = fs::read(function.folder.join("config")).unwrap_or_default();
    blank_serial_number(&mut space);
    let (address, class) = (function.address, function.class);
    let mut text = format!("\n{address} {class:04x}: {}\n", ids(function));
    if let Some(driver) = &function.driver {
        text += &format!("\tKernel driver in use: {driver}\n");
    }
    for (row, bytes) in space.chunks(16).enumerate() {
        let bytes = String::from_iter(bytes.iter().map(|byte| format!(" {byte:02x}")));
        text += &format!("{:02x}:{bytes}\n", 16 * row);
    }
    text
}

/// It identifies the card, and that of a network card is its MAC address.
fn blank_serial_number(space: &mut [u8]) {
    let mut at = EXTENDED_CAPABILITIES;
    // A list that loops ends too.
    for _ in 0..space.len() / 4 {
        let Some(&header) = space.get(at..).and_then(<[u8]>::first_chunk) else {
            return;
        };
        let header = u32::from_le_bytes(header);
        if header & 0xffff == SERIAL_NUMBER {
            let end = space.len().min(at + 12);
            space[at + 4..end].fill(0);
        }
        at = (header >> 20) as usize & !3;
        if at < EXTENDED_CAPABILITIES {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_serial_number_alone_is_blanked_even_in_a_list_that_loops() {
        let mut space = [0xaa; 4096];
        space[0x100..0x104].copy_from_slice(&0x1401_0001_u32.to_le_bytes());
        space[0x140..0x144].copy_from_slice(&0x1001_0003_u32.to_le_bytes());
        let mut expected = space;
        expected[0x144..0x14c].fill(0);
        blank_serial_number(&mut space);
        assert_eq!(space, expected);
    }
}
