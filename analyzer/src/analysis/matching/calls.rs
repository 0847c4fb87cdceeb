//! Takes a lane into a call and out of it.

use super::agenda::Turn;
use super::hang::Stuck;
use super::lane::Need;
use super::verdict::Verdict;
use super::{Matcher, batch_calls};
use crate::Result;
use crate::analysis::blame::{Place, Step};
use crate::analysis::cues::{Cue, Exit, LaneId};
use crate::analysis::{Resolved, Wait};
use crate::model::{Call, CallKind, Nanos, Rank, Role, SiteId, ThreadId};
use crate::summary::WaitKind;

/// A lane gives back the room for more, which one `MPI_Waitall` can take.
const USUAL_NEEDS: usize = 256;

impl Matcher<'_> {
    /// Enters the rank's calls in order, up to the first whose thread is still in a call. The lanes go on
    /// the agenda, but for the one whose turn it is.
    #[inline(always)]
    pub(super) fn enter_calls(&mut self, rank: Rank, turn_of: Option<LaneId>) -> Result<()> {
        loop {
            let state = &self.ranks[rank.index()];
            let Some(call) = state.resolved.batch.calls.get(state.next) else {
                if self.board.ended[rank.index()] || !self.next_batch(rank)? {
                    self.close_if_idle(rank);
                    break;
                }
                continue;
            };
            let id = if call.thread == ThreadId(0) { rank.0 } else { self.thread_lane(rank, call.thread) };
            if self.lanes[id as usize].call.is_some() {
                break;
            }
            self.enter(rank, id)?;
            if turn_of != Some(id) {
                self.agenda.push(self.lanes[id as usize].leave, Turn::Go, id);
            }
        }
        while let Some(id) = self.board.woken.pop() {
            self.wake(id);
        }
        Ok(())
    }

    fn thread_lane(&mut self, rank: Rank, thread: ThreadId) -> LaneId {
        if let Some(&Some(id)) = self.ranks[rank.index()].threads.get(thread.index()) {
            return id;
        }
        let id = self.add_lane(rank, thread);
        let threads = &mut self.ranks[rank.index()].threads;
        threads.resize(threads.len().max(thread.index() + 1), None);
        threads[thread.index()] = Some(id);
        id
    }

    /// Hands the batch on and reads the next, into which the calls that are still open move. False at the
    /// end of the stream.
    #[cold]
    fn next_batch(&mut self, rank: Rank) -> Result<bool> {
        let state = &mut self.ranks[rank.index()];
        let mut fresh = self.outlet.empty_batch(rank, batch_calls(self.run));
        let position = state.feed.position();
        state.feed.next(&mut fresh.batch)?;
        self.read += state.feed.position().saturating_sub(position);
        if fresh.batch.calls.is_empty() {
            self.board.ended[rank.index()] = true;
            // This search is vector code, unlike the one after it.
            if self.blocked_on.contains(&rank.0) {
                let blocked = (0..).zip(&self.blocked_on).filter(|(_, on)| **on == rank.0);
                self.board.woken.extend(blocked.map(|(id, _): (LaneId, _)| id));
            }
            return Ok(false);
        }
        let mut done = std::mem::replace(&mut state.resolved, fresh);
        put_in_order(&mut done, !state.threads.is_empty());
        let mut open: Vec<(u32, LaneId)> =
            state.lanes().filter_map(|id| Some((self.lanes[id as usize].call?, id))).collect();
        open.sort_unstable();
        for (place, &(_, id)) in (0..).zip(&open) {
            self.lanes[id as usize].call = Some(place);
        }
        if !open.is_empty() {
            move_calls(&mut done, &open, &mut state.resolved);
        }
        state.next = open.len();
        self.outlet.batch(done)?;
        Ok(true)
    }

    #[inline]
    fn enter(&mut self, rank: Rank, id: LaneId) -> Result<()> {
        let (state, lane) = (&mut self.ranks[rank.index()], &mut self.lanes[id as usize]);
        let index = state.next;
        state.next += 1;
        let mut call = state.resolved.batch.calls[index];
        let finalizes =
            state.finalized == Some(call.enter) && self.run.function_at(call.site).role == Role::Finalize;
        if call.enter < lane.leave || call.leave < call.enter {
            call.enter = call.enter.max(lane.leave);
            call.leave = call.leave.max(call.enter);
            state.resolved.batch.calls[index] = call;
        }
        state.pauses.note(&call, state.resolved.batch.ops_of(&call));
        (lane.entry.moment.time, lane.entry.moment.site) = (call.enter, call.site);
        (lane.leave, lane.kind, lane.call) = (call.leave, call.kind, Some(index as u32));
        (lane.cleared, lane.largest, lane.overdue, lane.abandoned) = (0, None, false, false);

        let after = self.compute(id, Some(call.site), call.enter);
        self.outlet.cues.put(Cue::Enter { site: call.site, after });

        let (state, lane) = (&mut self.ranks[rank.index()], &mut self.lanes[id as usize]);
        let ops = state.resolved.batch.ops_of(&call);
        for op in ops {
            self.board.post(op, lane, &mut state.requests, &mut self.outlet.cues);
        }
        if finalizes {
            lane.needs.push(Need::Finalize);
            if rank == self.last_rank {
                self.last_finalize = Some(lane.entry.moment);
            }
        }
        self.outlet.pass_on()
    }

    /// Closes a rank whose stream has ended, unless a thread is still in a call.
    #[cold]
    fn close_if_idle(&mut self, rank: Rank) {
        if self.ranks[rank.index()].lanes().all(|id| self.lanes[id as usize].call.is_none()) {
            self.close(rank);
        }
    }

    /// Accounts for the rank's time after its last call.
    pub(super) fn close(&mut self, rank: Rank) {
        let state = &mut self.ranks[rank.index()];
        if !std::mem::replace(&mut state.is_closed, true) {
            let end = state.end;
            let after = self.compute(rank.0, None, end);
            self.outlet.cues.put(Cue::Finish { after });
        }
    }

    /// Where a lane's part of the scope ends.
    #[inline]
    fn end_of_lane(&self, id: LaneId) -> Nanos {
        self.ranks.get(id as usize).map_or(self.scope.end, |rank| rank.end)
    }

    /// Accounts for a lane's time outside MPI, up to the call at `site`, and gives its compute time.
    #[inline(always)]
    fn compute(&mut self, id: LaneId, site: Option<SiteId>, until: Nanos) -> Nanos {
        self.outlet.cues.turn_to(id);
        let end = self.end_of_lane(id);
        let lane = &mut self.lanes[id as usize];
        let (from, to) = (lane.accounted, until.min(end));
        if to <= from {
            return Nanos::ZERO;
        }
        lane.accounted = to;
        let paused = self.ranks.get_mut(id as usize).map_or(Nanos::ZERO, |rank| rank.pauses.within(from, to));
        if paused > Nanos::ZERO {
            self.outlet.cues.put(Cue::Pause(paused));
            self.outlet.step(Step::inside(id, Place::PAUSE, from, from + paused));
        }
        self.outlet.compute(id, Place::of(site), from + paused, to);
        to - from - paused
    }

    #[inline]
    pub(super) fn leave(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id as usize];
        let Some(index) = lane.call.take() else { return };
        let moment = lane.entry.moment;
        let state = &mut self.ranks[moment.rank.index()];
        self.outlet.cues.turn_to(id);
        let mut verdict = Verdict::new(lane);
        let talks = !lane.needs.is_empty();
        if lane.kind == CallKind::Unfinished {
            self.stuck.push(Stuck { entry: moment, leave: lane.leave, needs: lane.needs.clone() });
        }
        for at in 0..lane.needs.len() {
            let need = lane.needs[at];
            if lane.is_timed() {
                self.board.judge(need, lane, &mut self.outlet.cues, &mut verdict);
            }
            if matches!(need, Need::Finalize) && self.window_end > moment.time {
                let (kind, length) = (WaitKind::Finalize, self.window_end - moment.time);
                state.resolved.waits.push(Wait { call: index, kind, length, until: self.last_finalize });
            }
            if lane.kind != CallKind::Unfinished
                && let Some(arrival) = self.board.complete(need, lane, index)
            {
                state.resolved.arrivals.push(arrival);
            }
        }
        lane.needs.clear();
        lane.needs.shrink_to(USUAL_NEEDS);

        if verdict.leave > lane.leave {
            let shift = (verdict.leave - lane.leave).seconds();
            self.repair.receives += 1;
            self.repair.total_shift_s += shift;
            self.repair.largest_shift_s = self.repair.largest_shift_s.max(shift);
            lane.leave = verdict.leave;
            state.resolved.batch.calls[index as usize].leave = verdict.leave;
            state.end = state.end.max(self.scope.clip(verdict.leave));
        }
        let kind = verdict.kind();
        // All time in MPI-IO is I/O, even where a collective access waits for the other ranks.
        let waited = verdict.wait_end > moment.time && self.run.function_at(moment.site).role != Role::Io;
        if waited {
            let (length, until) = (verdict.wait_end - moment.time, verdict.until.map(|(moment, _)| moment));
            state.resolved.waits.push(Wait { call: index, kind, length, until });
        }

        let end = self.end_of_lane(id);
        let lane = &mut self.lanes[id as usize];
        let enter = lane.accounted;
        let [ready, wait_end, leave] =
            [verdict.ready, verdict.wait_end, verdict.leave].map(|t| t.min(end).max(enter));
        lane.accounted = leave;
        if verdict.leave < self.scope.start || moment.time > end {
            return self.outlet.cues.put(Cue::Leave(None));
        }
        // A call that never returned transferred nothing, so no scenario shortens it.
        let unexplained = if lane.kind == CallKind::Unfinished { leave } else { wait_end } - ready;
        let exit = Exit {
            unexplained,
            own: leave - ready - unexplained,
            talks,
            largest: lane.largest.map(|bytes| bytes.try_into().unwrap_or(u32::MAX)),
        };
        self.outlet.cues.put(Cue::Leave(Some(exit)));
        if leave > enter || verdict.met().is_some() {
            let step = Step::inside(id, Place::of(Some(moment.site)), enter, leave);
            let (wait_end, peer) =
                (if waited { wait_end } else { enter }, verdict.until.map(|(_, lane)| lane));
            self.outlet.step(Step { wait_end, kind, peer, met: verdict.met(), ..step });
        }
    }
}

/// Threads leave their calls in another order than they enter them.
pub fn put_in_order(resolved: &mut Resolved, threaded: bool) {
    if threaded {
        resolved.waits.sort_by_key(|wait| wait.call);
        resolved.arrivals.sort_by_key(|arrival| arrival.call);
    }
}

/// Moves the calls that are still `open`, which are in order, to the front of the next batch.
fn move_calls(from: &mut Resolved, open: &[(u32, LaneId)], to: &mut Resolved) {
    let moved = open.iter().map(|&(index, _)| {
        let (call, first_op) = (from.batch.calls[index as usize], to.batch.ops.len() as u32);
        to.batch.ops.extend_from_slice(from.batch.ops_of(&call));
        Call { first_op, ..call }
    });
    to.batch.calls.splice(..0, moved);
    let place_of = |call: u32| open.binary_search_by_key(&call, |&(index, _)| index);
    let mut calls = 0..;
    from.batch.calls.retain(|_| calls.next().is_some_and(|call| place_of(call).is_err()));
    let waits = from.waits.iter_mut().map(|wait| &mut wait.call);
    for call in waits.chain(from.arrivals.iter_mut().map(|arrival| &mut arrival.call)) {
        *call -= open.partition_point(|&(index, _)| index < *call) as u32;
    }
}
