//! The exports against the trace that they came from, and the OTF2 reader against damaged archives.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::analysis::measure;
use crate::analysis::tests::generate::{Program, Random};
use crate::builder::{MemoryTrace, TraceBuilder, ms, us};
use crate::diagnose::summarize;
use crate::model::{Fate, Rank};
use crate::summary::Summary;
use crate::{index, read};

fn exported(trace: &dyn Trace, format: Format, selection: &Selection) -> TempDir {
    let folder = TempDir::new().unwrap();
    write(trace, selection, format, folder.path(), &|_| {}).unwrap();
    folder
}

fn archive(trace: &dyn Trace) -> TempDir {
    exported(trace, Format::Otf2, &Selection::default())
}

fn read_back(folder: &Path) -> Result<Summary> {
    Ok(measure(&*read::open(folder)?, &Selection::default(), &[], &mut (), &|_| {})?.summary)
}

fn assert_round_trip(trace: &MemoryTrace) {
    let expected = measure(trace, &Selection::default(), &[], &mut (), &|_| {}).unwrap().summary;
    assert_eq!(read_back(archive(trace).path()).unwrap(), expected);
}

fn random(seed: u64, events: usize) -> MemoryTrace {
    Program { seed, events, ties: seed.is_multiple_of(3), plain: false }.builder(ms(1)).build()
}

fn ping_pong(times: usize) -> MemoryTrace {
    TraceBuilder::with_ranks(2)
        .network(us(2), 1e9)
        .rank(0, |r| {
            r.repeat(times, |_, r| r.compute(ms(3)).at("=a,\"b\".c:7").bytes(40).tag(5).send(1).recv(1))
        })
        .rank(1, |r| r.repeat(times, |_, r| r.compute(ms(1)).at("b.c:9").tag(5).recv(0).send(0)))
        .build()
}

fn cut(file: &Path, length: u64) {
    fs::File::options().write(true).open(file).unwrap().set_len(length).unwrap();
}

#[test]
fn random_programs_come_back_from_otf2_unchanged() {
    (0..24).for_each(|seed| assert_round_trip(&random(seed, 60)));
}

#[test]
fn hung_killed_and_missing_ranks_come_back_too() {
    let hung = TraceBuilder::with_ranks(4)
        .rank(0, |r| r.compute(ms(1)).irecv(1).wait())
        .rank(1, |r| r.recv(0))
        .rank(2, |r| r.iallreduce().wait())
        .rank(3, |r| r.compute(ms(2)).killed());
    assert_round_trip(&hung.build());
    assert_round_trip(&ping_pong(3).without_rank(1));
}

#[test]
fn an_archive_of_many_chunks_is_read_up_to_its_damage() {
    let trace = ping_pong(8000);
    let folder = archive(&trace);
    let events = folder.path().join("traces/1.evt");
    assert!(events.metadata().unwrap().len() > 256 << 10);
    assert_eq!(read_back(folder.path()).unwrap().messages.matched, 16_000);

    cut(&events, events.metadata().unwrap().len() / 2);
    let summary = read_back(folder.path()).unwrap();
    assert!(
        matches!(&summary.ranks[1].fate, Fate::CutShort(why) if why.ends_with("1.evt: the file is truncated"))
    );
    assert!((7900..8100).contains(&summary.messages.matched), "{}", summary.messages.matched);

    fs::remove_file(&events).unwrap();
    let summary = read_back(folder.path()).unwrap();
    assert_eq!(summary.trust.missing_ranks, [Rank(1)]);
    assert!(summary.trust.caveats[0].contains("1.evt: the file is missing"));
}

#[test]
fn a_changed_event_file_outdates_the_index() {
    let folder = archive(&ping_pong(5));
    let anchor = folder.path().join("traces.otf2");
    assert!(index::summarize(&anchor, &|_| {}).unwrap().1.complete);
    assert!(index::is_cached(&anchor));
    cut(&folder.path().join("traces/0.evt"), 200);
    assert!(!index::summarize(&anchor, &|_| {}).unwrap().1.complete);
}

/// Without its notes, one of our archives is read like any other tool's.
fn disowned(folder: TempDir) -> TempDir {
    let path = folder.path().join("traces.def");
    let mut bytes = fs::read(&path).unwrap();
    let name = memchr::memmem::find(&bytes, read::otf2::extension::NOTES.as_bytes()).unwrap();
    bytes[name] = b'-';
    fs::write(path, bytes).unwrap();
    folder
}

#[test]
fn the_standard_records_alone_give_the_waits() {
    let (trace, folder) = (ping_pong(4), disowned(archive(&ping_pong(4))));
    assert_eq!(read_back(folder.path()).unwrap().waits, summarize(&trace).unwrap().waits);
    fs::remove_file(folder.path().join("traces/0.evt")).unwrap();
    assert_eq!(read_back(folder.path()).unwrap().trust.missing_ranks, [Rank(0)]);
}

#[test]
fn damage_anywhere_gives_a_summary_or_names_a_file() {
    damage(archive(&random(2, 40)));
    damage(disowned(archive(&random(7, 40))));
}

fn damage(folder: TempDir) {
    let mut dice = Random(1);
    let files: Vec<PathBuf> = ["traces.otf2", "traces.def", "traces/0.def", "traces/0.evt", "traces/1.evt"]
        .map(|name| folder.path().join(name))
        .into();
    for file in files.iter().cycle().take(150) {
        let whole = fs::read(file).unwrap();
        let mut damaged = whole.clone();
        let at = dice.below(whole.len() as u32) as usize;
        match dice.below(4) {
            0 => damaged.truncate(at),
            1 => damaged[at] = 0xff,
            2 => damaged[at] ^= 1 << dice.below(8),
            _ => damaged[at..].iter_mut().take(12).for_each(|byte| *byte = dice.below(256) as u8),
        }
        fs::write(file, damaged).unwrap();
        if let Err(error) = read::open(folder.path()).and_then(|trace| summarize(&*trace)) {
            assert!(error.to_string().contains("/traces"), "{error}");
        }
        fs::write(file, whole).unwrap();
    }
}

#[test]
fn unsupported_archives_are_refused_by_name() {
    let folder = archive(&ping_pong(1));
    let anchor = folder.path().join("traces.otf2");
    let whole = fs::read(&anchor).unwrap();
    for (at, byte, name) in [(28, 2, "SION"), (29, 2, "zlib"), (1, 0x23, "big-endian"), (8, 9, "format 9")] {
        let mut changed = whole.clone();
        changed[at] = byte;
        fs::write(&anchor, changed).unwrap();
        assert!(read_back(&anchor).unwrap_err().to_string().contains(name), "{name}");
    }
}

#[test]
fn csv_lists_the_calls_and_messages_of_a_window() {
    let selection = Selection { from_s: Some(0.002), to_s: Some(0.003001), ranks: None };
    let folder = exported(&ping_pong(3), Format::Csv, &selection);
    let lines = |name| {
        fs::read_to_string(folder.path().join(name)).unwrap().lines().map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(
        lines("messages.csv"),
        [
            "sender,receiver,tag,bytes,sent_ns,posted_ns,received_ns,send_site,receive_site",
            r#"0,1,5,40,3000000,1000000,3002040,"'=a,""b"".c:7",b.c:9"#
        ]
    );
    let calls = lines("calls.csv");
    let of_rank_1: Vec<_> = calls.iter().filter(|line| line.starts_with("1,")).collect();
    assert_eq!(of_rank_1, ["1,0,1000000,3002040,MPI_Recv,b.c:9,1,0,2000000,late_sender,0"]);
}

#[test]
fn parquet_names_the_right_one_of_many_sites() {
    use ::parquet::file::reader::SerializedFileReader;
    use ::parquet::record::RowAccessor;

    let site = |step: usize| format!("a.c:{step}");
    let trace = TraceBuilder::with_ranks(1)
        .rank(0, |r| r.repeat(700, |step, r| r.compute(ms(1)).at(&site(step)).barrier()))
        .build();
    let selection = Selection { from_s: Some(0.4005), to_s: Some(0.6905), ranks: None };
    let folder = exported(&trace, Format::Parquet, &selection);
    let rows = SerializedFileReader::try_from(&*folder.path().join("calls/part-00000.parquet")).unwrap();
    let sites: Vec<String> =
        rows.into_iter().map(|row| row.unwrap().get_string(5).unwrap().clone()).collect();
    assert_eq!(sites, Vec::from_iter((400..690).map(site)));
}

#[test]
fn nothing_is_overwritten() {
    let (trace, all) = (ping_pong(1), Selection::default());
    for format in [Format::Csv, Format::Parquet, Format::Otf2] {
        let folder = exported(&trace, format, &all);
        let error = write(&trace, &all, format, folder.path(), &|_| {}).unwrap_err();
        assert!(error.to_string().contains("exists already"), "{error}");
    }
    let folder = TempDir::new().unwrap();
    let (earlier, notes) = (folder.path().join("run.pftrace"), folder.path().join("notes.txt"));
    fs::write(&notes, "mine").unwrap();
    assert!(write(&trace, &all, Format::Perfetto, &notes, &|_| {}).is_err());
    assert_eq!(fs::read_to_string(&notes).unwrap(), "mine");
    (0..2).for_each(|_| write(&trace, &all, Format::Perfetto, &earlier, &|_| {}).unwrap());
}
