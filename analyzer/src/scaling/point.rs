//! A point's figures against the baseline: speedup, efficiency and the serial fractions that they imply.

use super::arrange::RawPoint;
use super::fit::{Sample, mean_if_known};
use super::{CurvePoint, Point, Range, Unit};

/// Repeats whose standard deviation exceeds this share of their median are noisy.
pub const NOISY: f64 = 0.05;
/// Ranks that wait for a core for more than this share of the time do not have it to themselves.
pub const DISTURBED: f64 = 0.1;
/// An efficiency has to exceed this to be more than timing noise.
const SUPERLINEAR: f64 = 1.02;

/// What the figures of a series are relative to.
#[derive(Clone, Copy, Debug)]
pub struct Baseline {
    pub ranks: u32,
    pub time: f64,
    pub weak: bool,
    pub unit: Unit,
    /// False where the times stand in for a table's speedups.
    pub in_seconds: bool,
}

impl Baseline {
    /// `p/p_0`.
    pub fn growth(self, p: f64) -> f64 {
        p / f64::from(self.ranks)
    }

    /// By how much the problem at `p` is larger than the baseline's.
    pub fn work(self, p: f64) -> f64 {
        if self.weak { self.growth(p) } else { 1.0 }
    }

    pub fn speedup(self, p: f64, time: f64) -> f64 {
        self.work(p) * self.time / time
    }

    pub fn efficiency(self, p: f64, time: f64) -> f64 {
        self.speedup(p, time) / self.growth(p)
    }

    pub fn karp_flatt(self, p: f64, time: f64) -> f64 {
        let ideal = self.growth(p).recip();
        (self.speedup(p, time).recip() - ideal) / (1.0 - ideal)
    }

    pub fn gustafson_fraction(self, p: f64, time: f64) -> f64 {
        (self.growth(p) - self.speedup(p, time)) / (self.growth(p) - 1.0)
    }

    pub fn seconds<T>(self, time: T) -> Option<T> {
        self.in_seconds.then_some(time)
    }

    pub fn curve_point(self, p: f64, time: f64) -> CurvePoint {
        let (speedup, efficiency) = (self.speedup(p, time), self.efficiency(p, time));
        CurvePoint { ranks: p, time_s: self.seconds(time), speedup, efficiency }
    }

    /// All of a point but what needs the traces of two points.
    pub fn point(self, raw: &RawPoint, sample: &Sample) -> Point {
        let (p, time) = (sample.p(), sample.median());
        let range_of = |figure: fn(Self, f64, f64) -> f64| {
            sample
                .range()
                .map(|times| Range::between(figure(self, p, times.low), figure(self, p, times.high)))
        };
        let beyond = sample.ranks > self.ranks;
        let profiles = raw.median_profiles().unwrap_or_default();
        let starved_share = mean_if_known(profiles.iter().map(|profile| profile.starved_share));
        let crowded = raw.runs.iter().filter_map(|run| {
            let host = run.profile.as_ref()?.busiest_host?;
            Some(host.ranks.saturating_mul(run.threads.unwrap_or(1)) > host.cores)
        });
        let oversubscribed = crowded.max();
        Point {
            ranks: sample.ranks,
            repeats: sample.repeats(),
            time_s: self.seconds(time),
            time_range_s: sample.range().and_then(|range| self.seconds(range)),
            time_stdev_s: sample.stdev().and_then(|stdev| self.seconds(stdev)),
            time_over_best: None,
            speedup: self.speedup(p, time),
            speedup_range: range_of(Self::speedup),
            efficiency: self.efficiency(p, time),
            efficiency_range: range_of(Self::efficiency),
            karp_flatt: beyond.then(|| self.karp_flatt(p, time)),
            karp_flatt_range: range_of(Self::karp_flatt).filter(|_| beyond),
            gustafson_fraction: (beyond && self.weak).then(|| self.gustafson_fraction(p, time)),
            gustafson_fraction_range: range_of(Self::gustafson_fraction).filter(|_| beyond && self.weak),
            cpu_percent: mean_if_known(profiles.iter().map(|profile| profile.cpu_percent)),
            oversubscribed,
            disturbed: starved_share.map(|share| share > DISTURBED && oversubscribed != Some(true)),
            noisy: sample.stdev().is_some_and(|stdev| stdev > NOISY * time),
            superlinear: self.efficiency(p, time) > SUPERLINEAR,
            loss: None,
            factors: None,
            trace: profiles.first().map(|profile| profile.trace.clone()),
        }
    }
}
