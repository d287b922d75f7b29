//! Explains a log of Linux, from dmesg, the journal or a serial console.

mod devices;
mod fpga;
mod gpu;
mod resources;
mod system;
mod text;

use board_t1040::Finding;

use text::Log;

/// A text without a line of Linux's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not a Linux log; save the output of `dmesg`, or of the serial console")]
pub struct NotALog;

/// The failures in a log, each once, errors first.
pub fn explain_log(text: &str) -> Result<Vec<Finding>, NotALog> {
    let log = Log::new(text);
    let messages = log.device_messages();
    let mut findings = resources::faults(&log, &messages);
    findings.extend(devices::faults(&messages));
    findings.extend(system::faults(&log));
    findings.extend(gpu::fault(&log));
    findings.extend(fpga::fault(&log));
    findings.extend(devices::failed_probes(&log));
    findings.sort_by_key(|finding| finding.severity);
    if findings.is_empty() && !log.is_of_linux() {
        return Err(NotALog);
    }
    Ok(findings)
}
