//! Gives each rank the mean compute time of each *phase*, the time between two collectives of all ranks.
//!
//! A phase's mean is needed at its start, and it can be as long as the run. So the ranks' calls are read
//! a second time, one phase ahead of the replay.

use std::collections::VecDeque;

use super::has_site;
use crate::Result;
use crate::analysis::matching::batch_calls;
use crate::analysis::pauses::Pauses;
use crate::analysis::scope::{Scope, end_of};
use crate::model::{Batch, Call, CallStream, Fate, Nanos, Op, Rank, Run, SiteId, ThreadId, Trace};

/// The stretches whose work a scenario spreads; None for all.
pub struct Rule {
    pub scenario: usize,
    pub sites: Option<Vec<bool>>,
}

/// What one rule does to one rank in one phase.
#[derive(Clone, Copy)]
struct Share {
    factor: f64,
    /// For a rank with no work to scale: its share, done at the phase's end.
    added: f64,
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
    work: Vec<f64>,
}

pub fn ends_phase(run: &Run, call: &Call, ops: &[Op]) -> bool {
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
        let mut balancer = Self { run, rules, readers, shares, present: Vec::new(), work: Vec::new() };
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

    pub fn end_phase(&mut self, rank: Rank, clocks: &mut [f64]) -> Result<()> {
        let shares = &mut self.shares[rank.index()];
        for rule in &self.rules {
            clocks[rule.scenario] += shares.pop_front().map_or(0.0, |share| share.added);
        }
        if shares.is_empty() && !self.readers[rank.index()].finished {
            self.read_phase()?;
        }
        Ok(())
    }

    fn read_phase(&mut self) -> Result<()> {
        self.present.clear();
        self.work.clear();
        for (rank, reader) in self.readers.iter_mut().enumerate().filter(|(_, reader)| !reader.finished) {
            let start = self.work.len();
            self.work.resize(start + self.rules.len(), 0.0);
            reader.read_phase(self.run, &self.rules, &mut self.work[start..])?;
            self.present.push(rank);
        }
        for rule in 0..self.rules.len() {
            let work = self.work.iter().skip(rule).step_by(self.rules.len());
            let mean = work.clone().sum::<f64>() / self.present.len() as f64;
            for (&rank, &own) in self.present.iter().zip(work) {
                let (factor, added) = if own > 0.0 { (mean / own, 0.0) } else { (1.0, mean) };
                self.shares[rank].push_back(Share { factor, added });
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    fn read_phase(&mut self, run: &Run, rules: &[Rule], work: &mut [f64]) -> Result<()> {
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

    fn add_stretch(&mut self, site: Option<SiteId>, until: Nanos, rules: &[Rule], work: &mut [f64]) {
        let until = until.min(self.end).max(self.now);
        let time = until - self.now - self.pauses.within(self.now, until);
        self.now = until;
        for (_, work) in rules.iter().zip(work).filter(|(rule, _)| has_site(&rule.sites, site)) {
            *work += time.0 as f64;
        }
    }
}
