//! Replays the candidates' remedies, and keeps one finding for each problem.
//!
//! Two candidates are one problem if they blame the same stretch, or if one remedy leaves the other
//! less than half of its gain. The kind that explains the other stays, unless it gains less than half as much.

use super::{Candidate, Facts};
use crate::Result;
use crate::analysis::Scenario;
use crate::summary::{Finding, FindingKind, Prediction};

const MOST_FINDINGS: usize = 6;
pub const UNCERTAIN: &str = "so this gain is uncertain";

pub fn judge(
    facts: &Facts,
    mut candidates: Vec<Candidate>,
    replay: impl FnOnce(&[Scenario]) -> Result<Vec<Prediction>>,
) -> Result<Vec<Finding>> {
    candidates.retain(|candidate| {
        facts.known_gain(&candidate.remedy).is_none_or(|gain| gain >= facts.least_gain_s)
    });
    candidates.sort_by_key(|candidate| candidate.finding.kind);
    let count = candidates.len();
    let pairs: Vec<_> =
        (0..count).flat_map(|first| (first + 1..count).map(move |second| (first, second))).collect();
    let joint = |(first, second): (usize, usize)| joint_remedy(&candidates[first], &candidates[second]);

    let remedies = candidates.iter().map(|candidate| candidate.remedy.clone());
    let mut wanted: Vec<Scenario> = remedies.chain(pairs.iter().copied().filter_map(joint)).collect();
    wanted.retain(|scenario| facts.known_gain(scenario).is_none());
    let predictions = if wanted.is_empty() { Vec::new() } else { replay(&wanted)? };
    let gain_of = |scenario: &Scenario| {
        let replayed = wanted.iter().zip(&predictions).find(|(wanted, _)| *wanted == scenario);
        replayed.map(|(_, prediction)| prediction.gain_s).or(facts.known_gain(scenario)).unwrap_or(0.0)
    };

    let gains: Vec<f64> = candidates.iter().map(|each| gain_of(&each.remedy).min(each.most_gain_s)).collect();
    let mut kept: Vec<bool> = gains.iter().map(|&gain| gain >= facts.least_gain_s).collect();
    let is_one_problem = |(first, second): (usize, usize)| {
        let (larger, smaller) = (gains[first].max(gains[second]), gains[first].min(gains[second]));
        // Free cores shorten serial code in proportion, and leave it as large a share of the run.
        let kinds = [first, second].map(|index| candidates[index].finding.kind);
        let scales = kinds == [FindingKind::SharedCores, FindingKind::SerialCode];
        let smaller = if scales { smaller * (1.0 - larger / facts.summary.elapsed_s) } else { smaller };
        share_a_stretch(&candidates[first], &candidates[second])
            || joint((first, second)).is_some_and(|both| gain_of(&both) - larger < smaller / 2.0)
    };
    // Weak explanations go first, so that none takes another candidate with it.
    for &(first, second) in &pairs {
        if kept[second] && gains[first] < gains[second] / 2.0 && is_one_problem((first, second)) {
            kept[first] = false;
        }
    }
    for &(first, second) in &pairs {
        if kept[first] && is_one_problem((first, second)) {
            kept[second] = false;
        }
    }

    let survivors =
        candidates.into_iter().zip(gains).zip(kept).filter(|((each, _), kept)| *kept || each.is_certain);
    let mut findings: Vec<_> =
        survivors.map(|((each, gain_s), _)| Finding { gain_s, ..each.finding }).collect();
    findings.sort_by(|a, b| b.gain_s.total_cmp(&a.gain_s));
    findings.truncate(MOST_FINDINGS);
    qualify(facts, &mut findings);
    Ok(findings)
}

fn share_a_stretch(first: &Candidate, second: &Candidate) -> bool {
    first.stretches.iter().any(|site| second.stretches.contains(site))
}

/// Both remedies at once, where it takes a replay to tell whether the second is a symptom of the first.
/// The kinds after needless barriers each blame time of their own.
fn joint_remedy(first: &Candidate, second: &Candidate) -> Option<Scenario> {
    (first.finding.kind <= FindingKind::NeedlessBarrier && !share_a_stretch(first, second))
        .then(|| Scenario([&first.remedy.0[..], &second.remedy.0[..]].concat()))
}

/// Says what a gain rests on, where that is not the whole run on cores of its own.
fn qualify(facts: &Facts, findings: &mut [Finding]) {
    let short_of_cores = findings.iter().any(|finding| finding.kind == FindingKind::SharedCores);
    for finding in findings {
        if short_of_cores && finding.kind != FindingKind::SharedCores && !finding.evidence.contains(UNCERTAIN)
        {
            finding.evidence += &format!(" Ranks were short of cores, {UNCERTAIN}.");
        }
        if !facts.summary.complete {
            finding.evidence += " The trace is incomplete: this covers only what was recorded.";
        }
    }
}
