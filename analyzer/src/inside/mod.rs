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

pub use self::probe::Probe;
use crate::Result;
use crate::model::{Nanos, Rank, Trace};
use crate::summary::{Instance, Spread, Summary};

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
    (summary.hotspots, summary.inside) = (hotspots, inside);
    Ok(())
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
