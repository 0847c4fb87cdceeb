//! The commands that answer questions about a trace, as scripts and users meet them.

use std::fs;

use ptrace_tests::{Mpi, Scratch, assert_near, number, rows, run, tool};

fn traced() -> Scratch {
    let scratch = Scratch::default();
    run(&mut scratch.tracing(&Mpi::open_mpi().case(4, "waits.c", "barrier"))).success();
    scratch
}

#[track_caller]
fn refusal(scratch: &Scratch, arguments: &[&str]) -> String {
    let outcome = run(scratch.tool(arguments).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    assert_eq!(outcome.status.code(), Some(2), "{outcome:?}");
    outcome.stderr
}

#[test]
fn a_part_of_the_run_is_summarized_and_exported() {
    let scratch = traced();
    let part = ["--from", "10ms", "--to", "30ms", "--ranks", "1,3"];
    let summary = scratch.ask(&[&["summary", "trace"], &part[..]].concat());
    assert_near("elapsed", number(&summary["elapsed_s"]), 0.02, 1e-8);
    assert_eq!(rows(&summary["ranks"]).len(), 2);
    run(scratch.tool(&["export", "trace", "--format", "csv", "-o", "tables"]).args(part)).success();
    let ranks = fs::read_to_string(scratch.path("tables/ranks.csv")).unwrap();
    assert_eq!(
        ranks.lines().map(|line| line.split(',').next().unwrap()).collect::<Vec<_>>(),
        ["rank", "1", "3"]
    );
    run(scratch.tool(&["report", "trace"]).args(part)).success();
    assert!(fs::read_to_string(scratch.path("report.html")).unwrap().contains("ranks 1, 3 of 4 ranks"));
    assert!(refusal(&scratch, &["summary", "trace", "--ranks", "4"]).contains("no rank 4"));
}

#[test]
fn output_never_replaces_a_trace() {
    let scratch = traced();
    let before = fs::read(scratch.path("trace/rank-0.trace")).unwrap();
    refusal(&scratch, &["report", "trace", "-o", "trace/rank-0.trace"]);
    refusal(&scratch, &["report", "trace", "-o", "trace"]);
    refusal(&scratch, &["export", "trace", "--format", "csv", "-o", "trace/rank-0.trace"]);
    assert_eq!(fs::read(scratch.path("trace/rank-0.trace")).unwrap(), before);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = traced();
    for arguments in [&["summary", "trace"][..], &["summary", "trace", "--json"], &["predict", "trace"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = scratch.command(&[tool()]).args(arguments).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn without_a_display_view_points_to_the_report() {
    let scratch = Scratch::default();
    fs::create_dir(scratch.path("my trace")).unwrap();
    assert!(refusal(&scratch, &["view", "my trace"]).contains("ptrace-run report 'my trace' -o report.html"));
}

#[test]
fn compare_says_which_run_was_short_of_cores() {
    let (scratch, mpi) = (Scratch::default(), Mpi::open_mpi());
    let pinned = mpi.launch(2, &["taskset", "-c", "0", &mpi.build("planted.c", &[]), "cores"]);
    run(&mut scratch.tracing(&pinned)).success();
    let notes = run(&mut scratch.tool(&["compare", "trace", "trace"])).stderr;
    assert!(notes.contains("The later run lost about") && notes.contains("for want of cores"), "{notes}");
}

#[test]
fn the_threshold_sets_the_exit_status() {
    let scratch = Scratch::default();
    for (name, seconds) in [("quick", "0.05"), ("slow", "1")] {
        let script = format!("from mpi4py import MPI; import time; time.sleep({seconds})");
        let launch = Mpi::open_mpi().launch(1, &["/usr/bin/python3", "-c", &script]);
        run(scratch.tool(&["-o", name, "--no-summary"]).args(launch)).success();
    }
    let status = |before, after| {
        run(&mut scratch.tool(&["compare", before, after, "--threshold", "10%"])).status.code()
    };
    assert_eq!(
        [status("quick", "slow"), status("slow", "quick"), status("slow", "slow")],
        [1, 0, 0].map(Some)
    );
}
