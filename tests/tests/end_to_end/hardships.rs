//! The program runs to its right result, whatever it does and even if recording fails. The trace says so.

use ptrace_tests::ledger::function_total;
use ptrace_tests::{Mpi, Outcome, Scratch, row, rows, run, tool, trace};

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

#[test]
fn signals_cancellation_and_descriptors_work_as_they_do_untraced() {
    let program = Mpi { cc: "gcc".into(), ..Mpi::open_mpi() }.build("habits.c", &["-lm"]);
    let cases = [
        "cancellation",
        "exit_in_a_handler",
        "closed_output",
        "descriptors_of_a_child",
        "last_thread_without_descriptors",
        "broken_error_pipe",
        "floating_point_traps",
    ];
    for case in cases {
        let scratch = Scratch::default();
        run(&mut scratch.command(&[&program, case])).success();
        run(&mut scratch.tracing(&[&program, case])).success();
        assert!(scratch.path("trace/rank-0.trace").exists(), "{case} was not traced");
    }
}

#[test]
fn address_sanitizer_starts_and_finds_no_leak_of_ours() {
    let program =
        Mpi { cc: "gcc".into(), ..Mpi::open_mpi() }.build("habits.c", &["-lm", "-fsanitize=address"]);
    let (summary, _) = trace(&[&program, "floating_point_traps"]);
    assert_eq!(row(&summary["inside"]["spans"], "name", "step")["count"], 50_000);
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

#[test]
fn a_library_loaded_later_finds_only_the_functions_that_its_mpi_has() {
    let library = Mpi::open_mpi().build("probe.c", &["-shared", "-fPIC"]);
    let launch = ["/usr/bin/python3", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).probe()", &library];
    assert_eq!(run(&mut Scratch::default().tracing(&launch)).success(), "1 0\n");
}
