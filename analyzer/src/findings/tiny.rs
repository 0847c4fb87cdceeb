//! Many tiny messages or collectives, whose time is latency. The remedy combines them ten to one.

use super::facts::{and_others, critical_time, ids, own_time};
use super::{Candidate, Facts};
use crate::analysis::{Change, Scenario};
use crate::model::{Role, Run, SiteId};
use crate::summary::{Finding, FindingKind, SiteSummary};
use crate::wording::units::{bytes, count, percent, time};

/// What is left of their cost when ten travel as one.
const COMBINED: f64 = 0.1;
const ASSUMPTION: &str = "The gain is for combining ten into one.";
/// Fewer than this for each rank are not many, however slow.
const LEAST_PER_RANK: u64 = 100;

/// The remedies that can be stated before the trace is read. Traces with the most calls are those of tiny
/// messages, so these ride with the first pass.
pub fn remedies(run: &Run) -> Vec<Scenario> {
    let sends = run.functions.iter().any(|function| function.role == Role::PointToPoint);
    [sends.then(combine_messages), combine_all_collectives(run)].into_iter().flatten().collect()
}

fn combine_messages() -> Scenario {
    Change::ScaleSmallMessages { bytes: SiteSummary::TINY_BYTES, factor: COMBINED }.into()
}

fn combine_all_collectives(run: &Run) -> Option<Scenario> {
    let mut sites: Vec<_> = (0..run.sites.len() as u32).map(SiteId).collect();
    sites.retain(|&site| carries_data(run.function_at(site).role, &run.function_at(site).name));
    (!sites.is_empty()).then(|| Change::ScaleCalls { sites, factor: COMBINED }.into())
}

pub fn carries_data(role: Role, function: &str) -> bool {
    role == Role::Collective && !function.ends_with("arrier")
}

/// The time that tiny messages add to the run.
pub fn message_cost_s(facts: &Facts) -> f64 {
    facts.known_gain(&combine_messages()).unwrap_or(0.0) / (1.0 - COMBINED)
}

pub fn propose(facts: &Facts) -> impl Iterator<Item = Candidate> {
    messages(facts).into_iter().chain(collectives(facts))
}

fn messages(facts: &Facts) -> Option<Candidate> {
    let senders = facts.sites(|site| site.tiny_messages > 0);
    let tiny: u64 = senders.iter().map(|site| site.tiny_messages).sum();
    let busiest = senders.iter().max_by_key(|site| site.tiny_messages)?;
    if tiny < LEAST_PER_RANK * facts.ranks.len() as u64 {
        return None;
    }
    let size = if busiest.tiny_messages == busiest.messages {
        format!("{} on average", bytes(busiest.payload_bytes / busiest.messages))
    } else {
        format!("at most {}", bytes(SiteSummary::TINY_BYTES))
    };
    let evidence = format!(
        "{} sends {} messages of {size}, {} of the run's tiny ones. Their time goes to starting them, not to \
         moving data.",
        facts.place(busiest.site_id),
        count(busiest.tiny_messages),
        percent(busiest.tiny_messages as f64 / tiny as f64),
    );
    let advice = format!("Pack what goes to one rank into one buffer or derived datatype. {ASSUMPTION}");
    let finding =
        facts.finding(FindingKind::TinyMessages, "Many tiny messages", busiest.site_id, busiest.longest);
    Some(Candidate::new(Finding { evidence, advice, ..finding }, combine_messages()))
}

fn collectives(facts: &Facts) -> Option<Candidate> {
    let all = facts.sites(|site| carries_data(site.role, &site.function));
    let mut tiny = all.clone();
    tiny.retain(|site| {
        facts.sizes.at(site).is_tiny() && site.calls >= LEAST_PER_RANK * u64::from(site.spread.ranks)
    });
    let worst = tiny.first().filter(|_| critical_time(&tiny) >= facts.least_gain_s)?;
    let evidence = format!(
        "Each rank calls {} {} times, with {} on average; a call takes {}, waiting aside.{}",
        facts.place(worst.site_id),
        count(worst.calls / u64::from(worst.spread.ranks.max(1))),
        facts.sizes.at(worst),
        time(own_time(worst) / worst.calls as f64),
        tiny.get(1).map_or(String::new(), |next| {
            format!(" The gain includes {}{}.", facts.place(next.site_id), and_others(tiny.len() - 1))
        }),
    );
    let advice = if worst.function.contains("educe") {
        "Reduce several values in one call, or test for convergence only every few steps."
    } else {
        "Collect the values and pass them in one call."
    };
    let only_tiny = critical_time(&tiny) >= 0.98 * critical_time(&all);
    let remedy = combine_all_collectives(facts.run)
        .filter(|_| only_tiny)
        .unwrap_or_else(|| Change::ScaleCalls { sites: ids(&tiny), factor: COMBINED }.into());
    let finding =
        facts.finding(FindingKind::TinyMessages, "Many tiny collectives", worst.site_id, worst.longest);
    Some(Candidate::new(Finding { evidence, advice: format!("{advice} {ASSUMPTION}"), ..finding }, remedy))
}
