//! One fault or two: a run, the blows, its ending, and the repair.
//!
//! Starting a process is most of the work, so where it can, the next trial's run proves the repair.

use std::cell::Cell;
use std::fmt::Debug;
use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::dice::Dice;
use crate::fault::{Blow, Fault, Injected};
use crate::panel::{Counter, Panel};
use crate::program::{Ending, Ends, Options, Path, Program};

const FPGA: &str = "0001:04:00.0";
const RECOVER: &str = "/sys/kernel/debug/dri/0001:03:00.0/amdgpu_gpu_recover";
/// For anything whose time is not under test.
const TIMEOUT: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(1);
const RESTART_AFTER: Duration = Duration::from_millis(10);
/// About how long a run takes to deliver its first frame.
const START_UP: Duration = Duration::from_millis(30);
/// How long the second of a pair waits for an engine to run into it.
const PATIENCE: Duration = Duration::from_millis(20);
/// In µs. A reset takes less.
const PAUSE: u32 = 1_000_000;
/// From the loss of the GPU until the sink has been stopped.
const STOP_LIMIT: Duration = Duration::from_millis(500);
/// More frames than the output has buffers, so that some were sent after the blow.
const FLOWING: u32 = 8;

type Faults<'a> = &'a [&'static Fault];

pub struct Outcome {
    pub struck: Vec<&'static Fault>,
    /// None for a recovery.
    pub error: Option<String>,
    pub time: Duration,
    /// Those that the sink took from the arming until the run that was struck had ended.
    pub frames: u32,
}

pub struct Bench {
    pub panel: Panel,
    fresh_frames: u32,
    /// The path whose repair no run has proven yet.
    unproven: Cell<Option<Path>>,
    /// Of the saved frames.
    bad_frames: Cell<u32>,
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

fn has(faults: Faults, injected: Injected) -> bool {
    faults.iter().any(|it| it.is(injected))
}

fn has_blow(faults: Faults, blow: &Blow) -> bool {
    faults.iter().any(|it| it.blow == *blow)
}

fn errors(faults: Faults, path: Path) -> Vec<&'static str> {
    Vec::from_iter(faults.iter().flat_map(|it| it.errors(path)).copied())
}

fn random_options(faults: Faults, path: Path, dice: &mut Dice) -> Options {
    let has_kernel = path.is_loop || dice.one_in(4);
    // It would wait for the output in a shader, which the board runs far too slowly for that.
    let pauses = has(faults, Injected::OutputPauses) || has_blow(faults, &Blow::ResetInPause);
    let may_verify = !(path.is_loop && pauses || faults[0].tests_the_judge());
    // A pushed frame is no work for the GPU, unless it is computed on or read back.
    let needs_work = has(faults, Injected::PageFault) || has(faults, Injected::GpuHang);
    let must_save = needs_work && path.route == "direct-push" && !has_kernel;
    Options {
        frame_size: match has_kernel {
            true => 256,
            false => dice.pick(&[1024, 4096, 4096, 12_292, 32_768]),
        },
        slots: dice.pick(&[2, 8, 8, 32]),
        frames: None,
        verifies: dice.one_in(4) && may_verify,
        saves: dice.one_in(2) && !path.is_loop || must_save,
        has_kernel,
        // The rival waits for 2 s, which at full speed would be most of the work.
        period_ns: u32::from(has_blow(faults, &Blow::SecondInstance)) * 100_000_000,
        never_stops: has_blow(faults, &Blow::KillUnstopped),
    }
}

impl Bench {
    pub fn new(panel: Panel, fresh_frames: u32) -> Self {
        Self {
            panel,
            fresh_frames,
            unproven: Cell::new(None),
            bad_frames: Cell::new(0),
        }
    }

    pub fn try_out(&self, faults: Faults, path: Path, dice: &mut Dice) -> Outcome {
        let is_early = faults.iter().all(|it| it.may_come_early()) && dice.one_in(5);
        let options = random_options(faults, path, dice);
        if is_early || options.period_ns != 0 || self.unproven.get() != Some(path) {
            self.finish();
        }
        let owners = self.panel.count(Counter::Handovers);
        let victim = Program::start("victim", path, options);
        let delay = if is_early {
            dice.time(START_UP)
        } else {
            let frames = self.unproven.take().map_or(1, |_| self.fresh_frames);
            self.until_flowing(&victim, frames);
            assert!(self.panel.count(Counter::Handovers) > owners);
            dice.time(2 * GLANCE)
        };
        let outcome = self.strike(faults, (victim, path, options), delay, dice);
        let Outcome { struck, time, .. } = &outcome;
        let limit = struck.iter().map(|it| it.limit).sum();
        assert!(*time <= limit, "it took {time:?}: {:?}", outcome.error);
        if faults[0].ends_the_boot() {
            self.panel.disarm();
            self.run_afresh(path).assert_fails(&["reboot"]);
        } else {
            self.repair(struck, path, dice);
            self.unproven.set(Some(path));
        }
        self.assert_unharmed(options);
        outcome
    }

    /// Proves the last repair, if no run has.
    pub fn finish(&self) {
        let Some(path) = self.unproven.take() else {
            return;
        };
        let counted = || [Counter::Good, Counter::Handovers].map(|it| self.panel.count(it));
        let [good, owners] = counted();
        self.run_afresh(path).assert_clean();
        let after = counted();
        assert!(after[0] - good >= self.fresh_frames && after[1] > owners);
        self.assert_unharmed("a fresh run");
    }

    fn assert_unharmed(&self, run: impl Debug) {
        let bad = self.panel.count(Counter::Bad) + self.bad_frames.get();
        assert!(
            bad == 0,
            "{bad} bad frames were delivered as good, in {run:?}"
        );
        let elsewhere = self.panel.count(Counter::GpuWritesElsewhere);
        assert_eq!(elsewhere, 0, "the GPU wrote outside our buffers");
    }

    /// Deals the blows, and sees that the run ends as those that have struck demand.
    fn strike(
        &self,
        faults: Faults,
        (victim, path, options): (Program, Path, Options),
        delay: Duration,
        dice: &mut Dice,
    ) -> Outcome {
        let before = self.panel.count(Counter::Good);
        let (struck, moment) = self.deal(faults, (&victim, path), delay, dice);
        let errors = errors(&struck, path);
        let moved = || self.panel.count(Counter::Good) - before;
        let (error, time, frames);
        if has_blow(&struck, &Blow::Kill) || options.never_stops {
            sleep(RESTART_AFTER);
            self.assert_stopped();
            frames = moved();
            let next = errors
                .is_empty()
                .then(|| Program::start("next", path, options));
            next.iter().for_each(|it| self.until_flowing(it, FLOWING));
            let flowed = next.is_some().then(|| moment.elapsed());
            let killed = self.collect(victim);
            time = flowed.unwrap_or_else(|| moment.elapsed());
            // The other of a pair may have been quicker.
            error = killed.status.map(|_| killed.assert_fails(&errors));
            next.into_iter().for_each(|it| self.stop_cleanly(it));
        } else if has_blow(&struck, &Blow::SecondInstance) {
            let rival = self.collect(Program::start("rival", path, options));
            (error, time) = (Some(rival.assert_fails(&errors)), moment.elapsed());
            self.until_flowing(&victim, 1);
            self.stop_cleanly(victim);
            frames = moved();
        } else if errors.is_empty() {
            self.until_flowing(&victim, FLOWING);
            (error, time) = (None, moment.elapsed());
            self.stop_cleanly(victim);
            frames = moved();
        } else {
            // A pull needs no QDMA, and a loop takes missing packets for a pause.
            let notices = path.uses_dma() && !(path.is_loop && path.ends == Ends::Packets);
            let goes_on = |it: &&Fault| {
                it.errors(path).is_empty()
                    || !notices && it.is(Injected::NeverIdle)
                    || path.is_loop && it.is_brief()
            };
            if struck.iter().all(goes_on) {
                self.wait_for_start(&victim);
                victim.ends_within(10 * GLANCE);
                victim.signal(Signal::SIGTERM);
            }
            // The process stays until amdgpu has given up on its jobs. The sink must not.
            if struck[0].ends_the_boot() {
                victim.ends_within(STOP_LIMIT);
                self.assert_stopped();
            }
            while !victim.ends_within(100 * GLANCE) && moment.elapsed() < TIMEOUT {
                self.assert_unharmed(options);
            }
            let ending = self.collect(victim);
            (error, time) = (Some(ending.assert_fails(&errors)), moment.elapsed());
            frames = moved();
        }
        self.assert_stopped();
        Outcome {
            struck,
            error,
            time,
            frames,
        }
    }

    /// Gives those that have struck, and the moment at which the first did.
    fn deal(
        &self,
        faults: Faults,
        (victim, path): (&Program, Path),
        delay: Duration,
        dice: &mut Dice,
    ) -> (Vec<&'static Fault>, Instant) {
        // The second comes with the first, or while the run is ending.
        let gap = dice.pick(&[GLANCE / 1000, GLANCE / 20, GLANCE, 20 * GLANCE]);
        let (began, delays) = (Instant::now(), [delay, delay + dice.time(gap)]);
        for (fault, delay) in faults.iter().zip(delays) {
            if let Blow::Board(injected, arguments) = &fault.blow {
                // The cards' traffic passes the GPU's port, and not the FPGA's.
                let is_beside = fault.is(Injected::AcsOn) && path.ends == Ends::Cards;
                let argument = dice.roll(arguments.clone()) | u32::from(is_beside);
                self.panel.arm(*injected as u32, argument, delay);
            }
        }
        let mut moments = Vec::new();
        for (fault, delay) in faults.iter().zip(delays) {
            sleep(delay.saturating_sub(began.elapsed()));
            if fault.injected().is_none() {
                moments.push(Instant::now());
                self.hit(&fault.blow, victim, dice);
            }
        }
        let has_struck = |it: &&Fault| {
            let injected = it.injected();
            injected.is_none_or(|it| self.panel.has_struck(it as u32))
        };
        let dealt = Instant::now();
        while !faults.iter().all(has_struck)
            && (dealt.elapsed() < PATIENCE || !faults.iter().any(has_struck))
        {
            let is_late = dealt.elapsed() > Duration::from_secs(1);
            assert!(!is_late, "it never struck: {}", victim.log());
            sleep(GLANCE);
        }
        self.panel.call_off();
        moments.extend(self.panel.since_strike().map(|it| Instant::now() - it));
        let struck = faults.iter().copied().filter(has_struck);
        (struck.collect(), moments.into_iter().min().unwrap())
    }

    /// The blows that are not the panel's.
    fn hit(&self, blow: &Blow, victim: &Program, dice: &mut Dice) {
        match blow {
            Blow::Kill | Blow::KillUnstopped => victim.signal(Signal::SIGKILL),
            Blow::Rmmod => assert!(!shell("rmmod peerlane").0, "the module was unloaded"),
            Blow::Unbind => fs::write("/sys/bus/pci/drivers/peerlane/unbind", FPGA).unwrap(),
            Blow::GpuReset => drop(fs::read(RECOVER).unwrap()),
            Blow::ResetInPause => {
                let pause = Injected::OutputPauses as u32;
                self.panel.arm(pause, PAUSE, Duration::ZERO);
                let began = Instant::now();
                while !self.panel.has_struck(pause) {
                    assert!(began.elapsed() < TIMEOUT, "no frames flow");
                    sleep(GLANCE);
                }
                // Until every slot waits for the sink.
                sleep(5 * GLANCE);
                if dice.one_in(2) {
                    victim.signal(Signal::SIGSTOP);
                }
                self.hit(&Blow::GpuReset, victim, dice);
                let since = self.panel.since_strike().unwrap();
                sleep((Duration::from_micros(PAUSE.into()) + GLANCE).saturating_sub(since));
                victim.signal(Signal::SIGCONT);
            }
            Blow::SecondInstance | Blow::Board(..) | Blow::Pair => {}
        }
    }

    /// Does what the errors say to do.
    fn repair(&self, struck: Faults, path: Path, dice: &mut Dice) {
        const RELOAD: &str = "peerlane fpga detach && peerlane fpga attach";
        let (is_alone, is_wedged) = (struck.len() == 1, has(struck, Injected::NeverIdle));
        if is_wedged && is_alone {
            let landed = self.panel.count(Counter::RunawayWrites);
            let refused = self.run_afresh(path);
            refused.assert_fails(struck[0].errors(path));
            // A new binding knows nothing of the old one's trouble.
            reload_module();
            sleep(10 * GLANCE);
            let now = self.panel.count(Counter::RunawayWrites);
            assert_eq!(now, landed, "the FPGA's writes still get through");
        }
        if is_wedged && !has(struck, Injected::LinkDown) {
            must(RELOAD);
        }
        self.panel.disarm();
        if has(struck, Injected::LinkDown) {
            must(RELOAD);
        }
        let is_unbound = has_blow(struck, &Blow::Unbind);
        if is_unbound && is_alone && dice.one_in(2) {
            reload_module();
        } else if is_unbound || has(struck, Injected::AcsOn) {
            must("peerlane apply");
        }
        // If the other of a pair has ended the run, the GPU's reset is still to come.
        let began = Instant::now();
        while !is_alone && has(struck, Injected::GpuHang) {
            let ending = self.run_afresh(path);
            if ending.status == Some(0) {
                break;
            }
            let error = ending.assert_fails(&["in use", "reset"]);
            assert!(began.elapsed() < TIMEOUT, "{error}");
        }
    }

    fn run_afresh(&self, path: Path) -> Ending {
        let is_loop = path.ends == Ends::Cards;
        let options = Options {
            frame_size: 256,
            slots: 8,
            frames: Some(self.fresh_frames.into()),
            has_kernel: is_loop,
            ..Options::default()
        };
        let ending = self.collect(Program::start("fresh", Path { is_loop, ..path }, options));
        self.assert_stopped();
        ending
    }

    #[track_caller]
    fn assert_stopped(&self) {
        assert!(!self.panel.has_a_sink_running(), "a sink was left running");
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

    /// Waits for its end, and judges the frames that it has saved.
    fn collect(&self, mut program: Program) -> Ending {
        program.wait(TIMEOUT);
        let ending = program.ending();
        self.bad_frames.update(|bad| bad + ending.bad_frames);
        ending
    }

    fn stop_cleanly(&self, program: Program) {
        program.signal(Signal::SIGTERM);
        let ending = self.collect(program);
        let bad = ending.json["corrupt"].as_u64().unwrap_or(0);
        assert_eq!(bad, 0, "bad frames were delivered as good");
        ending.assert_clean();
    }
}
