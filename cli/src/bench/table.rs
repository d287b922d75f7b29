//! The results as text.

use bring_up::bench::{Measurement, Skipped};
use itertools::Itertools;

pub fn write(results: &[Measurement], skipped: &[Skipped]) -> String {
    let width = results.iter().map(|it| it.route.len()).max().unwrap_or(0);
    let row = |[route, size, rate, share, median, rare, worst, cpu]: [&str; 8]| {
        format!(
            "{route:width$} {size:>9} {rate:>8} {share:>7} {median:>10} {rare:>9} {worst:>9} {cpu:>10}\n"
        )
    };
    let mut text = row(["", "", "", "Of the", "Alone, µs:", "", "", "CPU, µs"]);
    text += &row([
        "Route",
        "Frame",
        "MB/s",
        "ceiling",
        "median",
        "99.9%",
        "worst",
        "per frame",
    ]);
    for it in results {
        let micros = |ns: u64| format!("{:.1}", ns as f64 / 1e3);
        let cpu = it.cpu_ns_per_frame.map(|ns| format!("{:.2}", ns / 1e3));
        text += &row([
            it.route,
            &it.frame_size.to_string(),
            &format!("{:.1}", it.megabytes_per_second),
            &format!("{:.1}%", 100.0 * it.share_of_ceiling),
            &micros(it.latency.median_ns),
            &micros(it.latency.p999_ns),
            &micros(it.latency.worst_ns),
            cpu.as_deref().unwrap_or("unknown"),
        ]);
    }
    for same in skipped.chunk_by(|a, b| (a.route, &a.why) == (b.route, &b.why)) {
        let sizes = same.iter().map(|it| it.frame_size).join(", ");
        let Skipped { route, why, .. } = &same[0];
        text += &format!("\nLeft out: {route} at {sizes}: {why}");
    }
    text
}
