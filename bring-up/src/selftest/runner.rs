//! Runs each step on what the earlier ones have proved.

use std::ops::ControlFlow;
use std::path::Path;

use super::latched_errors::LatchedErrors;
use super::loopback::Loopback;
use super::options::{Options, Progress, Watch};
use super::record::{Checked, Halt, Notes, Record};
use super::routes::Routes;
use super::step::Step;
use super::{compute, dma, fpga, gpu, loops, path, rates, report, survey};
use board_t1040::Finding;
use board_t1040::setup::{Board, DEFAULT_PLAN};
use config::{Config, Route};
use peerlane::Kind;

pub struct Runner<'a> {
    config: &'a Config,
    loopback: Option<&'a Config>,
    options: &'a Options,
    routes: Routes<'a>,
    board: Option<Board>,
    errors_at_start: Option<LatchedErrors>,
}

impl<'a> Runner<'a> {
    pub fn new(config: &'a Config, loopback: Option<&'a Config>, options: &'a Options) -> Self {
        Self {
            config,
            loopback,
            options,
            routes: Routes::new(config, options),
            board: None,
            errors_at_start: None,
        }
    }

    /// Gives the step's record, and what it has for the report alone.
    pub fn take(&mut self, step: Step, watch: Watch) -> (Record, String) {
        let mut notes = Notes::default();
        let result = match watch(Progress::Next(step)) {
            ControlFlow::Continue(()) => self.run(step, &mut notes, watch),
            ControlFlow::Break(()) => Err(Halt::interrupted()),
        };
        let has_failed = result.as_ref().is_err_and(|halt| halt.0.is_error());
        if let Some((board, before)) = self.board.as_ref().zip(self.errors_at_start.as_ref())
            && has_failed
            && step.reads_a_bar()
            && let Ok(now) = LatchedErrors::read(board)
        {
            now.note_new(before, &mut notes);
        }
        let dump = std::mem::take(&mut notes.dump);
        (notes.into_record(step, result), dump)
    }

    fn run(&mut self, step: Step, notes: &mut Notes, watch: Watch) -> Checked {
        let board = match &self.board {
            Some(board) => board,
            None => self.board.insert(Board::open(Path::new(DEFAULT_PLAN))?),
        };
        let (config, plan) = (self.config, board.plan());
        // Afresh for each step: the one before may have taken a link down.
        let reachable = || path::prove(&board.state()?, plan);
        let (options, failed_probes) = (self.options, self.routes.failed_probes.clone());
        let loopback = |route| {
            let cards = reachable()?;
            Loopback::on(route, &cards, self.loopback, &failed_probes)
        };
        let mut stream = |route, notes| self.routes.try_out(route, reachable, notes, watch);
        match step {
            Step::Tree => Ok(survey::tree(plan)),
            Step::Soc => {
                let state = board.state()?;
                notes.dump = report::registers(&state);
                Ok(format!("SVR {:#010x}", state.svr))
            }
            Step::Survey => {
                let errors = self.errors_at_start.insert(LatchedErrors::read(board)?);
                errors.note_first(notes);
                survey::soc(board, notes)
            }
            Step::Link => {
                let state = board.state()?;
                survey::link(&state, plan, notes);
                path::link(&state, plan)
            }
            Step::Laws => {
                let state = board.state()?;
                survey::laws(&state, plan, notes);
                path::laws(&state, plan)
            }
            Step::Windows => {
                let result = path::windows(&board.state()?, plan);
                notes.prove("the windows are as predicted", result)
            }
            Step::Switch => {
                let state = board.state()?;
                let stale = state.fabric.stale_keys(plan, config);
                notes.findings = Finding::only_warnings(stale).map_err(Halt)?;
                let detail = path::switch(&state, plan)?;
                survey::switch(&state, plan, notes);
                Ok(detail)
            }
            Step::Fpga => fpga::take(&board.state()?, plan, notes),
            Step::FpgaRegisters => fpga::registers(&reachable()?, config, notes),
            Step::Design => fpga::design(&reachable()?, config, notes),
            Step::Dma => dma::copy(&reachable()?, config, notes),
            Step::Gpu => gpu::open(&reachable()?, notes),
            Step::Sdma => gpu::copy(&reachable()?, notes),
            Step::Bounce => stream(Route::Bounce, notes),
            Step::DirectPull => stream(Route::DirectPull, notes),
            Step::DirectPush => stream(Route::DirectPush, notes),
            Step::Rates => reachable().and_then(|_| rates::measure(config, options, notes)),
            Step::Kernel => compute::run(&reachable()?, notes),
            Step::OrderPull => {
                loopback(Route::DirectPull)?.run(Kind::Stream, options, notes, watch)
            }
            Step::OrderPush => {
                loopback(Route::DirectPush)?.run(Kind::Stream, options, notes, watch)
            }
            Step::Loop => reachable().and_then(|_| loops::alone(config, options, notes, watch)),
            Step::LoopPull => loopback(Route::DirectPull)?.run(Kind::Loop, options, notes, watch),
            Step::LoopPush => loopback(Route::DirectPush)?.run(Kind::Loop, options, notes, watch),
            Step::LoopEnds => reachable().and_then(|_| loops::ends(config, options, notes, watch)),
            Step::PageFault => reachable().and_then(|_| loops::page_fault(config, notes, watch)),
            Step::Errors => {
                let now = LatchedErrors::read(board)?;
                let before = self.errors_at_start.as_ref().unwrap_or(&now);
                now.judge(before, !failed_probes.is_empty(), notes)
            }
        }
    }
}
