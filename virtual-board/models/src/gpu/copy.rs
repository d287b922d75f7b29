//! Copying, by SDMA or by the command processor.

use super::Gpu;
use super::vm::{Right, Run};
use crate::rule::Checked;
use crate::sim::Nanos;
use crate::{bit, pieces};

/// An engine reads a piece, and then writes it.
#[derive(Clone, Copy)]
pub struct Copier {
    /// The bytes in a piece.
    pub buffer: u64,
    /// What each takes besides.
    pub pause: Nanos,
}

impl Gpu {
    /// Like a copy, but with nothing to read.
    pub(super) async fn fill(
        &self,
        vmid: u32,
        word: u32,
        to: u64,
        len: usize,
        copier: Copier,
    ) -> Checked {
        for (to, part) in pieces(to, len, copier.buffer) {
            self.sim().sleep(copier.pause).await;
            self.write_words(vmid, to, &vec![word; part.len() / 4])
                .await?;
        }
        Ok(())
    }

    pub(super) async fn copy(
        &self,
        vmid: u32,
        [from, to]: [u64; 2],
        len: usize,
        copier: Copier,
    ) -> Checked {
        if vmid != 0 && self.options.gpu_hang == Some(self.user_copies.add(1)) {
            std::future::pending::<()>().await;
        }
        let in_vram = |runs: &[Run]| {
            runs.iter()
                .filter(|run| run.in_vram && vmid != 0)
                .map(|run| run.len)
                .sum()
        };
        for (from, part) in pieces(from, len, copier.buffer) {
            if copier.pause > 0 {
                self.sim().sleep(copier.pause).await;
            }
            let to = to.wrapping_add(part.start as u64);
            let mut source = self.runs(vmid, from, part.len(), false)?;
            let mut target = self.runs(vmid, to, part.len(), true)?;
            if let Some(nanoseconds) = self.bad_page_strikes(vmid, len) {
                match bit(nanoseconds, 0) {
                    false => self.spoil(vmid, from, Right::Read, &mut source)?,
                    true => self.spoil(vmid, to, Right::Write, &mut target)?,
                }
            }
            self.write_runs(&target, &self.read_runs(&source).await?)
                .await?;
            self.vram_read.add(in_vram(&source));
            self.vram_written.add(in_vram(&target));
        }
        Ok(())
    }
}
