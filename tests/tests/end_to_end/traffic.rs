//! Every message, call and byte that a program makes is in its trace.

use ptrace_tests::ledger::{assert_traffic, function_total};
use ptrace_tests::{Mpi, Scratch, folder_bytes, rows, run, trace};

fn every_case_agrees(source: &str, ranks: u32) {
    for mpi in Mpi::all() {
        for case in mpi.cases(source) {
            let (summary, ledger) = trace(&mpi.case(ranks, source, &case));
            assert_traffic(&format!("{case} with {}", mpi.cc), &summary, &ledger);
            assert_eq!(summary["trust"]["unmatched_collectives"], 0, "{case} with {}", mpi.cc);
        }
    }
}

#[test]
fn programs_that_have_broken_other_tracers_on_any_mpi() {
    every_case_agrees("traffic.c", 4);
}

#[test]
fn the_rest_of_the_interface_on_any_mpi() {
    every_case_agrees("api.c", 4);
}

#[test]
fn unusual_beginnings_and_ends_on_any_mpi() {
    every_case_agrees("lives.c", 2);
}

#[test]
fn a_spawned_world_gets_a_trace_of_its_own() {
    let scratch = Scratch::default();
    run(&mut scratch.tracing(&Mpi::open_mpi().case(2, "lives.c", "spawn"))).success();
    let (parents, children) = (scratch.summary(), scratch.ask(&["summary", "trace/world-2"]));
    assert_eq!([&parents, &children].map(|world| function_total(world, "MPI_Comm_spawn", "calls")), [2, 0]);
    for world in [&parents, &children] {
        assert_traffic("a world", world, "sent 0 1 1 4\nsent 1 0 1 4");
    }
    assert!(
        rows(&parents["trust"]["caveats"]).iter().any(|caveat| caveat.as_str().unwrap().contains("world-2"))
    );
}

#[test]
fn a_second_launch_in_one_script_overwrites_nothing_on_any_mpi() {
    for mpi in Mpi::all() {
        let launch = |case| mpi.case(4, "traffic.c", case).join(" ");
        let scratch = Scratch::default();
        run(&mut scratch.tracing(&["sh", "-c", &format!("{} && {}", launch("ring"), launch("open_chain"))]))
            .success();
        let matched = ["trace", "trace/world-2"]
            .map(|world| scratch.ask(&["summary", world])["messages"]["matched"].clone());
        assert_eq!(matched, [200, 3]);
    }
}

#[test]
fn a_million_failed_polls_take_a_few_records() {
    let (mpi, scratch) = (Mpi::open_mpi(), Scratch::default());
    run(&mut scratch.tracing(&mpi.launch(1, &[&mpi.build("callcost.c", &[]), "iprobe", "1000000"])))
        .success();
    assert!(folder_bytes(&scratch.path("trace")) < 20_000);
    assert_eq!(function_total(&scratch.summary(), "MPI_Iprobe", "calls"), 1_000_000);
}

#[test]
fn calls_in_a_pause_take_almost_no_room() {
    let scratch = Scratch::default();
    run(&mut scratch.tracing(&Mpi::open_mpi().case(4, "api.c", "paused"))).success();
    assert!(folder_bytes(&scratch.path("trace")) < 400_000, "more than a byte for each paused call");
}
