//! Sorts runs into series and points: decides what the count counts, and whether the study is weak.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::fit::{MOST_RANKS, Sample, middle};
use super::measurements::{Measurement, Measurements, Quantity, group_by};
use super::profile::Profile;
use super::{Setting, Unit, Warning, WarningKind};

pub struct Arrangement {
    pub unit: Unit,
    pub weak: bool,
    pub series: Vec<RawSeries>,
}

pub struct RawSeries {
    pub settings: Vec<Setting>,
    /// By rising count.
    pub points: Vec<RawPoint>,
}

/// The repeats of one count, fastest first; never empty. Their values are times.
pub struct RawPoint {
    pub count: u32,
    pub runs: Vec<Measurement>,
}

impl RawPoint {
    pub fn sample(&self) -> Sample {
        Sample::new(self.count, self.runs.iter().map(|run| run.value).collect())
    }

    /// The one or two runs whose mean time is the median, so that what is split adds up to it.
    pub fn median_profiles(&self) -> Option<Vec<&Profile>> {
        middle(&self.runs).iter().map(|run| run.profile.as_ref()).collect()
    }
}

/// Takes the runs out of `study`, and leaves in its warnings what was assumed.
pub fn arrange(study: &mut Measurements, asked_weak: bool) -> Arrangement {
    let mut runs = std::mem::take(&mut study.runs);
    let unit = choose_unit(&mut runs);
    let count = |run: &Measurement| count_of(run, unit);
    let mut weak = asked_weak || study.weak == Some(true);
    if asked_weak && study.weak == Some(false) {
        let message = "The sweep was run as a strong study, and is read as a weak one because of --weak.";
        study.warnings.push(Warning::new(WarningKind::KindOfStudy, message));
    }

    let names = group_by(runs.iter().flat_map(|run| &run.settings), |setting| setting.name.clone());
    let names: Vec<String> = names.into_iter().map(|(name, _)| name).collect();
    let counts = distinct(&runs, count);
    for name in &names {
        let values = distinct(&runs, |run| setting(run, name));
        let follows_count =
            values == counts && distinct(&runs, |run| (count(run), setting(run, name))) == counts;
        let is_size = study.size.as_ref() == Some(name);
        if values > 1 && follows_count && is_size && !weak && study.weak.is_none() {
            weak = true;
            let message = format!(
                "Each {} count has its own \"{name}\", so this is read as a weak study, in which the work per {0} \
                 stays the same.",
                unit.singular()
            );
            study.warnings.push(Warning::new(WarningKind::KindOfStudy, message));
        }
        // What never varies, or only restates the count, tells no series apart.
        if values == 1 || (follows_count && (weak || study.weak.is_none()) && !name.is_empty()) {
            runs.iter_mut().for_each(|run| run.settings.retain(|setting| setting.name != *name));
        } else if weak && is_size {
            divide_size_by_count(&mut runs, name, unit);
        }
    }

    let groups = group_by(runs, |run| run.settings.clone());
    let series = groups.into_iter().map(|(settings, mut runs)| {
        if study.quantity == Quantity::Speedup {
            speedups_to_times(&mut runs, unit, weak, &mut study.warnings);
        }
        runs.sort_by(|one, other| one.value.total_cmp(&other.value));
        let points: BTreeMap<_, _> = group_by(runs, count).into_iter().collect();
        RawSeries {
            settings,
            points: points.into_iter().map(|(count, runs)| RawPoint { count, runs }).collect(),
        }
    });
    Arrangement { unit, weak, series: series.collect() }
}

fn count_of(run: &Measurement, unit: Unit) -> u32 {
    let threads = run.threads.unwrap_or(1);
    match unit {
        Unit::Ranks => run.ranks,
        Unit::Threads => threads,
        Unit::Cores => run.ranks.saturating_mul(threads).min(MOST_RANKS),
    }
}

fn setting<'a>(run: &'a Measurement, name: &str) -> Option<&'a Setting> {
    run.settings.iter().find(|setting| setting.name == name)
}

fn distinct<'a, K: std::hash::Hash + Eq>(
    runs: &'a [Measurement],
    key: impl Fn(&'a Measurement) -> K,
) -> usize {
    runs.iter().map(key).collect::<FxHashSet<K>>().len()
}

/// Whether grouping by `key` leaves every group more than one count.
fn all_span_counts<K: std::hash::Hash + Eq + Clone>(
    runs: &[Measurement],
    unit: Unit,
    key: impl Fn(&Measurement) -> K,
) -> bool {
    let varies =
        |group: &[&Measurement]| group.iter().any(|run| count_of(run, unit) != count_of(group[0], unit));
    group_by(runs, |run| key(run)).iter().all(|(_, group)| varies(group))
}

/// Where ranks and threads both vary, each thread count is a series, unless they make one ladder of cores.
fn choose_unit(runs: &mut [Measurement]) -> Unit {
    if distinct(runs, |run| run.threads) <= 1 {
        return Unit::Ranks;
    }
    if distinct(runs, |run| run.ranks) == 1 {
        return Unit::Threads;
    }
    let is_ladder =
        distinct(runs, |run| count_of(run, Unit::Cores)) == distinct(runs, |run| (run.ranks, run.threads));
    if is_ladder && !all_span_counts(runs, Unit::Ranks, |run| run.threads) {
        return Unit::Cores;
    }
    for run in runs {
        run.settings.extend(run.threads.map(|threads| Setting::new("threads", threads.to_string())));
    }
    Unit::Ranks
}

/// Weak series that give the whole problem's size are told apart by their size per rank.
fn divide_size_by_count(runs: &mut [Measurement], name: &str, unit: Unit) {
    let share = |run: &Measurement| {
        Some((setting(run, name)?.number()? / f64::from(count_of(run, unit))).to_string())
    };
    if all_span_counts(runs, unit, |run| setting(run, name).cloned()) || !all_span_counts(runs, unit, share) {
        return;
    }
    for run in runs {
        let Some(share) = share(run) else { continue };
        run.settings.retain(|setting| setting.name != name);
        run.settings.push(Setting::new(format!("{name} per {}", unit.singular()), share));
    }
}

/// Gives times in units of the one-rank time, which a table of speedups often leaves out.
fn speedups_to_times(runs: &mut Vec<Measurement>, unit: Unit, weak: bool, warnings: &mut Vec<Warning>) {
    let Some(first) = runs.iter().min_by_key(|run| count_of(run, unit)) else { return };
    let is_baseline = (first.value - 1.0).abs() <= 0.05;
    let assumption = match count_of(first, unit) {
        1 if !is_baseline => {
            Some(format!("The speedups were divided by that of {}, which is not 1.", unit.count(1)))
        }
        2.. if !is_baseline => {
            runs.push(Measurement {
                ranks: 1,
                threads: None,
                settings: Vec::new(),
                value: 1.0,
                profile: None,
            });
            Some(format!("The speedups were taken to be over {}, which has no row.", unit.count(1)))
        }
        _ => None,
    };
    let assumption = assumption.map(|message| Warning::new(WarningKind::Input, message));
    warnings.extend(assumption.filter(|warning| !warnings.contains(warning)));
    for run in runs {
        run.value = if weak { f64::from(count_of(run, unit)) } else { 1.0 } / run.value;
    }
}
