//! Proof that a job of the GPU has reached the card.
//!
//! The GPU reports success even if its reads of a peer failed and its writes were lost. So each job
//! ends by reading a known word of the card. That read cannot pass the job's writes either, whereas
//! the job's end, which is a write to DDR, can.

use pcie::{Le32, Mapping, Size};

use ring::GpuError;

use crate::{Buffer, Command, Gpu, Place};

/// More than can be in flight.
const JOBS: u64 = 1024;

pub struct ReadBack {
    card: Place,
    word: Le32,
    answers: (Buffer, Mapping),
}

fn offset(job: u64) -> usize {
    4 * (job % JOBS) as usize
}

impl ReadBack {
    /// The card holds `word` at `card`. No failed read gives that value.
    pub fn new(gpu: &mut Gpu, card: Place, word: Le32) -> Result<Self, GpuError> {
        Ok(Self {
            card,
            word,
            answers: gpu.allocate_shared(Size(4 * JOBS))?,
        })
    }

    /// The last command of a job.
    #[inline(always)]
    pub fn ask(&self, job: u64) -> Result<Command, GpuError> {
        self.answers.1.store(offset(job), Le32::ZERO)?;
        Ok(Command::Copy {
            from: self.card,
            to: self.answers.0.at(offset(job) as u64),
            len: 4,
        })
    }

    /// Once that job is done.
    pub fn check(&self, job: u64) -> Result<(), GpuError> {
        match self.answers.1.load::<Le32>(offset(job))? == self.word {
            true => Ok(()),
            false => Err(GpuError::CardOutOfReach),
        }
    }
}
