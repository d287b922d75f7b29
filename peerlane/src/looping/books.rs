//! The page that the steward's kernels work on. `steward.cl` has the other side, and the meanings.

use std::mem::offset_of;

use gpu_e9171::{Buffer, CodeObject, Embedded, Gpu, Place, Step};
use pcie::{Le32, Le64, Size};
use zerocopy::{Immutable, IntoBytes};

use super::{Error, Fault, steward_code as code};

pub const RUN: u32 = 0;
pub const DISCARD: u32 = 1;
pub const ASK_AGAIN: u32 = 2;
pub const NOTHING_WRONG: u32 = u32::MAX;

/// How many words one work-group sees to, and how many groups there are at most.
const WORDS_PER_GROUP: u64 = 4096;
const MOST_GROUPS: u32 = 64;

#[derive(Clone, Copy)]
pub enum SourceKind {
    Card = 0,
    Packets = 1,
    Memory = 2,
}

#[repr(C)]
#[derive(Clone, Copy, Default, IntoBytes, Immutable)]
pub struct RingSettings {
    pub frames: Le64,
    pub records: Le64,
    pub slots: Le32,
    pub words: Le32,
    pub stride_words: Le32,
    pub turns: Le32,
}

#[repr(C)]
#[derive(Clone, Copy, Default, IntoBytes, Immutable)]
pub struct Settings {
    pub input: RingSettings,
    pub output: RingSettings,
    pub tally: Le64,
    pub histogram: Le64,
    pub input_argument: Le64,
    pub output_argument: Le64,
    pub sequence_argument: Le64,
    pub reference: Le64,
    pub completions: Le64,
    pub wanted: Le64,
    pub hertz: Le64,
    pub source: Le32,
    pub overrun: Le32,
    pub verifies: Le32,
    pub reference_frames: Le32,
    pub backlog: Le32,
    pub acknowledged: Le32,
    pub packets: Le32,
    pub packet_bytes: Le32,
    pub first_made: Le32,
    pub first_dropped: Le32,
    pub first_taken: Le32,
    pub compares_checksum: Le32,
}

macro_rules! mail {
    ($($field:ident: $word:ty,)*) => {
        #[repr(C, align(8))]
        struct MailLayout { $($field: $word,)* }

        /// The words that the command processor shares with the steward.
        #[derive(Clone, Copy)]
        pub struct Mail { $(pub $field: Place,)* }

        impl Mail {
            fn in_page(page: Buffer) -> Self {
                Self { $($field: page.at(offset_of!(MailLayout, $field) as u64),)* }
            }
        }
    };
}

mail! {
    started: Le64, arrived: Le64, now: Le64, published: Le64,
    verdict: Le32, output_bytes: Le32, sequence: Le64,
    ending: Le32, wrong: Le32, source_turn: Le32, sink_turn: Le32,
    made: Le32, dropped: Le32, fetched: Le32, stored: Le32,
    taken: Le32, errors: Le32, checksum: Le32, first_errors: Le32, first_checksum: Le32,
    fault_status: Le32,
}

/// Zeroed, but for the settings.
pub struct Books {
    page: Buffer,
    pub mail: Mail,
}

/// The steps that run each of the steward's kernels.
pub struct Steward {
    pub admit: [Step; 3],
    pub compare: [Step; 3],
    pub wipe: [Step; 3],
    pub digest: [Step; 3],
    pub settle: [Step; 3],
    pub drained: [Step; 3],
    pub audit: [Step; 3],
}

impl Books {
    pub fn new(gpu: &mut Gpu) -> Result<Self, Error> {
        let page = gpu.allocate_zeroed_vram(Size::kib(4))?;
        let mail = Mail::in_page(page);
        Ok(Self { page, mail })
    }

    /// Writes the settings, and loads the kernels that go by them.
    pub fn open(&self, gpu: &mut Gpu, settings: &Settings) -> Result<Steward, Error> {
        let behind_mail = self.page.at(size_of::<MailLayout>() as u64);
        gpu.write(behind_mail, settings.as_bytes())?;
        // Until its register is read, nothing has been dropped.
        gpu.write(self.mail.dropped, settings.first_dropped.as_bytes())?;

        let [input, output] = [settings.input, settings.output].map(|ring| {
            let groups = u64::from(ring.words.get()).div_ceil(WORDS_PER_GROUP);
            u32::try_from(groups).map_or(MOST_GROUPS, |it| it.min(MOST_GROUPS))
        });
        let mut load = |kernel: &Embedded, groups| {
            let code = CodeObject::embedded(kernel).map_err(Fault::Steward)?;
            let mut arguments = code.argument_block(groups);
            arguments[..8].copy_from_slice(&self.page.address().0.to_le_bytes());
            let block = gpu.allocate_vram(Size(arguments.len() as u64))?.at(0);
            gpu.write(block, &arguments)?;
            Ok::<_, Error>(Step::kernel(gpu.load(&code)?, block, groups))
        };
        Ok(Steward {
            admit: load(&code::ADMIT, 1)?,
            compare: load(&code::COMPARE, input)?,
            wipe: load(&code::WIPE, input)?,
            digest: load(&code::DIGEST, output)?,
            settle: load(&code::SETTLE, 1)?,
            drained: load(&code::DRAINED, 1)?,
            audit: load(&code::AUDIT, 1)?,
        })
    }
}

/// A pointer for the steward.
pub fn pointer(place: Place) -> Le64 {
    place.address().0.into()
}
