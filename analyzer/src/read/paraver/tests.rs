//! A small trace whose every number can be worked out by hand.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use tempfile::TempDir;

use super::*;
use crate::analysis::tests::generate::Random;
use crate::diagnose::summarize;
use crate::summary::{Summary, WaitKind};

const LABELS: &str = include_str!("../../../tests/hostile/samples/small.pcf");

/// In microseconds. Rank 1 starts at 100, waits from 300 for a message sent at 600, and from 700 for the
/// root of a broadcast that comes at 800.
const RECORDS: &str = include_str!("../../../tests/hostile/samples/small.prv");

fn saved(name: &str, records: &[u8]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.b.pcf"), LABELS).unwrap();
    fs::write(folder.path().join("a.b.row"), "LEVEL NODE SIZE 2\nfirst\nsecond\n").unwrap();
    let path = folder.path().join(name);
    fs::write(&path, records).unwrap();
    (folder, path)
}

fn summary(name: &str, records: &[u8]) -> Result<Summary> {
    summarize(&*crate::read::open(&saved(name, records).1)?)
}

fn compressed() -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(RECORDS.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn compute_is_the_running_state_and_waits_follow_the_messages() {
    let found = summary("a.b.prv", RECORDS.as_bytes()).unwrap();
    let micros = |seconds: f64| (seconds * 1e6).round() as i64;
    assert!(found.complete);
    assert_eq!(micros(found.elapsed_s), 1000);
    let ranks: Vec<_> =
        found.ranks.iter().map(|rank| (rank.host.as_deref(), rank.compute_s.map(micros))).collect();
    assert_eq!(ranks, [(Some("first"), Some(970)), (Some("second"), Some(320))]);
    let mut waits: Vec<_> =
        found.waits.iter().map(|wait| (wait.kind, wait.rank.0, micros(wait.time_s))).collect();
    waits.sort();
    assert_eq!(
        waits,
        [(WaitKind::LateSender, 1, 300), (WaitKind::LateRoot, 1, 100), (WaitKind::Finalize, 1, 100)]
    );
    assert_eq!((found.messages.matched, found.messages.pairs[0].bytes), (1, 64));
    assert_eq!(found.causes[0].site, "solve.F90:71");
    assert_eq!(summary("a.b.prv.gz", &compressed()).unwrap(), found);
}

#[test]
fn functions_become_spans_and_counters_add_up() {
    let trace = ParaverTrace::open(&saved("a.b.prv", RECORDS.as_bytes()).1).unwrap();
    let mut spans = Vec::new();
    trace.spans(Rank(0), &mut |span| spans.push(span)).unwrap();
    let [span] = spans[..] else { panic!("one function was called") };
    assert_eq!(
        (&*trace.run().span_names[span.name.index()].name, span.end),
        ("solve_step", Nanos::micros(500))
    );
    let counter = &trace.counters(Rank(0)).unwrap()[0];
    assert_eq!(
        (&*counter.name, counter.readings.last()),
        ("PAPI_TOT_INS", Some(&(Nanos::micros(600), 42.0)))
    );
}

#[test]
fn a_cut_file_gives_its_start_and_says_so() {
    let between_lines = RECORDS.find("1:2:1:2:1:650").unwrap();
    for length in [between_lines, between_lines + 5] {
        let found = summary("a.b.prv", &RECORDS.as_bytes()[..length]).unwrap();
        assert!(!found.complete && found.trust.caveats[0].contains("a.b.prv"), "{:?}", found.trust);
    }
}

#[test]
fn missing_labels_are_named() {
    let (folder, path) = saved("a.b.prv", RECORDS.as_bytes());
    fs::remove_file(folder.path().join("a.b.pcf")).unwrap();
    assert!(
        ParaverTrace::open(&path)
            .is_err_and(|error| error.to_string().contains("a.b.pcf: the file is missing"))
    );
}

#[test]
fn damage_anywhere_gives_a_summary_or_names_the_file() {
    let mut dice = Random(7);
    for round in 0..250 {
        let (name, mut bytes) =
            if round % 8 == 0 { ("a.b.prv.gz", compressed()) } else { ("a.b.prv", RECORDS.into()) };
        for _ in 0..=dice.below(3) {
            let at = dice.below(bytes.len() as u32) as usize;
            let texts = ["0", "1", "2", "3", "9", ":", "", "\n", "-", "99999999999", "18446744073709551615"];
            bytes.splice(at..=at, texts[dice.below(texts.len() as u32) as usize].bytes());
        }
        if let Err(error) = summary(name, &bytes) {
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}
