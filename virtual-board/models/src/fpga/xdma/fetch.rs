//! Following a list of descriptors, block by block and as far as the credits go.

use super::channel::{BAD_MAGIC, Channel, Descriptor, FETCH_POISONED, FETCH_REFUSED};
use crate::faults::Fault;
use crate::fpga::{DESCRIPTOR_CACHE, Fpga};
use crate::rule::{Checked, require};
use crate::{bits, join, words};

const MAGIC: u32 = 0xad4b;
const SIZE: u64 = 32;

fn parse(bytes: &[u8]) -> Result<Descriptor, u32> {
    let words = words(bytes);
    if words[0] >> 16 != MAGIC {
        return Err(BAD_MAGIC);
    }
    Ok(Descriptor {
        control: words[0],
        len: bits(words[1], 27, 0) as usize,
        source: join(words[2], words[3]),
        destination: join(words[4], words[5]),
        next: join(words[6], words[7]),
    })
}

impl Fpga {
    /// Inside a block the engine ignores the links, which Linux's driver leaves empty.
    pub(super) async fn follow_list(
        &self,
        channel: &Channel,
        first: u64,
        adjacent: u32,
    ) -> Checked {
        let (mut address, mut block) = (first, adjacent + 1);
        loop {
            let allowed = self.changed.wait_for(|| self.may_fetch(channel)).await;
            require!(
                address % SIZE == 0 && address % 4096 + u64::from(block) * SIZE <= 4096,
                "XDMA descriptor",
                "{channel} has a block of {block} at bus address {address:#x}, which is misaligned or crosses 4 KiB"
            );
            let at_once = block.min(DESCRIPTOR_CACHE as u32);
            let count = at_once.min(allowed);
            let Some(last) = self.fetch_descriptors(channel, address, count).await? else {
                return Ok(());
            };
            address += u64::from(count) * SIZE;
            block -= count;
            // No source says whether the engine then counts on or follows the link, so both must work.
            require!(
                count == at_once || last.next == address,
                "XDMA descriptor",
                "{channel} ran out of credits inside a block, at a descriptor that links to {:#x} and not to its neighbour",
                last.next
            );
            if block == 0 || count < at_once {
                (address, block) = (last.next, bits(last.control, 13, 8) + 1);
            }
        }
    }

    /// How many descriptors, if any.
    fn may_fetch(&self, channel: &Channel) -> Option<u32> {
        let state = channel.state.borrow();
        let allowed = if self.xdma.counts_credits(channel) {
            state.credits
        } else {
            u32::MAX
        };
        (state.runs() && state.cache.len() <= DESCRIPTOR_CACHE && allowed > 0).then_some(allowed)
    }

    /// Gives the last of them, if the list goes on after it.
    async fn fetch_descriptors(
        &self,
        channel: &Channel,
        address: u64,
        count: u32,
    ) -> Checked<Option<Descriptor>> {
        {
            let mut state = channel.state.borrow_mut();
            state.credits = state.credits.saturating_sub(count);
            state.begun += 1;
        }
        let len = count as usize * SIZE as usize;
        let fetched = self.dma.try_read(address, len).await?;
        let mut entries = match (self.dma.fabric.strikes(Fault::DescriptorError), fetched) {
            (Some(_), _) => vec![Err(FETCH_POISONED)],
            (None, None) => vec![Err(FETCH_REFUSED)],
            (None, Some(bytes)) => bytes.chunks(SIZE as usize).map(parse).collect(),
        };
        let goes_on = |entry: &Result<Descriptor, u32>| entry.ok().filter(|it| !it.is_last());
        entries.truncate(entries.iter().map_while(goes_on).count() + 1);
        let last = entries.last().and_then(goes_on);
        if channel.state.borrow().runs() {
            channel.state.borrow_mut().cache.extend(entries);
        }
        self.finish_step(channel)?;
        Ok(last)
    }
}
