//! What an MM source really writes: its memory is marked, it is started, and the marks are read back.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use config::Config;
use config::design::{CardMemory, Port};
use fpga_xilinx::Direction;
use itertools::Itertools;
use pcie::{CardAddr, Size, Span};
use peerlane::device::{Pulse, StopWrite};
use peerlane::{Bitstream, Controls, Error};
use ring::control;

use super::options::{Progress, Watch};
use super::path::Reachable;
use super::record::{Checked, Halt, Notes};
use crate::card::Card;
use crate::runs::is_other_engine;

const POLL: Duration = Duration::from_micros(200);
/// A design may round its last burst up.
const BURST: u64 = 256;
/// The most that is searched for frames that are not where they should be.
const WIDEST_SEARCH: Size = Size::mib(32);
const RANGES_SHOWN: usize = 4;

/// What came of one start.
struct Trial {
    /// Where its first frames were due.
    buffers: Vec<CardAddr>,
    changed: Vec<Range<u64>>,
    registers: String,
}

/// Passes a source that a stream could not mark either.
pub fn survey(cards: &Reachable, config: &Config, notes: &mut Notes, watch: Watch) -> Checked<()> {
    let Some((port, all)) = config
        .source
        .as_ref()
        .and_then(|it| Some((it, it.markable()?)))
    else {
        return Ok(());
    };
    let card = Card::new(Bitstream::open(cards.fpga().address, config)?, config);
    let size = config.stream.frame_size;
    let memory = all.for_frames(size);
    // The first two buffers, and a little of what follows.
    let near = match port.registers.start_clears_counters {
        true => Size(2 * memory.buffer_size().0 + 2 * BURST),
        false => WIDEST_SEARCH,
    };
    let within = |most: Size| {
        Span::at(
            all.span().start.0,
            all.span().size.min(most).min(WIDEST_SEARCH),
        )
    };
    let mut was_stopped = false;
    let mut goes_on = || {
        was_stopped |= watch(Progress::Streaming).is_break();
        !was_stopped
    };
    let trial = match run(&card, port, size, within(near), &mut goes_on) {
        Err(error) if is_other_engine(&error) || error.is_bad_input() => return Ok(()),
        _ if !goes_on() => return Err(Halt::interrupted()),
        trial => trial?,
    };
    let Some((what, fix)) = trial.fault(port, memory, size, within(near)) else {
        notes.saw("the source writes", trial.changes());
        return Ok(());
    };
    let span = within(WIDEST_SEARCH);
    let wide = run(&card, port, size, span, &mut goes_on)?;
    let (changes, registers) = (wide.changes(), wide.registers);
    let message = format!("{what}: of card memory {span}, it changed {changes} ({registers})");
    Err(Halt::failed(message, fix))
}

fn run(
    card: &Card,
    port: &Port,
    size: Size,
    span: Span<CardAddr>,
    goes_on: &mut dyn FnMut() -> bool,
) -> Result<Trial, Error> {
    let device = &card.bitstream().device;
    let mut controls = Controls::of_port(device, port, Direction::FromCard, (size, false))?;
    let memory = port.mode.for_frames(size).memory().ok_or(Error::NoSource)?;
    let mark = (fastrand::u32(..) | 0xc300_0000).to_le_bytes();
    let marks = Vec::from_iter(
        mark.into_iter()
            .cycle()
            .take(span.size.0.try_into().unwrap_or(0)),
    );
    controls.stop()?;
    card.load(span.start, &marks)?;

    // The module stops the source, however this ends.
    let writes = Vec::from_iter(controls.stop_list().map(|(register, value)| StopWrite {
        card: device,
        bar: port.registers.bar.unwrap_or(0),
        offset: register.offset() as u64,
        value,
    }));
    let block = device.export(0, control::SIZE)?;
    let pulse = Pulse {
        word: control::LEASE,
        limit: Duration::MAX,
    };
    let failsafe = device.arm([&[], &writes], &block, pulse)?;
    let (began, wanted) = (Instant::now(), memory.buffers().min(2));
    controls.start()?;
    let made = loop {
        let (is_last, made) = (began.elapsed() > port.registers.timeout, controls.ready()?);
        if made >= Some(wanted) || is_last || !goes_on() {
            break made.unwrap_or(0);
        }
        sleep(POLL);
    };
    let registers = controls.describe();
    drop(failsafe);
    controls.await_stop()?;

    let found = card.dump(span.start, span.size)?;
    let words = (span.start.0..).step_by(4).zip(found.chunks(4));
    let changed = words.filter(|(_, word)| !mark.starts_with(word));
    // A word of a frame may equal the mark.
    let changed =
        changed
            .map(|(at, _)| at..at + 4)
            .coalesce(|last, next| match next.start - last.end {
                0..=4 => Ok(last.start..next.end),
                _ => Err((last, next)),
            });
    let frames = (0..made.min(wanted)).map(|it| controls.number_of(it));
    Ok(Trial {
        buffers: frames.map(|it| memory.buffer_of(it)).collect(),
        changed: changed.collect(),
        registers,
    })
}

impl Trial {
    fn changes(&self) -> String {
        let each =
            |it: &Range<u64>| format!("{} at {}", Size(it.end - it.start), CardAddr(it.start));
        let shown = self.changed.iter().take(RANGES_SHOWN).map(each).join(", ");
        match self.changed.len() {
            0 => "nothing".into(),
            1..=RANGES_SHOWN => shown,
            count => format!("{shown} and {} more", count - RANGES_SHOWN),
        }
    }

    /// What is wrong, and which key is likely to blame. Only the `marked` memory tells anything.
    fn fault(
        &self,
        port: &Port,
        memory: CardMemory,
        Size(size): Size,
        marked: Span<CardAddr>,
    ) -> Option<(&'static str, &'static str)> {
        let end_of_run = |at: u64| {
            self.changed
                .iter()
                .find(|it| it.contains(&at))
                .map(|it| it.end)
        };
        let is_marked = |it: &&CardAddr| marked.contains(Span::at(it.0, Size(size)));
        let stride = memory.buffer_size().0;
        let fault_of = |(number, start): (usize, &CardAddr)| match end_of_run(start.0) {
            None if number == 0 => Some((
                "the source announced a frame that it had not written",
                "check source.memory, and what start tells the design of it",
            )),
            None => Some((
                "the source's second frame is not where its second buffer is",
                "check source.buffer_size and source.buffers, and what start tells the design of them",
            )),
            Some(end) if end < start.0 + (size & !3) => Some((
                "the source's frames are shorter than stream.frame_size",
                "set that to what it writes, or tell the design of it in start",
            )),
            // One that runs on into the next buffer may have met that one's frame.
            Some(end) if end > start.0 + size + BURST && end <= start.0 + stride => Some((
                "the source's frames are longer than stream.frame_size",
                "set that to what it writes, or tell the design of it in start",
            )),
            Some(_) => None,
        };
        match (&*self.buffers, self.changed.is_empty()) {
            ([], _) if port.registers.may_pause => None,
            ([], true) => Some((
                "the source made no frame",
                "check source.start, register_bar and the design's clock, or raise source.timeout_seconds",
            )),
            ([], false) => Some((
                "the source wrote to its memory, but announced no frame",
                "check source.ready",
            )),
            (buffers, _) => (buffers.iter().enumerate())
                .filter(|it| is_marked(&it.1))
                .find_map(fault_of),
        }
    }
}
