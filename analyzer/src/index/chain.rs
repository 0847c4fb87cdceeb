//! "Who was I waiting for?": follows one wait from rank to rank, back to the work that caused it.
//!
//! Each step compares the waiter with the late rank since the two last synchronized, as the analysis of
//! causes does. That analysis shares a wait among all its causes; this follows only the largest.

use super::{Classes, Entry, IndexedCall, LaneId, Operation, Span, Timeline};
use crate::Result;
use crate::model::{Nanos, Rank};

/// Enough for a pipeline through a thousand ranks.
const MOST_STEPS: usize = 1024;
/// How far back to look for the last synchronization.
const MOST_BLOCKS_BACK: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// From the call that was asked about; each later waiter is on the lane that was late before.
    pub steps: Vec<ChainStep>,
    pub root: Root,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChainStep {
    pub waiter: IndexedCall,
    /// The call whose entry ended the wait.
    pub late: IndexedCall,
}

/// Why the last step's late rank was late.
#[derive(Clone, Debug, PartialEq)]
pub enum Root {
    /// It computed. This is its longest stretch since the two synchronized, and the call that ends it.
    Compute { span: Span, before: IndexedCall },
    /// It was inside this call, and not waiting.
    Call(IndexedCall),
    /// This call waits for one that is not in the trace.
    NeverCame(IndexedCall),
    /// The chain is longer than is followed, or nothing is recorded before the late call.
    Unknown,
}

impl Timeline {
    /// None if the call did not wait.
    pub fn wait_chain(&self, call: &IndexedCall) -> Result<Option<Chain>> {
        if call.awaited.is_none() {
            return Ok(None);
        }
        let mut steps: Vec<ChainStep> = Vec::new();
        let mut waiter = call.clone();
        let root = loop {
            let entry = waiter.awaited.and_then(|awaited| awaited.entry);
            let Some(late) = entry.map_or(Ok(None), |entry| self.call_entered(entry))? else {
                break Root::NeverCame(waiter);
            };
            let since = self.last_synchronized(&waiter, self.lane(late.id.lane).rank)?.min(late.timing.enter);
            let behind = Span::new(since, late.timing.enter);
            let (late_work, late_waiting) = self.work_and_waiting(late.id.lane, behind)?;
            let (own_work, _) =
                self.work_and_waiting(waiter.id.lane, Span::new(since, waiter.timing.enter))?;
            let passes_on = late_waiting > (late_work - own_work).max(0.0);
            let next = if passes_on { self.longest_wait(&[late.id.lane], behind)? } else { None };
            steps.push(ChainStep { waiter, late: late.clone() });
            match next {
                Some(next) if steps.len() < MOST_STEPS => waiter = next,
                Some(_) => break Root::Unknown,
                None => break self.longest_work(late.id.lane, behind)?,
            }
        };
        Ok(Some(Chain { steps, root }))
    }

    /// The exit from the lane's last call before `call` that depended on `other`.
    fn last_synchronized(&self, call: &IndexedCall, other: Rank) -> Result<Nanos> {
        let is_other = |entry: Entry| entry.rank == other;
        let meets_other = |operation: &Operation| match *operation {
            Operation::Receive { send, .. } => is_other(send),
            Operation::Collective { root, .. } => root.is_none(),
            _ => false,
        };
        let (lane, last) = (call.id.lane, call.id.block as usize);
        let first = last.saturating_sub(MOST_BLOCKS_BACK);
        for block in (first..=last).rev() {
            let mut found = None;
            self.read(lane, block)?.each_call(|earlier| {
                let waited = earlier.awaited.and_then(|awaited| awaited.entry).is_some_and(is_other);
                if earlier.id < call.id && (waited || earlier.operations.iter().any(meets_other)) {
                    found = Some(earlier.timing.leave);
                }
            });
            if let Some(time) = found {
                return Ok(time);
            }
        }
        Ok(if first == 0 { self.window().start } else { self.blocks(lane)[first].digest.span.start })
    }

    /// In nanoseconds.
    fn work_and_waiting(&self, lane: LaneId, span: Span) -> Result<(f64, f64)> {
        let shares = self.shares(lane, span, 1, &self.parts(), &|| false)?;
        let time = |share: f32| f64::from(share) * span.length().0.max(0) as f64;
        let waiting = time(shares.class(Classes::SYNCHRONIZATION)[0]);
        Ok((time(shares.classes().map(|class| class[0]).sum()) - waiting, waiting))
    }

    fn longest_work(&self, lane: LaneId, span: Span) -> Result<Root> {
        let mut longest = (Nanos::ZERO, None);
        let mut free_since = span.start;
        self.each_timing(lane, span, |id, call| {
            let stretch = Span::new(free_since, call.enter);
            let inside = Span::new(call.enter + call.wait, call.leave);
            for (part, compute) in [(stretch, Some(stretch)), (inside, None)] {
                if part.overlap(span) > longest.0 {
                    longest = (part.overlap(span), Some((id, compute)));
                }
            }
            free_since = call.leave;
        })?;
        let Some((id, compute)) = longest.1 else { return Ok(Root::Unknown) };
        Ok(match (self.call(id)?, compute) {
            (Some(before), Some(span)) => Root::Compute { span, before },
            (Some(call), None) => Root::Call(call),
            (None, _) => Root::Unknown,
        })
    }
}
