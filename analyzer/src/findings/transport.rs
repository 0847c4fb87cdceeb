//! Ranks of one host that talk through a network transport. The remedy is shared memory.

use std::collections::BTreeSet;

use super::facts::{ids, own_time};
use super::{Candidate, Facts};
use crate::analysis::Change;
use crate::model::{Rank, Role};
use crate::network::SHARED_MEMORY;
use crate::summary::{Finding, FindingKind, Medium, Network, Receivers};
use crate::wording::text::{shell_word, shortened};
use crate::wording::units::{bandwidth, counted, time};

/// What a call and a byte take through shared memory; typical of UCX and of Open MPI's own.
const MEMORY_LATENCY_S: f64 = 0.4e-6;
const MEMORY_BYTES_PER_S: f64 = 5e9;

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let (detours, evidence, cure) = seen_in_ucx(facts).or_else(|| asked_of_open_mpi(facts))?;
    let moves_data = [Role::PointToPoint, Role::Completion, Role::Collective, Role::OneSided];
    let sites = facts.sites(|site| moves_data.contains(&site.role) && site.failed_polls <= site.calls / 2);
    // Both ends are busy for the length of a transfer.
    let in_memory_s: f64 = (sites.iter())
        .map(|site| {
            site.calls as f64 * MEMORY_LATENCY_S + 2.0 * site.payload_bytes as f64 / MEMORY_BYTES_PER_S
        })
        .sum();
    let saved = (1.0 - in_memory_s / sites.iter().map(|site| own_time(site)).sum::<f64>()).max(0.0);
    let advice = format!(
        "{cure} The gain is for shared memory at {} and {}.",
        time(MEMORY_LATENCY_S),
        bandwidth(MEMORY_BYTES_PER_S)
    );
    let finding = Finding {
        kind: FindingKind::NetworkWithinHost,
        title: "Network transport within a host".into(),
        evidence,
        advice,
        site: None,
        worst: sites.first().and_then(|site| site.longest),
        ..Finding::default()
    };
    let remedy = Change::ScaleCalls { sites: ids(&sites), factor: 1.0 - saved * detours.share(facts) };
    // Time spent without a core is no transport's fault.
    let busiest = facts.ranks.iter().map(|rank| rank.cpu_percent.unwrap_or(100.0)).fold(0.0, f64::max);
    let is_starved = facts.ranks.iter().any(|rank| rank.runnable_s > Some(facts.least_gain_s));
    let most_gain_s = if is_starved { facts.summary.elapsed_s * busiest / 100.0 } else { f64::INFINITY };
    let is_certain = matches!(detours, Detours::Seen(_));
    Some(Candidate { is_certain, most_gain_s, ..Candidate::new(finding, remedy) })
}

enum Detours {
    Seen(BTreeSet<(Rank, Rank)>),
    /// The settings leave no other way, unless the MPI took a transport that ignores them.
    AllOnOneHost,
}

impl Detours {
    /// Their share of the run's traffic.
    fn share(&self, facts: &Facts) -> f64 {
        let host = |rank: Rank| facts.run.ranks[rank.index()].host;
        let is_detour = |from, to| match self {
            Self::Seen(pairs) => pairs.contains(&(from, to)),
            Self::AllOnOneHost => host(from) == host(to),
        };
        let weight =
            |count: u64, bytes: u64| count as f64 * MEMORY_LATENCY_S + bytes as f64 / MEMORY_BYTES_PER_S;
        let (messages, implied) = (&facts.summary.messages, &facts.summary.network.implied);
        let sent =
            messages.pairs.iter().map(|pair| (is_detour(pair.from, pair.to), weight(pair.count, pair.bytes)));
        // A collective's time is that of its slowest path, so it gains only if it stays on one host.
        let on_one_host: Vec<bool> = implied
            .groups
            .iter()
            .map(|group| group.iter().all(|&rank| host(rank) == host(group[0])))
            .collect();
        let given = implied.flows.iter().map(|flow| {
            let stays = match flow.to {
                Receivers::Rank(to) => host(flow.from) == host(to),
                Receivers::Group(group) => on_one_host[group as usize],
            };
            (stays, weight(flow.calls, flow.bytes))
        });
        let (detours, all) = (sent.chain(given)).fold((0.0, 0.0), |(detours, all), (is, weight)| {
            (detours + if is { weight } else { 0.0 }, all + weight)
        });
        if all > 0.0 { detours / all } else { f64::from(facts.run.hosts.len() == 1) }
    }
}

fn setting<'a>(network: &'a Network, name: &str) -> Option<&'a str> {
    network
        .settings
        .iter()
        .filter(|setting| setting.name == name)
        .max_by_key(|setting| setting.ranks)
        .map(|it| &*it.value)
}

fn assignment(name: &str, value: &str) -> String {
    format!("{name}={}", shell_word(value))
}

/// For a list of transports, or of those to avoid after `^`: if it keeps shared memory out, the advice
/// that lets `wanted` in.
fn cure(name: &str, list: &str, wanted: &str, is_shared: impl Fn(&str) -> bool) -> Option<String> {
    match list.strip_prefix('^') {
        Some(avoided) if avoided.split(',').any(&is_shared) => {
            let others: Vec<&str> = avoided.split(',').filter(|item| !is_shared(item)).collect();
            Some(match others.is_empty() {
                true => format!("Unset {name}."),
                false => format!("Set {}, or unset it.", assignment(name, &format!("^{}", others.join(",")))),
            })
        }
        None if !list.is_empty() && !list.split(',').any(|item| item == "all" || is_shared(item)) => {
            let own = if list.split(',').any(|item| item == "self") { "" } else { ",self" };
            Some(format!("Set {}, or unset it.", assignment(name, &format!("{list},{wanted}{own}"))))
        }
        _ => None,
    }
}

fn seen_in_ucx(facts: &Facts) -> Option<(Detours, String, String)> {
    let network = &facts.summary.network;
    let detours: Vec<_> = facts
        .summary
        .transports
        .iter()
        .filter(|pair| pair.used && pair.medium == Medium::NetworkWithinHost && pair.from != pair.to)
        .collect();
    let first = detours.first()?;
    let pairs: BTreeSet<_> =
        detours.iter().map(|pair| (pair.from.min(pair.to), pair.from.max(pair.to))).collect();
    let host =
        facts.run.ranks[first.from.index()].host.map_or("", |host| &facts.run.hosts[host.index()].name);
    let mut evidence = format!(
        "Ranks {} and {} are both on {}, but UCX sends their messages over {}",
        first.from,
        first.to,
        shortened(host, 60),
        first.names.first().map_or("a network", String::as_str)
    );
    if pairs.len() > 1 {
        evidence += &format!("; the same goes for {}", counted(pairs.len() as u64 - 1, "more pair"));
    }
    // The first six can start a message; the others only copy long ones, or serve one rank.
    let starts_messages = |name: &str| SHARED_MEMORY[..6].contains(&name.trim_start_matches('\\'));
    let by_list = setting(network, "UCX_TLS").and_then(|list| {
        Some((
            format!("{} leaves out shared memory", assignment("UCX_TLS", list)),
            cure("UCX_TLS", list, "sm", starts_messages)?,
        ))
    });
    let by_devices = setting(network, "UCX_SHM_DEVICES").filter(|&devices| devices != "all").map(|devices| {
        (
            format!("{} limits shared memory", assignment("UCX_SHM_DEVICES", devices)),
            "Unset UCX_SHM_DEVICES.".into(),
        )
    });
    let (cause, cure) = by_list.or(by_devices).unwrap_or((
        "No variable of the environment asks for that".into(),
        "Set UCX_TLS=all in case a ucx.conf restricts it; ranks in containers must share /dev/shm and their IPC namespace."
            .into(),
    ));
    let directed = detours.iter().map(|pair| (pair.from, pair.to)).collect();
    Some((Detours::Seen(directed), format!("{evidence}. {cause}."), cure))
}

fn asked_of_open_mpi(facts: &Facts) -> Option<(Detours, String, String)> {
    const NAME: &str = "OMPI_MCA_btl";
    let network = &facts.summary.network;
    let is_open_mpi = facts.run.mpi_library.as_ref().is_some_and(|library| library.contains("Open MPI"));
    let uses_the_list = setting(network, "OMPI_MCA_pml").is_none_or(|layer| layer == "ob1");
    let shares_a_host = facts.run.hosts.len() < facts.run.ranks.len() && !super::cores::are_crowded(facts);
    let list = setting(network, NAME)
        .filter(|_| is_open_mpi && uses_the_list && shares_a_host && facts.summary.transports.is_empty())?;
    // Open MPI 4 has a retired `sm` beside `vader`, so avoiding that name alone does no harm.
    let is_shared = |name: &str| name == "vader" || (name.starts_with("sm") && !list.starts_with('^'));
    let evidence = format!(
        "Several ranks run on one host, but {} leaves them no shared memory to talk through.",
        assignment(NAME, list)
    );
    Some((Detours::AllOnOneHost, evidence, cure(NAME, list, "vader", is_shared)?))
}
