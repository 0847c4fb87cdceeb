//! The main threads' time within the window: by part, by kind of wait and by stretch.

use super::{Place, Step};
use crate::analysis::grid::Grid;
use crate::analysis::scope::Scope;
use crate::model::{Nanos, Rank, Role, Run};
use crate::summary::{Parts, WaitKind};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Total {
    pub count: u64,
    pub time: Nanos,
}

impl Total {
    #[inline]
    pub fn add(&mut self, time: Nanos) {
        self.count += 1;
        self.time += time;
    }
}

#[derive(Clone, Copy)]
enum Part {
    Communication,
    Io,
    Paused,
}

#[derive(Clone, Default)]
pub struct Account {
    pub compute: Nanos,
    /// By [`Part`].
    inside: [Nanos; 3],
    /// By [`WaitKind`].
    pub waits: [Total; WaitKind::ALL.len()],
}

impl Account {
    pub fn parts(&self, elapsed: Nanos) -> Parts {
        let waiting: Nanos = self.waits.iter().map(|total| total.time).sum();
        Parts {
            compute_s: self.compute.seconds(),
            communication_s: self.inside[Part::Communication as usize].seconds(),
            synchronization_s: waiting.seconds(),
            io_s: self.inside[Part::Io as usize].seconds(),
            paused_s: self.inside[Part::Paused as usize].seconds(),
            unrecorded_s: (elapsed - self.compute - waiting - self.inside.into_iter().sum()).seconds(),
        }
    }
}

pub struct Ledger {
    pub accounts: Vec<Account>,
    /// By rank and place, for the selected ranks.
    pub stretches: Grid<Total>,
    /// By place: the longest stretch's length, start and rank.
    pub longest: Vec<(Nanos, Nanos, Rank)>,
    /// By place: the part to which its calls belong.
    parts: Vec<Part>,
}

impl Ledger {
    pub fn new(run: &Run) -> Self {
        let part = |place: Place| match place.site() {
            Some(site) if run.function_at(site).role == Role::Io => Part::Io,
            _ if place == Place::PAUSE => Part::Paused,
            _ => Part::Communication,
        };
        Self {
            accounts: vec![Account::default(); run.ranks.len()],
            stretches: Grid::new(run.ranks.len(), Place::count(run)),
            longest: vec![Default::default(); Place::count(run)],
            parts: (0..Place::count(run) as u32).map(|place| part(Place(place))).collect(),
        }
    }

    #[inline]
    pub fn add(&mut self, step: &Step, scope: &Scope) {
        let (rank, compute) = (Rank(step.lane), step.next - step.leave);
        if scope.selected.get(rank.index()) != Some(&true) {
            return;
        }
        let account = &mut self.accounts[rank.index()];
        if step.wait_end > step.enter {
            account.waits[step.kind as usize].add(step.wait_end - step.enter);
        }
        account.inside[self.parts[step.call.0 as usize] as usize] += step.leave - step.wait_end;
        if compute > Nanos::ZERO {
            account.compute += compute;
            self.stretches.cell(rank, step.stretch.0).add(compute);
            let longest = &mut self.longest[step.stretch.0 as usize];
            if compute > longest.0 {
                *longest = (compute, step.leave, rank);
            }
        }
    }
}
