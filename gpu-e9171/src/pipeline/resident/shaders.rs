//! The control shaders, and the page that they work on. `control.cl` has the other side, and the
//! meanings.

use std::time::Duration;

use compute::SEQUENCE_AT;
use compute::gcn::CodeObject;
use pcie::{Le32, Le64, Size};
use ring::handshake::{Arrival, Gap, Progress, mailbox};
use ring::{GpuError, Location, LoopSettings, RingAt, control};
use zerocopy::{Immutable, IntoBytes};

use crate::pipeline::buffers::Buffers;
use crate::pipeline::control::Control;
use crate::pipeline::copier::Copier;
use crate::pipeline::kernel::Loaded;
use crate::{Buffer, Gpu, Place, Step};

/// Built from `control.cl` by `scripts/upkeep/build-shaders`, so that building this needs no clang.
const CODE: &[u8] = include_bytes!("control.hsaco");

/// The rest of the mailbox.
pub const VERDICT: Location = mailbox::at(0);
pub const ENDING: Location = mailbox::at(44);
pub const LAST_LOOKS: [Location; 2] = [mailbox::at(48), mailbox::at(56)];
pub const NOW: Location = mailbox::at(64);
pub const PUBLISHED: Location = mailbox::at(72);
pub const SOURCE_PHASE: Location = mailbox::at(84);
pub const SINK_PHASE: Location = mailbox::at(88);
pub const FIRST_ERRORS: Location = mailbox::at(92);
pub const FIRST_CHECKSUM: Location = mailbox::at(96);
pub const COPIED: Location = mailbox::at(100);
pub const LOOKED: Location = mailbox::at(104);
pub const ALLOWANCE: Location = mailbox::at(112);
pub const DUE: Location = mailbox::at(120);
pub const ROOM_DUE: Location = mailbox::at(128);
pub const INPUT_DUE: Location = mailbox::at(136);
pub const FRAME_DUE: Location = mailbox::at(144);
pub const SAFE_DUE: Location = mailbox::at(152);
pub const COMPUTED: Location = mailbox::at(160);
pub const HEAD_START: Location = mailbox::at(164);
pub const IS_DOUBTED: Location = mailbox::at(168);
pub const MADE_BEFORE: Location = mailbox::at(176);
pub const CHOOSES: Location = mailbox::at(180);
pub const RELEASE_PHASE: Location = mailbox::at(184);
pub const DETOUR: Location = mailbox::at(188);
pub const IS_CONFIRMED: Location = mailbox::at(192);
pub const IS_AHEAD: Location = mailbox::at(196);
pub const IS_FETCHING: Location = mailbox::at(200);
const SETTINGS_AT: u64 = 208;
/// Room for `state`.
const PAGE: Size = Size::kib(12);

pub const RUN: u32 = 0;
pub const DISCARD: u32 = 1;
pub const ASK_AGAIN: u32 = 2;
pub const FETCH_AHEAD: u32 = 2;

const NEVER: u64 = 1 << 60;

/// How many words one work-group sees to, and how many groups there are at most.
const WORDS_PER_GROUP: u32 = 4096;
const MOST_GROUPS: u32 = 64;

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
struct RingSettings {
    frames: Le64,
    records: Le64,
    slots: Le32,
    words: Le32,
    stride_words: Le32,
    phases: Le32,
}

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
struct Settings {
    rings: [RingSettings; 2],
    stats: Le64,
    histogram: Le64,
    skipped: Le64,
    frames: [Le64; 2],
    sequence_argument: Le64,
    reference: Le64,
    completions: Le64,
    descriptors: [Le64; 2],
    wanted: Le64,
    hertz: Le64,
    limits: [Le64; 6],
    arrival: Le32,
    overrun: Le32,
    verifies: Le32,
    reference_frames: Le32,
    backlog: Le32,
    acknowledged: Le32,
    packets: Le32,
    entry_words: Le32,
    entry_bits: [Le32; 3],
    laps: [[Le32; 3]; 2],
    source_origins: [Le32; 2],
    first_taken: Le32,
    sink_records: Le32,
    compares_checksum: Le32,
    gap: [Le32; 2],
    marks: [Le32; 2],
    descriptor_words: [Le32; 2],
    admit_takes: Le32,
    can_fetch_ahead: Le32,
}

/// The steps that run each shader. Some are there only if they are needed.
pub struct Shaders {
    pub page: Buffer,
    /// After so many frames, every sink is as at the start.
    pub sink_phases: usize,
    hertz: u64,
    pub can_fetch_ahead: bool,
    pub works_while_sending: bool,
    pub copier: Copier,
    pub linger: [Step; 3],
    pub begin: [Step; 3],
    pub start_timer: [Step; 3],
    pub give_up: [Step; 3],
    pub choose: Option<[Step; 3]>,
    pub admit: [Step; 3],
    pub doubt: [Step; 3],
    pub take: Option<[Step; 3]>,
    pub compare: Option<[Step; 3]>,
    pub wipe: Option<[Step; 3]>,
    pub digest: Option<[Step; 3]>,
    pub settle: [Step; 3],
    pub drained: [Step; 3],
    pub audit: [Step; 3],
}

/// Of slots or phases, which are few.
fn count(number: usize) -> Le32 {
    u32::try_from(number).unwrap_or(u32::MAX).into()
}

/// Any time can be added to the result, and to that again.
fn ticks(time: Duration, hertz: u64) -> u64 {
    let ticks = time.as_nanos().saturating_mul(hertz.into()) / 1_000_000_000;
    u64::try_from(ticks).map_or(NEVER, |it| it.min(NEVER))
}

fn groups(ring: RingAt) -> u32 {
    let words = ring.frame_bytes / 4;
    words.div_ceil(WORDS_PER_GROUP).min(MOST_GROUPS)
}

/// Whether the one sink's DMA engine takes long enough over a result for the GPU to take the next frame.
/// What that is verified against is not known so early.
fn works_while_sending(run: &LoopSettings) -> bool {
    let input = run.source.input;
    let is_pushed = matches!(&*run.sinks, [sink] if sink.stage.is_some());
    is_pushed && !run.verifies && groups(input) > 1 && run.output.frame_bytes >= input.frame_bytes
}

fn pointer(place: Place) -> Le64 {
    place.address().0.into()
}

impl Settings {
    fn of(
        buffers: &Buffers,
        (kernel, block): (&Loaded, &Control),
        run: &LoopSettings,
        sink_phases: usize,
    ) -> Result<Self, GpuError> {
        let find = |at| buffers.place(at).map(pointer);
        let ring = |ring: RingAt, phases| {
            Ok::<_, GpuError>(RingSettings {
                frames: find(ring.frame(0))?,
                records: Le64::ZERO,
                slots: count(ring.layout.slots()),
                words: (ring.frame_bytes / 4).into(),
                stride_words: u32::try_from(ring.layout.stride().0 / 4)
                    .unwrap_or(0)
                    .into(),
                phases: count(phases),
            })
        };
        let source = &run.source;
        let mut it = Self {
            rings: [
                ring(source.input, source.phases.len())?,
                ring(run.output, sink_phases)?,
            ],
            stats: pointer(block.word(control::STATS)),
            histogram: pointer(block.word(control::HISTOGRAM)),
            skipped: pointer(block.word(control::SKIPPED)),
            frames: [kernel.input, kernel.output].map(|it| pointer(it.at(0))),
            sequence_argument: pointer(kernel.arguments.plus(SEQUENCE_AT)),
            wanted: run.frames.into(),
            overrun: run.overrun.into(),
            verifies: u32::from(run.verifies).into(),
            gap: match source.gap {
                Gap::None => [0, 0],
                Gap::Unwritten(word) => [1, word],
                Gap::Unread => [2, u32::MAX],
            }
            .map(Le32::new),
            marks: <[u32; 2]>::from(source.marks).map(Le32::new),
            admit_takes: u32::from(groups(source.input) == 1).into(),
            can_fetch_ahead: u32::from(works_while_sending(run)).into(),
            source_origins: source.origins.map(Le32::new),
            ..Self::default()
        };
        if let Some((at, frames)) = run.reference {
            (it.reference, it.reference_frames) = (find(at)?, frames.into());
        }
        match source.arrival {
            Arrival::Flags(ring) => {
                (it.rings[0].records, it.backlog) = (find(ring.at)?, count(ring.layout.slots()))
            }
            Arrival::Completions {
                at,
                stride_words,
                per_frame,
                bits,
                laps,
            } => {
                (it.arrival, it.backlog) = (1.into(), it.rings[0].slots);
                (it.completions, it.packets) = (find(at)?, per_frame.into());
                (it.entry_words, it.entry_bits) = (stride_words.into(), bits.map(Le32::new));
                it.laps = laps.map(|it| it.map(Le32::new));
            }
            Arrival::Counter {
                buffers,
                acknowledged,
                descriptors,
                ..
            } => {
                if let Some(ring) = descriptors {
                    it.descriptors = [find(ring.by_buffer)?, find(ring.by_phase)?];
                    it.descriptor_words = [ring.stride_words, ring.words].map(Le32::new);
                    // A short frame is there before the way to its doorbell is found.
                    it.can_fetch_ahead = u32::from(groups(source.input) > 1).into();
                }
                (it.arrival, it.backlog) = (2.into(), buffers.into());
                it.acknowledged = u32::from(acknowledged).into();
            }
        }
        let Some(sink) = run.sinks.first() else {
            return Ok(it);
        };
        it.compares_checksum = u32::from(run.verifies && sink.read_checksum.is_some()).into();
        match sink.progress {
            Progress::Unknown => {}
            Progress::Flags(ring) => {
                (it.rings[1].records, it.sink_records) =
                    (find(ring.at)?, count(ring.layout.slots()))
            }
            Progress::Counter(_, first) => it.first_taken = first.into(),
        }
        Ok(it)
    }
}

impl Shaders {
    pub fn ticks(&self, time: Duration) -> u64 {
        ticks(time, self.hertz)
    }

    /// Writes the settings, and loads the shaders that go by them.
    pub fn load(
        gpu: &mut Gpu,
        buffers: &Buffers,
        (kernel, block): (&Loaded, &Control),
        run: &LoopSettings,
    ) -> Result<Self, GpuError> {
        let sink_phases = run
            .sinks
            .iter()
            .map(|it| it.phases.len())
            .fold(1, num_integer::lcm);
        let mut settings = Settings::of(buffers, (kernel, block), run, sink_phases)?;
        let (hertz, it) = (gpu.clock_hz()?, run.limits);
        let room = it.sink.min(it.deadline);
        let limits = [
            it.silence,
            it.source,
            room,
            it.deadline,
            block.timeout,
            it.safe_frame,
        ];
        settings.hertz = hertz.into();
        settings.limits = limits.map(|it| ticks(it, hertz).into());
        let page = gpu.allocate_zeroed_vram(PAGE)?;
        let copier = Copier::new(gpu, kernel.input_bytes.max(kernel.output_bytes))?;
        gpu.write(page.at(SETTINGS_AT), settings.as_bytes())?;
        // Until its register is read, nothing has been dropped.
        gpu.write(
            page.at(mailbox::DROPPED.offset),
            settings.source_origins[1].as_bytes(),
        )?;

        let (input, wipes) = (
            run.source.input,
            matches!(run.source.gap, Gap::Unwritten(_)),
        );
        let mut phases = run.sinks.iter().flat_map(|it| &it.phases);
        let compares = phases.any(|it| it.send.written.is_some());
        let chooses = run.skips() || matches!(run.source.arrival, Arrival::Counter { .. });
        let mut load = |name, groups| {
            let code = CodeObject::parse_one_of(CODE, Some(name))
                .map_err(|it| GpuError::Driver(it.into()))?;
            let mut arguments = code.argument_block(groups);
            arguments[..8].copy_from_slice(pointer(page.at(0)).as_bytes());
            let block = gpu.allocate_vram(Size(arguments.len() as u64))?.at(0);
            gpu.write(block, &arguments)?;
            Ok::<_, GpuError>(Step::launch(gpu.load(&code)?, block, groups))
        };
        let takes = settings.admit_takes.get() == 0;
        let digests = settings.compares_checksum.get() != 0;
        Ok(Self {
            page,
            sink_phases,
            hertz,
            can_fetch_ahead: settings.can_fetch_ahead.get() != 0,
            works_while_sending: works_while_sending(run),
            copier,
            linger: load("linger", 1)?,
            begin: load("begin", 1)?,
            start_timer: load("start_timer", 1)?,
            give_up: load("give_up", 1)?,
            choose: chooses.then(|| load("choose", 1)).transpose()?,
            admit: load("admit", 1)?,
            doubt: load("doubt", 1)?,
            take: takes.then(|| load("take", groups(input))).transpose()?,
            compare: compares
                .then(|| load("compare", groups(run.output)))
                .transpose()?,
            wipe: wipes.then(|| load("wipe", groups(input))).transpose()?,
            digest: digests
                .then(|| load("digest", groups(run.output)))
                .transpose()?,
            settle: load("settle", 1)?,
            drained: load("drained", 1)?,
            audit: load("audit", 1)?,
        })
    }
}
