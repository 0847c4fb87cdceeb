//! The statistics of a series: the laws fitted to its times, and which of them, if any, to believe.

mod law;
mod least_squares;
mod overhead;
mod sample;
#[cfg(test)]
mod tests;

pub use law::{LawFit, Outcome};
pub use least_squares::{Fit, Term};
pub use overhead::OverheadFit;
pub use sample::{Sample, mean, mean_if_known, middle};

use super::{Model, Range};

pub const CONFIDENCE: f64 = 0.95;
/// The largest count that is read or predicted.
pub const MOST_RANKS: u32 = crate::limits::STUDY_RANKS.most as u32;

/// All the fits of one series.
#[derive(Clone, Debug)]
pub struct Fits {
    weak: bool,
    baseline: f64,
    /// Gustafson's law in a weak study, Amdahl's otherwise. None for a single point.
    pub law: Option<LawFit>,
    /// None too where the law holds and the overhead is within the noise.
    pub overhead: Option<OverheadFit>,
}

impl Fits {
    /// `times` are sorted by count.
    pub fn new(times: &[Sample], weak: bool) -> Self {
        let mut law = if weak { LawFit::gustafson(times) } else { LawFit::amdahl(times) };
        let mut overhead = OverheadFit::new(times, weak);
        if let Some(law) = law.as_mut().filter(|law| law.holds()) {
            // Gustafson's law is no special case of the model with overhead, which must clearly beat it.
            let margin = if weak { 3.0 } else { 1.0 };
            overhead =
                overhead.filter(|model| model.is_evident() && model.fit.error * margin < law.fit.error);
            if overhead.is_some() && law.fit.worst_miss.0 > law::NEGLIGIBLE {
                law.outcome = Outcome::OverheadGrows;
            }
        }
        Self { weak, baseline: times.first().map_or(1.0, Sample::p), law, overhead }
    }

    pub fn law_model(&self) -> Model {
        if self.weak { Model::Gustafson } else { Model::Amdahl }
    }

    /// The time that a model gives, if it fits.
    pub fn predictor(&self, model: Model) -> Option<Predictor<'_>> {
        let (fit, rivals) = match model {
            Model::Overhead => {
                let model = self.overhead.as_ref().filter(|model| model.fit.holds() == Some(true))?;
                (&model.fit, &model.plausible[..])
            }
            _ => (&self.law.as_ref().filter(|law| law.holds() && model == self.law_model())?.fit, &[][..]),
        };
        Some(Predictor { model, fit, rivals, baseline: self.baseline })
    }

    /// The model to predict with.
    pub fn best(&self) -> Option<Predictor<'_>> {
        self.predictor(Model::Overhead).or_else(|| self.predictor(self.law_model()))
    }
}

#[derive(Clone, Copy)]
pub struct Predictor<'a> {
    pub model: Model,
    fit: &'a Fit,
    rivals: &'a [Fit],
    baseline: f64,
}

impl Predictor<'_> {
    pub fn time(&self, p: f64) -> f64 {
        self.to_time(self.fit.at(p), p)
    }

    /// None where the interval has no upper end.
    pub fn interval(&self, p: f64) -> Option<Range> {
        let fits = [self.fit].into_iter().chain(self.rivals);
        let ranges = fits.filter_map(|fit| fit.interval(fit.at(p), CONFIDENCE, |term| term.at(p)));
        let range =
            ranges.reduce(|all, one| Range { low: all.low.min(one.low), high: all.high.max(one.high) })?;
        let times = Range::between(self.to_time(range.low, p), self.to_time(range.high, p));
        (times.low > 0.0 && times.high.is_finite()).then_some(times)
    }

    /// Noise must not become a prediction of better than perfect scaling.
    fn to_time(self, fitted: f64, p: f64) -> f64 {
        let at_baseline = self.fit.at(self.baseline);
        match self.model {
            Model::Gustafson if p >= self.baseline => fitted.min(at_baseline).max(0.0).recip(),
            Model::Gustafson => fitted.max(0.0).recip(),
            _ => fitted.max(at_baseline * (self.baseline / p).min(1.0)),
        }
    }
}
