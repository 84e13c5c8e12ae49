//! The self-contained page of a run, with its plots as SVG.

use minijinja::{Environment, value::Serde};
use serde_json::{Value, json};

use super::{KINDS, Operation, Report, Second, Setup};

const PLOT: (f64, f64) = (600.0, 160.0);

type Series<'a> = (&'a str, &'a dyn Fn(&Second) -> Option<f64>);

impl Report {
    /// The whole report as one HTML page, with plots over time.
    pub fn to_html(&self) -> String {
        let picks: [fn(&Second) -> &Operation; 3] = [|s| &s.frames, |s| &s.renders, |s| &s.edits];
        let mut plots = Vec::new();
        let mut rows = Vec::new();
        for ((name, total), pick) in KINDS.into_iter().zip([&self.frames, &self.renders, &self.edits]).zip(picks) {
            if total.is_idle() {
                continue;
            }
            rows.push(json!({"name": name, "figures": total}));
            let latency: [Series<'_>; 2] =
                [("p50", &|s| Some(pick(s).latency_ms?.p50)), ("p99", &|s| Some(pick(s).latency_ms?.p99))];
            let counts: [Series<'_>; 3] = [
                ("answered", &|s| Some(pick(s).answers as f64)),
                ("superseded", &|s| Some(pick(s).superseded as f64)),
                ("failed", &|s| Some(pick(s).errors as f64)),
            ];
            plots.push(self.plot(&format!("Latency of {name}, ms"), &latency));
            plots.push(self.plot(&format!("Requests for {name} a second"), &counts));
        }
        plots.push(self.plot("Images, MB a second", &[("received", &|s| Some(s.image_bytes as f64 / 1e6))]));
        let checks: Vec<_> = self.checks.iter().map(|c| json!({"passed": c.passed, "text": c.to_string()})).collect();
        let warm_up = self.x(self.timeline.iter().filter(|second| second.warm_up).count() as u64);
        let steps = self.capacity.iter().flat_map(|capacity| &capacity.steps);
        let steps: Vec<_> = steps.map(|step| json!({"passed": step.passed, "text": step.to_string()})).collect();
        let values = json!({
            "report": self, "rows": rows, "plots": plots, "checks": checks, "warm_up": warm_up, "steps": steps,
            "remarks": self.remarks(), "setup": self.setup.as_ref().map(Setup::facts),
        });
        let page = Environment::new().render_named_str("report.html", include_str!("report.html"), Serde(values));
        page.expect("the template fits the report")
    }

    fn x(&self, second: u64) -> f64 {
        PLOT.0 * second as f64 / self.timeline.len().max(1) as f64
    }

    fn plot(&self, title: &str, series: &[Series<'_>]) -> Value {
        let values = series.iter().flat_map(|(_, value)| self.timeline.iter().filter_map(value));
        let top = round_up(values.fold(0.0, f64::max));
        let line = |(name, value): &Series<'_>| {
            let point = |s: &Second| Some(format!("{:.1},{:.1} ", self.x(s.second), PLOT.1 * (1.0 - value(s)? / top)));
            json!({"name": name, "points": self.timeline.iter().filter_map(point).collect::<String>()})
        };
        let lines: Vec<_> = series.iter().map(line).collect();
        json!({"title": title, "top": top.to_string(), "half": (top / 2.0).to_string(), "lines": lines})
    }
}

/// The next of 1, 2, 5, 10, 20 and so on.
fn round_up(value: f64) -> f64 {
    let decade = 10f64.powf(value.max(1.0).log10().floor());
    [1.0, 2.0, 5.0].map(|step| step * decade).into_iter().find(|&top| top >= value).unwrap_or(10.0 * decade)
}
