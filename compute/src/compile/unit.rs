//! Compiling the steps, side by side, and making one file of them.

use std::path::PathBuf;
use std::sync::Arc;

use super::source::{Source, Workspace, Wrapping};
use super::survey::Signature;
use crate::description::{Description, StepDescription, VERSION};
use crate::gcn::CodeObject;
use crate::kernel::Error;

/// One step, ready to be compiled.
pub struct Unit {
    source: Arc<Source>,
    around: Wrapping,
    /// What takes the place of `around` for the E9171.
    pub for_gcn: Option<Wrapping>,
    pub step: StepDescription,
}

impl Unit {
    pub fn new(source: Arc<Source>, kernel: &Signature, around: Wrapping) -> Self {
        Self {
            source,
            around,
            for_gcn: None,
            step: StepDescription {
                kernel: kernel.name.clone(),
                has_barrier: kernel.has_barrier(),
                prints: kernel.prints(),
                ..StepDescription::default()
            },
        }
    }

    /// Gives its object file, and its code object.
    fn compile(&self, tools: &Workspace) -> Result<(PathBuf, Vec<u8>), Error> {
        let object = tools.object(&self.source, self.for_gcn.as_ref().unwrap_or(&self.around))?;
        let code = tools.link(&self.source, std::slice::from_ref(&object))?;
        match CodeObject::parse(&code) {
            Ok(_) => Ok((object, code)),
            Err(cause) => Err(Error::new(
                &self.source.path,
                format!("{}: {cause}", self.step.kernel),
            )),
        }
    }
}

/// The file is the first step's code object, with the description as one more section.
pub fn build(
    tools: &Workspace,
    mut description: Description,
    units: Vec<Unit>,
) -> Result<Vec<u8>, Error> {
    let mut results = Vec::from_iter(units.iter().map(|_| (None, None)));
    rayon_core::scope(|scope| {
        for (unit, (gcn, ptx)) in units.iter().zip(&mut results) {
            scope.spawn(move |_| *gcn = Some(unit.compile(tools)));
            if !tools.compiler.skips_cuda {
                scope.spawn(move |_| *ptx = Some(tools.ptx(&unit.source, &unit.around)));
            }
        }
    });
    let mut first = None;
    for (
        Unit {
            source, mut step, ..
        },
        (gcn, ptx),
    ) in units.into_iter().zip(results)
    {
        let (object, code) = gcn.transpose()?.unwrap_or_default();
        match first {
            None => first = Some((source, object)),
            Some(_) => step.code = code,
        }
        description.steps.push(StepDescription { ptx, ..step });
    }
    description.version = VERSION;
    let Some((source, object)) = first else {
        return Ok(Vec::new());
    };
    let bytes = rmp_serde::to_vec_named(&description).map_err(|it| Error::new(&source.path, it))?;
    tools.link(&source, &[object, tools.describe(&bytes)?])
}
