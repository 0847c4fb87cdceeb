//! Sorts the stretches of compute that keep ranks waiting by the shape of their unevenness.

use super::Facts;
use crate::model::{Rank, SiteId};
use crate::summary::Stretch;

/// Shorter stretches are the gaps within a burst of calls, which the tracer's own cost blurs.
const LEAST_MEAN_LENGTH_S: f64 = 1e-6;
/// Each is held against all others. One rank has at most 400 that are long enough to be noticed.
const MOST_STRETCHES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One rank computes while nearly all others wait.
    Serial,
    /// The same ranks are the slow ones throughout.
    Steady,
    /// The totals are nearly even, but not each step.
    Moving,
}

/// One piece of the program's work. It is several stretches where ranks end it in different calls, as
/// the root of a gather and the others often do.
pub struct Work<'a> {
    /// The stretch with the busiest rank comes first.
    pub stretches: Vec<(SiteId, &'a Stretch)>,
    pub shape: Shape,
}

impl<'a> Work<'a> {
    pub fn site(&self) -> SiteId {
        self.stretches[0].0
    }

    pub fn lead(&self) -> &'a Stretch {
        self.stretches[0].1
    }

    pub fn busiest(&self) -> Rank {
        self.lead().spread.max_rank
    }

    pub fn sum(&self, part: impl Fn(&Stretch) -> f64) -> f64 {
        self.stretches.iter().map(|(_, stretch)| part(stretch)).sum()
    }

    pub fn mean_s(&self) -> f64 {
        self.sum(|stretch| stretch.spread.mean_s)
    }

    /// What the critical path spends here beyond the mean: a first guess at the gain.
    pub fn excess_s(&self) -> f64 {
        self.sum(|stretch| stretch.critical_s) - self.mean_s()
    }
}

/// The pieces of work that lengthen the run by being uneven, the worst first.
pub fn uneven<'a>(facts: &Facts<'a>) -> Vec<Work<'a>> {
    let noticeable_s = facts.least_gain_s / 20.0;
    let mut left: Vec<_> =
        substantial(facts).filter(|(_, stretch)| stretch.spread.max_s >= noticeable_s).collect();
    left.sort_by(|a, b| b.1.spread.max_s.total_cmp(&a.1.spread.max_s));
    left.truncate(MOST_STRETCHES);
    let mut pieces = Vec::new();
    while !left.is_empty() {
        let first = left.remove(0);
        let mut stretches = vec![first];
        let mut absent = facts.rank_count() - carrier_count(first.1);
        left.retain(|&(site, other)| {
            let joins = carrier_count(other) <= absent && is_counterpart(facts, &stretches, other);
            if joins {
                absent -= carrier_count(other);
                stretches.push((site, other));
            }
            !joins
        });
        let mut work = Work { stretches, shape: Shape::Serial };
        if work.stretches.len() > 1 || !is_serial(facts, first.1) {
            let steady_s = work.lead().spread.max_s - work.mean_s();
            work.shape = if steady_s >= work.excess_s() / 2.0 { Shape::Steady } else { Shape::Moving };
        }
        if work.excess_s() >= noticeable_s && work.sum(|stretch| stretch.caused_wait_s) >= noticeable_s {
            pieces.push(work);
        }
    }
    pieces.sort_by(|a, b| b.excess_s().total_cmp(&a.excess_s()));
    pieces
}

/// The stretches that end in a call and hold real work, the longest total first.
pub fn substantial<'a>(facts: &Facts<'a>) -> impl Iterator<Item = (SiteId, &'a Stretch)> {
    let least_gain_s = facts.least_gain_s;
    let holds_work = move |stretch: &&Stretch| {
        stretch.time_s >= LEAST_MEAN_LENGTH_S * stretch.count as f64
            || stretch.longest.is_some_and(|longest| longest.to_s - longest.from_s >= least_gain_s)
    };
    facts.summary.stretches.iter().filter(holds_work).filter_map(|stretch| Some((stretch.site_id?, stretch)))
}

fn is_serial(facts: &Facts, stretch: &Stretch) -> bool {
    let (busiest_s, others) = (stretch.spread.max_s, facts.rank_count() - 1.0);
    let others_mean_s = (stretch.time_s - busiest_s) / others;
    let alone = others_mean_s <= 0.1 * busiest_s && stretch.time_s <= 1.5 * busiest_s;
    alone && stretch.caused_wait_s >= 0.6 * others * busiest_s
}

/// Whether `other` is the same work as `stretches`, done at the same time by other ranks.
fn is_counterpart(facts: &Facts, stretches: &[(SiteId, &Stretch)], other: &Stretch) -> bool {
    let lead = stretches[0].1;
    let mut taken = stretches.iter().flat_map(|(_, stretch)| carriers(stretch));
    (lead.function == other.function || lead.caller == other.caller)
        && other.spread.max_s >= 0.1 * lead.spread.max_s
        && !is_serial(facts, other)
        && taken.all(|rank| carriers(other).all(|theirs| theirs != rank))
}

/// The costliest ranks that work in a stretch, and do not merely pass through it.
fn carriers(stretch: &Stretch) -> impl Iterator<Item = Rank> {
    stretch
        .top_ranks
        .iter()
        .filter(|share| share.time_s > 0.15 * stretch.spread.max_s)
        .map(|share| share.rank)
}

fn carrier_count(stretch: &Stretch) -> f64 {
    (carriers(stretch).count() as f64).max((stretch.time_s / stretch.spread.max_s).round())
}
