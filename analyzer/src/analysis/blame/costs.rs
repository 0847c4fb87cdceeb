//! Delay costs. Walking backward, each wait and all the waiting that it caused is shared in proportion
//! among the late lane's delays and its own waits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::delays::Excess;
use super::{Activity, Place, Step};
use crate::analysis::grid::Grid;
use crate::analysis::scope::Scope;
use crate::model::{Nanos, Rank, Role, Run, ThreadId};

/// The waiting that one activity of one rank causes, in nanoseconds.
#[derive(Clone, Default, PartialEq)]
pub struct Cost {
    pub direct: f64,
    pub passed_on: f64,
    largest_share: f64,
    /// The wait to which it contributed most: its span, its rank and its place.
    pub worst: (Nanos, Nanos, Rank, Place),
}

/// The waiting that later waits have passed on to a lane's, for each nanosecond of these.
#[derive(Clone, Default)]
struct Inheritance {
    rate: f64,
    /// How many of the lane's waits the walk has passed.
    passed: u64,
    /// At which of its waits the rate changes, and by how much (as bits, to be comparable).
    changes: BinaryHeap<Reverse<(u64, u64)>>,
}

impl Inheritance {
    #[inline]
    fn add(&mut self, later: u64, count: u64, rate: f64) {
        match later {
            0 => self.rate += rate,
            _ => self.changes.push(Reverse((self.passed + later, rate.to_bits()))),
        }
        self.changes.push(Reverse((self.passed + later + count, (-rate).to_bits())));
    }

    /// The rate for the lane's next wait.
    #[inline]
    fn take(&mut self) -> f64 {
        let rate = self.rate.max(0.0);
        self.passed += 1;
        while let Some(&Reverse((_, change))) = self.changes.peek().filter(|first| first.0.0 <= self.passed) {
            self.rate += f64::from_bits(change);
            self.changes.pop();
        }
        if self.changes.is_empty() {
            self.rate = 0.0;
        }
        rate
    }
}

pub struct Costs {
    /// By rank and activity.
    pub causes: Grid<Cost>,
    pub unexplained: f64,
    lanes: Vec<Inheritance>,
    /// By activity: whether it is the program's own doing.
    blamable: Vec<bool>,
}

impl Costs {
    pub fn new(run: &Run, lanes: usize) -> Self {
        let blamable =
            (0..Activity::count(run) as u32).map(Activity).map(|activity| match activity.place().site() {
                _ if !activity.is_inside() => true,
                Some(site) => run.function_at(site).role != Role::Tracer,
                None => false,
            });
        Self {
            causes: Grid::new(run.ranks.len(), Activity::count(run)),
            unexplained: 0.0,
            lanes: vec![Inheritance::default(); lanes],
            blamable: blamable.collect(),
        }
    }

    #[inline]
    pub fn share(&mut self, step: &Step, excess: &Excess, lanes: &[(Rank, ThreadId)], scope: &Scope) {
        let length = (step.wait_end - step.enter).0 as f64;
        let direct = if scope.selected.get(step.lane as usize) == Some(&true) { length } else { 0.0 };
        let inherited = length * self.lanes[step.lane as usize].take();
        let whole = excess.waits.time + excess.delays.iter().map(|&(_, time)| time).sum();
        let Some(peer) = step.peer.filter(|_| whole > Nanos::ZERO) else {
            self.unexplained += direct + inherited;
            return;
        };
        let per_nanosecond = 1.0 / whole.0 as f64;
        let (direct, inherited) = (direct * per_nanosecond, inherited * per_nanosecond);
        for &(activity, time) in &excess.delays {
            let (direct, passed_on) = (direct * time.0 as f64, inherited * time.0 as f64);
            if !self.blamable[activity.0 as usize] {
                self.unexplained += direct + passed_on;
                continue;
            }
            let cost = self.causes.cell(lanes[peer as usize].0, activity.0);
            cost.direct += direct;
            cost.passed_on += passed_on;
            if direct + passed_on > cost.largest_share {
                cost.largest_share = direct + passed_on;
                cost.worst = (step.enter, step.wait_end, lanes[step.lane as usize].0, step.call);
            }
        }
        if excess.waits.count > 0 {
            self.lanes[peer as usize].add(excess.waits.later, excess.waits.count, direct + inherited);
        }
    }
}
