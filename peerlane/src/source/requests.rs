//! Asking an ST source for its frames, if it sends none by itself.

use crate::devices::Controls;
use crate::error::Error;
use crate::route::Feed;

/// Fewer than a ring holds, since a loopback need not wait for a buffer.
const MOST_LOOPED_PACKETS: u64 = 1000;

pub struct Requests {
    /// Without it, `each_frame` asks.
    feed: Option<Feed>,
    length: u64,
    made: u64,
    most_open: u64,
}

impl Requests {
    pub fn new(feed: Option<Feed>, length: u32, packet_size: u32) -> Self {
        let packets = u64::from(length.div_ceil(packet_size));
        Self {
            most_open: feed
                .as_ref()
                .map_or(1, |_| (MOST_LOOPED_PACKETS / packets).max(1)),
            feed,
            length: length.into(),
            made: 0,
        }
    }

    /// So many frames have `arrived`, and the card has been given room for the first `posted`.
    pub fn make(&mut self, controls: &Controls, [arrived, posted]: [u64; 2]) -> Result<(), Error> {
        while self.made < posted.min(arrived + self.most_open) {
            self.made += 1;
            let Some(feed) = &mut self.feed else {
                return controls.request_frame();
            };
            for start in (0..self.length.div_ceil(feed.period)).map(|it| it * feed.period) {
                feed.queue
                    .stage(feed.pattern, feed.period.min(self.length - start))?;
            }
        }
        self.feed
            .iter_mut()
            .try_for_each(|it| it.queue.poll().map(drop))?;
        Ok(())
    }

    /// How many have been asked for and have not `arrived`.
    pub fn open(&self, arrived: u64) -> u64 {
        self.made.saturating_sub(arrived)
    }
}
