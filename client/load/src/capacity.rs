//! Finds how many users fit, by running a scenario with more and more of them.

use std::{pin::pin, time::Duration};

use oriel_client::ClientBuilder;

use crate::{
    Bottleneck, Capacity, Error, Report, Scenario, Step, Threshold,
    run::{StopSignal, Testbed, unless_stopped},
    scenario::MAX_USERS,
    worlds::Worlds,
};

/// The 99th percentile that a search holds users to when the scenario bounds no time.
const DEFAULT_P99_MS: f64 = 100.0;
/// The server is given this long to close one step's streams before the next opens its own.
const PAUSE: Duration = Duration::from_millis(500);

/// Doubles until a step fails, and then halves the gap until it is one user, or a twentieth.
fn next_size(fits: u32, fails: Option<u32>, most: u32) -> Option<u32> {
    match fails {
        None => (fits < most).then(|| (fits * 2).min(most)),
        Some(fails) => (fails - fits > (fits / 20).max(1)).then(|| fits.midpoint(fails)),
    }
}

impl Scenario {
    /// Runs it with more or fewer users, all groups in proportion, to find the most with which every threshold holds.
    ///
    /// The report is that of the largest step that held, or else of the smallest that did not, with its
    /// [`capacity`](Report::capacity). The search ends at `max_users`, or once `stop` is ready.
    pub async fn find_capacity(
        &self,
        server: ClientBuilder,
        max_users: u32,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<Report, Error> {
        let (mut worlds, mut stop) = (Worlds::default(), pin!(stop));
        let prepare = async {
            let testbed = Testbed::prepare(self, server, &mut worlds).await?;
            testbed.prime(self).await.map(|()| testbed)
        };
        let report = match unless_stopped(stop.as_mut(), prepare).await {
            Ok(testbed) => self.clone().with_time_bounds().search(&testbed, max_users, stop).await,
            Err(error) => Err(error),
        };
        worlds.free().await;
        report
    }

    fn with_time_bounds(mut self) -> Self {
        if self.thresholds.keys().all(|threshold| *threshold == Threshold::MaxErrors) {
            let kinds = [
                (Threshold::FrameP99Ms, self.viewers.iter().any(|group| group.count > 0)),
                (Threshold::RenderP99Ms, self.renders.iter().any(|group| group.count > 0)),
                (Threshold::EditP99Ms, self.editors.iter().any(|group| group.count > 0)),
            ];
            self.thresholds.extend(kinds.into_iter().filter(|kind| kind.1).map(|kind| (kind.0, DEFAULT_P99_MS)));
        }
        self
    }

    fn largest_group(&self) -> u32 {
        self.counts().into_iter().max().unwrap_or(1)
    }

    /// The scenario scaled to this many users in its largest group. A group that has users keeps at least one.
    fn resized(&self, size: u32) -> Self {
        let (mut resized, largest) = (self.clone(), self.largest_group());
        let viewers = resized.viewers.iter_mut().chain(&mut resized.renders).map(|group| &mut group.count);
        for count in viewers.chain(resized.editors.iter_mut().map(|group| &mut group.count)) {
            *count = (u64::from(*count) * u64::from(size)).div_ceil(largest.into()) as u32;
        }
        if let Some(total) = resized.thresholds.get_mut(&Threshold::MinFramesPerSecond) {
            *total *= f64::from(size) / f64::from(largest);
        }
        resized
    }

    fn users(&self) -> u32 {
        self.counts().into_iter().sum()
    }

    async fn search(&self, testbed: &Testbed, max_users: u32, mut stop: StopSignal<'_>) -> Result<Report, Error> {
        let max_users = max_users.min(MAX_USERS as u32);
        let most =
            Vec::from_iter(1..=max_users).partition_point(|&size| self.resized(size).users() <= max_users) as u32;
        if most == 0 {
            return Err(Error::new(format_args!("{max_users} users are too few to give each group one")));
        }
        let [mut best, mut broken] = [const { None::<(u32, Report)> }; 2];
        let mut capacity = Capacity::default();
        let mut next = Some(self.largest_group().min(most));
        let mut interrupted = false;
        while let Some(size) = next {
            tokio::time::sleep(PAUSE).await;
            let scenario = self.resized(size);
            let mut stopped = false;
            let watched = async {
                stop.as_mut().await;
                stopped = true;
            };
            let loaded = testbed.load(&scenario, pin!(watched)).await;
            let report = match loaded {
                Ok(report) if !stopped => report,
                ended if capacity.steps.is_empty() => return ended,
                ended => {
                    interrupted = stopped;
                    capacity.cut_short = ended.err().filter(|_| !stopped).map(|error| error.to_string());
                    break;
                }
            };
            let step = Step::new(scenario.users(), &report);
            (self.on_step)(&step);
            *if step.passed { &mut best } else { &mut broken } = Some((size, report));
            capacity.steps.push(step);
            let [fits, fails] = [&best, &broken].map(|found| found.as_ref().map(|(size, _)| *size));
            next = next_size(fits.unwrap_or(0), fails, most);
            if next.is_some()
                && let Err(error) = testbed.clear(&scenario).await
            {
                capacity.cut_short = Some(error.to_string());
                break;
            }
        }
        let fitting = self.resized(best.as_ref().map_or(0, |(size, _)| *size));
        capacity.users = fitting.users();
        capacity.viewers = fitting.viewers.iter().chain(&fitting.renders).map(|group| group.count).sum();
        // Each user needs a file descriptor of this process's. The client gives the cause only as text.
        let lacks_files = capacity.cut_short.as_ref().is_some_and(|error| error.contains("Too many open files"));
        capacity.bottleneck =
            broken.as_ref().map(|(_, report)| Bottleneck::of(report)).or(lacks_files.then_some(Bottleneck::Generator));
        let (_, report) = best.or(broken).expect("a step has run");
        Ok(Report { capacity: Some(capacity), interrupted, ..report })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Editors, Viewers};

    #[test]
    fn the_search_ends_within_a_twentieth_of_any_capacity() {
        for (first, capacity) in
            [1, 7, 500].into_iter().flat_map(|first| (0..1200).map(move |true_one| (first, true_one)))
        {
            let (mut fits, mut fails, mut next, mut steps) = (0, None, Some(first), 0);
            while let Some(size) = next {
                if size <= capacity {
                    fits = size
                } else {
                    fails = Some(size)
                }
                (next, steps) = (next_size(fits, fails, 1000), steps + 1);
            }
            let found = fits <= capacity && fits + fits / 20 >= capacity.min(1000);
            assert!(found && steps <= 16, "{capacity} from {first}: {fits} in {steps} steps");
        }
    }

    #[test]
    fn groups_grow_in_proportion() {
        let scenario =
            Scenario::in_world("w").viewers(Viewers::new(10)).renders(Viewers::new(0)).editors(Editors::new(2));
        assert_eq!([40, 1].map(|size| scenario.resized(size).counts()), [[40, 0, 8], [1, 0, 1]]);
    }
}
