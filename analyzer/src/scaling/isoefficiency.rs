//! How large the problem must be to keep an efficiency `E` at each count.
//!
//! That takes `T_1 / T_o >= E/(1-E)`, with `T_o = p T_p - T_1`. Work and overhead both tend to be powers
//! of the size, so the ratio is followed from size to size on a log-log scale.

use std::collections::BTreeSet;

use super::fit::mean;
use super::measurements::group_by;
use super::{Isoefficiency, Series, Setting, SizeBasis, SizeNeeded};

/// A size further than this factor beyond the measured ones is not worth a guess.
const FURTHEST: f64 = 100.0;

/// One for each combination of the other settings under which `parameter` has several sizes.
pub fn find(series: &[Series], parameter: &str, target: f64) -> Vec<Isoefficiency> {
    let others = |series: &Series| -> Vec<Setting> {
        series.settings.iter().filter(|setting| setting.name != parameter).cloned().collect()
    };
    let groups = group_by(series, |series| others(series)).into_iter().filter_map(|(settings, group)| {
        let size =
            |series: &Series| series.settings.iter().find(|setting| setting.name == parameter)?.number();
        // Efficiencies compare only against one baseline, and large problems may not fit on few ranks.
        let baseline = group.iter().map(|series| series.baseline_ranks).min()?;
        let comparable = group.into_iter().filter(|series| series.baseline_ranks == baseline);
        let mut sized: Vec<(f64, &Series)> =
            comparable.filter_map(|series| Some((size(series)?, series))).collect();
        sized.sort_by(|one, other| one.0.total_cmp(&other.0));
        let takes_longer =
            |pair: &[(f64, &Series)]| match (pair[0].1.points[0].time_s, pair[1].1.points[0].time_s) {
                (Some(smaller), Some(larger)) => pair[0].0 < pair[1].0 && smaller < larger,
                _ => pair[0].0 < pair[1].0,
            };
        if sized.len() < 2 || !sized.windows(2).all(takes_longer) {
            return None;
        }
        let counts: BTreeSet<u32> =
            sized.iter().flat_map(|(_, series)| &series.points[1..]).map(|point| point.ranks).collect();
        let points: Vec<SizeNeeded> =
            counts.into_iter().map(|ranks| size_needed(&sized, ranks, target)).collect();
        let exponent = exponent(&points);
        Some(Isoefficiency {
            label: Setting::label(&settings),
            parameter: parameter.into(),
            points,
            exponent,
        })
    });
    groups.filter(|found| !found.points.is_empty()).collect()
}

#[derive(Clone, Copy)]
struct Measured {
    size: f64,
    baseline_time_s: Option<f64>,
    efficiency: f64,
}

fn size_needed(sized: &[(f64, &Series)], ranks: u32, target: f64) -> SizeNeeded {
    let measured: Vec<Measured> = (sized.iter())
        .filter_map(|&(size, series)| {
            let at = series.points.binary_search_by_key(&ranks, |point| point.ranks).ok()?;
            let efficiency = series.points[at].efficiency;
            Some(Measured { size, baseline_time_s: series.points[0].time_s, efficiency })
        })
        .collect();
    let out_of_reach = SizeNeeded { ranks, size: None, baseline_time_s: None, basis: SizeBasis::OutOfReach };
    let (from, to, basis) = match measured.iter().rposition(|at| at.efficiency < target) {
        None => {
            let Measured { size, baseline_time_s, .. } = measured[0];
            return SizeNeeded { ranks, size: Some(size), baseline_time_s, basis: SizeBasis::AtMost };
        }
        Some(last) if last + 1 < measured.len() => {
            (measured[last], measured[last + 1], SizeBasis::Interpolated)
        }
        Some(0) => return out_of_reach,
        Some(last) => (measured[last - 1], measured[last], SizeBasis::Extrapolated),
    };
    // The logarithm of T_1 / T_o, which has none where the speedup is perfect or better.
    let odds = |efficiency: f64| (efficiency / (1.0 - efficiency)).ln();
    let way = match to.efficiency.max(target) < 1.0 {
        true => (odds(target) - odds(from.efficiency)) / (odds(to.efficiency) - odds(from.efficiency)),
        false => (target - from.efficiency) / (to.efficiency - from.efficiency),
    };
    let along = |from: f64, to: f64| from * (to / from).powf(way);
    let size = along(from.size, to.size);
    if to.efficiency <= from.efficiency || size > FURTHEST * to.size {
        return out_of_reach;
    }
    let baseline_time_s = from.baseline_time_s.zip(to.baseline_time_s).map(|(from, to)| along(from, to));
    SizeNeeded { ranks, size: Some(size), baseline_time_s, basis }
}

/// The slope of the sizes against the counts on a log-log scale.
fn exponent(points: &[SizeNeeded]) -> Option<f64> {
    let found = points.iter().filter(|point| point.basis != SizeBasis::AtMost);
    let logs: Vec<(f64, f64)> =
        found.filter_map(|point| Some((f64::from(point.ranks).ln(), point.size?.ln()))).collect();
    let center = mean(logs.iter().map(|(x, _)| *x));
    let moment =
        |of: fn(&(f64, f64)) -> f64| logs.iter().map(|point| (point.0 - center) * of(point)).sum::<f64>();
    (logs.len() >= 2).then(|| moment(|point| point.1) / moment(|point| point.0))
}
