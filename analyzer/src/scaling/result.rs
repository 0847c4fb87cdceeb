//! What a scaling analysis finds. These types are the JSON of `ptrace-run scaling`.
//!
//! Times are seconds and fractions run from 0 to 1. Throughout, "ranks" is the count `p` that a study
//! varies; [`Scaling::unit`] says whether it counts ranks, threads or both.

use std::path::PathBuf;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scaling {
    /// The command that was swept, or the files that were read.
    pub title: String,
    /// What the times measure, as a sentence.
    pub timed: String,
    /// Whether the problem grows with the count.
    pub weak: bool,
    pub unit: Unit,
    /// The efficiency behind [`Series::efficient_ranks`] and [`Scaling::isoefficiency`].
    pub target_efficiency: f64,
    /// One per combination of settings; never empty.
    pub series: Vec<Series>,
    pub isoefficiency: Vec<Isoefficiency>,
    /// Those about the study as a whole; each series has its own too.
    pub warnings: Vec<Warning>,
}

impl Scaling {
    /// The whole result, with the first series repeated at the top level, since most studies have one.
    pub fn to_json(&self) -> impl Serialize + '_ {
        #[derive(Serialize)]
        struct Json<'a> {
            baseline_ranks: Option<u32>,
            points: Option<&'a [Point]>,
            amdahl: Option<&'a Law>,
            gustafson: Option<&'a Law>,
            #[serde(flatten)]
            all: &'a Scaling,
        }
        let first = self.series.first();
        Json {
            baseline_ranks: first.map(|series| series.baseline_ranks),
            points: first.map(|series| series.points.as_slice()),
            amdahl: first.map(|series| &series.amdahl),
            gustafson: first.map(|series| &series.gustafson),
            all: self,
        }
    }
}

/// What a study's count counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Ranks,
    Threads,
    /// Ranks times threads.
    Cores,
}

impl Unit {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Ranks => "ranks",
            Self::Threads => "threads",
            Self::Cores => "cores",
        }
    }

    pub fn singular(self) -> &'static str {
        self.plural().trim_end_matches('s')
    }

    /// "1 rank", "16 threads".
    pub fn count(self, count: u32) -> String {
        format!("{count} {}", if count == 1 { self.singular() } else { self.plural() })
    }
}

/// The points that share all their settings but the count.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Series {
    /// Such as `n=200, schedule=block`; empty when nothing else was varied.
    pub label: String,
    pub settings: Vec<Setting>,
    pub baseline_ranks: u32,
    /// By rising count; the first is the baseline.
    pub points: Vec<Point>,
    /// A reading of the Karp-Flatt fraction or, in a weak study, of Gustafson's.
    pub trend: Trend,
    pub amdahl: Law,
    pub gustafson: Law,
    /// The speedup over the baseline that Amdahl's law allows, where the law fits and sets a limit.
    pub speedup_limit: Option<Estimate>,
    /// None with too few points, or where no overhead grows with the count.
    pub overhead: Option<Overhead>,
    /// The measured count with the shortest time. None in a weak study.
    pub fastest_ranks: Option<u32>,
    /// The largest measured count that keeps the target efficiency.
    pub efficient_ranks: u32,
    /// None where no model fits.
    pub forecast: Option<Forecast>,
    /// What the largest count loses its time to, as a sentence. None without traces.
    pub headline: Option<String>,
    /// The code whose cost grows most from the baseline to the largest count, worst first.
    pub worst_stretches: Vec<Growth>,
    pub worst_calls: Vec<Growth>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    pub ranks: u32,
    pub repeats: usize,
    /// The median over the repeats. None for a table that gives only speedups.
    pub time_s: Option<f64>,
    /// The fastest and the slowest repeat. None, like the other ranges, for a single run.
    pub time_range_s: Option<Range>,
    pub time_stdev_s: Option<f64>,
    /// The time over that of the fastest series at this count. None where no other series has the count.
    pub time_over_best: Option<f64>,
    /// In a weak study, the scaled speedup.
    pub speedup: f64,
    /// What the slowest and the fastest repeat give against the baseline's median.
    pub speedup_range: Option<Range>,
    pub efficiency: f64,
    pub efficiency_range: Option<Range>,
    /// None at the baseline.
    pub karp_flatt: Option<f64>,
    pub karp_flatt_range: Option<Range>,
    /// In a weak study, the `s` for which Gustafson's law gives this point's speedup.
    pub gustafson_fraction: Option<f64>,
    pub gustafson_fraction_range: Option<Range>,
    /// The mean over ranks; 100 is one busy core.
    pub cpu_percent: Option<f64>,
    pub oversubscribed: Option<bool>,
    pub noisy: bool,
    pub superlinear: bool,
    pub loss: Option<Loss>,
    pub factors: Option<Factors>,
    /// The trace of the median run.
    #[serde(serialize_with = "lossy_path")]
    pub trace: Option<PathBuf>,
}

fn lossy_path<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    pub fn between(one: f64, other: f64) -> Self {
        Self { low: one.min(other), high: one.max(other) }
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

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

/// Rank-seconds spent beyond what perfect scaling would spend. The five parts add up to `total_s`;
/// a negative one is a gain.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Loss {
    pub total_s: f64,
    /// All the rank-seconds of the run, `p T_p`.
    pub cost_s: f64,
    pub serial_code_s: f64,
    pub imbalance_s: f64,
    pub serialization_s: f64,
    pub transfer_s: f64,
    pub extra_work_s: f64,
    /// Where the serial code is, costliest first; the times add up to `serial_code_s`.
    pub serial_sites: Vec<SerialSite>,
    pub sentence: String,
}

impl Loss {
    pub const PARTS: [&str; 5] = ["serial code", "imbalance", "serialization", "transfer", "extra work"];

    /// In the order of [`Self::PARTS`].
    pub fn parts_s(&self) -> [f64; 5] {
        [self.serial_code_s, self.imbalance_s, self.serialization_s, self.transfer_s, self.extra_work_s]
    }

    /// The parts as shares of the run's cost; they add up to one less the efficiency.
    pub fn shares(&self) -> [f64; 5] {
        self.parts_s().map(|part| part / self.cost_s)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SerialSite {
    #[serde(flatten)]
    pub place: Place,
    pub lost_s: f64,
}

/// An MPI call in the source. It also names the stretch of compute that it ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// Empty for the compute that no call ends.
    pub function: String,
    pub site: String,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.function.as_str() {
            "" => write!(f, "the {}", self.site),
            // Traces of other tools may have no source lines.
            function if self.site.is_empty() || self.site == function => f.write_str(function),
            function => write!(f, "{function} at {}", self.site),
        }
    }
}

/// The efficiency hierarchy of one point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Factors {
    pub global: Option<f64>,
    pub parallel: Option<f64>,
    pub load_balance: Option<f64>,
    pub communication: Option<f64>,
    pub serialization: Option<f64>,
    pub transfer: Option<f64>,
    pub computation_scalability: Option<f64>,
}

impl Factors {
    /// Each row's name and its depth in the tree; a row is the product of its children.
    pub const ROWS: [(&str, usize); 7] = [
        ("Global efficiency", 0),
        ("Parallel efficiency", 1),
        ("Load balance", 2),
        ("Communication", 2),
        ("Serialization", 3),
        ("Transfer", 3),
        ("Computation scalability", 1),
    ];

    /// In the order of [`Self::ROWS`].
    pub fn values(&self) -> [Option<f64>; 7] {
        [
            self.global,
            self.parallel,
            self.load_balance,
            self.communication,
            self.serialization,
            self.transfer,
            self.computation_scalability,
        ]
    }
}

/// How the cost of one stretch or call grew. Times are summed over ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Growth {
    #[serde(flatten)]
    pub place: Place,
    /// What perfect scaling would spend: the baseline's time, times `p/p_0` in a weak study.
    pub ideal_s: f64,
    pub time_s: f64,
    /// For a stretch, the further waiting that it causes on other ranks.
    pub waiting_caused_s: Option<f64>,
    /// `time_s - ideal_s + waiting_caused_s`.
    pub lost_s: f64,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
}

impl Warning {
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    Oversubscribed,
    Noisy,
    Superlinear,
    TooFewPoints,
    LawDoesNotFit,
    /// The baseline is not one rank.
    Baseline,
    /// The times look like the other kind of study, strong or weak.
    KindOfStudy,
    /// A run failed, or could not be used.
    RunLeftOut,
    /// Tracing added a noticeable share to the times.
    TracerCost,
    /// How the input was understood.
    Input,
}
