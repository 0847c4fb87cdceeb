//! Chains of waiting: ranks that take turns, because each needs the result of the one before.
//!
//! The remedy lets the turns overlap, so that the critical path holds each stretch only as long as the
//! mean rank does. It cannot gain more than dependencies cost the run. The same remedy measures imbalance
//! that moves between neighbours, where no collective marks off the steps.

use super::facts::and_others;
use super::work::{self, Shape, Work};
use super::{Candidate, Facts, imbalance};
use crate::analysis::{Change, Scenario};
use crate::model::Role;
use crate::summary::{Finding, FindingKind, WaitKind};
use crate::wording::units::time;

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let summary = facts.summary;
    let serialization_s = summary.efficiency.ideal_s - summary.efficiency.max_compute_s;
    let receiving_s = facts.waiting_of_kind(WaitKind::LateSender);
    if serialization_s < facts.least_gain_s || receiving_s < 0.3 * summary.waiting.total_s {
        return None;
    }
    let mut turns: Vec<_> = work::substantial(facts).collect();
    turns.retain(|(_, stretch)| {
        stretch.critical_imbalance_s >= facts.least_gain_s / 10.0 && stretch.spread.mean_s > 0.0
    });
    turns.sort_by(|a, b| b.1.critical_imbalance_s.total_cmp(&a.1.critical_imbalance_s));
    if turns.iter().map(|(_, stretch)| stretch.critical_imbalance_s).sum::<f64>() < facts.least_gain_s {
        return None;
    }
    let passes_a_message =
        |site| matches!(facts.run.function_at(site).role, Role::PointToPoint | Role::Completion);
    let &(site, lead) = turns.first().filter(|&&(site, _)| passes_a_message(site))?;
    let receive = summary.wait_sites.iter().find(|wait| wait.kind == WaitKind::LateSender)?;

    let evidence = format!(
        "Ranks take turns at the work before {}{}: it puts {} on the critical path, though the mean rank has {} \
         of it. They wait {} in all in {}.",
        facts.place(site),
        and_others(turns.len()),
        time(turns.iter().map(|(_, stretch)| stretch.critical_s).sum()),
        time(turns.iter().map(|(_, stretch)| stretch.spread.mean_s).sum()),
        time(receive.time_s),
        facts.place(receive.site_id),
    );
    let advice = "Send what the next rank needs as early as possible, in smaller pieces if need be, and do the \
                  rest of the work afterwards. The gain is for turns that overlap fully.";
    let finding = facts.finding(FindingKind::WaitChain, "Chain of waiting", site, Some(receive.worst));
    // An exchange that sends before it waits takes no turns, if slow steps can explain the path's length.
    let steps = lead.count as f64 / f64::from(lead.spread.ranks);
    let longest_s = lead.longest.map_or(0.0, |longest| longest.to_s - longest.from_s);
    let finding = if receive.function != "MPI_Recv" && steps * longest_s >= 0.9 * lead.critical_s {
        let pieces: Vec<_> =
            turns.iter().map(|&turn| Work { stretches: vec![turn], shape: Shape::Moving }).collect();
        imbalance::describe(facts, &pieces)
    } else {
        Finding { evidence, advice: advice.into(), ..finding }
    };
    let overlapped = turns.iter().map(|&(site, stretch)| Change::Faster {
        sites: Some(vec![site]),
        ranks: None,
        factor: stretch.critical_s / stretch.spread.mean_s,
    });
    Some(Candidate {
        finding,
        remedy: Scenario(overlapped.collect()),
        stretches: turns.iter().map(|&(site, _)| site).collect(),
        most_gain_s: serialization_s,
        is_certain: false,
    })
}
