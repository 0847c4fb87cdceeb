//! What a scaling analysis finds. These types are the JSON of `ptrace-run scaling`.
//!
//! Times are seconds and fractions run from 0 to 1. Throughout, "ranks" is the count `p` that a study
//! varies; [`Scaling::unit`] says whether it counts ranks, threads or both.

mod loss;
mod models;

use std::path::PathBuf;

use serde::Serialize;

pub use self::loss::*;
pub use self::models::*;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scaling {
    /// The command that was swept, or the files that were read.
    pub title: String,
    /// What the times measure, as a sentence.
    pub timed: String,
    /// The hosts and the MPI of the largest traced run.
    pub machine: Option<String>,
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
    /// The count that the next three are about: the largest with traces, if possible not oversubscribed.
    pub explained_ranks: Option<u32>,
    /// What it loses its time to, as a sentence.
    pub headline: Option<String>,
    /// The code whose cost grows most from the baseline to it, worst first.
    pub worst_stretches: Vec<Growth>,
    pub worst_calls: Vec<Growth>,
    /// By rising size. Empty unless the study has one count or varies a transport setting.
    pub transfers: Vec<SizePoint>,
    /// The UCX lanes of those transfers.
    pub transports: Vec<String>,
    pub warnings: Vec<Warning>,
}

/// The median transfer of the messages of one size class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SizePoint {
    /// Their mean size.
    pub bytes: f64,
    pub messages: u64,
    pub time_s: f64,
    pub bandwidth_bytes_per_s: f64,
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
    /// The ranks had cores enough, but something else kept them from running.
    pub disturbed: Option<bool>,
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
    Disturbed,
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
