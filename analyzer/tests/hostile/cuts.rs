//! A trace that is cut at any byte opens with what it has.

use ptrace_analyzer::model::Fate;
use ptrace_format::storage::{SLOT_BYTES, SLOT_HEADER_BYTES, file_header};

use super::*;

fn barriers(rank: u32) -> Recording {
    let mut recording = Recording::new(rank, 2, "app");
    recording.repeat("MPI_Barrier", 2);
    recording
}

#[test]
fn each_further_byte_of_a_record_loses_no_call() {
    let ranks = [0, 1].map(|rank| {
        let mut recording = Recording::new(rank, 2, "app");
        recording.every_call().finalize();
        recording
    });
    let (folder, bytes) = (saved(&ranks), ranks[1].file());
    let whole = summary(folder.path()).unwrap();
    assert!(whole.complete);
    let mut counts = Vec::new();
    for length in 0..bytes.len() {
        fs::write(folder.path().join("rank-1.trace"), &bytes[..length]).unwrap();
        let found = summary(folder.path()).unwrap_or_else(|error| panic!("cut at {length}: {error}"));
        assert!(matches!(found.ranks[1].fate, Fate::Missing | Fate::CutShort(_)), "cut at {length}");
        assert_eq!((found.complete, found.ranks[0].calls), (false, whole.ranks[0].calls));
        counts.push(found.ranks[1].calls);
    }
    assert!(counts.is_sorted(), "{counts:?}");
    assert_eq!((counts[0], counts.last()), (0, Some(&whole.ranks[1].calls)));
}

/// A killed rank whose slots hold each stream from `base` on.
fn live_file(recording: &Recording, base: usize) -> Vec<u8> {
    let slot = |stream: &Vec<u8>| {
        let mut slot = [base as u64, stream.len() as u64, recording.now].map(u64::to_le_bytes).concat();
        slot.resize(SLOT_HEADER_BYTES, 0);
        slot.extend(&stream[base..]);
        slot.resize(SLOT_BYTES, 0);
        slot
    };
    recording.streams[..2].iter().flat_map(slot).collect()
}

#[test]
fn calls_lost_from_a_killed_ranks_files_are_not_taken_for_compute() {
    let ranks = [0, 1].map(barriers);
    let (folder, killed) = (saved(&ranks), &ranks[1]);
    let fate = |record: &[u8], live: &[u8]| {
        fs::write(folder.path().join("rank-1.trace"), record).unwrap();
        fs::write(folder.path().join("rank-1.live"), live).unwrap();
        summary(folder.path()).unwrap().ranks.remove(1).fate
    };
    let (live, cut_short) = (live_file(killed, 0), Fate::CutShort("its file is incomplete".into()));
    assert_eq!(fate(&file_header(), &live), Fate::Ended);
    for length in [SLOT_BYTES, SLOT_BYTES + 1, live.len() - 1] {
        assert_eq!(fate(&file_header(), &live[..length]), cut_short, "cut at {length}");
    }

    let record =
        recording::record((0..).zip(killed.streams[..2].iter().map(|stream| &stream[..4])), killed.now);
    assert_eq!(fate(&record, &live_file(killed, 4)), Fate::Ended);
    assert_eq!(fate(&record[..record.len() - 1], &live_file(killed, 4)), cut_short);
}

#[test]
fn a_paraver_file_opens_from_its_first_record_on() {
    let first_record = PARAVER_RECORDS.match_indices('\n').nth(2).unwrap().0 + 1;
    // The last rank's end is known from the state that begins here.
    let last_state = PARAVER_RECORDS.find("1000:1\n").unwrap();
    for length in 0..PARAVER_RECORDS.len() {
        let (_folder, path) = file("a.prv", &PARAVER_RECORDS[..length]);
        let is_between_lines = PARAVER_RECORDS[..length].ends_with('\n');
        match summary(&path) {
            Ok(found) => {
                assert!(!found.complete || (length > last_state && is_between_lines), "cut at {length}")
            }
            Err(error) => {
                assert!(length < first_record && error.to_string().contains("a.prv"), "{length}: {error}")
            }
        }
    }
}
