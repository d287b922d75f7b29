//! Threads that share the CPU's work on frames. One core handles a fraction of what a workstation's
//! link carries.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::error::Error;

/// How many bytes are usually given to one thread at a time.
pub const PIECE: usize = 256 << 10;
/// Less is done before another thread would have begun.
pub const WORTH_A_THREAD: usize = 32 << 10;
/// For the source's own thread, the sinks' and the one that drives the GPU.
const OTHER_CORES: usize = 3;
const MOST_THREADS: usize = 16;
/// Even a slow core handles so many bytes a second.
const PACE_OF_A_CORE: f64 = 5e8;

/// How many are worth having. Waking one is dear, so a slow `pace`, in bytes a second, gets few.
pub fn threads_for(pace: Option<f64>) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let most = cores.saturating_sub(OTHER_CORES).min(MOST_THREADS);
    let suffices = |count: &usize| pace.is_some_and(|it| it <= *count as f64 * PACE_OF_A_CORE);
    (1..most).find(suffices).unwrap_or(most)
}

/// The parts in which a frame of `length` bytes is shared out.
pub fn pieces(length: usize, piece: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..length).step_by(piece);
    starts.map(move |at| at..length.min(at + piece))
}

/// Without a pool, the caller's thread does the work.
#[derive(Clone, Default)]
pub struct Helpers(Option<Arc<ThreadPool>>);

impl Helpers {
    pub fn new(threads: usize) -> Result<Self, Error> {
        let pool = (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build());
        let pool = (pool.transpose()).map_err(|it| Error::Host(io::Error::other(it)))?;
        Ok(Self(pool.map(Arc::new)))
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.current_num_threads())
    }

    /// Has a `task` done after those that came before it.
    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        match &self.0 {
            Some(pool) => pool.spawn_fifo(task),
            None => task(),
        }
    }

    /// Does all `tasks`, with the caller's help.
    pub fn for_each<T: Sync>(&self, tasks: &[T], work: impl Fn(&T) + Sync) {
        let Some(pool) = self.0.as_ref().filter(|_| tasks.len() > 1) else {
            return tasks.iter().for_each(work);
        };
        let next = AtomicUsize::new(0);
        let take_part = || {
            while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
                work(task);
            }
        };
        pool.in_place_scope(|scope| {
            for _ in 0..pool.current_num_threads().min(tasks.len() - 1) {
                scope.spawn(|_| take_part());
            }
            take_part();
        });
    }
}
