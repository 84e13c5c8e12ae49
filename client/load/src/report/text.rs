//! Figures for the terminal.

use std::fmt::{self, Display, Formatter};

use super::{Check, Latency, Report, Second, active};

impl Display for Second {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:>4} s", self.second)?;
        for (name, operation) in active([&self.frames, &self.renders, &self.edits]) {
            write!(f, "  | {:>5} {name}", operation.answers)?;
            if let Some(Latency { p50, p99, .. }) = operation.latency_ms {
                write!(f, ", p50 {p50:>6.1} ms, p99 {p99:>6.1} ms")?;
            }
            for (count, what) in [(operation.superseded, "superseded"), (operation.errors, "errors")] {
                if count > 0 {
                    write!(f, ", {count} {what}")?;
                }
            }
        }
        f.write_str(if self.warm_up { "  (warm-up)" } else { "" })
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = serde_json::to_value(self.threshold).unwrap_or_default();
        let measured =
            self.measured.map_or("nothing".to_owned(), |figure| ((figure * 100.0).round() / 100.0).to_string());
        let verdict = if self.passed { "ok" } else { "FAILED" };
        write!(f, "{verdict}: {} = {}, measured {measured}", name.as_str().unwrap_or_default(), self.limit)
    }
}

fn percentiles(latency: Option<Latency>) -> String {
    let figures = latency.map(|Latency { p50, p90, p99, p999, max }| [p50, p90, p99, p999, max]);
    (0..5).map(|at| figures.map_or(format!("{:>9}", "-"), |figures| format!("{:>9.2}", figures[at]))).collect()
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "ms                    p50      p90      p99    p99.9      max   a second  superseded  errors")?;
        for (name, op) in active([&self.frames, &self.renders, &self.edits]) {
            let times = percentiles(op.latency_ms);
            writeln!(f, "{name:<16}{times}{:>11.1}{:>12}{:>8}", op.per_second, op.superseded, op.errors)?;
        }
        for (stage, &latency) in &self.stages_ms {
            writeln!(f, "server {stage:<9}{}", percentiles(Some(latency)))?;
        }
        write!(f, "images: {:.2} MB a second over {} s", self.image_bytes as f64 / 1e6 / self.seconds, self.seconds)?;
        self.errors.iter().try_for_each(|(code, count)| write!(f, "\n{code}: {count}"))?;
        self.checks.iter().try_for_each(|check| write!(f, "\n{check}"))
    }
}
