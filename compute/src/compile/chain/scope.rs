//! What a chain's arguments can name: its frames, its buffers and its parameters.

use std::path::PathBuf;

use config::{ConfigFile, read_bytes};
use itertools::Itertools;
use pcie::Size;

use super::tables::{BufferTable, ChainTable, numbers};
use crate::description::{Buffer, Chain};
use crate::kernel::{Error, LARGEST_BUFFER};
use crate::types::{Field, Type};
use crate::value::Value;

/// Each takes a guard of the GPU's address space, which has room for about 60.
const MOST_BUFFERS: usize = 32;
/// Of all files. The rest of a compiled file is for code.
const MOST_DATA: Size = Size::mib(192);
pub const FRAME: &str = "frame";

pub struct Scope {
    pub chain: Chain,
    defaults: Vec<(String, Value)>,
    /// The parameters that have been given a type so far.
    pub fields: Vec<Field>,
}

fn bytes(size: Size) -> Result<u32, String> {
    (u32::try_from(size.0)
        .ok()
        .filter(|_| (1..=LARGEST_BUFFER.0).contains(&size.0)))
    .ok_or_else(|| format!("{size} is no size of a buffer; give from 1 byte to {LARGEST_BUFFER}"))
}

fn check_name(name: &str, is_taken: bool) -> Result<(), String> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
    if is_taken || ["in", "out", FRAME].contains(&name) {
        Err(format!("the name {name:?} is taken; choose another"))
    } else if name.is_empty() || !name.chars().all(is_plain) {
        Err(format!("{name:?} is no name; use letters, digits, _ and -"))
    } else {
        Ok(())
    }
}

impl Scope {
    /// Adds the files that it reads to `inputs`.
    pub fn new(
        file: &ConfigFile,
        table: &ChainTable,
        inputs: &mut Vec<PathBuf>,
    ) -> Result<Self, Error> {
        let size = |key, size: Option<Size>| {
            size.map(bytes)
                .transpose()
                .map_err(|why| file.fault(key, why))
        };
        let mut chain = Chain {
            input_bytes: size("input_size", table.input_size)?.map_or([1, u32::MAX], |it| [it; 2]),
            output_bytes: size("output_size", table.output_size)?,
            ..Chain::default()
        };
        if table.buffers.len() > MOST_BUFFERS {
            return Err(file.fault(
                "buffers",
                format!("a chain has at most {MOST_BUFFERS} buffers"),
            ));
        }
        for (name, BufferTable { file: path, size }) in &table.buffers {
            let fault = |why: String| file.fault(&format!("buffers.{name}"), why);
            check_name(name, false).map_err(fault)?;
            let path = path.as_ref().map(|it| file.beside(it));
            let room = MOST_DATA.0
                - chain
                    .buffers
                    .iter()
                    .map(|it| it.contents.len() as u64)
                    .sum::<u64>();
            let contents = path
                .as_ref()
                .map(|it| read_bytes(it, Size(room)))
                .transpose();
            let contents = contents.map_err(|it| fault(it.to_string()))?;
            let size = match (contents.as_ref().map(|it| Size(it.len() as u64)), *size) {
                (Some(has), Some(size)) if has != size => Err(format!(
                    "the file of {name} has {has}, and its size is {size}"
                )),
                (Some(Size(0)), _) => Err(format!("the file of {name} is empty")),
                (has, size) => has.or(size).ok_or(format!("give {name} a file or a size")),
            };
            chain.buffers.push(Buffer {
                name: name.clone(),
                bytes: size.and_then(bytes).map_err(fault)?,
                contents: contents.unwrap_or_default(),
            });
            inputs.extend(path);
        }
        let default = |(name, value): (&String, &toml::Value)| {
            let checked = check_name(name, table.buffers.contains_key(name));
            let value = checked
                .and_then(|()| numbers(value).map_err(|why| format!("the parameter {name} {why}")));
            value
                .map(|it| (name.clone(), it))
                .map_err(|why| file.fault(&format!("parameters.{name}"), why))
        };
        Ok(Self {
            chain,
            defaults: table
                .parameters
                .iter()
                .map(default)
                .collect::<Result<_, _>>()?,
            fields: Vec::new(),
        })
    }

    /// The first parameter that no argument names, and that thus has no type.
    pub fn unused_parameter(&self) -> Option<&str> {
        let mut names = self.defaults.iter().map(|it| &*it.0);
        names.find(|&name| self.fields.iter().all(|it| it.name != name))
    }

    pub fn default(&self, parameter: &str) -> Option<&Value> {
        self.defaults
            .iter()
            .find(|it| it.0 == parameter)
            .map(|it| &it.1)
    }

    /// Gives a parameter its type, and an expression for its address.
    pub fn parameter(&mut self, name: &str, kind: &Type) -> Result<String, String> {
        let default = self
            .default(name)
            .ok_or_else(|| self.unknown(name, "parameter"))?;
        let offset = match self.fields.iter().find(|it| it.name == name) {
            Some(field) if field.kind == *kind => field.offset,
            Some(field) => {
                return Err(format!(
                    "is {kind}, and an earlier argument has made {name} {}",
                    field.kind
                ));
            }
            None => {
                let (value, all) = (kind.bytes_of(default)?, &mut self.chain.parameters);
                // A structure may be aligned more than its fields are.
                let offset = all
                    .len()
                    .next_multiple_of(kind.size.next_power_of_two().min(128));
                all.resize(offset, 0);
                all.extend(value);
                self.fields.push(Field {
                    name: name.into(),
                    offset,
                    kind: kind.clone(),
                });
                offset
            }
        };
        Ok(format!("pl_parameters + {offset}"))
    }

    /// An expression for the address `offset` into a buffer, which must have so many bytes from there on.
    /// Also gives the buffer's size, unless that is the frame's.
    pub fn buffer(
        &mut self,
        name: &str,
        offset: u64,
        needs: u64,
    ) -> Result<(String, Option<u32>), String> {
        let [least, most] = self.chain.input_bytes;
        let input = Some(least).filter(|&it| it == most);
        let (start, size) = match (
            name,
            self.chain.buffers.iter().position(|it| it.name == name),
        ) {
            ("in", _) => ("pl_in".into(), input),
            ("out", _) => ("pl_out".into(), self.chain.output_bytes.or(input)),
            (_, Some(at)) => (
                format!("(__global uchar *)((__constant ulong *)(ulong)pl_state)[{at}]"),
                Some(self.chain.buffers[at].bytes),
            ),
            _ => return Err(self.unknown(name, "buffer")),
        };
        let end = Size(offset.saturating_add(needs));
        match size {
            Some(size) if end.0 > size.into() => {
                return Err(format!(
                    "needs {end} of \"{name}\", which has {}",
                    Size(size.into())
                ));
            }
            Some(_) => {}
            None => {
                self.chain.input_bytes[0] =
                    least.max(bytes(end).map_err(|_| format!("needs {end} of a frame"))?)
            }
        }
        Ok((format!("{start} + {offset}"), size))
    }

    fn unknown(&self, name: &str, what: &str) -> String {
        let mut buffers = ["in", "out"]
            .into_iter()
            .chain(self.chain.buffers.iter().map(|it| &*it.name));
        let known = match what {
            "buffer" => buffers.join(", "),
            _ => self.defaults.iter().map(|it| &it.0).join(", "),
        };
        let known = if known.is_empty() { "none" } else { &known };
        format!("needs a {what}, and \"{name}\" is none; the chain has {known}")
    }
}
