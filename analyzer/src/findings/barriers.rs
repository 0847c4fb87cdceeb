//! Barriers in loops whose removal would shorten the run, not merely move the waiting to the next call.

use super::facts::{and_others, ids};
use super::{Candidate, Facts};
use crate::analysis::Change;
use crate::model::Role;
use crate::summary::{Finding, FindingKind};
use crate::wording::units::{counted, time};

/// A barrier that runs less often separates phases, usually on purpose.
const LEAST_REPEATS: u64 = 4;

pub fn propose(facts: &Facts) -> Option<Candidate> {
    // All go together: each of two barriers in a row hides what the other costs.
    let mut barriers = facts.sites(|site| {
        site.function == "MPI_Barrier" && site.calls >= LEAST_REPEATS * u64::from(site.spread.ranks.max(1))
    });
    barriers.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
    let mean_s: f64 = barriers.iter().map(|site| site.spread.mean_s).sum();
    let worst = barriers.first().filter(|_| mean_s >= facts.least_gain_s / 2.0)?;

    let evidence = format!(
        "The mean rank spends {} in {}{}, which it passes {}. Without {}, the messages and other collectives \
         would still match, and ranks would wait less.",
        time(mean_s),
        facts.place(worst.site_id),
        and_others(barriers.len()),
        counted(barriers.iter().map(|site| site.calls / u64::from(site.spread.ranks.max(1))).sum(), "time"),
        if barriers.len() == 1 { "it" } else { "them" },
    );
    let advice = if facts.uses(Role::OneSided) || facts.uses(Role::Io) {
        "Remove it, unless it orders the one-sided or file accesses that this program makes; then synchronize \
         only the ranks that share data."
    } else {
        "Remove it, unless it orders something that the trace does not show: files, shared memory, a timer, or \
         which send a wildcard receive gets."
    };
    let finding =
        facts.finding(FindingKind::NeedlessBarrier, "Needless barrier", worst.site_id, worst.longest);
    let remedy = Change::RemoveBarriers(ids(&barriers));
    Some(Candidate::new(Finding { evidence, advice: advice.into(), ..finding }, remedy))
}
