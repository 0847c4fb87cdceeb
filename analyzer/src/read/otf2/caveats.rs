//! Says what another tool's archive leaves out, and what that does to the numbers.

use std::collections::BTreeMap;

use super::archive::Archive;
use super::survey::Survey;
use crate::wording::units::counted;

/// `is_aligned` is None where the archive has one clock already.
pub fn of(archive: &Archive, surveys: &[Survey], is_aligned: Option<bool>) -> Vec<String> {
    let sum = |count: fn(&Survey) -> u64| surveys.iter().map(count).sum::<u64>();
    let mut functions = BTreeMap::<&str, bool>::new();
    for (name, has_records) in surveys.iter().flat_map(|survey| survey.communicating(archive)) {
        *functions.entry(name).or_default() |= has_records;
    }
    let silent: Vec<&str> = functions.into_iter().filter(|(_, known)| !known).map(|(name, _)| name).collect();
    let (lost, strays) = (sum(|survey| survey.receives.lost), sum(|survey| survey.strays));
    let caveats = [
        (lost > 0).then(|| {
            format!(
                "The trace lacks the completion of {}. Their messages are unmatched, waiting for them counts \
                 as communication, and a later receive with the same tag may be paired with the wrong send.",
                counted(lost, "nonblocking receive")
            )
        }),
        (!silent.is_empty()).then(|| {
            format!(
                "The trace names no partners for {}: waiting there counts as communication.",
                silent.join(", ")
            )
        }),
        (strays > 0).then(|| {
            format!(
                "Left out for want of a definition of their communicator: {}.",
                counted(strays, "operation")
            )
        }),
        surveys.iter().any(|survey| survey.was_paused).then(|| {
            "Recording was switched off for part of the run. If a message crossed such a switch, later ones \
             are paired wrongly."
                .into()
        }),
        is_aligned.filter(|_| surveys.len() > 1).map(|is_aligned| match is_aligned {
            true => {
                "EZTrace's ranks share no clock. They were aligned by their first messages, barriers and \
                     allreduces, and waits are only as good as that."
                    .into()
            }
            false => {
                "EZTrace's ranks share no clock, and no early barrier or allreduce aligns them: waits can be \
                      off by as much as the ranks started apart."
                    .into()
            }
        }),
    ];
    caveats.into_iter().flatten().collect()
}
