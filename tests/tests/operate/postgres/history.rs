//! Checks what clients saw of one world against its final log. It takes O(n log n) in the calls.
//!
//! Each edit adds one instance, so the world at revision `r` has `r` of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// A call from its first attempt to its answer.
#[derive(Clone, Debug)]
pub struct Operation {
    pub began: Instant,
    pub ended: Instant,
    pub outcome: Observation,
}

#[derive(Clone, Debug)]
pub enum Observation {
    Applied { id: String, revision: u64, expected: Option<u64> },
    Aborted { id: String },
    Read { revision: u64, instances: u64 },
}

#[derive(Clone, Default)]
pub struct History {
    pub operations: Vec<Operation>,
    /// The revisions and request ids that each watcher got.
    pub watches: Vec<Vec<(u64, String)>>,
    /// The request id of each revision, as a node that starts afterwards tells them.
    pub log: BTreeMap<u64, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    /// The log has not got an acknowledged edit at its revision.
    Lost,
    AppliedTwice,
    AppliedThoughRefused,
    ConditionIgnored,
    /// A call saw less than one that had ended before it began.
    BackInTime,
    /// A read saw a part of an edit, or a revision that the log has not got.
    Torn,
    WatchDiffers,
}

impl History {
    /// Lists each kind of violation that was found, with its first example.
    pub fn violations(&self) -> BTreeMap<Violation, String> {
        let mut found = BTreeMap::new();
        let mut require = |holds: bool, violation, example: &dyn std::fmt::Debug| {
            if !holds {
                found.entry(violation).or_insert_with(|| format!("{example:?}"));
            }
        };
        let mut logged = BTreeSet::new();
        self.log.values().for_each(|id| require(logged.insert(id), Violation::AppliedTwice, id));
        let floors = self.floors();
        for operation @ Operation { began, outcome, .. } in &self.operations {
            let floor = floors.range(..began).next_back().map_or(0, |(_, &floor)| floor);
            match outcome {
                Observation::Applied { id, revision, expected } => {
                    require(self.log.get(revision) == Some(id), Violation::Lost, operation);
                    require(expected.is_none_or(|at| at + 1 == *revision), Violation::ConditionIgnored, operation);
                    require(*revision > floor, Violation::BackInTime, operation);
                }
                Observation::Aborted { id } => {
                    require(!logged.contains(id), Violation::AppliedThoughRefused, operation)
                }
                Observation::Read { revision, instances } => {
                    require(instances == revision && self.log.contains_key(revision), Violation::Torn, operation);
                    require(*revision >= floor, Violation::BackInTime, operation);
                }
            }
        }
        for watch in &self.watches {
            for (place, change @ (revision, id)) in (1..).zip(watch) {
                require(place == *revision && self.log.get(revision) == Some(id), Violation::WatchDiffers, change);
            }
        }
        found
    }

    /// The highest revision that some call had returned by each moment.
    fn floors(&self) -> BTreeMap<Instant, u64> {
        let seen = self.operations.iter().filter_map(|operation| match operation.outcome {
            Observation::Applied { revision, .. } | Observation::Read { revision, .. } => {
                Some((operation.ended, revision))
            }
            Observation::Aborted { .. } => None,
        });
        let mut highest = 0;
        let rising = BTreeSet::from_iter(seen).into_iter().map(|(ended, revision)| {
            highest = revision.max(highest);
            (ended, highest)
        });
        rising.collect()
    }
}

#[test]
fn the_checker_passes_a_sound_history_and_names_each_planted_fault() {
    let start = Instant::now();
    let at = |tick: u64, outcome| {
        let [began, ended] = [2 * tick, 2 * tick + 1].map(|time| start + std::time::Duration::from_secs(time));
        Operation { began, ended, outcome }
    };
    let applied = |id: &str, revision, expected| Observation::Applied { id: id.into(), revision, expected };
    let read = |revision, instances| Observation::Read { revision, instances };
    let sound = History {
        operations: vec![at(0, applied("a", 1, None)), at(1, applied("b", 2, Some(1))), at(1, read(1, 1))],
        watches: vec![vec![(1, "a".into()), (2, "b".into())]],
        log: [(1, "a".into()), (2, "b".into())].into(),
    };
    assert_eq!(sound.violations(), [].into());
    let with = |operation| History { operations: [&sound.operations[..], &[operation]].concat(), ..sound.clone() };
    for (planted, violation) in [
        (with(at(2, applied("c", 3, None))), Violation::Lost),
        (with(at(2, read(1, 1))), Violation::BackInTime),
        (with(at(2, read(2, 1))), Violation::Torn),
        (with(at(2, Observation::Aborted { id: "b".into() })), Violation::AppliedThoughRefused),
        (with(at(1, applied("b", 2, Some(0)))), Violation::ConditionIgnored),
        (History { watches: vec![vec![(2, "b".into())]], ..sound.clone() }, Violation::WatchDiffers),
        (
            History { log: (1..).zip(["a", "b", "a"].map(Into::into)).collect(), ..sound.clone() },
            Violation::AppliedTwice,
        ),
    ] {
        assert_eq!(Vec::from_iter(planted.violations().into_keys()), [violation]);
    }
}
