//! Where each rank's time went.

use serde::{Deserialize, Serialize};

use crate::model::{Fate, Rank, ThreadId};

/// Adds up to the elapsed time. The last two are zero for a whole run that never paused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parts {
    pub compute_s: f64,
    pub communication_s: f64,
    pub synchronization_s: f64,
    pub io_s: f64,
    /// While `MPI_Pcontrol` had paused recording.
    pub paused_s: f64,
    /// After the rank's record ends.
    pub unrecorded_s: f64,
}

/// The parts are those of the main thread, and None for a missing rank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankSummary {
    pub rank: Rank,
    pub host: Option<String>,
    pub compute_s: Option<f64>,
    pub communication_s: Option<f64>,
    pub synchronization_s: Option<f64>,
    pub io_s: Option<f64>,
    pub paused_s: Option<f64>,
    pub unrecorded_s: Option<f64>,
    /// The process's CPU time over the window, 100 for one busy core.
    pub cpu_percent: Option<f64>,
    /// The main thread's CPU time inside and outside MPI, estimated from samples.
    pub cpu_in_mpi_s: Option<f64>,
    pub cpu_outside_mpi_s: Option<f64>,
    /// How long the main thread did not run.
    pub off_core_s: Option<f64>,
    /// The part of that in which it was ready to run but had no core.
    pub runnable_s: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    /// The logical cores that it could run on; empty if unknown.
    pub affinity: Vec<u32>,
    /// The MPI calls of all its threads.
    pub calls: u64,
    /// The waiting, on any rank, whose root cause lies on this one.
    pub caused_wait_s: f64,
    pub fate: Fate,
    /// The function that it never left, and that call's site.
    pub ended_in: Option<String>,
    pub ended_at: Option<String>,
    /// The other threads that called MPI.
    pub threads: Vec<ThreadSummary>,
}

impl RankSummary {
    /// None for a missing rank.
    pub fn parts(&self) -> Option<Parts> {
        Some(Parts {
            compute_s: self.compute_s?,
            communication_s: self.communication_s?,
            synchronization_s: self.synchronization_s?,
            io_s: self.io_s?,
            paused_s: self.paused_s?,
            unrecorded_s: self.unrecorded_s?,
        })
    }
}

/// A thread's time inside MPI. What it does outside, and how long it lives, is not recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadSummary {
    pub thread: ThreadId,
    pub calls: u64,
    pub communication_s: f64,
    pub synchronization_s: f64,
    pub io_s: f64,
}
