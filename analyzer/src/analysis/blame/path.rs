//! The critical path: back from the last rank's end, jumping at each wait to the lane that ended it.

use super::{Activity, Step};
use crate::analysis::PathSegment;
use crate::analysis::cues::LaneId;
use crate::analysis::grid::Grid;
use crate::analysis::scope::Scope;
use crate::model::{Nanos, Rank, Run, ThreadId};

const MOST_LEGS: usize = if cfg!(test) { 1 << 12 } else { PathSegment::MOST };

/// A part of the path on one lane, from `from` up to the start of the part found before it.
#[derive(Clone, Copy)]
struct Leg {
    lane: LaneId,
    from: Nanos,
}

/// The legs, last first. Once they are too many, time is cut into equal spans, each of which goes to
/// the lane that holds most of it, by a running majority vote.
struct Legs {
    legs: Vec<Leg>,
    start: Nanos,
    end: Nanos,
    vote: Option<Vote>,
}

struct Vote {
    span: Nanos,
    /// The span that is being voted on starts here, and the votes have come down to `reached`.
    from: Nanos,
    reached: Nanos,
    leader: LaneId,
    lead: Nanos,
}

impl Legs {
    #[inline]
    fn add(&mut self, leg: Leg) {
        let Some(vote) = &mut self.vote else {
            push_merged(&mut self.legs, leg);
            if self.legs.len() > MOST_LEGS {
                self.coarsen();
            }
            return;
        };
        while vote.reached > leg.from {
            let from = leg.from.max(vote.from);
            let time = vote.reached - from;
            vote.lead = if leg.lane == vote.leader { vote.lead + time } else { vote.lead - time };
            if vote.lead < Nanos::ZERO {
                (vote.leader, vote.lead) = (leg.lane, Nanos::ZERO - vote.lead);
            }
            vote.reached = from;
            if from == vote.from {
                push_merged(&mut self.legs, Leg { lane: vote.leader, from });
                (vote.from, vote.lead) = ((from - vote.span).max(self.start), Nanos::ZERO);
            }
        }
    }

    #[cold]
    fn coarsen(&mut self) {
        let span = Nanos((self.end - self.start).0 / MOST_LEGS as i64 + 1);
        self.vote =
            Some(Vote { span, from: self.end - span, reached: self.end, leader: 0, lead: Nanos::ZERO });
        std::mem::take(&mut self.legs).into_iter().for_each(|leg| self.add(leg));
    }
}

fn push_merged(legs: &mut Vec<Leg>, leg: Leg) {
    match legs.last_mut() {
        Some(last) if last.lane == leg.lane => last.from = leg.from,
        Some(last) if last.from == leg.from => {}
        _ => legs.push(leg),
    }
}

pub struct Path {
    /// By rank and activity.
    pub times: Grid<Nanos>,
    /// Where the walk is.
    lane: LaneId,
    now: Nanos,
    legs: Legs,
}

impl Path {
    pub fn new(run: &Run, scope: &Scope, last: LaneId) -> Self {
        let legs = Legs { legs: Vec::new(), start: scope.start, end: scope.end, vote: None };
        Self { times: Grid::new(run.ranks.len(), Activity::count(run)), lane: last, now: scope.end, legs }
    }

    #[inline]
    pub fn follow(&mut self, step: &Step, lanes: &[(Rank, ThreadId)]) {
        if step.lane != self.lane || step.enter >= self.now {
            return;
        }
        let (rank, _) = lanes[step.lane as usize];
        let from = if step.peer.is_some() { step.wait_end } else { step.enter };
        *self.times.cell(rank, Activity::before(step.stretch).0) += self.now - step.leave;
        *self.times.cell(rank, Activity::inside(step.call).0) += step.leave - from;
        self.now = from;
        if let Some(peer) = step.peer {
            self.legs.add(Leg { lane: self.lane, from });
            self.lane = peer;
        }
    }

    /// In order of time.
    pub fn segments(&mut self, lanes: &[(Rank, ThreadId)]) -> Vec<PathSegment> {
        self.legs.add(Leg { lane: self.lane, from: self.legs.start });
        let mut to = self.legs.end;
        let segments = self.legs.legs.iter().map(|&Leg { lane, from }| {
            let (rank, thread) = lanes[lane as usize];
            PathSegment { rank, thread, from, to: std::mem::replace(&mut to, from) }
        });
        let mut segments: Vec<PathSegment> = segments.filter(|segment| segment.from < segment.to).collect();
        segments.reverse();
        segments
    }
}
