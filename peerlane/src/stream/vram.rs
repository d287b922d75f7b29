//! A frame's trip through VRAM, as one job for the E9171's SDMA engine.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gpu_e9171::{Buffer, Command, Job};
use pcie::{PciAddress, Size};
use ring::{EMPTY, FULL, HEADER_BYTES, Header, Layout, Trip};

use super::Error;
use super::controls::Patience;
use crate::device::PoolBuffer;

/// Longer than amdgpu's 10 s, after which it resets the GPU and tells us so.
const JOB_LIMIT: Duration = Duration::from_secs(15);
/// A job that is this late may never end, so we start asking after the GPU's health.
const OVERDUE: Duration = Duration::from_millis(200);

struct Running {
    trip: Trip,
    header: Header,
    job: Job,
}

pub struct Vram {
    gpu: gpu_e9171::Gpu,
    inbound: Buffer,
    outbound: Option<Buffer>,
    /// One frame for each inbound slot.
    frames: Buffer,
    stride: Size,
    waiting: VecDeque<Trip>,
    running: VecDeque<Running>,
    commands: Vec<Command>,
    overdue: Patience,
    patience: Patience,
}

impl Vram {
    pub fn open(
        address: PciAddress,
        layout: Layout,
        inbound: &PoolBuffer,
        outbound: Option<&PoolBuffer>,
    ) -> Result<Self, Error> {
        let mut gpu = gpu_e9171::Gpu::open(address)?;
        Ok(Self {
            inbound: gpu.import(inbound)?,
            outbound: outbound.map(|buffer| gpu.import(buffer)).transpose()?,
            frames: gpu.allocate_vram(Size(layout.stride().0 * layout.slots() as u64))?,
            gpu,
            stride: layout.stride(),
            waiting: VecDeque::new(),
            running: VecDeque::new(),
            commands: Vec::new(),
            overdue: Patience::new(OVERDUE),
            patience: Patience::new(JOB_LIMIT),
        })
    }

    fn launch(&mut self) -> Result<(), Error> {
        while let Some(trip) = self.waiting.pop_front_if(|_| self.gpu.has_room()) {
            let header = trip.input.header()?;
            self.describe(&trip, header.length.into());
            let job = self.gpu.submit(&self.commands)?;
            self.running.push_back(Running { trip, header, job });
        }
        Ok(())
    }

    fn describe(&mut self, Trip { input, output }: &Trip, len: u64) {
        let inbound = self.inbound;
        let vram = self.frames.at(self.stride.0 * input.index() as u64);
        self.commands.clear();
        self.commands.push(Command::Copy {
            from: inbound.at(input.frame_offset()),
            to: vram,
            len,
        });
        if let Some((output, outbound)) = output.as_ref().zip(self.outbound) {
            self.commands.extend([
                Command::Copy {
                    from: vram,
                    to: outbound.at(output.frame_offset()),
                    len,
                },
                Command::Copy {
                    from: inbound.at(input.header_offset()),
                    to: outbound.at(output.header_offset()),
                    len: HEADER_BYTES,
                },
                Command::Flag {
                    at: outbound.at(output.flag_offset()),
                    value: FULL,
                },
            ]);
        }
        self.commands.push(Command::Flag {
            at: inbound.at(input.flag_offset()),
            value: EMPTY,
        });
    }
}

impl ring::Gpu for Vram {
    type Error = Error;

    fn submit(&mut self, trip: Trip) -> Result<(), Error> {
        self.waiting.push_back(trip);
        self.launch()
    }

    fn poll(&mut self) -> Result<Option<Trip>, Error> {
        let Some(oldest) = self.running.front() else {
            return Ok(None);
        };
        let now = Instant::now();
        if !self.gpu.poll(oldest.job)? {
            if self.overdue.is_spent(now) {
                self.gpu.check()?;
            }
            if self.patience.is_spent(now) {
                return Err(Error::GpuHung(JOB_LIMIT));
            }
            return Ok(None);
        }
        if let Some(output) = &oldest.trip.output {
            let found = output.header()?;
            if found != oldest.header {
                return Err(Error::WrongFrame {
                    found: found.sequence,
                    due: oldest.header.sequence,
                });
            }
        }
        self.overdue.renew();
        self.patience.renew();
        self.launch()?;
        Ok(self.running.pop_front().map(|done| done.trip))
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(self.gpu.finish(JOB_LIMIT)?)
    }
}
