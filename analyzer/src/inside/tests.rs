//! Planted samples, spans and counters, whose sums can be worked out by hand.

use crate::Result;
use crate::analysis::{Selection, window};
use crate::builder::{MemoryTrace, TraceBuilder, ms};
use crate::diagnose::{analyze, summarize};
use crate::model::*;
use crate::summary::{Activity, FindingKind, Summary};

/// Times are given in milliseconds from the start of the window.
#[derive(Default)]
struct Planted {
    calls: MemoryTrace,
    code: Code,
    samples: [Samples; 2],
    spans: Vec<NamedSpan>,
    counters: Vec<Counter>,
}

impl Planted {
    fn on(calls: MemoryTrace) -> Self {
        Self { calls, ..Self::default() }
    }

    fn at(&self, time: i64) -> Nanos {
        window(&self.calls.run).0 + Nanos::millis(time)
    }

    /// One sample for each millisecond. A name says whose function it is.
    fn runs(mut self, rank: usize, times: std::ops::Range<i64>, stack: &[&str]) -> Self {
        let mut caller = Caller::Nobody;
        for name in ["_start"].iter().chain(stack) {
            let known = self.code.functions.iter().position(|function| function.name == *name);
            let place = PlaceId(known.unwrap_or(self.code.places.len()) as u32);
            if known.is_none() {
                let origin = match *name {
                    "MPI_Barrier" => Origin::Mpi,
                    "memcpy" => Origin::System,
                    "gomp_wait" => Origin::Threading,
                    _ => Origin::Program,
                };
                self.code.functions.push(CodeFunction {
                    name: name.to_string(),
                    module: "app".into(),
                    origin,
                });
                let (function, is_users) = (CodeId(place.0), origin == Origin::Program);
                self.code.places.push(Place(vec![Line { function, label: format!("{name}.c:1"), is_users }]));
            }
            self.samples[rank].frames.push(Frame { caller, place });
            caller = Caller::Frame(self.samples[rank].frames.len() as u32 - 1);
        }
        for time in times {
            let (time, frame) =
                (self.at(time) + Nanos::micros(500), self.samples[rank].frames.len() as u32 - 1);
            let sample = Sample { time, weight: Nanos::millis(1), frame, thread: ThreadId(0), core: 0 };
            self.samples[rank].samples.push(sample);
        }
        self
    }

    /// On rank 0.
    fn span(mut self, kind: SpanKind, name: &str, thread: u16, depth: u16, [start, end]: [i64; 2]) -> Self {
        let (names, name) = (&mut self.calls.run.span_names, SpanName { name: name.into(), kind });
        let id = names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        let (start, end, lane) = (self.at(start), self.at(end), SpanLane::Thread(ThreadId(thread)));
        self.spans.push(NamedSpan { start, end, name: SpanId(id as u32), lane, depth, bytes: 0 });
        self
    }
}

impl Trace for Planted {
    fn run(&self) -> &Run {
        &self.calls.run
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        self.calls.calls(rank)
    }

    fn usage(&self, rank: Rank) -> Result<Vec<Usage>> {
        self.calls.usage(rank)
    }

    fn spans(&self, rank: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        self.spans.iter().filter(|_| rank == Rank(0)).copied().for_each(visit);
        Ok(())
    }

    fn code(&self) -> &Code {
        &self.code
    }

    fn samples(&self, rank: Rank, _: usize) -> Result<Samples> {
        Ok(self.samples[rank.index()].clone())
    }

    fn counters(&self, _: Rank) -> Result<Vec<Counter>> {
        Ok(self.counters.clone())
    }
}

#[track_caller]
fn assert_close(found: impl Into<Option<f64>>, expected: f64) {
    let found = found.into().unwrap();
    assert!((found - expected).abs() <= 1e-3 * expected.abs().max(0.1), "{found} is not {expected}");
}

/// Both ranks run `common` for 100 ms, rank 1 then copies for 60 ms in `pack`, and after a barrier both
/// run `common` for 20 ms more.
fn uneven() -> Planted {
    let calls = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(100)).at("a.c:1").barrier().compute(ms(20)))
        .rank(1, |r| r.compute(ms(160)).at("a.c:1").barrier().compute(ms(20)));
    Planted::on(calls.build())
        .runs(0, 0..100, &["main", "common"])
        .runs(0, 100..160, &["main", "MPI_Barrier"])
        .runs(0, 160..180, &["main", "common"])
        .runs(1, 0..100, &["main", "common"])
        .runs(1, 100..160, &["main", "pack", "memcpy"])
        .runs(1, 160..180, &["main", "common"])
}

fn hotspots(summary: &Summary) -> Vec<(&str, f64)> {
    summary.hotspots.iter().map(|row| (&row.function[..], row.time_s)).collect()
}

#[test]
fn hot_spots_leave_out_mpi_and_are_split_by_stretch() {
    let summary = summarize(&uneven()).unwrap();
    assert_eq!(hotspots(&summary), [("common", 0.24), ("memcpy", 0.06)]);
    let rows = summary.inside.stretch_hotspots.iter();
    let before_barrier: Vec<_> = rows.filter(|row| row.site == "a.c:1").map(|row| row.time_s).collect();
    assert_eq!(before_barrier, [0.2, 0.06]);
}

#[test]
fn a_finding_names_the_uneven_function_and_not_the_costliest() {
    let evidence = &summarize(&uneven()).unwrap().findings[0].evidence;
    assert!(
        evidence.ends_with("Most of the excess is in memcpy, called from pack (pack.c:1)."),
        "{evidence}"
    );
}

#[test]
fn a_selection_takes_only_its_samples() {
    let selection = Selection { from_s: Some(0.09), to_s: Some(0.12), ranks: Some(vec![Rank(1)]) };
    let summary = analyze(&uneven(), &selection, &mut (), &|_| {}).unwrap();
    assert_eq!(hotspots(&summary), [("memcpy", 0.02), ("common", 0.01)]);
}

fn alone() -> Planted {
    Planted::on(TraceBuilder::with_ranks(1).rank(0, |r| r.compute(ms(100))).build())
}

#[test]
fn the_flame_graph_counts_recursion_once_and_marks_the_runtime() {
    let trace =
        alone().runs(0, 0..70, &["main", "walk", "walk"]).runs(0, 70..100, &["main", "gomp_wait", "memcpy"]);
    let summary = summarize(&trace).unwrap();
    assert_eq!((hotspots(&summary), summary.hotspots[0].total_s), (vec![("walk", 0.07)], 0.07));
    let bars: Vec<_> =
        summary.inside.flame.iter().map(|bar| (bar.depth, bar.start_s, bar.time_s, bar.activity)).collect();
    let (compute, threading) = (Activity::Compute, Activity::Threading);
    assert_eq!(
        bars,
        [
            (0, 0.0, 0.1, compute),
            (1, 0.0, 0.07, compute),
            (2, 0.0, 0.07, compute),
            (1, 0.07, 0.03, threading)
        ]
    );
}

/// Of 2 x 100 ms, the threads work for 20 ms in serial code, and for 70 ms and 30 ms in the region.
#[test]
fn thread_efficiency_is_work_over_the_threads_time() {
    let trace = alone()
        .span(SpanKind::Work, "loop", 0, 1, [20, 90])
        .span(SpanKind::Parallel, "loop", 0, 0, [20, 100])
        .span(SpanKind::Task, "task", 1, 2, [50, 60])
        .span(SpanKind::Barrier, "barrier", 1, 1, [45, 90])
        .span(SpanKind::Work, "loop", 1, 0, [25, 90]);
    let summary = summarize(&trace).unwrap();
    let threading = summary.inside.threading.unwrap();
    assert_close(threading.efficiency, 120.0 / 200.0);
    assert_close(threading.hybrid_efficiency, 120.0 / 200.0);
    assert_close(threading.serial_efficiency, 180.0 / 200.0);
    assert_close(threading.synchronization, 160.0 / 180.0);
    assert_close(threading.load_balance, 120.0 / 160.0);
    assert_eq!(summary.findings[0].kind, FindingKind::ThreadImbalance);
    assert_close(summary.findings[0].gain_s, 0.02);
}

#[test]
fn threads_of_a_rank_that_nobody_waits_for_are_no_finding() {
    let calls = TraceBuilder::with_ranks(2).each_rank(|_, r| r.compute(ms(100)).barrier()).build();
    let trace = Planted::on(calls)
        .span(SpanKind::Work, "loop", 0, 1, [0, 100])
        .span(SpanKind::Parallel, "loop", 0, 0, [0, 100])
        .span(SpanKind::Work, "loop", 1, 0, [0, 10]);
    assert_eq!(summarize(&trace).unwrap().findings, []);
}

#[test]
fn a_regions_own_time_leaves_out_the_regions_inside_it() {
    let trace = alone()
        .span(SpanKind::Region, "inner", 0, 2, [20, 30])
        .span(SpanKind::TbbRegion, "loop", 0, 1, [10, 50])
        .span(SpanKind::Region, "outer", 0, 0, [0, 60])
        .span(SpanKind::Region, "outer", 0, 0, [90, 140]);
    let outer = &summarize(&trace).unwrap().inside.spans[0];
    assert_eq!((outer.count, outer.time_s, outer.self_s), (2, 0.07, 0.06));
}

#[test]
fn a_counter_gives_its_increase_or_its_mean_within_the_window() {
    let mut trace = alone();
    let readings = vec![(trace.at(0), 10.0), (trace.at(200), 50.0)];
    let counter = |accumulates| Counter {
        name: format!("{accumulates}"),
        unit: None,
        accumulates,
        readings: readings.clone(),
    };
    trace.counters = vec![counter(false), counter(true)];
    let counters = summarize(&trace).unwrap().inside.counters;
    assert_close(counters[0].mean, 20.0);
    assert_close(counters[1].mean, 20.0);
    assert_close(counters[1].over_time[7], 200.0);
}
