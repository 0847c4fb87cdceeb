//! What is fitted to a series' times, and what follows from it.

use serde::Serialize;

use super::Range;

/// A value with its 95% confidence interval. `high` is None where the interval has no upper end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trend {
    pub direction: Direction,
    pub reading: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Flat,
    Rising,
    Falling,
    /// Up and down by more than a trend explains.
    Erratic,
    /// Below zero: superlinear.
    Negative,
    /// Too few points.
    Unknown,
}

/// Amdahl's or Gustafson's law, fitted to a series.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Law {
    /// The best fit, which means something only where `fits` is true.
    pub serial_fraction: Option<f64>,
    /// The 95% confidence interval, where the law fits.
    pub interval: Option<Range>,
    /// None where the points cannot tell, or the law is not about this kind of study.
    pub fits: Option<bool>,
    /// The root mean square of the fit's relative errors.
    pub error: Option<f64>,
    /// The outcome as a sentence.
    pub verdict: String,
    /// The law's speedup, for drawing. Empty unless it fits.
    #[serde(skip)]
    pub curve: Vec<CurvePoint>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurvePoint {
    pub ranks: f64,
    pub time_s: Option<f64>,
    pub speedup: f64,
    pub efficiency: f64,
}

/// `T = serial + parallel/p + overhead g(p)`; in a weak study `parallel` is 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overhead {
    pub growth: GrowthLaw,
    /// In seconds or, for a table of speedups, in one-rank times.
    pub serial: f64,
    pub parallel: f64,
    pub overhead: f64,
    pub fits: Option<bool>,
    pub error: f64,
    /// The root mean square of the relative errors when each point is predicted from the others.
    pub leave_one_out_error: f64,
    /// Where the model's time is shortest, if it fits.
    pub fastest_ranks: Option<u32>,
    pub verdict: String,
    #[serde(skip)]
    pub curve: Vec<CurvePoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GrowthLaw {
    /// To the base 2.
    Log,
    Sqrt,
    Linear,
}

/// What a model that fits says about counts that were not measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Forecast {
    pub model: Model,
    /// The largest count that keeps the target efficiency. None if the model sets no limit.
    pub efficient_ranks: Option<u32>,
    pub predictions: Vec<Prediction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Amdahl,
    Gustafson,
    Overhead,
}

impl Model {
    pub fn name(self) -> &'static str {
        match self {
            Self::Amdahl => "Amdahl's law",
            Self::Gustafson => "Gustafson's law",
            Self::Overhead => "the model with overhead",
        }
    }
}

/// The intervals are the 95% confidence intervals of the model, given that it goes on holding.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction {
    pub ranks: u32,
    pub time_s: Option<f64>,
    pub time_interval_s: Option<Range>,
    pub speedup: f64,
    pub speedup_interval: Option<Range>,
    pub efficiency: f64,
}

/// How large the problem must be to keep the target efficiency.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Isoefficiency {
    /// The other settings, as in [`Series::label`].
    pub label: String,
    /// The setting that is the problem's size.
    pub parameter: String,
    pub points: Vec<SizeNeeded>,
    /// The size must grow as `p` to this power. None with fewer than two sizes found.
    pub exponent: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SizeNeeded {
    pub ranks: u32,
    pub size: Option<f64>,
    /// The baseline's time at that size.
    pub baseline_time_s: Option<f64>,
    pub basis: SizeBasis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SizeBasis {
    /// The smallest measured size is enough; a smaller one may be too.
    AtMost,
    Interpolated,
    /// Beyond the largest measured size: a prediction.
    Extrapolated,
    /// Efficiency grows too little with the size to say.
    OutOfReach,
}
