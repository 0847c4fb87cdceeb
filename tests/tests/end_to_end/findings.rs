//! Each problem planted in `planted.c` gets one finding, of its kind, on its line and with its gain.

use ptrace_tests::{Json, Mpi, assert_near, number, rows, trace};

const SOURCE: &str = include_str!("../../programs/planted.c");

fn findings(launch: &[String]) -> Vec<Json> {
    rows(&trace(launch).0["findings"]).to_vec()
}

#[track_caller]
fn assert_names(finding: &Json, case: &str, kind: &str) {
    let line = 1 + SOURCE.lines().position(|line| line.ends_with(&format!("/* {case} */"))).unwrap();
    assert_eq!(finding["kind"], kind, "{finding:#}");
    assert!(finding["site"].as_str().unwrap().ends_with(&format!("planted.c:{line}")), "{finding:#}");
}

#[test]
fn a_healthy_run_has_no_findings() {
    assert_eq!(findings(&Mpi::open_mpi().case(4, "planted.c", "healthy")), [] as [Json; 0]);
}

#[test]
fn planted_delays_are_found_with_their_gain() {
    for (case, kind, gain_s) in [
        ("imbalance", "load_imbalance", 0.3),
        ("moving", "moving_imbalance", 0.3),
        ("serial", "serial_code", 0.3),
        ("chain", "wait_chain", 0.3),
        ("receiver", "late_receiver", 0.3),
        ("barrier", "needless_barrier", 0.3),
        ("master", "busy_master", 0.3),
    ] {
        let found = findings(&Mpi::open_mpi().case(4, "planted.c", case));
        assert_eq!(found.len(), 1, "{case}: {found:#?}");
        assert_names(&found[0], case, kind);
        assert_near(case, number(&found[0]["gain_s"]), gain_s, 0.08);
    }
}

#[test]
fn costly_calls_are_found() {
    for (case, kind) in [("tiny", "tiny_messages"), ("transfer", "transfer_bound"), ("io", "slow_io")] {
        // These need both cores: a somewhat busy machine adds a finding of its own, and a very busy one hides them.
        let found = findings(&Mpi::open_mpi().case(2, "planted.c", case));
        let planted = found.iter().find(|finding| finding["kind"] == kind);
        assert_names(planted.unwrap_or_else(|| panic!("{case}: {found:#?}")), case, kind);
    }
}

#[test]
fn ranks_pinned_to_one_core_are_found() {
    let mpi = Mpi::open_mpi();
    let program = mpi.build("planted.c", &[]);
    let found = findings(&mpi.launch(2, &["taskset", "-c", "0", &program, "cores"]));
    assert_names(&found[0], "cores", "shared_cores");
    assert_eq!(found[0]["title"], "Badly pinned ranks");
    assert!(number(&found[0]["gain_s"]) > 0.35, "{found:#?}");
}
