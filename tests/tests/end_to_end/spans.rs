//! Named regions, OpenMP, oneTBB and OpenCL under the real runtimes, with MPI and without.

use ptrace_tests::ledger::figure;
use ptrace_tests::{Json, Mpi, Scratch, assert_near, number, project_root, row, rows, run, trace};

fn span<'a>(summary: &'a Json, name: &str) -> &'a Json {
    row(&summary["inside"]["spans"], "name", name)
}

/// A compiler without MPI.
fn plain(compiler: &str) -> Mpi {
    Mpi { cc: compiler.into(), ..Mpi::open_mpi() }
}

/// With GCC's runtime and with LLVM's.
fn openmp_programs() -> [String; 2] {
    ["gcc", "clang"].map(|compiler| plain(compiler).build("openmp.c", &["-O2", "-fopenmp"]))
}

#[test]
fn regions_nest_and_need_no_linking() {
    let mpi = Mpi::open_mpi();
    let launch = mpi.launch(1, &[&mpi.build("samples.c", &["-fno-pie", "-no-pie"]), "regions"]);
    run(&mut Scratch::default().command(&launch)).success();
    let (summary, ledger) = trace(&launch);
    let (step, [outer, inner]) = (span(&summary, "step"), ["outer", "inner"].map(|key| figure(&ledger, key)));
    assert_eq!((&step["count"], &span(&summary, "part 1")["count"]), (&4.into(), &2.into()));
    assert_near("the steps' time", number(&step["time_s"]), outer + inner, 0.02);
    assert_near("their own time", number(&step["self_s"]), outer, 0.02);
    assert_near(
        "a region from before MPI_Init",
        number(&span(&summary, "whole run")["time_s"]),
        outer + inner,
        0.04,
    );
}

#[test]
fn regions_in_fortran_and_python() {
    let (scratch, include) = (Scratch::default(), project_root().join("include"));
    let sources = [include.join("ptrace_regions.f90"), project_root().join("tests/programs/regions.f90")];
    run(scratch.command(&["gfortran", "-Wall", "-Werror", "-std=f2008", "-o", "regions"]).args(sources))
        .success();
    let script = project_root().join("tests/programs/regions.py").display().to_string();
    let python = ["env", &format!("PYTHONPATH={}", include.display()), "/usr/bin/python3", "-B", &script]
        .map(String::from);
    for (launch, has_mpi) in
        [(vec![scratch.path("regions").display().to_string()], false), (python.into(), true)]
    {
        run(&mut scratch.command(&launch)).success();
        let (summary, _) = trace(&launch);
        assert_eq!(
            (&span(&summary, "outer")["count"], &span(&summary, "inner")["count"]),
            (&1.into(), &3.into())
        );
        assert_eq!(
            (summary["run"]["mpi_library"].is_string(), &summary["complete"]),
            (has_mpi, &true.into())
        );
    }
}

#[test]
fn thread_imbalance_is_found_even_where_it_moves() {
    let mpi = Mpi::open_mpi();
    let hybrid = mpi.launch(1, &[&mpi.build("openmp.c", &["-O2", "-fopenmp", "-DHYBRID"])]);
    for launch in openmp_programs().map(|program| vec![program]).into_iter().chain([hybrid]) {
        let (summary, ledger) = trace(&[&launch[..], &["imbalance".into()]].concat());
        let (threading, lost) =
            (&summary["inside"]["threading"], (figure(&ledger, "heavy") - figure(&ledger, "light")) / 2.0);
        assert_eq!(
            (&threading["ranks"][0]["threads"], &threading["regions"][0]["count"]),
            (&2.into(), &6.into())
        );
        assert_near("the imbalance", number(&threading["ranks"][0]["imbalance_s"]), lost, 0.03);
        let finding = row(&summary["findings"], "kind", "thread_imbalance");
        assert_near("the gain", number(&finding["gain_s"]), lost, 0.03);
        assert!(finding["site"].as_str().unwrap().starts_with("main (openmp.c:"), "{finding}");
    }
}

#[test]
fn serial_code_between_regions_is_found_and_named() {
    for program in openmp_programs() {
        let (summary, ledger) = trace(&[&program, "serial"]);
        let serial = figure(&ledger, "serial");
        assert_near(
            "serial time",
            number(&summary["inside"]["threading"]["ranks"][0]["serial_s"]),
            serial + 0.05,
            0.06,
        );
        let finding = row(&summary["findings"], "kind", "idle_threads");
        assert!(finding["evidence"].as_str().unwrap().contains("prepare (openmp.c:"), "{finding}");
    }
}

#[test]
fn tasks_that_run_in_a_barrier_are_work() {
    for program in openmp_programs() {
        let (summary, _) = trace(&[&program, "tasks"]);
        for factor in ["load_balance", "synchronization"] {
            assert_near(factor, number(&summary["inside"]["threading"][factor]), 1.0, 0.12);
        }
    }
}

/// Python's packages each bring a libgomp under a name of their own.
#[test]
fn each_library_keeps_its_own_openmp_runtime() {
    let (scratch, library) =
        (Scratch::default(), plain("gcc").build("team.c", &["-O2", "-fopenmp", "-shared", "-fPIC"]));
    let runtime = run(&mut scratch.command(&["gcc", "-print-file-name=libgomp.so.1"])).success();
    for (original, copy) in [(runtime.trim(), "libgomq.so.1"), (&library, "twin.so")] {
        let renamed = run(&mut scratch.command(&[
            "sh",
            "-c",
            r#"sed s/libgomp.so.1/libgomq.so.1/g "$0" >"$1""#,
            original,
            copy,
        ]));
        renamed.success();
    }
    let script = "import ctypes, sys; print([ctypes.CDLL(name).total() for name in sys.argv[1:]])";
    let launch = ["env", "LD_LIBRARY_PATH=.", "/usr/bin/python3", "-c", script, &library, "./twin.so"];
    assert_eq!(run(&mut scratch.tracing(&launch)).success(), "[12, 12]\n");
    assert_eq!(scratch.summary()["inside"]["threading"]["regions"][0]["count"], 4);
}

#[test]
fn tbb_regions_have_their_lines_and_let_exceptions_through() {
    let (summary, output) = trace(&[plain("g++").build("tbb.cpp", &["-ltbb"])]);
    assert_eq!(output, "caught 7\n");
    assert_eq!(span(&summary, "main (tbb.cpp:9)")["count"], 3);
    assert!(number(&span(&summary, "main (tbb.cpp:11)")["time_s"]) < 0.25, "the exception ends the region");
    assert!(number(&span(&summary, "solve")["time_s"]) > 0.3);
}

#[test]
fn opencl_commands_have_names_times_and_bytes() {
    let program = plain("gcc").build("opencl.c", &["-lOpenCL"]);
    // Registering PoCL for the whole system would make hwloc load it into every MPI rank.
    let launch = ["env", "OCL_ICD_VENDORS=libpocl.so.2", &program];
    let untraced = run(&mut Scratch::default().command(&launch)).success();
    let (summary, ledger) = trace(&launch);
    assert_eq!(ledger.lines().next(), untraced.lines().next(), "the program sees no profiling of ours");
    assert_eq!(span(&summary, "add")["count"], 5);
    let grind = figure(&ledger, "grind");
    assert_near("the kernel's time", number(&span(&summary, "grind")["time_s"]), grind, grind / 100.0);
    assert_eq!(span(&summary, "clFinish")["kind"], "device_wait");
    let queues: Vec<_> = rows(&summary["inside"]["queues"])
        .iter()
        .map(|queue| ["commands", "bytes"].map(|key| number(&queue[key])))
        .collect();
    assert_eq!(queues, [[7.0, 1.5 * f64::from(1 << 20)], [1.0, 0.0]]);
}

#[test]
fn a_threaded_program_behind_a_shell_is_one_rank() {
    let (summary, _) =
        trace(&["sh", "-c", r#"echo a | cat; "$0"; true"#, &plain("gcc").build("pthreads.c", &[])]);
    assert_eq!((rows(&summary["ranks"]).len(), &summary["complete"]), (1, &true.into()));
    assert!(number(&summary["elapsed_s"]) > 0.4, "the time before the first thread counts");
    assert_near(
        "both threads' time",
        number(&row(&summary["hotspots"], "function", "worker")["time_s"]),
        0.4,
        0.08,
    );
}

#[test]
fn a_threaded_step_on_the_way_to_mpi_is_no_rank() {
    let (scratch, [step, _]) = (Scratch::default(), openmp_programs());
    let script = ["sh", "-c", r#""$0" none; "$@""#, &step].map(String::from);
    run(&mut scratch.tracing(&[&script[..], &Mpi::open_mpi().case(2, "samples.c", "none")].concat()))
        .success();
    assert_eq!(rows(&scratch.summary()["ranks"]).len(), 2);
    assert!(std::fs::read_dir(scratch.path("trace")).unwrap().all(|entry| entry.unwrap().path().is_file()));
}

#[test]
fn a_sweep_over_threads_is_a_scaling_study() {
    let (scratch, [program, _]) = (Scratch::default(), openmp_programs());
    let sweep =
        ["sweep", "--env", "OMP_NUM_THREADS=1,2", "--repeat", "1", "-o", "study", "--", &program, "scaling"];
    run(&mut scratch.tool(&sweep)).success();
    assert_near(
        "the speedup",
        number(&scratch.ask(&["scaling", "study"])["points"][1]["speedup"]),
        2.0,
        0.35,
    );
}
