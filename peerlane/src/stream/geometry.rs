//! How many slots a route's rings get, and how much of the pool that takes.

use std::collections::VecDeque;

use config::design::receive_buffer_size;
use fpga_xilinx::RING_MEMORY;
use pcie::Size;
use ring::{Layout, control};

use super::Error;
use super::probe::PROBE_MEMORY;
use crate::config::{Config, Route};
use crate::design::Mode;

const SMALLEST_FRAME: Size = Size(4);
/// All copies of such a frame fit in one job of the GPU.
const LARGEST_FRAME: Size = Size::mib(128);
/// Where frames are taken one at a time, more would only make them wait.
const FEW_SLOTS: u32 = 8;
/// Otherwise, a ring this large lets the CPU sleep through many frames at once.
const USUAL_RING: Size = Size::mib(32);
const MOST_SLOTS: u32 = 1024;
/// A program may hold a file descriptor for each of these.
const MOST_READ_SLOTS: u32 = 256;
const MOST_LOOP_SLOTS: u32 = 256;

/// What comes back to the pool for the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    Results,
    /// With a kernel, these differ.
    ResultsAndInputs,
}

impl Reads {
    pub fn of(verifies: bool, wants_results: bool) -> Self {
        match (verifies, wants_results) {
            (true, _) => Self::ResultsAndInputs,
            (false, true) => Self::Results,
            (false, false) => Self::Nothing,
        }
    }
}

/// A queue that never has to grow.
pub fn per_slot<T>() -> VecDeque<T> {
    VecDeque::with_capacity(MOST_SLOTS as usize)
}

/// The shape of the frame rings that this configuration gives, or why they do not fit the pool.
pub fn ring_layout(config: &Config) -> Result<Layout, Error> {
    layout(config, config.stream.route, Reads::Nothing)
}

/// `auto` is held to bounce, which it may come to.
pub fn layout(config: &Config, route: Route, reads: Reads) -> Result<Layout, Error> {
    layout_within(config, route, reads, MOST_SLOTS)
}

/// The shape of the loop's rings.
pub fn loop_layout(config: &Config) -> Result<Layout, Error> {
    layout_within(config, Route::DirectPush, Reads::Nothing, MOST_LOOP_SLOTS)
}

pub fn check_frame_size(size: Size) -> Result<(), Error> {
    let (least, most) = (SMALLEST_FRAME, LARGEST_FRAME);
    match (least..=most).contains(&size) {
        true => Ok(()),
        false => Err(Error::FrameSize { size, least, most }),
    }
}

fn layout_within(
    config: &Config,
    route: Route,
    reads: Reads,
    most_slots: u32,
) -> Result<Layout, Error> {
    let inspects = reads != Reads::Nothing;
    let frame_size = config.stream.frame_size;
    check_frame_size(frame_size)?;
    check_frame_size(config.stream.output_size())?;
    // The card may fill the last of a frame's receive buffers to its end.
    let granule = match config.source.as_ref().map(|source| source.port.mode) {
        Some(Mode::Streaming { packet_size }) => receive_buffer_size(packet_size),
        _ => None,
    };
    let input = frame_size.0.next_multiple_of(granule.unwrap_or(1).into());
    let (room, control) = match config.stream.kernel_output {
        Some(output) if reads == Reads::ResultsAndInputs => {
            (Size(input_copy_at(output) + input), control::SIZE)
        }
        Some(output) => (output.max(Size(input)), control::SIZE),
        None => (Size(input), Size(0)),
    };
    let fit = |slots| {
        let layout = Layout::new(slots, room).filter(|_| slots <= most_slots);
        let layout = layout.ok_or(Error::Slots {
            slots,
            most: most_slots,
        })?;
        let need = pool_needed(layout, route, config.sink.is_some(), inspects);
        let need = Size(need.0 + control.0);
        if need > config.pool.size {
            return Err(Error::PoolTooSmall {
                frame_size,
                slots,
                need,
                have: config.pool.size,
            });
        }
        Ok(layout)
    };
    // A pinned ring is aligned to the next power of two, and amdgpu uses some of the BAR itself.
    let can_pin = |layout: Layout| {
        route != Route::DirectPush || layout.frames_size().0 <= config.gpu.vram_bar.0 / 4
    };
    let usual = match config.stream.kernel_output {
        Some(_) => FEW_SLOTS,
        None => u32::try_from(USUAL_RING.0 / room.0).unwrap_or(u32::MAX),
    };
    let most_usual = if inspects {
        MOST_READ_SLOTS
    } else {
        most_slots
    };
    let most_that_fit = || {
        (1..=usual.clamp(FEW_SLOTS, most_usual))
            .rfind(|&slots| fit(slots).is_ok_and(can_pin))
            .unwrap_or(1)
    };
    fit(config.stream.slots.unwrap_or_else(most_that_fit))
}

/// Where an outbound slot holds, behind a kernel's output, the input that it was made from.
pub fn input_copy_at(output: Size) -> u64 {
    output.0.next_multiple_of(64)
}

fn pool_needed(layout: Layout, route: Route, has_sink: bool, inspects: bool) -> Size {
    let (records, whole) = (layout.first_frame(), layout.size().0);
    let direct = PROBE_MEMORY.0 + records + if inspects { whole } else { records };
    Size(match route {
        Route::Auto | Route::Bounce if has_sink || inspects => 2 * (RING_MEMORY.0 + whole),
        Route::Auto | Route::Bounce => 2 * RING_MEMORY.0 + whole,
        Route::DirectPull => direct,
        Route::DirectPush => 3 * RING_MEMORY.0 + direct,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout_of(stream: &str, packet_size: u16, frames_return: bool) -> Result<Layout, Error> {
        layout_on(Route::Bounce, stream, packet_size, frames_return)
    }

    fn layout_on(
        route: Route,
        stream: &str,
        packet_size: u16,
        frames_return: bool,
    ) -> Result<Layout, Error> {
        let config = format!(
            "board = {{ ram = '2G', controller = '' }}\nfpga.bars = []\n[stream]\n{stream}
             [source]\nqueue = 0\nmode = 'st'\npacket_size = {packet_size}"
        );
        let reads = [Reads::Nothing, Reads::Results][usize::from(frames_return)];
        layout(&toml::from_str(&config).unwrap(), route, reads)
    }

    #[test]
    fn the_pool_is_given_as_many_slots_as_fit() {
        let slots = |size, returns| layout_of(&format!("frame_size = '{size}'"), 4096, returns);
        assert_eq!(slots("64", false).unwrap().slots(), 1024);
        assert_eq!(slots("64", true).unwrap().slots(), 256);
        assert_eq!(slots("1M", true).unwrap().slots(), 31);
        assert_eq!(slots("8M", true).unwrap().slots(), 3);
        assert_eq!(slots("8M", false).unwrap().slots(), 7);
        assert!(matches!(
            slots("32M", true),
            Err(Error::PoolTooSmall { slots: 1, .. })
        ));
    }

    #[test]
    fn a_direct_route_is_limited_by_the_vram_bar_and_by_what_the_cpu_reads() {
        let slots = |route, inspects| {
            let layout = layout_on(route, "frame_size = '16M'", 4096, inspects);
            layout.unwrap().slots()
        };
        assert_eq!(slots(Route::DirectPull, false), 8);
        assert_eq!(slots(Route::DirectPush, false), 4);
        assert_eq!(slots(Route::DirectPush, true), 3);
    }

    #[test]
    fn a_slot_holds_all_of_the_last_receive_buffer() {
        assert_eq!(
            layout_of("frame_size = 4000", 3000, true).unwrap().stride(),
            Size(8192)
        );
    }

    #[test]
    fn impossible_rings_are_bad_input() {
        for stream in [
            "slots = 0",
            "slots = 1025\nframe_size = 64",
            "slots = 32",
            "frame_size = 3",
        ] {
            assert!(
                layout_of(stream, 4096, true).unwrap_err().is_bad_input(),
                "{stream}"
            );
        }
    }
}
