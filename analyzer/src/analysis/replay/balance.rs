//! Gives each rank the mean compute time of each *phase*, the time between two collectives of all ranks.
//!
//! A phase's mean is needed at its start, and it can be as long as the run. So the ranks' calls are read
//! a second time, one phase ahead of the replay. Chosen stretches that all ranks run equally often in a
//! phase are evened out run by run, which also removes an imbalance that moves between collectives.

use std::collections::VecDeque;
use std::rc::Rc;

use super::has_site;
use crate::Result;
use crate::analysis::matching::batch_calls;
use crate::analysis::pauses::Pauses;
use crate::analysis::scope::{Scope, end_of};
use crate::model::{Batch, Call, CallStream, Fate, Nanos, Op, Rank, Run, SiteId, ThreadId, Trace};

/// More runs of a stretch than this in one phase are scaled as a whole.
const MOST_RUNS: usize = 1 << 20;

/// The stretches whose work a scenario spreads; None for all.
pub struct Rule {
    pub scenario: usize,
    pub sites: Option<Vec<bool>>,
}

/// What one rule does to one rank in one phase.
#[derive(Clone, Default)]
struct Share {
    factor: f64,
    /// For a rank with no work to scale: its share, done at the phase's end.
    added: f64,
    /// The length that each run of the stretches gets instead, and how many are done.
    runs: Option<(Rc<[f64]>, usize)>,
}

/// The work under one rule in the phase being read.
#[derive(Clone, Default)]
struct Work {
    /// For each rank that takes part, its time and in how many runs.
    ranks: Vec<(f64, usize)>,
    /// For each run, its time on all ranks.
    runs: Vec<f64>,
}

struct Reader<'a> {
    stream: Box<dyn CallStream + 'a>,
    batch: Batch,
    next: usize,
    pauses: Pauses,
    now: Nanos,
    end: Nanos,
    finished: bool,
}

pub struct Balancer<'a> {
    run: &'a Run,
    rules: Vec<Rule>,
    readers: Vec<Reader<'a>>,
    /// For each rank, a share for each rule in its current phase, and in the later ones read so far.
    shares: Vec<VecDeque<Share>>,
    /// The ranks that take part in the phase being read, and their work under each rule.
    present: Vec<usize>,
    work: Vec<Work>,
}

fn ends_phase(run: &Run, call: &Call, ops: &[Op]) -> bool {
    let of_all = |op: &Op| matches!(op, Op::Collective { context, .. } if run.communicator(context.comm).members.len() == run.ranks.len());
    call.thread == ThreadId(0) && ops.iter().any(of_all)
}

impl<'a> Balancer<'a> {
    pub fn new(trace: &'a dyn Trace, scope: &Scope, rules: Vec<Rule>) -> Result<Self> {
        let run = trace.run();
        let readers = run.rank_ids().zip(&run.ranks).map(|(rank, info)| {
            Ok(Reader {
                stream: trace.calls(rank)?,
                batch: Batch::default(),
                next: 0,
                pauses: Pauses::default(),
                now: scope.start,
                end: scope.clip(end_of(info)),
                finished: info.fate == Fate::Missing,
            })
        });
        let (readers, shares) = (readers.collect::<Result<_>>()?, vec![VecDeque::new(); run.ranks.len()]);
        let work = vec![Work::default(); rules.len()];
        let mut balancer = Self { run, rules, readers, shares, present: Vec::new(), work };
        balancer.read_phase()?;
        Ok(balancer)
    }

    pub fn scale(&self, rank: Rank, site: Option<SiteId>, factors: &mut [f64]) {
        for (rule, share) in self.rules.iter().zip(&self.shares[rank.index()]) {
            if has_site(&rule.sites, site) {
                factors[rule.scenario] *= share.factor;
            }
        }
    }

    /// To be called when a rank enters a call, after the stretch that leads to it.
    pub fn enter(
        &mut self,
        rank: Rank,
        call: &Call,
        ops: &[Op],
        mut add: impl FnMut(usize, f64),
    ) -> Result<()> {
        for (rule, share) in self.rules.iter().zip(&mut self.shares[rank.index()]) {
            if let Some((means, done)) = &mut share.runs
                && call.thread == ThreadId(0)
                && has_site(&rule.sites, Some(call.site))
            {
                add(rule.scenario, means.get(*done).copied().unwrap_or(0.0));
                *done += 1;
            }
        }
        if ends_phase(self.run, call, ops) { self.end_phase(rank, add) } else { Ok(()) }
    }

    /// `add` gets a scenario and the compute time to add in it.
    pub fn end_phase(&mut self, rank: Rank, mut add: impl FnMut(usize, f64)) -> Result<()> {
        let shares = &mut self.shares[rank.index()];
        for rule in &self.rules {
            add(rule.scenario, shares.pop_front().map_or(0.0, |share| share.added));
        }
        if shares.is_empty() && !self.readers[rank.index()].finished {
            self.read_phase()?;
        }
        Ok(())
    }

    fn read_phase(&mut self) -> Result<()> {
        self.present.clear();
        for (rank, reader) in self.readers.iter_mut().enumerate().filter(|(_, reader)| !reader.finished) {
            self.work.iter_mut().for_each(|work| work.ranks.push((0.0, 0)));
            reader.read_phase(self.run, &self.rules, &mut self.work)?;
            self.present.push(rank);
        }
        let count = self.present.len() as f64;
        for work in &mut self.work {
            let mean = work.ranks.iter().map(|(time, _)| time).sum::<f64>() / count;
            let in_step = work.runs.len() > 1 && work.ranks.iter().all(|&(_, runs)| runs == work.runs.len());
            let means: Option<Rc<[f64]>> =
                in_step.then(|| work.runs.iter().map(|time| time / count).collect());
            for (&rank, (own, _)) in self.present.iter().zip(work.ranks.drain(..)) {
                self.shares[rank].push_back(match &means {
                    Some(means) => Share { runs: Some((means.clone(), 0)), ..Share::default() },
                    None if own > 0.0 => Share { factor: mean / own, ..Share::default() },
                    None => Share { added: mean, ..Share::default() },
                });
            }
            work.runs.clear();
        }
        Ok(())
    }
}

impl Reader<'_> {
    fn read_phase(&mut self, run: &Run, rules: &[Rule], work: &mut [Work]) -> Result<()> {
        loop {
            if self.next == self.batch.calls.len() {
                self.batch.clear();
                self.next = 0;
                self.stream.read(&mut self.batch, batch_calls(run))?;
            }
            let Some(&call) = self.batch.calls.get(self.next) else {
                self.add_stretch(None, self.end, rules, work);
                self.finished = true;
                return Ok(());
            };
            self.next += 1;
            self.pauses.note(&call, self.batch.ops_of(&call));
            if call.thread == ThreadId(0) {
                self.add_stretch(Some(call.site), call.enter, rules, work);
                self.now = self.now.max(call.leave.min(self.end));
            }
            if ends_phase(run, &call, self.batch.ops_of(&call)) {
                return Ok(());
            }
        }
    }

    fn add_stretch(&mut self, site: Option<SiteId>, until: Nanos, rules: &[Rule], work: &mut [Work]) {
        let until = until.min(self.end).max(self.now);
        let time = until - self.now - self.pauses.within(self.now, until);
        self.now = until;
        for (rule, work) in rules.iter().zip(work).filter(|(rule, _)| has_site(&rule.sites, site)) {
            let Some((own, run)) = work.ranks.last_mut() else { continue };
            if rule.sites.is_some() && *run < MOST_RUNS {
                work.runs.resize(work.runs.len().max(*run + 1), 0.0);
                work.runs[*run] += time.0 as f64;
            }
            (*own, *run) = (*own + time.0 as f64, *run + 1);
        }
    }
}
