//! A source's or a sink's own registers: starting, stopping and counting.

use std::thread::sleep;
use std::time::Duration;

use config::DesignError;
use config::design::{Port, Register, RegisterMap, RegisterWrite, Step, Value};
use fpga_xilinx::Direction;
use itertools::Itertools;
use pcie::Size;
use platform::{Device, Mmio};
use ring::control::Block;

use super::word::{CLEARING, Counter, Word};
use crate::error::Error;

const STARTS: u32 = 3;

/// What the CPU still does for one end of a loop.
pub trait Endpoint: Send {
    /// The GPU looks at it only after this.
    fn start(&mut self, control: &Block) -> Result<(), Error>;

    /// Once the GPU has let go of it, after having passed it so many `frames`. Gives how many of
    /// those it did not get, and how many it found bad, beyond what the GPU has counted.
    fn finish(&mut self, frames: u64) -> Result<[u64; 2], Error>;
}

/// A step, with its register and its value if it has them.
type Action = (Step, Option<(Word, u32)>);

/// The registers of a source or a sink. Once it is started, stopping it is the module's job.
pub struct Controls {
    table: &'static str,
    start: Vec<Action>,
    stop: Vec<(Word, u32)>,
    stopped: Vec<Action>,
    request: Vec<(Word, u32)>,
    ready: Option<Counter>,
    errors: Option<Counter>,
    acknowledge: Option<Word>,
    pub(crate) checksum: Option<Word>,
    start_clears_counters: bool,
    pub(crate) timeout: Duration,
    /// The design's number for our frame 0.
    origin: u32,
}

impl Controls {
    /// Those of the design's source, whose frames come from the card, or of its sink.
    pub fn of_port(
        device: &Device,
        port: &Port,
        way: Direction,
        (frame_size, has_kernel): (Size, bool),
    ) -> Result<Self, Error> {
        let table = match way {
            Direction::FromCard => "source",
            Direction::ToCard => "sink",
        };
        let bar = port
            .registers
            .bar
            .map(|it| device.map_bar(it))
            .transpose()?;
        let named = |it| port.resolve(it, frame_size, has_kernel);
        Ok(Self::new(table, &port.registers, bar.as_ref(), named)?)
    }

    /// Finds every register in `bar`, and touches none. `named` gives the values that are no numbers.
    pub fn new(
        table: &'static str,
        map: &RegisterMap,
        bar: Option<&Mmio>,
        named: impl Fn(Value) -> Result<u32, String>,
    ) -> Result<Self, DesignError> {
        let word = |register| Word::new(table, bar, register);
        let write = |it: &RegisterWrite| match it.value {
            Value::Number(number) => Ok((word(it.register)?, number)),
            name => Ok((
                word(it.register)?,
                named(name).map_err(|why| DesignError { table, why })?,
            )),
        };
        let action = |step: &Step| {
            let access = step.access().as_ref().map(write).transpose()?;
            let checked = access.iter().try_for_each(|it| step.check(it.1));
            checked.map_err(|why| DesignError { table, why })?;
            Ok((*step, access))
        };
        let counter = |register| word(register).map(Counter::new);
        Ok(Self {
            table,
            start: map.start.iter().map(action).collect::<Result<_, _>>()?,
            request: (map.each_frame.iter().filter(|_| table == "source"))
                .map(write)
                .collect::<Result<_, _>>()?,
            stopped: map.stopped.iter().map(action).collect::<Result<_, _>>()?,
            stop: map.stop.iter().map(write).collect::<Result<_, _>>()?,
            ready: map.ready.map(counter).transpose()?,
            errors: map.errors.map(counter).transpose()?,
            acknowledge: map.acknowledge.map(word).transpose()?,
            checksum: map.checksum.map(word).transpose()?,
            start_clears_counters: map.start_clears_counters,
            timeout: map.timeout,
            origin: 0,
        })
    }

    /// Carries out `start`, and sees that its counters start as they should.
    pub fn start(&mut self) -> Result<(), Error> {
        if !self.start_clears_counters {
            for counter in self.ready.iter_mut().chain(&mut self.errors) {
                counter.last = counter.word.read()?;
            }
            self.origin = self.ready.as_ref().map_or(0, |ready| ready.last);
            self.acknowledge(0)?;
        }
        let Some(ready) = self.ready.as_ref().filter(|_| self.start_clears_counters) else {
            return self.perform(&self.start);
        };
        // A sink is given nothing yet, so its count has to go to 0. A source's may be back at
        // its old value before we look. Then it is let run on, and started again.
        let (word, mut from) = (&ready.word, 0);
        for _ in 0..if self.table == "source" { STARTS } else { 1 } {
            from = word.read()?;
            self.perform(&self.start)?;
            if from == 0 || word.falls_below(from)? {
                return Ok(());
            }
            if self.table == "source" {
                self.acknowledge(word.read()?.into())?;
                sleep(CLEARING);
            }
            self.stop()?;
        }
        Err(Error::NotCleared {
            table: self.table,
            count: from,
        })
    }

    fn perform(&self, actions: &[Action]) -> Result<(), Error> {
        let mut written: Option<&Word> = None;
        for (step, access) in actions {
            match (*step, access) {
                (Step::Write(_), Some((word, value))) => word.write(*value)?,
                (Step::Change(_, mask), Some((word, value))) => {
                    word.write(word.read()? & !mask | value)?
                }
                (Step::Wait(_, mask), Some((word, value))) => {
                    word.wait(mask, *value, self.timeout)?
                }
                (Step::Pause(time), _) => {
                    // A posted write may be under way for any time, unless a read follows it.
                    written.map(Word::read).transpose()?;
                    sleep(time);
                }
                (_, None) => {}
            }
            written = access.as_ref().map(|it| &it.0).or(written);
        }
        Ok(())
    }

    /// Makes the writes of `stop`.
    pub fn stop(&self) -> Result<(), Error> {
        write_all(&self.stop)
    }

    /// Makes those of a source's `each_frame`.
    pub fn request_frame(&self) -> Result<(), Error> {
        write_all(&self.request)
    }

    /// Whether any wait follows those of `stop`.
    pub fn waits_to_stop(&self) -> bool {
        !self.stopped.is_empty()
    }

    /// Carries out those waits.
    pub fn await_stop(&self) -> Result<(), Error> {
        self.perform(&self.stopped)
    }

    /// What its counters, and the registers of `start`, now hold.
    pub fn describe(&self) -> String {
        let counters = [("ready", &self.ready), ("dropped", &self.errors)].into_iter();
        let counters =
            counters.filter_map(|(name, it)| Some((name.to_owned(), &it.as_ref()?.word)));
        let started = self.start.iter().filter_map(|it| Some(&it.1.as_ref()?.0));
        let all = counters.chain(started.map(|it| (it.register.to_string(), it)));
        let values =
            all.filter_map(|(name, it)| Some(format!("{name} reads {:#x}", it.read().ok()?)));
        match values.unique().join(", ") {
            text if text.is_empty() => "it has no registers".into(),
            text => text,
        }
    }

    /// The writes that stop it.
    pub fn stop_list(&self) -> impl Iterator<Item = (Register, u32)> {
        self.stop
            .iter()
            .map(|(word, value)| (word.register, *value))
    }

    /// What `ready` and the count of errors will start from. Ask while the design is stopped.
    pub fn origins(&self) -> Result<[u32; 2], Error> {
        let origin = |counter: &Option<Counter>| match counter {
            Some(counter) if !self.start_clears_counters => counter.word.read(),
            _ => Ok(0),
        };
        Ok([origin(&self.ready)?, origin(&self.errors)?])
    }

    /// The frames that the design has finished since the start, if it tells.
    pub fn ready(&mut self) -> Result<Option<u64>, Error> {
        self.ready.as_mut().map(Counter::read).transpose()
    }

    /// The frames that it has dropped, or found bad, since the start.
    pub fn errors(&mut self) -> Result<u64, Error> {
        self.errors.as_mut().map_or(Ok(0), Counter::read)
    }

    /// Whether it is told of frames.
    pub fn acknowledges(&self) -> bool {
        self.acknowledge.is_some()
    }

    /// Tells the design that we are done with `frames` frames.
    pub fn acknowledge(&self, frames: u64) -> Result<(), Error> {
        let count = (self.number_of(frames) & 0xffff_ffff) as u32;
        self.acknowledge
            .as_ref()
            .map_or(Ok(()), |word| word.write(count))
    }

    /// The design's own number for a frame, which decides its buffer.
    pub fn number_of(&self, frame: u64) -> u64 {
        u64::from(self.origin) + frame
    }
}

impl Endpoint for Controls {
    /// A read follows the posted writes, so the GPU finds no count of an earlier run.
    fn start(&mut self, _: &Block) -> Result<(), Error> {
        Self::start(self)?;
        let counters = self.ready.iter().chain(&self.errors).map(|it| &it.word);
        counters
            .chain(&self.checksum)
            .next()
            .map_or(Ok(()), |it| it.read().map(drop))
    }

    fn finish(&mut self, _: u64) -> Result<[u64; 2], Error> {
        Ok([0; 2])
    }
}

fn write_all(writes: &[(Word, u32)]) -> Result<(), Error> {
    writes
        .iter()
        .try_for_each(|(word, value)| word.write(*value))
}

#[cfg(test)]
mod tests {
    use pcie::Le32;

    use super::{Controls, DesignError, Error, Mmio, Size};

    fn controls(extra: &str, bar: &Mmio) -> Result<Controls, DesignError> {
        let config: config::Config = toml::from_str(&format!(
            "board = {{ ram = '2G', controller = '' }}\nfpga.bars = []\n[source]
             queue = 0\nmode = 'mm'\nmemory = 0\nbuffer_size = 64\nregister_bar = 2
             start = [{{ register = 0, value = 'frame_size' }}]
             stop = [{{ register = 0, value = 7 }}]
             ready = 4\nacknowledge = 8\n{extra}"
        ))
        .unwrap();
        let port = config.source.unwrap();
        Controls::new("source", &port.registers, Some(bar), |it| {
            port.resolve(it, Size(48), false)
        })
    }

    fn get(bar: &Mmio, offset: usize) -> u32 {
        bar.read::<Le32>(offset).unwrap().get()
    }

    #[test]
    fn a_count_that_the_start_does_not_clear_is_not_taken_for_new_frames() {
        let bar = Mmio::anonymous(16).unwrap();
        let mut controls = controls("", &bar).unwrap();
        controls.start().unwrap();
        assert_eq!(get(&bar, 0), 48);
        bar.write(4, Le32::new(1)).unwrap();
        assert!(matches!(
            controls.start(),
            Err(Error::NotCleared { count: 1, .. })
        ));
        assert_eq!(get(&bar, 0), 7);
    }

    #[test]
    fn a_counter_that_keeps_its_value_is_followed_across_the_wrap() {
        let bar = Mmio::anonymous(16).unwrap();
        bar.write(4, Le32::new(u32::MAX - 1)).unwrap();
        let mut controls = controls("start_clears_counters = false", &bar).unwrap();
        controls.start().unwrap();
        assert_eq!(
            (controls.ready().unwrap(), get(&bar, 8)),
            (Some(0), u32::MAX - 1)
        );

        bar.write(4, Le32::new(3)).unwrap();
        controls.acknowledge(4).unwrap();
        assert_eq!((controls.ready().unwrap(), get(&bar, 8)), (Some(5), 2));

        bar.write(4, Le32::new(2)).unwrap();
        assert!(matches!(
            controls.ready(),
            Err(Error::NotACounter { from: 3, to: 2, .. })
        ));
    }

    #[test]
    fn a_start_changes_only_the_bits_of_its_mask_and_ends_at_a_wait_that_is_not_met() {
        let bar = Mmio::anonymous(32).unwrap();
        let config: config::Config = toml::from_str(
            "board = { ram = '2G', controller = '' }\nfpga.bars = []\n[source]
             queue = 0\nmode = 'st'\nregister_bar = 2\ntimeout_seconds = 0.01
             start = [{ register = 0, value = 0x10, mask = 0x30 }, { pause_microseconds = 1 },
                      { register = 4, until = 2, mask = 2 }, { register = 8, value = 1 }]",
        )
        .unwrap();
        let map = config.source.unwrap().registers;
        let mut controls = Controls::new("source", &map, Some(&bar), |_| Ok(0)).unwrap();
        bar.write(0, Le32::new(0xa2a)).unwrap();
        for unmet in [5, u32::MAX] {
            bar.write(4, Le32::new(unmet)).unwrap();
            assert!(matches!(controls.start(), Err(Error::NotReached { .. })));
            assert_eq!([get(&bar, 0), get(&bar, 8)], [0xa1a, 0]);
        }
        bar.write(4, Le32::new(7)).unwrap();
        controls.start().unwrap();
        assert_eq!(
            controls.describe(),
            "0x0 reads 0xa1a, 0x4 reads 0x7, 0x8 reads 0x1"
        );
    }

    #[test]
    fn a_register_past_the_end_of_its_bar_is_refused() {
        let bar = Mmio::anonymous(16).unwrap();
        assert!(controls("dropped = 12", &bar).is_ok());
        let error = controls("dropped = 16", &bar).err().unwrap();
        assert!(
            error.why.contains("0x10 lies outside its BAR of 16 bytes"),
            "{error}"
        );
    }
}
