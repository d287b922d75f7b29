//! A source's or a sink's own registers: starting, stopping and counting.

use std::thread::sleep;
use std::time::{Duration, Instant};

use config::DesignError;
use config::design::{Register, RegisterMap, RegisterWrite, Value};
use pcie::{Le32, Size};
use platform::Mmio;
use ring::control::Block;

use crate::error::Error;

/// How long a design may take to clear its counters.
const CLEARING: Duration = Duration::from_millis(1);
const STARTS: u32 = 3;

/// What the CPU still does for one end of a loop.
pub trait Endpoint: Send {
    /// The GPU looks at it only after this.
    fn start(&mut self, control: &Block) -> Result<(), Error>;

    /// Once the GPU has let go of it, after having passed it so many `frames`. Gives how many of
    /// those it did not get, and how many it found bad, beyond what the GPU has counted.
    fn finish(&mut self, frames: u64) -> Result<[u64; 2], Error>;
}

/// One register of a mapped BAR.
#[derive(Clone)]
pub struct Word {
    register: Register,
    memory: Mmio,
}

impl Word {
    fn new(
        table: &'static str,
        bar: Option<&Mmio>,
        register: Register,
    ) -> Result<Self, DesignError> {
        let memory = bar.and_then(|bar| bar.part(register.offset(), 4).ok());
        memory
            .map(|memory| Self { register, memory })
            .ok_or_else(|| {
                let size = Size(bar.map_or(0, Mmio::len) as u64);
                let why = format!(
                    "register {register} lies outside its BAR of {size}; check it and register_bar"
                );
                DesignError { table, why }
            })
    }

    pub fn read(&self) -> Result<u32, Error> {
        Ok(self.memory.read::<Le32>(0)?.get())
    }

    fn falls_below(&self, count: u32) -> Result<bool, Error> {
        let began = Instant::now();
        loop {
            let is_last = began.elapsed() > CLEARING;
            let is_below = self.read()? < count;
            if is_below || is_last {
                return Ok(is_below);
            }
        }
    }

    fn write(&self, value: u32) -> Result<(), Error> {
        Ok(self.memory.write(0, Le32::new(value))?)
    }
}

/// A 32-bit counter, followed across its wrap.
struct Counter {
    word: Word,
    last: u32,
    total: u64,
}

impl Counter {
    fn read(&mut self) -> Result<u64, Error> {
        let (from, to) = (self.last, self.word.read()?);
        let step = u64::try_from(to.wrapping_sub(from).cast_signed());
        let register = self.word.register;
        self.total += step.map_err(|_| Error::NotACounter { register, from, to })?;
        self.last = to;
        Ok(self.total)
    }
}

/// The registers of a source or a sink. Once it is started, stopping it is the module's job.
pub struct Controls {
    table: &'static str,
    start: Vec<(Word, u32)>,
    stop: Vec<(Word, u32)>,
    ready: Option<Counter>,
    errors: Option<Counter>,
    acknowledge: Option<Word>,
    pub checksum: Option<Word>,
    start_clears_counters: bool,
    pub timeout: Duration,
    /// The design's number for our frame 0.
    origin: u32,
}

impl Controls {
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
        let counter = |register| {
            word(register).map(|word| Counter {
                word,
                last: 0,
                total: 0,
            })
        };
        Ok(Self {
            table,
            start: map.start.iter().map(write).collect::<Result<_, _>>()?,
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

    pub fn start(&mut self) -> Result<(), Error> {
        if !self.start_clears_counters {
            for counter in self.ready.iter_mut().chain(&mut self.errors) {
                counter.last = counter.word.read()?;
            }
            self.origin = self.ready.as_ref().map_or(0, |ready| ready.last);
            self.acknowledge(0)?;
        }
        let Some(ready) = self.ready.as_ref().filter(|_| self.start_clears_counters) else {
            return write_all(&self.start);
        };
        // A sink is given nothing yet, so its count has to go to 0. A source's may be back at
        // its old value before we look. Then it is let run on, and started again.
        let (word, mut from) = (&ready.word, 0);
        for _ in 0..if self.table == "source" { STARTS } else { 1 } {
            from = word.read()?;
            write_all(&self.start)?;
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

    pub fn stop(&self) -> Result<(), Error> {
        write_all(&self.stop)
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
    use super::{Controls, DesignError, Error, Le32, Mmio, Size};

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
