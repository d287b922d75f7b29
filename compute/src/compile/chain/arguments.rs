//! Matching what a step gives to what its kernel takes. An error goes on from the argument's name.

use pcie::Size;
use serde::de::DeserializeOwned;

use super::scope::{FRAME, Scope};
use super::tables::{Address, ImageTable, LocalTable, PartTable, SamplerTable, numbers};
use crate::compile::call::Call;
use crate::compile::survey::{Argument, Kind};
use crate::gcn::MOST_LOCAL_BYTES;
use crate::types::{Shape, Type};
use crate::value::Value;

pub struct Binder<'a> {
    pub scope: &'a mut Scope,
    pub global: &'a [u32],
    pub call: Call,
    /// The buffers that the step gets, each with whether it may write to it.
    pub buffers: Vec<(String, bool)>,
}

fn table<T: DeserializeOwned>(given: &toml::Value, example: &str) -> Result<T, String> {
    given
        .clone()
        .try_into()
        .map_err(|error: toml::de::Error| match given.is_table() {
            true => format!("is given as {example}: {}", error.message()),
            false => format!("is given as {example}, and not as {given}"),
        })
}

/// One of what a pointer points to, or as many as there are values.
fn pointed_to(to: Option<&Type>, value: &Value) -> Result<Type, String> {
    let to = to.ok_or("points to void, so it takes a buffer and no numbers")?;
    Ok(match value {
        Value::List(all) if all.is_empty() => return Err("cannot point to no values".into()),
        Value::List(all) if to.bytes_of(value).is_err() => to.clone().array(all.len()),
        _ => to.clone(),
    })
}

impl Binder<'_> {
    pub fn bind(&mut self, argument: &Argument, given: &toml::Value) -> Result<(), String> {
        let expression = match &argument.kind {
            Kind::Pointer {
                to,
                is_written,
                is_constant,
            } => self.pointer(argument, to.as_ref(), [*is_written, *is_constant], given)?,
            Kind::Value(kind) => {
                let kind = kind.as_ref().ok_or("has a type that is not complete")?;
                let address = match given.as_str() {
                    Some(name) => format!("(ulong)({})", self.scope.parameter(name, kind)?),
                    None => self.call.constant(kind.bytes_of(&numbers(given)?)?),
                };
                format!("*(__constant {} *){address}", argument.type_name)
            }
            Kind::Local(to) => {
                let LocalTable { local } = table(given, "{ local = SIZE }")?;
                let least = to.as_ref().map_or(1, |it| it.size as u64);
                if !(least..=MOST_LOCAL_BYTES.into()).contains(&local.0) {
                    return Err(format!(
                        "takes from {} to {}, and is given {local}",
                        Size(least),
                        Size(MOST_LOCAL_BYTES.into())
                    ));
                }
                self.call.local(local.0)
            }
            Kind::Image { is_written } => self.image(&argument.type_name, *is_written, given)?,
            Kind::Sampler => sampler(given)?,
        };
        self.call.arguments.push(expression);
        Ok(())
    }

    fn pointer(
        &mut self,
        argument: &Argument,
        to: Option<&Type>,
        [is_written, is_constant]: [bool; 2],
        given: &toml::Value,
    ) -> Result<String, String> {
        let (name, is_frame) = (given.as_str(), argument.type_name == "peerlane_frame*");
        let address = match (name, name.and_then(|it| self.scope.default(it))) {
            (Some(FRAME), _) if is_frame => "pl_frame".into(),
            _ if is_frame => return Err(format!("is given as \"{FRAME}\"")),
            (Some(name), Some(default)) => {
                let kind = pointed_to(to, default)?;
                self.scope.parameter(name, &kind)?
            }
            (Some(name), _) => self.buffer(name, 0, to, is_written)?,
            _ if given.get("buffer").is_some() => {
                let PartTable { buffer, offset } =
                    table(given, "{ buffer = NAME, offset = SIZE }")?;
                self.buffer(&buffer, offset.map_or(0, |it| it.0), to, is_written)?
            }
            _ if is_written || !given.is_array() && !given.is_table() => {
                return Err(format!("needs the name of a buffer, and is given {given}"));
            }
            _ => {
                let value = numbers(given)?;
                let constant = self
                    .call
                    .constant(pointed_to(to, &value)?.bytes_of(&value)?);
                return Ok(match is_constant {
                    true => format!("(__constant void *){constant}"),
                    false => format!("(__global void *)(ulong){constant}"),
                });
            }
        };
        Ok(argument.pointer_to(&address))
    }

    fn buffer(
        &mut self,
        name: &str,
        offset: u64,
        to: Option<&Type>,
        is_written: bool,
    ) -> Result<String, String> {
        let (element, alignment) =
            to.map_or((1, 1), |it| (it.size.max(1) as u64, it.alignment as u64));
        if !offset.is_multiple_of(alignment) {
            return Err(format!("needs an offset that is a multiple of {alignment}"));
        }
        let (address, size) = self.scope.buffer(name, offset, element)?;
        // Other data may follow a structure, or share a frame.
        let is_array = offset == 0
            && name != "in"
            && name != "out"
            && !matches!(
                to,
                Some(Type {
                    shape: Shape::Struct(_),
                    ..
                })
            );
        if let Some(size) = size
            .map(u64::from)
            .filter(|it| is_array && !it.is_multiple_of(element))
        {
            return Err(format!(
                "has elements of {element} bytes, and \"{name}\" has {size}, which is no multiple of that"
            ));
        }
        self.buffers.push((name.into(), is_written));
        Ok(address)
    }

    fn image(
        &mut self,
        kind: &str,
        is_written: bool,
        given: &toml::Value,
    ) -> Result<String, String> {
        let dimensions = match (kind, is_written) {
            ("image1d_t", _) => 1,
            ("image2d_t", _) => 2,
            ("image3d_t", false) => 3,
            _ => return Err("is a kind of image that cannot be given; use image1d_t, image2d_t, or a read_only image3d_t".into()),
        };
        let example = "{ image = BUFFER, size = [WIDTH, HEIGHT], order = \"r\", type = \"float\" }";
        let ImageTable {
            image,
            offset,
            size,
            order,
            channel,
        } = table(given, example)?;
        let (size, offset) = (
            size.map_or(self.global.to_vec(), |it| it.0),
            offset.map_or(0, |it| it.0),
        );
        if size.len() != dimensions || !offset.is_multiple_of(channel.bytes()) {
            return Err(format!(
                "needs a size with {dimensions} numbers, and an offset of whole channels"
            ));
        }
        let pixel = order.channels() * channel.bytes();
        let bytes = size
            .iter()
            .fold(pixel, |bytes, &it| bytes.saturating_mul(it.into()));
        let (address, _) = self.scope.buffer(&image, offset, bytes)?;
        self.buffers.push((image, is_written));
        let kind = format!(
            "{} {kind}",
            if is_written {
                "__write_only"
            } else {
                "__read_only"
            }
        );
        Ok(self.call.image(
            &kind,
            &address,
            &size,
            &format!("CLK_{order}, CLK_{channel}"),
        ))
    }
}

fn sampler(given: &toml::Value) -> Result<String, String> {
    let example = "{ address = \"clamp\", filter = \"linear\", normalized = false }";
    let SamplerTable {
        normalized,
        address,
        filter,
    } = table(given, example)?;
    if matches!(address, Address::Repeat | Address::MirroredRepeat) && !normalized {
        return Err("can repeat only with normalized = true".into());
    }
    Ok(format!(
        "__builtin_astype((ulong)({} | CLK_ADDRESS_{address} | CLK_FILTER_{filter}), sampler_t)",
        u8::from(normalized)
    ))
}
