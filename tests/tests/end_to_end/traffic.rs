//! Every message, call and byte that a program makes is in its trace.

use ptrace_tests::ledger::assert_traffic;
use ptrace_tests::{Mpi, trace};

fn every_case_agrees(source: &str) {
    for mpi in Mpi::all() {
        for case in mpi.cases(source) {
            let (summary, ledger) = trace(&mpi.case(4, source, &case));
            assert_traffic(&format!("{case} with {}", mpi.cc), &summary, &ledger);
        }
    }
}

#[test]
fn programs_that_have_broken_other_tracers() {
    every_case_agrees("traffic.c");
}
