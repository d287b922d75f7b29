//! Values that no board could have.

use pcie::{Bar, Size};

use super::refusal::{Limit, Refusal};
use super::request::{Device, GPU, MOST_DEVICES, Request, VRAM};
use crate::check::SMALLEST_VRAM_BAR;
use crate::linux::bridges::SWITCH;
use crate::registers::SMALLEST_WINDOW as PAGE;

fn invalid(key: &str, message: impl Into<String>) -> Refusal {
    Refusal::new(Limit::Value, key, message)
}

/// Refuses what no base tree could help.
pub fn validate(request: &Request) -> Result<(), Refusal> {
    let Request {
        ram,
        vram_bar,
        pool_size,
        ..
    } = *request;
    let valid = Size(ram.0 >> 20 << 20).clamp(Size::gib(1), Size::gib(16));
    if valid != ram {
        let mut message =
            format!("the planner takes whole MiB of RAM from 1 GiB to 16 GiB, not {ram}");
        if ram < Size::mib(1) {
            message += ", so add a unit such as G or M";
        }
        return Err(invalid("board.ram", message).repaired(request, |it| it.ram = valid));
    }
    let valid = Size(
        vram_bar
            .0
            .clamp(SMALLEST_VRAM_BAR.0, VRAM.0)
            .next_power_of_two(),
    );
    if valid != vram_bar {
        let message = format!(
            "the E9171's VRAM BAR is a power of two from {SMALLEST_VRAM_BAR} to {VRAM}, not {vram_bar}"
        );
        return Err(invalid("gpu.vram_bar", message).repaired(request, |it| it.vram_bar = valid));
    }
    if pool_size.0 == 0 || !pool_size.0.is_multiple_of(PAGE.0) {
        let message = format!("the pool is made of whole {PAGE} pages, and {pool_size} is not");
        let valid = Size(pool_size.0.clamp(1, ram.0).next_multiple_of(PAGE.0));
        return Err(invalid("pool.size", message).repaired(request, |it| it.pool_size = valid));
    }
    if request.frame_size.0 == 0 {
        return Err(invalid("stream.frame_size", "a frame has at least 1 byte"));
    }
    if let Some(rate) = request.frame_rate
        && !(rate.is_finite() && rate > 0.0)
    {
        let message = format!("give a number of frames a second above 0, not {rate}");
        return Err(invalid("stream.frame_rate", message));
    }
    cards(request)
}

fn cards(request: &Request) -> Result<(), Refusal> {
    if request.devices.len() > MOST_DEVICES {
        let message = format!("list at most {MOST_DEVICES} further devices");
        return Err(invalid(&format!("device.{MOST_DEVICES}"), message));
    }
    if request.fpga_loaded_late && request.fpga_address.is_none() && !request.devices.is_empty() {
        let message = "at boot a further device could be taken for the absent FPGA; set fpga.address to where `lspci -D` shows the FPGA when loaded";
        return Err(invalid("fpga.loaded_late", message));
    }
    registers("switch", &request.switch_bars, 0, 2)?;
    let mut names = vec![GPU, SWITCH];
    card("fpga", &request.fpga, 1, &names)?;
    names.push(&request.fpga.name);
    for (index, device) in request.devices.iter().enumerate() {
        card(&format!("device.{index}"), device, 8, &names)?;
        names.push(&device.name);
    }
    Ok(())
}

fn registers(table: &str, bars: &[Bar], least: usize, most: usize) -> Result<(), Refusal> {
    let taken: usize = bars.iter().map(|bar| usize::from(bar.registers())).sum();
    if !(least..=most).contains(&taken) {
        let message = format!(
            "these BARs take {taken} registers (two if 64-bit); list from {least} to {most} registers' worth"
        );
        return Err(invalid(&format!("{table}.bars"), message));
    }
    Ok(())
}

fn card(table: &str, device: &Device, functions: usize, taken: &[&str]) -> Result<(), Refusal> {
    registers(table, &device.bars, 1, 6 * functions)?;
    let (name, bits) = (&*device.name, device.dma_bits);
    if !(32..=64).contains(&bits) {
        let message = format!("give from 32 to 64 address bits, not {bits}");
        return Err(invalid(&format!("{table}.dma_bits"), message));
    }
    let is_one_line = (1..=32).contains(&name.chars().count()) && !name.contains(char::is_control);
    if taken.contains(&name) || !is_one_line {
        let message = format!(
            "give the device a name of its own, on one line of 1 to 32 characters, not {name:?}"
        );
        return Err(invalid(&format!("{table}.name"), message));
    }
    Ok(())
}
