//! The tables of functions, sites and stretches.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Totals;
use crate::analysis::blame::{Activity, Place};
use crate::analysis::profile::{Calls, DURATION_CLASSES};
use crate::model::{FunctionId, Nanos, Rank, SiteId};
use crate::summary::{DurationClass, FunctionSummary, PathStretch, RankTime, SiteSummary, Spread, Stretch};

/// One row's totals on each rank that has any, most time first.
struct OverRanks(Vec<(Rank, Calls)>);

impl OverRanks {
    /// Adds up the cells of each row by rank.
    fn gather<Row: Ord>(
        cells: impl Iterator<Item = (Row, Rank, Calls)>,
    ) -> impl Iterator<Item = (Row, Self)> {
        let mut rows = BTreeMap::<Row, Vec<(Rank, Calls)>>::new();
        cells.for_each(|(row, rank, calls)| rows.entry(row).or_default().push((rank, calls)));
        rows.into_iter().map(|(row, mut ranks)| {
            ranks.sort_unstable_by_key(|&(rank, _)| rank);
            ranks.dedup_by(|later, first| (later.0 == first.0).then(|| first.1.add(later.1)).is_some());
            ranks.sort_by_key(|(_, calls)| Reverse(calls.time));
            (row, Self(ranks))
        })
    }

    fn total(&self) -> Calls {
        let mut total = Calls::default();
        self.0.iter().for_each(|&(_, calls)| total.add(calls));
        total
    }

    fn spread(&self, recorded: &[Rank]) -> Spread {
        Spread::of(&self.0.iter().map(|&(rank, calls)| (rank, calls.time)).collect::<Vec<_>>(), recorded)
    }

    fn top(&self) -> Vec<RankTime> {
        let row = |&(rank, Calls { count, time, wait }): &(Rank, Calls)| RankTime {
            rank,
            count,
            time_s: time.seconds(),
            wait_s: wait.seconds(),
        };
        self.0.iter().take(RankTime::MOST).map(row).collect()
    }
}

fn histogram(counts: &[u64; DURATION_CLASSES]) -> Vec<DurationClass> {
    let first = counts.iter().position(|&calls| calls > 0).unwrap_or(counts.len());
    let end = counts.iter().rposition(|&calls| calls > 0).map_or(0, |last| last + 1);
    let class = |digits: usize| DurationClass {
        from_s: Nanos(1 << digits >> 1).seconds(),
        to_s: Nanos(1 << digits).seconds(),
        calls: counts[digits],
    };
    (first..end).map(class).collect()
}

impl Totals<'_> {
    fn program_calls(&self) -> impl Iterator<Item = (SiteId, Rank, Calls)> {
        let cells = self.profile.calls.cells().filter(|&(_, site, _)| !self.is_tracers(site));
        cells.map(|(rank, site, &calls)| (SiteId(site), rank, calls))
    }

    /// The time on the critical path, by place, of the calls or of the stretches before them.
    fn critical_by_place(&self, critical: &[PathStretch], inside_call: bool) -> Vec<f64> {
        let mut times = vec![0.0; Place::count(self.run)];
        for row in critical.iter().filter(|row| row.inside_call == inside_call) {
            times[Place::of(row.site_id).0 as usize] += row.time_s;
        }
        times
    }

    pub(super) fn functions(&self) -> Vec<FunctionSummary> {
        let recorded: Vec<Rank> = self.recorded().collect();
        let mut extras = vec![(0u64, [0; DURATION_CLASSES]); self.run.functions.len()];
        for (site, totals) in self.run.sites.iter().zip(&self.profile.sites) {
            let (bytes, durations) = &mut extras[site.function.index()];
            *bytes = bytes.saturating_add(totals.bytes);
            durations.iter_mut().zip(totals.durations).for_each(|(sum, calls)| *sum += calls);
        }
        let cells =
            self.program_calls().map(|(site, rank, calls)| (self.run.site(site).function, rank, calls));
        let rows = OverRanks::gather(cells).map(|(id, ranks): (FunctionId, _)| {
            let (function, total, (bytes, durations)) =
                (&self.run.functions[id.index()], ranks.total(), &extras[id.index()]);
            FunctionSummary {
                name: function.name.clone(),
                role: function.role,
                calls: total.count,
                time_s: total.time.seconds(),
                wait_s: total.wait.seconds(),
                payload_bytes: *bytes,
                spread: ranks.spread(&recorded),
                durations: histogram(durations),
            }
        });
        longest_first(rows, |row| row.time_s)
    }

    pub(super) fn sites(&self, critical: &[PathStretch]) -> Vec<SiteSummary> {
        let (recorded, critical): (Vec<Rank>, _) =
            (self.recorded().collect(), self.critical_by_place(critical, true));
        let rows = OverRanks::gather(self.program_calls()).map(|(id, ranks)| {
            let (site, function) = (self.run.site(id), self.run.function_at(id));
            let (totals, calls) = (&self.profile.sites[id.index()], ranks.total());
            SiteSummary {
                site_id: id,
                site: site.label.clone(),
                function: function.name.clone(),
                role: function.role,
                caller: site.caller.clone(),
                calls: calls.count,
                failed_polls: totals.failed_polls,
                time_s: calls.time.seconds(),
                wait_s: calls.wait.seconds(),
                payload_bytes: totals.bytes,
                messages: totals.messages,
                tiny_messages: totals.tiny_messages,
                critical_s: critical[Place::of(Some(id)).0 as usize],
                spread: ranks.spread(&recorded),
                durations: histogram(&totals.durations),
                longest: totals
                    .longest
                    .map(|(length, from, rank)| self.scope.instance(from, from + length, rank, None)),
                top_ranks: ranks.top(),
            }
        });
        longest_first(rows, |row| row.time_s)
    }

    pub(super) fn stretches(&self, critical: &[PathStretch]) -> Vec<Stretch> {
        let (recorded, critical): (Vec<Rank>, _) =
            (self.recorded().collect(), self.critical_by_place(critical, false));
        let mut caused = vec![(0.0, 0.0); Activity::count(self.run)];
        for (_, activity, cost) in self.costs.causes.cells() {
            let (direct, passed_on) = &mut caused[activity as usize];
            (*direct, *passed_on) = (*direct + cost.direct / 1e9, *passed_on + cost.passed_on / 1e9);
        }
        let cells = self.ledger.stretches.cells();
        let cells = cells.map(|(rank, place, total)| {
            (place, rank, Calls { count: total.count, time: total.time, wait: Nanos::ZERO })
        });
        let rows = OverRanks::gather(cells).map(|(place, ranks)| {
            let (length, from, rank) = self.ledger.longest[place as usize];
            let (critical_s, place) = (critical[place as usize], Place(place));
            let (direct_s, passed_on_s) = caused[Activity::before(place).0 as usize];
            let ((site, function), total, spread) =
                (self.name(place), ranks.total(), ranks.spread(&recorded));
            Stretch {
                site_id: place.site(),
                site,
                function,
                caller: place.site().and_then(|site| self.run.site(site).caller.clone()),
                count: total.count,
                time_s: total.time.seconds(),
                spread,
                critical_s,
                critical_imbalance_s: (critical_s - spread.mean_s).max(0.0),
                caused_wait_s: direct_s + passed_on_s,
                passed_on_s,
                longest: Some(self.scope.instance(from, from + length, rank, None)),
                top_ranks: ranks.top(),
            }
        });
        longest_first(rows, |row| row.time_s)
    }

    /// A place's label and function.
    pub(super) fn name(&self, place: Place) -> (String, Option<String>) {
        match place.site() {
            Some(site) => (self.run.site(site).label.clone(), Some(self.run.function_at(site).name.clone())),
            None if place == Place::PAUSE => ("paused".into(), None),
            None => (Stretch::LAST.into(), None),
        }
    }
}

/// Rows of equal time keep their order.
pub(super) fn longest_first<Row>(rows: impl Iterator<Item = Row>, time: impl Fn(&Row) -> f64) -> Vec<Row> {
    let mut rows: Vec<Row> = rows.collect();
    rows.sort_by(|a, b| time(b).total_cmp(&time(a)));
    rows
}
