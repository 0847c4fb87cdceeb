//! Finds a trace's exchanges as its calls stream by, and holds each against its bottleneck link.
//!
//! An exchange is one collective, or the messages that ranks receive between two collectives of all ranks.
//! It lasts from its first start to its last end, so the bound holds however the ranks are staggered.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::loads::{self, Link, Loads};
use super::{NodeId, Topology};
use crate::Result;
use crate::analysis::{self, Arrival, Resolved, Selection, Sink};
use crate::model::{Call, CallKind, Context, Fate, Nanos, Op, Rank, RequestId, Run, SiteId};
use crate::network::gifts::{Contribution, Gifts, shares};
use crate::summary::{Exchange, Instance, LinkLoad, LinkReport, Receivers};

/// The n-th collective on a context.
type CollectiveId = (Context, u64);

/// An exchange that not all have finished.
#[derive(Default)]
struct Open {
    /// The first start, and the last end with its rank.
    span: Option<(Nanos, (Nanos, Rank))>,
    finished: usize,
    /// How many of a collective's members have a record; counted when the first finishes.
    members: Option<usize>,
    /// The collective's site, or the size and site of the longest message.
    longest: (u64, SiteId),
    gifts: Vec<(Receivers, NodeId, u64)>,
    messages: FxHashMap<(NodeId, NodeId), u64>,
}

impl Open {
    fn cover(&mut self, start: Nanos, end: Nanos, rank: Rank) {
        let (first, last) = self.span.unwrap_or((start, (end, rank)));
        self.span = Some((first.min(start), last.max((end, rank))));
    }
}

/// Exchanges are of one kind if they agree in site, bottleneck and the order of magnitude of their sizes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    site: SiteId,
    longest_message_digits: Option<u32>,
    link: Link,
    link_digits: u32,
}

#[derive(Default)]
struct Totals {
    count: u64,
    bytes: u128,
    time: Nanos,
    longest_message: u64,
    best_seconds_per_byte: Option<f64>,
    slowest: (Nanos, Nanos, Rank),
}

#[derive(Default)]
struct RankState {
    /// How many collectives of all ranks it has entered.
    epoch: u64,
    entered: FxHashMap<Context, u64>,
    started: FxHashMap<RequestId, CollectiveId>,
}

pub struct Exchanges<'a> {
    topology: &'a Topology,
    run: &'a Run,
    gifts: Gifts<'a>,
    /// By rank; None for a missing one.
    hosts: Vec<Option<NodeId>>,
    recorded_ranks: usize,
    origin: Nanos,
    /// Only calls that are entered in this range count.
    range: std::ops::Range<Nanos>,
    ranks: Vec<RankState>,
    collectives: FxHashMap<CollectiveId, Open>,
    epochs: BTreeMap<u64, Open>,
    kinds: BTreeMap<Kind, Totals>,
    sent: Loads,
    implied: Loads,
    unattributed_bytes: u64,
}

impl<'a> Exchanges<'a> {
    pub fn new(topology: &'a Topology, run: &'a Run, selection: &Selection) -> Result<Self> {
        let (nodes, origin) = (topology.locate(run)?, analysis::window(run).0);
        let at = |seconds: f64| Nanos(origin.0.saturating_add(Nanos::from_seconds(seconds).0));
        let (collectives, epochs, kinds, sent, implied) = Default::default();
        Ok(Self {
            topology,
            run,
            gifts: Gifts::new(run),
            hosts: run.ranks.iter().map(|rank| Some(nodes[rank.host?.index()])).collect(),
            recorded_ranks: run.ranks.iter().filter(|rank| rank.fate != Fate::Missing).count(),
            origin,
            range: selection.from_s.map_or(Nanos(i64::MIN), at)..selection.to_s.map_or(Nanos(i64::MAX), at),
            ranks: run.ranks.iter().map(|_| RankState::default()).collect(),
            collectives,
            epochs,
            kinds,
            sent,
            implied,
            unattributed_bytes: 0,
        })
    }

    fn counts(&self, call: &Call) -> bool {
        call.kind != CallKind::Muted && self.range.contains(&call.enter)
    }

    fn receive(&mut self, rank: Rank, call: &Call, arrival: &Arrival) -> Option<()> {
        let route = (self.hosts[arrival.sent.rank.index()]?, self.hosts[rank.index()]?);
        if route.0 != route.1 && call.kind != CallKind::Muted && self.range.contains(&arrival.sent.time) {
            let open = self.epochs.entry(self.ranks[rank.index()].epoch).or_default();
            open.cover(arrival.sent.time, call.leave, rank);
            open.longest = open.longest.max((arrival.bytes, arrival.sent.site));
            let bytes = open.messages.entry(route).or_default();
            *bytes = bytes.saturating_add(arrival.bytes);
        }
        Some(())
    }

    fn operate(&mut self, rank: Rank, call: &Call, ops: &[Op]) -> Option<()> {
        let host = self.hosts[rank.index()]?;
        for (at, op) in ops.iter().enumerate() {
            match *op {
                Op::Collective { context, root, bytes, request, .. } => {
                    let id = self.enter(rank, context);
                    if self.counts(call) {
                        let part = Contribution { rank, site: call.site, comm: context.comm, root };
                        self.give(id, part, host, bytes, &ops[at + 1..]);
                        self.collectives.entry(id).or_default().cover(call.enter, call.leave, rank);
                    }
                    match request {
                        Some(request) => _ = self.ranks[rank.index()].started.insert(request, id),
                        None if call.kind != CallKind::Unfinished => self.leave(id, rank, call),
                        None => {}
                    }
                }
                Op::Complete { request } | Op::Released { request } => {
                    if let Some(id) = self.ranks[rank.index()].started.remove(&request) {
                        self.leave(id, rank, call);
                    }
                }
                Op::Access { target, bytes, outgoing, .. } if self.counts(call) => {
                    let target = self.hosts[target.index()].unwrap_or(host);
                    let (from, to) = if outgoing { (host, target) } else { (target, host) };
                    self.topology.load_route(&mut self.sent, from, to, bytes);
                }
                _ => {}
            }
        }
        Some(())
    }

    fn enter(&mut self, rank: Rank, context: Context) -> CollectiveId {
        let state = &mut self.ranks[rank.index()];
        let entered = state.entered.entry(context).or_default();
        let id = (context, std::mem::replace(entered, *entered + 1));
        if self.run.communicator(context.comm).members.len() == self.run.ranks.len() {
            let epoch = state.epoch;
            state.epoch += 1;
            let open = self.epochs.entry(epoch).or_default();
            open.finished += 1;
            if open.finished == self.recorded_ranks {
                self.epochs.remove(&epoch).into_iter().for_each(|open| self.close_messages(open));
            }
        }
        id
    }

    fn give(&mut self, id: CollectiveId, part: Contribution, host: NodeId, bytes: u64, following: &[Op]) {
        let open = self.collectives.entry(id).or_default();
        open.longest = open.longest.max((bytes, part.site));
        let before = open.gifts.len();
        open.gifts.extend(shares(following).map(|(to, bytes)| (Receivers::Rank(to), host, bytes)));
        if open.gifts.len() == before
            && bytes > 0
            && self.gifts.deal(part, bytes, |to, bytes| open.gifts.push((to, host, bytes))).is_none()
        {
            self.unattributed_bytes = self.unattributed_bytes.saturating_add(bytes);
        }
    }

    fn leave(&mut self, id: CollectiveId, rank: Rank, call: &Call) {
        let open = self.collectives.entry(id).or_default();
        open.finished += 1;
        if open.span.is_some() {
            open.cover(call.leave, call.leave, rank);
        }
        let members = &self.run.communicator(id.0.comm).members;
        let recorded = || members.iter().filter(|member| self.hosts[member.index()].is_some()).count();
        if open.finished == *open.members.get_or_insert_with(recorded) {
            self.collectives.remove(&id).into_iter().for_each(|open| self.close_collective(open));
        }
    }

    fn close_collective(&mut self, mut open: Open) {
        if open.gifts.is_empty() {
            return;
        }
        let (mut loads, pattern) = (Loads::default(), self.gifts.pattern(open.longest.1));
        open.gifts.sort_unstable();
        for alike in open.gifts.chunk_by(|one, other| one.0 == other.0) {
            let receivers = match &alike[0].0 {
                Receivers::Rank(rank) => std::slice::from_ref(rank),
                Receivers::Group(group) => self.gifts.groups[*group as usize],
            };
            let receivers = receivers.iter().filter_map(|rank| self.hosts[rank.index()]);
            self.topology.load_gifts(
                &mut loads,
                pattern,
                alike.iter().map(|&(_, host, bytes)| (host, bytes)),
                receivers,
            );
        }
        loads.iter().for_each(|(&link, &bytes)| loads::add(&mut self.implied, link, bytes));
        self.judge(&open, loads, None);
    }

    fn close_messages(&mut self, open: Open) {
        let mut loads = Loads::default();
        open.messages
            .iter()
            .for_each(|(&(from, to), &bytes)| self.topology.load_route(&mut loads, from, to, bytes));
        loads.iter().for_each(|(&link, &bytes)| loads::add(&mut self.sent, link, bytes));
        self.judge(&open, loads, Some(open.longest.0));
    }

    fn judge(&mut self, open: &Open, loads: Loads, longest_message: Option<u64>) -> Option<()> {
        let (link, bytes) = loads.into_iter().min_by(|one, other| self.topology.by_cost(one, other))?;
        let (start, (end, rank)) = open.span?;
        let longest_message_digits = longest_message.and_then(u64::checked_ilog2);
        let kind =
            Kind { site: open.longest.1, longest_message_digits, link, link_digits: bytes.checked_ilog2()? };
        let totals = self.kinds.entry(kind).or_default();
        (totals.count, totals.bytes) = (totals.count + 1, totals.bytes + u128::from(bytes));
        totals.time += end - start;
        totals.longest_message = totals.longest_message.max(longest_message.unwrap_or(0));
        let pace = (end - start).seconds() / bytes as f64;
        totals.best_seconds_per_byte = Some(totals.best_seconds_per_byte.map_or(pace, |best| best.min(pace)));
        totals.slowest = totals.slowest.max((end - start, start, rank));
        Some(())
    }

    /// Collectives that some member never finished are left out.
    pub fn finish(mut self) -> LinkReport {
        std::mem::take(&mut self.epochs).into_values().for_each(|open| self.close_messages(open));
        let topology = self.topology;
        let seconds = |link, bytes| topology.has_bandwidths.then(|| topology.cost(link, bytes));
        let mut all = self.sent.clone();
        self.implied.iter().for_each(|(&link, &bytes)| loads::add(&mut all, link, bytes));
        let mut links: Vec<_> = all.into_iter().filter(|&(_, bytes)| bytes > 0).collect();
        links.sort_by(|one, other| topology.by_cost(one, other));
        let link_load = |(link, bytes)| {
            let ((from, to), implied_bytes) =
                (topology.ends(link), self.implied.get(&link).copied().unwrap_or(0));
            let bandwidth_bytes_per_s = topology.has_bandwidths.then(|| topology.speed(link));
            LinkLoad { from, to, bytes, implied_bytes, bandwidth_bytes_per_s, bound_s: seconds(link, bytes) }
        };
        let mut kinds = Vec::from_iter(&self.kinds);
        let cost = |(kind, totals): &(&Kind, &Totals)| totals.bytes as f64 / topology.speed(kind.link);
        kinds.sort_by(|one, other| cost(other).total_cmp(&cost(one)));
        let exchange = |(kind, totals): (&Kind, &Totals)| {
            let ((link_from, link_to), (length, start, rank)) = (topology.ends(kind.link), totals.slowest);
            let link_bytes = (totals.bytes / u128::from(totals.count)) as u64;
            let (bound_s, time_s) =
                (seconds(kind.link, link_bytes), totals.time.seconds() / totals.count as f64);
            let from_s = (start - self.origin).seconds();
            Exchange {
                function: self.run.function_at(kind.site).name.clone(),
                site: self.run.site(kind.site).label.clone(),
                longest_message_bytes: kind.longest_message_digits.map(|_| totals.longest_message),
                count: totals.count,
                link_from,
                link_to,
                link_bytes,
                bound_s,
                time_s,
                time_over_bound: bound_s.map(|bound_s| time_s / bound_s),
                best_time_over_bound: bound_s
                    .and(totals.best_seconds_per_byte)
                    .map(|pace| pace * topology.speed(kind.link)),
                slowest: Instance { from_s, to_s: from_s + length.seconds(), rank, waited_for: None },
            }
        };
        LinkReport {
            links: links.into_iter().map(link_load).collect(),
            exchanges: kinds.into_iter().map(exchange).collect(),
            unattributed_bytes: self.unattributed_bytes,
        }
    }
}

impl Sink for Exchanges<'_> {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        for (call, _, arrivals) in resolved.each_call() {
            for arrival in arrivals {
                self.receive(resolved.rank, call, arrival);
            }
            self.operate(resolved.rank, call, resolved.batch.ops_of(call));
        }
        Ok(())
    }
}
