//! Reading frames: an input, or a reference.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use pcie::{Region, Size};

use crate::error::Error;

/// How long a pipe is waited for at a time.
const PIPE_MILLISECONDS: u8 = 50;

#[derive(Clone)]
pub struct FrameFile {
    path: PathBuf,
    role: &'static str,
    file: Arc<File>,
    frame_size: u64,
    /// A pipe does not tell.
    pub frames: Option<u64>,
    /// How far [`fill`](Self::fill) has read.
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
                "standard input".into()
            } else {
                path.into()
            },
            role,
            file: Arc::new(file),
            frame_size,
            frames: size.map(|size| size / frame_size),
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

    /// Where frame `number` starts, as the frames go round and round.
    pub fn offset_of(&self, number: u64) -> u64 {
        self.frames.map_or(number, |frames| number % frames) * self.frame_size
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<(), Error> {
        let read = self.file.read_exact_at(into, offset);
        read.map_err(|cause| Error::file("read", &self.path, cause))
    }

    /// Reads frame `number`, which in a pipe is the next. False at the end of a pipe, or once
    /// `goes_on` says not to wait for it.
    pub fn fill(
        &mut self,
        number: u64,
        frame: &Region,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<bool, Error> {
        let failed = |cause| Error::file("read", &self.path, cause);
        let start = self.offset_of(number);
        if self.position != start {
            self.position = (&*self.file).seek(SeekFrom::Start(start)).map_err(failed)?;
        }
        let mut done = 0;
        while done < frame.len() {
            let mut pipe = [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)];
            while self.frames.is_none()
                && matches!(
                    poll(&mut pipe, PIPE_MILLISECONDS),
                    Ok(0) | Err(Errno::EINTR)
                )
            {
                if !goes_on() {
                    return Ok(false);
                }
            }
            match frame
                .view(done, frame.len() - done)?
                .read_from(&*self.file)
                .map_err(failed)?
            {
                0 if self.frames.is_some() => {
                    return Err(failed(io::ErrorKind::UnexpectedEof.into()));
                }
                0 => return self.check(self.position).map(|()| false),
                read => (done, self.position) = (done + read, self.position + read as u64),
            }
        }
        Ok(true)
    }
}
