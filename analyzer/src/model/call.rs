//! Calls, and the operations that give them meaning.

use serde::{Deserialize, Serialize};

use super::{Collective, CommId, Nanos, Rank, RequestId, SendMode, SiteId, ThreadId};

/// Consecutive calls of one rank, with their operations kept in one array.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub calls: Vec<Call>,
    pub ops: Vec<Op>,
}

impl Batch {
    pub fn ops_of(&self, call: &Call) -> &[Op] {
        &self.ops[call.first_op as usize..][..call.op_count as usize]
    }

    pub fn clear(&mut self) {
        self.calls.clear();
        self.ops.clear();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub enter: Nanos,
    pub leave: Nanos,
    pub site: SiteId,
    /// Where this call's operations lie in [`Batch::ops`].
    pub first_op: u32,
    pub op_count: u32,
    pub thread: ThreadId,
    pub kind: CallKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    /// An ordinary call. If it ended a polling loop, it has [`Op::FailedPolls`] and begins where the
    /// loop did, so that the loop counts like one blocking call.
    Timed,
    /// Failed polls that no successful one followed: nothing but [`Op::FailedPolls`], with their
    /// time drawn together at the end of the span over which they were spread. `site` is the first
    /// one's, and the call itself is not counted.
    Polls,
    /// Made from a callback inside another call. Counted and matched, but it has no length: its time
    /// belongs to the outer call, which follows it and whose entry time it shares.
    Nested,
    /// Made while `MPI_Pcontrol` had paused recording. Matched, so that later messages pair up
    /// rightly, but not counted; it has no length, and its time is that of the pause's start.
    Muted,
    /// The thread's last call, which it never left; `leave` is the rank's `last_seen`. Its operations
    /// are those known on entry: [`Op::Send`], [`Op::PostReceive`], [`Op::Collective`] and
    /// [`Op::Await`]. Nothing in it completes.
    Unfinished,
}

/// What a call did. Failed calls and `MPI_PROC_NULL` have no operations.
///
/// A blocking send or collective has no request: it starts and completes in its call. A blocking
/// receive is a `PostReceive` and a `Received` in one call. A matched probe is a `Probe` and a
/// `PostReceive`, and its `MPI_Mrecv` the `Received`. `MPI_Start` has the operations of a
/// nonblocking call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Send {
        context: Context,
        to: Rank,
        tag: i32,
        bytes: u64,
        mode: SendMode,
        request: Option<RequestId>,
    },
    /// `from` and `tag` are None for wildcards, whose values come with the `Received`.
    PostReceive {
        context: Context,
        from: Option<Rank>,
        tag: Option<i32>,
        request: RequestId,
    },
    /// The receive completed. The message's size is the sender's to say.
    Received {
        request: RequestId,
        from: Rank,
        tag: i32,
    },
    /// A probe found the next message from `from` with `tag` that no earlier receive was posted for.
    Probe {
        context: Context,
        from: Rank,
        tag: i32,
    },
    /// The n-th collective of each member on one context is the same operation. `root` is None where
    /// there is none, and for the ranks beside the root of an intercommunicator, which take no part.
    Collective {
        context: Context,
        kind: Collective,
        root: Option<Rank>,
        bytes: u64,
        request: Option<RequestId>,
    },
    /// Follows a `Collective` whose blocks differ in size, for each that is not empty, if the trace has them.
    Share {
        to: Rank,
        bytes: u64,
    },
    /// A nonblocking send or collective completed.
    Complete {
        request: RequestId,
    },
    /// The send or receive was cancelled or failed: it made no message.
    Cancelled {
        request: RequestId,
    },
    /// The request was freed: its operation goes on, but no call will complete it.
    Released {
        request: RequestId,
    },
    /// An unfinished call is waiting for this request.
    Await {
        request: RequestId,
    },
    /// `MPI_Win_post` or `MPI_Win_complete`, once for each rank of its group.
    Signal {
        window: CommId,
        to: Rank,
        signal: Signal,
    },
    /// The call may block until the `serial`-th such signal (from 0) of `from` to this rank. Several
    /// calls can name one signal: `MPI_Win_start` and `MPI_Win_complete` both need the post.
    AwaitSignal {
        window: CommId,
        from: Rank,
        signal: Signal,
        serial: u32,
    },
    /// `target` is None for `MPI_Win_lock_all`.
    Lock {
        window: CommId,
        target: Option<Rank>,
        exclusive: bool,
    },
    Unlock {
        window: CommId,
        target: Option<Rank>,
    },
    /// A put, get or accumulate. Only `outgoing` bytes count as payload.
    Access {
        window: CommId,
        target: Rank,
        bytes: u64,
        outgoing: bool,
    },
    /// A read or write of MPI-IO, with the bytes asked for.
    File {
        bytes: u64,
        write: bool,
    },
    /// `count` polls at `site` found nothing. `time` is the part of this call's length that was theirs.
    FailedPolls {
        site: SiteId,
        count: u64,
        time: Nanos,
    },
    /// `MPI_Pcontrol` paused recording at this call's exit, for the whole rank.
    Pause,
    /// `MPI_Pcontrol` resumed recording at this call's entry.
    Resume,
}

impl Op {
    /// The data that the caller contributes with this operation.
    #[inline]
    pub fn payload_bytes(&self) -> u64 {
        match *self {
            Self::Send { bytes, .. }
            | Self::Collective { bytes, .. }
            | Self::File { bytes, .. }
            | Self::Access { bytes, outgoing: true, .. } => bytes,
            _ => 0,
        }
    }
}

/// Messages and collectives match only within one context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub comm: CommId,
    /// 0 for ordinary traffic. Each persistent collective and partitioned pair has one of its own,
    /// as these match by the order of their creation, not of their starts.
    pub channel: u32,
}

impl From<CommId> for Context {
    fn from(comm: CommId) -> Self {
        Self { comm, channel: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    /// The target exposes its window.
    Post,
    /// The origin has finished its accesses.
    Complete,
}
