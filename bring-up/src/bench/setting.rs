//! The configuration of one measurement.

use std::num::NonZeroU32;

use pcie::{Size, Span};

use config::design::{CardMemory, Direct, Mode};
use config::{Config, Route};

/// The user's. Unless `live`, an MM source is only ever stopped.
pub fn of(mut config: Config, route: Route, frame_size: Size, live: bool) -> Config {
    config.stream.route = route;
    config.stream.frame_size = frame_size;
    if let Some(source) = config.source.as_mut().filter(|_| !live)
        && let Mode::MemoryMapped(memory) = &mut source.mode
    {
        source.free_running = true;
        source.registers.errors = None;
        source.registers.start.clear();
        source.registers.ready = None;
        source.registers.acknowledge = None;
        if route == Route::DirectPull {
            *memory = shown_instead(*memory, config.direct, frame_size).unwrap_or(*memory);
        }
    }
    config
}

/// Where the window misses the source's buffers, any of the memory that it shows will do for reading.
fn shown_instead(memory: CardMemory, direct: Direct, frame_size: Size) -> Option<CardMemory> {
    let buffers = memory.for_frames(frame_size).span();
    let window = direct.window.filter(|it| it.offset_of(buffers).is_none())?;
    let (shown, scratch) = (window.span(), direct.scratch_span()?);
    let sides = [
        (shown.start.0, scratch.start.0),
        (scratch.end(), shown.end()),
    ];
    let sides = sides.map(|(start, end)| Span::at(start, Size(end.saturating_sub(start))));
    let larger = sides.into_iter().max_by_key(|side| side.size)?;
    let most = NonZeroU32::new(u32::try_from(memory.buffers()).ok()?)?;
    CardMemory::undivided(larger.start, most, larger.size)
}
