//! Findings: a short list of what to fix, ranked by what replay says each fix would save.
//!
//! Each detector reads the [`Summary`] and proposes candidates: a finding with its remedy as a replay
//! scenario. [`verdict`] replays them all, and keeps those that gain enough and are not
//! another's symptom. `docs/findings.md` is the manual.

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
mod sizes;
#[cfg(test)]
mod tests;
mod threads;
mod tiny;
mod transfer;
mod transport;
mod verdict;
mod work;

use rustc_hash::FxHashMap;

use self::facts::Facts;
use self::sizes::Sizes;
pub use self::tiny::remedies as early_remedies;
use crate::Result;
use crate::analysis::Scenario;
use crate::model::{Run, SiteId};
use crate::summary::{Finding, Prediction, Summary};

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

/// Fills in `summary.findings`. `known_gains` are those of the [`early_remedies`], and `bytes_from_roots`
/// is what one receiver gets from each site's broadcasts or scatters.
pub fn add_to(
    summary: &mut Summary,
    run: &Run,
    known_gains: &[(Scenario, f64)],
    bytes_from_roots: &FxHashMap<SiteId, u64>,
    replay: impl FnOnce(&[Scenario]) -> Result<Vec<Prediction>>,
) -> Result<()> {
    let facts = Facts::new(run, summary, known_gains, Sizes::new(run, bytes_from_roots));
    let (findings, caveat) = (verdict::judge(&facts, candidates(&facts), replay)?, facts.caveat());
    summary.findings = findings;
    summary.trust.caveats.extend(caveat);
    Ok(())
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
