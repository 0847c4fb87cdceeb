//! What a reader must know before trusting a series. Each warning says what to do about it.

use super::arrange::RawSeries;
use super::point::{Baseline, DISTURBED, NOISY};
use super::{Point, Series, Warning, WarningKind};
use crate::wording::text::ranges;
use crate::wording::units::{counted, percent};

/// Tracing that adds more than this share to a run is worth a word.
const TRACER_SHARE: f64 = 0.05;

pub fn of(series: &Series, raw: &RawSeries, baseline: Baseline) -> Vec<Warning> {
    let (unit, one) = (baseline.unit, baseline.unit.singular());
    let at = |flagged: fn(&Point) -> bool| {
        let counts: Vec<u32> =
            series.points.iter().filter(|point| flagged(point)).map(|point| point.ranks).collect();
        match counts[..] {
            [] => None,
            [count] => Some(unit.count(count)),
            _ => Some(format!("{} {}", ranges(counts), unit.plural())),
        }
    };
    let mut warnings = Vec::new();
    let mut warn =
        |kind, message: Option<String>| warnings.extend(message.map(|text| Warning::new(kind, text)));

    let oversubscribed = at(|point| point.oversubscribed == Some(true)).map(|counts| {
        let crowded = raw.points.iter().zip(&series.points).filter(|(_, point)| point.oversubscribed == Some(true));
        let cores = crowded.flat_map(|(raw, _)| &raw.runs).find_map(|run| Some(run.profile.as_ref()?.busiest_host?.cores));
        format!(
            "Oversubscribed at {counts}: a host had only {} for them. Those times, and the fits through them, \
             describe the machine more than the program. Use more cores, or check the launcher's binding.",
            counted(cores.unwrap_or(0).into(), "core")
        )
    });
    warn(WarningKind::Oversubscribed, oversubscribed);
    let disturbed = at(|point| point.disturbed == Some(true)).map(|counts| {
        format!(
            "Disturbed at {counts}: other processes or threads kept the ranks from their cores for over {} of the \
             time. Measure on a machine that is otherwise idle.",
            percent(DISTURBED)
        )
    });
    warn(WarningKind::Disturbed, disturbed);
    let noisy = at(|point| point.noisy).map(|counts| {
        format!(
            "Noisy at {counts}: the repeats scatter by more than {}. Measure on a quiet machine, or more often \
             (sweep --repeat).",
            percent(NOISY)
        )
    });
    warn(WarningKind::Noisy, noisy);
    warn(WarningKind::KindOfStudy, other_kind(series, baseline));
    let superlinear = at(|point| point.superlinear).map(|counts| {
        format!(
            "Superlinear at {counts}: the efficiency is above 100%. Either each {one}'s share of the data now \
             fits in a cache, or the baseline ran slowly."
        )
    });
    warn(WarningKind::Superlinear, superlinear);
    let relative = (baseline.ranks > 1 && series.points.len() > 1).then(|| {
        format!(
            "There is no run on 1 {one}: speedup, efficiency and the Karp-Flatt fraction are relative to {}, and \
             miss what is lost up to there. The fitted laws reach back to 1 {one}.",
            unit.count(baseline.ranks)
        )
    });
    warn(WarningKind::Baseline, relative);

    let law = if baseline.weak { &series.gustafson } else { &series.amdahl };
    let too_few = match series.points.len() {
        1 => Some(format!("Only one {one} count was measured, so nothing can be said about scaling.")),
        2 => {
            Some(format!("Two {one} counts are too few to test a law. Measure at least three, better five."))
        }
        3 if law.fits.is_some() && !baseline.weak => Some(format!(
            "Three {one} counts are a weak test of a law, and too few to model overhead. Measure five."
        )),
        _ => None,
    };
    warn(WarningKind::TooFewPoints, too_few);
    warn(WarningKind::LawDoesNotFit, (law.fits == Some(false)).then(|| law.verdict.clone()));

    let profiles = raw.points.iter().flat_map(|point| &point.runs).filter_map(|run| run.profile.as_ref());
    let cost = profiles.filter_map(|profile| profile.tracer_share).fold(0.0, f64::max);
    let costly = (cost > TRACER_SHARE).then(|| {
        format!(
            "Tracing itself took up to {} of a run, by its own estimate; the times include that.",
            percent(cost)
        )
    });
    warn(WarningKind::TracerCost, costly);
    warnings
}

/// The wrong formula gives absurd figures, which are a sign of it.
fn other_kind(series: &Series, baseline: Baseline) -> Option<String> {
    let last = series.points.last().filter(|last| last.ranks > baseline.ranks)?;
    let growth = baseline.growth(f64::from(last.ranks));
    if baseline.weak {
        (last.efficiency > 1.5).then(|| {
            "The time falls as in a strong study. If the problem was the same at every count, leave out --weak.".into()
        })
    } else {
        let never_gains = series.points.iter().all(|point| point.speedup < 1.1);
        (never_gains && growth >= 2.0 && last.oversubscribed != Some(true) && last.disturbed != Some(true)).then(|| {
            "The time does not fall. If the problem grew with the count, this is a weak study: add --weak.".into()
        })
    }
}
