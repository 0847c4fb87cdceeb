//! What a trace may hold beside MPI calls: named spans on lanes, and counters.

pub use ptrace_format::inside::SpanKind;
use serde::{Deserialize, Serialize};

use super::{Nanos, SpanId, ThreadId};

/// No two of a run are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SpanName {
    pub name: String,
    pub kind: SpanKind,
}

/// Where a span lies within its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SpanLane {
    Thread(ThreadId),
    /// A device's queue, numbered from 0 on each rank.
    Queue(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedSpan {
    pub start: Nanos,
    /// The rank's `last_seen` if the span was never ended.
    pub end: Nanos,
    pub name: SpanId,
    pub lane: SpanLane,
    /// How many spans of its lane enclose it.
    pub depth: u16,
    /// What it moved, for a copy.
    pub bytes: u64,
}

/// A quantity that was read during the run, such as a hardware counter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    pub name: String,
    pub unit: Option<String>,
    /// Whether the readings are totals so far, rather than levels.
    pub accumulates: bool,
    /// In order; thinned out to a few thousand, the first and the last among them.
    pub readings: Vec<(Nanos, f64)>,
}
