//! Hot spots and the CPU summary, held to planted work.

use std::fs;

use ptrace_tests::ledger::figure;
use ptrace_tests::{Json, Mpi, Scratch, assert_near, number, project_root, row, rows, run, trace};

/// Optimized, and so without frame pointers.
fn case(ranks: u32, case: &str) -> Vec<String> {
    let mpi = Mpi::open_mpi();
    mpi.launch(ranks, &[&mpi.build("samples.c", &["-O2"]), case])
}

fn hot(summary: &Json, function: &str, field: &str) -> f64 {
    number(&row(&summary["hotspots"], "function", function)[field])
}

fn line_of(text: &str) -> String {
    let source = fs::read_to_string(project_root().join("tests/programs/samples.c")).unwrap();
    format!("samples.c:{}", 1 + source.lines().position(|line| line.contains(text)).unwrap())
}

#[test]
fn a_planted_split_comes_out_with_lines_inlining_and_stacks() {
    let (summary, _) = trace(&case(1, "split"));
    assert_near("heavy's share", hot(&summary, "heavy", "share"), 0.75, 0.05);
    assert_near("the inlined function's share", hot(&summary, "light", "share"), 0.25, 0.05);
    assert_near("heavy's time", hot(&summary, "heavy", "time_s"), 0.75, 0.1);
    assert_eq!(summary["hotspots"][0]["line"], line_of("void heavy"));
    let bars = &summary["inside"]["flame"];
    let depths = ["main", "both", "heavy", "light"].map(|name| number(&row(bars, "function", name)["depth"]));
    assert_eq!(depths, [0.0, 1.0, 2.0, 2.0]);
}

#[test]
fn a_stripped_program_gives_module_and_offset() {
    let mpi = Mpi::open_mpi();
    let (summary, _) = trace(&mpi.launch(1, &[&mpi.build("samples.c", &["-O2", "-s"]), "split"]));
    let top = &summary["hotspots"][0];
    assert!(top["function"].as_str().unwrap().starts_with("samples+0x"), "{top}");
    assert_near("the top function's share", number(&top["share"]), 0.75, 0.05);
}

#[test]
fn a_finding_names_the_function_behind_the_imbalance() {
    let (summary, _) = trace(&case(2, "imbalance"));
    // The function that both ranks run costs more in all, and is not to blame.
    assert_eq!(summary["hotspots"][0]["function"], "shared");
    let evidence = row(&summary["findings"], "kind", "load_imbalance")["evidence"].as_str().unwrap();
    assert!(
        evidence.contains(&format!("Most of the excess is in extra ({})", line_of("void extra"))),
        "{evidence}"
    );
    let in_stretch = row(&summary["inside"]["stretch_hotspots"], "function", "extra");
    assert_eq!(
        (&in_stretch["site"], &in_stretch["spread"]["max_rank"]),
        (&line_of("MPI_Barrier").into(), &1.into())
    );
    let spin = |rank: usize| number(&summary["inside"]["cpu"]["ranks"][rank]["mpi_spin_s"]);
    assert!(spin(0) > spin(1), "the waiting rank spins: {}", summary["inside"]["cpu"]);
}

#[test]
fn a_new_thread_is_sampled() {
    assert_near("the thread's time", hot(&trace(&case(1, "thread")).0, "on_thread", "time_s"), 0.3, 0.06);
}

#[test]
fn a_pause_hides_its_samples() {
    let (summary, _) = trace(&case(1, "paused"));
    assert_eq!(summary["hotspots"][0]["function"], "shared");
    assert!(rows(&summary["hotspots"]).iter().all(|row| row["function"] != "extra"));
}

#[test]
fn the_cpu_summary_counts_what_the_program_did() {
    let (summary, ledger) = trace(&case(1, "resources"));
    let cpu = &summary["inside"]["cpu"]["total"];
    let field = |name: &str| number(&cpu[name]);
    assert_near("bytes written", field("written_bytes"), 5e6, 2e3);
    assert_near("bytes read", field("read_bytes"), 3e6, 2e3);
    assert_near("page faults", field("minor_faults"), figure(&ledger, "faults"), 500.0);
    assert_near("sleeps", field("voluntary_switches"), 100.0, 20.0);
    assert_near("peak memory", field("peak_memory_bytes"), 100e6, 33e6);
    assert_near("effective time", field("effective_s"), 0.22, 0.08);
    let parts = ["effective_s", "mpi_spin_s", "thread_spin_s", "tracer_s", "system_s"].map(field);
    assert_near("the parts' sum", parts.iter().sum(), field("cpu_s"), 1e-9);
}

#[test]
fn forbidden_sampling_is_mentioned_once_and_the_trace_is_whole() {
    let scratch = Scratch::default();
    let outcome = run(scratch.tool(&["-o", "trace"]).args(case(2, "forbidden")));
    assert_eq!(outcome.stderr.matches("forbids").count(), 1, "{}", outcome.stderr);
    let summary = scratch.summary();
    assert_eq!((&summary["complete"], rows(&summary["hotspots"]).len()), (&true.into(), 0));
    assert!(summary["inside"]["cpu"]["total"]["effective_s"].is_null());
}

#[test]
fn no_runtime_seems_present_that_is_not() {
    assert_eq!(trace(&case(1, "runtimes")).1, "found 0\n");
}
