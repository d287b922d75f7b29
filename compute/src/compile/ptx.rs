//! Making one block of statements of a step's PTX, for a CUDA kernel to hold as inline assembly.
//!
//! `include/work_items.h` and `include/call.h` name the registers that it reads, and the one that
//! it writes.

use itertools::Itertools;

/// The module's variables go inside the block, so that no two steps' names clash.
pub fn block(module: &str) -> Result<String, String> {
    let lines = module
        .lines()
        .map(|it| it.split("//").next().unwrap_or_default().trim_end());
    let lines = lines.filter(|it| !it.is_empty());
    let is_variable = |it: &&str| {
        [".global ", ".const ", ".shared "]
            .iter()
            .any(|space| it.starts_with(space))
    };
    let variables = lines
        .clone()
        .map(|it| it.trim_start_matches(".visible "))
        .filter(is_variable);
    let body = lines.skip_while(|it| !it.ends_with(".func peerlane_step()"));
    let body = Vec::from_iter(
        body.skip(2)
            .take_while(|&it| it != "}")
            .map(str::trim_start),
    );
    if body.is_empty() || body.iter().any(|it| it.starts_with("call")) {
        return Err("it calls a function that cannot be inlined, or that libclc lacks".into());
    }
    let statements = variables.chain(body).join("\n");
    // `constant` arguments lie in global memory, so all that is constant must.
    let statements = statements
        .replace(".const", ".global")
        .replace("ret;", "bra pl_end;");
    Ok(format!("{{\n{statements}\npl_end:\n}}\n"))
}
