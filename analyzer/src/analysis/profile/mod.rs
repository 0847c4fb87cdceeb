//! Counts the resolved calls: by site, by rank and thread, and their messages.

mod blocks;
mod traffic;

pub use traffic::Traffic;

use std::collections::BTreeMap;

use super::blame::Total;
use super::grid::Grid;
use super::scope::Scope;
use super::{Moment, Resolved, Wait};
use crate::model::{Call, CallKind, Nanos, Op, Rank, Role, Run, SiteId, ThreadId};
use crate::summary::{SiteSummary, WaitKind};

/// Class n holds the durations of n binary digits of nanoseconds, and the last one all beyond.
pub const DURATION_CLASSES: usize = 48;

/// One rank's calls at one site.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Calls {
    pub count: u64,
    pub time: Nanos,
    pub wait: Nanos,
}

impl Calls {
    #[inline]
    pub fn add(&mut self, other: Self) {
        *self = Self {
            count: self.count + other.count,
            time: self.time + other.time,
            wait: self.wait + other.wait,
        };
    }
}

#[derive(Clone, Copy, Default)]
pub struct SiteWaits {
    pub total: Total,
    /// The longest: its length, its call, and the call that ended it.
    pub longest: (Nanos, Moment, Option<Moment>),
}

/// All ranks' calls at one site.
#[derive(Clone)]
pub struct SiteTotals {
    role: Role,
    pub failed_polls: u64,
    pub bytes: u64,
    pub messages: u64,
    pub tiny_messages: u64,
    /// The longest call's length, entry and rank.
    pub longest: Option<(Nanos, Nanos, Rank)>,
    pub durations: [u64; DURATION_CLASSES],
    pub waits: Vec<(WaitKind, SiteWaits)>,
}

#[derive(Clone, Default)]
pub struct RankTotals {
    pub failed_polls: u64,
    /// The threads other than the main one: their calls outside MPI-IO and inside.
    pub threads: BTreeMap<ThreadId, [Calls; 2]>,
}

/// Aligned so that it shares no cache line with what other threads write.
#[repr(align(128))]
pub struct Profile<'a> {
    scope: &'a Scope,
    /// By rank and site, for the selected ranks.
    pub calls: Grid<Calls>,
    pub sites: Vec<SiteTotals>,
    pub ranks: Vec<RankTotals>,
    pub traffic: Traffic,
}

impl<'a> Profile<'a> {
    pub fn new(run: &Run, scope: &'a Scope) -> Self {
        let sites = run.sites.iter().map(|site| SiteTotals {
            role: run.functions[site.function.index()].role,
            failed_polls: 0,
            bytes: 0,
            messages: 0,
            tiny_messages: 0,
            longest: None,
            durations: [0; DURATION_CLASSES],
            waits: Vec::new(),
        });
        Self {
            scope,
            calls: Grid::new(run.ranks.len(), run.sites.len()),
            sites: sites.collect(),
            ranks: vec![RankTotals::default(); run.ranks.len()],
            traffic: Traffic::new(run),
        }
    }

    pub fn add(&mut self, resolved: &Resolved) {
        let (rank, scope) = (resolved.rank, self.scope);
        self.traffic.add(resolved, scope);
        if !scope.selected[rank.index()] {
            return;
        }
        let mut waits = resolved.waits.iter().peekable();
        for (index, call) in (0..).zip(&resolved.batch.calls) {
            let wait = waits
                .next_if(|wait| wait.call == index)
                .map_or(Nanos::ZERO, |wait| self.add_wait(rank, call, wait));
            let (time, counts) = (scope.counted(call.enter, call.leave), scope.counts(call.enter));
            if call.kind == CallKind::Muted || (!counts && time == Nanos::ZERO) {
                continue;
            }
            let count = u64::from(counts && call.kind != CallKind::Polls);
            let mut own = Calls { count, time, wait: wait.min(time) };
            for op in resolved.batch.ops_of(call) {
                if let Op::FailedPolls { site, count, time } = *op {
                    // The polls come first, and so does the waiting.
                    let time = scope.counted(call.enter, call.enter + time).min(own.time);
                    let polls =
                        Calls { count: if counts { count } else { 0 }, time, wait: own.wait.min(time) };
                    (own.time, own.wait) = (own.time - polls.time, own.wait - polls.wait);
                    self.sites[site.index()].failed_polls += polls.count;
                    self.ranks[rank.index()].failed_polls += polls.count;
                    self.add_calls(rank, call.thread, site, polls);
                } else if counts {
                    self.sites[call.site.index()].add_payload(op);
                }
            }
            self.add_calls(rank, call.thread, call.site, own);
            if counts && matches!(call.kind, CallKind::Timed | CallKind::Unfinished) {
                self.sites[call.site.index()].add_duration(rank, call);
            }
        }
    }

    #[inline]
    fn add_calls(&mut self, rank: Rank, thread: ThreadId, site: SiteId, calls: Calls) {
        self.calls.cell(rank, site.0).add(calls);
        if thread != ThreadId(0) {
            let role = self.sites[site.index()].role;
            let count = if role == Role::Tracer { 0 } else { calls.count };
            let totals = self.ranks[rank.index()].threads.entry(thread).or_default();
            totals[usize::from(role == Role::Io)].add(Calls { count, ..calls });
        }
    }

    /// Gives the part of the wait that is counted.
    #[inline]
    fn add_wait(&mut self, rank: Rank, call: &Call, wait: &Wait) -> Nanos {
        let length = self.scope.counted(call.enter, call.enter + wait.length);
        if length == Nanos::ZERO {
            return length;
        }
        let kinds = &mut self.sites[call.site.index()].waits;
        let at = kinds.iter().position(|(kind, _)| *kind == wait.kind).unwrap_or_else(|| {
            kinds.push((wait.kind, SiteWaits::default()));
            kinds.len() - 1
        });
        let waits = &mut kinds[at].1;
        waits.total.add(length);
        if length > waits.longest.0 {
            let time = call.enter.max(self.scope.count_from);
            waits.longest = (length, Moment { time, rank, site: call.site, thread: call.thread }, wait.until);
        }
        length
    }
}

impl SiteTotals {
    #[inline]
    fn add_payload(&mut self, op: &Op) {
        if let Op::Send { bytes, .. } = *op {
            self.messages += 1;
            self.tiny_messages += u64::from(bytes <= SiteSummary::TINY_BYTES);
        }
        self.bytes = self.bytes.saturating_add(op.payload_bytes());
    }

    #[inline]
    fn add_duration(&mut self, rank: Rank, call: &Call) {
        let length = call.leave - call.enter;
        self.durations[binary_digits(length.0 as u64).min(DURATION_CLASSES - 1)] += 1;
        if self.longest.is_none_or(|(longest, ..)| length > longest) {
            self.longest = Some((length, call.enter, rank));
        }
    }
}

#[inline]
fn binary_digits(value: u64) -> usize {
    (u64::BITS - value.leading_zeros()) as usize
}
