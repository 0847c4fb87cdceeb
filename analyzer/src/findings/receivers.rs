//! Late receivers: sends that block until the receive is posted, while the sender has work to go on with.

use super::facts::and_others;
use super::{Candidate, Facts};
use crate::analysis::Change;
use crate::model::Role;
use crate::summary::{Finding, FindingKind, WaitKind};
use crate::wording::units::{counted, time};

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let mut waits: Vec<_> =
        facts.summary.wait_sites.iter().filter(|wait| wait.kind == WaitKind::LateReceiver).collect();
    waits.retain(|wait| wait.time_s >= facts.least_gain_s / 10.0);
    let waited_s: f64 = waits.iter().map(|wait| wait.time_s).sum();
    let worst = waits.first().filter(|_| waited_s >= facts.least_gain_s)?;

    let receive = worst.worst_partner_site.map_or("the receive".into(), |site| facts.place(site));
    let evidence = format!(
        "{}{} blocks for {} in all, over {}, because {receive} comes late.",
        facts.place(worst.site_id),
        and_others(waits.len()),
        time(waited_s),
        counted(waits.iter().map(|wait| wait.count).sum(), "call"),
    );
    let advice = if facts.run.function_at(worst.site_id).role == Role::Completion {
        "Post the receive with MPI_Irecv before the receiver's own work, or complete the send later, when its \
         buffer is needed again."
    } else if worst.function == "MPI_Ssend" {
        "MPI_Ssend always waits for the receiver. Use MPI_Isend, and complete it when the buffer is needed again."
    } else {
        "Messages this large wait for their receive. Post it early with MPI_Irecv, or send with MPI_Isend and \
         work on."
    };
    let finding = facts.finding(FindingKind::LateReceiver, "Late receiver", worst.site_id, Some(worst.worst));
    let remedy = Change::NeverBlockSends(waits.iter().map(|wait| wait.site_id).collect());
    Some(Candidate::new(Finding { evidence, advice: advice.into(), ..finding }, remedy))
}
