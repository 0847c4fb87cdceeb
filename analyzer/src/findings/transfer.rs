//! Exchanges whose time is the moving of data. The remedy halves that time.

use super::facts::{and_others, critical_time, ids};
use super::{Candidate, Facts, tiny};
use crate::analysis::{Change, Scenario};
use crate::model::{Rank, Role};
use crate::summary::{Finding, FindingKind, SiteSummary};
use crate::wording::units::{bandwidth, bytes, time};

const HALVED: f64 = 0.5;
const ASSUMPTION: &str = "The gain is for halving the transfer time.";

pub fn propose(facts: &Facts) -> impl Iterator<Item = Candidate> {
    messages(facts).into_iter().chain(collectives(facts))
}

fn messages(facts: &Facts) -> Option<Candidate> {
    // Polls that find nothing move no data.
    let calls = facts.sites(|site| {
        matches!(site.role, Role::PointToPoint | Role::Completion) && site.failed_polls <= site.calls / 2
    });
    let moving_s = critical_time(&calls) - tiny::message_cost_s(facts);
    let senders = calls.iter().filter(|site| site.messages > site.tiny_messages);
    let sender = senders.max_by_key(|site| site.payload_bytes)?;
    let slowest = calls.first().filter(|_| moving_s * HALVED >= facts.least_gain_s)?;

    let rate = facts.summary.messages.bandwidth_bytes_per_s;
    let evidence = format!(
        "{} sends {} in messages of {} on average. Moving data puts {} on the critical path{}.",
        facts.place(sender.site_id),
        bytes(sender.payload_bytes),
        bytes(sender.payload_bytes / sender.messages),
        time(moving_s),
        rate.map_or(String::new(), |rate| format!(", at {}", bandwidth(rate))),
    );
    let advice = if is_mostly_between_hosts(facts) && facts.summary.run.hosts.len() < facts.ranks.len() {
        "Most bytes cross between hosts. Place the ranks that exchange most on the same host, or send less."
    } else if facts.summary.parts.compute_s < moving_s * HALVED {
        "There is too little compute to hide it behind, so send less: only what changed, or in lower precision."
    } else if sender.function.starts_with("MPI_I") || sender.function.starts_with("MPI_Start") {
        "Compute between starting and completing the exchange, calling MPI_Test now and then so that it \
         advances, or send less."
    } else {
        "Start the exchange with MPI_Isend and MPI_Irecv and compute while it travels, or send less."
    };
    // The second change undoes the first for tiny messages, which have a finding of their own.
    let remedy = Scenario(vec![
        Change::ScaleCalls { sites: ids(&calls), factor: HALVED },
        Change::ScaleSmallMessages { bytes: SiteSummary::TINY_BYTES, factor: 1.0 / HALVED },
    ]);
    let finding =
        facts.finding(FindingKind::TransferBound, "Transfer-bound exchange", sender.site_id, slowest.longest);
    Some(Candidate::new(Finding { evidence, advice: format!("{advice} {ASSUMPTION}"), ..finding }, remedy))
}

fn is_mostly_between_hosts(facts: &Facts) -> bool {
    let messages = &facts.summary.messages;
    let host = |rank: Rank| facts.run.ranks.get(rank.index()).and_then(|rank| rank.host);
    let crossing = messages.pairs.iter().filter(|pair| host(pair.from) != host(pair.to));
    crossing.map(|pair| pair.bytes).sum::<u64>()
        > messages.pairs.iter().map(|pair| pair.bytes).sum::<u64>() / 2
}

fn collectives(facts: &Facts) -> Option<Candidate> {
    let large = facts.sites(|site| {
        (tiny::carries_data(site.role, &site.function) || site.role == Role::OneSided)
            && facts.sizes.at(site).is_large()
    });
    let worst = large.first().filter(|_| critical_time(&large) * HALVED >= facts.least_gain_s)?;
    let evidence = format!(
        "{} moves {} a call and rank. Waiting aside, it{} put {} on the critical path.",
        facts.place(worst.site_id),
        facts.sizes.at(worst),
        and_others(large.len()),
        time(critical_time(&large)),
    );
    let name = worst.function.to_lowercase();
    let advice = if name.contains("alltoall") {
        "Split the exchange into parts with MPI_Ialltoall and compute on one while the next travels, or choose \
         a layout that needs fewer transposes."
    } else if name.contains("allreduce") {
        "If each rank needs only its part of the result, use MPI_Reduce_scatter; otherwise compute during an \
         MPI_Iallreduce."
    } else if name.contains("gather") || name.contains("bcast") {
        "Keep the data distributed, and send each rank only the part that it uses."
    } else {
        "Move less data, or use the nonblocking form and compute meanwhile."
    };
    let finding =
        facts.finding(FindingKind::TransferBound, "Transfer-bound exchange", worst.site_id, worst.longest);
    let remedy = Change::ScaleCalls { sites: ids(&large), factor: HALVED };
    Some(Candidate::new(Finding { evidence, advice: format!("{advice} {ASSUMPTION}"), ..finding }, remedy))
}
