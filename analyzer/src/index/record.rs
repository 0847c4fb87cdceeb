//! What the index keeps of each call, and the names by which queries refer to lanes and calls.

use serde::{Deserialize, Serialize};

use crate::model::{CallKind, CommId, Nanos, Rank, Run, SiteId, SpanLane, SpanName, ThreadId};
use crate::summary::WaitKind;

/// A stretch of the trace's time axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: Nanos,
    pub end: Nanos,
}

impl Span {
    pub fn new(start: Nanos, end: Nanos) -> Self {
        Self { start, end }
    }

    pub fn length(self) -> Nanos {
        self.end - self.start
    }

    /// Whether the two share a moment, be it only an end.
    pub fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// How much time the two share.
    pub fn overlap(self, other: Self) -> Nanos {
        (self.end.min(other.end) - self.start.max(other.start)).max(Nanos::ZERO)
    }
}

/// Indexes [`Timeline::lanes`](super::Timeline::lanes). Lanes are ordered by rank, the main thread first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaneId(pub u32);

impl LaneId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A line of the timeline: things that happen one after another on one rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub rank: Rank,
    pub kind: LaneKind,
    /// When the time between calls is compute, in order: one span, unless recording was paused or never
    /// began. None on a lane of spans.
    pub recorded: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaneKind {
    /// A thread's MPI calls.
    Thread(ThreadId),
    /// The named spans of one depth. They are kept like calls, at sites that follow the run's own:
    /// see [`span_name`].
    Spans { owner: SpanLane, depth: u16 },
}

impl LaneKind {
    /// The lane that every rank has, and whose time is the rank's.
    pub const MAIN: Self = Self::Thread(ThreadId(0));

    /// Within a rank: each thread's calls with its spans below them, and then the queues.
    pub(super) fn order(self) -> (SpanLane, Option<u16>) {
        match self {
            Self::Thread(thread) => (SpanLane::Thread(thread), None),
            Self::Spans { owner, depth } => (owner, Some(depth)),
        }
    }
}

/// The name that a site of the index stands for, if it is a span's and not a call's.
pub fn span_name(run: &Run, site: SiteId) -> Option<&SpanName> {
    run.span_names.get(site.index().checked_sub(run.sites.len())?)
}

/// A call's place in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallId {
    pub lane: LaneId,
    pub(super) block: u32,
    pub(super) position: u32,
}

/// The entry into a call, by which one call refers to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub rank: Rank,
    pub thread: ThreadId,
    pub time: Nanos,
}

/// All that is needed to draw a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub enter: Nanos,
    pub leave: Nanos,
    /// How long it waited for another rank, from its entry on.
    pub wait: Nanos,
    pub site: SiteId,
    pub kind: CallKind,
}

impl Timing {
    pub fn span(&self) -> Span {
        Span::new(self.enter, self.leave)
    }

    pub fn duration(&self) -> Nanos {
        self.leave - self.enter
    }
}

/// Why a call waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Awaited {
    pub kind: WaitKind,
    /// The call that was waited for. None if it had not come when the record ends.
    pub entry: Option<Entry>,
}

/// A call's arguments, as far as they say what it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Send {
        comm: CommId,
        to: Rank,
        tag: i32,
        bytes: u64,
    },
    /// A receive that a later call completes, or that never completed. None is a wildcard.
    Post {
        comm: CommId,
        from: Option<Rank>,
        tag: Option<i32>,
    },
    /// A matched message arrived.
    Receive {
        send: Entry,
        tag: i32,
        bytes: u64,
    },
    /// A receive completed whose send is not in the trace.
    Unmatched {
        from: Rank,
        tag: i32,
    },
    Probe {
        comm: CommId,
        from: Rank,
        tag: i32,
    },
    /// The calls of one collective share `comm` and `serial`.
    Collective {
        comm: CommId,
        serial: u32,
        root: Option<Rank>,
        bytes: u64,
    },
    /// What the collective before it has for one rank.
    Share {
        to: Rank,
        bytes: u64,
    },
    Access {
        target: Rank,
        bytes: u64,
        outgoing: bool,
    },
    File {
        bytes: u64,
        write: bool,
    },
    FailedPolls {
        count: u64,
    },
    /// What a span moved.
    Copy {
        bytes: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexedCall {
    pub id: CallId,
    pub timing: Timing,
    /// Present exactly when `timing.wait` is not zero.
    pub awaited: Option<Awaited>,
    pub operations: Vec<Operation>,
}
