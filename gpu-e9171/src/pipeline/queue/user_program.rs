//! The program that works through a user queue: a ring of command buffers that the CPU fills.
//!
//! ```text
//! entry:     go to the wait for the buffer whose turn it is
//! wait n:    until it has been posted; end if that takes long
//! buffer n:  the CPU's packets; say that they are done; end if asked to, or else wait for the next
//! ```
//!
//! So a job ends by itself, whatever becomes of its process, and the next goes on where it left off.

use std::time::Duration;

use pcie::{Le32, Mapping, Size};
use ring::control;

use super::progress::JOB_LIMIT;
use crate::pipeline::control::Control;
use crate::pipeline::trials::Trials;
use crate::{Buffer, Error, Gpu, Label, Place, Program, Step, Test, pm4};

/// In each queue. One is always empty.
pub const BUFFERS: u8 = 8;
/// The room in each, unless a chain needs more.
pub const BUFFER_WORDS: usize = 512;
/// Those that give a kernel its frame's number, or two copies.
const HEAD_WORDS: usize = 14;
/// A job waits for at least this long, and less than six times as long.
pub const LINGER: Duration = Duration::from_micros(300);

/// Each queue's words in VRAM: the buffer after the last that was posted; 1 if its job is to end;
/// the buffer after the last that it ran; the GPU's clock. The GPU's have a line of their own.
const POSTED: u64 = 0;
const MUST_END: u64 = 4;
const NEXT: u64 = 64;
const CLOCK: u64 = 72;
const WORDS_APART: u64 = 256;

/// The points of each queue's program.
#[derive(Clone, Copy)]
enum Point {
    Entry,
    End,
    Buffer,
    Wait,
    /// The clock's bit has been seen to rise, and to fall again.
    Risen,
    Fallen,
}

impl Point {
    fn label(self, queue: u8, buffer: u8) -> Label {
        Label(u32::from_le_bytes([self as u8, buffer, queue, 0]))
    }
}

/// One queue's program, and the CPU's way to its memory.
pub struct UserProgram {
    pub entry: Program,
    /// Where in the control block it gives the buffer after the last that is done.
    pub done: u16,
    words: Mapping,
    /// Each with what it holds, since a store to VRAM is slow and most words stay the same.
    buffers: Vec<(Mapping, Vec<u32>)>,
}

fn done(queue: u8) -> u16 {
    control::BUFFERS_DONE + 4 * u16::from(queue)
}

fn steps(queue: u8, size: usize, words: Place, control: &Control, clock_bit: u32) -> Vec<Step> {
    let [posted, must_end, next, clock] = [POSTED, MUST_END, NEXT, CLOCK].map(|it| words.plus(it));
    let jump_if = |at, test, to| Step::JumpIf { at, test, to };
    let end = Point::End.label(queue, 0);
    let mut steps = vec![Step::Label(Point::Entry.label(queue, 0))];
    let resume = |it: u8| jump_if(next, Test::Equal(it.into()), Point::Wait.label(queue, it));
    steps.extend((1..BUFFERS).map(resume));
    for index in 0..BUFFERS {
        let buffer = Point::Buffer.label(queue, index);
        // It cannot add, so it follows one bit of its clock.
        for (point, value) in [
            (Point::Wait, 0),
            (Point::Risen, clock_bit),
            (Point::Fallen, 0),
        ] {
            let (again, mask) = (point.label(queue, index), clock_bit);
            steps.extend([
                Step::Label(again),
                jump_if(posted, Test::NotEqual(index.into()), buffer),
                Step::Timestamp { at: clock },
                jump_if(clock, Test::Masked { mask, value }, again),
            ]);
        }
        let value = ((index + 1) % BUFFERS).into();
        steps.extend([
            Step::Jump(end),
            Step::Label(buffer),
            Step::Skip { words: size },
            Step::Write { at: next, value },
            Step::Timestamp {
                at: control.word(control::HEARTBEAT),
            },
            Step::Signal {
                at: control.word(done(queue)),
                value,
            },
            jump_if(must_end, Test::NotEqual(0), end),
        ]);
    }
    steps.extend([Step::Jump(Point::Wait.label(queue, 0)), Step::Label(end)]);
    steps
}

/// Maps VRAM. The first access to a page may move its buffer, which would wait for the jobs.
fn map(gpu: &Gpu, buffer: Buffer) -> Result<Mapping, Error> {
    let mapping = gpu.map(buffer)?;
    for offset in (0..mapping.len()).step_by(4096) {
        mapping.load::<Le32>(offset)?;
    }
    Ok(mapping)
}

/// Loads the programs of queues whose buffers have these sizes. Says too whether one job can run many buffers on this GPU.
pub fn load(
    gpu: &mut Gpu,
    control: &Control,
    sizes: &[usize],
) -> Result<(Vec<UserProgram>, bool), Error> {
    let queues = u8::try_from(sizes.len()).unwrap_or(u8::MAX);
    let page = gpu.allocate_zeroed_vram(Size::kib(4))?;
    let words = |queue: u8| WORDS_APART * u64::from(queue);
    let ticks = u128::from(gpu.clock_hz()?) * LINGER.as_nanos() / 1_000_000_000;
    let clock_bit = u32::try_from(ticks.next_power_of_two()).unwrap_or(1 << 31);

    let [again, over, end] = [1, 2, 3].map(|it| Label(u32::MAX - it));
    let trials = Trials {
        words: [0, 4].map(|it| page.at(words(queues) + it)),
        failed: end,
    };
    let mut all = [trials.refresh(), trials.refetch([again, over])].concat();
    all.push(Step::Write {
        at: control.word(control::PROBE_STAGE),
        value: 1,
    });
    for (queue, &size) in (0..).zip(sizes) {
        all.push(Step::Jump(end));
        all.extend(steps(
            queue,
            size,
            page.at(words(queue)),
            control,
            clock_bit,
        ));
    }
    all.push(Step::Label(end));
    let linked = gpu.link(&all)?;

    let (page, code) = (map(gpu, page)?, map(gpu, linked.buffer)?);
    let index = |offset| usize::try_from(offset).unwrap_or(usize::MAX);
    let program = |(queue, &size): (u8, &usize)| {
        let buffer = |it| {
            let start = index(linked.offset_of(Point::Buffer.label(queue, it))?);
            let held = pm4::skipped(size);
            Ok::<_, Error>((code.part(start, 4 * size)?, held))
        };
        Ok::<_, Error>(UserProgram {
            entry: linked.from(Point::Entry.label(queue, 0))?,
            done: done(queue),
            words: page.part(index(words(queue)), index(WORDS_APART))?,
            buffers: (0..BUFFERS).map(buffer).collect::<Result<_, _>>()?,
        })
    };
    let programs = (0..).zip(sizes).map(program).collect::<Result<_, _>>()?;

    gpu.run(linked.whole())?;
    gpu.finish(JOB_LIMIT)?;
    let has_passed: Le32 = control.block.0.load(control::PROBE_STAGE.into())?;
    Ok((programs, has_passed != Le32::ZERO))
}

impl UserProgram {
    /// Writes the buffer that has this number among all, which the GPU must have finished with.
    pub fn fill(&mut self, number: u64, packets: &[u32]) -> Result<(), Error> {
        let (mapping, held) = &mut self.buffers[position(number) as usize];
        let len = packets.len();
        if len >= held.len() {
            return Err(Error::JobTooLong);
        }
        let store = |index: usize, word: u32, held: &mut [u32]| {
            if word == held[index] {
                return Ok(());
            }
            held[index] = word;
            mapping.store(4 * index, Le32::new(word))
        };
        store(len, pm4::skip(held.len() - len), held)?;
        // Mostly only the first few words differ.
        let is_same = len > HEAD_WORDS && packets[HEAD_WORDS..] == held[HEAD_WORDS..len];
        let end = if is_same { HEAD_WORDS } else { len };
        let (packets, held) = (&packets[..end], &mut held[..end]);
        // An iterator over both takes the e5500 three times as long.
        #[expect(clippy::needless_range_loop)]
        for index in 0..end {
            store(index, packets[index], held)?;
        }
        Ok(())
    }

    /// Lets the GPU run so many buffers in all.
    pub fn post(&self, count: u64) -> Result<(), Error> {
        self.set(POSTED, position(count))
    }

    /// Says whether a job is to end after the buffer in hand, or else after the next that it gets.
    pub fn set_ending(&self, must_end: bool) -> Result<(), Error> {
        self.set(MUST_END, must_end.into())
    }

    fn set(&self, word: u64, value: u32) -> Result<(), Error> {
        let offset = usize::try_from(word).unwrap_or(usize::MAX);
        Ok(self.words.store(offset, Le32::new(value))?)
    }
}

/// Where in the ring a queue is after so many buffers.
pub fn position(count: u64) -> u32 {
    u32::try_from(count % u64::from(BUFFERS)).unwrap_or(0)
}
