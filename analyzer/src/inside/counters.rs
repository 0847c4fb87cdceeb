//! The counters that an imported trace brings, over the ranks and over time.

use std::collections::BTreeMap;

use super::{Part, interpolate};
use crate::Result;
use crate::model::{Counter, Nanos};
use crate::summary::CounterSummary;

const STEPS: usize = 100;

pub fn summarize(part: &Part) -> Result<Vec<CounterSummary>> {
    let read = |_, rank| -> Result<Vec<_>> {
        Ok(part.trace.counters(rank)?.into_iter().filter_map(|counter| of_rank(part, counter)).collect())
    };
    let mut all = BTreeMap::<String, CounterSummary>::new();
    for one in part.each_rank(read)?.into_iter().flatten() {
        let Some(known) = all.get_mut(&one.name) else {
            all.insert(one.name.clone(), one);
            continue;
        };
        known.ranks += 1;
        (known.min, known.max) = (known.min.min(one.min), known.max.max(one.max));
        let means = known.over_time.iter_mut().zip(one.over_time).chain([(&mut known.mean, one.mean)]);
        means.for_each(|(mean, value)| *mean += (value - *mean) / f64::from(known.ranks));
    }
    Ok(all.into_values().collect())
}

fn of_rank(part: &Part, Counter { name, unit, accumulates, readings }: Counter) -> Option<CounterSummary> {
    let step_s = Some((part.end - part.start).seconds() / STEPS as f64).filter(|&step_s| step_s > 0.0)?;
    let at = |steps: f64| {
        interpolate(&readings, part.start + Nanos::from_seconds(steps * step_s), |&value| {
            value.is_finite().then_some(value)
        })
    };
    let in_step =
        |step: f64| if accumulates { Some((at(step + 1.0)? - at(step)?) / step_s) } else { at(step + 0.5) };
    let over_time: Vec<f64> = (0..STEPS).map(|step| in_step(step as f64)).collect::<Option<_>>()?;
    let value = over_time.iter().sum::<f64>() * if accumulates { step_s } else { 1.0 / STEPS as f64 };
    Some(CounterSummary { name, unit, accumulates, ranks: 1, min: value, mean: value, max: value, over_time })
}
