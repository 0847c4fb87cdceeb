//! Turns the passes' totals into a [`Summary`].

mod blame;
mod cpu;
mod profile;
mod trust;

use rayon::prelude::*;

use super::blame::{Costs, Ledger, Path};
use super::matching::Matched;
use super::profile::Profile;
use super::scope::Scope;
use crate::Result;
use crate::model::{Fate, Rank, Role, Run, SiteId, Trace};
use crate::summary::{Efficiency, Messages, Parts, RankSummary, RunFacts, Summary, ThreadSummary};

pub struct Totals<'a> {
    pub run: &'a Run,
    pub scope: &'a Scope,
    pub matched: Matched,
    pub profile: Profile<'a>,
    pub ledger: Ledger,
    pub costs: Costs,
    pub path: Path,
}

impl Totals<'_> {
    pub fn summary(&self, trace: &dyn Trace, messages: Messages, ideal_s: f64) -> Result<Summary> {
        let (run, elapsed_s) = (self.run, self.scope.elapsed().seconds());
        let ranks = self.ranks(trace)?;
        let parts: Vec<Parts> = ranks.iter().filter_map(RankSummary::parts).collect();
        let sum = |part: fn(&Parts) -> f64| parts.iter().map(part).fold(0.0, |sum, time| sum + time);
        let mean = |part| sum(part) / parts.len().max(1) as f64;
        let max_compute_s = parts.iter().map(|parts| parts.compute_s).fold(0.0, f64::max);
        let (matched, critical_stretches) = (&self.matched, self.critical_stretches());
        Ok(Summary {
            complete: run.ranks.iter().all(|rank| rank.fate == Fate::Finalized),
            elapsed_s,
            run: RunFacts {
                command: run.command.clone(),
                date: run.date,
                mpi_library: run.mpi_library.clone(),
                rank_count: run.ranks.len() as u32,
                hosts: run.hosts.clone(),
                calls: ranks.iter().map(|rank| rank.calls).sum(),
            },
            window: self.scope.window,
            trust: self.trust(&ranks),
            parts: Parts {
                compute_s: mean(|parts| parts.compute_s),
                communication_s: mean(|parts| parts.communication_s),
                synchronization_s: mean(|parts| parts.synchronization_s),
                io_s: mean(|parts| parts.io_s),
                paused_s: mean(|parts| parts.paused_s),
                unrecorded_s: mean(|parts| parts.unrecorded_s),
            },
            functions: self.functions(),
            sites: self.sites(&critical_stretches),
            stretches: self.stretches(&critical_stretches),
            messages,
            waits: self.waits(),
            wait_sites: self.wait_sites(),
            causes: self.causes(),
            waiting: self.waiting(sum(|parts| parts.synchronization_s)),
            critical_path: self.critical_path(),
            critical_stretches,
            efficiency: Efficiency::new(
                sum(|parts| parts.compute_s),
                parts.len(),
                max_compute_s,
                ideal_s,
                elapsed_s,
            ),
            hang: matched.hang.clone(),
            ranks,
            ..Summary::default()
        })
    }

    /// The selected ranks that left a record.
    fn recorded(&self) -> impl Iterator<Item = Rank> {
        let recorded = |rank: &Rank| self.run.ranks[rank.index()].fate != Fate::Missing;
        self.run.rank_ids().filter(|rank| self.scope.selected[rank.index()]).filter(recorded)
    }

    fn is_tracers(&self, site: u32) -> bool {
        self.run.function_at(SiteId(site)).role == Role::Tracer
    }

    fn ranks(&self, trace: &dyn Trace) -> Result<Vec<RankSummary>> {
        let ranks = (0..self.run.ranks.len() as u32).into_par_iter().map(|rank| self.rank(trace, Rank(rank)));
        let mut ranks: Vec<RankSummary> = ranks.collect::<Result<_>>()?;
        for (rank, _, calls) in self.profile.calls.cells().filter(|&(_, site, _)| !self.is_tracers(site)) {
            ranks[rank.index()].calls += calls.count;
        }
        for (rank, _, cost) in self.costs.causes.cells() {
            ranks[rank.index()].caused_wait_s += (cost.direct + cost.passed_on) / 1e9;
        }
        // Of several threads' calls, the main thread's names the rank's end.
        for call in self.matched.hang.iter().flat_map(|hang| &hang.blocked).rev() {
            let row = &mut ranks[call.rank.index()];
            (row.ended_in, row.ended_at) = (Some(call.function.clone()), Some(call.site.clone()));
        }
        ranks.retain(|row| self.scope.selected[row.rank.index()]);
        Ok(ranks)
    }

    fn rank(&self, trace: &dyn Trace, rank: Rank) -> Result<RankSummary> {
        let info = &self.run.ranks[rank.index()];
        let host = info.host.map(|host| self.run.hosts[host.index()].name.clone());
        let known = RankSummary { rank, host, fate: info.fate.clone(), ..RankSummary::default() };
        if info.fate == Fate::Missing || !self.scope.selected[rank.index()] {
            return Ok(known);
        }
        let parts = self.ledger.accounts[rank.index()].parts(self.scope.elapsed());
        let threads =
            self.profile.ranks[rank.index()].threads.iter().map(|(&thread, [mpi, io])| ThreadSummary {
                thread,
                calls: mpi.count + io.count,
                communication_s: (mpi.time - mpi.wait).seconds(),
                synchronization_s: mpi.wait.seconds(),
                io_s: io.time.seconds(),
            });
        let mut row = RankSummary {
            compute_s: Some(parts.compute_s),
            communication_s: Some(parts.communication_s),
            synchronization_s: Some(parts.synchronization_s),
            io_s: Some(parts.io_s),
            paused_s: Some(parts.paused_s),
            unrecorded_s: Some(parts.unrecorded_s),
            affinity: info.affinity.clone(),
            threads: threads.collect(),
            ..known
        };
        cpu::fill_in(&mut row, &trace.usage(rank)?, &parts, self.scope);
        Ok(row)
    }
}
