//! Explains a wait: what did the late lane do, since the two last met, that the waiting one did not?

use rustc_hash::FxHashMap;

use super::history::{History, Sums, Waits};
use super::tape::{Reader, Tape};
use super::{Activity, Step};
use crate::analysis::cues::LaneId;
use crate::model::{CommId, Nanos, Rank, Run};

/// All lanes together keep about this many steps exactly.
const EXACT_STEPS: usize = 1 << 19;
/// A lane remembers its meetings on this many communicators, beside the one of all ranks.
const MEETINGS_KEPT: usize = 4;
/// The pairs' last meetings are weeded out when there are this many.
const MOST_PAIRS: usize = 1 << 20;

/// What the late lane did beyond the waiting one.
#[derive(Default)]
pub struct Excess {
    pub delays: Vec<(Activity, Nanos)>,
    /// Its own waits.
    pub waits: Waits,
}

impl Excess {
    #[inline]
    pub fn write(&self, tape: &mut Tape) {
        for &(activity, time) in &self.delays {
            tape.push_time(time);
            tape.push(activity.0.into());
        }
        if self.waits.count > 0 {
            tape.push(self.waits.later);
            tape.push(self.waits.count);
            tape.push_time(self.waits.time);
        }
        tape.push((self.delays.len() as u64) << 1 | u64::from(self.waits.count > 0));
    }

    #[inline]
    pub fn read(&mut self, tape: &mut Reader) {
        let head = tape.pop();
        self.waits = match head & 1 {
            0 => Waits::default(),
            _ => Waits { time: tape.pop_time(), count: tape.pop(), later: tape.pop() },
        };
        self.delays.clear();
        for _ in 0..head >> 1 {
            self.delays.push((Activity(tape.pop() as u32), tape.pop_time()));
        }
    }
}

struct Past {
    history: History,
    /// When all ranks last met, and the time before.
    met_all: [Nanos; 2],
    /// The latest meetings of other communicators, the last one last.
    met: Vec<(CommId, Nanos)>,
}

pub struct Delays<'a> {
    run: &'a Run,
    start: Nanos,
    lanes: Vec<Past>,
    exact_steps: usize,
    /// When one lane of each pair last ended the other's wait.
    pairs: FxHashMap<(LaneId, LaneId), Nanos>,
    sorted_members: FxHashMap<CommId, Vec<Rank>>,
    sums: Sums,
}

impl<'a> Delays<'a> {
    pub fn new(run: &'a Run, start: Nanos) -> Self {
        Self {
            run,
            start,
            lanes: Vec::new(),
            exact_steps: (EXACT_STEPS / run.ranks.len().max(1)).clamp(64, 256),
            pairs: FxHashMap::default(),
            sorted_members: FxHashMap::default(),
            sums: Sums::new(Activity::count(run)),
        }
    }

    /// Where a lane's steps end.
    pub fn end_of(&self, lane: LaneId) -> Nanos {
        self.lanes.get(lane as usize).and_then(|past| past.history.end()).unwrap_or(self.start)
    }

    #[inline]
    fn make_room(&mut self, lane: LaneId) {
        while self.lanes.len() <= lane as usize {
            self.lanes.push(Past { history: History::default(), met_all: [self.start; 2], met: Vec::new() });
        }
    }

    #[inline]
    pub fn remember(&mut self, step: &Step) {
        self.make_room(step.lane);
        let past = &mut self.lanes[step.lane as usize];
        match step.met {
            Some(comm) if self.run.communicator(comm).members.len() == self.run.ranks.len() => {
                past.met_all = [step.wait_end, past.met_all[0]];
                past.met.clear();
            }
            Some(comm) => {
                past.met.retain(|&(known, _)| known != comm);
                past.met.push((comm, step.wait_end));
                past.met.drain(..past.met.len().saturating_sub(MEETINGS_KEPT));
            }
            None => {}
        }
        if past.history.push(step) >= self.exact_steps {
            // Others may not have left the last meeting yet, and still ask what led up to it.
            past.history.condense(past.met_all[1], &mut self.sums);
        }
    }

    /// To be called before the step is remembered.
    #[inline]
    pub fn explain(&mut self, step: &Step, excess: &mut Excess) {
        excess.delays.clear();
        excess.waits = Waits::default();
        let Some(peer) = step.peer else { return };
        self.make_room(step.lane.max(peer));
        let since = self.last_meeting(step, peer).min(step.enter);
        let (late, own) = (&self.lanes[peer as usize].history, &self.lanes[step.lane as usize].history);
        excess.waits =
            late.between(since, step.wait_end, |activity, time| self.sums.add_time(activity, time));
        own.between(since, step.enter, |activity, time| self.sums.reduce(activity, time));
        let delays = self.sums.drain().filter(|piece| piece.time > Nanos::ZERO);
        excess.delays.extend(delays.map(|piece| (piece.activity, piece.time)));
    }

    /// When the step's lane and `peer` met before this wait, which is their next meeting.
    #[inline]
    fn last_meeting(&mut self, step: &Step, peer: LaneId) -> Nanos {
        let pair = (step.lane.min(peer), step.lane.max(peer));
        let as_pair = self.pairs.insert(pair, step.wait_end);
        if self.pairs.len() >= MOST_PAIRS {
            self.forget_older_pairs();
        }
        let past = &self.lanes[step.lane as usize];
        let in_group = past.met.iter().rev().find(|(comm, _)| {
            let members = self.sorted_members.entry(*comm).or_insert_with(|| {
                let mut members = self.run.communicator(*comm).members.to_vec();
                members.sort_unstable();
                members
            });
            members.binary_search(&Rank(peer)).is_ok()
        });
        past.met_all[0].max(as_pair.max(in_group.map(|&(_, time)| time)).unwrap_or(self.start))
    }

    #[cold]
    fn forget_older_pairs(&mut self) {
        let mut times: Vec<Nanos> = self.pairs.values().copied().collect();
        let (_, &mut median, _) = times.select_nth_unstable(MOST_PAIRS / 2);
        self.pairs.retain(|_, time| *time > median);
    }
}
