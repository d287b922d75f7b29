//! A kernel's parameters, on their way from any thread to the GPU.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use compute::{ParameterBlock, Setting, Value};

use crate::error::Error;

/// Sets the parameters of a run's kernel. A frame gets all of a change, or none of it.
///
/// No call waits for a frame.
#[derive(Clone, Debug)]
pub struct Parameters(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    block: ParameterBlock,
    /// Whether the GPU, and `peerlane status`, have yet to be given them.
    is_pending: bool,
    is_unpublished: bool,
}

impl Parameters {
    pub(super) fn new(block: ParameterBlock) -> Self {
        let state = State {
            block,
            is_pending: false,
            is_unpublished: true,
        };
        Self(Arc::new(state.into()))
    }

    /// The bytes in the kernel's structure.
    pub fn size(&self) -> usize {
        self.lock().block.bytes.len()
    }

    /// Each one's name and newest value.
    pub fn values(&self) -> Vec<(String, Value)> {
        let block = self.lock().block.clone();
        block.values()
    }

    /// Changes those that are named, or with an error none.
    ///
    /// ```no_run,standalone_crate
    /// # fn change(parameters: peerlane::Parameters) -> Result<(), peerlane::Error> {
    /// use peerlane::Setting;
    /// parameters.update(&[Setting::new("gain", 1.5), Setting::new("weights", [1, 2, 1])])
    /// # }
    /// ```
    pub fn update(&self, settings: &[Setting]) -> Result<(), Error> {
        self.change(None, settings)
    }

    /// Takes the bytes of the kernel's structure, little-endian.
    pub fn set(&self, bytes: &[u8]) -> Result<(), Error> {
        self.change(Some(bytes), &[])
    }

    /// The same, from a file.
    pub fn load(&self, path: &Path) -> Result<(), Error> {
        self.set(&compute::read_parameters(path, self.size())?)
    }

    /// [`set`](Self::set) and then [`update`](Self::update), as one change.
    pub fn change(&self, bytes: Option<&[u8]>, settings: &[Setting]) -> Result<(), Error> {
        let mut state = self.lock();
        let mut block = state.block.clone();
        match bytes.map(|it| (it, it.len(), block.bytes.len())) {
            Some((_, given, needed)) if given != needed => {
                return Err(Error::Parameters { given, needed });
            }
            Some((bytes, ..)) => block.bytes.copy_from_slice(bytes),
            None => {}
        }
        block.set(settings).map_err(Error::Setting)?;
        *state = State {
            block,
            is_pending: true,
            is_unpublished: true,
        };
        Ok(())
    }

    pub(super) fn is_pending(&self) -> bool {
        self.lock().is_pending
    }

    /// Those that the GPU has yet to be given.
    pub(super) fn take_pending(&self) -> Option<Vec<u8>> {
        let mut state = self.lock();
        std::mem::take(&mut state.is_pending).then(|| state.block.bytes.clone())
    }

    pub(super) fn take_unpublished(&self) -> Option<ParameterBlock> {
        let mut state = self.lock();
        std::mem::take(&mut state.is_unpublished).then(|| state.block.clone())
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
