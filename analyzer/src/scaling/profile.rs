//! What a scaling study keeps of one run's summary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Place;
use super::fit::mean_if_known;
use super::transfers::Transfers;
use crate::model::Role;
use crate::summary::{Efficiency, RankSummary, RunFacts, Stretch, Summary, written_functions};
use crate::wording::units::counted;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub trace: PathBuf,
    pub ranks: u32,
    pub elapsed_s: f64,
    pub efficiency: Efficiency,
    pub cpu_percent: Option<f64>,
    pub tracer_share: Option<f64>,
    /// The share of the ranks' time in which they were ready to run but had no core.
    pub starved_share: Option<f64>,
    /// The hosts and the MPI, in a few words; None if nothing is known of them.
    pub machine: Option<String>,
    /// The host with the most ranks per core; None where the cores are unknown.
    pub busiest_host: Option<HostLoad>,
    pub stretches: BTreeMap<Place, StretchCost>,
    /// The time in each call, over all ranks.
    pub calls: BTreeMap<Place, f64>,
    pub transfers: Transfers,
}

#[derive(Clone, Copy, Debug)]
pub struct HostLoad {
    pub ranks: u32,
    /// Those that the ranks were allowed to use.
    pub cores: u32,
}

/// Sums over the ranks.
#[derive(Clone, Copy, Debug, Default)]
pub struct StretchCost {
    pub time_s: f64,
    pub waiting_caused_s: f64,
    /// How far the ranks fall short of the one that takes longest.
    pub unevenness_s: f64,
    /// How long the other ranks idle because one rank runs it alone.
    pub serial_loss_s: f64,
}

impl Profile {
    pub fn new(trace: PathBuf, summary: &Summary) -> Self {
        let ranks = summary.ranks.len() as u32;
        let over_ranks =
            |figure: fn(&RankSummary) -> Option<f64>| mean_if_known(summary.ranks.iter().map(figure));
        let mut stretches: BTreeMap<Place, StretchCost> = BTreeMap::new();
        let written = written_functions(&summary.sites);
        for stretch in &summary.stretches {
            let function =
                stretch.site_id.and_then(|id| written.get(&id).copied()).or(stretch.function.as_deref());
            let place = Place { function: function.unwrap_or_default().into(), site: stretch.site.clone() };
            let cost = stretches.entry(place).or_default();
            cost.time_s += stretch.time_s;
            cost.waiting_caused_s += stretch.caused_wait_s;
            cost.unevenness_s += f64::from(ranks) * stretch.spread.max_s - stretch.time_s;
            cost.serial_loss_s += serial_loss(stretch, ranks);
        }
        let mut calls: BTreeMap<Place, f64> = BTreeMap::new();
        for site in summary.sites.iter().filter(|site| site.role != Role::Init) {
            // But for its waiting, MPI_Finalize lies outside the elapsed time.
            let time_s = if site.role == Role::Finalize { site.wait_s } else { site.time_s };
            *calls.entry(Place { function: site.function.clone(), site: site.site.clone() }).or_default() +=
                time_s;
        }
        Self {
            trace,
            ranks,
            elapsed_s: summary.elapsed_s,
            efficiency: summary.efficiency,
            cpu_percent: over_ranks(|rank| rank.cpu_percent),
            tracer_share: summary.trust.overhead_fraction,
            starved_share: over_ranks(|rank| rank.runnable_s).map(|starved_s| starved_s / summary.elapsed_s),
            machine: machine(&summary.run),
            busiest_host: busiest_host(summary),
            stretches,
            calls,
            transfers: Transfers::of(summary),
        }
    }
}

/// A stretch is serial code if one rank runs it and the others wait meanwhile. The second condition keeps
/// out ranks that are all busy, each in code of its own.
fn serial_loss(stretch: &Stretch, ranks: u32) -> f64 {
    let others = f64::from(ranks) - 1.0;
    let (longest, rest) = (stretch.spread.max_s, stretch.time_s - stretch.spread.max_s);
    let one_rank_runs_it = stretch.spread.second_s <= 0.1 * longest;
    let idle = others * longest - rest;
    let others_wait = stretch.caused_wait_s >= 0.5 * idle;
    if one_rank_runs_it && others_wait { idle.min(stretch.caused_wait_s) } else { 0.0 }
}

fn machine(run: &RunFacts) -> Option<String> {
    let hosts = run.hosts.first().and_then(|host| {
        let (hosts, cores) =
            (counted(run.hosts.len() as u64, "host"), host.physical_cores.or(host.logical_cores)?);
        let model = host.cpu_model.as_ref().map_or(String::new(), |model| format!(" ({model})"));
        let alike = run
            .hosts
            .iter()
            .all(|other| (&other.cpu_model, other.logical_cores) == (&host.cpu_model, host.logical_cores));
        Some(if alike {
            format!("{hosts} of {}{model}", counted(cores.into(), "core"))
        } else {
            format!("{hosts} of several kinds")
        })
    });
    hosts.into_iter().chain(run.mpi_library.clone()).reduce(|hosts, mpi| format!("{hosts}, with {mpi}"))
}

fn busiest_host(summary: &Summary) -> Option<HostLoad> {
    let mut hosts: BTreeMap<&str, (u32, BTreeSet<u32>)> = BTreeMap::new();
    for rank in &summary.ranks {
        let (ranks, allowed) = hosts.entry(rank.host.as_deref()?).or_default();
        *ranks += 1;
        allowed.extend(&rank.affinity);
    }
    let loads = summary.run.hosts.iter().filter_map(|host| {
        let (ranks, allowed) = hosts.get(host.name.as_str())?;
        let cores = if allowed.is_empty() { host.logical_cores? } else { allowed.len() as u32 };
        Some(HostLoad { ranks: *ranks, cores })
    });
    let crowding = |load: &HostLoad| f64::from(load.ranks) / f64::from(load.cores);
    loads.max_by(|one, other| crowding(one).total_cmp(&crowding(other)))
}
