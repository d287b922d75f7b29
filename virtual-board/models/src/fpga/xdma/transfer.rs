//! The data movers, one for each direction.

use std::pin::pin;

use futures::future::{Either, select};
use futures::{StreamExt, TryStreamExt, stream};

use super::channel::{BAD_LENGTH, Channel, Descriptor, NO_RESULTS, READ_FAILED, READ_REFUSED, RUN};
use crate::fpga::axi_stream::{AxiStream, Burst};
use crate::fpga::{Fpga, READ_AHEAD, Way};
use crate::rule::{Checked, require};
use crate::{bit, bytes, pieces};

const RESULT_MAGIC: u32 = 0x52b4;
/// Bytes of the data path.
const WIDTH: usize = 16;

impl Fpga {
    pub(super) async fn move_data(&self, channel: &Channel) -> Checked {
        if channel.way == Way::ToCard {
            return self.move_to_card(channel).await;
        }
        loop {
            let descriptor = match self.take_descriptor(channel).await? {
                Ok(descriptor) => descriptor,
                Err(error) => return self.fail_channel(channel, error).await,
            };
            match &channel.stream {
                Some(stream) => self.fill_buffer(channel, stream, descriptor).await?,
                None => self.copy_to_host(channel, descriptor).await?,
            }
        }
    }

    async fn take_descriptor(&self, channel: &Channel) -> Checked<Result<Descriptor, u32>> {
        let oldest = || channel.state.borrow_mut().cache.pop_front();
        let entry = self.changed.wait_for(oldest).await;
        channel.state.borrow_mut().begun += 1;
        self.changed.notify();
        require!(
            !entry.is_ok_and(|it| it.len == 0),
            "XDMA descriptor",
            "{channel} has one of no bytes"
        );
        Ok(entry)
    }

    /// Clearing the run bit ends a wait for the design, as the vendor's driver expects after a timeout.
    async fn unless_stopped<T>(
        &self,
        channel: &Channel,
        wait: impl Future<Output = T>,
    ) -> Checked<Option<T>> {
        let stopped = self
            .changed
            .until(|| channel.state.borrow().control & RUN == 0);
        if let Either::Right((result, _)) = select(pin!(stopped), pin!(wait)).await {
            return Ok(Some(result));
        }
        self.finish_step(channel).map(|()| None)
    }

    async fn copy_to_host(&self, channel: &Channel, descriptor: Descriptor) -> Checked {
        if self.injected_error().await {
            return self.fail_channel(channel, READ_FAILED).await;
        }
        self.memory.check(descriptor.source, descriptor.len)?;
        for (bus, part) in pieces(descriptor.destination, descriptor.len, 4096) {
            let card = descriptor.source + part.start as u64;
            self.write_to_host(bus, &self.memory.read(card, part.len())?)
                .await?;
        }
        self.complete(channel, descriptor)
    }

    /// The source field says where the result goes.
    async fn fill_buffer(
        &self,
        channel: &Channel,
        stream: &AxiStream,
        descriptor: Descriptor,
    ) -> Checked {
        if !descriptor.len.is_multiple_of(64) {
            require!(
                channel.state.borrow().control & BAD_LENGTH != 0,
                "XDMA descriptor",
                "{channel} has a buffer of {} bytes, which is no multiple of 64",
                descriptor.len
            );
            return self.fail_channel(channel, BAD_LENGTH).await;
        }
        let (mut filled, mut ends_packet) = (0, false);
        while filled < descriptor.len && !ends_packet {
            let burst = stream.receive(None, descriptor.len - filled);
            let Some(burst) = self.unless_stopped(channel, burst).await? else {
                return Ok(());
            };
            if filled == 0 && self.injected_error().await {
                return self.fail_channel(channel, READ_FAILED).await;
            }
            self.write_to_host(descriptor.destination + filled as u64, &burst.data)
                .await?;
            (filled, ends_packet) = (filled + burst.data.len(), burst.ends_packet);
        }
        if channel.state.borrow().control & NO_RESULTS == 0 {
            require!(
                descriptor.source.is_multiple_of(4),
                "XDMA write-back",
                "{channel} is to write a result at bus address {:#x}",
                descriptor.source
            );
            let result = [RESULT_MAGIC << 16 | u32::from(ends_packet), filled as u32];
            self.dma.post(descriptor.source, &bytes(&result))?;
        }
        self.complete(channel, descriptor)
    }

    async fn move_to_card(&self, channel: &Channel) -> Checked {
        let read = async |entry: Checked<Result<Descriptor, u32>>| {
            let descriptor = match entry? {
                Ok(descriptor) => descriptor,
                Err(error) => return Ok(Err(error)),
            };
            let data = self.dma.try_read(descriptor.source, descriptor.len).await?;
            Ok(data.map(|data| (descriptor, data)).ok_or(READ_REFUSED))
        };
        let land = async |read: Result<(Descriptor, Vec<u8>), u32>| {
            let (descriptor, data) = match (read, self.injected_error().await) {
                (Ok(read), false) => read,
                (Ok(_), true) => return self.fail_channel(channel, READ_FAILED).await,
                (Err(error), _) => return self.fail_channel(channel, error).await,
            };
            let Some(stream) = &channel.stream else {
                self.write_for_host(descriptor.destination, &data)?;
                return self.complete(channel, descriptor);
            };
            // No driver of the vendor's or of Linux asks for this check.
            let is_checked = channel.state.borrow().control & BAD_LENGTH != 0;
            if is_checked && !data.len().is_multiple_of(WIDTH) {
                return self.fail_channel(channel, BAD_LENGTH).await;
            }
            let sent = stream.send(Burst {
                queue: channel.number,
                data,
                ends_packet: bit(descriptor.control, 4),
                ..Burst::default()
            });
            let sent = self.unless_stopped(channel, sent).await?;
            sent.map_or(Ok(()), |()| self.complete(channel, descriptor))
        };
        let descriptors = stream::repeat(()).then(|()| self.take_descriptor(channel));
        let reads = descriptors.map(&read).buffered(READ_AHEAD);
        reads.try_for_each(&land).await
    }
}
