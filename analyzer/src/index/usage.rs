//! CPU use and memory over time.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file::damaged;
use super::soundness::is_time;
use super::{Span, Timeline};
use crate::Result;
use crate::model::{Nanos, Rank, Trace};

/// Longer series are thinned. CPU time is a running total, so its means stay exact.
const MOST_READINGS: usize = 1 << 20;
const MOST_PER_RANK: usize = 1 << 14;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Reading {
    time: Nanos,
    cpu: Nanos,
    /// The most since the reading before.
    resident_bytes: u64,
}

/// A value over the ranks that have it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub min: f32,
    pub mean: f32,
    pub max: f32,
}

/// None where no rank has a reading on either side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UsageBin {
    /// 100 for one busy core.
    pub cpu_percent: Option<Spread>,
    pub resident_bytes: Option<Spread>,
}

pub(super) fn collect(trace: &dyn Trace) -> Result<Vec<Vec<Reading>>> {
    let ranks: Vec<_> = trace.run().rank_ids().collect();
    let most = (MOST_READINGS / ranks.len().max(1)).clamp(16, MOST_PER_RANK);
    let thinned = |rank| {
        let usage = trace.usage(rank)?;
        let (first, rest) = usage.split_at(usage.len().min(1));
        let groups = first.chunks(1).chain(rest.chunks(rest.len().div_ceil(most).max(1)));
        let readings = groups.filter_map(|group| {
            let resident_bytes = group.iter().map(|usage| usage.resident_bytes).max()?;
            group.last().map(|last| Reading { time: last.time, cpu: last.cpu, resident_bytes })
        });
        Ok(readings.collect())
    };
    ranks.into_par_iter().map(thinned).collect()
}

impl Timeline {
    /// The ranks' use in `bins` equal parts of `span`.
    pub fn usage(&self, ranks: &[Rank], span: Span, bins: usize) -> Result<Vec<UsageBin>> {
        let readings = self.lazily(&self.usage, || {
            let all: Vec<Vec<Reading>> = self.file.value(self.contents.usage)?;
            let is_sound = |reading: &Reading| is_time(reading.time) && reading.cpu >= Nanos::ZERO;
            (all.len() == self.rank_count() && all.iter().flatten().all(is_sound))
                .then_some(all)
                .ok_or_else(damaged)
        })?;
        let width = span.length().0.max(1) as f64 / bins as f64;
        let position = |time: Nanos| (time - span.start).0 as f64 / width;
        let (mut cpu, mut memory) = (Spreads::new(bins), Spreads::new(bins));
        // For one rank: how much of each bin its readings cover, and its CPU time and memory there.
        let (mut covered, mut busy, mut resident) = (vec![0.0; bins], vec![0.0; bins], vec![0.0_f32; bins]);
        for rank in ranks {
            let readings = &readings[rank.index()];
            let first = readings.partition_point(|reading| reading.time <= span.start).saturating_sub(1);
            for pair in readings[first..].windows(2).take_while(|pair| pair[0].time < span.end) {
                let (from, to) = (position(pair[0].time), position(pair[1].time));
                let percent = 100.0 * (pair[1].cpu - pair[0].cpu).0 as f32
                    / (pair[1].time - pair[0].time).0.max(1) as f32;
                for bin in from as usize..(to.ceil() as usize).min(bins) {
                    let shared = (to.min(bin as f64 + 1.0) - from.max(bin as f64)) as f32;
                    covered[bin] += shared;
                    busy[bin] += shared * percent;
                    resident[bin] = resident[bin].max(pair[1].resident_bytes as f32);
                }
            }
            for bin in (0..bins).filter(|&bin| covered[bin] > 0.0) {
                cpu.add(bin, busy[bin] / covered[bin]);
                memory.add(bin, resident[bin]);
            }
            [&mut covered, &mut busy, &mut resident].into_iter().for_each(|values| values.fill(0.0));
        }
        Ok((0..bins)
            .map(|bin| UsageBin { cpu_percent: cpu.of(bin), resident_bytes: memory.of(bin) })
            .collect())
    }
}

/// By bin: the least, the sum, the most and the count.
struct Spreads(Vec<(f32, f64, f32, u32)>);

impl Spreads {
    fn new(bins: usize) -> Self {
        Self(vec![(f32::MAX, 0.0, f32::MIN, 0); bins])
    }

    fn add(&mut self, bin: usize, value: f32) {
        let (min, sum, max, count) = self.0[bin];
        self.0[bin] = (min.min(value), sum + f64::from(value), max.max(value), count + 1);
    }

    fn of(&self, bin: usize) -> Option<Spread> {
        let (min, sum, max, count) = self.0[bin];
        (count > 0).then(|| Spread { min, mean: (sum / f64::from(count)) as f32, max })
    }
}
