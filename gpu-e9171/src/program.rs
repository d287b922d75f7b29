//! Programs for the command processor: steps, laid out as command buffers that jump to each other.

use std::collections::HashMap;

use pcie::{GpuAddr, Size};

use crate::drm::Ib;
use crate::memory::SpaceId;
use crate::pm4::{self, Branch, Compare, Target};
use crate::step::{double_word, encode, word};
use crate::{Buffer, Error, Label, Step, Test, abi};

/// A command buffer starts at a multiple of so many words, and is one long.
const ALIGNMENT: usize = 8;
/// Jumps may lead round in a circle.
const MOST_JUMPS_SAVED: usize = 8;

/// Steps that are ready to run, any number of times. A run ends after the last step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Program {
    buffer: Buffer,
    first: Ib,
}

impl Program {
    pub(crate) fn entry(self, space: SpaceId) -> Result<Ib, Error> {
        self.buffer.at(0).resolve(space, 0).map(|_| self.first)
    }
}

/// Steps in VRAM, and where their labels lie.
pub struct Linked {
    pub buffer: Buffer,
    targets: Vec<Target>,
    labels: HashMap<Label, usize>,
}

impl Linked {
    fn program(&self, first: Target) -> Program {
        let first = Ib {
            address: first.address,
            bytes: 4 * first.words,
            flags: match first.is_privileged {
                true => abi::IB_FLAG_PRIVILEGED,
                false => 0,
            },
        };
        let buffer = self.buffer;
        Program { buffer, first }
    }

    fn target(&self, label: Label) -> Result<Target, Error> {
        let block = self.labels.get(&label).ok_or(Error::BadLabel(label.0))?;
        Ok(self.targets[*block])
    }

    /// All of them.
    pub fn whole(&self) -> Program {
        self.program(self.targets[0])
    }

    /// Those from a label on.
    pub fn from(&self, label: Label) -> Result<Program, Error> {
        Ok(self.program(self.target(label)?))
    }

    /// Where in the buffer the packets of the step after a label begin.
    pub fn offset_of(&self, label: Label) -> Result<u64, Error> {
        Ok(self.target(label)?.address.0 - self.buffer.address.0)
    }
}

#[derive(Clone, Copy, Debug)]
enum Exit {
    End,
    /// No packet: the command buffer runs on into the next block.
    Next,
    Jump(Label),
    JumpIf(Branch, Label),
    /// A branch compares only with a constant. So this copies a word, or two, over the one in the
    /// next block. That block is fetched only by the jump that follows.
    Patch {
        from: GpuAddr,
        is_double: bool,
    },
    /// Copies one over that of a labelled block, and runs on.
    PatchAt(GpuAddr, Label),
}

impl Exit {
    /// `find` gives the block of a label, or else the next, and where its branch has its constant.
    fn words(self, find: impl Fn(Option<Label>) -> (Target, GpuAddr)) -> Vec<u32> {
        match self {
            Self::End => vec![pm4::NOP],
            Self::Next => Vec::new(),
            Self::Jump(to) => pm4::jump(find(Some(to)).0),
            Self::JumpIf(branch, to) => branch.packet(find(Some(to)).0, find(None).0),
            Self::Patch { from, is_double } => {
                let (next, reference) = find(None);
                let copy = pm4::copy_cached(from, reference, is_double);
                [copy, pm4::jump(next)].concat()
            }
            Self::PatchAt(from, of) => pm4::copy_cached(from, find(Some(of)).1, false),
        }
    }
}

/// Straight-line packets. The GPU jumps only from the end of one command buffer to another.
#[derive(Debug)]
struct Block {
    body: Vec<u32>,
    exit: Exit,
    /// In words, with the padding between the two.
    len: usize,
}

impl Block {
    fn new(body: Vec<u32>, exit: Exit) -> Self {
        let len = body.len() + exit.words(|_| (NOWHERE, NOWHERE.address)).len();
        let len = len.next_multiple_of(ALIGNMENT);
        Self { body, exit, len }
    }
}

/// How a step ends its block, and any empty one after that.
fn exits(space: SpaceId, step: Step) -> Result<Vec<Exit>, Error> {
    let on_word = |at, test: Test| Ok::<_, Error>(Branch::on_word(word(space, at)?, test.into()));
    Ok(match step {
        Step::Jump(to) => vec![Exit::Jump(to)],
        Step::JumpIf { at, test, to } | Step::JumpIfCached { at, test, to } => {
            vec![Exit::JumpIf(on_word(at, test)?, to)]
        }
        Step::SetReference { from, of } => vec![Exit::PatchAt(word(space, from)?, of)],
        Step::JumpIfClear { at, mask, to } => {
            let branch = Branch {
                at: double_word(space, at)?,
                mask,
                compare: Compare::Equal,
                reference: 0,
            };
            vec![Exit::JumpIf(branch, to)]
        }
        Step::JumpIfBelow { at, other, to } => {
            let (at, from) = (double_word(space, at)?, double_word(space, other)?);
            let branch = Branch {
                at,
                mask: u64::MAX,
                compare: Compare::Below,
                reference: 0,
            };
            let is_double = true;
            vec![Exit::Patch { from, is_double }, Exit::JumpIf(branch, to)]
        }
        Step::JumpIfOther { at, other, to } => {
            let (from, is_double) = (word(space, other)?, false);
            let branch = on_word(at, Test::NotEqual(0))?;
            vec![Exit::Patch { from, is_double }, Exit::JumpIf(branch, to)]
        }
        _ => Vec::new(),
    })
}

const NOWHERE: Target = Target {
    address: GpuAddr(0),
    words: 0,
    is_privileged: false,
};

/// A program that has no address yet.
#[derive(Debug)]
pub struct Blocks {
    blocks: Vec<Block>,
    labels: HashMap<Label, usize>,
    pub is_privileged: bool,
}

impl Blocks {
    pub fn new(space: SpaceId, steps: &[Step]) -> Result<Self, Error> {
        let (mut blocks, mut labels) = (Vec::new(), HashMap::new());
        let mut body = Vec::new();
        for &step in steps {
            encode(space, step, &mut body)?;
            let exits = match step {
                Step::Label(_) if !body.is_empty() => vec![Exit::Next],
                _ => exits(space, step)?,
            };
            for exit in exits {
                blocks.push(Block::new(std::mem::take(&mut body), exit));
            }
            if let Step::Label(label) = step
                && labels.insert(label, blocks.len()).is_some()
            {
                return Err(Error::BadLabel(label.0));
            }
        }
        blocks.push(Block::new(body, Exit::End));
        for block in &blocks {
            let branches = |&it: &usize| matches!(blocks[it].exit, Exit::JumpIf(..));
            match block.exit {
                Exit::Jump(to) | Exit::JumpIf(.., to) if !labels.contains_key(&to) => {
                    return Err(Error::BadLabel(to.0));
                }
                Exit::PatchAt(_, of) if !labels.get(&of).is_some_and(branches) => {
                    return Err(Error::BadLabel(of.0));
                }
                _ => {}
            }
        }
        Ok(Self {
            blocks,
            labels,
            is_privileged: steps.iter().any(Step::is_privileged),
        })
    }

    pub fn size(&self) -> Size {
        Size(self.blocks.iter().map(|block| 4 * block.len as u64).sum())
    }

    /// Where a jump to a block leads in the end, since some do nothing but jump on.
    fn destination(&self, block: usize) -> usize {
        let onward = |&it: &usize| match self.blocks.get(it)? {
            Block {
                body,
                exit: Exit::Jump(to),
                ..
            } if body.is_empty() => Some(self.labels[to]),
            _ => None,
        };
        let way = std::iter::successors(Some(block), onward).take(MOST_JUMPS_SAVED);
        way.last().unwrap_or(block)
    }

    /// The program, and the bytes that `buffer` must hold for it.
    pub fn link(self, buffer: Buffer) -> Result<(Linked, Vec<u8>), Error> {
        let (mut targets, mut offset, mut end) = (Vec::new(), self.size().0, 0);
        for block in self.blocks.iter().rev() {
            if !matches!(block.exit, Exit::Next | Exit::PatchAt(..)) {
                end = offset;
            }
            offset -= 4 * block.len as u64;
            let words = u32::try_from((end - offset) / 4).ok();
            let words = words.filter(|&words| words <= pm4::MAX_WORDS);
            targets.push(Target {
                address: buffer.at(offset).address(),
                words: words.ok_or(Error::ProgramTooLong)?,
                is_privileged: self.is_privileged,
            });
        }
        targets.reverse();
        let find = |block| {
            let block = self.destination(block);
            let target = *targets.get(block).unwrap_or(&NOWHERE);
            let from_end = match self.blocks.get(block).map(|it| it.exit) {
                Some(Exit::JumpIf(branch, _)) => branch.reference_from_end(),
                _ => 0,
            };
            let end = target.address.0 + 4 * u64::from(target.words);
            (target, GpuAddr(end - from_end))
        };
        let mut words = Vec::with_capacity(self.blocks.iter().map(|it| it.len).sum());
        for (index, block) in self.blocks.iter().enumerate() {
            let exit = (block.exit).words(|it| find(it.map_or(index + 1, |it| self.labels[&it])));
            let exit_at = words.len() + block.len - exit.len();
            words.extend(block.body.iter().map(|it| it.to_le_bytes()));
            words.resize(exit_at, pm4::NOP.to_le_bytes());
            words.extend(exit.iter().map(|it| it.to_le_bytes()));
        }
        let linked = Linked {
            buffer,
            targets,
            labels: self.labels,
        };
        Ok((linked, words.into_flattened()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::drm::Handle;

    fn buffer(space: SpaceId) -> Buffer {
        Buffer {
            space,
            handle: Handle(1),
            address: GpuAddr(0x20_0000),
            size: Size(64),
        }
    }

    #[test]
    fn a_label_costs_no_jump_and_nor_does_a_jump_to_one() {
        let (space, [first, second, circle]) = (SpaceId::unique(), [1, 2, 3].map(Label));
        let at = buffer(space).at(0);
        let write = Step::Write { at, value: 0 };
        let steps = [
            write,
            Step::Label(first),
            write,
            Step::Jump(second),
            Step::Label(second),
            Step::Jump(first),
            Step::Label(circle),
            Step::Jump(circle),
        ];
        let blocks = Blocks::new(space, &steps).unwrap();
        let (linked, bytes) = blocks.link(buffer(space)).unwrap();
        let (whole, first) = (linked.targets[0], linked.target(first).unwrap());
        let end = |it: Target| it.address.0 - at.address().0 + 4 * u64::from(it.words);
        assert!(whole.words > first.words && end(whole) == end(first));
        let jump = Vec::from_iter(pm4::jump(first).into_iter().flat_map(u32::to_le_bytes));
        assert!(bytes[..usize::try_from(end(whole)).unwrap()].ends_with(&jump));
    }

    #[test]
    fn bad_steps_are_refused() {
        let space = SpaceId::unique();
        let at = |offset| buffer(space).at(offset);
        let copy = |from, to, len| Step::Copy {
            from: at(from),
            to: at(to),
            len,
        };
        let fill = |offset, len| Step::Fill {
            at: at(offset),
            byte: 0,
            len,
        };
        let jump_if = |at| Step::JumpIf {
            at,
            test: Test::Equal(0),
            to: Label(1),
        };
        let refusal = |step| Blocks::new(space, &[Step::Label(Label(1)), step]).unwrap_err();

        let (from, of) = (at(0), Label(1));
        for step in [
            Step::Label(Label(1)),
            Step::Jump(Label(2)),
            Step::SetReference { from, of },
        ] {
            assert!(matches!(refusal(step), Error::BadLabel(_)));
        }
        for step in [
            Step::Timestamp { at: at(4) },
            jump_if(at(2)),
            fill(0, 6),
            fill(1, 4),
        ] {
            assert!(matches!(refusal(step), Error::Misaligned { .. }));
        }
        for step in [
            Step::Write {
                at: at(64),
                value: 0,
            },
            jump_if(at(64)),
            copy(0, 40, 28),
        ] {
            assert!(matches!(refusal(step), Error::OutOfBounds { .. }));
        }
        assert!(matches!(refusal(copy(0, 4, 8)), Error::Overlap));
        assert!(matches!(
            refusal(jump_if(buffer(SpaceId::unique()).at(0))),
            Error::Foreign
        ));
    }
}
