//! What the traces of a series say about its loss.

use serde::Serialize;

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
