//! Puts the whole result together from a study's runs.

use rustc_hash::FxHashMap;

use super::arrange::{Arrangement, RawPoint, RawSeries, arrange};
use super::laws::Laws;
use super::loss::{Account, Comparison};
use super::measurements::{Measurements, Quantity};
use super::point::Baseline;
use super::{Options, Scaling, Series, Setting, Unit, isoefficiency, trend, warnings};

/// `study` has at least one run.
pub fn analyze(mut study: Measurements, options: &Options) -> Scaling {
    let profiles = study.runs.iter().filter_map(|run| run.profile.as_ref());
    let machine = profiles.max_by_key(|profile| profile.ranks).and_then(|profile| profile.machine.clone());
    let Arrangement { unit, weak, series: raw_series } = arrange(&mut study, options.weak);
    let in_seconds = study.quantity == Quantity::Seconds;
    let mut series: Vec<Series> = (raw_series.iter())
        .map(|raw| {
            let first = raw.points[0].sample();
            one_series(
                raw,
                Baseline { ranks: first.ranks, time: first.median(), weak, unit, in_seconds },
                options,
            )
        })
        .collect();
    compare(&mut series);
    super::transfers::add(&mut series, &raw_series);
    let size = study.size.filter(|_| !weak);
    Scaling {
        title: study.title,
        timed: study.timed,
        machine,
        weak,
        unit,
        target_efficiency: options.target_efficiency,
        isoefficiency: size
            .map_or(Vec::new(), |size| isoefficiency::find(&series, &size, options.target_efficiency)),
        series,
        warnings: study.warnings,
    }
}

fn one_series(raw: &RawSeries, baseline: Baseline, options: &Options) -> Series {
    let samples: Vec<_> = raw.points.iter().map(RawPoint::sample).collect();
    let points: Vec<_> =
        raw.points.iter().zip(&samples).map(|(raw, sample)| baseline.point(raw, sample)).collect();
    let laws = Laws::new(baseline, &samples, options);
    let fastest = samples.iter().min_by(|one, other| one.median().total_cmp(&other.median()));
    let efficient = points.iter().rfind(|point| point.efficiency >= options.target_efficiency - 1e-12);
    let mut series = Series {
        label: Setting::label(&raw.settings),
        settings: raw.settings.clone(),
        baseline_ranks: baseline.ranks,
        trend: trend::read(
            baseline,
            &samples,
            laws.fits(),
            points.iter().any(|point| point.oversubscribed == Some(true)),
        ),
        amdahl: laws.amdahl(),
        gustafson: laws.gustafson(),
        speedup_limit: laws.speedup_limit(),
        overhead: laws.overhead(),
        fastest_ranks: fastest.map(|sample| sample.ranks).filter(|_| !baseline.weak),
        efficient_ranks: efficient.map_or(baseline.ranks, |point| point.ranks),
        forecast: laws.forecast(),
        points,
        explained_ranks: None,
        headline: None,
        worst_stretches: Vec::new(),
        worst_calls: Vec::new(),
        transfers: Vec::new(),
        transports: Vec::new(),
        warnings: Vec::new(),
    };
    // A trace tells what ranks lose to each other; of threads it knows too little.
    if baseline.unit == Unit::Ranks {
        explain(&mut series, raw, baseline);
    }
    series.warnings = warnings::of(&series, raw, baseline);
    series
}

/// Adds what the traces say.
fn explain(series: &mut Series, raw: &RawSeries, baseline: Baseline) {
    let accounts: Vec<_> =
        raw.points.iter().map(|point| Some(Account::new(&point.median_profiles()?))).collect();
    let Some(before) = &accounts[0] else { return };
    // An oversubscribed point loses its time to the machine, so it is the last choice to explain.
    let traced = (1..accounts.len()).filter(|&index| accounts[index].is_some());
    let explained = traced.max_by_key(|&index| series.points[index].oversubscribed != Some(true));
    for (index, (point, after)) in series.points.iter_mut().zip(&accounts).enumerate() {
        let Some(after) = after else { continue };
        let comparison = Comparison { baseline, before, after };
        point.factors = Some(comparison.factors());
        point.loss = (index > 0).then(|| comparison.loss());
        if let Some(loss) = point.loss.as_ref().filter(|_| Some(index) == explained) {
            series.explained_ranks = Some(point.ranks);
            series.headline = Some(loss.sentence.clone());
            series.worst_stretches = comparison.worst_stretches();
            series.worst_calls = comparison.worst_calls();
        }
    }
}

fn compare(series: &mut [Series]) {
    let mut times: FxHashMap<u32, (usize, f64)> = FxHashMap::default();
    for point in series.iter().flat_map(|series| &series.points) {
        let (measured, best) = times.entry(point.ranks).or_insert((0, f64::INFINITY));
        (*measured, *best) = (*measured + 1, best.min(point.time_s.unwrap_or(f64::INFINITY)));
    }
    for point in series.iter_mut().flat_map(|series| &mut series.points) {
        let (measured, best) = times[&point.ranks];
        point.time_over_best = point.time_s.filter(|_| measured > 1).map(|time| time / best);
    }
}
