//! Each route, with the user's own design, as `peerlane stream` would run it.

use fpga_xilinx::Error as DmaError;

use super::options::{Options, Progress, Watch};
use super::path::Reachable;
use super::record::{Checked, Halt, Notes};
use super::{dma, gpu, source};
use crate::runs::{is_hang, is_other_engine};
use board_t1040::Finding;
use config::{Config, Route};
use peerlane::stream::{self, Counts, Error, Obstacle, Report, Stream};

/// The route that is tried last.
const LAST: Route = Route::DirectPush;
const ROUTES_AS_SET: &str = "the switch routes as its registers say";

pub fn stream_options(options: &Options) -> stream::Options {
    stream::Options {
        frames: Some(options.frames),
        verify: options.verify.clone(),
        ..Default::default()
    }
}

pub struct Routes<'a> {
    config: &'a Config,
    options: &'a Options,
    has_one_passed: bool,
    pub failed_probes: Vec<Route>,
    /// What the source lost on the last route that started, which is the best for `auto`.
    loss: Option<Finding>,
}

impl<'a> Routes<'a> {
    pub fn new(config: &'a Config, options: &'a Options) -> Self {
        Self {
            config,
            options,
            has_one_passed: false,
            failed_probes: Vec::new(),
            loss: None,
        }
    }

    /// A route that is ruled out, or loses frames, fails only if the user's stream would too.
    pub fn try_out(
        &mut self,
        route: Route,
        reachable: impl Fn() -> Checked<Reachable>,
        notes: &mut Notes,
        watch: Watch,
    ) -> Checked {
        let cards = reachable()?;
        if self.config.source.is_none() {
            return Err(Halt::of(Error::NoSource).excused());
        }
        if route == Route::Bounce {
            source::survey(&cards, self.config, notes, watch)?;
        }
        let result = match self.stream(route, watch) {
            Ok(Some(report)) => self.judge(report, notes),
            Ok(None) => Err(Halt::interrupted()),
            Err(error) => Err(self.did_not_start(route, error, &reachable, notes)),
        };
        self.has_one_passed |= result.is_ok();
        match result {
            Err(Halt(finding)) if !finding.is_error() && route == self.config.stream.route => {
                let message = format!("stream.route is {route}, but {}", finding.message);
                Err(Halt::failed(message, finding.fix))
            }
            Err(Halt(finding)) if !finding.is_error() && route == LAST && !self.has_one_passed => {
                notes.findings.push(finding);
                Err(Halt::failed(
                    "every route is ruled out, so no stream can run",
                    "follow the fix in the warning for one of them",
                ))
            }
            Err(Halt(finding)) if finding.is_error() => Err(Halt(finding)),
            result => {
                let chosen = self.config.stream.route;
                let is_settled = route == chosen || (chosen, route) == (Route::Auto, LAST);
                let Some(Finding { message, fix, .. }) = self.loss.take_if(|_| is_settled) else {
                    return result;
                };
                notes.findings.extend(result.err().map(|Halt(it)| it));
                Err(Halt::failed(
                    format!("{message}, which a stream takes"),
                    fix,
                ))
            }
        }
    }

    /// `None` if `watch` ended it.
    fn stream(&self, route: Route, watch: Watch) -> Result<Option<Report>, Error> {
        let mut config = self.config.clone();
        config.stream.route = route;
        let mut was_stopped = false;
        let report = Stream::prepare(config, stream_options(self.options))?.run(|_| {
            let next = watch(Progress::Streaming);
            was_stopped |= next.is_break();
            next
        })?;
        Ok(Some(report).filter(|_| !was_stopped))
    }

    fn did_not_start(
        &mut self,
        route: Route,
        error: Error,
        reachable: &impl Fn() -> Checked<Reachable>,
        notes: &mut Notes,
    ) -> Halt {
        let halt = Halt::of(&error);
        let was_probed = match &error {
            Error::Obstructed { obstacle, .. } => match obstacle {
                Obstacle::Failed(cause) if is_hang(cause) => return halt,
                Obstacle::Failed(cause) => matches!(
                    **cause,
                    Error::Dma(DmaError::Failed { .. } | DmaError::Faulted(_))
                ),
                Obstacle::PatternLost(_) => true,
                _ => false,
            },
            // The step for the engine's registers has let these by.
            error if is_other_engine(error) => false,
            Error::PoolTooSmall { .. } => false,
            _ => return halt,
        };
        if was_probed {
            self.failed_probes.push(route);
            notes.confirm(ROUTES_AS_SET, false);
            if let Err(fault) = self.recover(reachable, notes) {
                return fault;
            }
        }
        halt.excused()
    }

    /// `auto` probes at every start, so a probe that fails must leave both engines working.
    fn recover(
        &self,
        reachable: &impl Fn() -> Checked<Reachable>,
        notes: &mut Notes,
    ) -> Checked<()> {
        let mut unused = Notes::default();
        let cards = reachable()?;
        let results = [
            dma::copy(&cards, self.config, &mut unused),
            gpu::copy(&cards, &mut unused),
        ];
        let mut halts = results.into_iter().filter_map(Result::err);
        let fault = halts.find(|halt| halt.0.is_error());
        notes.confirm("the engines work after a failed probe", fault.is_none());
        fault.map_or(Ok(()), |Halt(finding)| {
            Err(Halt::failed(
                format!("after this route's probe had failed, {}", finding.message),
                "reboot, and set stream.route = \"bounce\" so that no probe is sent",
            ))
        })
    }

    fn judge(&mut self, report: Report, notes: &mut Notes) -> Checked {
        let Counts {
            frames,
            lost,
            corrupt,
        } = report.counts;
        let (route, size) = (report.route, self.config.stream.frame_size);
        let slower = "slow the source down, use smaller frames, or take a faster route";
        self.loss = None;
        match &report.failure {
            Some(Error::Overrun(_)) => {
                let message = format!("no frame of the source was fetched in time on {route}");
                self.loss = Some(Finding::warning(&message, slower));
                return Err(Halt::ruled_out(message, slower));
            }
            Some(error) => return Err(Halt::of(error)),
            None => {}
        }
        if corrupt > 0 {
            return Err(Halt::failed(
                format!("{corrupt} of {frames} frames were corrupt on {route}"),
                "check that the design makes what its sink and --verify expect, and its timing; \
                 if only a direct route does this, send us the report",
            ));
        }
        if lost > 0 {
            let message = format!("the source lost {lost} frames on {route}");
            self.loss = Some(Finding::warning(&message, slower));
            notes.warn(message, slower);
        }
        if route != Route::Bounce {
            notes.confirm(ROUTES_AS_SET, true);
        }
        let rate = frames as f64 * size.0 as f64 / report.elapsed.as_secs_f64() / 1e6;
        let checked = match self.options.verify {
            Some(_) => "verified",
            None => "not verified",
        };
        Ok(format!(
            "{frames} frames of {size}, {checked}, {lost} lost, {rate:.0} MB/s"
        ))
    }
}
