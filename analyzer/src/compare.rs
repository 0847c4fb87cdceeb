//! What got faster or slower between two runs. Serializing a [`Comparison`] gives `compare --json`.
//!
//! Times are means over the ranks, so that they are parts of the elapsed time and runs of different
//! sizes can be compared.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::Role;
use crate::summary::{Efficiency, Parts, Summary};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub elapsed: Change,
    /// Both runs were recorded to their end.
    pub complete: bool,
    pub before: Side,
    pub after: Side,
    /// Compute, communication, synchronization and I/O.
    pub parts: Vec<Row>,
    /// These three have the largest change first.
    pub functions: Vec<Row>,
    pub sites: Vec<Row>,
    pub stretches: Vec<Row>,
    /// Why the runs may not be comparable, in sentences.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Side {
    pub ranks: usize,
    pub efficiency: Efficiency,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub before_s: f64,
    pub after_s: f64,
    /// Positive when slower.
    pub change_s: f64,
    /// As a fraction of `before_s`; None where that is zero.
    pub change: Option<f64>,
}

impl Change {
    fn new(before_s: f64, after_s: f64) -> Self {
        let change_s = after_s - before_s;
        Self { before_s, after_s, change_s, change: (before_s > 0.0).then(|| change_s / before_s) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// The part, or the MPI function.
    pub name: String,
    /// The site in the later run, or in the earlier one if it is gone.
    pub site: Option<String>,
    /// The site in the earlier run, if an edit has moved it.
    pub moved_from: Option<String>,
    #[serde(flatten)]
    pub time: Change,
    /// Over all ranks; None for a part.
    pub before_calls: Option<u64>,
    pub after_calls: Option<u64>,
}

impl Comparison {
    pub fn of(before: &Summary, after: &Summary) -> Self {
        let side = |summary: &Summary| Side { ranks: summary.ranks.len(), efficiency: summary.efficiency };
        let rows = |entries: fn(&Summary) -> Vec<Entry>| paired(entries(before), entries(after));
        Self {
            elapsed: Change::new(before.elapsed_s, after.elapsed_s),
            complete: before.complete && after.complete,
            before: side(before),
            after: side(after),
            parts: parts(&before.parts, &after.parts),
            functions: rows(functions),
            sites: rows(sites),
            stretches: rows(stretches),
            warnings: warnings(before, after),
        }
    }

    /// Whether the elapsed time grew by more than the fraction `threshold`.
    pub fn is_slower_than(&self, threshold: f64) -> bool {
        self.elapsed.change_s > threshold * self.elapsed.before_s
    }
}

fn parts(before: &Parts, after: &Parts) -> Vec<Row> {
    let row = |name: &str, part: fn(&Parts) -> f64| Row {
        name: name.into(),
        site: None,
        moved_from: None,
        time: Change::new(part(before), part(after)),
        before_calls: None,
        after_calls: None,
    };
    vec![
        row("compute", |parts| parts.compute_s),
        row("communication", |parts| parts.communication_s),
        row("synchronization", |parts| parts.synchronization_s),
        row("io", |parts| parts.io_s),
    ]
}

/// One run's half of a row.
#[derive(Clone, Copy)]
struct Entry<'a> {
    function: &'a str,
    caller: Option<&'a str>,
    site: Option<&'a str>,
    time_s: f64,
    calls: u64,
}

impl<'a> Entry<'a> {
    /// Within one file, a longer label has a later line.
    fn line_order(&self) -> (Option<usize>, Option<&'a str>) {
        (self.site.map(str::len), self.site)
    }
}

/// Start-up and shutdown lie outside the elapsed time, and vary much from run to run.
fn is_inside_window(role: Role) -> bool {
    !matches!(role, Role::Init | Role::Finalize)
}

fn functions(summary: &Summary) -> Vec<Entry<'_>> {
    (summary.functions.iter().filter(|row| is_inside_window(row.role)))
        .map(|row| Entry {
            function: &row.name,
            caller: None,
            site: None,
            time_s: row.spread.mean_s,
            calls: row.calls,
        })
        .collect()
}

fn sites(summary: &Summary) -> Vec<Entry<'_>> {
    (summary.sites.iter().filter(|row| is_inside_window(row.role)))
        .map(|row| Entry {
            function: &row.function,
            caller: row.caller.as_deref(),
            site: Some(&row.site),
            time_s: row.spread.mean_s,
            calls: row.calls,
        })
        .collect()
}

fn stretches(summary: &Summary) -> Vec<Entry<'_>> {
    (summary.stretches.iter())
        .map(|row| Entry {
            function: row.function.as_deref().unwrap_or_default(),
            caller: row.caller.as_deref(),
            site: Some(&row.site),
            time_s: row.spread.mean_s,
            calls: row.count,
        })
        .collect()
}

/// A fix moves lines. So where a routine calls a function at equally many sites in both runs, these pair
/// up in the order of their lines; elsewhere only equal labels do.
fn paired(before: Vec<Entry>, after: Vec<Entry>) -> Vec<Row> {
    let mut groups: BTreeMap<_, [Vec<Entry>; 2]> = BTreeMap::new();
    for (side, entries) in [before, after].into_iter().enumerate() {
        for entry in entries {
            let file = entry.site.map(|site| site.rsplit_once([':', '+']).map_or(site, |(file, _)| file));
            groups.entry((entry.function, entry.caller, file)).or_default()[side].push(entry);
        }
    }
    let mut rows = Vec::new();
    for mut sides in groups.into_values() {
        sides.iter_mut().for_each(|side| side.sort_by_key(Entry::line_order));
        let [before, after] = sides;
        if before.len() == after.len() {
            rows.extend(
                before.into_iter().zip(after).filter_map(|(before, after)| row(Some(before), Some(after))),
            );
            continue;
        }
        let mut before = before.into_iter().peekable();
        for entry in after {
            while let Some(gone) = before.next_if(|old| old.line_order() < entry.line_order()) {
                rows.extend(row(Some(gone), None));
            }
            rows.extend(row(before.next_if(|old| old.site == entry.site), Some(entry)));
        }
        rows.extend(before.filter_map(|gone| row(Some(gone), None)));
    }
    rows.sort_by(|a, b| b.time.change_s.abs().total_cmp(&a.time.change_s.abs()));
    rows
}

fn row(before: Option<Entry>, after: Option<Entry>) -> Option<Row> {
    let latest = after.or(before)?;
    let time_s = |entry: Option<Entry>| entry.map_or(0.0, |entry| entry.time_s);
    let calls = |entry: Option<Entry>| Some(entry.map_or(0, |entry| entry.calls));
    Some(Row {
        name: latest.function.into(),
        site: latest.site.map(String::from),
        moved_from: before.and_then(|old| old.site).filter(|old| Some(*old) != latest.site).map(String::from),
        time: Change::new(time_s(before), time_s(after)),
        before_calls: calls(before),
        after_calls: calls(after),
    })
}

fn warnings(before: &Summary, after: &Summary) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, summary) in [("earlier", before), ("later", after)] {
        if !summary.complete {
            warnings.push(format!("The {name} trace is incomplete: its times cover only what was recorded."));
        }
    }
    if before.ranks.len() != after.ranks.len() {
        warnings.push(format!(
            "The runs differ in size: {} and {} ranks.",
            before.ranks.len(),
            after.ranks.len()
        ));
    }
    let processor = |summary: &'_ Summary| summary.run.hosts.first().and_then(|host| host.cpu_model.clone());
    for (what, one, other) in [
        ("processors", processor(before), processor(after)),
        ("MPI libraries", before.run.mpi_library.clone(), after.run.mpi_library.clone()),
    ] {
        if let Some((one, other)) = one.zip(other).filter(|(one, other)| one != other) {
            warnings.push(format!("The runs used different {what}: {one} and {other}."));
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builder::{TraceBuilder, ms};
    use crate::diagnose::summarize;

    /// Rank 0 computes `slow_ms` before each barrier, and rank 1 ten milliseconds.
    fn run(slow_ms: i64, sites: &[&str]) -> Summary {
        let builder = TraceBuilder::with_ranks(2).each_rank(|rank, script| {
            let work = ms(if rank == 0 { slow_ms } else { 10 });
            script.repeat(sites.len(), |index, script| script.compute(work).at(sites[index]).barrier())
        });
        summarize(&builder.build()).unwrap()
    }

    fn millis(seconds: f64) -> i64 {
        (seconds * 1e3).round() as i64
    }

    #[test]
    fn a_fix_shows_in_the_parts_and_at_its_site() {
        let comparison = Comparison::of(&run(30, &["a.c:9"]), &run(10, &["a.c:9"]));
        assert_eq!(millis(comparison.elapsed.change_s), -20);
        let parts: Vec<_> = comparison.parts.iter().map(|row| millis(row.time.change_s)).collect();
        assert_eq!(parts, [-10, 0, -10, 0]);
        for rows in [&comparison.sites, &comparison.stretches] {
            assert_eq!((rows[0].site.as_deref(), millis(rows[0].time.change_s)), (Some("a.c:9"), -10));
        }
    }

    #[test]
    fn the_threshold_is_a_share_of_the_earlier_run() {
        let comparison = Comparison::of(&run(100, &["a.c:9"]), &run(110, &["a.c:9"]));
        assert!(comparison.is_slower_than(0.095) && !comparison.is_slower_than(0.105));
    }

    #[test]
    fn sites_pair_up_after_an_edit_moves_them() {
        let comparison = Comparison::of(&run(30, &["a.c:8", "a.c:98"]), &run(30, &["a.c:98", "a.c:188"]));
        let moves: Vec<_> =
            comparison.sites.iter().map(|row| (row.moved_from.as_deref(), row.site.as_deref())).collect();
        assert_eq!(moves, [(Some("a.c:8"), Some("a.c:98")), (Some("a.c:98"), Some("a.c:188"))]);
    }

    #[test]
    fn a_removed_call_counts_as_saved() {
        let comparison = Comparison::of(&run(30, &["a.c:8", "a.c:20"]), &run(30, &["a.c:20"]));
        let gone = &comparison.sites[0];
        assert_eq!(
            (gone.site.as_deref(), gone.after_calls, gone.time.change),
            (Some("a.c:8"), Some(0), Some(-1.0))
        );
    }
}
