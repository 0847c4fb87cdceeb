//! Files with a field that lies, each the smallest of a kind that reading or fuzzing has found.

use std::process::Command;

use ptrace_analyzer::index::Analyzed;
use ptrace_analyzer::model::Fate;
use ptrace_format::items::{Field, Item};

use super::*;

/// Two ranks that each do this between `MPI_Init` and `MPI_Finalize`.
fn both(script: impl Fn(&mut Recording)) -> TempDir {
    saved(&[0, 1].map(|rank| {
        let mut recording = Recording::new(rank, 2, "app");
        script(&mut recording);
        recording.finalize();
        recording
    }))
}

#[test]
fn a_named_pipe_in_place_of_any_file_blocks_nothing() {
    for name in ["rank-1.trace", "rank-1.live", "run.json", "names.json", "analysis.ptrace-index"] {
        let folder = both(|_| {});
        let path = folder.path().join(name);
        fs::remove_file(&path).ok();
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        let found = Analyzed::open(folder.path(), &|_| {}).unwrap().summary;
        assert_eq!(found.complete, name != "rank-1.trace", "{name}");
    }
}

#[test]
fn one_ranks_wrong_world_size_does_not_disown_the_others() {
    let folder = saved(&[(0, 50_000), (1, 3), (2, 3)].map(|(rank, size)| Recording::new(rank, size, "app")));
    let fates: Vec<_> = summary(folder.path()).unwrap().ranks.into_iter().map(|rank| rank.fate).collect();
    assert_eq!(fates, [Fate::Missing, Fate::Ended, Fate::Ended]);
}

#[test]
fn sizes_that_no_sum_could_hold() {
    let folder = both(|rank| {
        let huge = [(Field::Bytes, i64::MAX), (Field::Peer, 1 - i64::from(rank.rank))];
        for _ in 0..3 {
            rank.call("MPI_Send", &huge, &[]).call("MPI_Alltoallv", &huge, &[Item::Handle(u64::MAX); 2]);
        }
    });
    use_fully(folder.path());
}

#[test]
fn ticks_that_wrap_around() {
    assert_refused(summary(both(|rank| rank.now = 1 << 63).path()), "its clock readings are damaged");
}

#[test]
fn a_paraver_number_beyond_64_bits_or_a_thread_beyond_the_header_is_damage() {
    for line in ["2:1:1:1:1:18446744073709552516:50000001:1\n", "2:1:1:1:60000:900:50000001:1\n"] {
        let found = summary(&file("a.prv", PARAVER_RECORDS.to_owned() + line).1).unwrap();
        assert!(found.trust.caveats[0].contains("line 30 is corrupt"), "{:?}", found.trust.caveats);
    }
}
