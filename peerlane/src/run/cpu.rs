//! A run that the CPU drives, by passing slots from device to device. It knows nothing of the route.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use pcie::Region;
use ring::control::Block;
use ring::{Delivery, GpuError, Job, Ring, Slot, prefetch_parts};

use super::backoff::{Backoff, Load};
use super::driver::{Activity, Driver};
use super::parameters::Parameters;
use super::plan::Plan;
use super::safety::Safety;
use super::stages::{Rings, Stages};
use crate::devices::{BusErrors, Setup};
use crate::error::Error;
use crate::report::Counts;
use crate::route::{Ceiling, Path};
use crate::spec::per_slot;
use crate::verify::{BYTES_PER_POLL, Verifier};

/// While the CPU deals with a whole ring of small frames at once, the source runs out of slots.
const FRAMES_PER_POLL: u64 = 256;
/// At most, while the CPU spins.
const LOOKS_PER_POLL: u32 = 16;
/// The most that a frame waits for others, to share a reading of the bus's status with them.
const LOOKS_PER_CHECK: u32 = 48;
/// A source with no more frames than this under way runs dry while the CPU passes on more in one look.
const FEW_FRAMES: usize = 4;
/// With fewer in one poll, the helpers would mostly wait for each other.
const PIECES_PER_HELPER: usize = 8;

pub struct Scheduler {
    stages: Stages,
    inbound: Ring,
    /// Absent when frames stay in VRAM.
    outbound: Option<Ring>,
    verifier: Option<Verifier>,
    parameters: Option<Parameters>,
    /// Full inbound slots that wait for an outbound one.
    arrived: VecDeque<Slot>,
    /// Where both rings have the same frames: the inbound slots of those that have yet to leave.
    lent: Option<VecDeque<Slot>>,
    /// Full outbound slots that wait to be verified, and how many of them one poll takes.
    returned: VecDeque<Slot>,
    reads_per_poll: u64,
    /// How many frames to take from the source. Stopping early lowers it to `received`.
    wanted: u64,
    /// Without spare slots, some sources would count drops that come after our last frame.
    offers_spares: bool,
    offered: u64,
    received: u64,
    /// How many of those that have arrived last the bus's status has yet to be read behind, for how
    /// many looks, and how many may wait for that.
    unchecked: usize,
    looks_unchecked: u32,
    frames_per_check: usize,
    /// Whether frames that could go on have been left for the next look.
    has_put_off: bool,
    frames: u64,
    in_gpu: usize,
    in_sinks: usize,
    /// A fault of the kernel or of the input, held back until the good frames before it have left.
    fault: Option<Error>,
    /// Absent without an FPGA.
    safety: Option<Safety>,
    bus_errors: Arc<BusErrors>,
    /// Whether the GPU reads the source and writes the sink, or a card writes and reads the GPU.
    is_pulled: bool,
    /// Whether a program waits for each frame.
    lends: bool,
    backoff: Backoff,
}

impl Scheduler {
    pub fn open(
        plan: &Plan,
        setup: Setup,
        path: &dyn Path,
        ceiling: Option<Ceiling>,
    ) -> Result<Self, Error> {
        let (spec, slots) = (setup.spec, setup.layout.slots());
        let fpga = (setup.owner.fpga())
            .map(|it| (Block(it.control.mapping().clone()), it.bus_errors.clone()));
        let (stages, rings) = Stages::open(plan, setup, path)?;
        let mut verifier = plan.verifier.clone();
        if let Some((verifier, memory)) = verifier.as_mut().zip(rings.outbound_memory.clone()) {
            verifier.share_with(&spec.helpers, memory);
        }
        let mut it = Self::new(stages, rings, verifier, plan.frames);
        let delivery = path.delivery();
        let (frame_size, is_direct) = (spec.config.stream.frame_size, delivery != Delivery::Copied);
        it.parameters.clone_from(&plan.parameters);
        it.backoff = match spec.is_cuda {
            true => Backoff::spinning(),
            false => Backoff::of(
                ceiling
                    .map(|it| it.frame_time(frame_size))
                    .unwrap_or_default(),
            ),
        };
        it.backoff.keep_to(spec.limits());
        if let Some((control, bus_errors)) = fpga {
            (it.safety, it.bus_errors) = (Some(Safety::new(spec, control)), bus_errors);
            it.backoff.can_prefetch = !is_direct && prefetch_parts(frame_size.0) > 1;
        }
        it.is_pulled = matches!(delivery, Delivery::Pulled(..));
        it.lends = spec.takes_results;
        if is_direct {
            // For pulled frames that takes two system calls.
            it.frames_per_check = slots / if it.is_pulled { 2 } else { 4 };
        }
        if spec.reads_back() {
            let bytes = BYTES_PER_POLL * (PIECES_PER_HELPER * spec.helpers.count()).max(1);
            it.reads_per_poll = (bytes as u64).div_ceil(frame_size.0);
        }
        Ok(it)
    }

    fn new(stages: Stages, rings: Rings, verifier: Option<Verifier>, frames: Option<u64>) -> Self {
        Self {
            offers_spares: stages.source.drops_when_starved() && frames != Some(0),
            stages,
            inbound: rings.inbound,
            outbound: rings.outbound,
            verifier,
            parameters: None,
            arrived: per_slot(),
            lent: rings.is_in_place.then(per_slot),
            returned: per_slot(),
            reads_per_poll: u64::MAX,
            wanted: frames.unwrap_or(u64::MAX),
            offered: 0,
            received: 0,
            unchecked: 0,
            looks_unchecked: 0,
            has_put_off: false,
            frames_per_check: 1,
            lends: false,
            frames: 0,
            in_gpu: 0,
            in_sinks: 0,
            fault: None,
            safety: None,
            bus_errors: Arc::default(),
            is_pulled: false,
            backoff: Backoff::of(Duration::ZERO),
        }
    }

    /// Lets more frames come, in a run that began with none wanted.
    pub fn want(&mut self, more: u64) {
        self.wanted = self.wanted.saturating_add(more);
    }

    /// Gives the source's next frame to nothing but `read`. It may start on so many `more`, if it
    /// has the slots. The deadline is the source's.
    pub fn capture(
        &mut self,
        more: u64,
        mut wait: impl FnMut(u64),
        read: impl FnOnce(&Region) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.wanted = self.received + 1 + more;
        self.refill_source()?;
        let Stages { source, gpu, .. } = &mut self.stages;
        let mut looks = 0;
        loop {
            wait(looks);
            let filled = source.poll(&mut **gpu)?;
            source.flush(&mut **gpu)?;
            if let Some((slot, header)) = filled {
                (self.received, self.frames) = (self.received + 1, self.frames + 1);
                read(&*slot.room()?.part(0, header.length as usize)?)?;
                return Ok(self.inbound.recycle(slot)?);
            }
            looks += 1;
        }
    }

    fn backlog(&self) -> usize {
        match self.received < self.wanted {
            true => self.stages.source.under_way(),
            false => 0,
        }
    }

    fn has_passed_all_on(&self) -> bool {
        self.in_sinks == 0 && self.stages.sinks.iter().all(|it| it.is_drained())
    }

    #[inline(always)]
    fn offer_slots(&mut self) -> Result<(), Error> {
        while (self.offers_spares || self.offered < self.wanted)
            && let Some(slot) = self.inbound.take()
        {
            self.verifier.iter().try_for_each(|it| it.prepare(&slot))?;
            self.stages.source.offer(slot)?;
            self.offered += 1;
        }
        Ok(())
    }

    fn serve_source(&mut self) -> Result<bool, Error> {
        let before = self.received;
        if before >= self.wanted {
            return Ok(false);
        }
        let Stages {
            source, marks, gpu, ..
        } = &mut self.stages;
        let losses = source.losses();
        while self.received < self.wanted.min(before + FRAMES_PER_POLL)
            && let Some((mut slot, header)) = source.poll(&mut **gpu)?
        {
            if let Some(it) = marks
                && !it.check(&slot, header.sequence)?
            {
                *marks = None;
            }
            slot.publish(header)?;
            self.safety
                .iter_mut()
                .for_each(|it| it.enter(source, header.sequence));
            self.arrived.push_back(slot);
            self.received += 1;
            self.unchecked += 1;
        }
        let has_received = self.received > before;
        if !has_received && let Some(end) = source.end() {
            (self.wanted, self.fault) = (before, end.err());
        }
        // A source that overtakes us is anything but stuck.
        let has_moved = has_received || source.losses() != losses;
        Ok(self.refill_source()? || has_moved)
    }

    fn refill_source(&mut self) -> Result<bool, Error> {
        let before = self.offered;
        self.offer_slots()?;
        self.stages.source.flush(&mut *self.stages.gpu)?;
        Ok(self.offered > before)
    }

    fn collect_jobs(&mut self) -> Result<bool, Error> {
        let before = self.in_gpu;
        while self.in_gpu > 0 {
            let Job { input, output } = match self.stages.gpu.poll() {
                Ok(Some(job)) => job,
                Ok(None) => break,
                // The jobs behind it are never asked for.
                Err(fault @ GpuError::KernelFault { .. }) => {
                    (self.fault, self.in_gpu) = (Some(fault.into()), 0);
                    self.wanted = self.frames + self.returned.len() as u64;
                    self.arrived.clear();
                    self.unchecked = 0;
                    break;
                }
                Err(error) => return Err(error.into()),
            };
            match &mut self.lent {
                Some(lent) => lent.push_back(input),
                None => self.inbound.recycle(input)?,
            }
            match output {
                Some(slot) => self.returned.push_back(slot),
                None => {
                    self.frames += 1;
                    self.safety.iter_mut().for_each(Safety::leave);
                }
            }
            self.in_gpu -= 1;
        }
        Ok(self.in_gpu < before)
    }

    #[inline(never)]
    fn start_jobs(&mut self, most: usize) -> Result<bool, Error> {
        let (before, gpu) = (self.in_gpu, &mut self.stages.gpu);
        if let Some(bytes) = self.parameters.as_ref().and_then(|it| it.take_pending()) {
            gpu.set_parameters(bytes)?;
        }
        while self.in_gpu < before + most
            && let Some(input) = self.arrived.pop_front()
        {
            let output = self.outbound.as_mut().and_then(Ring::take);
            if let Some(slot) = &output {
                self.verifier.iter().try_for_each(|it| it.prepare(slot))?;
            } else if self.outbound.is_some() {
                self.arrived.push_front(input);
                break;
            }
            gpu.submit(Job { input, output })?;
            self.in_gpu += 1;
        }
        gpu.flush()?;
        Ok(self.in_gpu > before)
    }

    /// Starts what it has had no room for, and any prefetch.
    fn feed_gpu(&mut self) -> Result<(), Error> {
        let gpu = &mut self.stages.gpu;
        if self.in_gpu > 0 {
            gpu.flush()?;
        } else if self.backoff.prefetches()
            && self.arrived.is_empty()
            && self.received < self.wanted
            && let Some((slot, part)) = self.stages.source.arriving()
        {
            gpu.prefetch(slot, part)?;
            gpu.flush()?;
        }
        Ok(())
    }

    /// Verifies the frames that wait for the kernel.
    fn screen(&mut self) -> Result<bool, Error> {
        let Stages { source, gpu, .. } = &mut self.stages;
        match self.verifier.as_mut().filter(|_| self.in_gpu > 0) {
            Some(it) => it.screen(&mut **gpu, source.losses().dropped, self.reads_per_poll),
            None => Ok(false),
        }
    }

    /// Gives the first sink the frames that have come back, if they are good.
    fn deliver(&mut self) -> Result<bool, Error> {
        if self.returned.is_empty() {
            return Ok(false);
        }
        let dropped = self.stages.source.losses().dropped;
        let most = usize::try_from(self.reads_per_poll).unwrap_or(usize::MAX);
        (self.verifier.iter_mut()).try_for_each(|it| it.expect(self.returned.iter().take(most)))?;
        for _ in 0..most {
            let Some(slot) = self.returned.pop_front() else {
                break;
            };
            let verdict = self.verifier.as_mut().map(|it| it.accept(&slot, dropped));
            let Poll::Ready(is_good) = verdict.unwrap_or(Ok(Poll::Ready(true)))? else {
                self.returned.push_front(slot);
                break;
            };
            self.safety
                .iter_mut()
                .try_for_each(|it| it.judge(is_good))?;
            self.in_sinks += 1;
            self.pass_on(slot, if is_good { 0 } else { usize::MAX })?;
            self.frames += 1;
        }
        self.serve_sinks().map(|_| true)
    }

    /// To the sink of that number, or after the last back to the ring.
    fn pass_on(&mut self, mut slot: Slot, next: usize) -> Result<(), Error> {
        if let Some(sink) = self.stages.sinks.get_mut(next) {
            return sink.submit(slot);
        }
        self.in_sinks -= 1;
        self.safety.iter_mut().for_each(Safety::leave);
        slot.consume()?;
        let is_its = |it: &Slot| it.index() == slot.index();
        // A corrupt frame leaves ahead of those before it.
        if let Some(lent) = &mut self.lent
            && let Some(input) = (lent.pop_front_if(|it| is_its(it)))
                .or_else(|| lent.remove(lent.iter().position(is_its)?))
        {
            self.inbound.recycle(input)?;
        }
        Ok(self
            .outbound
            .as_mut()
            .map_or(Ok(()), |it| it.recycle(slot))?)
    }

    /// Frames behind a fault of the kernel, or behind the last one wanted, do not count.
    fn check_deadline(&mut self) -> Result<(), Error> {
        let source = (self.received < self.wanted).then_some(&mut self.stages.source);
        let safety = self
            .safety
            .as_mut()
            .filter(|_| self.fault.is_none() || self.in_sinks > 0);
        safety.map_or(Ok(()), |it| it.check_deadline(source))
    }

    fn serve_sinks(&mut self) -> Result<bool, Error> {
        let mut moved = false;
        for sink in 0..self.stages.sinks.len() {
            self.check_deadline()?;
            let mut has_stored = false;
            while let Some(slot) = self.stages.sinks[sink].poll(&mut *self.stages.gpu)? {
                self.pass_on(slot, sink + 1)?;
                has_stored = true;
            }
            // The flush tells the sink of them.
            if has_stored && self.is_pulled {
                self.bus_errors.check_writes()?;
            }
            moved |= has_stored;
            self.stages.sinks[sink].flush(&mut *self.stages.gpu)?;
        }
        Ok(moved)
    }

    /// How many of the frames that have arrived are to go on now. Asking Linux about them takes as
    /// long as a small frame does, so those that follow at once share that. This look has found
    /// so many `new` ones.
    fn check_arrivals(&mut self, new: usize) -> Result<usize, Error> {
        let backlog = match self.backoff.is_spinning() {
            true => self.backlog(),
            false => 0,
        };
        self.looks_unchecked += u32::from(self.unchecked > 0);
        let may_wait = backlog > 0
            && self.unchecked < self.frames_per_check
            && self.looks_unchecked < LOOKS_PER_CHECK;
        let is_asking = self.unchecked > 0 && !may_wait;
        if is_asking {
            match self.is_pulled {
                true => self.bus_errors.check_reads()?,
                false => self.bus_errors.check_writes()?,
            }
            (self.unchecked, self.looks_unchecked) = (0, 0);
        }
        let checked = self.arrived.len() - self.unchecked;
        let has_few = self.frames_per_check > 1 && backlog > 0 && backlog.max(new) <= FEW_FRAMES;
        let most = match has_few && checked > FEW_FRAMES {
            true if is_asking => 0,
            true => FEW_FRAMES,
            false => checked,
        };
        self.has_put_off = most < self.arrived.len();
        Ok(most)
    }

    /// Takes back what every device has finished with, and gives it all that is ready for it.
    #[inline]
    fn serve(&mut self) -> Result<bool, Error> {
        self.check_deadline()?;
        let mut moved = self.in_gpu > 0 && self.collect_jobs()?;
        let waiting = self.arrived.len();
        moved |= (self.outbound.is_some() && self.serve_sinks()?) | self.serve_source()?;
        self.has_put_off = false;
        if !self.arrived.is_empty()
            && let most @ 1.. = self.check_arrivals(self.arrived.len() - waiting)?
            && self.start_jobs(most)?
        {
            moved = true;
            // A frame that has come directly and stays needs nothing more of the GPU.
            if self.collect_jobs()? && self.received < self.wanted {
                self.refill_source()?;
            }
        }
        self.feed_gpu()?;
        // Every device has its work before the CPU spends time on a frame.
        Ok(moved | self.screen()? | self.deliver()?)
    }

    /// Serves the devices, several times if they are quick: what the caller does between two polls
    /// would make the looks half as frequent.
    fn serve_while_spinning(&mut self) -> Result<Activity, Error> {
        let (now, received, frames) = (Instant::now(), self.received, self.frames);
        let looks = if self.backoff.is_spinning() {
            LOOKS_PER_POLL
        } else {
            1
        };
        let mut moved = false;
        for _ in 0..looks {
            moved |= self.serve()?;
            if self.frames == self.wanted && self.has_passed_all_on() {
                return Ok(Activity::Done);
            }
            if !self.has_put_off
                && (self.lends && self.frames > frames
                    || self.received - received >= FRAMES_PER_POLL)
            {
                break;
            }
        }
        if self.received > received {
            self.backoff.note_frame(now);
        }
        let backlog = self.backlog();
        let is_busy = backlog + self.in_gpu + self.in_sinks > 0;
        let again = self.backoff.note(now, moved, Load { backlog, is_busy });
        let has_more = self.received - received >= FRAMES_PER_POLL
            || self.has_put_off
            || !self.returned.is_empty()
            || self.verifier.as_ref().is_some_and(Verifier::is_midway);
        Ok(if again || has_more {
            Activity::Moved
        } else {
            Activity::Idle
        })
    }
}

impl Driver for Scheduler {
    fn start(&mut self) -> Result<(), Error> {
        self.offer_slots()?;
        self.stages.sinks.iter_mut().try_for_each(|it| it.start())?;
        self.stages.source.start()
    }

    fn poll(&mut self) -> Result<Activity, Error> {
        let check_in = |it: &Self| it.safety.iter().try_for_each(Safety::check_in);
        check_in(self)?;
        // If we were held up meanwhile, what went wrong is that the module has stopped the sinks.
        self.serve_while_spinning()
            .or_else(|error| check_in(self).and(Err(error)))
    }

    fn rest(&self, limit: Duration) {
        let pause = self.backoff.pause_for_source();
        if !pause.is_some_and(|it| self.stages.source.wait(it.min(limit))) {
            self.backoff.rest(limit);
        }
    }

    fn counts(&self) -> Counts {
        let (losses, verifier) = (self.stages.source.losses(), self.verifier.as_ref());
        let rejected: u64 = self.stages.sinks.iter().map(|it| it.rejected()).sum();
        Counts {
            frames: self.frames,
            // The source's count of drops and the gaps in the pattern are the same frames.
            lost: losses.overwritten + losses.dropped.max(verifier.map_or(0, Verifier::skipped)),
            corrupt: verifier.map_or(0, |it| it.corrupt) + rejected,
        }
    }

    fn is_busy(&self) -> bool {
        self.backlog() > 0 || self.received > self.frames || !self.has_passed_all_on()
    }

    fn stop(&mut self) {
        self.wanted = self.wanted.min(self.received);
    }

    fn halt(&mut self, failed: bool) -> bool {
        let Stages {
            source, sinks, gpu, ..
        } = &mut self.stages;
        let sent = match self.safety.as_ref().is_some_and(Safety::has_stalled) {
            true => source.count_late_losses().map(|()| false),
            false if failed || self.fault.is_some() => sinks
                .last_mut()
                .map_or(Ok(false), |it| it.send_safe_frame(&mut **gpu)),
            false => Ok(false),
        };
        sent.inspect_err(|error| log::debug!("halting: {error}"))
            .unwrap_or(false)
    }

    fn finish(&mut self, result: Result<(), Error>) -> Result<(), Error> {
        let finished = self.stages.gpu.finish(result.is_err());
        let saved = self.stages.sinks.iter_mut().try_for_each(|it| it.finish());
        match finished {
            Err(hang @ GpuError::KernelHung(_)) => Err(hang.into()),
            _ => self
                .fault
                .take()
                .map_or(result, Err)
                .and(finished.map_err(Error::from))
                .and(saved),
        }
    }
}

#[cfg(test)]
mod tests;
