//! Reading frames: an input, or a reference.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use pcie::{Region, Size, View};

use crate::error::Error;

/// How long a pipe is waited for at a time.
const PIPE_MILLISECONDS: u8 = 50;

#[derive(Clone)]
pub struct FrameFile {
    path: Arc<Path>,
    role: &'static str,
    file: Arc<File>,
    frame_size: u64,
    /// A pipe does not tell.
    pub frames: Option<u64>,
    /// When it had last been written, as it was opened.
    modified: Option<SystemTime>,
    /// How far [`read_next`](Self::read_next) has read.
    position: u64,
}

impl FrameFile {
    /// Opens a file that holds whole frames. An `input` may also be a pipe, or `-`.
    pub fn open(path: &Path, is_input: bool, Size(frame_size): Size) -> Result<Self, Error> {
        let role = if is_input { "input" } else { "reference" };
        let is_stdin = is_input && path == Path::new("-");
        let open = || {
            let file = match is_stdin {
                true => io::stdin().as_fd().try_clone_to_owned()?.into(),
                // A named pipe would otherwise keep us until it has a writer.
                false => File::options()
                    .read(true)
                    .custom_flags(nix::libc::O_NONBLOCK)
                    .open(path)?,
            };
            io::Result::Ok((file.metadata()?, file))
        };
        let (metadata, file) = open().map_err(|error| Error::bad_file(path, role, error))?;
        if metadata.is_dir() || !(is_input || metadata.is_file()) {
            return Err(Error::bad_file(path, role, "it is not a regular file"));
        }
        let size = (metadata.is_file() && !is_stdin).then_some(metadata.len());
        let it = Self {
            path: if is_stdin {
                Path::new("standard input").into()
            } else {
                path.into()
            },
            role,
            file: Arc::new(file),
            frame_size,
            frames: size.map(|size| size / frame_size),
            modified: metadata.modified().ok(),
            position: 0,
        };
        size.map_or(Ok(()), |size| it.check(size)).map(|()| it)
    }

    fn check(&self, size: u64) -> Result<(), Error> {
        if size > 0 && size.is_multiple_of(self.frame_size) {
            return Ok(());
        }
        let why = format!(
            "it holds {}, which is not one or more whole frames of {}; check the file and the frame size",
            Size(size),
            Size(self.frame_size)
        );
        Err(Error::bad_file(&self.path, self.role, why))
    }

    /// Fails if a regular file has been written since it was opened. Linux notes a write before it
    /// stores the bytes, so this vouches for all that has been read.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        let failed = |cause| Error::file("read", &self.path, cause);
        let now = self.file.metadata().map_err(failed)?;
        let size = self.frames.map(|it| it * self.frame_size);
        if Some(now.len()) == size && now.modified().ok() == self.modified {
            return Ok(());
        }
        Err(failed(io::Error::other(
            "it was changed during the run; let its writer finish first, or use a copy",
        )))
    }

    /// Why a read failed. A change is the likeliest cause.
    fn explain(&self, cause: io::Error) -> Error {
        let changed = self.check_unchanged().err();
        changed.unwrap_or_else(|| Error::file("read", &self.path, cause))
    }

    /// Where frame `number` starts, as the frames go round and round.
    pub fn offset_of(&self, number: u64) -> u64 {
        self.frames.map_or(number, |frames| number % frames) * self.frame_size
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<(), Error> {
        let read = self.file.read_exact_at(into, offset);
        read.map_err(|cause| self.explain(cause))
    }

    /// Reads whole frames from `number` on, or one part of that frame from its byte `at` on.
    pub fn read_frames(&self, mut number: u64, at: usize, mut into: &[View]) -> Result<(), Error> {
        let failed = |cause| self.explain(cause);
        while !into.is_empty() {
            let to_end = self.frames.map_or(u64::MAX, |all| all - number % all);
            let (now, later) =
                into.split_at(into.len().min(to_end.try_into().unwrap_or(usize::MAX)));
            let (start, mut done) = (self.offset_of(number) + at as u64, 0);
            while done < now.iter().map(|it| it.len()).sum() {
                match pcie::read_at(&*self.file, start + done as u64, now, done).map_err(failed)? {
                    0 => return Err(failed(io::ErrorKind::UnexpectedEof.into())),
                    read => done += read,
                }
            }
            (number, into) = (number + now.len() as u64, later);
        }
        self.check_unchanged()
    }

    /// Reads a pipe's next frame. False at its end, or once `goes_on` says not to wait for it.
    pub fn read_next(
        &mut self,
        frame: &Region,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<bool, Error> {
        let failed = |cause| Error::file("read", &self.path, cause);
        let mut done = 0;
        while done < frame.len() {
            let mut pipe = [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)];
            while matches!(
                poll(&mut pipe, PIPE_MILLISECONDS),
                Ok(0) | Err(Errno::EINTR)
            ) {
                if !goes_on() {
                    return Ok(false);
                }
            }
            match frame
                .view(done, frame.len() - done)?
                .read_from(&*self.file)
                .map_err(failed)?
            {
                0 => return self.check(self.position).map(|()| false),
                read => (done, self.position) = (done + read, self.position + read as u64),
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use pcie::Mapping;

    use super::*;

    #[test]
    fn no_frame_comes_from_a_file_that_has_changed() {
        let changes: [fn(&File) -> io::Result<()>; 3] = [
            |it| it.write_all_at(b"new", 1),
            |it| it.set_len(2),
            |it| it.set_len(16),
        ];
        for change in changes {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, b"old, too").unwrap();
            file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            let frames = FrameFile::open(file.path(), true, Size(4)).unwrap();
            let slot = Mapping::anonymous(4).unwrap();
            let read = || frames.read_frames(0, 0, &[slot.view(0, 4).unwrap()]);
            // Losing its name is no change.
            let file = file.into_file();
            read().unwrap();
            change(&file).unwrap();
            let error = read().unwrap_err().to_string();
            assert!(error.contains("changed during the run"), "{error}");
        }
    }
}
