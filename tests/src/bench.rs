//! Measuring, and reporting a figure beside its target. A missed target is printed, and fails nothing.

use std::time::Instant;

/// The value that this share of the samples, from 0 to 1, does not exceed.
pub fn percentile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

pub fn median(samples: &[f64]) -> f64 {
    percentile(samples, 0.5)
}

/// Round by round, so that a drift in the machine's speed cancels.
pub fn median_ratio(above: &[f64], below: &[f64]) -> f64 {
    median(&above.iter().zip(below).map(|(above, below)| above / below).collect::<Vec<_>>())
}

pub fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// The result of some work, and its milliseconds.
pub async fn timed<T>(work: impl Future<Output = T>) -> (T, f64) {
    let start = Instant::now();
    (work.await, milliseconds_since(start))
}

/// The resident memory of a process, now and at its peak, in MiB.
pub fn resident_mib(pid: u32) -> (f64, f64) {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let field = |name: &str| {
        let kib = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        kib.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    };
    (field("VmRSS:"), field("VmHWM:"))
}

/// Whether the command line selects this part: `cargo bench --bench NAME -- WORD` runs those that contain the word.
pub fn selected(part: &str) -> bool {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| part.contains(word))
}

/// Prints a figure that has no target.
pub fn figure(name: &str, value: f64, unit: &str) {
    println!("{}", row(name, value, unit).trim_end());
}

pub fn at_most(name: &str, value: f64, unit: &str, target: f64) {
    println!("{} at most {target}: {}", row(name, value, unit), verdict(value <= target));
}

pub fn at_least(name: &str, value: f64, unit: &str, target: f64) {
    println!("{} at least {target}: {}", row(name, value, unit), verdict(value >= target));
}

fn row(name: &str, value: f64, unit: &str) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{name:<72} {value:>10.decimals$} {unit:<6}")
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}
