//! Runs the matching, with the threads that take its output.

use super::assemble::Totals;
use super::blame::Blame;
use super::matching::{Matched, Matcher};
use super::pipeline::{Outlet, Stage};
use super::profile::Profile;
use super::replay::{self, Replayable};
use super::scope::Scope;
use super::{Change, Measured, Phase, Scenario, Selection, Sink};
use crate::Result;
use crate::model::Trace;

/// The share of a full pass that the matching takes. The rest is for walking backward and replaying.
const MATCHING_SHARE: f64 = 0.85;

pub struct Pass<'a> {
    trace: &'a dyn Trace,
    scope: Scope,
}

impl<'a> Pass<'a> {
    pub fn new(trace: &'a dyn Trace, selection: &Selection) -> Result<Self> {
        Ok(Self { trace, scope: Scope::new(trace.run(), selection)? })
    }

    pub fn measure(&self, scenarios: &[Scenario], sink: &mut dyn Sink, phase: Phase) -> Result<Measured> {
        let (run, scope) = (self.trace.run(), &self.scope);
        replay::check(run, scenarios)?;
        let (mut profile, mut blame) = (Profile::new(run, scope), Blame::new(run, scope));
        let (matched, replayable) = std::thread::scope(|threads| {
            let (batches, counting) = Stage::spawn(threads, |batches| {
                batches.iter().try_for_each(|resolved| {
                    profile.add(resolved);
                    sink.calls(resolved)
                })
            });
            let (steps, blaming) = Stage::spawn(threads, |steps| blame.add(steps));
            let matched = self.run_matcher(Outlet::new(batches, steps), phase.part(0.0, MATCHING_SHARE));
            counting.join().and(blaming.join()).and(matched)
        })?;

        let messages =
            profile.traffic.summary(matched.matched, matched.unmatched_sends + matched.unmatched_receives);
        let fitted = scenarios.iter().map(|scenario| scenario.fitted(&messages));
        let scenarios: Vec<Scenario> = [Change::IdealNetwork.into()].into_iter().chain(fitted).collect();
        let (blamed, predictions) = rayon::join(
            || blame.finish(&matched, || phase.goes_on()),
            || replayable.predict(run, &scenarios, &phase.part(MATCHING_SHARE, 1.0)),
        );
        let ((ledger, costs, mut path), mut predictions) = (blamed?, predictions?);
        sink.critical_path(&path.segments(&matched.lanes))?;
        let ideal_s = predictions.remove(0).predicted_s;
        let totals = Totals { run, scope, matched, profile, ledger, costs, path };
        Ok(Measured { summary: totals.summary(self.trace, messages, ideal_s)?, predictions, replayable })
    }

    pub fn resolve(&self, sink: &mut dyn Sink, phase: Phase) -> Result<()> {
        std::thread::scope(|threads| {
            let (batches, handing_on) =
                Stage::spawn(threads, |batches| batches.iter().try_for_each(|resolved| sink.calls(resolved)));
            let matched = self.run_matcher(Outlet::for_batches(batches), phase);
            handing_on.join().and(matched.map(drop))
        })
    }

    pub fn replayable(&self, phase: Phase) -> Result<Replayable> {
        Ok(self.run_matcher(Outlet::for_cues(), phase)?.1)
    }

    fn run_matcher(&self, mut outlet: Outlet, phase: Phase) -> Result<(Matched, Replayable)> {
        let matched = Matcher::new(self.trace, &self.scope, &mut outlet)?.run(phase)?;
        let lanes = matched.lanes.iter().map(|&(rank, _)| rank).collect();
        Ok((matched, Replayable { cues: outlet.finish()?, lanes, elapsed: self.scope.elapsed() }))
    }
}
