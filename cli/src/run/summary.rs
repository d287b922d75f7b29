//! A run's report, as a line and as JSON. It claims no count or check that the run did not make.

use pcie::Size;
use peerlane::Report;
use serde_json::json;

use crate::outcome::Outcome;

pub fn count(number: u64, is_known: bool) -> String {
    match (is_known, number) {
        (true, _) => number.to_string(),
        (false, 0) => "unknown".into(),
        (false, _) => format!("at least {number}"),
    }
}

pub fn of(report: &Report, frame_size: Size) -> Outcome {
    let Report {
        route,
        counts,
        checks,
        skipped,
        unsent,
        ..
    } = *report;
    let (frames, seconds) = (counts.frames, report.elapsed.as_secs_f64());
    let [input, output] =
        [checks.verifies_input, checks.verifies_output].map(|it| it && frames > 0);
    let checked = match (input, output, checks.has_kernel) {
        (false, ..) => "not verified",
        (true, _, false) => "every byte checked",
        (true, true, true) => "verified",
        (true, false, true) => "only the input checked",
    };
    let (lost, corrupt) = (
        count(counts.lost, checks.counts_lost),
        count(counts.corrupt, checks.counts_corrupt),
    );
    let of_them = if skipped > 0 {
        format!(" ({skipped} of them skipped)")
    } else {
        String::new()
    };
    let not_sent = match unsent {
        0 => String::new(),
        count => format!(", {count} unsent"),
    };
    let safe = if report.sent_safe_frame {
        ", then the safe frame"
    } else {
        ""
    };
    Outcome {
        text: format!(
            "{route}: {frames} frames of {frame_size}{safe}, {lost} lost{of_them}, {corrupt} corrupt{not_sent} ({checked}); {seconds:.3} s"
        ),
        json: json!({
            "route": route, "frames": frames, "skipped": skipped, "unsent": unsent,
            "lost": checks.counts_lost.then_some(counts.lost),
            "corrupt": checks.counts_corrupt.then_some(counts.corrupt),
            "verified": input, "output_verified": output, "safe_frame": report.sent_safe_frame,
            "frame_size": frame_size, "seconds": seconds,
        }),
        fine: report.is_clean(),
    }
}
