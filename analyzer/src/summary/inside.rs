//! What the compute time is made of: hot functions, CPU use, named spans, threads and devices.

use serde::{Deserialize, Serialize};

use super::{Instance, Spread};
use crate::model::{Rank, SiteId, SpanKind};

/// A function's sampled CPU time outside MPI and the threading runtime, over all ranks and threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hotspot {
    pub function: String,
    /// In the function itself, and that time's share of [`Sampling::compute_s`].
    pub time_s: f64,
    pub share: f64,
    /// With all that it calls, MPI included.
    pub total_s: f64,
    pub module: String,
    /// Its costliest line.
    pub line: String,
    /// For a library's function, the call in the program from which most of its time comes.
    pub called_from: Option<String>,
    pub spread: Spread,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inside {
    /// None for a run without samples.
    pub sampling: Option<Sampling>,
    /// Costliest first.
    pub hot_lines: Vec<HotLine>,
    /// Each rank's costliest functions, by rank.
    pub rank_hotspots: Vec<RankHotspot>,
    /// The costliest and the most uneven functions of each stretch; the longest stretch first.
    pub stretch_hotspots: Vec<StretchHotspot>,
    /// Each bar comes before those that it calls.
    pub flame: Vec<FlameBar>,
    pub cpu: Option<Cpu>,
    /// Longest total first.
    pub spans: Vec<SpanSummary>,
    /// None for a run without OpenMP.
    pub threading: Option<Threading>,
    pub queues: Vec<QueueSummary>,
    pub counters: Vec<CounterSummary>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    pub samples: u64,
    /// The CPU time of all samples, and of those that the hot spots are made of.
    pub sampled_s: f64,
    pub compute_s: f64,
    /// The share of `sampled_s` whose stack could be followed to its start.
    pub whole_stacks: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HotLine {
    pub line: String,
    pub function: String,
    pub time_s: f64,
    pub share: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankHotspot {
    pub rank: Rank,
    pub function: String,
    pub time_s: f64,
    /// Of the rank's sampled compute time.
    pub share: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StretchHotspot {
    /// The call that ends the stretch; None after a rank's last call.
    pub site_id: Option<SiteId>,
    pub site: String,
    pub function: String,
    pub line: String,
    pub called_from: Option<String>,
    pub time_s: f64,
    /// Of the stretch's sampled compute time.
    pub share: f64,
    pub spread: Spread,
}

/// One function under one chain of callers. Bars too narrow to see are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlameBar {
    pub function: String,
    pub activity: Activity,
    pub depth: u32,
    /// Where it starts along the graph, which is [`Sampling::sampled_s`] wide.
    pub start_s: f64,
    pub time_s: f64,
}

/// What a sampled thread was doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Compute,
    Mpi,
    /// In the runtime of OpenMP or oneTBB.
    Threading,
    Tracer,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cpu {
    /// The sum over the ranks; for threads and memory, the largest rank's.
    pub total: CpuUse,
    /// The share of the hosts' cores that the ranks kept busy, and that they kept busy with effective time.
    pub logical_core_utilization: Option<f64>,
    pub physical_core_utilization: Option<f64>,
    pub effective_utilization: Option<f64>,
    pub ranks: Vec<CpuUse>,
}

/// The parts from `effective_s` to `system_s` add up to `cpu_s`; all but the last need samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuUse {
    /// None for the total.
    pub rank: Option<Rank>,
    pub cpu_s: f64,
    pub effective_s: Option<f64>,
    pub mpi_spin_s: Option<f64>,
    pub thread_spin_s: Option<f64>,
    pub tracer_s: Option<f64>,
    pub system_s: f64,
    /// The most at once, those of the MPI library included.
    pub threads: Option<u64>,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub peak_memory_bytes: u64,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    /// None on a machine without hardware counters.
    pub instructions: Option<u64>,
    pub cycles: Option<u64>,
    pub cpi: Option<f64>,
    pub cache_misses: Option<u64>,
    /// The logical cores that its threads could run on.
    pub binding: Vec<u32>,
}

/// All spans of one name, summed over ranks and lanes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanSummary {
    pub name: String,
    pub kind: SpanKind,
    pub count: u64,
    /// A span inside another of the same name counts each time.
    pub time_s: f64,
    /// Without the named regions inside it.
    pub self_s: f64,
    pub bytes: u64,
    pub spread: Spread,
    pub longest: Instance,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueSummary {
    pub rank: Rank,
    pub queue: u16,
    pub commands: u64,
    pub kernel_s: f64,
    pub copy_s: f64,
    pub bytes: u64,
}

/// How well OpenMP's threads are used. `efficiency` is the product of the three ratios after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Threading {
    /// The share of all threads' elapsed time in which they work outside MPI.
    pub hybrid_efficiency: Option<f64>,
    pub efficiency: Option<f64>,
    pub serial_efficiency: Option<f64>,
    pub load_balance: Option<f64>,
    pub synchronization: Option<f64>,
    /// The function in which main threads spend most time outside parallel regions, with its line.
    pub serial_function: Option<String>,
    pub ranks: Vec<RankThreads>,
    /// Longest total first.
    pub regions: Vec<ParallelRegion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankThreads {
    pub rank: Rank,
    /// Its largest team.
    pub threads: u32,
    /// The main thread's compute outside parallel regions.
    pub serial_s: f64,
    pub parallel_s: f64,
    /// The parts of `parallel_s` by which the busiest thread's work exceeds the mean, and in which even
    /// the busiest does not work.
    pub imbalance_s: f64,
    pub synchronization_s: f64,
}

/// Sums over the ranks, in the terms of [`RankThreads`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ParallelRegion {
    pub name: String,
    pub count: u64,
    pub time_s: f64,
    pub imbalance_s: f64,
    pub synchronization_s: f64,
    /// The one with the most imbalance.
    pub worst: Instance,
}

/// A rank's value is its increase for a counter that accumulates, and its mean level otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CounterSummary {
    pub name: String,
    pub unit: Option<String>,
    pub accumulates: bool,
    pub ranks: u32,
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    /// The ranks' mean level, or increase per second, in equal steps of the window.
    pub over_time: Vec<f64>,
}
