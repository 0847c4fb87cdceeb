//! How well OpenMP's threads are used: serial time, imbalance, and time that even the busiest thread loses.
//!
//! Each execution of a parallel region is judged by itself, so imbalance that moves from thread to
//! thread shows too. One rank's executions are held at a time, 48 bytes each.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::flame::CallTree;
use super::hotspots::Tallies;
use super::probe::Placed;
use super::{Part, ratio};
use crate::Result;
use crate::model::{Batch, NamedSpan, Nanos, Rank, SpanId, SpanKind, SpanLane, ThreadId};
use crate::summary::{ParallelRegion, RankThreads, Threading};

const MAIN: SpanLane = SpanLane::Thread(ThreadId(0));

/// A time in which the main thread is not in serial code.
struct Execution {
    start: Nanos,
    end: Nanos,
    /// None where it waits for oneTBB or a device.
    region: Option<SpanId>,
    threads: u32,
    work: Nanos,
    most_work: Nanos,
}

struct RankResult {
    row: RankThreads,
    /// The main thread's time in MPI inside parallel regions.
    mpi_s: f64,
    regions: BTreeMap<SpanId, (f64, ParallelRegion)>,
    /// Which of its samples lie in serial code.
    serial_samples: Vec<usize>,
}

pub fn summarize(part: &Part, tree: &CallTree, profiles: &[Vec<Placed>]) -> Result<Option<Threading>> {
    let uses_openmp = part.trace.run().span_names.iter().any(|name| name.kind == SpanKind::Parallel);
    if !uses_openmp {
        return Ok(None);
    }
    let ranks = part.each_rank(|position, rank| of_rank(part, position, rank, &profiles[position]))?;
    let (mut serial, mut regions) = (Tallies::default(), BTreeMap::<_, (f64, ParallelRegion)>::new());
    for (rank, samples) in ranks.iter().zip(profiles) {
        rank.serial_samples.iter().for_each(|&index| serial.add(tree, rank.row.rank, &samples[index]));
        rank.regions.iter().for_each(|(&name, more)| add(regions.entry(name).or_default(), more));
    }
    let name = |id: SpanId| part.trace.run().span_names[id.index()].name.clone();
    let mut regions: Vec<_> =
        regions.into_iter().map(|(id, (_, row))| ParallelRegion { name: name(id), ..row }).collect();
    regions.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));

    // In seconds of all threads: what there is, and what is left after each loss.
    let sum = |seconds: &dyn Fn(&RankThreads, f64) -> f64| -> f64 {
        ranks.iter().map(|rank| seconds(&rank.row, rank.row.threads.into())).sum()
    };
    let whole = sum(&|rank, threads| threads * (rank.serial_s + rank.parallel_s));
    let in_use = sum(&|rank, threads| rank.serial_s + threads * rank.parallel_s);
    let running = in_use - sum(&|rank, threads| threads * rank.synchronization_s);
    let working = running - sum(&|rank, threads| threads * rank.imbalance_s);
    let useful = working - ranks.iter().map(|rank| rank.mpi_s).sum::<f64>();
    Ok(Some(Threading {
        hybrid_efficiency: ratio(useful.max(0.0), sum(&|_, threads| threads * part.summary.elapsed_s)),
        efficiency: ratio(working, whole),
        serial_efficiency: ratio(in_use, whole),
        load_balance: ratio(working, running),
        synchronization: ratio(running, in_use),
        serial_function: serial.costliest_first().first().map(|(function, tally)| {
            match tally.called_from(tree) {
                Some(caller) => format!("{}, called from {caller}", tree.name(*function)),
                None => format!("{} ({})", tree.name(*function), tally.line()),
            }
        }),
        ranks: ranks.into_iter().map(|rank| rank.row).collect(),
        regions,
    }))
}

/// Each row comes with the imbalance of its worst instance.
fn add((worst_s, total): &mut (f64, ParallelRegion), (imbalance_s, more): &(f64, ParallelRegion)) {
    if total.count == 0 || imbalance_s > worst_s {
        (*worst_s, total.worst) = (*imbalance_s, more.worst);
    }
    total.count += more.count;
    total.time_s += more.time_s;
    total.imbalance_s += more.imbalance_s;
    total.synchronization_s += more.synchronization_s;
}

fn of_rank(part: &Part, position: usize, rank: Rank, samples: &[Placed]) -> Result<RankResult> {
    let mut executions = executions(part, rank)?;
    add_work(part, rank, &mut executions)?;
    let threads = executions.iter().map(|execution| execution.threads).max().unwrap_or(0).max(1);
    let (mut row, mut regions) = (RankThreads { rank, threads, ..RankThreads::default() }, BTreeMap::new());
    for (execution, name) in executions.iter().filter_map(|execution| Some((execution, execution.region?))) {
        let (time_s, most_s) = ((execution.end - execution.start).seconds(), execution.most_work.seconds());
        let imbalance_s = (most_s - execution.work.seconds() / f64::from(threads)).max(0.0);
        let (synchronization_s, worst) =
            (time_s - most_s, part.instance(rank, (execution.start, execution.end)));
        let one =
            ParallelRegion { name: String::new(), count: 1, time_s, imbalance_s, synchronization_s, worst };
        add(regions.entry(name).or_default(), &(imbalance_s, one));
        row.parallel_s += time_s;
        row.imbalance_s += imbalance_s;
        row.synchronization_s += synchronization_s;
    }
    let mpi_s = time_in_mpi(part, rank, &executions)?.seconds();
    let not_serial: Nanos = executions.iter().map(|execution| execution.end - execution.start).sum();
    let rows = &part.summary.ranks;
    let compute_s = rows[position..].iter().find(|row| row.rank == rank).and_then(|row| row.compute_s);
    row.serial_s = (compute_s.unwrap_or(0.0) - (not_serial.seconds() - mpi_s)).max(0.0);
    let is_serial = |&index: &usize| {
        samples[index].sample.thread == ThreadId(0)
            && around(&executions, samples[index].sample.time).is_none()
    };
    Ok(RankResult { row, mpi_s, regions, serial_samples: (0..samples.len()).filter(is_serial).collect() })
}

fn kind(part: &Part, span: &NamedSpan) -> SpanKind {
    part.trace.run().span_names[span.name.index()].kind
}

/// In order, and none inside another.
fn executions(part: &Part, rank: Rank) -> Result<Vec<Execution>> {
    let mut all = Vec::<Execution>::new();
    part.trace.spans(rank, &mut |span| {
        let kind = kind(part, &span);
        if let (MAIN, SpanKind::Parallel | SpanKind::TbbRegion | SpanKind::DeviceWait, Some((start, end))) =
            (span.lane, kind, part.clip(span.start, span.end))
        {
            while all.pop_if(|inner| inner.end > start).is_some() {}
            let region = (kind == SpanKind::Parallel).then_some(span.name);
            all.push(Execution { start, end, region, threads: 0, work: Nanos::ZERO, most_work: Nanos::ZERO });
        }
    })?;
    Ok(all)
}

fn around(executions: &[Execution], time: Nanos) -> Option<usize> {
    let index = executions.partition_point(|execution| execution.end <= time);
    executions.get(index).filter(|execution| execution.start <= time).map(|_| index)
}

/// A thread works during its part and its tasks, but not in the barriers that lie between the two.
fn add_work(part: &Part, rank: Rank, executions: &mut [Execution]) -> Result<()> {
    let settle = |executions: &mut [Execution], (index, work): (usize, Nanos)| {
        let execution = &mut executions[index];
        let work = work.clamp(Nanos::ZERO, execution.end - execution.start);
        execution.threads += u32::from(execution.region.is_some());
        (execution.work, execution.most_work) = (execution.work + work, execution.most_work.max(work));
    };
    let mut current = FxHashMap::default();
    part.trace.spans(rank, &mut |span| {
        let sign = match kind(part, &span) {
            SpanKind::Work | SpanKind::Task => 1,
            SpanKind::Barrier => -1,
            _ => return,
        };
        let Some((start, end)) = part.clip(span.start, span.end) else { return };
        let Some(index) = around(executions, start) else { return };
        let lane = current.entry(span.lane).or_insert((index, Nanos::ZERO));
        if lane.0 != index {
            settle(executions, std::mem::replace(lane, (index, Nanos::ZERO)));
        }
        lane.1 += Nanos(sign * (end.min(executions[index].end) - start).0);
    })?;
    current.into_values().for_each(|last| settle(executions, last));
    Ok(())
}

fn time_in_mpi(part: &Part, rank: Rank, executions: &[Execution]) -> Result<Nanos> {
    let (mut stream, mut batch, mut rest, mut time) =
        (part.trace.calls(rank)?, Batch::default(), executions, Nanos::ZERO);
    while !rest.is_empty() {
        batch.clear();
        stream.read(&mut batch, 4096)?;
        if batch.calls.is_empty() {
            break;
        }
        for call in batch.calls.iter().filter(|call| call.thread == ThreadId(0)) {
            rest = &rest[rest.iter().take_while(|execution| execution.end <= call.enter).count()..];
            if let Some(execution) = rest.first().filter(|execution| execution.start < call.leave) {
                time += call.leave.min(execution.end) - call.enter.max(execution.start);
            }
        }
    }
    Ok(time)
}
