//! A master that cannot keep up: one rank answers all the others, is never idle, and keeps them waiting.

use std::collections::BTreeSet;

use super::facts::{ids, own_time};
use super::{Candidate, Facts, work};
use crate::analysis::{Change, Scenario};
use crate::model::Role;
use crate::summary::{Finding, FindingKind, Pair};
use crate::wording::units::{counted, percent, time};

const LEAST_REQUESTS_PER_WORKER: f64 = 3.0;

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let summary = facts.summary;
    let master = facts.ranks.iter().max_by(|a, b| a.caused_wait_s.total_cmp(&b.caused_wait_s))?;
    let (rank, parts, workers) = (master.rank, master.parts()?, facts.rank_count() - 1.0);
    let pairs = |wanted: &dyn Fn(&Pair) -> bool| -> Vec<&Pair> {
        summary.messages.pairs.iter().filter(|pair| pair.from != pair.to && wanted(pair)).collect()
    };
    let messages = |pairs: &[&Pair]| pairs.iter().map(|pair| pair.count).sum::<u64>();
    let (requests, replies) = (pairs(&|pair| pair.to == rank), pairs(&|pair| pair.from == rank));
    let served = messages(&requests).min(messages(&replies));
    let is_hub = workers >= 2.0
        && replies.len() as f64 >= 0.8 * workers
        && served as f64 >= LEAST_REQUESTS_PER_WORKER * workers
        && (messages(&requests) + messages(&replies)) as f64 >= 0.9 * messages(&pairs(&|_| true)) as f64;
    let busy = 1.0 - parts.synchronization_s / summary.elapsed_s;
    let waited_s: f64 = replies.iter().map(|pair| pair.wait_s).sum();
    if !is_hub || busy < 0.75 || waited_s < workers * facts.least_gain_s {
        return None;
    }

    // The middle one of three ranks in a row is a hub too, but it runs the same code as the others.
    let own_calls = facts.sites(|site| {
        matches!(site.role, Role::PointToPoint | Role::Completion)
            && site.spread.ranks == 1
            && site.spread.max_rank == rank
    });
    let own_sites: BTreeSet<_> = own_calls.iter().map(|site| site.site_id).collect();
    let own_work: Vec<_> = work::substantial(facts).filter(|(site, _)| own_sites.contains(site)).collect();
    let working_s: f64 = own_work.iter().map(|(_, stretch)| stretch.time_s).sum();
    let messaging_s: f64 = own_calls.iter().map(|site| own_time(site)).sum();
    if working_s + messaging_s < (parts.compute_s + parts.communication_s) / 2.0 {
        return None;
    }
    let (site, mostly, advice) = if working_s > messaging_s {
        let advice = "Move that work to the workers, or hand out larger tasks, so that they ask less often.";
        (own_work.first()?.0, "computing before", advice)
    } else {
        let advice = "Hand out larger tasks, and let the workers keep their results until the end.";
        (own_calls.first()?.site_id, "inside", advice)
    };
    let evidence = format!(
        "Rank {rank} is busy {} of the time with {}, {} each, mostly {mostly} {}; its {} wait {} for it in all.",
        percent(busy),
        counted(served, "request"),
        time((working_s + messaging_s) / served as f64),
        facts.place(site),
        counted(replies.len() as u64, "worker"),
        time(waited_s),
    );
    let advice = format!("{advice} The gain is for a master with half as much to do.");
    let worst = facts.worst_wait_caused_at(site).or(own_calls.first()?.longest);
    let finding = facts.finding(FindingKind::BusyMaster, "Overloaded master", site, worst);
    let remedy = Scenario(vec![
        Change::Faster { sites: Some(ids(&own_calls)), ranks: Some(vec![rank]), factor: 2.0 },
        Change::ScaleCalls { sites: ids(&own_calls), factor: 0.5 },
    ]);
    Some(Candidate {
        stretches: ids(&own_calls),
        ..Candidate::new(Finding { evidence, advice, ..finding }, remedy)
    })
}
