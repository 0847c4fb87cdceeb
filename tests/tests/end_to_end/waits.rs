//! Planted delays come out as the right waits, causes and critical path.

use ptrace_tests::ledger::{assert_parts_add_up, entries, waited};
use ptrace_tests::{Json, Mpi, assert_near, number, rows, trace};

/// Four ranks on two cores wake late.
const SLACK: f64 = 0.08;

fn parse(word: &str) -> f64 {
    word.parse().unwrap()
}

fn assert_waits(case: &str, summary: &Json, ledger: &str) {
    let planted: Vec<_> =
        entries(ledger, "wait").map(|entry| (entry[0], parse(entry[1]) as u32, parse(entry[2]))).collect();
    for &(kind, rank, seconds) in &planted {
        assert_near(
            &format!("{case}: {kind} on rank {rank}"),
            waited(summary, kind, rank),
            seconds,
            SLACK + 0.1 * seconds,
        );
    }
    for wait in rows(&summary["waits"]).iter().filter(|wait| wait["kind"] != "finalize") {
        let is_planted = planted.iter().any(|&(kind, rank, _)| wait["kind"] == kind && wait["rank"] == rank);
        assert!(is_planted || number(&wait["time_s"]) < SLACK, "{case}: nothing planted {wait}");
    }
}

fn assert_diagnosis(case: &str, summary: &Json, ledger: &str) {
    for cause in entries(ledger, "cause") {
        let worst = &summary["causes"][0];
        assert_eq!(number(&worst["rank"]), parse(cause[0]), "{case}: the worst cause's rank");
        assert_eq!(worst["site"].as_str(), cause[2].rsplit('/').next(), "{case}: its line");
        assert_near(&format!("{case}: its cost"), number(&worst["time_s"]), parse(cause[1]), 3.0 * SLACK);
    }
    let on_path = |is_wanted: &dyn Fn(f64) -> bool| -> f64 {
        let shares = rows(&summary["critical_path"]).iter();
        shares.filter(|share| is_wanted(number(&share["rank"]))).map(|share| number(&share["time_s"])).sum()
    };
    assert_near(
        &format!("{case}: the critical path"),
        on_path(&|_| true),
        number(&summary["elapsed_s"]),
        1e-6,
    );
    for share in entries(ledger, "critical") {
        assert_near(
            &format!("{case}: rank {} on the path", share[0]),
            on_path(&|rank| rank == parse(share[0])),
            parse(share[1]),
            SLACK,
        );
    }
    for factor in entries(ledger, "efficiency") {
        assert_near(
            &format!("{case}: {}", factor[0]),
            number(&summary["efficiency"][factor[0]]),
            parse(factor[1]),
            0.08,
        );
    }
}

/// Open MPI only: the MPICH family does not yield a core that ranks share, and so adds waits of its own.
#[test]
fn planted_problems_get_their_diagnosis() {
    let mpi = Mpi::open_mpi();
    for case in mpi.cases("waits.c") {
        let (summary, ledger) = trace(&mpi.case(4, "waits.c", &case));
        assert_waits(&case, &summary, &ledger);
        assert_diagnosis(&case, &summary, &ledger);
        assert_parts_add_up(&summary);
    }
}

#[test]
fn cpu_use_tells_a_sleeping_rank_from_a_busy_one() {
    let mpi = Mpi::open_mpi();
    let (sleeping, _) = trace(&mpi.case(2, "waits.c", "healthy"));
    assert_near("a sleeping rank's CPU%", number(&sleeping["ranks"][0]["cpu_percent"]), 0.0, 15.0);

    // On a loaded machine a busy rank also queues for its core.
    let (busy, _) = trace(&mpi.launch(1, &[&mpi.build("callcost.c", &[]), "iprobe", "5000000"]));
    let queueing =
        100.0 * busy["ranks"][0]["runnable_s"].as_f64().unwrap_or(0.0) / number(&busy["elapsed_s"]);
    assert_near("a busy rank's CPU%", number(&busy["ranks"][0]["cpu_percent"]) + queueing, 100.0, 20.0);
}
