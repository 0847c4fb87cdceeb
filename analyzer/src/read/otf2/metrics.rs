//! A location's metrics as counters, and in our own archives as resource use.

use std::collections::BTreeMap;

use super::archive::{Archive, Location};
use super::codes::{metric, value};
use super::local::Id;
use super::records::Fields;
use super::walk::{Observer, Walk};
use crate::model::{Counter, Nanos, SpanLane, ThreadId, Usage};
use crate::read::readings::Readings;
use crate::read::soundness::LATEST;

pub struct Metrics<'a> {
    archive: &'a Archive,
    location: &'a Location,
    readings: BTreeMap<u32, Readings>,
    pub usage: Vec<Usage>,
}

impl<'a> Metrics<'a> {
    pub fn read(archive: &'a Archive, location: &'a Location) -> Self {
        let mut metrics = Self { archive, location, readings: BTreeMap::new(), usage: Vec::new() };
        Walk::through(archive, location, &mut metrics);
        metrics
    }

    pub fn counters(self) -> impl Iterator<Item = Counter> {
        let definitions = &self.archive.definitions;
        let whose = match self.location.lane {
            None | Some(SpanLane::Thread(ThreadId(0))) => String::new(),
            Some(SpanLane::Thread(thread)) => format!(" (thread {thread})"),
            Some(SpanLane::Queue(queue)) => format!(" (queue {queue})"),
        };
        self.readings.into_iter().map(move |(id, readings)| {
            let metric = &definitions.metrics[&id];
            Counter {
                name: format!("{}{whose}", definitions.string(metric.name)),
                unit: Some(definitions.string(metric.unit))
                    .filter(|unit| !["", "#"].contains(unit))
                    .map(Into::into),
                accumulates: matches!(metric.mode, metric::TOTAL | metric::INCREASE),
                readings: readings.kept(),
            }
        })
    }

    fn add(&mut self, time: Nanos, f: &mut Fields) -> Option<()> {
        let (set, count) = (self.location.local.global(Id::Metric, f.id()?), f.byte()?);
        if self.archive.is_ours && set == 0 {
            let mut next = || f.byte().and_then(|_| f.number());
            let nanos = |count: u64| Nanos(count.min(LATEST.0 as u64) as i64);
            let (cpu, main_cpu, in_mpi, resident_bytes) =
                (nanos(next()?), nanos(next()?), next()? != 0, next()?);
            let main_runnable = next().filter(|&count| count != u64::MAX).map(nanos);
            self.usage.push(Usage { time, cpu, main_cpu, main_runnable, in_mpi, resident_bytes });
            return Some(());
        }
        for id in self.archive.definitions.metric_sets.get(&set)?.iter().take(count.into()) {
            let metric = self.archive.definitions.metrics.get(id)?;
            let reading = match (f.byte()?, f.number()?) {
                (value::DOUBLE, bits) => f64::from_bits(bits),
                (value::INT64, bits) => bits as i64 as f64,
                (_, bits) => bits as f64,
            } * metric.scale;
            match self.readings.entry(*id).or_default() {
                _ if !reading.is_finite() => {}
                readings if metric.mode == metric::INCREASE => readings.push_increase(time, reading),
                readings => readings.push(time, reading),
            }
        }
        Some(())
    }
}

impl Observer for Metrics<'_> {
    fn metric(&mut self, time: Nanos, fields: &mut Fields) {
        self.add(time, fields);
    }
}
