//! Whether an index refers only to what exists.
//!
//! Checksums catch damage, but a trace can arrive with an index that was made up. Its numbers cannot be
//! told from true ones; these checks keep it from leading a query out of bounds.

use super::codec::BLOCK_CALLS;
use super::timeline::{Block, LaneBlocks};
use super::{IndexedCall, LaneKind, Operation, Span, Timing};
use crate::analysis::PathSegment;
use crate::model::{CommId, Nanos, Rank, Run, SiteId};
use crate::read::soundness::{self, LATEST};
use crate::summary::{Instance, Receivers, Spread, Summary};

/// How many of each the run has. Sites include those of spans.
#[derive(Clone, Copy)]
pub struct Bounds {
    ranks: usize,
    sites: usize,
    communicators: usize,
}

/// Repaired clocks can move a call past the limit of the recorded times.
#[inline(always)]
pub fn is_time(time: Nanos) -> bool {
    time.0.unsigned_abs() <= 2 * LATEST.0 as u64
}

fn is_span(span: Span) -> bool {
    is_time(span.start) && is_time(span.end)
}

impl Bounds {
    pub fn of(run: &Run) -> Self {
        let sites = run.sites.len() + run.span_names.len();
        Self { ranks: run.ranks.len(), sites, communicators: run.communicators.len() }
    }

    fn has_rank(&self, rank: Rank) -> bool {
        rank.index() < self.ranks
    }

    #[inline(always)]
    pub fn hold_timing(&self, call: &Timing) -> bool {
        call.site.index() < self.sites && is_time(call.enter) && is_time(call.leave) && is_time(call.wait)
    }

    pub fn hold_call(&self, call: &IndexedCall) -> bool {
        let fits = |comm: Option<CommId>, rank: Option<Rank>| {
            comm.is_none_or(|comm| comm.index() < self.communicators)
                && rank.is_none_or(|rank| self.has_rank(rank))
        };
        let is_sound = |operation: &Operation| match *operation {
            Operation::Send { comm, to: rank, .. } | Operation::Probe { comm, from: rank, .. } => {
                fits(Some(comm), Some(rank))
            }
            Operation::Post { comm, from: rank, .. } | Operation::Collective { comm, root: rank, .. } => {
                fits(Some(comm), rank)
            }
            Operation::Receive { send, .. } => self.has_rank(send.rank) && is_time(send.time),
            Operation::Unmatched { from: rank, .. }
            | Operation::Share { to: rank, .. }
            | Operation::Access { target: rank, .. } => self.has_rank(rank),
            Operation::File { .. } | Operation::FailedPolls { .. } | Operation::Copy { .. } => true,
        };
        let awaited = call.awaited.and_then(|awaited| awaited.entry);
        awaited.is_none_or(|entry| self.has_rank(entry.rank) && is_time(entry.time))
            && call.operations.iter().all(is_sound)
    }

    pub fn hold_step(&self, step: &PathSegment) -> bool {
        self.has_rank(step.rank) && is_span(Span::new(step.from, step.to))
    }

    /// Each rank's lanes follow the last one's, its main thread first.
    pub fn hold_lanes(&self, lanes: &[LaneBlocks]) -> bool {
        let is_block = |Block { digest, .. }: &Block| {
            digest.calls <= BLOCK_CALLS
                && is_span(digest.span)
                && is_time(digest.lookback)
                && digest.sites.iter().all(|total| total.site.index() < self.sites)
        };
        let firsts = lanes.chunk_by(|one, next| one.lane.rank == next.lane.rank).map(|own| &own[0].lane);
        firsts
            .map(|lane| (lane.rank.index(), lane.kind))
            .eq((0..self.ranks).map(|rank| (rank, LaneKind::MAIN)))
            && lanes.iter().all(|stored| {
                stored.lane.recorded.iter().copied().all(is_span) && stored.blocks.iter().all(is_block)
            })
    }
}

pub fn summary_fits(summary: &Summary, run: &Run) -> bool {
    let Summary { window, network, .. } = summary;
    let is_moment = |seconds: f64| is_time(Nanos::from_seconds(seconds));
    let is_group = |to: &Receivers| !matches!(*to, Receivers::Group(group) if group as usize >= network.implied.groups.len());
    let mut endpoints = summary.transports.iter().flat_map(|pair| &pair.endpoints);
    soundness::check(run).is_ok()
        && summary.run.rank_count as usize == run.ranks.len()
        && summary.ranks.iter().map(|row| row.rank).eq(run.rank_ids())
        && is_time(window.origin_ns)
        && [window.from_s, window.to_s, window.whole_s].into_iter().all(is_moment)
        && ranks_in(summary).all(|rank| rank.index() < run.ranks.len())
        && sites_in(summary).all(|site| site.index() < run.sites.len())
        && network.implied.flows.iter().all(|flow| is_group(&flow.to))
        && endpoints.all(|endpoint| (endpoint.route as usize) < network.routes.len())
}

fn ranks_in(summary: &Summary) -> impl Iterator<Item = Rank> {
    let Summary { sites, stretches, inside, trust, .. } = summary;
    let instances = (sites.iter().filter_map(|row| row.longest.as_ref()))
        .chain(stretches.iter().filter_map(|row| row.longest.as_ref()))
        .chain(summary.findings.iter().filter_map(|row| row.worst.as_ref()))
        .chain(summary.wait_sites.iter().map(|row| &row.worst))
        .chain(summary.causes.iter().map(|row| &row.worst))
        .chain(inside.spans.iter().map(|row| &row.longest))
        .chain(inside.threading.iter().flat_map(|threading| &threading.regions).map(|row| &row.worst));
    let spreads = (sites.iter().map(|row| &row.spread))
        .chain(stretches.iter().map(|row| &row.spread))
        .chain(summary.functions.iter().map(|row| &row.spread));
    let tops =
        sites.iter().flat_map(|row| &row.top_ranks).chain(stretches.iter().flat_map(|row| &row.top_ranks));
    let hang = summary.hang.iter().flat_map(|hang| {
        let blocked = hang.blocked.iter().flat_map(|row| row.waits_for.iter().chain([&row.rank]));
        blocked.chain(&hang.cycle).chain(&hang.holding_up)
    });
    let implied = &summary.network.implied;
    let flows = implied.flows.iter().flat_map(|flow| match flow.to {
        Receivers::Rank(to) => [flow.from, to],
        Receivers::Group(_) => [flow.from; 2],
    });
    let listed = [&trust.missing_ranks, &trust.cut_short_ranks, &trust.ended_ranks, &trust.running_ranks];
    (instances.flat_map(|instance: &Instance| [instance.rank, instance.waited_for.unwrap_or_default()]))
        .chain(spreads.flat_map(|spread: &Spread| [spread.min_rank, spread.max_rank]))
        .chain(tops.map(|row| row.rank))
        .chain(hang.chain(listed.into_iter().chain(&implied.groups).flatten()).copied())
        .chain(flows)
        .chain(summary.messages.pairs.iter().flat_map(|pair| [pair.from, pair.to]))
        .chain(summary.transports.iter().flat_map(|pair| [pair.from, pair.to]))
        .chain(summary.waits.iter().map(|row| row.rank))
        .chain(summary.causes.iter().map(|row| row.rank))
        .chain(summary.critical_path.iter().map(|row| row.rank))
        .chain(summary.critical_stretches.iter().map(|row| row.top_rank))
}

fn sites_in(summary: &Summary) -> impl Iterator<Item = SiteId> {
    (summary.sites.iter().map(|row| Some(row.site_id)))
        .chain(summary.stretches.iter().map(|row| row.site_id))
        .chain(summary.wait_sites.iter().flat_map(|row| [Some(row.site_id), row.worst_partner_site]))
        .chain(summary.causes.iter().flat_map(|row| [row.site_id, row.worst_wait_site]))
        .chain(summary.critical_stretches.iter().map(|row| row.site_id))
        .chain(summary.inside.stretch_hotspots.iter().map(|row| row.site_id))
        .chain(summary.hang.iter().flat_map(|hang| &hang.blocked).map(|row| Some(row.site_id)))
        .flatten()
}
