//! Findings: a short list of what to fix, ranked by what replay says each fix would save.
//!
//! Each detector reads the [`Summary`] and proposes candidates: a finding with its remedy as a replay
//! scenario. [`verdict`] replays them all in one more pass, and keeps those that gain enough and are not
//! another's symptom. A run without candidates costs no second pass. `docs/findings.md` is the manual.

mod barriers;
mod chain;
mod cores;
mod culprit;
mod facts;
mod host;
mod imbalance;
mod io;
mod master;
mod receivers;
#[cfg(test)]
mod tests;
mod threads;
mod tiny;
mod transfer;
mod transport;
mod verdict;
mod work;

use self::facts::Facts;
use crate::Result;
use crate::analysis::{self, Progress, Scenario, Selection, Sink};
use crate::inside::{self, Probe};
use crate::model::{SiteId, Trace};
use crate::summary::{Finding, Summary};

/// The share of the progress bar that the first pass gets.
const FIRST_PASS: f64 = 0.7;

/// A finding whose gain is not yet known.
struct Candidate {
    finding: Finding,
    remedy: Scenario,
    /// The stretches that it blames. Candidates that blame the same one are one problem.
    stretches: Vec<SiteId>,
    /// What the remedy cannot exceed, for a scenario that overshoots it.
    most_gain_s: f64,
    /// A wrong setting that the trace shows outright is reported whatever it costs.
    is_certain: bool,
}

impl Candidate {
    fn new(finding: Finding, remedy: impl Into<Scenario>) -> Self {
        Self {
            finding,
            remedy: remedy.into(),
            stretches: Vec::new(),
            most_gain_s: f64::INFINITY,
            is_certain: false,
        }
    }
}

/// Measures the run, and adds the findings to its summary.
pub(crate) fn diagnose(
    trace: &dyn Trace,
    selection: &Selection,
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<Summary> {
    // Traces with the most calls are those of tiny messages, so their remedies ride with the first pass.
    let early = tiny::remedies(trace.run());
    let first = Stage { whole: progress, from: 0.0, to: FIRST_PASS };
    let mut probe = Probe::new(trace, selection, sink)?;
    let (mut summary, predictions) = analysis::measure(trace, selection, &early, &mut probe, &first)?;
    inside::add_to(&mut summary, trace, probe)?;
    let known: Vec<_> = early.into_iter().zip(predictions.iter().map(|early| early.gain_s)).collect();

    let facts = Facts::new(trace.run(), &summary, &known);
    let second = Stage { whole: progress, from: FIRST_PASS, to: 1.0 };
    let replay = |scenarios: &[Scenario]| analysis::predict(trace, selection, scenarios, &second);
    let findings = verdict::judge(&facts, candidates(&facts), replay)?;
    let caveat = facts.caveat();
    summary.findings = findings;
    summary.trust.caveats.extend(caveat);
    progress.advance(1.0);
    Ok(summary)
}

fn candidates(facts: &Facts) -> Vec<Candidate> {
    let mut found = Vec::new();
    found.extend(cores::propose(facts));
    found.extend(transport::propose(facts));
    found.extend(io::propose(facts));
    // A message to a rank that has no core takes a time slice, which says nothing about the message.
    if !cores::are_crowded(facts) {
        found.extend(tiny::propose(facts));
        found.extend(transfer::propose(facts));
    }
    if facts.ranks_compare() {
        found.extend(host::propose(facts));
        found.extend(master::propose(facts));
        found.extend(receivers::propose(facts));
        found.extend(barriers::propose(facts));
        found.extend(imbalance::propose(facts));
        found.extend(chain::propose(facts));
    }
    found.iter_mut().for_each(|candidate| culprit::name(facts, candidate));
    found.extend(threads::propose(facts));
    found
}

/// One pass's part of the progress.
struct Stage<'a> {
    whole: &'a dyn Progress,
    from: f64,
    to: f64,
}

impl Progress for Stage<'_> {
    fn advance(&self, fraction: f64) {
        self.whole.advance(self.from + fraction * (self.to - self.from));
    }

    fn cancelled(&self) -> bool {
        self.whole.cancelled()
    }
}
