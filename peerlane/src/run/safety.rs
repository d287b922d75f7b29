//! What a stream holds itself to: each frame's deadline, and the pulse that the module watches.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ring::control::{Alarm, Block};
use ring::{GpuError, Limits, Timeout};

use crate::error::Error;
use crate::source::Producer;
use crate::spec::Spec;

pub struct Safety {
    control: Block,
    limits: Limits,
    gpu_timeout: Duration,
    has_kernel: bool,
    stall_limit: Duration,
    /// When each frame on its way may have been ready, if there is a deadline.
    under_way: VecDeque<Instant>,
    /// The number after that of the last one.
    next: u64,
    /// Since the first of the corrupt frames in a row.
    spoiling: Timeout,
}

impl Safety {
    pub fn new(spec: &Spec, control: Block) -> Self {
        let limits = spec.limits();
        Self {
            control,
            limits,
            gpu_timeout: spec.gpu_timeout(),
            has_kernel: spec.kernel_output.is_some(),
            stall_limit: spec.pulse().limit,
            under_way: VecDeque::new(),
            next: 0,
            spoiling: Timeout::new(if spec.feeds_a_card() {
                limits.source
            } else {
                Duration::MAX
            }),
        }
    }

    /// The source has handed over this frame.
    #[inline]
    pub fn enter(&mut self, source: &mut Producer, sequence: u64) {
        if self.limits.has_deadline() {
            self.under_way
                .push_back(source.unready_at(sequence).unwrap_or_else(Instant::now));
            self.next = sequence + 1;
        }
    }

    /// Fails if a card has gone without frames for too long, because none was good.
    #[inline]
    pub fn judge(&mut self, is_good: bool) -> Result<(), Error> {
        if is_good {
            self.spoiling.renew();
        } else if self.spoiling.has_expired(Instant::now()) {
            return Err(Error::NoneThrough(self.spoiling.limit));
        }
        Ok(())
    }

    /// The oldest frame has reached the end of its way.
    #[inline]
    pub fn leave(&mut self) {
        self.under_way.pop_front();
    }

    /// Whether the module has stopped the sinks.
    pub fn has_stalled(&self) -> bool {
        self.control.has(Alarm::Stalled) == Ok(true)
    }

    /// Shows the module that we are in control, and fails if it has given up on us or on the GPU.
    #[inline]
    pub fn check_in(&self) -> Result<(), Error> {
        self.control.renew()?;
        if self.control.has(Alarm::Hung)? {
            return Err(match self.has_kernel {
                true => GpuError::KernelHung(self.gpu_timeout).into(),
                false => GpuError::CopyHung(self.gpu_timeout).into(),
            });
        }
        if self.control.has(Alarm::Reset)? {
            return Err(gpu_e9171::Error::Reset.into());
        }
        if self.has_stalled() {
            Err(Error::Stalled(self.stall_limit))
        } else {
            Ok(())
        }
    }

    /// Fails if a frame is late. That includes one still in the `source`, if that is given.
    #[inline]
    pub fn check_deadline(&mut self, source: Option<&mut Producer>) -> Result<(), Error> {
        if !self.limits.has_deadline() {
            return Ok(());
        }
        let oldest = self
            .under_way
            .front()
            .copied()
            .or_else(|| source?.unready_at(self.next));
        match oldest.is_some_and(|it| it.elapsed() > self.limits.deadline) {
            true => Err(Error::Late(self.limits.deadline)),
            false => Ok(()),
        }
    }
}
