//! Load imbalance, imbalance that moves, and serial code. The remedy spreads the work; it deletes none.

use super::facts::and_others;
use super::work::{self, Shape, Work};
use super::{Candidate, Facts};
use crate::analysis::Change;
use crate::model::Rank;
use crate::summary::{Finding, FindingKind};
use crate::wording::units::{percent, ratio, time};

const MOST_CANDIDATES: usize = 4;

pub fn propose(facts: &Facts) -> Vec<Candidate> {
    let mut problems: Vec<Vec<Work>> = Vec::new();
    for piece in work::uneven(facts) {
        match problems.iter_mut().find(|problem| origin(facts, &problem[0]) == origin(facts, &piece)) {
            Some(problem) => problem.push(piece),
            None => problems.push(vec![piece]),
        }
    }
    let excess_s = |problem: &[Work]| problem.iter().map(Work::excess_s).sum::<f64>();
    // Small losses that only matter together are one finding, named after the largest.
    if problems.iter().all(|problem| excess_s(problem) < facts.least_gain_s) {
        problems = vec![problems.into_iter().flatten().collect()];
    }
    problems.retain(|problem| excess_s(problem) >= 0.8 * facts.least_gain_s);
    problems.sort_by(|a, b| excess_s(b).total_cmp(&excess_s(a)));
    problems.iter().take(MOST_CANDIDATES).map(|problem| candidate(facts, problem)).collect()
}

/// Pieces with one origin are one problem: a poor decomposition shows in every loop over it.
fn origin(facts: &Facts, piece: &Work) -> (Shape, Option<Rank>) {
    let efficiency = &facts.summary.efficiency;
    let compute_s = facts.rank(piece.busiest()).and_then(|rank| rank.compute_s).unwrap_or(0.0);
    let busy_overall = compute_s > (efficiency.mean_compute_s + efficiency.max_compute_s) / 2.0 + 1e-9;
    (piece.shape, (piece.shape == Shape::Steady && !busy_overall).then(|| piece.busiest()))
}

fn candidate(facts: &Facts, problem: &[Work]) -> Candidate {
    let stretches: Vec<_> =
        problem.iter().flat_map(|piece| &piece.stretches).map(|&(site, _)| site).collect();
    // A master would take its share between requests, which the others feel as having less to do.
    let remedy = if problem[0].shape == Shape::Steady && idle_rank(facts, &problem[0]).is_some() {
        let factor = facts.rank_count() / (facts.rank_count() - 1.0);
        Change::Faster { sites: Some(stretches.clone()), ranks: None, factor }
    } else {
        Change::BalanceStretches(stretches.clone())
    };
    Candidate { stretches, ..Candidate::new(describe(facts, problem), remedy) }
}

/// The one rank that has next to no work, where the others share this work evenly.
fn idle_rank(facts: &Facts, work: &Work) -> Option<Rank> {
    let (spread, mean_s, ranks) = (work.lead().spread, work.mean_s(), facts.rank_count());
    let others_are_even = spread.max_s <= 1.1 * mean_s * ranks / (ranks - 1.0);
    (others_are_even && facts.rank(spread.min_rank)?.compute_s? < 0.05 * mean_s).then_some(spread.min_rank)
}

/// The finding for pieces of work that have one origin, the worst first.
pub fn describe(facts: &Facts, problem: &[Work]) -> Finding {
    let worst = &problem[0];
    let waited_s = worst.sum(|stretch| stretch.caused_wait_s);
    let passed_on = worst.sum(|stretch| stretch.passed_on_s) / waited_s;
    let mut finding = match worst.shape {
        Shape::Serial if passed_on >= 0.5 => head_of_chain(facts, worst),
        Shape::Serial => serial(facts, worst),
        Shape::Steady => steady(facts, worst),
        Shape::Moving => moving(facts, worst),
    };
    finding.evidence += &format!("; other ranks wait {} for it in all", time(waited_s));
    if passed_on >= 0.5 {
        finding.evidence +=
            &format!(", {} of that through a rank that was itself waiting", percent(passed_on));
    }
    finding.evidence += ".";
    let rest_s: f64 = problem[1..].iter().map(|piece| piece.sum(|stretch| stretch.caused_wait_s)).sum();
    if let Some(next) = problem.get(1).filter(|_| rest_s >= 0.05 * waited_s) {
        let places = format!("{}{}", facts.place(next.site()), and_others(problem.len() - 1));
        finding.evidence +=
            &format!(" The gain includes {} of waiting from the work before {places}.", time(rest_s));
    }
    finding
}

fn at(facts: &Facts, kind: FindingKind, title: &str, work: &Work) -> Finding {
    facts.finding(kind, title, work.site(), facts.worst_wait_caused_at(work.site()).or(work.lead().longest))
}

fn computes_alone(facts: &Facts, work: &Work) -> String {
    let length = time(work.lead().spread.max_s);
    format!("Rank {} computes alone for {length} before {}", work.busiest(), facts.place(work.site()))
}

fn serial(facts: &Facts, work: &Work) -> Finding {
    let rank = facts.rank(work.busiest());
    let blocked_s = rank.and_then(|rank| Some(rank.off_core_s? - rank.runnable_s?));
    let advice = if blocked_s.is_some_and(|blocked_s| blocked_s > 0.8 * work.lead().spread.max_s) {
        "That rank spends about as long blocked, off its core. If it reads or writes files there, let every rank \
         do its own part, with MPI-IO for instance."
    } else {
        "Divide that work among the ranks: as it stands, more ranks will not shorten it."
    };
    let evidence = computes_alone(facts, work);
    Finding { evidence, advice: advice.into(), ..at(facts, FindingKind::SerialCode, "Serial code", work) }
}

fn head_of_chain(facts: &Facts, work: &Work) -> Finding {
    let advice = format!(
        "Divide that work among the ranks. The receives further down the chain only pass on rank {}'s delay, \
         so tuning them gains nothing.",
        work.busiest()
    );
    let evidence = computes_alone(facts, work);
    Finding { evidence, advice, ..at(facts, FindingKind::WaitChain, "Chain of waiting", work) }
}

fn steady(facts: &Facts, work: &Work) -> Finding {
    let (spread, mean_s, ranks) = (work.lead().spread, work.mean_s(), facts.rank_count());
    let evidence = format!(
        "Rank {} computes {} the mean ({} against {}) before {}",
        spread.max_rank,
        ratio(spread.max_s / mean_s),
        time(spread.max_s),
        time(mean_s),
        facts.place(work.site())
    );
    let advice = if let Some(idle) = idle_rank(facts, work) {
        format!(
            "Rank {idle} takes no share of the work. Give it one, or start one more rank to use its core."
        )
    } else if work.sum(|stretch| stretch.count as f64) <= 2.0 * ranks {
        "Spread that work more evenly: deal the tasks out cyclically or on demand, or size each rank's share \
         by its cost."
            .into()
    } else {
        format!(
            "Rank {} is slow step after step, so repartition: size each rank's part by its measured cost.",
            spread.max_rank
        )
    };
    Finding { evidence, advice, ..at(facts, FindingKind::LoadImbalance, "Load imbalance", work) }
}

fn moving(facts: &Facts, work: &Work) -> Finding {
    let critical_s = work.sum(|stretch| stretch.critical_s);
    let evidence = format!(
        "The slowest rank before {} changes from step to step: the slowest steps add up to {}, the mean rank's to {}",
        facts.place(work.site()),
        time(critical_s),
        time(work.mean_s())
    );
    let advice = if critical_s < 1.25 * work.mean_s() {
        "Differences this small may be noise from the machine: bind each rank to a core. If they stay, \
         synchronize less often, so that they even out."
    } else {
        "A fixed repartition will not help. Rebalance as the load moves, or synchronize less often, so that \
         slow and fast steps even out."
    };
    Finding {
        evidence,
        advice: advice.into(),
        ..at(facts, FindingKind::MovingImbalance, "Moving imbalance", work)
    }
}
