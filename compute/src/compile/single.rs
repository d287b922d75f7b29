//! A kernel with Peerlane's own signature, whose source says how it is launched.

use super::call::{BUILT_INS, Call, Grid};
use super::source::{Source, Wrapping};
use super::survey::{Signature, Survey};
use super::unit::Unit;
use crate::description::Description;
use crate::gcn::{CodeError, USUAL_GROUP};
use crate::kernel::Error;
use crate::types::{Field, Shape};

const WHOLE_GROUPS: &str = "PL_EXPORT uchar peerlane_needs_whole_groups = 1;";

pub fn plan(source: Source, survey: &Survey) -> Result<(Description, Vec<Unit>), Error> {
    let kernel = match &survey.kernels[..] {
        [kernel] => Ok(kernel),
        [] => Err(CodeError::NoKernel),
        all => Err(CodeError::SeveralKernels(itertools::join(
            all.iter().map(|it| &it.name),
            ", ",
        ))),
    };
    let kernel = kernel.map_err(|cause| Error::new(&source.path, cause))?;
    if let Some(call) = kernel.beyond(1) {
        let fix = "run it from a chain, whose steps have up to three";
        return Err(Error::new(
            &source.path,
            format!("{call}, and its launch has one dimension; {fix}"),
        ));
    }
    let grid = Grid {
        global: None,
        local: vec![kernel.required_group.map_or(USUAL_GROUP, |it| it[0])],
    };
    let mut unit = Unit::new(
        source.into(),
        kernel,
        Call::plain(kernel).wrapping(kernel, &grid),
    );
    // On the E9171 it is the entry itself, and its constants describe it.
    unit.for_gcn = Some(Wrapping {
        before: BUILT_INS.clone(),
        after: if kernel.needs_whole_groups() {
            WHOLE_GROUPS
        } else {
            ""
        }
        .into(),
    });
    let description = Description {
        parameters: parameters(survey, kernel),
        ..Description::default()
    };
    Ok((description, vec![unit]))
}

/// A structure's fields, or any other type by the name of the kernel's argument.
fn parameters(survey: &Survey, kernel: &Signature) -> Vec<Field> {
    let (Some(kind), Some(argument)) = (survey.parameters.clone(), kernel.arguments.get(2)) else {
        return Vec::new();
    };
    match kind.shape {
        Shape::Struct(fields) => fields,
        _ => vec![Field {
            name: argument.name.clone(),
            offset: 0,
            kind,
        }],
    }
}
