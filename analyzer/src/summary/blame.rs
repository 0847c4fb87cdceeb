//! Who waited, whose fault it was, and what set the pace.

use serde::{Deserialize, Serialize};

use super::Instance;
use crate::model::{Rank, SiteId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    LateSender,
    LateReceiver,
    Barrier,
    AllToAll,
    LateRoot,
    EarlyRoot,
    Scan,
    Neighbors,
    Window,
    Finalize,
}

impl WaitKind {
    pub const ALL: [Self; 10] = [
        Self::LateSender,
        Self::LateReceiver,
        Self::Barrier,
        Self::AllToAll,
        Self::LateRoot,
        Self::EarlyRoot,
        Self::Scan,
        Self::Neighbors,
        Self::Window,
        Self::Finalize,
    ];

    /// In words, such as "late sender".
    pub fn label(self) -> &'static str {
        match self {
            Self::LateSender => "late sender",
            Self::LateReceiver => "late receiver",
            Self::Barrier => "barrier",
            Self::AllToAll => "all-to-all",
            Self::LateRoot => "late root",
            Self::EarlyRoot => "early root",
            Self::Scan => "scan",
            Self::Neighbors => "neighbors",
            Self::Window => "window",
            Self::Finalize => "finalize",
        }
    }
}

/// The main thread's waits: a rank's rows add up to its `synchronization_s`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankWait {
    pub kind: WaitKind,
    pub rank: Rank,
    pub time_s: f64,
    pub count: u64,
}

/// The waits of all threads at one site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteWait {
    pub kind: WaitKind,
    pub site_id: SiteId,
    pub site: String,
    pub function: String,
    pub time_s: f64,
    pub count: u64,
    /// The longest wait.
    pub worst: Instance,
    /// The call that ended the longest wait.
    pub worst_partner_site: Option<SiteId>,
}

/// A delay on one rank, with the waiting that it costs the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub rank: Rank,
    /// The label of the call that ends the stretch.
    pub site: String,
    /// `direct_s` and `passed_on_s` together.
    pub time_s: f64,
    pub direct_s: f64,
    pub passed_on_s: f64,
    pub site_id: Option<SiteId>,
    pub function: Option<String>,
    /// The delay is not the compute before that call but the call itself: a transfer, or I/O.
    pub inside_call: bool,
    /// The wait to which it contributed most, and the site of that wait.
    pub worst: Instance,
    pub worst_wait_site: Option<SiteId>,
}

impl Cause {
    pub const MOST: usize = 1000;
}

/// The account of the main threads' waiting: `total_s` is the sum of the other three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub total_s: f64,
    /// Over all causes, listed or not.
    pub direct_s: f64,
    pub passed_on_s: f64,
    /// Waiting for a rank that never came, or whose doings were not recorded.
    pub unexplained_s: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathRank {
    pub rank: Rank,
    pub time_s: f64,
    /// The part of `time_s` outside MPI.
    pub compute_s: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathStretch {
    pub site_id: Option<SiteId>,
    pub site: String,
    pub function: Option<String>,
    /// Not the compute before the call but the call itself.
    pub inside_call: bool,
    pub time_s: f64,
    /// How many ranks run it on the path, and the one that does so longest.
    pub ranks: u32,
    pub top_rank: Rank,
    pub top_rank_s: f64,
}
