//! Queue contexts: the indirect window through which queues are made and unmade.

use std::rc::Rc;

use super::Variant;
use super::queue::Queue;
use super::registers::{CONTEXT_DATA, CONTEXT_MASK, QUEUES};
use crate::fpga::{Fpga, Way};
use crate::rule::{Checked, require};
use crate::{bit, bits};

// Selectors. The first three come in pairs: card to host, then host to card.
const SOFTWARE: u32 = 0;
const HARDWARE: u32 = 2;
const CREDIT: u32 = 4;
pub const COMPLETION: u32 = 6;
pub const PREFETCH: u32 = 7;
pub const INTERRUPT_RING: u32 = 8;
const HOST_PROFILE: u32 = 10;
const FUNCTION_MAP: u32 = 12;

const CLEAR: u32 = 0;
const WRITE: u32 = 1;
const READ: u32 = 2;

impl Fpga {
    pub(super) fn context(&self, selector: u32, index: u32) -> [u32; 8] {
        self.qdma
            .contexts
            .borrow()
            .get(&(selector, index))
            .copied()
            .unwrap_or_default()
    }

    pub(super) fn set_context(&self, selector: u32, index: u32, words: [u32; 8]) {
        self.qdma
            .contexts
            .borrow_mut()
            .insert((selector, index), words);
    }

    /// The hardware context keeps the consumer index, even once the queue is gone.
    pub(super) fn record_progress(&self, queue: &Queue) {
        let pending = u32::from(queue.outstanding() > 0);
        self.set_context(
            HARDWARE + queue.way as u32,
            queue.number,
            [queue.done.get(), pending << 8, 0, 0, 0, 0, 0, 0],
        );
    }

    /// The absolute numbers of the function's queues.
    pub(super) fn function_queues(&self) -> std::ops::Range<u32> {
        let [first, count, ..] = self.context(FUNCTION_MAP, 0);
        let wider = u32::from(self.options.qdma == Variant::Cpm5);
        let first = bits(first, 10 + wider, 0);
        first..first + bits(count, 11 + wider, 0)
    }

    pub(super) fn context_command(
        self: &Rc<Self>,
        operation: u32,
        selector: u32,
        index: u32,
    ) -> Checked {
        require!(
            selector <= FUNCTION_MAP && selector != 9 && index < QUEUES,
            "QDMA context",
            "there is no context {selector} for index {index}"
        );
        let window = |base: u64, word: usize| base + 4 * word as u64;
        let mut words = self.context(selector, index);
        match operation {
            READ => {
                (0..8).for_each(|word| self.qdma.set(window(CONTEXT_DATA, word), words[word]));
                return Ok(());
            }
            CLEAR => words = [0; 8],
            WRITE => {
                self.check_write(selector, index)?;
                for (word, value) in words.iter_mut().enumerate() {
                    let mask = self.qdma.get(window(CONTEXT_MASK, word));
                    *value = *value & !mask | self.qdma.get(window(CONTEXT_DATA, word)) & mask;
                }
                self.check_fields(selector, words)?;
            }
            // Invalidating drops only the enable bit.
            _ => match selector {
                SOFTWARE..HARDWARE => words[1] &= !1,
                COMPLETION => words[3] &= !(1 << 28),
                INTERRUPT_RING => words[0] &= !1,
                PREFETCH => words[1] &= !(1 << 13),
                _ => {}
            },
        }
        self.set_context(selector, index, words);
        if selector < HARDWARE {
            self.replace_queue(
                if selector == SOFTWARE {
                    Way::ToHost
                } else {
                    Way::ToCard
                },
                index,
                words,
            )?;
        }
        Ok(())
    }

    fn check_write(&self, selector: u32, index: u32) -> Checked {
        require!(
            !(HARDWARE..CREDIT + 2).contains(&selector),
            "QDMA context",
            "context {selector} belongs to the hardware, but was written"
        );
        require!(
            selector > PREFETCH || self.function_queues().contains(&index),
            "QDMA context",
            "queue {index} is outside the function map"
        );
        Ok(())
    }

    /// A 3.x has shorter contexts, and no host profile.
    fn check_fields(&self, selector: u32, words: [u32; 8]) -> Checked {
        let present = match selector {
            SOFTWARE..HARDWARE => [0x1ff_ffff, 0xffff_f0ff, !0, !0, 0xfff, 0, 0, 0],
            COMPLETION => [0xfffe_1fff, !0x3f, !0, !0, 0xffff, 0, 0, 0],
            _ => [!0; 8],
        };
        let fits = words
            .iter()
            .zip(present)
            .all(|(word, mask)| word & !mask == 0);
        require!(
            self.options.qdma.is_enhanced() || (fits && selector != HOST_PROFILE),
            "QDMA context",
            "a 3.x has no context {selector} with {words:08x?}"
        );
        Ok(())
    }

    fn replace_queue(self: &Rc<Self>, way: Way, number: u32, context: [u32; 8]) -> Checked {
        if let Some(old) = self.qdma.queues.borrow_mut().remove(&(way, number)) {
            self.check_drained(&old)?;
            old.halt();
        }
        if bit(context[1], 0) {
            let stale = self.context(HARDWARE + way as u32, number)[0];
            require!(
                stale == 0,
                "QDMA context",
                "queue {number} was enabled with index {stale} left in its hardware context"
            );
            let queue = Queue::new(way, number, context, &self.qdma, self.options.qdma)?;
            self.qdma
                .queues
                .borrow_mut()
                .insert((way, number), Rc::new(queue));
        }
        Ok(())
    }
}
