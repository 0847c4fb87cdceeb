//! Joins the ranks' notes on UCX: an endpoint knows its peer only by a worker's uid.

use std::collections::BTreeMap;
use std::mem;

use ptrace_format::transport::TransportNote;
use rustc_hash::FxHashMap;

use super::rank::RankRecord;
use crate::model::{Endpoint, Fabric, Rank, Route, TransportSetting};

/// Enough for every pair of 360 ranks; the ranks share it.
const MOST_ENDPOINTS: usize = 1 << 17;
const FEWEST_PER_RANK: usize = 16;

#[derive(Default)]
pub struct RankFabric {
    settings: BTreeMap<String, String>,
    ucx_version: Option<String>,
    /// Each one's context and uid.
    workers: Vec<(Option<u32>, Option<u64>)>,
    routes: Vec<Route>,
    /// By number, each with its peer's uid.
    endpoints: BTreeMap<u32, (Option<u64>, Endpoint)>,
    left_out: usize,
}

impl RankFabric {
    pub fn add(&mut self, note: TransportNote) {
        match note {
            // A second initialization would see what the first has set.
            TransportNote::Setting { name, value } => _ = self.settings.entry(name).or_insert(value),
            TransportNote::Context { ucx_version } => self.ucx_version = ucx_version,
            TransportNote::Worker { context, uid } => self.workers.push((context, uid)),
            TransportNote::Route(route) => self.routes.push(route),
            TransportNote::Endpoint { number, worker, peer, route } => {
                let context = self.workers.get(worker as usize).and_then(|&(context, _)| context);
                let endpoint = Endpoint { context, worker, number, route, ..Endpoint::default() };
                self.endpoints.insert(number, (peer, endpoint));
            }
            TransportNote::Used { endpoint, transfer } => {
                self.endpoints.entry(endpoint).and_modify(|(_, endpoint)| endpoint.transfers.push(transfer));
            }
        }
    }

    /// Keeps the rank's share of endpoints, those that were used first.
    pub fn trim(&mut self, world_size: u32) {
        let share = (MOST_ENDPOINTS / world_size.max(1) as usize).max(FEWEST_PER_RANK);
        let mut all = Vec::from_iter(mem::take(&mut self.endpoints));
        all.sort_by_key(|(_, (_, endpoint))| endpoint.transfers.is_empty());
        self.left_out = all.len().saturating_sub(share);
        self.endpoints = all.into_iter().take(share).collect();
    }
}

pub fn merge(records: &mut [Option<RankRecord>]) -> Fabric {
    let ranks = (0..).map(Rank).zip(records);
    let ranks: Vec<_> =
        ranks.filter_map(|(rank, record)| Some((rank, mem::take(&mut record.as_mut()?.fabric)))).collect();
    let owners: FxHashMap<u64, Rank> = (ranks.iter())
        .flat_map(|(rank, own)| own.workers.iter().filter_map(|&(_, uid)| Some((uid?, *rank))))
        .collect();
    let mut fabric = Fabric::default();
    let (mut settings, mut routes) = (BTreeMap::new(), FxHashMap::default());
    for (from, own) in ranks {
        own.settings.into_iter().for_each(|setting| *settings.entry(setting).or_insert(0) += 1);
        fabric.ucx_version = fabric.ucx_version.or(own.ucx_version);
        fabric.endpoints_left_out += own.left_out as u64;
        let intern = |route| {
            *routes.entry(route).or_insert_with_key(|route: &Route| {
                fabric.routes.push(route.clone());
                fabric.routes.len() as u32 - 1
            })
        };
        let numbers: Vec<u32> = own.routes.into_iter().map(intern).collect();
        fabric.endpoints.extend(own.endpoints.into_values().filter_map(|(peer, endpoint)| {
            let to = peer.and_then(|uid| owners.get(&uid).copied());
            Some(Endpoint { from, to, route: *numbers.get(endpoint.route as usize)?, ..endpoint })
        }));
    }
    let setting = |((name, value), ranks)| TransportSetting { name, value, ranks };
    Fabric { settings: settings.into_iter().map(setting).collect(), ..fabric }
}
