//! Aligns the ranks' clocks in EZTrace's archives, where each starts at 0 when its own rank is ready.
//!
//! All ranks leave a barrier or an allreduce at nearly the same time. The median over the first few
//! discounts a rank that was off its core.

use rayon::prelude::*;

use super::archive::{Archive, Location};
use super::codes::{COLLECTIVES, event};
use super::message::Record;
use super::walk::Walk;
use crate::model::Nanos;

const MEETINGS: usize = 15;
/// How far into a rank's calls they are looked for.
const CALLS: usize = 200_000;

/// Says whether the ranks met at all.
pub fn align(archive: &mut Archive) -> bool {
    let exits: Vec<_> = archive.ranks.par_iter().map(|locations| exits(archive, &locations[0])).collect();
    let Some(reference) = exits.iter().find(|exits| !exits.is_empty()) else { return false };
    let median_lag = |own: &Vec<Nanos>| {
        let mut lags: Vec<i64> = reference.iter().zip(own).map(|(&theirs, &own)| (theirs - own).0).collect();
        lags.sort_unstable();
        lags.get(lags.len() / 2).copied().unwrap_or(0)
    };
    let lags: Vec<i64> = exits.iter().map(median_lag).collect();
    let least = lags.iter().copied().min().unwrap_or(0);
    for (locations, lag) in archive.ranks.iter_mut().zip(lags) {
        locations.iter_mut().for_each(|location| location.shift = Nanos(lag - least));
    }
    true
}

fn exits(archive: &Archive, main: &Location) -> Vec<Nanos> {
    let is_meeting = |record: &Record| {
        let comm = archive.communicators.comms.get(&record.comm);
        record.kind == event::COLLECTIVE_END
            && matches!(COLLECTIVES.get(usize::from(record.code)), Some(("barrier" | "allreduce", _)))
            && comm.is_some_and(|comm| comm.size() == archive.ranks.len() as u64)
    };
    let mut walk = Walk::new(archive, main, 64 << 10);
    let calls = std::iter::from_fn(|| {
        walk.next_elsewhere(&mut ())
            .then(|| walk.records().iter().any(is_meeting).then_some(walk.call().leave))
    });
    calls.take(CALLS).flatten().take(MEETINGS).collect()
}
