//! Numbers as users give them to a kernel.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Serialize, Serializer};

/// A parameter or an argument, before it has been given a type.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A whole number.
    Integer(i128),
    /// Any other.
    Float(f64),
    /// The elements of a vector or an array, or a structure's fields in their order.
    List(Vec<Value>),
    /// A structure's fields by name.
    Fields(Vec<(String, Value)>),
}

/// A parameter's name with its new value. As text it is `gain=1.5` or `weights=1,2,1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// It may go on to a field or an element, as in `pid.gain` or `matrix[1][2]`.
    pub name: String,
    /// What it is to be.
    pub value: Value,
}

impl Setting {
    /// Takes any number, and an array or a `Vec` of them.
    pub fn new(name: impl Into<String>, value: impl Into<Value>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
        }
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text
            .split_once('=')
            .ok_or_else(|| format!("{text:?} is not NAME=VALUE, with no space around the ="))?;
        // Brackets only repeat what the type says.
        let numbers = value.replace(['[', ']'], " ");
        let numbers = numbers.split(',').map(|it| number(it.trim()));
        let numbers = numbers.collect::<Option<Vec<_>>>().ok_or_else(|| {
            format!(
                "{name} cannot be {value:?}; give a number such as 1.5, or several such as 1,2,1"
            )
        })?;
        let value = numbers.into_iter().exactly_one();
        let value = value.unwrap_or_else(|all| Value::List(all.collect()));
        Ok(Self::new(name.trim(), value))
    }
}

fn number(text: &str) -> Option<Value> {
    let integer = match text.to_lowercase().as_str() {
        "true" => Some(1),
        "false" => Some(0),
        // Its sign counts in a float.
        "-0" => None,
        text => match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
            None => text.parse().ok(),
        },
    };
    // Too many digits must not pass for an infinity.
    let is_meant = |it: &f64| it.is_finite() || !text.contains(|it: char| it.is_ascii_digit());
    let float = || text.parse().ok().filter(is_meant).map(Value::Float);
    integer.map(Value::Integer).or_else(float)
}

macro_rules! from_numbers {
    ($variant:ident: $($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self::$variant(number.into())
            }
        }
    )*};
}
from_numbers!(Integer: bool, i8, u8, i16, u16, i32, u32, i64, u64);
from_numbers!(Float: f32, f64);

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(elements: Vec<T>) -> Self {
        Self::List(elements.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(elements: [T; N]) -> Self {
        Vec::from(elements).into()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::List(elements) => write!(f, "[{}]", elements.iter().format(", ")),
            Self::Fields(fields) => {
                let fields = fields.iter().map(|(name, it)| format!("{name} = {it}"));
                write!(f, "{{ {} }}", fields.format(", "))
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Integer(number) => to.serialize_i128(*number),
            Self::Float(number) => to.serialize_f64(*number),
            Self::List(elements) => to.collect_seq(elements),
            Self::Fields(fields) => to.collect_map(fields.iter().map(|(name, it)| (name, it))),
        }
    }
}
