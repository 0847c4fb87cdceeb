//! Adds up the traffic that collectives imply. What goes to a whole group stays one entry, so that an
//! allreduce of P ranks costs P entries rather than P².

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::gifts::{Contribution, Gifts, shares};
use crate::model::{Batch, CallKind, Nanos, Op, Rank, Run, SiteId};
use crate::summary::{Flow, Implied, Receivers};

/// Payload that would need more entries is counted as unattributed.
const MOST_FLOWS: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct Sum {
    calls: u64,
    bytes: u64,
}

impl Sum {
    #[inline]
    fn add(&mut self, calls: u64, bytes: u64) {
        *self = Self { calls: self.calls + calls, bytes: self.bytes.saturating_add(bytes) };
    }
}

pub struct Tally<'a> {
    gifts: Gifts<'a>,
    /// Payloads that are yet to be dealt out, and the one added to last.
    pending: FxHashMap<Contribution, Sum>,
    latest: Option<(Contribution, Sum)>,
    flows: FxHashMap<(Rank, Receivers), Sum>,
    unattributed: Sum,
    /// The roots' calls, with the bytes for one receiver.
    from_root: FxHashMap<SiteId, Sum>,
}

impl<'a> Tally<'a> {
    pub fn new(run: &'a Run) -> Self {
        let (pending, latest, flows, unattributed, from_root) = Default::default();
        Self { gifts: Gifts::new(run), pending, latest, flows, unattributed, from_root }
    }

    /// Takes the calls whose entry `counts`.
    pub fn add_batch(&mut self, rank: Rank, batch: &Batch, counts: impl Fn(Nanos) -> bool) {
        for call in &batch.calls {
            let ops = batch.ops_of(call);
            for (at, op) in ops.iter().enumerate() {
                if let Op::Collective { context, root, bytes, .. } = *op
                    && call.kind != CallKind::Muted
                    && counts(call.enter)
                {
                    let part = Contribution { rank, site: call.site, comm: context.comm, root };
                    self.add(part, bytes, shares(&ops[at + 1..]));
                }
            }
        }
    }

    #[inline]
    pub fn add(&mut self, part: Contribution, bytes: u64, shares: impl Iterator<Item = (Rank, u64)>) {
        let listed = shares.map(|(to, bytes)| self.flow(part.rank, Receivers::Rank(to), 1, bytes)).count();
        match &mut self.latest {
            _ if listed > 0 || bytes == 0 => {}
            Some((latest, sum)) if *latest == part => sum.add(1, bytes),
            _ => {
                self.set_latest_aside();
                self.latest = Some((part, Sum { calls: 1, bytes }));
            }
        }
    }

    fn set_latest_aside(&mut self) {
        if let Some((part, sum)) = self.latest.take() {
            self.pending.entry(part).or_default().add(sum.calls, sum.bytes);
        }
        // Programs that make a communicator for each step would fill the memory.
        if self.pending.len() >= MOST_FLOWS {
            self.deal_out();
        }
    }

    fn deal_out(&mut self) {
        let mut pending = Vec::from_iter(self.pending.drain());
        // Numbers the groups the same way in every analysis.
        pending.sort_unstable_by_key(|(part, _)| (part.comm, part.rank, part.site, part.root));
        let mut gifts = Vec::new();
        for (part, sum) in pending {
            if self.gifts.deal(part, sum.bytes, |to, bytes| gifts.push((to, bytes))).is_none() {
                self.unattributed.add(sum.calls, sum.bytes);
            }
            if let (Some(_), &[(Receivers::Group(_), bytes)]) = (part.root, &gifts[..]) {
                self.from_root.entry(part.site).or_default().add(sum.calls, bytes);
            }
            gifts.drain(..).for_each(|(to, bytes)| self.flow(part.rank, to, sum.calls, bytes));
        }
    }

    fn flow(&mut self, from: Rank, to: Receivers, calls: u64, bytes: u64) {
        if to == Receivers::Rank(from) {
            return;
        }
        let has_room = self.flows.len() < MOST_FLOWS || self.flows.contains_key(&(from, to));
        if has_room { self.flows.entry((from, to)).or_default() } else { &mut self.unattributed }
            .add(calls, bytes);
    }

    /// For each site at which a root broadcasts or scatters, the mean bytes that one receiver gets.
    pub fn bytes_from_roots(&mut self) -> FxHashMap<SiteId, u64> {
        self.set_latest_aside();
        self.deal_out();
        self.from_root.iter().map(|(&site, sum)| (site, sum.bytes / sum.calls)).collect()
    }

    /// Keeps what a selected rank gives or gets, as the pairs of messages do.
    pub fn finish(mut self, is_selected: impl Fn(Rank) -> bool) -> Implied {
        self.set_latest_aside();
        self.deal_out();
        let mut groups: Vec<Vec<Rank>> = self.gifts.groups.iter().map(|group| group.to_vec()).collect();
        let mut narrowed: FxHashMap<u32, u32> = FxHashMap::default();
        let mut all = Vec::from_iter(self.flows);
        all.sort_unstable_by_key(|&(key, _)| key);
        let mut flows = Vec::new();
        for ((from, to), Sum { calls, bytes }) in all {
            let to = match to {
                _ if is_selected(from) => to,
                Receivers::Rank(rank) if is_selected(rank) => to,
                Receivers::Rank(_) => continue,
                Receivers::Group(whole) => Receivers::Group(*narrowed.entry(whole).or_insert_with(|| {
                    groups.push(
                        groups[whole as usize].iter().copied().filter(|&rank| is_selected(rank)).collect(),
                    );
                    groups.len() as u32 - 1
                })),
            };
            flows.push(Flow { from, to, calls, bytes });
        }
        let sets: Vec<BTreeSet<Rank>> = groups.iter().map(|group| group.iter().copied().collect()).collect();
        let receivers = |flow: &Flow| match flow.to {
            Receivers::Rank(_) => 1,
            Receivers::Group(group) => {
                sets[group as usize].len() as u64 - u64::from(sets[group as usize].contains(&flow.from))
            }
        };
        flows.retain(|flow| receivers(flow) > 0);
        let bytes =
            flows.iter().map(|flow| flow.bytes.saturating_mul(receivers(flow))).fold(0, u64::saturating_add);
        Implied { bytes, unattributed_bytes: self.unattributed.bytes, flows, groups }
    }
}
