//! The wrapped command is left alone, and each mistake gets one clear message.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use ptrace_tests::ledger::assert_traffic;
use ptrace_tests::{Job, Mpi, Outcome, Scratch, run, tool};

#[track_caller]
fn assert_one_message(outcome: &Outcome, code: i32, phrase: &str) {
    assert_eq!(
        (outcome.status.code(), outcome.stderr.lines().count()),
        (Some(code), 1),
        "{}",
        outcome.stderr
    );
    assert!(outcome.stderr.contains(phrase), "{}", outcome.stderr);
}

fn ring(ranks: u32) -> Vec<String> {
    Mpi::open_mpi().case(ranks, "traffic.c", "ring")
}

#[test]
fn input_output_and_status_pass_through() {
    let scratch = Scratch::default();
    let outcome =
        run(&mut scratch.command(&["sh", "-c", r#"echo hello | "$0" sh -c 'cat; exit 7'"#, tool()]));
    assert_eq!(outcome.stdout, "hello\n");
    assert_one_message(&outcome, 7, "no MPI rank was traced");
    assert!(!scratch.path("trace-1").exists());
    assert_eq!(run(&mut scratch.tool(&["sh", "-c", "kill -USR1 $$"])).status.signal(), Some(10));
}

#[test]
fn a_signal_arrives_once_whether_sent_to_us_or_to_the_group() {
    let script = "import signal, time\ngot = []\nsignal.signal(signal.SIGINT, lambda *_: got.append(1))\nprint('ready', flush=True)\n\
                  while not got: time.sleep(0.001)\ntime.sleep(0.3)\nprint(len(got))";
    for send in [Job::signal, Job::signal_group] {
        let scratch = Scratch::default();
        let mut job = Job::start(&mut scratch.tool(&["/usr/bin/python3", "-c", script]));
        job.await_output("ready");
        send(&job, "INT");
        assert_eq!(job.finish().success(), "ready\n1\n");
    }
}

#[test]
fn a_program_that_probes_for_mpi_finds_none_in_the_tracer() {
    let scratch = Scratch::default();
    let source = "#include <dlfcn.h>\n#include <stdio.h>\nint MPI_Init(int *, char ***) __attribute__((weak));\n\
                  int main(void) { int flag = 0, (*ask)(int *) = dlsym(0, \"MPI_Initialized\"); if (ask) flag = 1, ask(&flag);\n\
                  printf(\"%d %d %d\", !!MPI_Init, !!dlsym(0, \"MPI_Get_version\"), flag); }";
    fs::write(scratch.path("probe.c"), source).unwrap();
    run(&mut scratch.command(&["cc", "probe.c", "-o", "probe"])).success();
    assert_eq!(run(&mut scratch.tool(&["./probe"])).success(), "0 0 0");
}

#[test]
fn the_users_own_preload_is_kept() {
    let scratch = Scratch::default();
    let launch = Mpi::open_mpi().launch(1, &["-x", "LD_PRELOAD=libm.so.6", "printenv", "LD_PRELOAD"]);
    let seen = run(&mut scratch.tool(&launch)).success();
    assert!(seen.ends_with("libptrace_preload.so:libm.so.6\n"), "{seen}");
}

#[test]
fn the_summary_follows_on_stderr_and_each_run_gets_a_fresh_name() {
    let scratch = Scratch::default();
    for name in ["trace-1", "trace-2"] {
        let outcome = run(&mut scratch.tool(&ring(4)));
        assert!(outcome.stderr.contains(name) && !outcome.stdout.contains(name), "{}", outcome.stderr);
        assert_traffic(name, &scratch.ask(&["summary", name]), &outcome.success());
    }
}

#[test]
fn inside_the_launcher_all_ranks_share_one_fresh_folder_on_any_mpi() {
    for mpi in Mpi::all() {
        let (scratch, program) = (Scratch::default(), mpi.build("traffic.c", &[]));
        for name in ["trace-1", "trace-2"] {
            let ledger = run(&mut scratch.command(&mpi.launch(4, &[tool(), &program, "ring"]))).success();
            assert_traffic(name, &scratch.ask(&["summary", name]), &ledger);
        }
        let again = run(&mut scratch.command(&mpi.launch(4, &[tool(), "-o", "trace-1", &program, "ring"])));
        assert!(!again.status.success());
        assert_eq!(again.stderr.matches("holds an earlier run").count(), 1, "{}", again.stderr);
    }
}

#[test]
fn an_earlier_run_and_other_files_are_never_overwritten() {
    let scratch = Scratch::default();
    let ledger = run(&mut scratch.tracing(&ring(4))).success();
    assert_one_message(&run(&mut scratch.tracing(&ring(2))), 2, "holds an earlier run");
    assert_traffic("the first run", &scratch.summary(), &ledger);
    assert_one_message(&run(&mut scratch.tool(&["-o", ".", "true"])), 2, "not an empty folder");
}

#[test]
fn mistakes_are_explained() {
    let scratch = Scratch::default();
    assert_one_message(&run(&mut scratch.tool(&["no-such-command"])), 127, "command not found");
    assert_one_message(
        &run(&mut scratch.tool(&["-o", "/proc/trace", "true"])),
        2,
        "a folder that you can write",
    );
    assert_one_message(&run(&mut scratch.tool(&["true"])), 0, "called MPI_Init");
    assert_one_message(&run(&mut scratch.tool(&["summary", "."])), 2, "not a trace");
    assert_one_message(&run(&mut scratch.tool(&["summary", "absent"])), 2, "no such file");
    fs::write(scratch.path("app.c"), "int main(void) { return 0; }").unwrap();
    run(&mut scratch.command(&["cc", "-static", "app.c", "-o", "app"])).success();
    assert_one_message(&run(&mut scratch.tool(&["app"])), 127, "write ./app");
    fs::create_dir(scratch.path("old-run")).unwrap();
    assert_one_message(&run(&mut scratch.tool(&["old-run"])), 127, "ptrace-run summary old-run");
    assert_one_message(
        &run(&mut scratch.tool(&Mpi::open_mpi().launch(2, &["./app"]))),
        0,
        "linked statically",
    );
}

#[test]
fn it_works_from_a_path_with_spaces_and_without_a_usable_home() {
    let (scratch, mpi) = (Scratch::default(), Mpi::open_mpi());
    fs::create_dir(scratch.path("my tools")).unwrap();
    fs::copy(tool(), scratch.path("my tools/ptrace-run")).unwrap();
    // Open MPI finds a bare name in the working directory, and must still do so.
    fs::copy(mpi.build("traffic.c", &[]), scratch.path("app")).unwrap();
    let mut command =
        scratch.command(&[scratch.path("my tools/ptrace-run").to_str().unwrap(), "-o", "trace"]);
    let ledger =
        run(command.args(mpi.launch(4, &["app", "ring"])).env("XDG_CACHE_HOME", "/proc/none")).success();
    assert_traffic("the run", &scratch.summary(), &ledger);
}

#[test]
fn the_environment_stays_out_of_the_trace() {
    let scratch = Scratch::default();
    run(scratch.tool(&["-o", "trace"]).args(ring(2)).env("API_TOKEN", "hunter2-secret")).success();
    assert_eq!(run(&mut scratch.command(&["grep", "-r", "hunter2", "trace"])).status.code(), Some(1));
}
