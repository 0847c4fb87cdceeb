//! OpenMP's threads: uneven work in parallel regions, serial code between them, and their own cost.
//!
//! The remedy shortens each rank's compute by what its threads lose, so a rank that others do not wait
//! for gains nothing.

use std::collections::BTreeMap;

use super::verdict::UNCERTAIN;
use super::{Candidate, Facts};
use crate::analysis::{Change, Scenario};
use crate::summary::{Finding, FindingKind, ParallelRegion, RankThreads, Threading};
use crate::wording::text::shortened;
use crate::wording::units::{counted, percent, ratio, time};

/// Starting and joining a team takes a few microseconds, which is much for a region shorter than this.
const SHORT_REGION_S: f64 = 50e-6;

/// What a rank loses in one way, and the finding that says so.
type Loss = (fn(&RankThreads) -> f64, fn(&Threading, &RankThreads) -> Option<Finding>);

pub fn propose(facts: &Facts) -> Vec<Candidate> {
    let Some(threading) = &facts.summary.inside.threading else { return Vec::new() };
    let losses: [Loss; 3] = [
        (|rank| rank.imbalance_s, imbalance),
        (|rank| rank.serial_s * (1.0 - 1.0 / f64::from(rank.threads)), serial),
        (|rank| rank.synchronization_s, synchronization),
    ];
    let candidate = |(loss, describe): Loss| {
        let worst = threading.ranks.iter().max_by(|a, b| loss(a).total_cmp(&loss(b)))?;
        let mut finding = describe(threading, worst).filter(|_| loss(worst) >= facts.least_gain_s)?;
        let cores = facts.rank(worst.rank)?.affinity.len();
        if (1..worst.threads as usize).contains(&cores) {
            finding.evidence +=
                &format!(" Its threads share {}, {UNCERTAIN}.", counted(cores as u64, "core"));
            finding.advice = format!(
                "First give each thread a core (Open MPI: --map-by slot:PE={}; Slurm: --cpus-per-task={0}), or run fewer \
                 threads. {}",
                worst.threads, finding.advice
            );
        }
        Some(Candidate::new(finding, remedy(facts, threading, loss)))
    };
    losses.into_iter().filter_map(candidate).collect()
}

/// Ranks that keep the same share of their compute, to a five-hundredth, are changed together.
fn remedy(facts: &Facts, threading: &Threading, loss: fn(&RankThreads) -> f64) -> Scenario {
    const STEPS: f64 = 500.0;
    let mut groups = BTreeMap::<u32, Vec<_>>::new();
    for rank in &threading.ranks {
        if let Some(compute_s) =
            facts.rank(rank.rank).and_then(|row| row.compute_s).filter(|&time_s| time_s > 0.0)
        {
            let kept = ((1.0 - loss(rank) / compute_s) * STEPS).round().max(1.0);
            groups.entry(kept as u32).or_default().push(rank.rank);
        }
    }
    let faster =
        |(kept, ranks)| Change::Faster { sites: None, ranks: Some(ranks), factor: STEPS / f64::from(kept) };
    Scenario(groups.into_iter().map(faster).collect())
}

fn costliest(threading: &Threading, loss: fn(&ParallelRegion) -> f64) -> Option<&ParallelRegion> {
    threading.regions.iter().max_by(|a, b| loss(a).total_cmp(&loss(b)))
}

fn at(region: &ParallelRegion, kind: FindingKind, title: &str, evidence: String, advice: &str) -> Finding {
    let (site, worst) = (Some(region.name.clone()), Some(region.worst));
    Finding { kind, title: title.into(), evidence, advice: advice.into(), gain_s: 0.0, site, worst }
}

fn imbalance(threading: &Threading, rank: &RankThreads) -> Option<Finding> {
    let region = costliest(threading, |region| region.imbalance_s)?;
    let busiest_s = region.time_s - region.synchronization_s;
    let evidence = format!(
        "In the parallel region in {}, the busiest thread works {} the mean. On rank {}, with {}, uneven work makes \
         the parallel regions {} longer.",
        shortened(&region.name, 120),
        ratio(busiest_s / (busiest_s - region.imbalance_s)),
        rank.rank,
        counted(rank.threads.into(), "thread"),
        time(rank.imbalance_s)
    );
    let advice = "Deal the iterations out with schedule(dynamic) or schedule(guided), or in smaller chunks.";
    Some(at(region, FindingKind::ThreadImbalance, "Thread imbalance", evidence, advice))
}

fn serial(threading: &Threading, rank: &RankThreads) -> Option<Finding> {
    let mut evidence = format!(
        "Rank {} computes for {} outside parallel regions ({} of its work), on one of its {} threads.",
        rank.rank,
        time(rank.serial_s),
        percent(rank.serial_s / (rank.serial_s + rank.parallel_s)),
        rank.threads
    );
    evidence.extend(
        threading
            .serial_function
            .iter()
            .map(|place| format!(" The costliest there is {}.", shortened(place, 200))),
    );
    Some(Finding {
        kind: FindingKind::IdleThreads,
        title: "Serial code between parallel regions".into(),
        evidence,
        advice: "Put that work into a parallel region, or run more ranks with fewer threads each.".into(),
        ..Finding::default()
    })
}

fn synchronization(threading: &Threading, rank: &RankThreads) -> Option<Finding> {
    let region = costliest(threading, |region| region.synchronization_s)?;
    let mean_s = region.time_s / region.count as f64;
    let evidence = format!(
        "The parallel region in {} runs {}, for {} each, and in {} of that time even its busiest thread does not \
         work. Rank {} loses {} that way.",
        shortened(&region.name, 120),
        counted(region.count, "time"),
        time(mean_s),
        percent(region.synchronization_s / region.time_s),
        rank.rank,
        time(rank.synchronization_s)
    );
    let advice = match mean_s < SHORT_REGION_S {
        true => {
            "The region is too short to pay for starting its threads. Move it outward, around the loop that repeats it."
        }
        false => {
            "Its threads take turns to wait at barriers, or are slow to start. Use nowait where it is safe, and check \
             that each thread has a core."
        }
    };
    Some(at(region, FindingKind::ThreadSynchronization, "Thread synchronization", evidence, advice))
}
