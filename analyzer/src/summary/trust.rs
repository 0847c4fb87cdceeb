//! How far the numbers can be trusted.

use serde::{Deserialize, Serialize};

use crate::model::Rank;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trust {
    /// The tracer's estimated cost on the rank where it is highest, and its share of the elapsed time.
    pub overhead_s: Option<f64>,
    pub overhead_fraction: Option<f64>,
    pub unmatched_sends: u64,
    pub unmatched_receives: u64,
    /// Collectives that some member never entered.
    pub unmatched_collectives: u64,
    pub clock_repair: ClockRepair,
    /// Ranks whose files are absent or unreadable.
    pub missing_ranks: Vec<Rank>,
    /// Ranks whose recording stopped while they ran on.
    pub cut_short_ranks: Vec<Rank>,
    /// Ranks that died or exited before `MPI_Finalize`.
    pub ended_ranks: Vec<Rank>,
    /// Ranks that were still running.
    pub running_ranks: Vec<Rank>,
    /// What could not be determined, in sentences for the user.
    pub caveats: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClockRepair {
    /// Receives that seemed to end before their send began, and were moved.
    pub receives: u64,
    pub largest_shift_s: f64,
    pub total_shift_s: f64,
    /// How far the hosts' clocks may differ after alignment.
    pub clock_error_s: Option<f64>,
}
