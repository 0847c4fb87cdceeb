//! Names the function behind a finding that blames stretches of compute.

use std::collections::BTreeMap;

use super::{Candidate, Facts};
use crate::summary::{FindingKind, StretchHotspot};
use crate::wording::text::shortened;
use crate::wording::units::percent;

/// Fewer samples than this are chance.
const LEAST_SAMPLES: f64 = 5.0;

pub fn name(facts: &Facts, candidate: &mut Candidate) {
    if let Some(sentence) = sentence(facts, candidate) {
        candidate.finding.evidence += &sentence;
    }
}

fn sentence(facts: &Facts, candidate: &Candidate) -> Option<String> {
    let inside = &facts.summary.inside;
    let sample_s = inside.sampling.map(|sampling| sampling.sampled_s / sampling.samples as f64)?;
    let lead = *candidate.stretches.first()?;
    let busiest =
        facts.summary.stretches.iter().find(|stretch| stretch.site_id == Some(lead))?.spread.max_rank;
    let is_excess = candidate.finding.kind == FindingKind::LoadImbalance;
    let is_everyones = candidate.finding.kind == FindingKind::MovingImbalance;

    let mut functions = BTreeMap::<&str, (f64, &StretchHotspot)>::new();
    let is_blamed =
        |row: &&StretchHotspot| row.site_id.is_some_and(|site| candidate.stretches.contains(&site));
    for row in inside.stretch_hotspots.iter().filter(is_blamed) {
        let spread = row.spread;
        // The rows give only the busiest rank's time exactly; another's is taken to be the mean.
        let own_s = match spread.max_rank == busiest {
            true => spread.max_s,
            false if spread.ranks as usize == facts.ranks.len() => spread.mean_s,
            false => 0.0,
        };
        let time_s =
            if is_everyones { row.time_s } else { own_s - if is_excess { spread.mean_s } else { 0.0 } };
        functions.entry(&row.function).or_insert((0.0, row)).0 += time_s;
    }
    let &(time_s, row) = functions.values().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let listed: f64 = inside
        .stretch_hotspots
        .iter()
        .filter(|other| other.site_id == row.site_id)
        .map(|row| row.share)
        .sum();
    let share = listed * time_s / functions.values().map(|&(time_s, _)| time_s.max(0.0)).sum::<f64>();
    let function = shortened(&row.function, 80);
    let place = match &row.called_from {
        Some(caller) => format!("{function}, called from {}", shortened(caller, 120)),
        None => format!("{function} ({})", row.line),
    };
    let what = if is_excess { "the excess" } else { "that time" };
    (time_s >= LEAST_SAMPLES * sample_s).then(|| match share {
        0.5.. => format!(" Most of {what} is in {place}."),
        _ => format!(" The largest part of {what}, about {}, is in {place}.", percent(share)),
    })
}
