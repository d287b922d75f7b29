//! `peerlane stream` and `peerlane loop`, as a user runs them.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;
use std::{fmt, io};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

const MM: &str = include_str!("../../../../../examples/virtual-design.toml");
const ST: &str = include_str!("../../../../../examples/virtual-design-st.toml");
const VISION: &str = include_str!("../../../../../examples/virtual-vision.toml");
const FILTER: &str = "/usr/share/peerlane/kernels/filter.hsaco";
/// With these parameters it changes nothing, so the board can judge its output.
const IDENTITY: [u32; 11] = [64, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0];

static BOARD: LazyLock<String> = LazyLock::new(|| fs::read_to_string("soak.toml").unwrap());

pub fn has_xdma() -> bool {
    BOARD.contains(r#"bars = ["1 MiB", "64 KiB""#)
}

/// What the source and the sink are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ends {
    Memory,
    Packets,
    Cards,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Path {
    pub is_loop: bool,
    pub route: &'static str,
    pub ends: Ends,
}

const fn path(is_loop: bool, route: &'static str, ends: Ends) -> Path {
    Path {
        is_loop,
        route,
        ends,
    }
}

/// Every fault can strike one of the first three.
pub const PATHS: [Path; 9] = [
    path(false, "direct-push", Ends::Packets),
    path(true, "direct-push", Ends::Memory),
    path(false, "direct-pull", Ends::Memory),
    path(false, "bounce", Ends::Memory),
    path(true, "direct-push", Ends::Cards),
    path(false, "direct-push", Ends::Memory),
    path(true, "direct-pull", Ends::Memory),
    path(false, "bounce", Ends::Packets),
    path(true, "direct-push", Ends::Packets),
];

impl Path {
    pub fn uses_dma(self) -> bool {
        self.route != "direct-pull" && self.ends != Ends::Cards
    }

    fn command(self) -> &'static str {
        if self.is_loop { "loop" } else { "stream" }
    }

    /// The tables of its ends, with a sink that expects the source's pattern.
    fn tables(self, options: Options) -> String {
        let period = options.period_ns;
        if self.ends == Ends::Cards {
            return VISION[VISION.find("[loop]").unwrap()..]
                .replace("0x28, value = 1", "0x28, value = 0")
                .replace("0x20, value = 0", &format!("0x20, value = {period}"));
        }
        let start = format!("start = [{{ register = 0xff_f018, value = {period} }},");
        let (stop, scratch) = ("0xff_f050, value = 0", "0xff_f004, value = 0");
        let tables = if self.ends == Ends::Packets { ST } else { MM }
            .replace("\"has_kernel\"", "0")
            .replace(
                "register_bar",
                "start_clears_counters = false\nregister_bar",
            )
            .replace(stop, if options.never_stops { scratch } else { stop })
            .replacen("start = [", &start, 1);
        if !has_xdma() {
            return tables;
        }
        // Its design has a BAR of its own, and its channels 2 and 3 carry packets.
        let first = 2 * u8::from(self.ends == Ends::Packets);
        tables
            .replace("register_bar = 2", "register_bar = 0")
            .replace("0xff_f000", "16M")
            .replace("0xff_f0", "0x0")
            .replace("queue = 1", &format!("queue = {}", first + 1))
            .replace("queue = 0", &format!("queue = {first}"))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ends = ["mm", "st", "cards"][self.ends as usize];
        write!(f, "{}/{}/{ends}", self.command(), self.route)
    }
}

/// A command line, and the camera's setting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub frame_size: usize,
    pub slots: u32,
    pub frames: Option<u64>,
    pub verifies: bool,
    pub saves: bool,
    pub has_kernel: bool,
    /// With 0 the camera is as fast as it is read.
    pub period_ns: u32,
    /// Whether the sink's stop list misses its enable.
    pub never_stops: bool,
}

pub struct Program {
    child: Child,
    options: Options,
    /// What its files are called.
    name: &'static str,
}

pub struct Ending {
    /// None after a signal.
    pub status: Option<i32>,
    pub json: Value,
    pub log: String,
    /// Of those that it saved.
    pub bad_frames: u32,
}

impl Program {
    pub fn start(name: &'static str, path: Path, options: Options) -> Self {
        let design = path.tables(options);
        // Its last table is the stream's.
        let config = format!("{}slots = {}\n{design}", *BOARD, options.slots);
        fs::write(format!("{name}.toml"), config).unwrap();

        let mut command = Command::new("peerlane");
        command.args([path.command(), "--json", "--route", path.route]);
        command.arg(format!("--config={name}.toml"));
        command.arg(format!("--frame-size={}", options.frame_size));
        command.args(options.frames.map(|frames| format!("--frames={frames}")));
        command.args(options.verifies.then_some("--verify"));
        command.args(options.saves.then(|| format!("--output={name}.raw")));
        if options.has_kernel {
            fs::write("identity", IDENTITY.map(u32::to_le_bytes).as_flattened()).unwrap();
            command.args(["--kernel", FILTER, "--params=identity"]);
        }
        command.stderr(File::create(format!("{name}.log")).unwrap());
        Self {
            child: command.stdout(Stdio::piped()).spawn().unwrap(),
            options,
            name,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    /// Whether it has its last word within `limit`.
    pub fn ends_within(&self, limit: Duration) -> bool {
        let stdout = self.child.stdout.as_ref().unwrap().as_fd();
        let mut events = [PollFd::new(stdout, PollFlags::POLLIN)];
        poll(&mut events, PollTimeout::try_from(limit).unwrap()).unwrap() > 0
    }

    /// Waits until the process is gone, and Linux has cleaned up after it.
    pub fn wait(&mut self, limit: Duration) {
        assert!(self.ends_within(limit), "it has not ended in {limit:?}");
        self.child.wait().unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(format!("{}.log", self.name)).unwrap()
    }

    pub fn ending(mut self) -> Ending {
        let mut stdout = String::new();
        let mut pipe = self.child.stdout.take().unwrap();
        pipe.read_to_string(&mut stdout).unwrap();
        let saved = format!("{}.raw", self.name);
        let frames = fs::read(&saved).and_then(|frames| fs::remove_file(saved).map(|()| frames));
        let frames = frames.or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(Vec::new()),
            _ => Err(error),
        });
        Ending {
            status: self.child.wait().unwrap().code(),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            log: self.log(),
            bad_frames: bad_frames(&frames.unwrap(), self.options.frame_size),
        }
    }
}

/// The camera's frames hold one counter, and one that waits for room loses none.
fn bad_frames(saved: &[u8], frame_size: usize) -> u32 {
    let mut counter = 0..;
    let mut is_bad = |frame: &[u8]| {
        let words = frame.as_chunks().0.iter().zip(&mut counter);
        words.fold(false, |bad, (&word, due)| {
            bad | (u32::from_le_bytes(word) != due)
        })
    };
    saved
        .chunks(frame_size)
        .map(|it| u32::from(is_bad(it)))
        .sum()
}

impl Ending {
    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.status, Some(0), "{}\n{}", self.json, self.log);
    }

    /// Gives the error.
    #[track_caller]
    pub fn assert_fails(&self, causes: &[&str]) -> String {
        let error = self.json["error"].as_str().unwrap_or_default();
        assert!(
            self.status == Some(1) && causes.iter().any(|cause| error.contains(cause)),
            "status {:?}, and none of {causes:?} in {}\n{}",
            self.status,
            self.json,
            self.log
        );
        error.to_owned()
    }
}
