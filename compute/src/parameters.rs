//! A kernel's parameters: their bytes, and the names and types that those have.

use std::path::Path;

use config::{FileError, read_bytes};
use pcie::Size;
use serde::{Deserialize, Serialize};

use crate::types::{Field, Type};
use crate::value::{Setting, Value};

/// More than a code object's constants can take.
const LARGEST_FILE: Size = Size::mib(16);

/// One set of values for all of a kernel's parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParameterBlock {
    /// As the GPU reads them.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    layout: Type,
}

impl ParameterBlock {
    pub(crate) fn new(bytes: Vec<u8>, fields: Vec<Field>) -> Self {
        let layout = Type::structure(bytes.len(), fields);
        Self { bytes, layout }
    }

    /// Changes those that are named, or with an error none.
    pub fn set(&mut self, settings: &[Setting]) -> Result<(), String> {
        let mut bytes = self.bytes.clone();
        for Setting { name, value } in settings {
            if self.layout == Type::structure(bytes.len(), Vec::new()) {
                return Err(match bytes.len() {
                    0 => format!("the kernel has no parameters, so {name} cannot be set"),
                    _ => "the kernel's file has no names of parameters; compile it again".into(),
                });
            }
            let found = self.layout.find(name);
            let written = found.and_then(|(offset, it)| it.write(value, &mut bytes, offset));
            written.map_err(|why| format!("the parameter {name} {why}"))?;
        }
        self.bytes = bytes;
        Ok(())
    }

    /// Each one's name and value.
    pub fn values(&self) -> Vec<(String, Value)> {
        match self.layout.read(&self.bytes, 0) {
            Some(Value::Fields(fields)) => fields,
            _ => Vec::new(),
        }
    }
}

/// Reads parameters for a kernel whose own take `needs` bytes: its structure, little-endian.
pub fn read_parameters(path: &Path, needs: usize) -> Result<Vec<u8>, FileError> {
    let bytes = read_bytes(path, LARGEST_FILE)?;
    let cause = match (bytes.len(), needs) {
        (has, _) if has == needs => return Ok(bytes),
        (_, 0) => "the kernel has no parameters; leave this file out".to_owned(),
        (has, _) => format!(
            "it has {has} bytes, and the kernel's parameters take {needs}; give the bytes of that \
             structure, little-endian and not as text, or set them by name"
        ),
    };
    Err(FileError::new(path, cause))
}
