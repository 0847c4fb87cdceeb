//! The results of the analyses. Serializing a [`Summary`] gives `summary --json`.
//!
//! Times are seconds, and an unknown value is None. Moments count from the start of the whole run's
//! window, whatever was selected. `docs/numbers.md` defines the terms.

mod blame;
mod finding;
mod hang;
mod inside;
mod messages;
mod network;
mod profile;
mod ranks;
mod trust;

pub use blame::*;
pub use finding::*;
pub use hang::*;
pub use inside::*;
pub use messages::*;
pub use network::*;
pub use profile::*;
pub use ranks::*;
pub use trust::*;

use serde::{Deserialize, Serialize};

use crate::model::{Host, Nanos, Rank};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Every rank was recorded up to `MPI_Finalize`.
    pub complete: bool,
    pub elapsed_s: f64,
    pub run: RunFacts,
    pub window: Window,
    pub trust: Trust,
    /// The mean over the recorded ranks.
    pub parts: Parts,
    /// The selected ranks, in order.
    pub ranks: Vec<RankSummary>,
    /// Costliest first.
    pub functions: Vec<FunctionSummary>,
    /// Costliest first.
    pub sites: Vec<SiteSummary>,
    /// Longest total first.
    pub stretches: Vec<Stretch>,
    pub messages: Messages,
    /// By sender, then receiver; empty unless the ranks used UCX.
    pub transports: Vec<Transport>,
    pub network: Network,
    /// By rank, then kind; none of length zero.
    pub waits: Vec<RankWait>,
    /// By site and kind, longest first.
    pub wait_sites: Vec<SiteWait>,
    /// Costliest first; at most [`Cause::MOST`].
    pub causes: Vec<Cause>,
    pub waiting: Waiting,
    /// In order of rank; only the ranks that the path visits. Adds up to `elapsed_s`.
    pub critical_path: Vec<PathRank>,
    /// The same path by stretch and call, longest first.
    pub critical_stretches: Vec<PathStretch>,
    pub efficiency: Efficiency,
    /// Who waits for whom, if the record ends with ranks inside MPI.
    pub hang: Option<Hang>,
    /// Costliest first; empty for a run without samples.
    pub hotspots: Vec<Hotspot>,
    pub inside: Inside,
    /// Largest gain first.
    pub findings: Vec<Finding>,
}

/// A variant without fields as the JSON spells it, such as `late_sender`.
pub(crate) fn json_name(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| Some(name.as_str()?.into())).unwrap_or_default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunFacts {
    pub command: Vec<String>,
    /// Seconds since 1970.
    pub date: Option<u64>,
    pub mpi_library: Option<String>,
    /// All the run's ranks, selected or not.
    pub rank_count: u32,
    pub hosts: Vec<Host>,
    /// The MPI calls counted in `functions`.
    pub calls: u64,
}

/// The part of the run that was analyzed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// Where the whole run's window starts on the trace's axis: second 0 of every moment here.
    pub origin_ns: Nanos,
    pub from_s: f64,
    pub to_s: f64,
    /// The length of the whole run's window.
    pub whole_s: f64,
}

impl Window {
    /// A moment of the summary on the trace's axis.
    pub fn on_axis(&self, seconds: f64) -> Nanos {
        self.origin_ns + Nanos::from_seconds(seconds)
    }

    /// A moment on the trace's axis as the summary gives it.
    pub fn moment(&self, time: Nanos) -> f64 {
        (time - self.origin_ns).seconds()
    }
}

/// One occurrence, to show on a timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub from_s: f64,
    pub to_s: f64,
    /// The rank that waits, or that spends the time.
    pub rank: Rank,
    pub waited_for: Option<Rank>,
}

/// A time's spread over the recorded ranks. A rank that never gets there counts with zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub min_s: f64,
    pub mean_s: f64,
    pub max_s: f64,
    /// The second largest.
    pub second_s: f64,
    pub min_rank: Rank,
    pub max_rank: Rank,
    /// How many ranks get there.
    pub ranks: u32,
}

impl Spread {
    /// `times` come longest first, and `recorded` in order.
    pub(crate) fn of(times: &[(Rank, Nanos)], recorded: &[Rank]) -> Self {
        let nth = |at: usize| times.get(at).map_or((Rank(0), 0.0), |&(rank, time)| (rank, time.seconds()));
        let mut present: Vec<Rank> = times.iter().map(|&(rank, _)| rank).collect();
        present.sort_unstable();
        let absent = recorded.iter().find(|rank| present.binary_search(rank).is_err());
        let (min_rank, min_s) = absent.map_or(nth(times.len().saturating_sub(1)), |&rank| (rank, 0.0));
        let ((max_rank, max_s), (_, second_s)) = (nth(0), nth(1));
        let mean_s =
            times.iter().map(|&(_, time)| time).sum::<Nanos>().seconds() / recorded.len().max(1) as f64;
        Self { min_s, mean_s, max_s, second_s, min_rank, max_rank, ranks: times.len() as u32 }
    }
}

/// The POP hierarchy. A ratio is None where its divisor is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Efficiency {
    pub parallel: Option<f64>,
    pub load_balance: Option<f64>,
    pub communication: Option<f64>,
    pub serialization: Option<f64>,
    pub transfer: Option<f64>,
    /// The elapsed time with free transfers.
    pub ideal_s: f64,
    pub mean_compute_s: f64,
    pub max_compute_s: f64,
    pub total_compute_s: f64,
}

impl Efficiency {
    pub fn new(total_compute_s: f64, ranks: usize, max_compute_s: f64, ideal_s: f64, elapsed_s: f64) -> Self {
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let mean_compute_s = total_compute_s / ranks.max(1) as f64;
        Self {
            parallel: ratio(mean_compute_s, elapsed_s),
            load_balance: ratio(mean_compute_s, max_compute_s),
            communication: ratio(max_compute_s, elapsed_s),
            serialization: ratio(max_compute_s, ideal_s),
            transfer: ratio(ideal_s, elapsed_s),
            ideal_s,
            mean_compute_s,
            max_compute_s,
            total_compute_s,
        }
    }
}

/// The outcome of one replay. Serializing it gives `predict --json`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub measured_s: f64,
    pub predicted_s: f64,
    /// Negative for a loss.
    pub gain_s: f64,
}
