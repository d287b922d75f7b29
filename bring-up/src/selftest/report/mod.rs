//! The report: plain text that only grows, and is on the disk before each step runs.

mod linux_log;
mod registers;
mod system;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use board_t1040::plan::Plan;
use config::FileError;
use nix::sys::statfs::{FsType, TMPFS_MAGIC, fstatfs};

pub use linux_log::LinuxLog;
pub use registers::registers;

use super::options::{Error, Options};
use super::record::{Observation, Record};
use super::step::Step;

const RAMFS_MAGIC: FsType = FsType(0x8584_58f6);

pub struct Report {
    pub path: PathBuf,
    file: File,
    log: LinuxLog,
}

/// Makes `named`, or else the first free `peerlane-selftest-N.txt` in `folder`.
fn create_new(named: Option<&Path>, folder: &Path) -> Result<(PathBuf, File), FileError> {
    let mut number = 1u64;
    loop {
        let numbered = || folder.join(format!("peerlane-selftest-{number}.txt"));
        let path = named.map_or_else(numbered, Path::to_owned);
        match File::create_new(&path) {
            Ok(file) => return Ok((path, file)),
            Err(error) if named.is_none() && error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => {
                let cause =
                    format!("cannot create the report: {error}; name another with --report");
                return Err(FileError::new(&path, cause));
            }
        }
        number += 1;
    }
}

impl Report {
    pub fn create(named: Option<&Path>) -> Result<Self, Error> {
        let (path, file) = create_new(named, Path::new(""))?;
        let kind = fstatfs(&file).map(|disk| disk.filesystem_type());
        if kind.is_ok_and(|kind| [TMPFS_MAGIC, RAMFS_MAGIC].contains(&kind)) {
            log::warn!(
                "{} is in RAM, where a crash would lose it; --report can name a file on a disk",
                path.display()
            );
        }
        let log = LinuxLog::open();
        Ok(Self { path, file, log })
    }

    fn failed(&self, cause: io::Error) -> Error {
        let path = self.path.clone();
        Error::Report { path, cause }
    }

    fn append(&mut self, text: &str) -> Result<(), Error> {
        let written = self.file.write_all(text.as_bytes());
        let synced = written.and_then(|()| self.file.sync_all());
        synced.map_err(|cause| self.failed(cause))
    }

    pub fn begin(&mut self, options: &Options, plan: &Plan) -> Result<(), Error> {
        let log = self.log.new_lines();
        let system = system::describe(options, plan);
        self.append(&format!("{system}\n== Linux's log so far\n{log}"))?;
        // The file's name has to survive a crash too.
        let folder = Path::new(".").join(&self.path).with_file_name("");
        let synced = File::open(folder).and_then(|folder| folder.sync_all());
        synced.map_err(|cause| self.failed(cause))
    }

    pub fn announce(&mut self, step: Step) -> Result<(), Error> {
        let line = format!("{step}: about to {}", step.action());
        self.append(&format!("\n== Step {line}\n"))?;
        // Unlike a terminal's output, this has left the serial port when the write returns. It has
        // an error's priority so that `quiet` lets it by. Without root the first step fails anyway.
        let _ = fs::write("/dev/kmsg", format!("<3>peerlane selftest: {line}\n"));
        Ok(())
    }

    pub fn record(&mut self, record: &Record, dump: &str) -> Result<(), Error> {
        let mut text = format!("{}: {}\n", record.result, record.detail);
        for observation in &record.observations {
            text += &describe(observation);
        }
        for finding in &record.findings {
            let severity = if finding.is_error() {
                "error"
            } else {
                "warning"
            };
            text += &format!(
                "{severity}: {}\n    fix: {}\n",
                finding.message, finding.fix
            );
        }
        text += &self.log.new_lines();
        self.append(&(text + dump))
    }

    pub fn end(&mut self, conclusion: &str) -> Result<(), Error> {
        self.append(&format!("\n== End\n{conclusion}\n"))
    }
}

fn describe(observation: &Observation) -> String {
    let Observation { what, observed, .. } = observation;
    match &observation.assumed {
        Some(assumed) if observation.differs => {
            format!("  {what}: {observed} (DIFFERS, assumed {assumed})\n")
        }
        Some(assumed) => format!("  {what}: {observed} (assumed {assumed})\n"),
        None => format!("  {what}: {observed}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_is_replaced_and_no_link_followed() {
        let folder = tempfile::tempdir().unwrap();
        let name = |number| {
            folder
                .path()
                .join(format!("peerlane-selftest-{number}.txt"))
        };
        fs::write(name(1), "earlier").unwrap();
        std::os::unix::fs::symlink(name(9), name(2)).unwrap();

        assert_eq!(create_new(None, folder.path()).unwrap().0, name(3));
        let refusal = create_new(Some(&name(1)), folder.path()).unwrap_err();
        assert!(refusal.cause.contains("exists"), "{refusal}");
        assert_eq!(fs::read_to_string(name(1)).unwrap(), "earlier");
        assert!(!name(9).exists());
    }
}
