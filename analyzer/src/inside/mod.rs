//! Looks inside the compute time: which functions it is spent in, how the CPU is used, and what regions,
//! threads and devices do. `docs/inside.md` defines the terms.
//!
//! A [`Probe`] rides along with the analysis of the calls, which tells it each sample's stretch. All else
//! here reads the trace apart from that pass, and only what the trace has.

mod counters;
mod cpu;
mod flame;
mod hotspots;
mod probe;
mod spans;
#[cfg(test)]
mod tests;
mod threads;

use rayon::prelude::*;

use self::probe::Placed;
pub use self::probe::Probe;
use crate::Result;
use crate::model::{Nanos, Rank, ThreadId, Trace};
use crate::summary::{Instance, SpanSummary, Spread, Summary};

/// The ranks and the time that a summary covers.
struct Part<'a> {
    trace: &'a dyn Trace,
    summary: &'a Summary,
    /// Those that have a record, in order.
    ranks: Vec<Rank>,
    start: Nanos,
    end: Nanos,
}

/// Fills in `summary.hotspots` and `summary.inside`.
pub fn add_to(summary: &mut Summary, trace: &dyn Trace, probe: Probe) -> Result<()> {
    let window = summary.window;
    let ranks = summary.ranks.iter().filter(|row| row.compute_s.is_some()).map(|row| row.rank).collect();
    let part = Part {
        trace,
        summary,
        ranks,
        start: window.on_axis(window.from_s),
        end: window.on_axis(window.to_s),
    };
    let (tree, profiles) = probe.finish(&part);
    let (hotspots, mut inside) = hotspots::summarize(&part, &tree, &profiles);
    inside.cpu = cpu::summarize(&part, &profiles)?;
    (inside.spans, inside.queues) = spans::summarize(&part)?;
    inside.threading = threads::summarize(&part, &tree, &profiles)?;
    inside.counters = counters::summarize(&part)?;
    let cost_s = cost_s(&profiles, &inside.spans);
    if let Some(overhead_s) = &mut summary.trust.overhead_s {
        *overhead_s += cost_s;
        summary.trust.overhead_fraction = ratio(*overhead_s, summary.elapsed_s).map(|share| share.min(1.0));
    }
    (summary.hotspots, summary.inside) = (hotspots, inside);
    Ok(())
}

/// What sampling and spans cost a rank, roughly: the rates are those of a virtual machine, where an
/// interrupt is slow.
fn cost_s(profiles: &[Vec<Placed>], spans: &[SpanSummary]) -> f64 {
    const SAMPLING_SHARE: f64 = 0.007;
    const SPAN_S: f64 = 35e-9;
    let on_main = |samples: &Vec<Placed>| -> Nanos {
        samples
            .iter()
            .filter(|placed| placed.sample.thread == ThreadId(0))
            .map(|placed| placed.sample.weight)
            .sum()
    };
    let spans = spans.iter().map(|row| row.count as f64).sum::<f64>() / profiles.len().max(1) as f64;
    SAMPLING_SHARE * profiles.iter().map(on_main).max().unwrap_or_default().seconds() + SPAN_S * spans
}

impl Part<'_> {
    /// `work` also gets the rank's position in `ranks`.
    fn each_rank<T: Send>(&self, work: impl Fn(usize, Rank) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.ranks.par_iter().enumerate().map(|(position, &rank)| work(position, rank)).collect()
    }

    /// None if nothing of it lies in the window.
    fn clip(&self, start: Nanos, end: Nanos) -> Option<(Nanos, Nanos)> {
        (start < self.end && end > self.start).then(|| (start.max(self.start), end.min(self.end)))
    }

    fn instance(&self, rank: Rank, (start, end): (Nanos, Nanos)) -> Instance {
        let window = &self.summary.window;
        Instance { from_s: window.moment(start), to_s: window.moment(end), rank, waited_for: None }
    }

    fn spread(&self, times: &[(Rank, Nanos)]) -> Spread {
        let mut times = times.to_vec();
        times.sort_by_key(|&(rank, time)| (std::cmp::Reverse(time), rank));
        Spread::of(&times, &self.ranks)
    }
}

/// None where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The value at `time` on the line through `readings`, which is level beyond its ends.
fn interpolate<T>(readings: &[(Nanos, T)], time: Nanos, value: impl Fn(&T) -> Option<f64>) -> Option<f64> {
    let after = readings.partition_point(|(at, _)| *at <= time);
    let (before, after) = (readings.get(after.saturating_sub(1))?, readings.get(after).or(readings.last())?);
    let fraction = ratio((time - before.0).seconds(), (after.0 - before.0).seconds()).unwrap_or(0.0);
    Some(value(&before.1)? * (1.0 - fraction) + value(&after.1)? * fraction)
}
