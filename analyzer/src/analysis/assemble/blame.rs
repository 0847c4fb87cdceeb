//! The tables of waits, causes and the critical path.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Totals;
use super::profile::longest_first;
use crate::analysis::blame::{Activity, Cost};
use crate::model::{Nanos, Rank, SiteId};
use crate::summary::{Cause, PathRank, PathStretch, RankWait, SiteWait, WaitKind, Waiting};

/// Costs are shares, so rounding leaves crumbs; less than this many nanoseconds is no cause.
const LEAST_COST: f64 = 0.5;

impl Totals<'_> {
    pub(super) fn waits(&self) -> Vec<RankWait> {
        let rows = self.recorded().flat_map(|rank| {
            let totals = WaitKind::ALL.into_iter().zip(self.ledger.accounts[rank.index()].waits);
            totals.map(move |(kind, total)| RankWait {
                kind,
                rank,
                time_s: total.time.seconds(),
                count: total.count,
            })
        });
        rows.filter(|row| row.count > 0).collect()
    }

    pub(super) fn wait_sites(&self) -> Vec<SiteWait> {
        let rows = (0..).map(SiteId).zip(&self.profile.sites).flat_map(|(site_id, totals)| {
            totals.waits.iter().map(move |&(kind, waits)| {
                let (length, call, until) = waits.longest;
                SiteWait {
                    kind,
                    site_id,
                    site: self.run.site(site_id).label.clone(),
                    function: self.run.function_at(site_id).name.clone(),
                    time_s: waits.total.time.seconds(),
                    count: waits.total.count,
                    worst: self.scope.instance(
                        call.time,
                        call.time + length,
                        call.rank,
                        until.map(|until| until.rank),
                    ),
                    worst_partner_site: until.map(|until| until.site),
                }
            })
        });
        longest_first(rows, |row| row.time_s)
    }

    pub(super) fn causes(&self) -> Vec<Cause> {
        let whole = |cost: &Cost| cost.direct + cost.passed_on;
        let mut costs: Vec<_> =
            self.costs.causes.cells().filter(|(_, _, cost)| whole(cost) >= LEAST_COST).collect();
        costs.sort_unstable_by(|a, b| whole(b.2).total_cmp(&whole(a.2)).then((a.0, a.1).cmp(&(b.0, b.1))));
        let rows = costs.into_iter().take(Cause::MOST).map(|(rank, activity, cost)| {
            let (activity, (from, to, waiter, wait_place)) = (Activity(activity), cost.worst);
            let (site, function) = self.name(activity.place());
            Cause {
                rank,
                site,
                time_s: whole(cost) / 1e9,
                direct_s: cost.direct / 1e9,
                passed_on_s: cost.passed_on / 1e9,
                site_id: activity.place().site(),
                function,
                inside_call: activity.is_inside(),
                worst: self.scope.instance(from, to, waiter, Some(rank)),
                worst_wait_site: wait_place.site(),
            }
        });
        rows.collect()
    }

    pub(super) fn waiting(&self, total_s: f64) -> Waiting {
        let sum = |part: fn(&Cost) -> f64| {
            self.costs.causes.cells().fold(0.0, |sum, (_, _, cost)| sum + part(cost)) / 1e9
        };
        let (direct_s, passed_on_s) = (sum(|cost| cost.direct), sum(|cost| cost.passed_on));
        Waiting { total_s, direct_s, passed_on_s, unexplained_s: self.costs.unexplained / 1e9 }
    }

    pub(super) fn critical_path(&self) -> Vec<PathRank> {
        let mut ranks = BTreeMap::<Rank, [Nanos; 2]>::new();
        for (rank, activity, &time) in self.path.times.cells() {
            ranks.entry(rank).or_default()[usize::from(Activity(activity).is_inside())] += time;
        }
        let row = |(rank, [compute, inside]): (Rank, [Nanos; 2])| PathRank {
            rank,
            time_s: (compute + inside).seconds(),
            compute_s: compute.seconds(),
        };
        ranks.into_iter().map(row).collect()
    }

    pub(super) fn critical_stretches(&self) -> Vec<PathStretch> {
        let mut activities = BTreeMap::<Activity, Vec<(Nanos, Reverse<Rank>)>>::new();
        for (rank, activity, &time) in self.path.times.cells() {
            activities.entry(Activity(activity)).or_default().push((time, Reverse(rank)));
        }
        let rows = activities.into_iter().map(|(activity, ranks)| {
            let (top, Reverse(top_rank)) = ranks.iter().copied().max().unwrap_or_default();
            let (site, function) = self.name(activity.place());
            PathStretch {
                site_id: activity.place().site(),
                site,
                function,
                inside_call: activity.is_inside(),
                time_s: ranks.iter().map(|&(time, _)| time).sum::<Nanos>().seconds(),
                ranks: ranks.len() as u32,
                top_rank,
                top_rank_s: top.seconds(),
            }
        });
        longest_first(rows, |row| row.time_s)
    }
}
