//! What a source's kernels take and call, read from its unoptimized IR with debug information.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::metadata::Metadata;
use crate::types::Type;

/// The built-ins whose argument is a dimension.
const OF_A_DIMENSION: [&str; 7] = [
    "get_global_id",
    "get_global_size",
    "get_global_offset",
    "get_local_id",
    "get_local_size",
    "get_group_id",
    "get_num_groups",
];

pub struct Survey {
    pub kernels: Vec<Signature>,
    /// That of `PEERLANE_PARAMETERS`.
    pub parameters: Option<Type>,
}

pub struct Signature {
    pub name: String,
    /// `FILE:LINE`
    pub place: String,
    pub arguments: Vec<Argument>,
    /// Its `reqd_work_group_size`.
    pub required_group: Option<[u32; 3]>,
    /// All that it calls, directly or not.
    calls: Vec<Call>,
}

pub struct Argument {
    pub name: String,
    /// As the source spells it, without qualifiers.
    pub type_name: String,
    pub kind: Kind,
}

pub enum Kind {
    Pointer {
        /// Otherwise it is `global`.
        is_constant: bool,
        is_written: bool,
        /// Absent for void.
        to: Option<Type>,
    },
    Local(Option<Type>),
    Image {
        is_written: bool,
    },
    Sampler,
    Value(Option<Type>),
}

#[derive(Clone)]
struct Call {
    /// Without its mangling.
    function: String,
    /// The constant dimension that it asks for, and where.
    dimension: Option<(u32, String)>,
}

/// The word that follows a `key` such as `!dbg`.
fn attachment<'a>(line: &'a str, key: &str) -> &'a str {
    let after = line.split_once(&format!(" {key} ")).unwrap_or_default().1;
    after.split([' ', ',']).next().unwrap_or_default()
}

/// The function that a line defines or calls, and what follows its parenthesis.
fn function(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once('@')?.1.split_once('(')?;
    Some((name.trim_matches('"'), rest))
}

fn demangled(symbol: &str) -> Option<&str> {
    let rest = symbol.strip_prefix("_Z")?;
    let (digits, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
    rest.get(..digits.parse().ok()?)
}

impl Survey {
    pub fn of(ir: &str) -> Self {
        let metadata = Metadata::of(ir);
        // Each function's first line, and its calls.
        let mut functions = BTreeMap::new();
        let mut heads = Vec::new();
        for text in ir.split("\ndefine ").skip(1) {
            let mut lines = text.lines().take_while(|&it| it != "}");
            let head = lines.next().unwrap_or_default();
            let name = function(head).unwrap_or_default().0;
            functions.insert(
                name,
                Vec::from_iter(lines.filter(|it| it.contains(" call "))),
            );
            heads.extend(head.contains(" amdgpu_kernel ").then_some((name, head)));
        }
        let parameter = |it| {
            Some((
                (metadata.field(it, "scope")?, metadata.number(it, "arg")?),
                it,
            ))
        };
        let variables = metadata
            .all("DILocalVariable")
            .filter_map(parameter)
            .collect();
        let signature = |&(name, head): &(&str, &str)| {
            let required = metadata.list(attachment(head, "!reqd_work_group_size"));
            let required = Vec::from_iter(required.iter().flat_map(|it| it.parse()));
            Signature {
                name: name.into(),
                place: metadata.place(attachment(head, "!dbg")),
                arguments: arguments(&metadata, &variables, head),
                required_group: required.try_into().ok(),
                calls: calls(&metadata, &functions, name),
            }
        };
        let mut globals = metadata.all("DIGlobalVariable");
        let declared = globals.find(|it| metadata.field(it, "name") == Some("peerlane_parameters"));
        let declared = declared.and_then(|it| metadata.field(it, "type"));
        Self {
            kernels: heads.iter().map(signature).collect(),
            parameters: declared.and_then(|it| metadata.kind(it)),
        }
    }
}

/// `variables` has each function's parameters, by its node and their number.
fn arguments(
    metadata: &Metadata,
    variables: &BTreeMap<(&str, usize), &str>,
    head: &str,
) -> Vec<Argument> {
    let [spaces, accesses, names, bases, qualifiers] = [
        "addr_space",
        "access_qual",
        "type",
        "base_type",
        "type_qual",
    ]
    .map(|it| metadata.list(attachment(head, &format!("!kernel_arg_{it}"))));
    let argument = |(at, type_name): (usize, &&str)| {
        let variable = variables.get(&(attachment(head, "!dbg"), at + 1));
        let field = |key| {
            variable
                .and_then(|it| metadata.field(it, key))
                .unwrap_or_default()
        };
        let [space, access, base, qualifier] = [&spaces, &accesses, &bases, &qualifiers]
            .map(|it| it.get(at).copied().unwrap_or_default());
        let kind = match space {
            _ if access != "none" => Kind::Image {
                is_written: access != "read_only",
            },
            _ if base == "sampler_t" => Kind::Sampler,
            "0" => Kind::Value(metadata.kind(field("type"))),
            "3" => Kind::Local(metadata.target(field("type"))),
            _ => Kind::Pointer {
                is_constant: space == "2",
                is_written: !qualifier.contains("const"),
                to: metadata.target(field("type")),
            },
        };
        let type_name = if access == "none" { type_name } else { base };
        Argument {
            name: field("name").into(),
            type_name: type_name.into(),
            kind,
        }
    };
    names.iter().enumerate().map(argument).collect()
}

fn calls(metadata: &Metadata, functions: &BTreeMap<&str, Vec<&str>>, kernel: &str) -> Vec<Call> {
    let (mut calls, mut pending, mut seen) = (Vec::new(), vec![kernel], BTreeSet::new());
    while let Some(caller) = pending.pop() {
        for line in functions.get(caller).into_iter().flatten() {
            let (symbol, rest) = function(line).unwrap_or_default();
            pending.extend(seen.insert(symbol).then_some(symbol));
            let function = demangled(symbol).unwrap_or(symbol);
            let constant = rest
                .split(')')
                .next()
                .and_then(|it| it.rsplit(' ').next()?.parse().ok());
            let constant = constant.filter(|_| OF_A_DIMENSION.contains(&function));
            calls.push(Call {
                function: function.into(),
                dimension: constant.map(|it| (it, metadata.place(attachment(line, "!dbg")))),
            });
        }
    }
    calls
}

impl Signature {
    fn calls(&self, beginnings: &[&str]) -> bool {
        let is_one = |it: &Call| beginnings.iter().any(|name| it.function.starts_with(name));
        self.calls.iter().any(is_one)
    }

    pub fn prints(&self) -> bool {
        self.calls.iter().any(|it| it.function == "printf")
    }

    pub fn has_barrier(&self) -> bool {
        self.calls(&["barrier", "wait_group_events"])
    }

    /// Whether a short last group would change its results.
    pub fn needs_whole_groups(&self) -> bool {
        self.has_barrier() || self.calls(&["get_local_size", "async_work_group"])
    }

    /// Whether it can tell how its work-items are grouped.
    pub fn sees_groups(&self) -> bool {
        self.needs_whole_groups() || self.calls(&["get_local_id", "get_group_id", "get_num_groups"])
    }

    /// The first call that asks for a dimension beyond so many, with its place.
    pub fn beyond(&self, dimensions: usize) -> Option<String> {
        self.calls.iter().find_map(
            |Call {
                 function,
                 dimension,
             }| {
                let (asked, place) = dimension.as_ref()?;
                (*asked as usize >= dimensions)
                    .then(|| format!("{} calls {function}({asked}) at {place}", self.name))
            },
        )
    }
}

impl Argument {
    /// An expression for this pointer, from one for an address in any space.
    pub fn pointer_to(&self, address: &str) -> String {
        match self.kind {
            Kind::Pointer {
                is_constant: true, ..
            } if address.starts_with("pl_frame") => {
                format!("__builtin_astype({address}, __constant void *)")
            }
            Kind::Pointer {
                is_constant: true, ..
            } => format!("(__constant void *)(ulong)({address})"),
            _ => format!("(__global void *)({address})"),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = match self.kind {
            Kind::Pointer {
                is_constant: true, ..
            } => "constant ",
            Kind::Pointer {
                is_written: false, ..
            } => "global const ",
            Kind::Pointer { .. } => "global ",
            Kind::Local(_) => "local ",
            Kind::Image { is_written: true } => "write_only ",
            _ => "",
        };
        write!(f, "{space}{} {}", self.type_name, self.name)
    }
}
