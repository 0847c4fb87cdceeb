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
    /// None of its coefficients is negative.
    pub fit: Fit,
    pub growth: GrowthLaw,
    /// The fits with all terms, of each growth law that the points do not rule out. These agree where
    /// there are points and part beyond them, so a prediction's interval must span them all.
    pub plausible: Vec<Fit>,
}

impl OverheadFit {
    /// None with too few points, or where no overhead grows.
    pub fn new(times: &[Sample], weak: bool) -> Option<Self> {
        let fixed: &[Term] = if weak { &[Term::Constant] } else { &[Term::Constant, Term::Inverse] };
        let last = times.last().filter(|_| times.len() > fixed.len() + 1)?;
        let with = |fixed: &[Term], growth| Fit::new(&[fixed, &[Term::Growing(growth)]].concat(), times);
        let full: Vec<(GrowthLaw, Fit)> = [GrowthLaw::Log, GrowthLaw::Sqrt, GrowthLaw::Linear]
            .into_iter()
            .filter_map(|growth| Some((growth, with(fixed, growth)?)))
            .collect();
        let growing = full.iter().filter(|(growth, fit)| fit.coefficient(Term::Growing(*growth)) > 0.0);
        let (growth, best) =
            growing.min_by(|one, other| one.1.leave_one_out_error.total_cmp(&other.1.leave_one_out_error))?;
        let fit = match best.is_nonnegative() {
            true => best.clone(),
            false => {
                let reduced =
                    fixed.iter().filter_map(|&term| with(&[term], *growth)).filter(Fit::is_nonnegative);
                reduced.min_by(|one, other| one.error.total_cmp(&other.error))?
            }
        };
        let plausible =
            full.iter().map(|(_, fit)| fit).filter(|rival| !best.rules_out(rival)).cloned().collect();
        let model = Self { fit, growth: *growth, plausible };
        let share = model.coefficient() * Term::Growing(*growth).at(last.p()) / last.median();
        (share >= SMALLEST_SHARE).then_some(model)
    }

    pub fn coefficient(&self) -> f64 {
        self.fit.coefficient(Term::Growing(self.growth))
    }

    /// Whether the points show the overhead beyond their noise.
    pub fn is_evident(&self) -> bool {
        let term = Term::Growing(self.growth);
        self.plausible.iter().any(|full| full.needs(term, CONFIDENCE))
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
