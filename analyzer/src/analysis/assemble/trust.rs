//! How far the numbers can be trusted, and what could not be determined.

use super::Totals;
use crate::model::{Fate, Nanos, Rank};
use crate::summary::{ClockRepair, RankSummary, Trust};

impl Totals<'_> {
    pub(super) fn trust(&self, ranks: &[RankSummary]) -> Trust {
        let with_fate = |is: fn(&Fate) -> bool| -> Vec<Rank> {
            self.run.rank_ids().filter(|rank| is(&self.run.ranks[rank.index()].fate)).collect()
        };
        let (overhead_s, elapsed_s) = (self.overhead_s(ranks), self.scope.elapsed().seconds());
        let errors: Option<Vec<Nanos>> = self.run.hosts.iter().skip(1).map(|host| host.clock_error).collect();
        let clock_error_s = errors.map(|errors| errors.into_iter().max().unwrap_or_default().seconds());
        let mut trust = Trust {
            overhead_s,
            overhead_fraction: overhead_s.filter(|_| elapsed_s > 0.0).map(|cost| (cost / elapsed_s).min(1.0)),
            unmatched_sends: self.matched.unmatched_sends,
            unmatched_receives: self.matched.unmatched_receives,
            unmatched_collectives: self.matched.unmatched_collectives,
            clock_repair: ClockRepair { clock_error_s, ..self.matched.repair },
            missing_ranks: with_fate(|fate| *fate == Fate::Missing),
            cut_short_ranks: with_fate(|fate| matches!(fate, Fate::CutShort(_))),
            ended_ranks: with_fate(|fate| *fate == Fate::Ended),
            running_ranks: with_fate(|fate| *fate == Fate::Running),
            caveats: self.run.caveats.clone(),
        };
        trust.caveats.extend(self.caveats(&trust, ranks));
        trust
    }

    fn overhead_s(&self, ranks: &[RankSummary]) -> Option<f64> {
        let mut flushing = vec![Nanos::ZERO; self.run.ranks.len()];
        for (rank, _, calls) in self.profile.calls.cells().filter(|&(_, site, _)| self.is_tracers(site)) {
            flushing[rank.index()] += calls.time;
        }
        let costs = ranks.iter().filter_map(|row| {
            let (info, polls) =
                (&self.run.ranks[row.rank.index()], self.profile.ranks[row.rank.index()].failed_polls);
            let per_call = info.call_cost_ns?;
            let nanos = row.calls.saturating_sub(polls) as f64 * per_call
                + polls as f64 * info.poll_cost_ns.unwrap_or(per_call);
            Some(nanos / 1e9 + flushing[row.rank.index()].seconds())
        });
        costs.reduce(f64::max)
    }

    fn caveats(&self, trust: &Trust, ranks: &[RankSummary]) -> Vec<String> {
        let threaded = ranks.iter().any(|rank| !rank.threads.is_empty());
        let caveats = [
            (
                !trust.missing_ranks.is_empty()
                    || !trust.cut_short_ranks.is_empty()
                    || trust.unmatched_receives > 0,
                "Waiting for calls that were not recorded cannot be told from transfer, and counts as communication.",
            ),
            (
                threaded,
                "Several threads call MPI. A rank's parts are its main thread's, and waiting between the threads of \
                 one rank counts as compute.",
            ),
            (
                self.profile.traffic.beyond_pairs > 0,
                "So many pairs of ranks exchange messages that only those that began first are counted by pair.",
            ),
        ];
        caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.into()).collect()
    }
}
