//! A trace's definitions: what is known about a run before its calls are read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CommId, Fabric, FunctionId, HostId, Nanos, Rank, Role, SiteId, SpanName};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The command that was traced, word by word.
    pub command: Vec<String>,
    /// When the run began, in seconds since 1970.
    pub date: Option<u64>,
    /// The MPI library's own name and version.
    pub mpi_library: Option<String>,
    pub hosts: Vec<Host>,
    pub ranks: Vec<RankInfo>,
    /// The functions that some site calls.
    pub functions: Vec<Function>,
    pub sites: Vec<Site>,
    pub communicators: Vec<Communicator>,
    pub span_names: Vec<SpanName>,
    pub fabric: Fabric,
    /// What the reader could not determine or had to leave out, in sentences for the user.
    pub caveats: Vec<String>,
}

impl Run {
    pub fn rank_ids(&self) -> impl ExactSizeIterator<Item = Rank> + use<> {
        (0..self.ranks.len() as u32).map(Rank)
    }

    pub fn site(&self, site: SiteId) -> &Site {
        &self.sites[site.index()]
    }

    pub fn function_at(&self, site: SiteId) -> &Function {
        &self.functions[self.site(site).function.index()]
    }

    pub fn communicator(&self, comm: CommId) -> &Communicator {
        &self.communicators[comm.index()]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub os: Option<String>,
    pub cpu_model: Option<String>,
    pub logical_cores: Option<u32>,
    pub physical_cores: Option<u32>,
    pub memory_bytes: Option<u64>,
    /// How far this host's times may be off from the first host's. None where that is unknown.
    pub clock_error: Option<Nanos>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankInfo {
    /// None for a missing rank.
    pub host: Option<HostId>,
    pub fate: Fate,
    /// The exit from `MPI_Init`. None if the rank never got there.
    pub started: Option<Nanos>,
    /// The entry into `MPI_Finalize`. None if the rank never got there.
    pub finalized: Option<Nanos>,
    /// The last moment at which the rank is known to have been recording. No call ends later.
    pub last_seen: Nanos,
    /// The logical cores that the rank could run on; empty if unknown.
    pub affinity: Vec<u32>,
    /// What the tracer adds to one call and to one failed poll, in nanoseconds, as it measured itself.
    pub call_cost_ns: Option<f64>,
    pub poll_cost_ns: Option<f64>,
    /// The size of the rank's stream in the reader's own unit (bytes, say), for showing progress.
    pub stream_size: u64,
}

/// How a rank's record ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    /// It reached `MPI_Finalize`.
    #[default]
    Finalized,
    /// It was still running when the trace was opened.
    Running,
    /// It died or exited before `MPI_Finalize`.
    Ended,
    /// Recording stopped for this reason while the rank ran on; what it did next is unknown.
    CutShort(String),
    /// Its files are absent or unreadable.
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// The C name, such as `MPI_Send`, whichever language called it.
    pub name: String,
    pub role: Role,
}

/// One function called from one source line. No two sites of a run are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub function: FunctionId,
    /// `src/solve.c:88`, or `app+0x1a2b` without debug information.
    pub label: String,
    /// The calling function, demangled.
    pub caller: Option<String>,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    /// The full path where the program was compiled; it may not exist here.
    pub file: String,
    pub line: u32,
}

/// A communicator. Each window and each open file has one of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    /// The members in the order of their local ranks.
    pub members: Arc<[Rank]>,
    /// For an intercommunicator, where in `members` the second group starts.
    pub second_group: Option<u32>,
    /// For a process topology, the ranks that each member receives from, in the order of `members`.
    pub sources: Vec<Vec<Rank>>,
}

/// A reading of a rank's counters. Times and counts are totals since the process began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub time: Nanos,
    /// CPU time of all the program's threads.
    pub cpu: Nanos,
    /// CPU time of thread 0.
    pub main_cpu: Nanos,
    /// How long thread 0 was ready to run but had no core. None where the kernel does not say.
    pub main_runnable: Option<Nanos>,
    /// Whether thread 0 was inside MPI at this moment.
    pub in_mpi: bool,
    pub resident_bytes: u64,
}
