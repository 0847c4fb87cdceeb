//! Gives each rank the mean compute time of each *phase*, the time between two collectives of all ranks.
//!
//! A phase's mean is needed at its start, and it can be as long as the run. So the cues are read a second
//! time, ahead of the replay. Chosen stretches that all ranks run equally often in a phase are evened out
//! run by run, which also removes an imbalance that moves between collectives.

use std::collections::VecDeque;
use std::rc::Rc;

use super::clocks::Clocks;
use super::rules::{Balanced, has_site};
use crate::Result;
use crate::analysis::cues::{Cue, Cues};
use crate::analysis::spool::Spool;
use crate::model::{Fate, Nanos, Rank, Run, SiteId};

/// More runs of a stretch than this in one phase are scaled as a whole.
const MOST_RUNS: usize = 1 << 20;

/// What one rule does to one rank in one phase.
#[derive(Clone)]
enum Share {
    Scaled(f64),
    /// For a rank with no work to scale: its share, done at the phase's end.
    Added(f64),
    /// The length that each run of the stretches gets instead, and how many are done.
    Runs(Rc<[f64]>, u32),
}

/// A rank's time under one rule in one phase, and in how many runs.
#[derive(Clone, Copy, Default)]
struct Work {
    time: f64,
    runs: usize,
}

/// A phase that not all ranks have ended yet, as far as the cues have been read.
#[derive(Default)]
struct Phase {
    /// How many ranks are in it.
    inside: usize,
    /// The ranks that have ended it, and for each of them the work under each rule.
    ranks: Vec<usize>,
    work: Vec<Work>,
    /// By rule and run: the time on all ranks.
    runs: Vec<Vec<f64>>,
}

pub struct Balancer<'a> {
    rules: Vec<Balanced>,
    /// For each rank, a share for each rule in its current phase, and in the later ones read so far.
    shares: Vec<VecDeque<Share>>,
    cues: &'a Spool,
    next_chunk: usize,
    chunk: Vec<u8>,
    lane: usize,
    /// For each rank, the number of the phase being read. None for one without a record.
    reading: Vec<Option<usize>>,
    /// By rank and rule, in that phase.
    work: Vec<Work>,
    open: VecDeque<Phase>,
    first_open: usize,
    spare: Vec<Phase>,
}

impl<'a> Balancer<'a> {
    pub fn new(run: &Run, cues: &'a Spool, rules: Vec<Balanced>) -> Self {
        let reading: Vec<_> =
            run.ranks.iter().map(|rank| (rank.fate != Fate::Missing).then_some(0)).collect();
        let (inside, runs) = (reading.iter().flatten().count(), vec![Vec::new(); rules.len()]);
        Self {
            shares: vec![VecDeque::new(); reading.len()],
            cues,
            next_chunk: 0,
            chunk: Vec::new(),
            lane: 0,
            work: vec![Work::default(); reading.len() * rules.len()],
            open: VecDeque::from([Phase { inside, runs, ..Phase::default() }]),
            first_open: 0,
            spare: Vec::new(),
            reading,
            rules,
        }
    }

    /// How long a main thread's stretch takes in each scenario.
    #[inline]
    pub fn stretch(&mut self, rank: Rank, site: Option<SiteId>, time: Nanos) -> Result<Clocks> {
        self.read_ahead(rank)?;
        let mut lengths = Clocks::default().after(time);
        for (rule, share) in self.rules.iter().zip(&mut self.shares[rank.index()]) {
            let length = &mut lengths.0[rule.scenario];
            match share {
                _ if !has_site(&rule.sites, site) => {}
                Share::Scaled(factor) => *length *= *factor,
                Share::Added(_) => {}
                Share::Runs(means, done) => {
                    *length = means.get(*done as usize).copied().unwrap_or(0.0);
                    *done += 1;
                }
            }
        }
        Ok(lengths)
    }

    /// The compute time to add in each scenario.
    pub fn end_phase(&mut self, rank: Rank) -> Result<Clocks> {
        self.read_ahead(rank)?;
        let mut added = Clocks::default();
        for rule in &self.rules {
            if let Some(Share::Added(time)) = self.shares[rank.index()].pop_front() {
                added.0[rule.scenario] += time;
            }
        }
        Ok(added)
    }

    /// Reads until the rank's shares in its current phase are known.
    #[inline]
    fn read_ahead(&mut self, rank: Rank) -> Result<()> {
        while self.shares[rank.index()].is_empty()
            && self.reading[rank.index()].is_some()
            && self.next_chunk < self.cues.chunks()
        {
            self.read_chunk()?;
        }
        Ok(())
    }

    fn read_chunk(&mut self) -> Result<()> {
        let mut chunk = std::mem::take(&mut self.chunk);
        self.cues.read(self.next_chunk, &mut chunk)?;
        self.next_chunk += 1;
        for cue in Cues::new(&chunk) {
            match cue {
                Cue::Lane(lane) => self.lane = lane as usize,
                Cue::Enter { site, after } => self.add_work(Some(site), after),
                Cue::Join { ends_phase: true, .. } => self.leave_phase(true),
                Cue::Finish { after } => {
                    self.add_work(None, after);
                    self.leave_phase(false);
                }
                _ => {}
            }
        }
        self.chunk = chunk;
        Ok(())
    }

    #[inline]
    fn add_work(&mut self, site: Option<SiteId>, time: Nanos) {
        let Some(&Some(phase)) = self.reading.get(self.lane) else { return };
        let work = &mut self.work[self.lane * self.rules.len()..];
        for (at, rule) in self.rules.iter().enumerate().filter(|(_, rule)| has_site(&rule.sites, site)) {
            let Work { time: own, runs: run } = &mut work[at];
            if rule.sites.is_some() && *run < MOST_RUNS {
                let runs = &mut self.open[phase - self.first_open].runs[at];
                runs.resize(runs.len().max(*run + 1), 0.0);
                runs[*run] += time.0 as f64;
            }
            (*own, *run) = (*own + time.0 as f64, *run + 1);
        }
    }

    fn leave_phase(&mut self, goes_on: bool) {
        let Some(Some(number)) = self.reading.get_mut(self.lane) else { return };
        let (at, rules) = (*number - self.first_open, self.rules.len());
        let phase = &mut self.open[at];
        phase.inside -= 1;
        phase.ranks.push(self.lane);
        phase.work.extend(self.work[self.lane * rules..][..rules].iter_mut().map(std::mem::take));
        if goes_on {
            *number += 1;
            if at + 1 == self.open.len() {
                let new = || Phase { runs: vec![Vec::new(); rules], ..Phase::default() };
                self.open.push_back(self.spare.pop().unwrap_or_else(new));
            }
            self.open[at + 1].inside += 1;
        }
        while let Some(mut phase) = self.open.pop_front_if(|phase| phase.inside == 0) {
            self.first_open += 1;
            self.share_out(&mut phase);
            self.spare.push(phase);
        }
    }

    /// Leaves the phase empty.
    fn share_out(&mut self, phase: &mut Phase) {
        let count = phase.ranks.len() as f64;
        for (rule, runs) in phase.runs.iter_mut().enumerate() {
            let work = || phase.work.iter().skip(rule).step_by(self.rules.len());
            let mean = work().map(|work| work.time).sum::<f64>() / count;
            let in_step = runs.len() > 1 && work().all(|work| work.runs == runs.len());
            let means: Option<Rc<[f64]>> = in_step.then(|| runs.iter().map(|time| time / count).collect());
            for (&rank, own) in phase.ranks.iter().zip(work()) {
                self.shares[rank].push_back(match &means {
                    Some(means) => Share::Runs(means.clone(), 0),
                    None if own.time > 0.0 => Share::Scaled(mean / own.time),
                    None => Share::Added(mean),
                });
            }
            runs.clear();
        }
        phase.ranks.clear();
        phase.work.clear();
    }
}
