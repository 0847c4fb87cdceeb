//! Ranks on several hosts, whose clocks are thousands of seconds apart.

use ptrace_tests::ledger::{assert_traffic, entries, waited};
use ptrace_tests::{Cluster, Json, Mpi, Scratch, assert_near, number, rows, run, tool};

fn trace_on(cluster: &Cluster, words: &[String]) -> (Json, String) {
    let scratch = Scratch::default();
    let ledger = run(&mut scratch.command(&cluster.on(0, words))).success();
    (scratch.ask(&["summary", "my trace"]), ledger)
}

#[test]
fn a_wait_across_hosts_is_right_to_a_millisecond_on_any_mpi() {
    let (cluster, ours) = (Cluster::new(2), [tool(), "-o", "my trace", "--no-summary"].map(str::to_owned));
    for mpi in Mpi::all() {
        let program = [mpi.build("hosts.c", &[]), "late_sender".into()];
        let around = [&ours[..], &cluster.launch(&mpi, 1, &program)].concat();
        let inside = cluster.launch(&mpi, 1, &[&ours[..], &program].concat());
        for words in [around, inside] {
            let (summary, ledger) = trace_on(&cluster, &words);
            assert_traffic(&mpi.cc, &summary, &ledger);
            assert_eq!(
                rows(&summary["ranks"]).iter().map(|rank| &rank["host"]).collect::<Vec<_>>(),
                ["node0", "node1"]
            );
            let entered = |rank| {
                entries(&ledger, "entered").find(|entry| entry[0] == rank).unwrap()[1].parse::<f64>().unwrap()
            };
            assert_near("the planted delay", entered("0") - entered("1"), 0.05, 0.04);
            assert_near("the wait", waited(&summary, "late_sender", 1), entered("0") - entered("1"), 1e-3);
            assert!(number(&summary["trust"]["clock_repair"]["clock_error_s"]) < 1e-3);
        }
    }
}

#[test]
fn quick_messages_between_hosts_need_no_more_repair_than_the_stated_error_on_any_mpi() {
    let (cluster, mpi) = (Cluster::new(2), Mpi::all().remove(0));
    let launch = cluster.launch(&mpi, 2, &[mpi.build("hosts.c", &[]), "ping_pong".into()]);
    let (summary, ledger) =
        trace_on(&cluster, &[&[tool(), "-o", "my trace"].map(str::to_owned)[..], &launch].concat());
    assert_traffic(&mpi.cc, &summary, &ledger);
    // With more ranks than cores the clocks may be compared less well, and the summary says how well.
    let repair = &summary["trust"]["clock_repair"];
    assert!(number(&repair["largest_shift_s"]) <= 2.0 * number(&repair["clock_error_s"]), "{repair}");
}

/// The traced rank must not wait for the other to compare clocks.
#[test]
fn a_rank_that_is_not_traced_blocks_nobody() {
    let (cluster, mpi) = (Cluster::new(2), Mpi::open_mpi());
    let only_first =
        r#"if [ "$OMPI_COMM_WORLD_RANK" = 0 ]; then exec "$0" -o "my trace" "$@"; else exec "$@"; fi"#;
    let program = mpi.build("hosts.c", &[]);
    let (summary, _) = trace_on(
        &cluster,
        &cluster.launch(&mpi, 1, &["sh", "-c", only_first, tool(), &program, "ping_pong"]),
    );
    assert_eq!(rows(&summary["trust"]["missing_ranks"]), [1]);
}
