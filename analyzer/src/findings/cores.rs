//! Ranks that were ready to run but had no core: too many of them, pinned together, or beside other work.
//!
//! The evidence is the kernel's count of time spent in the run queue, so ranks that share cores but
//! mostly sleep are no finding. The remedy gives that time back.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{critical_time, ids, own_time};
use super::{Candidate, Facts};
use crate::analysis::{Change, Scenario};
use crate::model::{Host, HostId, Rank, Role};
use crate::summary::{Finding, FindingKind, RankSummary};
use crate::wording::text;
use crate::wording::units::{counted, percent, time};

/// Ranks whose slowdowns round to the same step share one change of the replay.
const SLOWDOWN_STEPS: f64 = 50.0;

/// Beyond this share of the run in the run queue, calls too are slow for want of a core.
const STARVED: f64 = 0.2;

/// More ranks than the cores that they may use.
struct Crowd {
    ranks: Vec<Rank>,
    cores: BTreeSet<u32>,
}

/// Whether ranks took cores from each other for a good part of the run.
pub fn are_crowded(facts: &Facts) -> bool {
    most_starved(facts).is_some_and(|(rank, queued_s)| {
        queued_s >= STARVED * facts.summary.elapsed_s && crowd_around(facts, rank).is_some()
    })
}

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let (starved, queued_s) = most_starved(facts)?;
    let mut by_slowdown: BTreeMap<u32, Vec<Rank>> = BTreeMap::new();
    let mut lost_s: f64 = 0.0;
    for rank in &facts.ranks {
        let compute_s = rank.compute_s?;
        // A rank that hardly computes would queue as much as it did in MPI, were it given work. Without
        // that, its idleness would seem to be a symptom of the shared cores.
        let queued_s = match compute_s < facts.least_gain_s {
            true => rank.runnable_s.map(|queued_s| compute_s * queued_s / facts.summary.elapsed_s),
            false => queued_while_computing(rank),
        };
        let queued_s = queued_s.unwrap_or(0.0);
        if queued_s > 0.0 && queued_s < compute_s {
            let steps = (compute_s / (compute_s - queued_s) * SLOWDOWN_STEPS).round();
            by_slowdown.entry(steps as u32).or_default().push(rank.rank);
            lost_s = lost_s.max(queued_s);
        }
    }
    let mut changes: Vec<_> = by_slowdown
        .into_iter()
        .map(|(steps, ranks)| Change::Faster {
            sites: None,
            ranks: Some(ranks),
            factor: f64::from(steps) / SLOWDOWN_STEPS,
        })
        .collect();
    let calls = facts.sites(|site| !matches!(site.role, Role::Io | Role::Init | Role::Finalize));
    let queued = (queued_s / facts.summary.elapsed_s).min(1.0);
    let in_calls_s = if queued >= STARVED { queued * critical_time(&calls) } else { 0.0 };
    if in_calls_s > 0.0 {
        changes.push(Change::ScaleCalls { sites: ids(&calls), factor: 1.0 - queued });
    }
    if lost_s + in_calls_s < facts.least_gain_s {
        return None;
    }

    let (site, worst, doing) = if lost_s >= in_calls_s {
        let stretch = facts.summary.stretches.iter().find(|stretch| stretch.site_id.is_some())?;
        (stretch.site_id?, stretch.longest, "the compute before")
    } else {
        let call = calls.iter().max_by(|a, b| own_time(a).total_cmp(&own_time(b)))?;
        (call.site_id, call.longest, "each")
    };
    let host = &facts.run.hosts[host_of(facts, starved)?.index()];
    let (title, cause, advice) = explain(facts, starved, host);
    let evidence = format!(
        "{cause} Rank {} was ready to run but had no core for {} ({} of the run), which draws out {doing} {}.",
        starved.rank,
        time(queued_s),
        percent(queued),
        facts.place(site),
    );
    let finding = Finding { evidence, advice, ..facts.finding(FindingKind::SharedCores, title, site, worst) };
    Some(Candidate::new(finding, Scenario(changes)))
}

/// The title, the cause and the advice.
fn explain(facts: &Facts, starved: &RankSummary, host: &Host) -> (&'static str, String, String) {
    let name = &host.name;
    let neighbours = on_host_of(facts, starved).count() as u64;
    let host_cores = host.logical_cores.map(u64::from);
    match (crowd_around(facts, starved), host_cores) {
        (Some(_), Some(cores)) if neighbours > cores => (
            "Oversubscribed cores",
            format!("{} share the {} of {name}.", counted(neighbours, "rank"), counted(cores, "core")),
            format!("Start at most {} there. The gain is for a core for each of the present ranks, on a larger machine.", counted(cores, "rank")),
        ),
        (Some(crowd), _) => (
            "Badly pinned ranks",
            format!(
                "{} are confined to {} {} of {name}{}.",
                text::capitalized(&text::ranks(crowd.ranks)),
                if crowd.cores.len() == 1 { "core" } else { "cores" },
                text::ranges(crowd.cores),
                host_cores.map_or(String::new(), |cores| format!(", which has {cores}")),
            ),
            "Give each rank a core of its own (mpirun --bind-to core, srun --cpu-bind=cores), and check that the \
             job was granted that many."
                .into(),
        ),
        (None, _) => (
            "Shared cores",
            format!("Other threads or processes competed for the cores of {name}."),
            "Run on a host that is otherwise idle. If the ranks start threads, reserve a core for each or set \
             OMP_NUM_THREADS lower."
                .into(),
        ),
    }
}

fn most_starved<'a>(facts: &Facts<'a>) -> Option<(&'a RankSummary, f64)> {
    facts.ranks.iter().filter_map(|&rank| Some((rank, rank.runnable_s?))).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The part of a rank's compute that it spent in the run queue. The counters are sampled, so this is
/// the least of three bounds, none of which takes sleep for queueing.
fn queued_while_computing(rank: &RankSummary) -> Option<f64> {
    let (parts, queued_s) = (rank.parts()?, rank.runnable_s?);
    let (inside_s, outside_s) = (rank.cpu_in_mpi_s?, rank.cpu_outside_mpi_s?);
    let queued_in_mpi_s = (parts.communication_s + parts.synchronization_s - inside_s).max(0.0);
    let in_proportion_s = queued_s * outside_s / (inside_s + outside_s);
    Some((parts.compute_s - outside_s).min(queued_s - queued_in_mpi_s).min(2.0 * in_proportion_s).max(0.0))
}

fn host_of(facts: &Facts, rank: &RankSummary) -> Option<HostId> {
    facts.run.ranks[rank.rank.index()].host
}

/// All ranks of the run on that rank's host, selected or not.
fn on_host_of(facts: &Facts, rank: &RankSummary) -> impl Iterator<Item = Rank> {
    let host = host_of(facts, rank);
    facts.run.rank_ids().filter(move |other| facts.run.ranks[other.index()].host == host)
}

/// The ranks that can run only on this rank's cores, if they outnumber those cores.
fn crowd_around(facts: &Facts, rank: &RankSummary) -> Option<Crowd> {
    let mut cores: BTreeSet<u32> = rank.affinity.iter().copied().collect();
    if cores.is_empty() {
        cores.extend(0..facts.run.hosts[host_of(facts, rank)?.index()].logical_cores?);
    }
    let confined =
        |other: &Rank| facts.run.ranks[other.index()].affinity.iter().all(|core| cores.contains(core));
    let ranks: Vec<Rank> = on_host_of(facts, rank).filter(confined).collect();
    (ranks.len() > cores.len()).then_some(Crowd { ranks, cores })
}
