//! However a run ends, every finished call is in its trace.

use std::fs;

use ptrace_tests::ledger::function_total;
use ptrace_tests::{Job, Json, Mpi, Scratch, rows, run};

#[track_caller]
fn assert_ended_in_receive(what: &str, summary: &Json) {
    assert_eq!(summary["complete"], false, "{what}");
    assert_eq!(summary["messages"]["matched"], 2000, "{what}");
    assert_eq!(summary["ranks"][0]["ended_in"], "MPI_Recv", "{what}");
}

fn start_stuck(scratch: &Scratch, mpi: &Mpi, case: &str) -> Job {
    let mut job = Job::start(&mut scratch.tracing(&mpi.case(2, "endings.c", case)));
    job.await_output("stuck");
    job
}

/// The summary of a running job, once both ranks are seen to wait.
fn summary_when_deadlocked(scratch: &Scratch) -> Json {
    let summaries = (0..100).map(|_| scratch.summary());
    summaries
        .into_iter()
        .find(|summary| summary["hang"]["cycle"].as_array().is_some_and(|cycle| cycle.len() == 2))
        .expect("no cycle")
}

#[test]
fn a_rank_dies_on_any_mpi() {
    for mpi in Mpi::all() {
        for case in ["killed", "segfault", "aborted", "no_finalize"] {
            let (scratch, what) = (Scratch::default(), format!("{case} with {}", mpi.cc));
            assert!(!run(&mut scratch.tracing(&mpi.case(2, "endings.c", case))).status.success(), "{what}");
            let summary = scratch.summary();
            assert_ended_in_receive(&what, &summary);
            // MPICH 5 returns from MPI_Abort, and leaves the killing to its launcher.
            assert_eq!(
                function_total(&summary, "MPI_Abort", "calls"),
                u64::from(case == "aborted"),
                "{what}"
            );
            assert_eq!(summary["ranks"][1]["ended_in"].is_string(), case == "aborted", "{what}");
        }
    }
}

#[test]
fn a_hung_job_is_diagnosed_while_it_runs_and_after_a_signal_on_any_mpi() {
    for mpi in Mpi::all() {
        for (signal, to_group) in [("TERM", false), ("INT", true)] {
            let scratch = Scratch::default();
            let job = start_stuck(&scratch, &mpi, "deadlock");
            let live = summary_when_deadlocked(&scratch);
            assert_ended_in_receive("while it runs", &live);
            assert_eq!(rows(&live["trust"]["running_ranks"]).len(), 2);
            assert!(live["hang"]["blocked"][0]["site"].as_str().unwrap().starts_with("endings.c:"));
            if to_group {
                job.signal_group(signal)
            } else {
                job.signal(signal)
            }
            job.finish();
            assert_ended_in_receive(signal, &scratch.summary());
        }
    }
}

#[test]
fn ranks_that_poll_for_each_other_are_a_deadlock_too() {
    let scratch = Scratch::default();
    let job = start_stuck(&scratch, &Mpi::open_mpi(), "polling_deadlock");
    let summary = summary_when_deadlocked(&scratch);
    job.signal("TERM");
    job.finish();
    assert_eq!(summary["ranks"][1]["ended_in"], "MPI_Test");
}

#[test]
fn a_missing_rank_is_named_and_the_rest_opens() {
    let scratch = Scratch::default();
    run(&mut scratch.tracing(&Mpi::open_mpi().case(4, "traffic.c", "ring"))).success();
    fs::remove_file(scratch.path("trace/rank-2.trace")).unwrap();
    let summary = scratch.summary();
    assert_eq!((&summary["complete"], &summary["messages"]["matched"]), (&false.into(), &100.into()));
    assert_eq!(rows(&summary["trust"]["missing_ranks"]), [2]);
    assert!(run(&mut scratch.tool(&["summary", "trace"])).success().contains("ank 2"));
}

#[test]
fn source_lines_outlive_the_program() {
    let (mpi, scratch) = (Mpi::open_mpi(), Scratch::default());
    fs::copy(mpi.build("traffic.c", &[]), scratch.path("app")).unwrap();
    run(&mut scratch.tracing(&mpi.launch(4, &["./app", "ring"]))).success();
    fs::remove_file(scratch.path("app")).unwrap();
    let summary = scratch.summary();
    let exchange = rows(&summary["sites"]).iter().find(|site| site["function"] == "MPI_Sendrecv").unwrap();
    assert_eq!(exchange["site"], "traffic.c:10");
}
