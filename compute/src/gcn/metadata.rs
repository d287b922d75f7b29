//! The compiler's notes on a kernel, in MessagePack.

use serde::Deserialize;

use super::CodeError;
use super::limits::{LARGEST_GROUP, USUAL_GROUP};

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
pub struct Kernel {
    #[serde(rename = ".name")]
    pub name: String,
    /// The name of its descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub uses_dynamic_stack: bool,
    #[serde(rename = ".args", default)]
    arguments: Vec<Argument>,
    #[serde(rename = ".reqd_workgroup_size")]
    required_group: Option<[u32; 3]>,
    #[serde(rename = ".max_flat_workgroup_size")]
    largest_group: u32,
}

/// One argument of a kernel.
#[derive(Clone, Debug, Deserialize)]
pub struct Argument {
    /// Its type as the source spells it, without qualifiers.
    #[serde(rename = ".type_name", default)]
    pub type_name: String,
    #[serde(rename = ".value_kind")]
    kind: String,
    #[serde(rename = ".address_space", default)]
    address_space: String,
    #[serde(rename = ".is_const", default)]
    is_const: bool,
}

impl Argument {
    /// Whether it points to global or constant memory.
    pub fn is_pointer(&self) -> bool {
        self.kind == "global_buffer"
    }

    /// Whether the kernel cannot write through it.
    pub fn is_read_only(&self) -> bool {
        self.is_const || self.address_space == "constant"
    }
}

pub fn only_kernel(note: &[u8], name: Option<&str>) -> Result<Kernel, CodeError> {
    let Metadata { mut kernels } = rmp_serde::from_slice(note)
        .map_err(|_| CodeError::Damaged("its metadata cannot be read"))?;
    kernels.retain(|kernel| name.is_none_or(|name| kernel.name == name));
    if kernels.len() > 1 {
        let names: Vec<_> = kernels.into_iter().map(|kernel| kernel.name).collect();
        return Err(CodeError::SeveralKernels(names.join(", ")));
    }
    kernels.pop().ok_or(CodeError::NoKernel)
}

impl Kernel {
    pub fn group_size(&self) -> Result<u32, CodeError> {
        let usual = [self.largest_group.min(USUAL_GROUP), 1, 1];
        match self.required_group.unwrap_or(usual) {
            [size @ 1..=LARGEST_GROUP, 1, 1] => Ok(size),
            shape => Err(CodeError::GroupShape(shape)),
        }
    }

    /// Those of the source. The compiler adds others, which are fine only where zero will do.
    pub fn own_arguments(&self) -> Result<Vec<Argument>, CodeError> {
        let mut own = Vec::new();
        for argument in &self.arguments {
            match argument.kind.as_str() {
                "hidden_none" | "hidden_multigrid_sync_arg" => {}
                kind if kind.starts_with("hidden_global_offset") => {}
                kind if kind.starts_with("hidden_") => {
                    return Err(CodeError::NeedsRuntime(format!("the argument {kind}")));
                }
                _ => own.push(argument.clone()),
            }
        }
        Ok(own)
    }
}
