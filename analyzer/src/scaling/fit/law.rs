//! Amdahl's and Gustafson's laws, which are one fit: `y = a + b/p`.
//!
//! For Amdahl `y` is the time and the serial fraction is `a/(a+b)`. Gustafson's `S = p - s(p-1)` gives
//! `1/T` the same form, with `s = b/(a+b)`. Neither singles out the baseline, so its noise counts once.

use super::least_squares::{Fit, Term};
use super::{CONFIDENCE, Sample};
use crate::scaling::Range;

/// Below this relative error a flaw of a law is real but does not matter.
pub const NEGLIGIBLE: f64 = 0.02;

#[derive(Clone, Debug)]
pub struct LawFit {
    pub fit: Fit,
    /// From 0 to 1 if the law holds.
    pub fraction: f64,
    pub interval: Option<Range>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Holds,
    TooFewPoints,
    TooNoisy,
    Misses,
    /// It would need a serial fraction below 0.
    Superlinear,
    /// It would need one above 1.
    SlowsDown,
    /// It comes close, but a term that grows with the count explains what it misses.
    OverheadGrows,
}

impl Outcome {
    pub fn fits(self) -> Option<bool> {
        match self {
            Self::Holds => Some(true),
            Self::TooFewPoints | Self::TooNoisy => None,
            _ => Some(false),
        }
    }
}

impl LawFit {
    pub fn amdahl(times: &[Sample]) -> Option<Self> {
        Self::new(times, Term::Constant, Term::Inverse)
    }

    pub fn gustafson(times: &[Sample]) -> Option<Self> {
        let rates: Vec<Sample> = times.iter().map(Sample::reciprocal).collect();
        Self::new(&rates, Term::Inverse, Term::Constant)
    }

    fn new(samples: &[Sample], serial: Term, parallel: Term) -> Option<Self> {
        let fit = Fit::new(&[serial, parallel], samples)?;
        let whole = fit.at(1.0);
        let fraction = fit.coefficient(serial) / whole;
        let interval =
            fit.interval(fraction, CONFIDENCE, |term| (f64::from(term == serial) - fraction) / whole);

        // Noise alone takes the fraction of a perfect program below 0 half of the time.
        let at_the_bound = |only: Term, beyond: Outcome| {
            let Some(bounded) = Fit::new(&[only], samples) else { return beyond };
            let could_be = interval.is_some_and(|interval| interval.contains(fraction.clamp(0.0, 1.0)));
            match bounded.holds() {
                _ if bounded.worst_miss.0 <= NEGLIGIBLE => Outcome::Holds,
                Some(true) if could_be => Outcome::Holds,
                None if could_be => Outcome::TooNoisy,
                _ => beyond,
            }
        };
        let outcome = match fit.holds() {
            None if interval.is_none() => Outcome::TooFewPoints,
            None => Outcome::TooNoisy,
            Some(false) => Outcome::Misses,
            Some(true) if fit.coefficient(serial) < 0.0 => at_the_bound(parallel, Outcome::Superlinear),
            Some(true) if fit.coefficient(parallel) < 0.0 => at_the_bound(serial, Outcome::SlowsDown),
            Some(true) => Outcome::Holds,
        };
        let bound = |value: f64| value.clamp(0.0, 1.0);
        Some(Self {
            fraction: if outcome == Outcome::Holds { bound(fraction) } else { fraction },
            interval: interval.map(|range| Range { low: bound(range.low), high: bound(range.high) }),
            outcome,
            fit,
        })
    }

    pub fn holds(&self) -> bool {
        self.outcome == Outcome::Holds
    }
}
