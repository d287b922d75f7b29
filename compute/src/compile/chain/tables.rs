//! A chain's file, as it is written.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pcie::Size;
use serde::Deserialize;

use crate::value::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainTable {
    pub input_size: Option<Size>,
    pub output_size: Option<Size>,
    #[serde(default)]
    pub parameters: toml::Table,
    #[serde(default)]
    pub buffers: BTreeMap<String, BufferTable>,
    pub step: Vec<StepTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ file = NAME } or { size = SIZE }")]
pub struct BufferTable {
    pub file: Option<PathBuf>,
    pub size: Option<Size>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepTable {
    pub source: PathBuf,
    pub kernel: Option<String>,
    #[serde(default)]
    pub defines: Vec<String>,
    pub global: Sizes,
    pub local: Option<Sizes>,
    pub args: Vec<toml::Value>,
}

/// One to three, none of them 0.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Sizes(pub Vec<u32>);

impl TryFrom<toml::Value> for Sizes {
    type Error = String;

    fn try_from(given: toml::Value) -> Result<Self, String> {
        let all = given
            .as_array()
            .map_or(std::slice::from_ref(&given), Vec::as_slice);
        let size = |it: &toml::Value| u32::try_from(it.as_integer()?).ok().filter(|&it| it > 0);
        let sizes: Option<Vec<_>> = all.iter().map(size).collect();
        (sizes.filter(|it| (1..=3).contains(&it.len())).map(Self))
            .ok_or_else(|| format!("{given} is not one to three sizes, such as [640, 480]"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PartTable {
    pub buffer: String,
    pub offset: Option<Size>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LocalTable {
    pub local: Size,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageTable {
    pub image: String,
    pub offset: Option<Size>,
    pub size: Option<Sizes>,
    #[serde(default)]
    pub order: Order,
    #[serde(rename = "type")]
    pub channel: Channel,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SamplerTable {
    #[serde(default)]
    pub normalized: bool,
    pub address: Address,
    pub filter: Filter,
}

/// OpenCL's names: in lower case here, and shown as they follow `CLK_`.
macro_rules! names {
    ($($(#[$more:meta])* $name:ident { $($variants:tt)* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
        $(#[$more])*
        pub enum $name { $($variants)* }
    )*};
}

names! {
    #[derive(Default)]
    Order { #[default] R, Rg, Rgba, Bgra }
    Channel {
        SnormInt8, UnormInt8, SignedInt8, UnsignedInt8,
        SnormInt16, UnormInt16, SignedInt16, UnsignedInt16, HalfFloat,
        SignedInt32, UnsignedInt32, Float,
    }
    Address { None, ClampToEdge, Clamp, Repeat, MirroredRepeat }
    Filter { Nearest, Linear }
}

impl Order {
    pub fn channels(self) -> u64 {
        match self {
            Self::R => 1,
            Self::Rg => 2,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

impl Channel {
    pub fn bytes(self) -> u64 {
        match self {
            Self::SnormInt8 | Self::UnormInt8 | Self::SignedInt8 | Self::UnsignedInt8 => 1,
            Self::SignedInt32 | Self::UnsignedInt32 | Self::Float => 4,
            _ => 2,
        }
    }
}

/// An error goes on from the value's name.
pub fn numbers(given: &toml::Value) -> Result<Value, String> {
    use toml::Value::*;
    Ok(match given {
        Boolean(it) => (*it).into(),
        Integer(it) => (*it).into(),
        Float(it) => (*it).into(),
        Array(all) => Value::List(all.iter().map(numbers).collect::<Result<_, _>>()?),
        Table(all) => {
            let fields = all
                .iter()
                .map(|(name, it)| Ok((name.clone(), numbers(it)?)));
            Value::Fields(fields.collect::<Result<_, std::string::String>>()?)
        }
        String(_) | Datetime(_) => return Err(format!("has {given} in place of a number")),
    })
}
