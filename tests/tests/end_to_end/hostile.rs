//! The commands against names that mean harm, and against each other.

#[path = "../../../analyzer/tests/hostile/recording.rs"]
mod recording;

use std::fs;

use ptrace_tests::{Job, Scratch, run};

use self::recording::Recording;

/// A formula, quotes, markup, an escape code in both its forms and a shell's substitution.
const HOSTILE: &str = "=\"'><hostile>\x1b[2J\u{9b}2J$(touch harm)";

#[test]
fn no_command_lets_a_name_act_on_the_terminal_or_the_shell() {
    let scratch = Scratch::default();
    recording::everything(HOSTILE).iter().for_each(|rank| rank.save(&scratch.path(HOSTILE)));
    let [absent, table, topology, study, page, tables] =
        ["absent", "csv", "conf", "study", "html", "tables"].map(|kind| format!("{HOSTILE}.{kind}"));
    fs::write(scratch.path(&table), format!("ranks;time\n1;{HOSTILE}\n2;4\n")).unwrap();
    fs::write(scratch.path(&topology), "SwitchName=\x1b[2J Nodes=other").unwrap();
    let values = format!("name=a,b{}", HOSTILE.replace(['[', '"', '\''], ""));
    let commands: [(&[&str], i32); 14] = [
        (&["summary", HOSTILE, "--all"], 0),
        (&["summary", HOSTILE, "--json"], 0),
        (&["predict", HOSTILE], 0),
        (&["compare", HOSTILE, HOSTILE], 0),
        (&["report", HOSTILE, "-o", &page], 0),
        (&["export", HOSTILE, "-o", &tables], 0),
        (&["scaling", HOSTILE], 0),
        (&["sweep", "--repeat", "1", "--param", &values, "-o", &study, "--", "true", HOSTILE, "{name}"], 0),
        (&["summary", &absent], 2),
        (&["scaling", &table], 2),
        (&["summary", HOSTILE, "--topology", &topology], 2),
        (&["summary", HOSTILE, HOSTILE], 2),
        (&["view", HOSTILE], 2),
        (&["-o", "new", HOSTILE], 127),
    ];
    for (arguments, status) in commands {
        let outcome = run(scratch.tool(arguments).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
        assert_eq!(outcome.status.code(), Some(status), "{outcome:?}");
        assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains(['\x1b', '\u{9b}']), "{outcome:?}");
    }
    assert!(!fs::read_to_string(scratch.path(&page)).unwrap().contains("<hostile"));

    assert_eq!(scratch.ask(&["summary", HOSTILE])["run"]["command"][0], HOSTILE);

    let summary = run(&mut scratch.tool(&["summary", HOSTILE])).success();
    let offered = summary.lines().find_map(|line| line.split_once("ptrace-run report ")).unwrap().1;
    run(&mut scratch.command(&["bash", "-c", &format!("\"$0\" report {offered}"), ptrace_tests::tool()]))
        .success();
    assert!(!scratch.path("harm").exists());
}

/// Stops an analysis once it is writing its index, which has no name in the trace's folder yet.
fn stopped_analysis(scratch: &Scratch) -> Job {
    let job = Job::start(&mut scratch.tool(&["summary", "trace", "--json"]));
    let is_index = |entry: fs::DirEntry| {
        fs::read_link(entry.path())
            .is_ok_and(|file| file.starts_with(scratch.path("trace")) && !file.exists())
    };
    while !fs::read_dir(format!("/proc/{}/fd", job.process_id())).unwrap().flatten().any(is_index) {
        assert!(!scratch.path("trace/analysis.ptrace-index").exists(), "the analysis was too quick to stop");
        std::thread::yield_now();
    }
    job.signal("STOP");
    job
}

#[test]
fn analyses_of_one_trace_do_not_disturb_each_other_and_a_killed_one_leaves_nothing() {
    let scratch = Scratch::default();
    for rank in 0..2 {
        let mut recording = Recording::new(rank, 2, "app");
        recording.repeat("MPI_Barrier", 100_000).finalize().save(&scratch.path("trace"));
    }
    let files = || fs::read_dir(scratch.path("trace")).unwrap().count();
    let recorded = files();
    let [overtaken, killed] = [(); 2].map(|()| stopped_analysis(&scratch));
    killed.signal("KILL");
    assert_eq!((killed.finish().status.code(), files()), (None, recorded));

    let summary = || run(&mut scratch.tool(&["summary", "trace", "--json"])).success();
    let expected = summary();
    overtaken.signal("CONT");
    assert_eq!([overtaken.finish().success(), summary()], [expected.as_str(); 2]);
    assert_eq!(files(), recorded + 1);
}
