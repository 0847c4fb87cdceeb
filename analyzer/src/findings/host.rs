//! One slow host: all of its ranks are slower than all others, alike, and in every part of the program.
//!
//! A trace holds time, not work, so ranks with more to do look the same. The rules here leave any
//! doubtful case to be reported as load imbalance.

use std::collections::BTreeSet;

use super::{Candidate, Facts, work};
use crate::analysis::Change;
use crate::model::{HostId, Rank};
use crate::summary::{Finding, FindingKind};
use crate::wording::text;
use crate::wording::units::{ratio, time};

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let host_of = |rank: Rank| facts.run.ranks[rank.index()].host;
    let mut computes: Vec<(Rank, f64)> =
        facts.ranks.iter().filter_map(|rank| Some((rank.rank, rank.compute_s?))).collect();
    computes.sort_by(|a, b| a.1.total_cmp(&b.1));
    let host = host_of(computes.last()?.0)?;
    let (here, elsewhere): (Vec<_>, Vec<_>) =
        computes.into_iter().partition(|&(rank, _)| host_of(rank) == Some(host));
    let (here_s, elsewhere_s) = (here.get(here.len() / 2)?.1, elsewhere.get(elsewhere.len() / 2)?.1);
    // The gap between the two groups is wider than the spread within either.
    let gap_s = here.first()?.1 - elsewhere.last()?.1;
    let spread_s = (here.last()?.1 - here.first()?.1).max(elsewhere.last()?.1 - elsewhere.first()?.1);
    if gap_s <= spread_s || here_s - elsewhere_s < facts.least_gain_s || elsewhere_s < here_s / 10.0 {
        return None;
    }

    let total_s = facts.summary.efficiency.total_compute_s;
    let major: Vec<_> =
        work::substantial(facts).filter(|(_, stretch)| stretch.time_s >= 0.05 * total_s).collect();
    let least_ratio = 1.0 + (here_s / facts.summary.efficiency.mean_compute_s - 1.0) / 2.0;
    let slow_throughout = major.iter().all(|(_, stretch)| {
        host_of(stretch.spread.max_rank) == Some(host)
            && stretch.spread.max_s >= least_ratio * stretch.spread.mean_s
    });
    let others: BTreeSet<HostId> = elsewhere.iter().filter_map(|&(rank, _)| host_of(rank)).collect();
    let model = |host: HostId| facts.run.hosts[host.index()].cpu_model.as_deref();
    let odd_model = model(host)
        .filter(|&own| others.iter().all(|&other| model(other).is_some_and(|theirs| theirs != own)));
    let beyond_chance = odd_model.is_some() || here.len() > 1 && (others.len() > 1 || major.len() > 1);
    let &(site, stretch) = major.first().filter(|_| slow_throughout && beyond_chance)?;

    let name = &facts.run.hosts[host.index()].name;
    let mut ranks: Vec<Rank> = here.iter().map(|&(rank, _)| rank).collect();
    ranks.sort();
    let evidence = format!(
        "Every rank on {name} ({}) computes {} as long as those elsewhere ({} against {}), most of it before {}.{}",
        text::ranks(ranks.iter().copied()),
        ratio(here_s / elsewhere_s),
        time(here_s),
        time(elsewhere_s),
        facts.place(site),
        odd_model
            .map_or(String::new(), |model| format!(" It is the only host with this processor: {model}.")),
    );
    let advice = format!(
        "Run without {name}, and have its clock speed, memory and other load checked. If the same ranks are slow \
         on another host, they have more work."
    );
    let worst = facts.worst_wait_caused_at(site).or(stretch.longest);
    let finding =
        Finding { evidence, advice, ..facts.finding(FindingKind::SlowHost, "Slow host", site, worst) };
    let remedy = Change::Faster { sites: None, ranks: Some(ranks), factor: here_s / elsewhere_s };
    Some(Candidate {
        stretches: major.iter().map(|&(site, _)| site).collect(),
        ..Candidate::new(finding, remedy)
    })
}
