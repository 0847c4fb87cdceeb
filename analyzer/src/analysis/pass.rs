//! Runs the passes over a trace: the full one, and the one that only replays.

use super::assemble::Totals;
use super::blame::Blame;
use super::matching::{Matched, Matcher};
use super::pipeline::{Outlet, Stage};
use super::profile::Profile;
use super::replay::Replay;
use super::scope::Scope;
use super::{Change, Progress, Scenario, Sink};
use crate::model::Trace;
use crate::summary::{Prediction, Summary};
use crate::{Error, Result};

/// How many scenarios a pass replays: a few at little cost, or many.
const FEW: usize = 4;
const MANY: usize = 16;

/// The share of a full pass that walking backward takes.
const BACKWARD_SHARE: f64 = 0.15;

/// A part of a job, with the range of the whole job's progress that it covers.
#[derive(Clone, Copy)]
pub struct Phase<'a> {
    progress: &'a dyn Progress,
    from: f64,
    to: f64,
}

impl<'a> Phase<'a> {
    pub fn whole(progress: &'a dyn Progress) -> Self {
        Self { progress, from: 0.0, to: 1.0 }
    }

    pub fn part(self, from: f64, to: f64) -> Self {
        Self { from: self.at(from), to: self.at(to), ..self }
    }

    fn at(self, fraction: f64) -> f64 {
        self.from + fraction.min(1.0) * (self.to - self.from)
    }

    /// Fails if the job was cancelled.
    pub fn reach(self, fraction: f64) -> Result<()> {
        if self.progress.cancelled() {
            return Err(Error::BadRequest("the analysis was cancelled".into()));
        }
        self.progress.advance(self.at(fraction));
        Ok(())
    }
}

impl Progress for Phase<'_> {
    fn advance(&self, fraction: f64) {
        self.progress.advance(self.at(fraction));
    }

    fn cancelled(&self) -> bool {
        self.progress.cancelled()
    }
}

pub struct Passes<'a> {
    pub trace: &'a dyn Trace,
    pub scope: Scope,
}

impl Passes<'_> {
    /// A full pass replays this many scenarios beside the ideal network.
    pub const ALONGSIDE: usize = MANY - 1;

    pub fn measure(
        &self,
        scenarios: &[Scenario],
        sink: &mut dyn Sink,
        phase: Phase,
    ) -> Result<(Summary, Vec<Prediction>)> {
        let (run, scope) = (self.trace.run(), &self.scope);
        let scenarios = [&[Change::IdealNetwork.into()], scenarios].concat();
        let (mut profile, mut blame) = (Profile::new(run, scope), Blame::new(run, scope));
        let matched = std::thread::scope(|threads| {
            let (batches, counting) = Stage::spawn(threads, |batches| {
                batches.iter().try_for_each(|resolved| {
                    profile.add(resolved);
                    sink.calls(resolved)
                })
            });
            let (steps, blaming) = Stage::spawn(threads, |steps| blame.add(steps));
            let matched = self.run_matcher(
                &scenarios,
                Outlet::new(batches, steps),
                phase.part(0.0, 1.0 - BACKWARD_SHARE),
            );
            counting.join().and(blaming.join()).and(matched)
        })?;
        let backward = phase.part(1.0 - BACKWARD_SHARE, 1.0);
        let (ledger, costs, mut path) = blame.finish(&matched, |fraction| backward.reach(fraction))?;
        sink.critical_path(&path.segments(&matched.lanes))?;
        let mut predictions = self.predictions(&matched, scenarios.len());
        let ideal_s = predictions.remove(0).predicted_s;
        let totals = Totals { run, scope, matched, profile, ledger, costs, path };
        Ok((totals.summary(self.trace, ideal_s)?, predictions))
    }

    pub fn resolve(&self, sink: &mut dyn Sink, phase: Phase) -> Result<()> {
        std::thread::scope(|threads| {
            let (batches, handing_on) =
                Stage::spawn(threads, |batches| batches.iter().try_for_each(|resolved| sink.calls(resolved)));
            let matched = self.run_matcher(&[], Outlet::without_steps(batches), phase);
            handing_on.join().and(matched.map(drop))
        })
    }

    pub fn replay(&self, scenarios: &[Scenario], phase: Phase) -> Result<Vec<Prediction>> {
        let passes = scenarios.len().div_ceil(MANY) as f64;
        let mut predictions = Vec::new();
        for (done, scenarios) in (0u32..).map(f64::from).zip(scenarios.chunks(MANY)) {
            let matched = self.run_matcher(
                scenarios,
                Outlet::default(),
                phase.part(done / passes, (done + 1.0) / passes),
            )?;
            predictions.extend(self.predictions(&matched, scenarios.len()));
        }
        phase.reach(1.0)?;
        Ok(predictions)
    }

    fn run_matcher(&self, scenarios: &[Scenario], mut outlet: Outlet, phase: Phase) -> Result<Matched> {
        let (trace, scope) = (self.trace, &self.scope);
        let matched = if scenarios.len() <= FEW {
            Matcher::new(trace, scope, Replay::<FEW>::new(trace, scope, scenarios)?, &mut outlet)?
                .run(phase)?
        } else {
            Matcher::new(trace, scope, Replay::<MANY>::new(trace, scope, scenarios)?, &mut outlet)?
                .run(phase)?
        };
        outlet.finish()?;
        Ok(matched)
    }

    fn predictions(&self, matched: &Matched, count: usize) -> Vec<Prediction> {
        let measured = self.scope.elapsed();
        let prediction = |nanos: &f64| Prediction {
            measured_s: measured.seconds(),
            predicted_s: nanos.round() / 1e9,
            gain_s: (measured.0 as f64 - nanos.round()) / 1e9,
        };
        matched.replayed.iter().take(count).map(prediction).collect()
    }
}
