//! The loop between fake devices, for faults that report success.

use std::cell::RefCell;
use std::fs;
use std::rc::Rc;

use pcie::{Mapping, Size};
use ring::{Header, Layout, Losses};

use super::*;
use crate::stream::{Expected, Options};

const FRAME: &[u8; 8] = b"the same";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    SourceWritesNothing(u64),
    GpuWritesNothing(u64),
    GpuFails(u64),
}

struct Camera(VecDeque<Slot>, u64, Fault);
struct Copier(VecDeque<Trip>, Fault);
struct Sink(VecDeque<Slot>, Rc<RefCell<Vec<u64>>>);

impl FrameSource for Camera {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.0.push_back(slot);
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<(Slot, Header)>, Error> {
        let Self(slots, sequence, fault) = self;
        let Some(slot) = slots.pop_front() else {
            return Ok(None);
        };
        if *fault != Fault::SourceWritesNothing(*sequence) {
            slot.room()?.write_bytes(0, FRAME)?;
        }
        let header = Header {
            sequence: *sequence,
            length: 8,
        };
        *sequence += 1;
        Ok(Some((slot, header)))
    }

    fn drops_when_starved(&self) -> bool {
        false
    }

    fn losses(&self) -> Losses {
        Losses::default()
    }
}

impl Gpu for Copier {
    type Error = Error;

    fn submit(&mut self, trip: Trip) -> Result<(), Error> {
        self.0.push_back(trip);
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Trip>, Error> {
        let Some(mut trip) = self.0.pop_front() else {
            return Ok(None);
        };
        let (header, output) = (trip.input.header()?, trip.output.as_mut().unwrap());
        if self.1 == Fault::GpuFails(header.sequence) {
            return Err(Error::GpuHung(Duration::ZERO));
        }
        if self.1 != Fault::GpuWritesNothing(header.sequence) {
            let mut frame = [0; 8];
            trip.input.room()?.read_bytes(0, &mut frame)?;
            output.room()?.write_bytes(0, &frame)?;
        }
        output.publish(header)?;
        trip.input.consume()?;
        Ok(Some(trip))
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

impl FrameSink for Sink {
    type Error = Error;

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.0.push_back(slot);
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Slot>, Error> {
        let Some(mut slot) = self.0.pop_front() else {
            return Ok(None);
        };
        self.1.borrow_mut().push(slot.header()?.sequence);
        slot.consume()?;
        Ok(Some(slot))
    }

    fn is_drained(&self) -> bool {
        self.0.is_empty()
    }

    fn rejected(&self) -> u64 {
        0
    }
}

struct Ending {
    counts: Counts,
    failed: bool,
    delivered: Vec<u64>,
    saved: Vec<u8>,
}

/// Six identical frames through two slots, verified and saved over an older file.
fn run(fault: Fault, watch: impl FnMut(Counts) -> ControlFlow<()>) -> Ending {
    let folder = tempfile::tempdir().unwrap();
    let (reference, output) = (
        folder.path().join("reference"),
        folder.path().join("output"),
    );
    fs::write(&reference, FRAME).unwrap();
    fs::write(&output, b"older".repeat(20)).unwrap();
    let verify = Some(Expected::File(reference));
    let options = Options {
        kernel: None,
        frames: Some(6),
        verify,
        output: Some(output.clone()),
    };

    let layout = Layout::new(2, Size(8)).unwrap();
    let ring = || Ring::new(&Mapping::anonymous(3 * 4096).unwrap(), layout).unwrap();
    let delivered = Rc::default();
    let movers = Movers {
        source: Box::new(Camera(VecDeque::new(), 0, fault)),
        sink: Some(Box::new(Sink(VecDeque::new(), Rc::clone(&delivered)))),
        gpu: Box::new(Copier(VecDeque::new(), fault)),
    };
    let inspector = Inspector::open(&options, Size(8)).unwrap();
    let mut pump = Pump::new(
        movers,
        (ring(), Some(ring())),
        inspector,
        options.frames,
        Pace::of(Duration::ZERO),
    );
    let failed = pump.run(watch).1.is_err();
    let saved = fs::read(output).unwrap();
    Ending {
        counts: pump.counts(),
        failed,
        delivered: delivered.take(),
        saved,
    }
}

fn go_on(_: Counts) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

#[test]
fn an_identical_older_frame_does_not_pass_for_one_that_never_came() {
    for fault in [Fault::SourceWritesNothing(4), Fault::GpuWritesNothing(4)] {
        let ending = run(fault, go_on);
        assert_eq!(
            ending.counts,
            Counts {
                frames: 6,
                lost: 0,
                corrupt: 1
            }
        );
        assert_eq!(ending.delivered, [0, 1, 2, 3, 5]);
        assert_eq!(ending.saved, FRAME.repeat(5));
    }
}

#[test]
fn a_frame_that_the_gpu_failed_on_is_not_counted_and_replaces_no_file() {
    let ending = run(Fault::GpuFails(0), go_on);
    assert!(ending.failed && ending.delivered.is_empty());
    assert_eq!(
        (ending.counts, ending.saved),
        (Counts::default(), b"older".repeat(20))
    );
}

#[test]
fn stopping_early_sees_through_the_frames_that_have_arrived() {
    let mut turns = 0..1;
    let ending = run(Fault::None, |counts| {
        turns
            .next()
            .map_or(ControlFlow::Break(()), |_| go_on(counts))
    });
    assert_eq!(
        (ending.failed, ending.counts.frames, ending.delivered),
        (false, 2, vec![0, 1])
    );
    assert_eq!(ending.saved, FRAME.repeat(2));
}
