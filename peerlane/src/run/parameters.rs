//! A kernel's parameters, on their way from any thread to the GPU.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Error;

/// Sets the parameters of a run's kernel. A frame gets all of a change, or none of it.
#[derive(Clone, Debug)]
pub struct Parameters {
    newest: Arc<Mutex<Option<Vec<u8>>>>,
    len: usize,
}

impl Parameters {
    pub(super) fn of_length(len: usize) -> Self {
        Self {
            newest: Arc::default(),
            len,
        }
    }

    /// The bytes in the kernel's structure.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Takes the bytes of the kernel's structure, little-endian. It does not wait for a frame.
    pub fn set(&self, bytes: &[u8]) -> Result<(), Error> {
        match (bytes.len(), self.len) {
            (given, needed) if given != needed => return Err(Error::Parameters { given, needed }),
            _ => *self.newest() = Some(bytes.to_vec()),
        }
        Ok(())
    }

    /// The same, from a file.
    pub fn load(&self, path: &Path) -> Result<(), Error> {
        self.set(&compute::read_parameters(path, self.len)?)
    }

    /// Those that the GPU has yet to be given.
    pub(super) fn newest(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
