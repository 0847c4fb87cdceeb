//! The model with overhead, `T = a + b/p + c g(p)`, with `g` chosen by leave-one-out error.

use super::least_squares::{Fit, Term};
use super::{MOST_RANKS, Sample};
use crate::scaling::GrowthLaw;

/// An overhead below this share of the largest count's time is no overhead.
const SMALLEST_SHARE: f64 = 0.01;
/// Three growth laws are tried, so each must pass a stricter test than the usual 95%.
const CONFIDENCE: f64 = 0.99;

#[derive(Clone, Debug)]
pub struct OverheadFit {
    pub fit: Fit,
    pub growth: GrowthLaw,
}

impl OverheadFit {
    /// None with too few points, or where no overhead grows. No coefficient is negative.
    pub fn new(times: &[Sample], weak: bool) -> Option<Self> {
        let last = times.last()?;
        let candidates =
            [GrowthLaw::Log, GrowthLaw::Sqrt, GrowthLaw::Linear].into_iter().filter_map(|growth| {
                let term = Term::Growing(growth);
                let models: &[&[Term]] = match weak {
                    true => &[&[Term::Constant, term]],
                    false => &[
                        &[Term::Constant, Term::Inverse, term],
                        &[Term::Inverse, term],
                        &[Term::Constant, term],
                    ],
                };
                if times.len() <= models[0].len() {
                    return None;
                }
                let mut fits = models.iter().filter_map(|terms| Fit::new(terms, times));
                let full = fits.next().filter(|full| full.coefficient(term) > 0.0)?;
                let fit = match full.is_nonnegative() {
                    true => full,
                    false => fits
                        .filter(Fit::is_nonnegative)
                        .min_by(|one, other| one.error.total_cmp(&other.error))?,
                };
                let share = fit.coefficient(term) * term.at(last.p()) / last.median();
                (share >= SMALLEST_SHARE).then_some(Self { fit, growth })
            });
        candidates.min_by(|one, other| one.fit.leave_one_out_error.total_cmp(&other.fit.leave_one_out_error))
    }

    pub fn coefficient(&self) -> f64 {
        self.fit.coefficient(Term::Growing(self.growth))
    }

    /// Whether the points show the overhead beyond their noise.
    pub fn is_evident(&self) -> bool {
        self.fit.needs(Term::Growing(self.growth), CONFIDENCE)
    }

    /// The count at which the model's time is shortest.
    pub fn fastest_ranks(&self) -> Option<u32> {
        let ratio = self.fit.coefficient(Term::Inverse) / self.coefficient();
        let level = match self.growth {
            GrowthLaw::Log => ratio * std::f64::consts::LN_2,
            GrowthLaw::Sqrt => (2.0 * ratio).powf(2.0 / 3.0),
            GrowthLaw::Linear => ratio.sqrt(),
        };
        let (below, above) = (level.floor().max(1.0), level.ceil().max(1.0));
        let best = if self.fit.at(below) <= self.fit.at(above) { below } else { above };
        (best <= f64::from(MOST_RANKS)).then_some(best as u32)
    }
}
