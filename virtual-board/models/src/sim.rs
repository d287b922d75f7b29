//! Virtual time. Engines are async tasks, which run in a fixed order at exact moments.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use futures::executor::{LocalPool, LocalSpawner};
use futures::future::{AbortHandle, abortable};
use futures::task::LocalSpawnExt;

use crate::rule::{Broken, Checked};

/// Nanoseconds on QEMU's virtual clock.
pub type Nanos = u64;

pub struct Sim {
    now: Cell<Nanos>,
    /// By time, then by order of asking.
    timers: RefCell<BTreeMap<(Nanos, u64), Waker>>,
    timers_set: Cell<u64>,
    pool: RefCell<LocalPool>,
    spawner: LocalSpawner,
    broken: OnceCell<Broken>,
}

/// A running engine. Dropping it stops the engine where it stands.
pub struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Sim {
    pub fn new() -> Rc<Self> {
        let pool = LocalPool::new();
        Rc::new(Self {
            now: Cell::new(0),
            timers: RefCell::default(),
            timers_set: Cell::new(0),
            spawner: pool.spawner(),
            pool: RefCell::new(pool),
            broken: OnceCell::new(),
        })
    }

    pub fn now(&self) -> Nanos {
        self.now.get()
    }

    /// Starts work that nothing can call back, such as a packet on a wire.
    pub fn launch(self: &Rc<Self>, work: impl Future<Output = Checked> + 'static) {
        let sim = Rc::clone(self);
        // Spawning fails only once the pool is gone, and `self` holds it.
        let _ = self.spawner.spawn_local(async move {
            if let Err(broken) = work.await {
                sim.broken.get_or_init(|| broken);
            }
        });
    }

    pub fn start(self: &Rc<Self>, engine: impl Future<Output = Checked> + 'static) -> Task {
        let (engine, handle) = abortable(engine);
        self.launch(async { engine.await.unwrap_or(Ok(())) });
        Task(handle)
    }

    pub async fn sleep_until(&self, when: Nanos) {
        let key = (when, self.timers_set.replace(self.timers_set.get() + 1));
        poll_fn(|context| {
            if self.now() >= when {
                return Poll::Ready(());
            }
            self.timers
                .borrow_mut()
                .insert(key, context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    pub async fn sleep(&self, time: Nanos) {
        self.sleep_until(self.now() + time).await;
    }

    /// Runs everything that is due by `end`, each thing at its own time.
    pub fn run_until(&self, end: Nanos) -> Checked {
        loop {
            self.pool.borrow_mut().run_until_stalled();
            if let Some(broken) = self.broken.get() {
                return Err(broken.clone());
            }
            let mut timers = self.timers.borrow_mut();
            let Some(due) = timers.first_entry().filter(|timer| timer.key().0 <= end) else {
                self.now.set(end.max(self.now()));
                return Ok(());
            };
            self.now.set(due.key().0);
            due.remove().wake();
        }
    }

    pub fn next_event(&self) -> Option<Nanos> {
        self.timers.borrow().first_key_value().map(|(key, _)| key.0)
    }
}

/// Lets tasks wait for a change of state.
#[derive(Default)]
pub struct Signal(RefCell<Vec<Waker>>);

impl Signal {
    pub fn notify(&self) {
        self.0.borrow_mut().drain(..).for_each(Waker::wake);
    }

    /// Tries `ready` now and after each notification, until it gives something.
    pub async fn wait_for<T>(&self, mut ready: impl FnMut() -> Option<T>) -> T {
        poll_fn(|context| {
            ready().map_or_else(
                || {
                    let mut waiting = self.0.borrow_mut();
                    if !waiting.iter().any(|waker| waker.will_wake(context.waker())) {
                        waiting.push(context.waker().clone());
                    }
                    Poll::Pending
                },
                Poll::Ready,
            )
        })
        .await
    }

    pub async fn until(&self, mut holds: impl FnMut() -> bool) {
        self.wait_for(|| holds().then_some(())).await;
    }
}

/// A statistic for the report.
#[derive(Default, serde::Serialize)]
pub struct Counter(Cell<u64>);

impl Counter {
    /// Gives the count before.
    pub fn add(&self, amount: usize) -> u64 {
        self.0.replace(self.0.get() + amount as u64)
    }

    pub fn get(&self) -> u64 {
        self.0.get()
    }
}
