//! An AXI stream between the DMA core and the design. It stores nothing: a sender waits for its receiver.

use std::cell::RefCell;

use crate::sim::Signal;

/// A packet, or a part of one.
#[derive(Clone, Default)]
pub struct Burst {
    pub queue: u32,
    pub data: Vec<u8>,
    /// `tlast`.
    pub ends_packet: bool,
    /// `tuser_err`.
    pub has_error: bool,
    /// The first word of a QDMA's descriptor.
    pub metadata: u32,
}

#[derive(Default)]
pub struct AxiStream {
    /// A burst whose data is all gone stays until its sender has seen that.
    offered: RefCell<Option<Burst>>,
    changed: Signal,
}

impl AxiStream {
    /// Waits until all of it has been taken.
    pub async fn send(&self, burst: Burst) {
        /// An offer ends with whoever made it.
        struct Offer<'a>(&'a AxiStream);
        impl Drop for Offer<'_> {
            fn drop(&mut self) {
                self.0.offered.take();
                self.0.changed.notify();
            }
        }
        self.changed.until(|| self.offered.borrow().is_none()).await;
        self.offered.replace(Some(burst));
        let _offer = Offer(self);
        self.changed.notify();
        let is_taken = || self.offered.borrow().iter().all(|it| it.data.is_empty());
        self.changed.until(is_taken).await;
    }

    /// Takes up to `most` bytes, from the given queue or else from any.
    pub async fn receive(&self, queue: Option<u32>, most: usize) -> Burst {
        let take = || {
            let mut offered = self.offered.borrow_mut();
            let is_wanted = |it: &&mut Burst| queue.is_none_or(|queue| it.queue == queue);
            let offered = offered.as_mut().filter(is_wanted)?;
            let len = offered.data.len().min(most);
            (len > 0).then(|| Burst {
                data: offered.data.drain(..len).collect(),
                ends_packet: offered.ends_packet && offered.data.is_empty(),
                ..*offered
            })
        };
        let burst = self.changed.wait_for(take).await;
        self.changed.notify();
        burst
    }
}
