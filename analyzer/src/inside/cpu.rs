//! The CPU summary. The kernel's totals give the amounts, and the samples divide the user time.

use std::collections::BTreeMap;

use super::probe::Placed;
use super::{Part, interpolate, ratio};
use crate::Result;
use crate::model::{Host, HostId, Nanos, Rank, Resources};
use crate::summary::{Activity, Cpu, CpuUse};

pub fn summarize(part: &Part, profiles: &[Vec<Placed>]) -> Result<Option<Cpu>> {
    let ranks = part.each_rank(|position, rank| {
        Ok(of_rank(part, rank, &part.trace.resources(rank)?, &profiles[position]))
    })?;
    let ranks: Vec<_> = ranks.into_iter().flatten().collect();
    if ranks.is_empty() {
        return Ok(None);
    }
    let (run, total) = (part.trace.run(), total(&ranks));
    let mut hosts = BTreeMap::<HostId, BTreeMap<u16, f64>>::new();
    for (rank, samples) in part.ranks.iter().zip(profiles) {
        let Some(cores) = run.ranks[rank.index()].host.map(|host| hosts.entry(host).or_default()) else {
            continue;
        };
        for placed in samples {
            *cores.entry(placed.sample.core).or_default() += placed.sample.weight.seconds();
        }
    }
    let elapsed_s = part.summary.elapsed_s;
    let utilization = |busy_s: f64, cores: fn(&Host) -> Option<u32>| {
        let cores: f64 =
            hosts.keys().map(|host| cores(&run.hosts[host.index()]).map(f64::from)).sum::<Option<_>>()?;
        ratio(busy_s, cores * elapsed_s).map(|share| share.min(1.0))
    };
    // Two threads on one physical core keep it busy only once.
    let per_core = || hosts.values().flat_map(BTreeMap::values);
    let unshared = ratio(per_core().map(|busy_s| busy_s.min(elapsed_s)).sum(), per_core().sum());
    Ok(Some(Cpu {
        logical_core_utilization: utilization(total.cpu_s, |host| host.logical_cores),
        physical_core_utilization: unshared
            .and_then(|share| utilization(total.cpu_s * share, |host| host.physical_cores)),
        effective_utilization: total
            .effective_s
            .and_then(|busy_s| utilization(busy_s, |host| host.logical_cores)),
        total,
        ranks,
    }))
}

fn of_rank(part: &Part, rank: Rank, readings: &[(Nanos, Resources)], samples: &[Placed]) -> Option<CpuUse> {
    // The tracer's reading in MPI_Init stands for the rank's start. Interpolating would lose a share
    // of what the program does first.
    let started = part.trace.run().ranks[rank.index()].started.filter(|&started| part.start <= started);
    let in_init =
        started.and_then(|started| readings.iter().map(|&(time, _)| time).rfind(|&time| time <= started));
    let start = in_init.map_or(part.start, |time| time.min(part.start));
    let used = |field: fn(&Resources) -> Option<u64>| {
        let at = |time| interpolate(readings, time, |reading| field(reading).map(|total| total as f64));
        Some((at(part.end)? - at(start)?).round() as u64)
    };
    let up_to_end = readings.iter().take(readings.partition_point(|&(time, _)| time < part.end) + 1);
    let (user_s, system_s) =
        (used(|r| Some(r.user_ns))? as f64 / 1e9, used(|r| Some(r.system_ns))? as f64 / 1e9);
    let sampled = |activity: Option<Activity>| {
        let fitting =
            samples.iter().filter(|placed| activity.is_none_or(|activity| activity == placed.leaf.activity));
        fitting.map(|placed| placed.sample.weight).sum::<Nanos>().seconds()
    };
    // A rank that only sleeps has no samples, and nothing to divide either.
    let is_idle = user_s < 0.01 && !part.trace.code().places.is_empty();
    let doing = |activity| {
        let share = ratio(sampled(Some(activity)), sampled(None));
        share.or(is_idle.then_some(f64::from(activity == Activity::Compute))).map(|share| share * user_s)
    };
    // The kernel's own peak lags a little behind the readings of the resident size.
    let rows = &part.summary.ranks;
    let seen_bytes =
        rows.binary_search_by_key(&rank, |row| row.rank).ok().and_then(|row| rows[row].peak_memory_bytes);
    let (instructions, cycles) = (used(|r| r.instructions), used(|r| r.cycles));
    Some(CpuUse {
        rank: Some(rank),
        cpu_s: user_s + system_s,
        effective_s: doing(Activity::Compute),
        mpi_spin_s: doing(Activity::Mpi),
        thread_spin_s: doing(Activity::Threading),
        tracer_s: doing(Activity::Tracer),
        system_s,
        threads: up_to_end.clone().filter_map(|(_, reading)| reading.threads).max(),
        voluntary_switches: used(|r| Some(r.voluntary_switches))?,
        involuntary_switches: used(|r| Some(r.involuntary_switches))?,
        minor_faults: used(|r| Some(r.minor_faults))?,
        major_faults: used(|r| Some(r.major_faults))?,
        peak_memory_bytes: up_to_end
            .map(|(_, reading)| reading.peak_resident_bytes)
            .chain(seen_bytes)
            .max()?,
        read_bytes: used(|r| r.read_bytes),
        written_bytes: used(|r| r.written_bytes),
        instructions,
        cycles,
        cpi: cpi(cycles, instructions),
        cache_misses: used(|r| r.cache_misses),
        binding: part.trace.run().ranks[rank.index()].affinity.clone(),
    })
}

fn cpi(cycles: Option<u64>, instructions: Option<u64>) -> Option<f64> {
    ratio(cycles? as f64, instructions? as f64)
}

/// A sum is unknown if any rank's part is.
fn total(ranks: &[CpuUse]) -> CpuUse {
    let seconds = |field: fn(&CpuUse) -> Option<f64>| ranks.iter().map(field).sum::<Option<f64>>();
    let count = |field: fn(&CpuUse) -> Option<u64>| {
        ranks.iter().try_fold(0u64, |sum, rank| sum.checked_add(field(rank)?))
    };
    let (instructions, cycles) = (count(|rank| rank.instructions), count(|rank| rank.cycles));
    CpuUse {
        rank: None,
        cpu_s: ranks.iter().map(|rank| rank.cpu_s).sum(),
        effective_s: seconds(|rank| rank.effective_s),
        mpi_spin_s: seconds(|rank| rank.mpi_spin_s),
        thread_spin_s: seconds(|rank| rank.thread_spin_s),
        tracer_s: seconds(|rank| rank.tracer_s),
        system_s: ranks.iter().map(|rank| rank.system_s).sum(),
        threads: ranks.iter().filter_map(|rank| rank.threads).max(),
        voluntary_switches: count(|rank| Some(rank.voluntary_switches)).unwrap_or(u64::MAX),
        involuntary_switches: count(|rank| Some(rank.involuntary_switches)).unwrap_or(u64::MAX),
        minor_faults: count(|rank| Some(rank.minor_faults)).unwrap_or(u64::MAX),
        major_faults: count(|rank| Some(rank.major_faults)).unwrap_or(u64::MAX),
        peak_memory_bytes: ranks.iter().map(|rank| rank.peak_memory_bytes).max().unwrap_or_default(),
        read_bytes: count(|rank| rank.read_bytes),
        written_bytes: count(|rank| rank.written_bytes),
        instructions,
        cycles,
        cpi: cpi(cycles, instructions),
        cache_misses: count(|rank| rank.cache_misses),
        binding: Vec::new(),
    }
}
