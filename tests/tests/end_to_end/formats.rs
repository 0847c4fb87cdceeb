//! Other tools read what we write, and we read what they write.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use ptrace_tests::{Json, Mpi, Scratch, assert_near, number, project_root, rows, run};
use serde_json::json;

/// A Python with the formats' own libraries, installed once into the build folder.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let folder = project_root().join("target/formats-python");
    let python = folder.join("bin/python");
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder)).success();
    }
    run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r", &program("requirements.txt")]))
        .success();
    python.to_str().unwrap().into()
});

fn program(name: &str) -> String {
    project_root().join("tests/programs/formats").join(name).to_str().unwrap().into()
}

/// Any warning fails the test.
fn quietly(command: &mut Command) -> String {
    let outcome = run(command);
    assert_eq!(outcome.stderr, "");
    outcome.success()
}

fn inspect(scratch: &Scratch, how: &str, what: &str) -> Json {
    serde_json::from_str(&quietly(&mut scratch.command(&[
        PYTHON.as_str(),
        &program("inspect_export.py"),
        how,
        what,
    ])))
    .unwrap()
}

fn export(scratch: &Scratch, trace: &str, format: &str, output: &str) {
    run(&mut scratch.tool(&["export", trace, "--format", format, "-o", output])).success();
}

fn traced(source: &str, case: &str) -> Scratch {
    let scratch = Scratch::default();
    run(&mut scratch.tracing(&Mpi::open_mpi().case(4, source, case))).success();
    scratch
}

fn waited(summary: &Json, kind: &str, rank: u32) -> f64 {
    let waits = rows(&summary["waits"]).iter().filter(|wait| wait["kind"] == kind && wait["rank"] == rank);
    waits.map(|wait| number(&wait["time_s"])).sum()
}

#[test]
fn an_otf2_export_reads_without_warnings_and_gives_the_same_summary() {
    let rarer = ["one_sided", "probes", "completion_forms", "intercommunicator_collectives", "topologies"];
    let usual = Mpi::open_mpi().cases("traffic.c").into_iter().map(|case| ("traffic.c", case));
    for (source, case) in usual.chain(rarer.map(|case| ("api.c", case.to_owned()))) {
        let scratch = traced(source, &case);
        export(&scratch, "trace", "otf2", "out");
        quietly(&mut scratch.command(&["otf2-print", "--silent", "-Werror", "out/traces.otf2"]));
        let (summary, again) = (scratch.summary(), scratch.ask(&["summary", "out/traces.otf2"]));
        for part in
            ["complete", "elapsed_s", "run", "ranks", "functions", "sites", "messages", "waits", "efficiency"]
        {
            assert_eq!(again[part], summary[part], "{part} of {case}");
        }
    }
}

#[test]
fn the_formats_own_libraries_find_the_summarys_numbers() {
    let scratch = traced("traffic.c", "tiny_isends");
    let summary = scratch.summary();
    let mut functions: Vec<_> = rows(&summary["functions"]).iter().collect();
    functions.sort_by_key(|function| function["name"].as_str());

    export(&scratch, "trace", "otf2", "otf2");
    let events = inspect(&scratch, "otf2", "otf2/traces.otf2");
    assert_eq!([&events["MpiIsend"], &events["sent"], &events["received"]], [800, 800, 800]);

    export(&scratch, "trace", "perfetto", "run.pftrace");
    let tracks = inspect(&scratch, "perfetto", "run.pftrace");
    assert_eq!([&tracks["flows"], &tracks["slices"]["MPI_Isend"]], [800, 800]);
    assert!(number(&tracks["counters"]["resident memory"]) > 1e6);

    export(&scratch, "trace", "parquet", "parquet");
    run(&mut scratch.tool(&["export", "trace", "--calls", "-o", "csv"])).success();
    let query = "select function, sum(calls), sum(payload_bytes), sum(end_ns - start_ns) \
                 from 'parquet/calls/*.parquet' group by 1 order by 1";
    let found = inspect(&scratch, "sql", query);
    assert_eq!(rows(&found).len(), functions.len());
    for (row, function) in rows(&found).iter().zip(functions) {
        assert_eq!([&row[0], &row[1], &row[2]], ["name", "calls", "payload_bytes"].map(|key| &function[key]));
        if row[0] != "MPI_Finalize" {
            assert_near("time", number(&row[3]) / 1e9, number(&function["time_s"]), 1e-9);
        }
    }
    for table in ["calls", "messages"] {
        let all = |file: &str| inspect(&scratch, "sql", &format!("from '{file}' order by all"));
        assert_eq!(all(&format!("parquet/{table}/*.parquet")), all(&format!("csv/{table}.csv")), "{table}");
    }
}

/// The program says what it plants.
#[test]
fn an_archive_by_otf2s_library_gives_its_planted_waits() {
    let scratch = Scratch::default();
    quietly(&mut scratch.command(&[PYTHON.as_str(), &program("write_otf2.py"), "archive"]));
    assert!(scratch.path("archive/traces/1.evt").metadata().unwrap().len() > 256 << 10);
    let summary = scratch.ask(&["summary", "archive"]);
    assert_near("elapsed", number(&summary["elapsed_s"]), 0.5008, 1e-9);
    assert_near("late sender", waited(&summary, "late_sender", 1), 5000.0 * 30e-6 + 50e-6, 1e-9);
    assert_near("barrier", waited(&summary, "barrier", 0), 20e-6, 1e-9);
    let pair = &summary["messages"]["pairs"][0];
    assert_eq!(["from", "to", "count", "bytes"].map(|key| &pair[key]), [0, 1, 5001, 40008]);
    assert_eq!(summary["causes"][0]["site"], "solve/MPI_Send");

    // Regions and counters survive a trip through our own archive.
    export(&scratch, "archive", "otf2", "again");
    assert_eq!(inspect(&scratch, "otf2", "again/traces.otf2")["MpiIrecv"], 5001);
    export(&scratch, "again", "perfetto", "run.pftrace");
    let tracks = inspect(&scratch, "perfetto", "run.pftrace");
    assert_eq!([&tracks["nanoseconds"]["solve"], &tracks["nanoseconds"]["helper"]], [1_000_000_000, 100_000]);
    assert_near("cycles a second", number(&tracks["counters"]["cycles"]), 3.0 / 100e-6, 1e-3);

    export(&scratch, "archive", "parquet", "parquet");
    let query = "select waited_for, sum(wait_ns) from 'parquet/calls/*.parquet' where wait_kind = 'late_sender' group by 1";
    assert_eq!(inspect(&scratch, "sql", query), json!([[0, 150_050_000]]));
}

#[test]
fn eztraces_archives_open_and_say_what_they_lack() {
    let (mpi, scratch) = (Mpi::open_mpi(), Scratch::default());
    let program = mpi.build("callcost.c", &["-O2"]);
    let summary = |case: &str, ranks| {
        fs::create_dir(scratch.path(case)).unwrap();
        let launch = mpi.launch(ranks, &["eztrace", "-t", "openmpi", "-o", case, &program, case, "500"]);
        run(&mut scratch.command(&launch)).success();
        let anchor = format!("{case}/callcost_trace/eztrace_log.otf2");
        (scratch.ask(&["summary", &anchor]), run(&mut scratch.command(&["otf2-print", &anchor])).stdout)
    };
    let count = |listing: &str, event| listing.lines().filter(|line| line.starts_with(event)).count();

    let (ping_pong, listing) = summary("pingpong", 2);
    assert_eq!(ping_pong["complete"], true);
    assert_eq!(
        [&ping_pong["messages"]["matched"], &ping_pong["messages"]["unmatched"]],
        [count(&listing, "MPI_SEND "), 0]
    );
    assert!(count(&listing, "MPI_SEND ") >= 1000);

    let (nonblocking, listing) = summary("self", 1);
    let lost = count(&listing, "MPI_IRECV_REQUEST ") - count(&listing, "MPI_IRECV ");
    let caveat = format!("lacks the completion of {lost} nonblocking receives");
    assert!(nonblocking["trust"]["caveats"].to_string().contains(&caveat), "{}", nonblocking["trust"]);
}
