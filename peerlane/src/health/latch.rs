//! How the service learns that a run fed a card, however that run ends. Its `after-run` does the rest.

use std::path::Path;
use std::{env, fs, process};

use crate::error::Error;

/// Holds the id of the process that may have started a sink.
const LATCH: &str = "/run/peerlane/latch";
/// What the service renames it to, if that process fails.
const TRIPPED: &str = "/run/peerlane/tripped";

/// Whether the `peerlane-stream` service started this process.
pub fn is_service() -> bool {
    env::var_os("PEERLANE_SERVICE").is_some()
}

/// Whether the service stays stopped, because a run that fed a card has failed.
pub fn has_tripped() -> bool {
    // The service's own processes may have been killed with the run.
    let is_gone = |pid| !Path::new("/proc").join(pid).exists();
    Path::new(TRIPPED).exists() || fs::read_to_string(LATCH).is_ok_and(is_gone)
}

/// Has a run of the service that fed a card count as a trip, although it ends in order.
pub fn trip() {
    // There is no latch if it fed none.
    let _ = is_service().then(|| fs::copy(LATCH, TRIPPED));
}

/// Sets the latch, if a run of the service `feeds_a_card`, before `start` can start one.
pub(crate) fn latched<T>(
    feeds_a_card: bool,
    start: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    let latch = Path::new(LATCH);
    // An earlier run of this process has set it for good.
    if !feeds_a_card || !is_service() || latch.exists() {
        return start();
    }
    (latch.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(latch, process::id().to_string()))
        .map_err(|cause| Error::file("write", latch, cause))?;
    // A run that does not start has started no sink, and may be tried again.
    start().inspect_err(|_| _ = fs::remove_file(latch))
}
