//! `sweep` and `scaling` on a program with a planted serial fifth.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use ptrace_tests::{Job, Json, Mpi, Scratch, assert_near, number, project_root, rows, run};

fn sweep_of(scratch: &Scratch, options: &str, launch: &[&str]) -> Command {
    let mut command = scratch.tool(&["sweep", "-o", "study"]);
    command.args(options.split(' ')).arg("--").args(launch);
    command
}

fn sweep_under(mpi: &Mpi, scratch: &Scratch, options: &str, arguments: &[&str]) -> Command {
    let mut command = sweep_of(scratch, options, &Vec::from_iter(mpi.launcher.split(' ')));
    command.args(["-n", "{ranks}", &mpi.build("scaling.c", &[])]).args(arguments);
    command
}

/// Each configuration once, with no warm-up.
fn quick_sweep(scratch: &Scratch, options: &str, arguments: &[&str]) -> Command {
    sweep_under(&Mpi::all()[0], scratch, &format!("--repeat 1 --warmup 0 {options}"), arguments)
}

fn runs(scratch: &Scratch) -> Vec<Json> {
    let study: Json = fs::read_to_string(scratch.path("study/study.json")).unwrap().parse().unwrap();
    rows(&study["runs"]).to_vec()
}

fn counts(scratch: &Scratch) -> Vec<f64> {
    rows(&scratch.ask(&["scaling", "study"])["points"]).iter().map(|point| number(&point["ranks"])).collect()
}

#[test]
fn one_command_finds_the_serial_fraction_and_its_line() {
    let source = fs::read_to_string(project_root().join("tests/programs/scaling.c")).unwrap();
    let line = source.lines().position(|line| line.contains("ends the serial code")).unwrap() + 1;
    for mpi in Mpi::all() {
        let scratch = Scratch::default();
        let printed = run(&mut sweep_under(&mpi, &scratch, "--ranks 1,2,4 --repeat 2", &["1"])).success();
        let order: Vec<f64> = runs(&scratch).iter().map(|run| number(&run["ranks"])).collect();
        assert_eq!(order, [1.0, 2.0, 4.0, 4.0, 2.0, 1.0]);

        let study = scratch.ask(&["scaling", "study"]);
        assert_near("the serial fraction", number(&study["amdahl"]["serial_fraction"]), 0.2, 0.04);
        let (time, loss) =
            (|point: usize| number(&study["points"][point]["time_s"]), &study["points"][2]["loss"]);
        let parts = ["serial_code_s", "imbalance_s", "serialization_s", "transfer_s", "extra_work_s"];
        assert_near(
            "the parts",
            parts.map(|part| number(&loss[part])).iter().sum(),
            4.0 * time(2) - time(0),
            1e-9,
        );
        assert_near("the serial code", number(&loss["serial_code_s"]), 0.6, 0.1);
        assert!(printed.contains("of the loss is serial code before MPI_Bcast"), "{printed}");
        assert!(printed.contains(&format!("scaling.c:{line}")), "{printed}");
        assert!(
            scratch.path("study/report.html").exists() && scratch.path("study/figures/loss.svg").exists()
        );

        let traces: Vec<String> = runs(&scratch)
            .iter()
            .map(|run| format!("study/{}/trace", run["folder"].as_str().unwrap()))
            .collect();
        let as_traces =
            scratch.ask(&Vec::from_iter(["scaling"].into_iter().chain(traces.iter().map(String::as_str))));
        assert_eq!(as_traces["amdahl"], study["amdahl"]);

        fs::remove_dir_all(scratch.path("study/runs")).unwrap();
        let without_traces = scratch.ask(&["scaling", "study"]);
        assert_eq!(
            (&without_traces["amdahl"], &without_traces["points"][2]["loss"]),
            (&study["amdahl"], &Json::Null)
        );
    }
}

#[test]
fn settings_reach_the_program_as_typed_and_become_series() {
    let scratch = Scratch::default();
    let options = r"--ranks 1 --param word=$(id);*,b --env SETTING=tcp\,self";
    run(&mut quick_sweep(&scratch, options, &["0.01", "{word} x"])).success();
    let first = format!("study/{}/output.txt", runs(&scratch)[0]["folder"].as_str().unwrap());
    let output = fs::read_to_string(scratch.path(&first)).unwrap();
    assert!(output.contains("word <$(id);* x>") && output.contains("setting <tcp,self>"), "{output}");
    assert_eq!(scratch.ask(&["scaling", "study"])["series"][1]["label"], "word=b");
}

#[test]
fn a_weak_sweep_is_read_as_weak_without_being_told_again() {
    let scratch = Scratch::default();
    run(&mut quick_sweep(&scratch, "--ranks 1,2 --weak --param seconds=0.5,1", &["{seconds}"])).success();
    let study = scratch.ask(&["scaling", "study"]);
    assert_eq!((&study["weak"], rows(&study["series"]).len()), (&Json::Bool(true), 1));
    assert_near("the efficiency", number(&study["points"][1]["efficiency"]), 0.5 / 0.6, 0.08);
}

#[test]
fn failed_and_hung_runs_lose_no_others_and_are_retried() {
    let scratch = Scratch::default();
    let sweep = || run(&mut quick_sweep(&scratch, "--ranks 1,2,3,4 --timeout 6s", &["0.01"]));
    let obstacles = ["abort-2", "hang-3"].map(|name| scratch.path(name));
    obstacles.iter().for_each(|file| fs::write(file, "").unwrap());
    let outcome = sweep();
    assert_eq!(outcome.status.code(), Some(1));
    assert!(
        outcome.stdout.contains("failed with 2 ranks") && outcome.stdout.contains("stopped after"),
        "{outcome:?}"
    );
    assert_eq!(counts(&scratch), [1.0, 4.0]);

    let first = runs(&scratch)[0].clone();
    obstacles.iter().for_each(|file| fs::remove_file(file).unwrap());
    sweep().success();
    assert_eq!((counts(&scratch), &runs(&scratch)[0]), (vec![1.0, 2.0, 3.0, 4.0], &first));
}

#[test]
fn an_interrupted_sweep_resumes() {
    for interrupt in
        [|job: &Job| job.signal_group("INT"), |job: &Job| job.signal("TERM"), |job: &Job| job.signal("KILL")]
    {
        let scratch = Scratch::default();
        let sweep = || quick_sweep(&scratch, "--ranks 1,2", &["0.01"]);
        fs::write(scratch.path("hang-2"), "").unwrap();
        let (job, started) = (Job::start(&mut sweep()), Instant::now());
        while !scratch.path("hanging").exists() {
            assert!(started.elapsed() < Duration::from_secs(60), "the second run never began");
            thread::sleep(Duration::from_millis(20));
        }
        assert!(run(&mut sweep()).stderr.contains("another sweep is writing"));
        interrupt(&job);
        assert!(!job.finish().status.success());
        let before = runs(&scratch);
        assert_eq!(before.len(), 1);

        fs::remove_file(scratch.path("hang-2")).unwrap();
        run(&mut sweep()).success();
        assert_eq!((counts(&scratch), &runs(&scratch)[0]), (vec![1.0, 2.0], &before[0]));
    }
}

#[test]
fn a_study_never_mixes_programs_or_takes_over_a_folder() {
    let scratch = Scratch::default();
    let write_program = |text: &str| {
        fs::write(scratch.path("app"), text).unwrap();
        fs::set_permissions(scratch.path("app"), fs::Permissions::from_mode(0o755)).unwrap();
    };
    let sweep = |launch: &[&str]| run(&mut sweep_of(&scratch, "--ranks 1,2 --repeat 1", launch));
    write_program("#!/bin/sh\n");
    assert_eq!(sweep(&["./mistyped", "{ranks}"]).status.code(), Some(2));
    assert!(sweep(&["./app", "{ranks}"]).success().contains("those of the whole command"));
    let before = runs(&scratch);

    assert!(sweep(&["./app", "{ranks}", "more"]).stderr.contains("another command"));
    write_program("#!/bin/sh\n# faster\n");
    assert!(sweep(&["./app", "{ranks}"]).stderr.contains("the program has changed"));
    assert_eq!(runs(&scratch), before);
    fs::remove_file(scratch.path("study/study.json")).unwrap();
    assert!(sweep(&["./app", "{ranks}"]).stderr.contains("holds other files"));
}

#[test]
fn a_launcher_that_ignores_the_count_is_caught() {
    let (scratch, mpi) = (Scratch::default(), &Mpi::all()[0]);
    let launch = mpi.launch(1, &[&mpi.build("scaling.c", &[]), "0.01", "{ranks}"]);
    let outcome = run(sweep_of(&scratch, "--ranks 1,2 --repeat 1 --warmup 0", &[]).args(launch));
    assert!(outcome.stderr.contains("it ran on 1 rank, not 2"), "{outcome:?}");
}

/// A batch script has a rank and a task count of its own, which must not be taken for a run's.
#[test]
fn a_sweep_works_in_the_environment_of_a_batch_script() {
    let (scratch, mpi) = (Scratch::default(), &Mpi::all()[0]);
    let srun =
        format!("#!/bin/sh\nunset SLURM_JOB_ID SLURM_PROCID SLURM_NTASKS\nexec {} \"$@\"\n", mpi.launcher);
    fs::write(scratch.path("srun"), srun).unwrap();
    fs::set_permissions(scratch.path("srun"), fs::Permissions::from_mode(0o755)).unwrap();
    let launch = ["./srun", "-n", "{ranks}", &mpi.build("scaling.c", &[]), "0.01"];
    let mut sweep = sweep_of(&scratch, "--ranks 1,2 --repeat 1 --warmup 0", &launch);
    run(sweep.envs([("SLURM_JOB_ID", "7"), ("SLURM_PROCID", "0"), ("SLURM_NTASKS", "64")])).success();
    assert!(runs(&scratch).iter().all(|run| run["traced_ranks"] == run["ranks"]));
}

#[test]
fn a_table_is_reported_and_exported_like_a_study() {
    let scratch = Scratch::default();
    fs::write(scratch.path("times.csv"), "ranks,time\n1,10\n2,5.5\n4,3.25\n").unwrap();
    for command in
        ["report times.csv -o r.html", "export times.csv -o csv", "export times.csv --format svg -o svg"]
    {
        run(&mut scratch.tool(&Vec::from_iter(command.split(' ')))).success();
    }
    let read = |name| fs::read_to_string(scratch.path(name)).unwrap();
    assert!(read("r.html").contains("the serial fraction is 10.00%"));
    assert!(
        read("csv/points.csv").starts_with("series,ranks,repeats,time_s,")
            && read("csv/points.csv").contains(",4,1,3.25,")
    );
    assert!(read("svg/speedup.svg").contains(">Amdahl<"));
}
