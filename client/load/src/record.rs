//! Tallies what the users see, in histograms whose size does not grow with the run.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use hdrhistogram::Histogram;
use oriel_client::{Code, Frame};
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    time::{Instant, sleep_until},
};

use crate::{Generator, Latency, Operation, Report, Second, Setup, Threshold, sightings::Sighting};

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Frames,
    Renders,
    Edits,
}

const STAGES: [&str; 6] = ["queue", "extract", "cull", "field", "draw", "encode"];

/// How often the generator's own punctuality is sampled.
const PROBE_PERIOD: Duration = Duration::from_millis(10);

/// A histogram of times in microseconds, to three significant digits.
struct Times(Histogram<u64>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are within its range"))
    }
}

impl Times {
    fn add(&mut self, microseconds: u64) {
        // It grows to fit.
        let _ = self.0.record(microseconds);
    }

    fn latency(&self) -> Option<Latency> {
        let at = |share: f64| self.0.value_at_quantile(share) as f64 / 1e3;
        (!self.0.is_empty()).then(|| Latency {
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: at(1.0),
        })
    }
}

#[derive(Default)]
struct Tally {
    latency: Times,
    /// Answers that arrived within the span, whenever they were due.
    answers: u64,
    superseded: u64,
    errors: u64,
}

impl Tally {
    fn operation(&self, seconds: f64) -> Operation {
        let Self { answers, superseded, errors, .. } = *self;
        Operation {
            per_second: if seconds > 0.0 { answers as f64 / seconds } else { 0.0 },
            answers,
            superseded,
            errors,
            latency_ms: self.latency.latency(),
        }
    }
}

#[derive(Default)]
struct Interval {
    kinds: [Tally; 3],
    bytes: u64,
}

#[derive(Default)]
struct Records {
    second: Interval,
    measured: Interval,
    stages: [Times; STAGES.len()],
    edit_to_pixel: Times,
    lag: Times,
    busy: f64,
    errors: BTreeMap<String, u64>,
    timeline: Vec<Second>,
}

pub(crate) struct Recorder {
    start: Instant,
    measured: std::ops::Range<Instant>,
    state: Mutex<Records>,
}

impl Recorder {
    pub fn new(start: Instant, warm_up: Duration, duration: Duration) -> Self {
        Self { start, measured: start + warm_up..start + warm_up + duration, state: Mutex::default() }
    }

    pub fn answered(&self, kind: Kind, due: Instant, superseded: bool) {
        let now = self.waited(kind, due);
        let Records { second, measured, .. } = &mut *self.state.lock();
        for span in [Some(second), self.measured.contains(&now).then_some(measured)].into_iter().flatten() {
            let tally = &mut span.kinds[kind as usize];
            *if superseded { &mut tally.superseded } else { &mut tally.answers } += 1;
        }
    }

    /// Records a request that was waited for until the run gave up. That wait counts as its latency.
    pub fn unanswered(&self, kind: Kind, due: Instant) {
        self.waited(kind, due);
        self.failed(kind, Code::DeadlineExceeded);
    }

    fn waited(&self, kind: Kind, due: Instant) -> Instant {
        let now = Instant::now();
        let Records { second, measured, .. } = &mut *self.state.lock();
        for span in [Some(second), (due >= self.measured.start).then_some(measured)].into_iter().flatten() {
            span.kinds[kind as usize].latency.add((now - due).as_micros() as u64);
        }
        now
    }

    pub fn failed(&self, kind: Kind, code: Code) {
        let mut state = self.state.lock();
        state.second.kinds[kind as usize].errors += 1;
        state.measured.kinds[kind as usize].errors += 1;
        *state.errors.entry(format!("{code:?}")).or_default() += 1;
    }

    pub fn frame(&self, frame: &Frame) {
        let (bytes, timings, now) = (frame.image_bytes() as u64, frame.timings(), Instant::now());
        let mut state = self.state.lock();
        state.second.bytes += bytes;
        if self.measured.contains(&now) {
            state.measured.bytes += bytes;
        }
        // A frame that comes after the end counts in the latencies, so its stages must be there to explain them.
        if now >= self.measured.start {
            let oriel_client::v1::Timings { queue_ms, extract_ms, cull_ms, field_ms, draw_ms, encode_ms, .. } = timings;
            for (times, ms) in
                state.stages.iter_mut().zip([queue_ms, extract_ms, cull_ms, field_ms, draw_ms, encode_ms])
            {
                times.add((ms * 1e3) as u64);
            }
        }
    }

    pub fn sighted(&self, sightings: Vec<Sighting>) {
        for (due, shown) in sightings.into_iter().filter(|(due, _)| *due >= self.measured.start) {
            self.state.lock().edit_to_pixel.add((shown - due).as_micros() as u64);
        }
    }

    /// Keeps a schedule as a user does, but asks nothing of the server. So when it is late, the generator is.
    pub async fn watch_generator(self: Arc<Self>) {
        let runtime = Handle::current().metrics();
        let workers = runtime.num_workers();
        let work = || (0..workers).map(|worker| runtime.worker_total_busy_duration(worker)).sum::<Duration>();
        let mut due = self.measured.start;
        sleep_until(due).await;
        let (began, work_before) = (Instant::now(), work());
        while due < self.measured.end {
            due += PROBE_PERIOD;
            sleep_until(due).await;
            let mut state = self.state.lock();
            state.lag.add(due.elapsed().as_micros() as u64);
            state.busy = ((work() - work_before).div_duration_f64(began.elapsed()) / workers as f64).min(1.0);
        }
    }

    pub fn close_second(&self) -> Second {
        let mut state = self.state.lock();
        let span = mem::take(&mut state.second);
        let [frames, renders, edits] = span.kinds.each_ref().map(|tally| tally.operation(1.0));
        let second = state.timeline.len() as u64 + 1;
        let warm_up = self.start + Duration::from_secs(second) <= self.measured.start;
        let closed = Second { second, warm_up, frames, renders, edits, image_bytes: span.bytes };
        state.timeline.push(closed.clone());
        closed
    }

    pub fn report(&self, setup: Setup, thresholds: &BTreeMap<Threshold, f64>, interrupted: bool) -> Report {
        let Records { measured, stages, edit_to_pixel, lag, busy, errors, timeline, .. } =
            mem::take(&mut *self.state.lock());
        let end = if interrupted { self.measured.end.min(Instant::now()) } else { self.measured.end };
        let seconds = (end - self.measured.start).as_millis() as f64 / 1e3;
        let [frames, renders, edits] = measured.kinds.each_ref().map(|tally| tally.operation(seconds));
        let stages = STAGES.iter().zip(&stages).filter_map(|(name, times)| Some((name.to_string(), times.latency()?)));
        let report = Report {
            seconds,
            interrupted,
            frames,
            renders,
            edits,
            edit_to_pixel_ms: edit_to_pixel.latency(),
            stages_ms: stages.collect(),
            image_bytes: measured.bytes,
            errors,
            checks: Vec::new(),
            generator: lag.latency().map(|lag_ms| Generator { lag_ms, busy }),
            capacity: None,
            setup: Some(setup),
            timeline,
        };
        let checks = thresholds.iter().map(|(threshold, &limit)| threshold.check(limit, &report)).collect();
        Report { checks, ..report }
    }
}
