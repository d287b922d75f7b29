//! How long each frame took, from being whole in a source until its result was whole in an output.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::sim::Nanos;

#[derive(Default)]
pub struct RoundTrips {
    /// When each frame was ready that has neither been answered nor passed by, by its number.
    ready: RefCell<BTreeMap<u64, Nanos>>,
    times: RefCell<Vec<Nanos>>,
}

impl RoundTrips {
    /// A source starts, and numbers its frames afresh.
    pub fn restart(&self) {
        self.ready.take();
    }

    pub fn frame_ready(&self, number: u64, now: Nanos) {
        self.ready.borrow_mut().insert(number, now);
    }

    /// A result that does not tell its frame's number is taken for the oldest's.
    pub fn result_arrived(&self, number: Option<u64>, now: Nanos) {
        let mut ready = self.ready.borrow_mut();
        *ready = ready.split_off(&number.unwrap_or(0));
        let time = ready.pop_first().map(|(_, then)| now.saturating_sub(then));
        self.times.borrow_mut().extend(time);
    }

    pub fn report(&self) -> Value {
        let mut times = self.times.borrow().clone();
        times.sort_unstable();
        times.last().map_or(Value::Null, |most| {
            json!({ "frames": times.len(), "median": times[(times.len() - 1) / 2], "most": most })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_timed_from_its_own_frame_or_else_from_the_oldest() {
        let it = RoundTrips::default();
        assert_eq!(it.report(), Value::Null);
        (0..5).for_each(|number| it.frame_ready(number, 100 * number));
        it.result_arrived(None, 407);
        it.result_arrived(Some(3), 420);
        it.result_arrived(None, 430);
        it.result_arrived(None, 9999);
        assert_eq!(
            it.report(),
            json!({ "frames": 3, "median": 120, "most": 407 })
        );
    }
}
