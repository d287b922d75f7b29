//! The lists that start and stop a card, as they are written and as they are carried out.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use pcie::Size;
use serde::{Deserialize, Deserializer, de};

use super::registers::{Register, RegisterWrite, Step, refuse};
use super::value::{Value, Written};

const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A table's `registers`, which gives offsets names.
#[derive(Default, Deserialize)]
pub struct Names(BTreeMap<String, Register>);

/// A register's offset, or its name.
#[derive(Clone)]
pub enum Place {
    Offset(Register),
    Name(String),
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(OffsetOrName)
    }
}

struct OffsetOrName;

impl de::Visitor<'_> for OffsetOrName {
    type Value = Place;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a register's offset in bytes, or its name")
    }

    fn visit_i64<E: de::Error>(self, offset: i64) -> Result<Place, E> {
        let refusal = |_| E::invalid_value(de::Unexpected::Signed(offset), &self);
        let offset = Size(offset.try_into().map_err(refusal)?);
        offset.try_into().map(Place::Offset).map_err(E::custom)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Place, E> {
        if !text.trim().starts_with(|it: char| it.is_ascii_digit()) {
            return Ok(Place::Name(text.trim().to_owned()));
        }
        let offset: Size = text.parse().map_err(E::custom)?;
        offset.try_into().map(Place::Offset).map_err(E::custom)
    }
}

/// One entry of a list, whose values may have the names of this `KIND`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry<const KIND: u8> {
    register: Option<Place>,
    value: Option<Written<KIND>>,
    until: Option<Written<KIND>>,
    mask: Option<Written<0>>,
    bits: Option<u8>,
    pause_microseconds: Option<u64>,
}

impl Names {
    pub fn find(&self, place: &Place) -> Result<Register, String> {
        let name = match place {
            Place::Offset(register) => return Ok(*register),
            Place::Name(name) => name,
        };
        let found = self.0.get(name).copied();
        found.ok_or_else(|| match Vec::from_iter(self.0.keys()) {
            known if known.is_empty() => {
                format!("no register is called {name:?}; give its offset, or name it in registers")
            }
            known => format!("no register is called {name:?}, only {known:?}"),
        })
    }

    pub fn find_any(&self, place: &Option<Place>) -> Result<Option<Register>, String> {
        place.as_ref().map(|it| self.find(it)).transpose()
    }

    pub fn steps<const KIND: u8>(&self, list: &[Entry<KIND>]) -> Result<Vec<Step>, String> {
        let steps: Result<Vec<_>, _> = list.iter().map(|it| self.steps_of(it)).collect();
        Ok(steps?.concat())
    }

    fn steps_of<const KIND: u8>(&self, entry: &Entry<KIND>) -> Result<Vec<Step>, String> {
        let mask = entry.mask.map(Written::word).transpose()?;
        let mask = mask.and_then(Value::number);
        let register = self.find_any(&entry.register)?;
        let what = (entry.value, entry.until, entry.pause_microseconds);
        let step = match (register, what, mask, entry.bits) {
            (Some(register), (Some(value), None, None), None, Some(64)) => {
                let (registers, values) = ([register, register.next()?], value.halves());
                let writes = registers.into_iter().zip(values);
                let write = |(register, value)| Step::Write(RegisterWrite { register, value });
                return Ok(writes.map(write).collect());
            }
            (Some(register), (Some(value), None, None), mask, None | Some(32)) => {
                let value = value.word()?;
                let write = RegisterWrite { register, value };
                mask.map_or(Step::Write(write), |mask| Step::Change(write, mask))
            }
            (Some(register), (None, Some(value), None), mask, None | Some(32)) => {
                let value = value.word()?;
                Step::Wait(RegisterWrite { register, value }, mask.unwrap_or(u32::MAX))
            }
            (None, (None, None, Some(time)), None, None) => {
                let time = Duration::from_micros(time);
                refuse(time > LONGEST_PAUSE, "a pause is at most 10 s")?;
                Step::Pause(time)
            }
            _ => {
                return Err(
                    "a step is { register, value }, perhaps with mask or bits = 64; \
                            { register, until }, perhaps with mask; or { pause_microseconds }"
                        .into(),
                );
            }
        };
        let number = step.access().and_then(|it| it.value.number());
        number.map_or(Ok(()), |it| step.check(it))?;
        Ok(vec![step])
    }

    /// A list that the GPU carries out, which only writes.
    pub fn writes<const KIND: u8>(
        &self,
        list: &[Entry<KIND>],
    ) -> Result<Vec<RegisterWrite>, String> {
        let (writes, rest) = split_writes(self.steps(list)?);
        refuse(
            !rest.is_empty(),
            "each_frame can only write whole registers",
        )?;
        Ok(writes)
    }

    /// The writes of a `stop`, and the waits that follow them.
    pub fn stop<const KIND: u8>(
        &self,
        list: &[Entry<KIND>],
    ) -> Result<(Vec<RegisterWrite>, Vec<Step>), String> {
        let (writes, rest) = split_writes(self.steps(list)?);
        refuse(
            (rest.iter()).any(|it| matches!(it, Step::Write(_) | Step::Change(..))),
            "stop must work when the process is dead or the card has gone, so it cannot read a \
             register or wait before a write; write whole registers, and put any waits last",
        )?;
        Ok((writes, rest))
    }
}

fn split_writes(mut steps: Vec<Step>) -> (Vec<RegisterWrite>, Vec<Step>) {
    let writes = Vec::from_iter(steps.iter().map_while(|it| match it {
        Step::Write(write) => Some(*write),
        _ => None,
    }));
    let rest = steps.split_off(writes.len());
    (writes, rest)
}
