//! Turns the fits of a series into results: verdicts, curves, limits and predictions.
//!
//! A figure that depends on a model is given only where that model fits.

use super::fit::{Fit, Fits, LawFit, MOST_RANKS, Outcome, Sample, Term};
use super::point::Baseline;
use super::{CurvePoint, Estimate, Forecast, GrowthLaw, Law, Model, Options, Overhead, Prediction, Range};
use crate::wording::digits;
use crate::wording::units::{number, percent};

const CURVE_STEPS: u32 = 64;

pub struct Laws<'a> {
    fits: Fits,
    baseline: Baseline,
    largest: u32,
    /// The counts to predict, rising.
    ahead: Vec<u32>,
    options: &'a Options,
}

impl<'a> Laws<'a> {
    pub fn new(baseline: Baseline, samples: &[Sample], options: &'a Options) -> Self {
        let largest = samples.last().map_or(1, |sample| sample.ranks);
        let mut ahead = match options.predict.is_empty() {
            true => vec![largest.saturating_mul(2), largest.saturating_mul(4)],
            false => options.predict.clone(),
        };
        ahead.retain(|&count| {
            (baseline.ranks..=MOST_RANKS).contains(&count) && samples.iter().all(|at| at.ranks != count)
        });
        ahead.sort_unstable();
        ahead.dedup();
        Self { fits: Fits::new(samples, baseline.weak), baseline, largest, ahead, options }
    }

    pub fn fits(&self) -> &Fits {
        &self.fits
    }

    pub fn amdahl(&self) -> Law {
        match self.baseline.weak {
            true => {
                unfitted("Amdahl's law is about a problem of fixed size, and does not apply to a weak study.")
            }
            false => self.fitted(),
        }
    }

    /// In a strong study it restates Amdahl's fraction as the serial share of the largest run.
    pub fn gustafson(&self) -> Law {
        let law = self.fitted();
        if self.baseline.weak {
            return law;
        }
        let p = f64::from(self.largest);
        let share = |f: f64| f / (f + (1.0 - f) / p);
        let serial_fraction = law.serial_fraction.map(share).filter(|share| share.is_finite());
        let interval = law.interval.map(|range| Range::between(share(range.low), share(range.high)));
        let verdict = match serial_fraction.zip(interval) {
            Some((fraction, interval)) => format!(
                "In Gustafson's terms, the run on {} is {} serial {}.",
                self.baseline.unit.count(self.largest),
                digits::fraction(fraction),
                interval_text(interval)
            ),
            None => "Gustafson's serial fraction follows from Amdahl's in a strong study, so there is none to give.".into(),
        };
        Law { serial_fraction, interval, verdict, curve: Vec::new(), ..law }
    }

    fn fitted(&self) -> Law {
        let model = self.fits.law_model();
        let Some(law) = &self.fits.law else {
            return unfitted(&format!("One count is too few to fit {}; it takes three.", model.name()));
        };
        Law {
            serial_fraction: Some(law.fraction).filter(|fraction| fraction.is_finite()),
            interval: law.interval.filter(|_| law.holds()),
            fits: law.outcome.fits(),
            error: (law.outcome != Outcome::TooFewPoints).then_some(law.fit.error),
            verdict: self.verdict(law, model.name()),
            curve: self.curve(model),
        }
    }

    fn verdict(&self, law: &LawFit, name: &str) -> String {
        match (law.outcome, law.interval) {
            (Outcome::Holds, Some(interval)) => {
                let limit = match self.speedup_limit() {
                    Some(Estimate { value, low, high: Some(high) }) => {
                        format!(
                            ", which limits the speedup to {} ({} to {})",
                            number(value),
                            number(low),
                            number(high)
                        )
                    }
                    Some(Estimate { value, low, high: None }) => {
                        format!(", which limits the speedup to {} (at least {})", number(value), number(low))
                    }
                    None => String::new(),
                };
                format!(
                    "{name} fits: the serial fraction is {} {}{limit}.",
                    digits::fraction(law.fraction),
                    interval_text(interval)
                )
            }
            (Outcome::Holds | Outcome::TooFewPoints, _) => {
                format!("Two counts are too few to tell whether {name} holds; it takes three.")
            }
            (Outcome::TooNoisy, _) => format!("The times scatter too much to tell whether {name} holds."),
            (Outcome::Misses, _) => format!("{name} does not fit: {}.", self.miss(&law.fit)),
            (Outcome::Superlinear, _) => format!("{name} does not fit: it allows no superlinear speedup."),
            (Outcome::SlowsDown, _) => format!("{name} does not fit: it allows no speedup below 1."),
            (Outcome::OverheadGrows, _) => format!("{name} does not fit: an overhead grows with the count."),
        }
    }

    fn miss(&self, fit: &Fit) -> String {
        let (miss, ranks) = fit.worst_miss;
        format!("at its best it is off by {} at {}", percent(miss), self.baseline.unit.count(ranks))
    }

    /// Over the baseline, so `1/f` where that is one rank. An overhead that grows would never let it be reached.
    pub fn speedup_limit(&self) -> Option<Estimate> {
        let law = self
            .fits
            .law
            .as_ref()
            .filter(|law| law.holds() && !self.baseline.weak && self.fits.overhead.is_none())?;
        // Below this, a fraction is the rounding error of a perfect fit.
        let limit = |f: f64| (f > 1e-12).then(|| (f + (1.0 - f) / f64::from(self.baseline.ranks)) / f);
        let interval = law.interval?;
        Some(Estimate { value: limit(law.fraction)?, low: limit(interval.high)?, high: limit(interval.low) })
    }

    pub fn overhead(&self) -> Option<Overhead> {
        let model = self.fits.overhead.as_ref()?;
        let fits = model.fit.holds();
        let fastest_ranks = model.fastest_ranks().filter(|_| fits == Some(true) && !self.baseline.weak);
        let [serial, parallel] = [Term::Constant, Term::Inverse].map(|term| model.fit.coefficient(term));
        let verdict = match fits {
            Some(true) => {
                let growth = match model.growth {
                    GrowthLaw::Log => " log₂ p",
                    GrowthLaw::Sqrt => " √p",
                    GrowthLaw::Linear => " p",
                };
                // What an exact fit leaves of a term that is absent.
                let rounding = 1e-9 * (serial + parallel);
                let terms = [(serial, ""), (parallel, "/p")].into_iter().filter(|term| term.0 > rounding);
                let terms: Vec<String> = terms
                    .chain([(model.coefficient(), growth)])
                    .map(|(factor, of)| number(factor) + of)
                    .collect();
                let unit = if self.baseline.in_seconds { "seconds" } else { "one-rank times" };
                let fastest = fastest_ranks.map_or(String::new(), |ranks| {
                    let beyond = if ranks > self.largest { " (predicted)" } else { "" };
                    format!(", shortest at {}{beyond}", self.baseline.unit.count(ranks))
                });
                format!("The model with overhead fits: T = {} {unit}{fastest}.", terms.join(" + "))
            }
            Some(false) => format!("The model with overhead does not fit: {}.", self.miss(&model.fit)),
            None => "The times scatter too much to tell whether the model with overhead holds.".into(),
        };
        Some(Overhead {
            growth: model.growth,
            serial,
            parallel,
            overhead: model.coefficient(),
            fits,
            error: model.fit.error,
            leave_one_out_error: model.fit.leave_one_out_error,
            fastest_ranks,
            verdict,
            curve: self.curve(Model::Overhead),
        })
    }

    pub fn forecast(&self) -> Option<Forecast> {
        let (model, baseline) = (self.fits.best()?, self.baseline);
        let predict = |&ranks: &u32| {
            let p = f64::from(ranks);
            let CurvePoint { time_s, speedup, efficiency, .. } = baseline.curve_point(p, model.time(p));
            let times = model.interval(p);
            Prediction {
                ranks,
                time_s,
                time_interval_s: times.and_then(|times| baseline.seconds(times)),
                speedup,
                speedup_interval: times
                    .map(|at| Range::between(baseline.speedup(p, at.low), baseline.speedup(p, at.high))),
                efficiency,
            }
        };
        let keeps_target = |ranks: u32| {
            baseline.efficiency(f64::from(ranks), model.time(f64::from(ranks)))
                >= self.options.target_efficiency
        };
        // Efficiency only falls under each of the models, so bisection finds where it crosses the target.
        let efficient_ranks = (!keeps_target(MOST_RANKS)).then(|| {
            let (mut keeps, mut loses) = (baseline.ranks, MOST_RANKS);
            while loses - keeps > 1 {
                let between = keeps.midpoint(loses);
                *(if keeps_target(between) { &mut keeps } else { &mut loses }) = between;
            }
            keeps
        });
        let predictions =
            self.ahead.iter().map(predict).filter(|prediction| prediction.speedup.is_normal()).collect();
        Some(Forecast { model: model.model, efficient_ranks, predictions })
    }

    fn curve(&self, model: Model) -> Vec<CurvePoint> {
        let Some(model) = self.fits.predictor(model) else { return Vec::new() };
        let span = self.baseline.growth(f64::from(self.largest.max(self.ahead.last().copied().unwrap_or(0))));
        let at = |step| f64::from(self.baseline.ranks) * span.powf(f64::from(step) / f64::from(CURVE_STEPS));
        (0..=CURVE_STEPS).map(at).map(|p| self.baseline.curve_point(p, model.time(p))).collect()
    }
}

fn unfitted(verdict: &str) -> Law {
    Law {
        serial_fraction: None,
        interval: None,
        fits: None,
        error: None,
        verdict: verdict.into(),
        curve: Vec::new(),
    }
}

fn interval_text(interval: Range) -> String {
    format!("(95% interval {} to {})", digits::fraction(interval.low), digits::fraction(interval.high))
}
