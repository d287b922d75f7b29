//! The one signature that a kernel has.

use crate::gcn::CodeObject;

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
    let (name, all) = (&code.name, ARGUMENTS.map(|(text, _)| text).join(", "));
    let wrong = |cause: String| {
        format!(
            "{name} has the wrong signature: {cause}; run it from a chain, which can give it any \
             arguments, or declare it as `kernel void {name}({all})`"
        )
    };
    let (has, needs) = (code.arguments.len(), ARGUMENTS.len());
    if has != needs {
        return Err(wrong(format!("it has {has} arguments in place of {needs}")));
    }
    for (index, argument) in code.arguments.iter().enumerate() {
        let (number, (expected, is_read_only)) = (index + 1, ARGUMENTS[index]);
        if !argument.is_pointer()
            || argument.is_read_only() != is_read_only
            || (index == FRAME) != (argument.type_name == "peerlane_frame*")
        {
            return Err(wrong(format!("argument {number} is not like `{expected}`")));
        }
    }
    Ok(())
}

/// A kernel that names a type for memory that it never asked for would read and write another's.
pub fn check_declared(code: &CodeObject, parameters: bool, state: bool) -> Result<(), String> {
    let check = |index: usize, is_declared: bool, what, declaration| {
        let (name, type_name) = (&code.name, &code.arguments[index].type_name);
        if is_declared || type_name == "void*" {
            return Ok(());
        }
        Err(format!(
            "{name} takes its {what} as `{type_name}` but declares none; add `{declaration};`, \
             or make that argument a pointer to void"
        ))
    };
    let declaration = "PEERLANE_PARAMETERS(type, defaults)";
    check(PARAMETERS, parameters, "parameters", declaration)?;
    check(STATE, state, "state", "PEERLANE_STATE(type)")
}
