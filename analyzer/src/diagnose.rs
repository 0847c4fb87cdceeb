//! The whole diagnosis of a run: one pass of [`analysis`] with what rides along with it, then the findings.

use crate::analysis::{self, Measured, PathSegment, Phase, Progress, Resolved, Scope, Selection, Sink};
use crate::inside::{self, Probe};
use crate::model::Trace;
use crate::network::{self, Tally};
use crate::summary::{Summary, written_functions};
use crate::{Result, findings};

/// The share of the progress bar that the first pass gets; the rest is for replaying remedies.
const FIRST_PASS: f64 = 0.85;

/// Every analysis, findings included.
pub fn analyze(
    trace: &dyn Trace,
    selection: &Selection,
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<Summary> {
    let (run, whole) = (trace.run(), Phase::whole(progress));
    let scope = Scope::new(run, selection)?;
    let early = findings::early_remedies(run);
    let mut riders =
        Riders { scope: &scope, implied: Tally::new(run), probe: Probe::new(trace, selection)?, sink };
    let Measured { mut summary, predictions, replayable } =
        analysis::measure(trace, selection, &early, &mut riders, &whole.part(0.0, FIRST_PASS))?;

    name_causes(&mut summary);
    let Riders { mut implied, probe, .. } = riders;
    let bytes_from_roots = implied.bytes_from_roots();
    let implied = implied.finish(|rank| scope.selected[rank.index()]);
    (summary.transports, summary.network) =
        network::summarize(run, |from, to| scope.has_pair(from, to), implied);
    inside::add_to(&mut summary, trace, probe)?;

    let known_gains: Vec<_> = early.into_iter().zip(predictions.iter().map(|early| early.gain_s)).collect();
    findings::add_to(&mut summary, run, &known_gains, &bytes_from_roots, |scenarios| {
        replayable.predict(run, scenarios, &whole.part(FIRST_PASS, 1.0))
    })?;
    progress.advance(1.0);
    Ok(summary)
}

/// [`analyze`] for the whole run, with no sink and no progress.
pub fn summarize(trace: &dyn Trace) -> Result<Summary> {
    analyze(trace, &Selection::default(), &mut (), &|_| {})
}

fn name_causes(summary: &mut Summary) {
    let written = written_functions(&summary.sites);
    for cause in summary.causes.iter_mut().filter(|cause| !cause.inside_call) {
        if let Some(&function) = cause.site_id.and_then(|id| written.get(&id)) {
            cause.function = Some(function.into());
        }
    }
}

/// All that sees the calls go by in the first pass.
struct Riders<'a> {
    scope: &'a Scope,
    implied: Tally<'a>,
    probe: Probe<'a>,
    sink: &'a mut dyn Sink,
}

impl Sink for Riders<'_> {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        self.implied.add_batch(resolved.rank, &resolved.batch, |time| self.scope.counts(time));
        self.probe.add_batch(resolved.rank, &resolved.batch);
        self.sink.calls(resolved)
    }

    fn critical_path(&mut self, path: &[PathSegment]) -> Result<()> {
        self.sink.critical_path(path)
    }
}
