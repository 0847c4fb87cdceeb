//! What the analysis hands on while it runs: calls with their waits and partners.

use crate::Result;
use crate::model::{Batch, Call, Nanos, Rank, SiteId, ThreadId};
use crate::summary::WaitKind;

/// Gets every call of every rank, up to the end of the selection at least.
/// It runs on a thread of its own, beside the matching.
pub trait Sink: Send {
    /// A rank's batches come in order, and the ranks advance through time together.
    fn calls(&mut self, resolved: &Resolved) -> Result<()>;

    /// Called once, after the last batch, with the critical path in order of time. A path of more than
    /// [`PathSegment::MOST`] segments is coarsened: a short span goes to the rank that holds most of it.
    fn critical_path(&mut self, _path: &[PathSegment]) -> Result<()> {
        Ok(())
    }
}

/// The sink for those who want only the summary.
impl Sink for () {
    fn calls(&mut self, _: &Resolved) -> Result<()> {
        Ok(())
    }
}

/// Calls of one rank. Each thread's come in order; a long call may come after later ones of other threads.
#[derive(Clone, Debug, Default)]
pub struct Resolved {
    pub rank: Rank,
    /// With repaired times, and with the wildcards of completed receives filled in.
    pub batch: Batch,
    /// In the order of their calls; at most one for each call.
    pub waits: Vec<Wait>,
    /// The messages whose receives these calls completed, in the order of the calls.
    pub arrivals: Vec<Arrival>,
}

impl Resolved {
    /// Each call with its wait, and the messages whose receives it completed.
    #[inline]
    pub fn each_call(&self) -> impl Iterator<Item = (&Call, Option<&Wait>, &[Arrival])> {
        let (mut waits, mut arrivals) = (self.waits.iter().peekable(), self.arrivals.as_slice());
        (0..).zip(&self.batch.calls).map(move |(index, call)| {
            let own;
            (own, arrivals) =
                arrivals.split_at(arrivals.iter().take_while(|each| each.call == index).count());
            (call, waits.next_if(|wait| wait.call == index), own)
        })
    }
}

/// The entry into a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    pub time: Nanos,
    pub rank: Rank,
    pub site: SiteId,
    pub thread: ThreadId,
}

/// A call's wait, which begins at its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// Indexes `batch.calls`.
    pub call: u32,
    pub kind: WaitKind,
    /// Positive, and no longer than the call; only a finalize wait can outlast its call.
    pub length: Nanos,
    /// The call that was waited for. None if it had not come when this one ended.
    pub until: Option<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// Indexes `batch.calls`.
    pub call: u32,
    pub tag: i32,
    pub bytes: u64,
    pub sent: Moment,
    /// When the receive was posted.
    pub posted: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PathSegment {
    pub rank: Rank,
    pub thread: ThreadId,
    pub from: Nanos,
    pub to: Nanos,
}

impl PathSegment {
    pub const MOST: usize = 1 << 18;
}
