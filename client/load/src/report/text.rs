//! Figures for the terminal.

use std::fmt::{self, Display, Formatter};

use super::{Capacity, Check, Latency, Report, Second, active};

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
        if self.edit_to_pixel_ms.is_some() {
            writeln!(f, "edit to pixel   {}", percentiles(self.edit_to_pixel_ms))?;
        }
        for (stage, &latency) in &self.stages_ms {
            writeln!(f, "server {stage:<9}{}", percentiles(Some(latency)))?;
        }
        if let Some(generator) = self.generator {
            writeln!(f, "generator lag   {}", percentiles(Some(generator.lag_ms)))?;
        }
        let megabytes = self.image_bytes as f64 / 1e6 / self.seconds.max(1e-3);
        write!(f, "images: {megabytes:.2} MB a second over {} s", self.seconds)?;
        self.errors.iter().try_for_each(|(code, count)| write!(f, "\n{code}: {count}"))?;
        self.checks.iter().try_for_each(|check| write!(f, "\n{check}"))?;
        self.remarks().iter().try_for_each(|remark| write!(f, "\n{remark}"))
    }
}

impl Report {
    /// What a reader must know beside the figures, the most important last.
    pub(super) fn remarks(&self) -> Vec<String> {
        let copied = self.setup.as_ref().is_some_and(|setup| setup.scenario["copied"] == true);
        let remarks = [
            (copied, "the run was in a copy of the world, which itself is unchanged"),
            (self.generator_was_the_limit(), "the load generator fell behind, so these times overstate the server's"),
            (self.interrupted, "interrupted: this is what was measured so far"),
        ];
        let remarks = remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark.to_owned());
        // Viewers that drop frames can still be answered in time, so their rate belongs beside the verdict.
        let rate = self.capacity.iter().filter(|capacity| capacity.viewers > 0).map(|Capacity { viewers, .. }| {
            let each = (self.frames.per_second + self.renders.per_second) / f64::from(*viewers);
            format!("viewers among the users that fit: {viewers}, with {each:.1} frames a second each")
        });
        remarks.chain(rate).chain(self.capacity.iter().map(|capacity| format!("capacity: {capacity}"))).collect()
    }
}
