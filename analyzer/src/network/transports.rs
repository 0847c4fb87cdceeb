//! Turns a run's endpoints into what UCX chose for each pair of ranks, and which lanes carried data.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Endpoint, Lane, Rank, Route, Run, Transfer};
use crate::summary::{
    Choice, EndpointSummary, Implied, LaneSummary, Medium, Network, RouteSummary, Transport,
};

/// The names, UCX's aliases among them, under which a message can stay in a host's memory.
pub const SHARED_MEMORY: [&str; 9] = ["sm", "shm", "mm", "posix", "sysv", "xpmem", "cma", "knem", "self"];

fn has_role(lane: &Lane, roles: &[&str]) -> bool {
    lane.roles.iter().any(|role| roles.contains(&role.as_str()))
}

/// Every message starts on this lane, and short ones stay on it.
fn starts_messages(lane: &Lane) -> bool {
    has_role(lane, &["am"])
}

fn carries_data(lane: &Lane) -> bool {
    lane.roles.iter().any(|role| !["wireup", "keepalive"].contains(&role.as_str()))
}

fn medium(route: &Route, is_one_host: bool) -> Medium {
    match route.lanes.iter().find(|lane| starts_messages(lane)).or(route.lanes.first()) {
        None => Medium::Unknown,
        Some(lane) if SHARED_MEMORY.contains(&lane.transport.as_str()) => Medium::SharedMemory,
        Some(_) if is_one_host => Medium::NetworkWithinHost,
        Some(_) => Medium::Network,
    }
}

/// UCX does not say which lane a transfer takes, but the roles often leave it no choice.
fn lane_use(route: &Route, transfers: &[Transfer]) -> Vec<Option<bool>> {
    let (eager_below, rendezvous_from) = route.rendezvous_bytes.unwrap_or((0, u64::MAX));
    let any_message = |is: &dyn Fn(u64, u64) -> bool| {
        transfers.iter().any(|transfer| match *transfer {
            Transfer::Message { least_bytes, most_bytes } => is(least_bytes, most_bytes),
            Transfer::OneSided => false,
        })
    };
    let may_be_long = any_message(&|_, most| most >= eager_below);
    let is_long = any_message(&|least, _| least >= rendezvous_from);
    let bulk_lanes = route.lanes.iter().filter(|lane| has_role(lane, &["rma_bw"])).count();
    // Older versions print no role for the lane that maps the peer's memory.
    let of_lane = |lane: &Lane| {
        let is_bulk = has_role(lane, &["rma_bw"]);
        let may_carry = (any_message(&|_, _| true) && has_role(lane, &["am_bw", "tag_offload"]))
            || (may_be_long && (is_bulk || has_role(lane, &["rkey_ptr"]) || lane.roles.is_empty()))
            || (transfers.contains(&Transfer::OneSided) && carries_data(lane));
        let must_carry =
            (starts_messages(lane) && any_message(&|_, _| true)) || (is_bulk && is_long && bulk_lanes == 1);
        (must_carry || !may_carry).then_some(must_carry)
    };
    route.lanes.iter().map(of_lane).collect()
}

/// The routes as they were used; most endpoints share a few.
#[derive(Default)]
struct Routes {
    numbers: BTreeMap<(u32, Vec<Option<bool>>), u32>,
    all: Vec<RouteSummary>,
}

impl Routes {
    fn describe(&mut self, endpoint: &Endpoint, route: &Route) -> EndpointSummary {
        let key = (endpoint.route, lane_use(route, &endpoint.transfers));
        let route = *self.numbers.entry(key).or_insert_with_key(|(_, uses)| {
            let lane =
                |(Lane { transport, device, roles }, &used)| LaneSummary { transport, device, roles, used };
            let lanes = route.lanes.iter().cloned().zip(uses).map(lane).collect();
            self.all.push(RouteSummary { lanes, rendezvous_bytes: route.rendezvous_bytes });
            self.all.len() as u32 - 1
        });
        let (context, worker, used) = (endpoint.context, endpoint.worker, !endpoint.transfers.is_empty());
        EndpointSummary { context, worker, endpoint: endpoint.number, used, route }
    }
}

/// A rank's endpoint to itself is listed only if it was used.
pub fn summarize(
    run: &Run,
    has_pair: impl Fn(Rank, Rank) -> bool,
    implied: Implied,
) -> (Vec<Transport>, Network) {
    let fabric = &run.fabric;
    let mut pairs: BTreeMap<(Rank, Rank), Vec<&Endpoint>> = BTreeMap::new();
    for endpoint in &fabric.endpoints {
        let is_listed = |&to: &Rank| {
            has_pair(endpoint.from, to) && (to != endpoint.from || !endpoint.transfers.is_empty())
        };
        if let Some(to) = endpoint.to.filter(is_listed) {
            pairs.entry((endpoint.from, to)).or_default().push(endpoint);
        }
    }
    let mut routes = Routes::default();
    let route_of = |endpoint: &Endpoint| &fabric.routes[endpoint.route as usize];
    let describe = |((from, to), endpoints): ((Rank, Rank), Vec<&Endpoint>)| {
        let used = endpoints.iter().any(|endpoint| !endpoint.transfers.is_empty());
        // Where some endpoints were used, the idle ones do not describe the pair.
        let telling = || {
            endpoints.iter().filter(|endpoint| endpoint.transfers.is_empty() != used).map(|&e| route_of(e))
        };
        let mut names = Vec::new();
        for lane in telling().flat_map(|route| &route.lanes).filter(|lane| carries_data(lane)) {
            let name = format!("{}/{}", lane.transport, lane.device);
            names.extend((!names.contains(&name)).then_some(name));
        }
        let is_one_host = run.ranks[from.index()].host == run.ranks[to.index()].host;
        let medium = telling().map(|route| medium(route, is_one_host)).max().unwrap_or_default();
        let endpoints =
            endpoints.iter().map(|endpoint| routes.describe(endpoint, route_of(endpoint))).collect();
        Transport { from, to, names, medium, used, endpoints }
    };
    let transports: Vec<Transport> = pairs.into_iter().map(describe).collect();
    let without_peer = fabric.endpoints.iter().filter(|endpoint| endpoint.to.is_none()).count();
    let network = Network {
        settings: fabric.settings.clone(),
        ucx_version: fabric.ucx_version.clone(),
        choices: choices(&transports),
        routes: routes.all,
        endpoints_left_out: fabric.endpoints_left_out + without_peer as u64,
        implied,
        topology: None,
    };
    (transports, network)
}

fn choices(transports: &[Transport]) -> Vec<Choice> {
    let mut counts: BTreeMap<(&[String], Medium), (u64, u64)> = BTreeMap::new();
    for pair in transports.iter().filter(|pair| pair.from != pair.to) {
        let (pairs, used) = counts.entry((&pair.names, pair.medium)).or_default();
        (*pairs, *used) = (*pairs + 1, *used + u64::from(pair.used));
    }
    let choice = |((names, medium), (pairs, used_pairs)): ((&[String], _), _)| Choice {
        names: names.into(),
        medium,
        pairs,
        used_pairs,
    };
    let mut choices: Vec<Choice> = counts.into_iter().map(choice).collect();
    choices.sort_by_key(|choice| Reverse((choice.used_pairs, choice.pairs)));
    choices
}
