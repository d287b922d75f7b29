//! One fault: a run, the blow, its ending, the repair, and a fresh stream.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::dice::Dice;
use crate::fault::{Blow, Fault, Injected};
use crate::panel::{Counter, Panel};
use crate::program::{Options, Path, Program};

const FPGA: &str = "0001:04:00.0";
const RECOVER: &str = "/sys/kernel/debug/dri/0001:03:00.0/amdgpu_gpu_recover";
/// For anything whose time is not under test.
const TIMEOUT: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(1);
const RESTART_AFTER: Duration = Duration::from_millis(10);
/// More frames than the output has buffers, so that some were sent after the blow.
const FLOWING: u32 = 8;

pub struct Outcome {
    /// None for a recovery.
    pub error: Option<String>,
    pub time: Duration,
}

pub struct Bench {
    pub panel: Panel,
    fresh_frames: u64,
    /// How long the last run took to deliver its first frame.
    start_up: Duration,
    /// Of the saved frames, in this trial.
    bad_frames: u32,
}

fn shell(script: &str) -> (bool, String) {
    let output = Command::new("sh").args(["-c", script]).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), text)
}

fn must(script: &str) {
    let (succeeded, text) = shell(script);
    assert!(succeeded, "{script}: {text}");
}

/// amdgpu lets go of the pool a moment after the process has ended. A leak would be for ever.
fn reload_module() {
    must("for _ in $(seq 100); do rmmod peerlane && break; sleep 0.02; done");
    must("[ ! -d /sys/module/peerlane ] && modprobe peerlane");
}

fn random_options(fault: &Fault, path: Path, dice: &mut Dice) -> Options {
    let has_kernel = path.is_loop || dice.one_in(4);
    // It would wait for the output in a shader, which the board runs far too slowly for that.
    let may_verify = !(path.is_loop && fault.is(Injected::OutputPauses));
    Options {
        frame_size: match has_kernel {
            true => 256,
            false => dice.pick(&[1024, 4096, 4096, 12_292, 32_768]),
        },
        slots: dice.pick(&[2, 8, 8, 32]),
        buffers: 4,
        frames: None,
        verifies: dice.one_in(2) && may_verify && !fault.tests_the_judge(),
        saves: dice.one_in(2) && !path.is_loop,
        has_kernel,
        // The rival waits for 2 s, which at full speed would be most of the work.
        period_ns: u32::from(fault.blow == Blow::SecondInstance) * 100_000_000,
    }
}

impl Bench {
    pub fn new(panel: Panel, fresh_frames: u64) -> Self {
        Self {
            panel,
            fresh_frames,
            start_up: Duration::from_millis(50),
            bad_frames: 0,
        }
    }

    pub fn try_out(&mut self, fault: &Fault, path: Path, dice: &mut Dice) -> Outcome {
        let watched = [Counter::Bad, Counter::GpuWritesElsewhere];
        let before = watched.map(|counter| self.panel.count(counter));
        let options = random_options(fault, path, dice);
        let (victim, began) = (Program::start("victim", path, options), Instant::now());
        let delay = if fault.may_come_early() && dice.one_in(4) {
            dice.time(self.start_up)
        } else {
            self.until_flowing(&victim, 1);
            self.start_up = began.elapsed().min(Duration::from_secs(1));
            dice.time(2 * GLANCE)
        };
        let (error, time) = self.strike(fault, (victim, path, options), delay, dice);
        assert!(time <= fault.limit, "it took {time:?}: {error:?}");
        self.repair(fault, path, dice);
        self.stream_afresh(path, dice);

        let [bad, elsewhere] = [0, 1].map(|n| self.panel.count(watched[n]) - before[n]);
        let bad_frames = bad + std::mem::take(&mut self.bad_frames);
        assert!(
            bad_frames == 0,
            "{bad_frames} bad frames were delivered as good, with {options:?}"
        );
        assert_eq!(elsewhere, 0, "the GPU wrote outside our buffers");
        Outcome { error, time }
    }

    /// Gives the error that the fault must end in, if any, and how long that or the recovery took.
    fn strike(
        &mut self,
        fault: &Fault,
        (mut victim, path, options): (Program, Path, Options),
        delay: Duration,
        dice: &mut Dice,
    ) -> (Option<String>, Duration) {
        let errors = fault.errors(path);
        let struck = self.deal(fault, &victim, delay, dice);
        match fault.blow {
            Blow::Kill => {
                sleep(RESTART_AFTER);
                let next = Program::start("next", path, options);
                self.until_flowing(&next, FLOWING);
                let time = struck.elapsed();
                let killed = victim.ending();
                assert_eq!(killed.status, None, "{}", killed.log);
                self.bad_frames += killed.bad_frames;
                self.stop_cleanly(next);
                (None, time)
            }
            Blow::SecondInstance => {
                let mut rival = Program::start("rival", path, options);
                rival.wait(TIMEOUT);
                let result = (Some(rival.ending().assert_fails(errors)), struck.elapsed());
                self.until_flowing(&victim, 1);
                self.stop_cleanly(victim);
                result
            }
            _ if errors.is_empty() => {
                self.until_flowing(&victim, FLOWING);
                let time = struck.elapsed();
                self.stop_cleanly(victim);
                (None, time)
            }
            _ => {
                // A pull needs no QDMA, and a loop takes missing packets for a pause.
                let notices = path.uses_qdma() && !(path.is_loop && path.has_packets);
                if fault.is(Injected::NeverIdle) && !notices {
                    self.wait_for_start(&victim);
                    victim.signal(Signal::SIGTERM);
                }
                victim.wait(TIMEOUT);
                let (time, ending) = (struck.elapsed(), victim.ending());
                self.bad_frames += ending.bad_frames;
                (Some(ending.assert_fails(errors)), time)
            }
        }
    }

    /// Gives the moment at which the fault struck.
    fn deal(&self, fault: &Fault, victim: &Program, delay: Duration, dice: &mut Dice) -> Instant {
        if let Blow::Board(injected, arguments) = &fault.blow {
            let (argument, began) = (dice.roll(arguments.clone()), Instant::now());
            self.panel.arm(*injected as u32, argument, delay);
            sleep(delay);
            loop {
                if let Some(since) = self.panel.since_strike() {
                    return Instant::now() - since;
                }
                let is_late = began.elapsed() > Duration::from_secs(1);
                assert!(!is_late, "it never struck: {}", victim.log());
                sleep(GLANCE);
            }
        }
        sleep(delay);
        let struck = Instant::now();
        match fault.blow {
            Blow::Kill => victim.signal(Signal::SIGKILL),
            Blow::Rmmod => assert!(!shell("rmmod peerlane").0, "the module was unloaded"),
            Blow::Unbind => fs::write("/sys/bus/pci/drivers/peerlane/unbind", FPGA).unwrap(),
            Blow::GpuReset => drop(fs::read(RECOVER).unwrap()),
            Blow::SecondInstance | Blow::Board(..) => {}
        }
        struck
    }

    /// Does what the error says to do.
    fn repair(&mut self, fault: &Fault, path: Path, dice: &mut Dice) {
        const RELOAD: &str = "peerlane fpga detach && peerlane fpga attach";
        if fault.is(Injected::NeverIdle) {
            let landed = self.panel.count(Counter::RunawayWrites);
            let refused = |causes| {
                let mut early = Program::start("early", path, self.fresh_options(path));
                early.wait(TIMEOUT);
                early.ending().assert_fails(causes);
            };
            refused(fault.errors(path));
            // A new binding knows nothing of the old one's trouble.
            reload_module();
            sleep(10 * GLANCE);
            let now = self.panel.count(Counter::RunawayWrites);
            assert_eq!(now, landed, "the FPGA's writes still get through");
            must(RELOAD);
        }
        self.panel.disarm();
        match fault.blow {
            Blow::Board(Injected::LinkDown, _) => must(RELOAD),
            Blow::Unbind if dice.one_in(2) => reload_module(),
            Blow::Board(Injected::AcsOn, _) | Blow::Unbind => must("peerlane apply"),
            _ => {}
        }
    }

    fn fresh_options(&self, path: Path) -> Options {
        Options {
            frame_size: 256,
            // Large batches make a million frames affordable.
            slots: 256,
            buffers: 256,
            frames: Some(self.fresh_frames),
            has_kernel: path.is_loop,
            ..Options::default()
        }
    }

    fn stream_afresh(&self, path: Path, dice: &mut Dice) {
        let path = Path {
            is_loop: false,
            ..path
        };
        let options = Options {
            verifies: dice.one_in(2),
            ..self.fresh_options(path)
        };
        let counted = || [Counter::Good, Counter::Handovers].map(|it| self.panel.count(it));
        let [good, owners] = counted();
        let mut fresh = Program::start("fresh", path, options);
        fresh.wait(TIMEOUT);
        fresh.ending().assert_clean();
        let after = counted();
        assert!(u64::from(after[0] - good) >= self.fresh_frames && after[1] > owners);
    }

    /// Until it heeds SIGTERM, or has failed.
    fn wait_for_start(&self, program: &Program) {
        let began = Instant::now();
        let running = || peerlane::health::running().unwrap().map(|run| run.pid);
        while running() != Some(program.id()) && !program.ends_within(GLANCE) {
            assert!(began.elapsed() < TIMEOUT, "it does not start");
        }
    }

    /// Waits until the output has taken so many more frames.
    fn until_flowing(&self, program: &Program, frames: u32) {
        self.wait_for_start(program);
        let (began, first) = (Instant::now(), self.panel.count(Counter::Good));
        while self.panel.count(Counter::Good) - first < frames {
            let nap = GLANCE.max(began.elapsed() / 16);
            assert!(!program.ends_within(nap), "it ended: {}", program.log());
            assert!(began.elapsed() < TIMEOUT, "no frames flow");
        }
    }

    fn stop_cleanly(&mut self, mut program: Program) {
        program.signal(Signal::SIGTERM);
        program.wait(TIMEOUT);
        let ending = program.ending();
        self.bad_frames += ending.bad_frames;
        let bad = ending.json["corrupt"].as_u64().unwrap_or(0);
        assert_eq!(bad, 0, "bad frames were delivered as good");
        ending.assert_clean();
    }
}
