//! How a run that did not finish ended, or where it stands now, in sentences.

use std::collections::BTreeMap;

use super::text::{self, capitalized};
use super::units::{count, time};
use crate::model::{Fate, Rank};
use crate::summary::{Blocked, RankSummary, Summary};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub headline: String,
    /// The diagnosis of a hang: the cycle, or who holds the others up.
    pub verdict: Option<String>,
    /// One sentence for each group of ranks that fared alike, those that explain most first.
    pub ranks: Vec<String>,
}

impl Ending {
    /// None for a complete run.
    pub fn of(summary: &Summary) -> Option<Self> {
        let trust = &summary.trust;
        let headline = match () {
            () if summary.complete => return None,
            () if !trust.running_ranks.is_empty() => "The job is still running: the numbers cover it so far",
            () if !trust.ended_ranks.is_empty() => "The run ended before MPI_Finalize",
            () if !trust.cut_short_ranks.is_empty() => "The trace is cut short",
            () => "The trace is incomplete",
        };
        let blocked = summary.hang.as_ref().map_or(&[][..], |hang| &hang.blocked);
        let mut ranks = outside_calls(summary, blocked);
        ranks.extend(inside_calls(summary, blocked));
        Some(Self {
            headline: headline.into(),
            verdict: summary.hang.as_ref().map(|hang| hang.verdict.clone()),
            ranks,
        })
    }

    /// At most `limit` sentences, and then how many more there are.
    pub fn first_ranks(&self, limit: usize) -> Vec<String> {
        let rest = (self.ranks.len() > limit)
            .then(|| format!("And {} more.", count((self.ranks.len() - limit) as u64)));
        self.ranks.iter().take(limit).cloned().chain(rest).collect()
    }
}

/// `singular` and `plural` follow the ranks' names.
fn sentence(ranks: &[Rank], singular: &str, plural: &str, rest: &str) -> String {
    let verb = if ranks.iter().all(|rank| *rank == ranks[0]) { singular } else { plural };
    format!("{} {verb} {rest}.", capitalized(&text::ranks(ranks.iter().copied())))
}

fn outside_calls(summary: &Summary, blocked: &[Blocked]) -> Vec<String> {
    let is_blocked = |row: &RankSummary| blocked.binary_search_by_key(&row.rank, |call| call.rank).is_ok();
    let mut groups: BTreeMap<_, Vec<Rank>> = BTreeMap::new();
    for row in &summary.ranks {
        let place = match (&row.ended_in, &row.ended_at) {
            (Some(function), Some(site)) => format!("in {function} at {site}"),
            (Some(function), None) => format!("in {function}"),
            (None, _) => "outside MPI".into(),
        };
        let group = match &row.fate {
            Fate::Missing => (0, "is", "are", "missing: no readable files".into()),
            Fate::CutShort(reason) => {
                (1, "is", "are", format!("cut short: recording stopped ({reason}) and the program ran on"))
            }
            _ if is_blocked(row) => continue,
            Fate::Ended => (2, "ended", "ended", place),
            Fate::Running => (3, "is", "are", place),
            Fate::Finalized => (4, "reached", "reached", "MPI_Finalize".into()),
        };
        groups.entry(group).or_default().push(row.rank);
    }
    groups
        .iter()
        .map(|((_, singular, plural, rest), ranks)| sentence(ranks, singular, plural, rest))
        .collect()
}

fn inside_calls(summary: &Summary, blocked: &[Blocked]) -> Vec<String> {
    /// Where more ranks than this wait at one site, each for someone else, one sentence covers them all.
    const MOST_APART: usize = 4;
    let mut sites: BTreeMap<_, BTreeMap<String, Vec<&Blocked>>> = BTreeMap::new();
    for call in blocked {
        let is_running = summary.trust.running_ranks.binary_search(&call.rank).is_ok();
        sites.entry((call.site_id, is_running)).or_default().entry(awaited(call)).or_default().push(call);
    }
    let mut sentences = Vec::new();
    for ((_, is_running), mut groups) in sites {
        if groups.len() > MOST_APART {
            groups =
                [(", waiting for various ranks".into(), groups.into_values().flatten().collect())].into();
        }
        for (awaited, calls) in groups {
            let ranks: Vec<Rank> = calls.iter().map(|call| call.rank).collect();
            let longest = time(calls.iter().map(|call| call.for_s).fold(0.0, f64::max));
            let length = if calls.len() == 1 { longest } else { format!("up to {longest}") };
            let place = format!("in {} at {}", calls[0].function, calls[0].site);
            let text = if is_running {
                sentence(&ranks, "has been", "have been", &format!("{place} for {length}{awaited}"))
            } else {
                sentence(&ranks, "ended", "ended", &format!("{place}{awaited}"))
            };
            sentences.push((ranks.len(), ranks[0], text));
        }
    }
    // The odd ones out are the likelier culprits.
    sentences.sort();
    sentences.into_iter().map(|(.., text)| text).collect()
}

fn awaited(call: &Blocked) -> String {
    let tag = call.tag.map(|tag| format!(" (tag {tag})")).unwrap_or_default();
    let named = text::ranks(call.waits_for.iter().copied());
    match u64::from(call.waits_for_count).saturating_sub(call.waits_for.len() as u64) {
        _ if call.any_source => format!(", waiting for a message from any rank{tag}"),
        _ if call.waits_for.is_empty() => String::new(),
        0 => format!(", waiting for {named}{tag}"),
        unnamed => format!(", waiting for {named} and {} others{tag}", count(unnamed)),
    }
}
