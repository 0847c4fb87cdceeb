//! When recording fails, the program runs on to its right result and the trace says so.

use ptrace_tests::ledger::function_total;
use ptrace_tests::{Mpi, Outcome, Scratch, rows, run, tool};

const RESULT: &str = "result 124999750000\n";

#[track_caller]
fn assert_ran_on(outcome: Outcome, cause: &str) {
    assert_eq!(outcome.stderr.matches("recording stopped").count(), 1, "{}", outcome.stderr);
    assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    assert_eq!(outcome.success(), RESULT.repeat(2));
}

#[track_caller]
fn assert_cut_short(scratch: &Scratch) {
    let summary = scratch.summary();
    assert_eq!(summary["complete"], false);
    assert!(!rows(&summary["trust"]["cut_short_ranks"]).is_empty());
    assert!((10_000..1_000_000).contains(&function_total(&summary, "MPI_Allreduce", "calls")));
}

#[test]
fn a_limit_on_file_size_or_lost_descriptors() {
    for (case, cause) in [("file_size_limit", "File too large"), ("descriptors_taken", "Bad file descriptor")]
    {
        let scratch = Scratch::default();
        assert_ran_on(run(&mut scratch.tracing(&Mpi::open_mpi().case(2, "hardships.c", case))), cause);
        assert_cut_short(&scratch);
    }
}

/// Records onto a file system of `size`, and copies the trace off it.
fn on_small_disk(scratch: &Scratch, mpi: &Mpi, size: &str) -> Outcome {
    let script = format!(r#"mkdir disk; mount -t tmpfs -o size={size} disk disk; "$@"; cp -r disk/trace ."#);
    let shell = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-ec",
        &script,
        "sh",
        tool(),
        "-o",
        "disk/trace",
        "--no-summary",
    ];
    run(scratch.command(&shell).args(mpi.case(2, "hardships.c", "long_run")))
}

#[test]
fn the_disk_fills_on_any_mpi() {
    for mpi in Mpi::all() {
        // The smaller disk has no room even for the mapped buffers.
        for size in ["1m", "200k"] {
            let scratch = Scratch::default();
            assert_ran_on(on_small_disk(&scratch, &mpi, size), "No space left");
            if size == "1m" {
                assert_cut_short(&scratch);
            } else {
                assert_eq!(scratch.summary()["complete"], false);
            }
        }
    }
}
