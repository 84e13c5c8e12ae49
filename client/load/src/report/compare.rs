//! The change from one report to another.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::{Report, active};

/// Times this near each other are within the timer's noise, whatever their ratio.
const NOISE_MS: f64 = 1.0;

/// How a later run differs from an earlier one. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a regression is not an `Err`; call `passed`"]
pub struct Comparison {
    /// The figures that either run has.
    pub changes: Vec<Change>,
    /// What differs between the set-ups of the runs, one line each.
    pub setup: Vec<String>,
}

/// One figure of two runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The figure's name, such as "frames p99 ms".
    pub figure: String,
    /// The value in the earlier run.
    pub before: Option<f64>,
    /// The value in the later run.
    pub after: Option<f64>,
    /// Whether the figure is worse by more than the margin, or is no longer measured.
    pub regressed: bool,
}

#[derive(Clone, Copy)]
enum Improvement {
    Sooner,
    More,
    Fewer,
}

/// Searches ran with different numbers of users, so only those numbers can be compared.
fn figures(report: &Report) -> BTreeMap<String, (f64, Improvement)> {
    if let Some(capacity) = &report.capacity {
        return [("users that fit".to_owned(), (capacity.users.into(), Improvement::More))].into();
    }
    let mut figures =
        BTreeMap::from([("errors".into(), (report.errors.values().sum::<u64>() as f64, Improvement::Fewer))]);
    let mut times = vec![("edit to pixel", report.edit_to_pixel_ms)];
    for (name, operation) in active([&report.frames, &report.renders, &report.edits]) {
        figures.insert(format!("{name} a second"), (operation.per_second, Improvement::More));
        times.push((name, operation.latency_ms));
    }
    for (name, latency) in times.into_iter().filter_map(|(name, latency)| Some((name, latency?))) {
        figures.insert(format!("{name} p50 ms"), (latency.p50, Improvement::Sooner));
        figures.insert(format!("{name} p99 ms"), (latency.p99, Improvement::Sooner));
    }
    figures
}

impl Report {
    /// Compares a later run with this one. A figure may be worse by the margin, a share such as 0.1.
    pub fn compare(&self, later: &Self, margin: f64) -> Comparison {
        let (old, new) = (figures(self), figures(later));
        let change = |figure: &String| {
            let after = new.get(figure).map(|&(value, _)| value);
            let regressed = old.get(figure).is_some_and(|&(before, better)| {
                after.is_none_or(|after| match better {
                    Improvement::Sooner => after > before * (1.0 + margin) && after - before > NOISE_MS,
                    Improvement::Fewer => after > before * (1.0 + margin),
                    Improvement::More => after < before * (1.0 - margin),
                })
            });
            Change { figure: figure.clone(), before: old.get(figure).map(|&(value, _)| value), after, regressed }
        };
        let changes = BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter().map(change).collect();
        let stopped = [(self, "earlier"), (later, "later")].into_iter().filter(|(report, _)| report.interrupted);
        let stopped = stopped.map(|(_, which)| format!("the {which} run was interrupted"));
        Comparison { changes, setup: setup_changes(self, later).into_iter().chain(stopped).collect() }
    }
}

fn setup_changes(earlier: &Report, later: &Report) -> Vec<String> {
    let (Some(old), Some(new)) = (&earlier.setup, &later.setup) else {
        return vec!["a report does not record its set-up".to_owned()];
    };
    let (old, new) = (old.facts(), new.facts());
    // A private server has a new port each time, and a search ends at a count of its own.
    let varies = |key: &str| key == "server" || (earlier.capacity.is_some() && key.ends_with(".count"));
    let keys = BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter();
    let line = |key: &String| {
        let [before, after] = [&old, &new].map(|facts| facts.get(key).map_or("nothing", String::as_str));
        (before != after && !varies(key)).then(|| format!("{key} was {before}, and is {after}"))
    };
    keys.filter_map(line).collect()
}

impl Comparison {
    /// Whether no figure regressed.
    pub fn passed(&self) -> bool {
        !self.changes.iter().any(|change| change.regressed)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<22}{:>10}{:>10}{:>9}", "", "before", "after", "change")?;
        for Change { figure, before, after, regressed } in &self.changes {
            let ratio = before.zip(*after).map(|(before, after)| after / before).filter(|ratio| ratio.is_finite());
            let change = ratio.map_or("-".to_owned(), |ratio| format!("{:+.1}%", (ratio - 1.0) * 100.0));
            let [before, after] =
                [before, after].map(|value| value.map_or("-".to_owned(), |value| format!("{value:.2}")));
            write!(f, "\n{figure:<22}{before:>10}{after:>10}{change:>9}{}", if *regressed { "  WORSE" } else { "" })?;
        }
        self.setup.iter().try_for_each(|line| write!(f, "\nset-up: {line}"))
    }
}
