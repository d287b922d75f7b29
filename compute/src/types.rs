//! A type of OpenCL C, and the little-endian bytes of its values.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub size: usize,
    pub alignment: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Signed,
    Unsigned,
    Float,
    /// Or a vector.
    Array(Box<Type>, usize),
    Struct(Vec<Field>),
    /// A pointer or a `half`, for which no number can be given.
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    #[serde(rename = "type")]
    pub kind: Type,
}

const DAMAGED: &str = "lies outside the parameters; compile the kernel again";

impl Type {
    pub fn scalar(size: usize, shape: Shape) -> Self {
        Self {
            size,
            alignment: size.max(1),
            shape,
        }
    }

    pub fn array(self, count: usize) -> Self {
        Self {
            size: self.size.saturating_mul(count),
            alignment: self.alignment,
            shape: Shape::Array(self.into(), count),
        }
    }

    pub fn structure(size: usize, fields: Vec<Field>) -> Self {
        Self {
            size,
            alignment: fields
                .iter()
                .map(|it| it.kind.alignment)
                .fold(1, usize::max),
            shape: Shape::Struct(fields),
        }
    }

    /// The offset and the type of a part such as `pid.gains[2]`.
    pub fn find(&self, path: &str) -> Result<(usize, &Self), String> {
        let (mut offset, mut kind) = (0_usize, self);
        for part in path.split(['.', '[']) {
            let index = part.strip_suffix(']').and_then(|it| it.parse().ok());
            let (step, found) = match (&kind.shape, index) {
                (Shape::Array(element, count), Some(index)) if index < *count => {
                    (element.size.saturating_mul(index), &**element)
                }
                (Shape::Struct(fields), _) => fields
                    .iter()
                    .find(|it| it.name == part)
                    .map(|it| (it.offset, &it.kind))
                    .ok_or_else(|| format!("does not exist; choose among {}", names(fields)))?,
                _ => return Err(format!("does not exist in {kind}")),
            };
            (offset, kind) = (offset.saturating_add(step), found);
        }
        Ok((offset, kind))
    }

    /// The bytes of a value, with zeroes for padding. An error goes on from the value's name.
    pub fn bytes_of(&self, value: &Value) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; self.size];
        self.write(value, &mut bytes, 0).map(|()| bytes)
    }

    /// Writes a value at `offset`.
    pub fn write(&self, value: &Value, all: &mut [u8], offset: usize) -> Result<(), String> {
        let bytes = all.get_mut(offset..).and_then(|it| it.get_mut(..self.size));
        let bytes = bytes.ok_or(DAMAGED)?;
        let wrong = |given: String| Err(format!("is {self}, and cannot be {given}"));
        match (&self.shape, value) {
            (Shape::Array(element, count), Value::List(values)) => {
                // The rows of a matrix may be given end to end.
                let row = values.len() / (*count).max(1);
                let has_rows = row > 1 && matches!(element.shape, Shape::Array(..));
                if values.len() != if has_rows { row * count } else { *count } {
                    return wrong(format!("{} values", values.len()));
                }
                values
                    .chunks(row.max(1))
                    .enumerate()
                    .try_for_each(|(at, it)| {
                        let whole = has_rows.then(|| Value::List(it.to_vec()));
                        let at = at.saturating_mul(element.size);
                        element.write(whole.as_ref().unwrap_or(&it[0]), bytes, at)
                    })
            }
            (Shape::Array(element, 1), _) => element.write(value, bytes, 0),
            (Shape::Struct(fields), Value::List(values)) if values.len() == fields.len() => {
                (fields.iter().zip(values)).try_for_each(|(field, it)| field.write(it, bytes))
            }
            (Shape::Struct(fields), Value::Fields(values)) if values.len() == fields.len() => {
                fields.iter().try_for_each(|field| {
                    match values.iter().find(|it| it.0 == field.name) {
                        Some((_, value)) => field.write(value, bytes),
                        None => wrong(format!("without {}", field.name)),
                    }
                })
            }
            (_, Value::List(values)) => wrong(format!("{} values", values.len())),
            _ => match self.bits(value) {
                Some(bits) => {
                    (bytes.iter_mut().zip(bits.to_le_bytes())).for_each(|(to, it)| *to = it);
                    Ok(())
                }
                None => wrong(value.to_string()),
            },
        }
    }

    /// Those of a number, if this type holds it. A NaN is never meant.
    #[expect(clippy::cast_possible_truncation, reason = "each result is checked")]
    fn bits(&self, value: &Value) -> Option<i128> {
        let (float, integer) = match *value {
            Value::Integer(it) => (it as f64, Some(it)),
            Value::Float(it) if !it.is_nan() => (it, (it.fract() == 0.0).then_some(it as i128)),
            _ => return None,
        };
        let count = 1_i128 << (8 * self.size.min(8));
        match (&self.shape, self.size) {
            (Shape::Signed, _) => integer.filter(|it| (-count / 2..count / 2).contains(it)),
            (Shape::Unsigned, _) => integer.filter(|it| (0..count).contains(it)),
            (Shape::Float, 8) => Some(float.to_bits().into()),
            (Shape::Float, 4) => Some(float as f32)
                .filter(|it| it.is_finite() == float.is_finite())
                .map(|it| it.to_bits().into()),
            _ => None,
        }
    }

    /// The value at `offset`, unless it is opaque.
    pub fn read(&self, all: &[u8], offset: usize) -> Option<Value> {
        let bytes = all.get(offset..)?.get(..self.size)?;
        let bits = || (bytes.iter().rev()).fold(0, |bits: u64, &it| bits << 8 | u64::from(it));
        Some(match &self.shape {
            Shape::Unsigned => bits().into(),
            Shape::Signed => {
                let unused = 64 - 8 * self.size.clamp(1, 8);
                ((bits() << unused).cast_signed() >> unused).into()
            }
            Shape::Float if self.size == 8 => f64::from_bits(bits()).into(),
            // By its shortest digits, so that 0.1 stays 0.1.
            Shape::Float => {
                let float = f32::from_bits(bits().try_into().ok()?);
                Value::Float(float.to_string().parse().ok()?)
            }
            Shape::Array(element, count) => {
                let elements = bytes.chunks(element.size.max(1)).take(*count);
                Value::List(
                    elements
                        .map(|it| element.read(it, 0))
                        .collect::<Option<_>>()?,
                )
            }
            Shape::Struct(fields) => {
                let read = |it: &Field| Some((it.name.clone(), it.kind.read(bytes, it.offset)?));
                Value::Fields(fields.iter().filter_map(read).collect())
            }
            Shape::Opaque => return None,
        })
    }
}

impl Field {
    fn write(&self, value: &Value, bytes: &mut [u8]) -> Result<(), String> {
        let written = self.kind.write(value, bytes, self.offset);
        written.map_err(|why| format!("has a field {}, which {why}", self.name))
    }
}

fn names(fields: &[Field]) -> String {
    fields.iter().map(|it| &it.name).join(", ")
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integer = match self.size {
            1 => "char",
            2 => "short",
            4 => "int",
            _ => "long",
        };
        match &self.shape {
            Shape::Signed => write!(f, "{integer}"),
            Shape::Unsigned => write!(f, "u{integer}"),
            Shape::Float if self.size == 8 => write!(f, "double"),
            Shape::Float => write!(f, "float"),
            Shape::Array(element, count) => write!(f, "{count} of {element}"),
            Shape::Struct(fields) => write!(f, "a structure of {}", names(fields)),
            Shape::Opaque => write!(f, "of a type that takes no number"),
        }
    }
}
