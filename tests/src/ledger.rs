//! Holds a summary to the ledger that a program printed.

use std::collections::BTreeMap;

use crate::{Json, assert_near, number, rows};

/// The ledger's lines of one kind, as words.
pub fn entries<'a>(ledger: &'a str, kind: &'a str) -> impl Iterator<Item = Vec<&'a str>> {
    ledger
        .lines()
        .filter_map(move |line| Some(line.strip_prefix(kind)?.strip_prefix(' ')?.split(' ').collect()))
}

/// The number on the ledger's first line of one kind.
pub fn figure(ledger: &str, kind: &str) -> f64 {
    entries(ledger, kind).next().unwrap_or_else(|| panic!("no {kind} in {ledger}"))[0].parse().unwrap()
}

pub fn function_total(summary: &Json, name: &str, field: &str) -> u64 {
    rows(&summary["functions"])
        .iter()
        .filter(|row| row["name"] == name)
        .map(|row| row[field].as_u64().unwrap())
        .sum()
}

/// The seconds that `rank` waited in one way.
pub fn waited(summary: &Json, kind: &str, rank: u32) -> f64 {
    let waits = rows(&summary["waits"]).iter();
    waits.filter(|row| row["kind"] == kind && row["rank"] == rank).map(|row| number(&row["time_s"])).sum()
}

#[track_caller]
pub fn assert_parts_add_up(summary: &Json) {
    for rank in rows(&summary["ranks"]) {
        let parts =
            ["compute_s", "communication_s", "synchronization_s", "io_s"].map(|part| number(&rank[part]));
        assert!(parts.iter().all(|&part| part >= 0.0), "{rank}");
        let total = parts.iter().sum::<f64>() + rank["paused_s"].as_f64().unwrap_or(0.0);
        assert_near("the sum of a rank's parts", total, number(&summary["elapsed_s"]), 1e-6);
    }
}

/// Every message, call count and payload in the ledger is in the summary, and nothing is unmatched.
#[track_caller]
pub fn assert_traffic(what: &str, summary: &Json, ledger: &str) {
    let parse = |words: Vec<&str>| words.iter().map(|word| word.parse().unwrap()).collect::<Vec<u64>>();
    let mut sent: Vec<_> = entries(ledger, "sent").map(parse).collect();
    let pair =
        |pair: &Json| ["from", "to", "count", "bytes"].map(|field| pair[field].as_u64().unwrap()).to_vec();
    let mut found: Vec<_> = rows(&summary["messages"]["pairs"]).iter().map(pair).collect();
    sent.sort();
    found.sort();
    assert_eq!(found, sent, "{what}: from, to, count, bytes");
    assert_eq!(
        summary["messages"]["matched"],
        sent.iter().map(|pair| pair[2]).sum::<u64>(),
        "{what}: matched"
    );
    assert_eq!(summary["messages"]["unmatched"], 0, "{what}: unmatched");
    for (kind, field) in [("calls", "calls"), ("payload", "payload_bytes")] {
        let mut totals = BTreeMap::<_, u64>::new();
        for entry in entries(ledger, kind) {
            *totals.entry(entry[0]).or_default() += entry[1].parse::<u64>().unwrap();
        }
        for (name, total) in totals {
            assert_eq!(function_total(summary, name, field), total, "{what}: {field} of {name}");
        }
    }
    assert_eq!(summary["complete"], true, "{what}: complete");
    assert_parts_add_up(summary);
}
