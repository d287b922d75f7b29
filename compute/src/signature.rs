//! The one signature that a kernel has.

use crate::gcn::CodeObject;

use super::Kernel;

/// Each argument, and whether the kernel only reads through it.
const ARGUMENTS: [(&str, bool); 5] = [
    ("global const T *in", true),
    ("global U *out", false),
    ("global const P *parameters", true),
    ("global S *state", false),
    ("global const peerlane_frame *frame", true),
];
const PARAMETERS: usize = 2;
const STATE: usize = 3;
const FRAME: usize = 4;

pub fn check(code: &CodeObject) -> Result<(), String> {
    let (name, arguments) = (code.name(), code.arguments());
    let wrong =
        arguments
            .iter()
            .zip(ARGUMENTS)
            .enumerate()
            .find(|(index, (argument, (_, read_only)))| {
                !argument.is_pointer()
                    || argument.is_read_only() != *read_only
                    || (*index == FRAME) != (argument.type_name == "peerlane_frame*")
            });
    let cause = match wrong {
        _ if arguments.len() != ARGUMENTS.len() => {
            format!(
                "it has {} arguments in place of {}",
                arguments.len(),
                ARGUMENTS.len()
            )
        }
        Some((index, (_, (expected, _)))) => {
            format!("argument {} is not like `{expected}`", index + 1)
        }
        None => return Ok(()),
    };
    let all = ARGUMENTS.map(|(text, _)| text).join(", ");
    Err(format!(
        "{name} has the wrong signature: {cause}; declare it as `kernel void {name}({all})`"
    ))
}

/// A kernel that names a type for memory that it never asked for would read and write another's.
pub fn check_declared(kernel: &Kernel) -> Result<(), String> {
    let needs = [
        (
            PARAMETERS,
            "parameters",
            "PEERLANE_PARAMETERS(type, defaults)",
            kernel.default_parameters().is_empty(),
        ),
        (
            STATE,
            "state",
            "PEERLANE_STATE(type)",
            kernel.state_bytes() == 0,
        ),
    ];
    for (index, what, declaration, is_missing) in needs {
        let type_name = &kernel.code().arguments()[index].type_name;
        if is_missing && type_name != "void*" {
            return Err(format!(
                "{} takes its {what} as `{type_name}` but declares none; add `{declaration};`, \
                 or make that argument a pointer to void",
                kernel.name()
            ));
        }
    }
    Ok(())
}
