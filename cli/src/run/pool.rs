//! `--pool`: a device, or a file that has nothing to lose.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use pcie::Mapping;
use peerlane::config::FileError;

const CHUNK: usize = 4096;

/// Dropping it leaves a file as it was found, and so fit for the next run.
pub struct Pool {
    pub memory: Mapping,
    /// The one value that all of a file's bytes had.
    blank: Option<u8>,
}

fn chunks(memory: &Mapping) -> impl Iterator<Item = (usize, usize)> {
    let starts = (0..memory.len()).step_by(CHUNK);
    starts.map(|at| (at, CHUNK.min(memory.len() - at)))
}

fn blank(memory: &Mapping) -> io::Result<u8> {
    let (mut chunk, mut first) = ([0; CHUNK], None);
    for (at, len) in chunks(memory) {
        (memory.read_bytes(at, &mut chunk[..len])).map_err(io::Error::other)?;
        if chunk[..len] != [*first.get_or_insert(chunk[0]); CHUNK][..len] {
            return Err(io::Error::other(
                "it holds data, which would be lost; make a new file with `truncate -s SIZE`",
            ));
        }
    }
    Ok(first.unwrap_or(0))
}

impl Pool {
    pub fn map(path: &Path) -> Result<Self, FileError> {
        let map = || {
            let mut file = File::options().read(true).write(true).open(path)?;
            let kind = file.metadata()?.file_type();
            if kind.is_block_device() {
                return Err(io::Error::other("it is a disk; name a file in /dev/shm"));
            }
            let len = usize::try_from(file.seek(SeekFrom::End(0))?).map_err(io::Error::other)?;
            let memory = Mapping::of_file(&file, 0, len)?;
            let blank = kind.is_file().then(|| blank(&memory)).transpose()?;
            Ok(Self { memory, blank })
        };
        map().map_err(|error| FileError::new(path, format!("cannot map it as the pool: {error}")))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some(byte) = self.blank {
            for (at, len) in chunks(&self.memory) {
                // Each chunk lies inside the mapping.
                let _ = self.memory.write_bytes(at, &[byte; CHUNK][..len]);
            }
        }
    }
}
