//! A chain: steps, each a kernel with any signature, and the buffers and parameters that they share.

mod arguments;
mod grid;
mod scope;
mod tables;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use config::ConfigFile;
use itertools::Itertools;

use self::arguments::Binder;
use self::scope::Scope;
use self::tables::{ChainTable, StepTable};
use super::call::Call;
use super::source::Source;
use super::survey::Survey;
use super::unit::Unit;
use crate::description::Description;
use crate::kernel::Error;

/// The launches of all must fit one command buffer.
const MOST_STEPS: usize = 256;

/// Checks a chain against its sources, and adds the files that it names to `inputs`.
pub fn plan(
    path: &Path,
    inputs: &mut Vec<PathBuf>,
    mut survey: impl FnMut(&Source) -> Result<Survey, Error>,
) -> Result<(Description, Vec<Unit>), Error> {
    let file = ConfigFile::read(path)?;
    let table: ChainTable = file.deserialize("add it")?;
    if !(1..=MOST_STEPS).contains(&table.step.len()) {
        return Err(file.fault("step", format!("a chain has 1 to {MOST_STEPS} steps")));
    }
    let mut scope = Scope::new(&file, &table, inputs)?;
    let (mut sources, mut units) = (BTreeMap::new(), Vec::new());
    for (index, step) in table.step.iter().enumerate() {
        let fault = |key: &str, why: String| file.fault(&format!("step.{index}.{key}"), why);
        let (source, survey) = match sources.entry((&step.source, &step.defines)) {
            Entry::Occupied(it) => it.into_mut(),
            Entry::Vacant(it) => {
                let source = Source::read(&file.beside(&step.source), &step.defines);
                let source = source.map_err(|it| fault("source", it.to_string()))?;
                inputs.push(source.path.clone());
                let found = survey(&source)?;
                it.insert((Arc::new(source), found))
            }
        };
        units.push(unit(step, source, survey, &mut scope).map_err(|(key, why)| fault(&key, why))?);
    }
    if let Some(name) = scope.unused_parameter() {
        let why =
            format!("no step has the parameter {name} among its args; add it there, or remove it");
        return Err(file.fault(&format!("parameters.{name}"), why));
    }
    let mut given = units.iter().flat_map(|it| &it.step.buffers);
    if !given.any(|(name, is_written)| name == "out" && *is_written) {
        let last = format!("step.{}.args", units.len() - 1);
        return Err(file.fault(
            &last,
            "no step can write \"out\", so every result would be zeroes",
        ));
    }
    let description = Description {
        parameters: scope.fields,
        chain: Some(scope.chain),
        ..Description::default()
    };
    Ok((description, units))
}

/// An error comes with the key that is to blame.
fn unit(
    step: &StepTable,
    source: &Arc<Source>,
    survey: &Survey,
    scope: &mut Scope,
) -> Result<Unit, (String, String)> {
    let is_meant = |name: &String| step.kernel.as_ref().is_none_or(|it| it == name);
    let Ok(kernel) = survey
        .kernels
        .iter()
        .filter(|it| is_meant(&it.name))
        .exactly_one()
    else {
        let (path, all) = (
            source.path.display(),
            survey.kernels.iter().map(|it| &it.name).join(", "),
        );
        let why = match &step.kernel {
            _ if all.is_empty() => format!("{path} has no kernel"),
            Some(name) => format!("{path} has no kernel {name}; choose among {all}"),
            None => format!("{path} has several kernels; set kernel to one of {all}"),
        };
        return Err(("kernel".into(), why));
    };
    let (name, place, takes) = (&kernel.name, &kernel.place, &kernel.arguments);
    if step.args.len() != takes.len() {
        let (given, count, all) = (step.args.len(), takes.len(), takes.iter().format(", "));
        return Err((
            "args".into(),
            format!("args has {given}, and {name} at {place} takes {count}: {all}"),
        ));
    }
    let (grid, groups) = grid::of(step, kernel).map_err(|(key, why)| (key.into(), why))?;
    let mut binder = Binder {
        scope,
        global: &step.global.0,
        call: Call::default(),
        buffers: Vec::new(),
    };
    for (at, (argument, given)) in takes.iter().zip(&step.args).enumerate() {
        binder.bind(argument, given).map_err(|why| {
            let number = at + 1;
            (
                format!("args.{at}"),
                format!("argument {number} of {name} at {place}, `{argument}`, {why}"),
            )
        })?;
    }
    let mut unit = Unit::new(
        Arc::clone(source),
        kernel,
        binder.call.wrapping(kernel, &grid),
    );
    (unit.step.groups, unit.step.buffers) = (groups, binder.buffers);
    Ok(unit)
}
