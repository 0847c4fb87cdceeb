//! Matches the ranks' calls with each other, in one pass that holds only what is in flight.
//!
//! Each thread is a *lane* that is always inside one call: on leaving a call it enters the next, and
//! posts that call's operations on the [`Board`]. It leaves as soon as all that the call depends on is
//! there. A receive without its send is parked until the send comes, whatever the clocks say. Where it
//! is open whether a call waited at all, the lane is parked until all others have passed its exit. Lanes
//! take short turns in order of time, so none runs far ahead. A call costs O(log lanes).
//!
//! Each length and each dependency that it finds also goes into the cues, from which the replays run.

mod agenda;
mod board;
mod calls;
mod collectives;
mod feed;
mod hang;
mod lane;
mod messages;
mod verdict;
mod windows;

use self::agenda::{Agenda, Turn};
use self::board::{Board, Obstacle, Requests};
use self::feed::Feed;
use self::lane::{Lane, Need};
use super::blame::{Place, Step};
use super::cues::LaneId;
use super::pauses::Pauses;
use super::pipeline::Outlet;
use super::scope::{Scope, end_of};
use super::{Moment, Phase, Resolved};
use crate::Result;
use crate::model::{Fate, Nanos, Rank, Run, ThreadId, Trace};
use crate::summary::{ClockRepair, Hang, WaitKind};

/// A lane leaves at most this many calls in a turn.
const TURN_CALLS: usize = 16;
/// The progress is told, and the end of the selection looked for, after this many turns.
const TURNS_PER_LOOK: u64 = if cfg!(test) { 2 } else { 1 << 14 };
/// The batches of all ranks together hold about this many calls.
const CALLS_IN_BATCHES: usize = 1 << 18;
const NOBODY: u32 = u32::MAX;

/// What the matching found, beside what it handed to the [`Outlet`].
pub struct Matched {
    pub lanes: Vec<(Rank, ThreadId)>,
    /// The rank whose end is the window's.
    pub last_rank: Rank,
    pub matched: u64,
    pub unmatched_sends: u64,
    pub unmatched_receives: u64,
    pub unmatched_collectives: u64,
    pub repair: ClockRepair,
    pub hang: Option<Hang>,
}

struct RankState<'a> {
    feed: Feed<'a>,
    resolved: Resolved,
    /// The next call of the batch to enter.
    next: usize,
    requests: Requests,
    /// The lanes of threads 1 and up, once they have appeared.
    threads: Vec<Option<LaneId>>,
    pauses: Pauses,
    /// Where its main thread's part of the scope ends.
    end: Nanos,
    finalized: Option<Nanos>,
    is_closed: bool,
}

impl RankState<'_> {
    fn lanes(&self) -> impl Iterator<Item = LaneId> {
        std::iter::once(self.resolved.rank.0).chain(self.threads.iter().flatten().copied())
    }
}

pub struct Matcher<'a> {
    run: &'a Run,
    scope: &'a Scope,
    ranks: Vec<RankState<'a>>,
    lanes: Vec<Lane>,
    /// For each lane, the rank without whose send it cannot go on, or [`NOBODY`].
    blocked_on: Vec<u32>,
    agenda: Agenda,
    board: Board<'a>,
    outlet: &'a mut Outlet,
    /// The end of the whole run's window, and the entry into `MPI_Finalize` that makes it.
    window_end: Nanos,
    last_rank: Rank,
    last_finalize: Option<Moment>,
    repair: ClockRepair,
    /// The calls that were never left.
    stuck: Vec<hang::Stuck>,
    /// How much of the ranks' streams has been read.
    read: u64,
}

impl<'a> Matcher<'a> {
    pub fn new(trace: &'a dyn Trace, scope: &'a Scope, outlet: &'a mut Outlet) -> Result<Self> {
        let run = trace.run();
        let ranks = run.rank_ids().zip(&run.ranks).map(|(rank, info)| {
            Ok(RankState {
                feed: Feed::new(trace, rank, batch_calls(run))?,
                resolved: Resolved { rank, ..Resolved::default() },
                next: 0,
                requests: Requests::default(),
                threads: Vec::new(),
                pauses: Pauses::default(),
                end: if info.fate == Fate::Missing { scope.start } else { scope.clip(end_of(info)) },
                finalized: info.finalized,
                is_closed: false,
            })
        });
        let ranks: Vec<RankState> = ranks.collect::<Result<_>>()?;
        let recorded = run.rank_ids().zip(&run.ranks).filter(|(_, info)| info.fate != Fate::Missing);
        let last = recorded.min_by_key(|(_, info)| std::cmp::Reverse(end_of(info)));
        let mut matcher = Self {
            run,
            scope,
            read: ranks.iter().map(|rank| rank.feed.position()).sum(),
            ranks,
            lanes: Vec::new(),
            blocked_on: Vec::new(),
            agenda: Agenda::default(),
            board: Board::new(run, scope),
            outlet,
            window_end: super::window(run).1,
            last_rank: last.map(|(rank, _)| rank).unwrap_or_default(),
            last_finalize: None,
            repair: ClockRepair::default(),
            stuck: Vec::new(),
        };
        for rank in run.rank_ids() {
            matcher.add_lane(rank, ThreadId(0));
        }
        Ok(matcher)
    }

    fn add_lane(&mut self, rank: Rank, thread: ThreadId) -> LaneId {
        let id = self.lanes.len() as LaneId;
        self.lanes.push(Lane::new(id, Moment { rank, thread, ..Moment::default() }, self.scope.start));
        self.blocked_on.push(NOBODY);
        self.agenda.add_lane();
        id
    }

    pub fn run(mut self, phase: Phase) -> Result<Matched> {
        for rank in self.run.rank_ids() {
            self.enter_calls(rank, None)?;
        }
        let size: u64 = self.run.ranks.iter().map(|rank| rank.stream_size).sum();
        let (mut turns, mut stopped_early) = (0, false);
        while !stopped_early {
            let Some((lane, give_up)) = self.agenda.pop() else {
                if self.unblock() { continue } else { break }
            };
            self.take_turn(lane, give_up)?;
            turns += 1;
            if turns % TURNS_PER_LOOK == 0 {
                phase.reach(self.read as f64 / size.max(1) as f64)?;
                stopped_early = self.is_past_selection();
            }
        }
        self.close_ranks()?;
        let tally = self.board.messages.tally();
        Ok(Matched {
            lanes: self.lanes.iter().map(|lane| (lane.entry.moment.rank, lane.entry.moment.thread)).collect(),
            last_rank: self.last_rank,
            matched: tally.matched,
            unmatched_sends: tally.unmatched_sends,
            unmatched_receives: tally.unmatched_receives,
            unmatched_collectives: if stopped_early { 0 } else { self.board.collectives.unmatched() },
            repair: self.repair,
            hang: hang::diagnose(self.run, self.scope, &self.board, &self.stuck),
        })
    }

    #[inline]
    fn take_turn(&mut self, id: LaneId, give_up: bool) -> Result<()> {
        let lane = &mut self.lanes[id as usize];
        lane.parked = false;
        lane.overdue |= give_up;
        let rank = lane.entry.moment.rank;
        for _ in 0..TURN_CALLS {
            if !self.may_leave(id) {
                return Ok(());
            }
            self.leave(id);
            self.enter_calls(rank, Some(id))?;
            if self.lanes[id as usize].call.is_none() {
                return Ok(());
            }
        }
        self.agenda.push(self.lanes[id as usize].leave, Turn::Go, id);
        Ok(())
    }

    /// Parks the lane if not.
    #[inline]
    fn may_leave(&mut self, id: LaneId) -> bool {
        let lane = &mut self.lanes[id as usize];
        while let Some(&need) = lane.needs.get(lane.cleared) {
            let deadline = lane.leave + self.board.tolerance;
            match self.board.obstacle(need, lane) {
                Some(Obstacle::Certain(on)) if !lane.abandoned => {
                    self.blocked_on[id as usize] = on.map_or(NOBODY, |rank| rank.0)
                }
                Some(Obstacle::Possible(turn)) if !lane.overdue && self.agenda.has_any_until(deadline) => {
                    self.agenda.push(deadline, turn, id);
                }
                _ => {
                    lane.cleared += 1;
                    continue;
                }
            }
            lane.parked = true;
            self.board.watch(need, id);
            return false;
        }
        true
    }

    #[inline]
    fn wake(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id as usize];
        if std::mem::take(&mut lane.parked) {
            self.blocked_on[id as usize] = NOBODY;
            self.agenda.push(lane.leave, Turn::Go, id);
        }
    }

    /// When no lane can go on: the earliest gives up on its partner, or else all leave `MPI_Finalize`.
    #[cold]
    fn unblock(&mut self) -> bool {
        let parked = (0..).zip(&self.lanes).filter(|(_, lane)| lane.parked);
        let (finalizing, others): (Vec<_>, Vec<_>) =
            parked.partition(|(_, lane)| matches!(lane.needs[lane.cleared], Need::Finalize));
        let woken: Vec<LaneId> = match others.iter().min_by_key(|(_, lane)| lane.leave) {
            Some(&(earliest, _)) => vec![earliest],
            None => finalizing.iter().map(|&(id, _)| id).collect(),
        };
        self.board.closing |= others.is_empty();
        for &id in &woken {
            self.lanes[id as usize].abandoned = true;
            self.wake(id);
        }
        !woken.is_empty()
    }

    /// Whether the rest of the trace can change no result. How a run ended is a result.
    fn is_past_selection(&self) -> bool {
        let past = |lane: &Lane| lane.call.is_none() || lane.entry.moment.time >= self.scope.count_to;
        self.board.complete
            && !self.agenda.has_any_until(self.scope.count_to)
            && self.lanes.iter().all(past)
            && !self.board.messages.any_counted_in_flight()
    }

    /// Hands on all that is left of each rank.
    fn close_ranks(&mut self) -> Result<()> {
        self.run.rank_ids().for_each(|rank| self.close(rank));
        for (rank, state) in self.run.rank_ids().zip(&mut self.ranks) {
            if state.finalized.is_some() && state.end < self.scope.end {
                let last = self.run.ranks[self.last_rank.index()].finalized.map(|_| self.last_rank.0);
                let step = Step::inside(rank.0, Place::END, state.end, self.scope.end);
                self.outlet.step(Step { wait_end: step.leave, kind: WaitKind::Finalize, peer: last, ..step });
            }
            let open = state.lanes().filter_map(|id| self.lanes[id as usize].call).min();
            state.resolved.batch.calls.truncate(open.map_or(state.next, |call| call as usize));
            let kept = state.resolved.batch.calls.len() as u32;
            state.resolved.waits.retain(|wait| wait.call < kept);
            state.resolved.arrivals.retain(|arrival| arrival.call < kept);
            calls::put_in_order(&mut state.resolved, !state.threads.is_empty());
            self.outlet.batch(std::mem::take(&mut state.resolved))?;
        }
        Ok(())
    }
}

/// How many calls of one rank are read at a time.
fn batch_calls(run: &Run) -> usize {
    // Tests use tiny batches, so that small traces cross many of their boundaries.
    if cfg!(test) { 4 } else { (CALLS_IN_BATCHES / run.ranks.len().max(1)).clamp(32, 2048) }
}
