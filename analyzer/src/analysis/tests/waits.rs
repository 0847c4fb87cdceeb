//! Each kind of wait, its cause and the critical path, for a planted delay.

use WaitKind::*;

use super::*;

/// Four ranks, of which `late` computes for 40 ms before all do the same.
fn with_straggler(late: u32, then: impl Fn(crate::builder::Script) -> crate::builder::Script) -> MemoryTrace {
    let builder = TraceBuilder::with_ranks(4).rank(late, |r| r.compute(ms(40)));
    builder.each_rank(|_, r| then(r.at("solve.c:88"))).build()
}

#[test]
fn a_receive_waits_for_a_late_sender() {
    let trace = TraceBuilder::with_ranks(2)
        .network(ms(1), f64::INFINITY)
        .rank(0, |r| r.compute(ms(30)).send(1))
        .rank(1, |r| r.compute(ms(10)).recv(0))
        .build();
    assert_eq!(waits(&trace), [(LateSender, 1, ms(20))]);
    let summary = summary_of(&trace);
    assert_eq!(summary.ranks[1].communication_s, Some(0.001));
    let worst = Instance { from_s: 0.01, to_s: 0.03, rank: Rank(1), waited_for: Some(Rank(0)) };
    assert_eq!((summary.wait_sites[0].worst, summary.messages.pairs[0].wait_s), (worst, 0.02));
}

#[test]
fn only_a_send_that_is_still_open_waits_for_a_late_receiver() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.taking(ms(1)).send(1).ssend(1))
        .rank(1, |r| r.compute(ms(30)).recv(0).recv(0))
        .build();
    assert_eq!(waits(&trace), [(LateReceiver, 0, ms(29))]);
}

#[test]
fn a_call_waits_as_long_as_its_latest_message() {
    let trace = TraceBuilder::with_ranks(4)
        .each_rank(|rank, r| match rank {
            0 => r.irecv(1).irecv(2).irecv(3).waitall(),
            _ => r.compute(ms(10 * i64::from(rank))).send(0),
        })
        .build();
    assert_eq!(waits(&trace), [(LateSender, 0, ms(30))]);
}

#[test]
fn a_late_exchange_is_a_late_sender_whichever_half_comes_first() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.bytes(1 << 20).isend(1).irecv(1).waitall())
        .rank(1, |r| r.compute(ms(30)).isend(0).compute(ms(1)).irecv(0).waitall())
        .build();
    assert_eq!(waits(&trace), [(LateSender, 0, ms(31))]);
}

#[test]
fn a_probe_takes_the_wait_from_its_receive() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(30)).send(1))
        .rank(1, |r| r.at("probe.c:1").probe(0).recv(0))
        .build();
    let summary = summary_of(&trace);
    assert_eq!(
        summary.wait_sites.iter().map(|w| (w.site.as_str(), w.time_s)).collect::<Vec<_>>(),
        [("probe.c:1", 0.03)]
    );
    assert_eq!((summary.messages.matched, summary.messages.unmatched), (1, 0));
}

#[test]
fn a_wildcard_that_stays_open_gets_the_first_message() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(10)).send(1).compute(ms(20)).send(1))
        .rank(1, |r| r.irecv_any(0).recv(0))
        .each_rank(|_, r| r.repeat(50, |_, r| r.barrier()).waitall())
        .build();
    assert_eq!(waits(&trace), [(LateSender, 1, ms(30))]);
}

#[test]
fn each_collective_waits_for_those_it_needs() {
    let all_but =
        |kind, late| (0..4).filter(|&rank| rank != late).map(|rank| (kind, rank, ms(40))).collect::<Vec<_>>();
    assert_eq!(waits(&with_straggler(2, |r| r.barrier())), all_but(Barrier, 2));
    assert_eq!(waits(&with_straggler(0, |r| r.allreduce())), all_but(AllToAll, 0));
    assert_eq!(waits(&with_straggler(3, |r| r.iallreduce().wait())), all_but(AllToAll, 3));
    assert_eq!(waits(&with_straggler(1, |r| r.bcast(1))), all_but(LateRoot, 1));
    assert_eq!(waits(&with_straggler(2, |r| r.bcast(1))), []);
    assert_eq!(waits(&with_straggler(2, |r| r.reduce(0))), [(EarlyRoot, 0, ms(40))]);
    assert_eq!(waits(&with_straggler(1, |r| r.scan())), [(Scan, 2, ms(40)), (Scan, 3, ms(40))]);
    let fence = with_straggler(1, |r| r.collective("MPI_Win_fence", Collective::Window, None));
    assert_eq!(waits(&fence), all_but(WaitKind::Window, 1));
}

#[test]
fn a_gather_that_holds_its_senders_has_a_late_receiver() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(40)).gather(0))
        .rank(1, |r| r.compute(ms(10)).taking(ms(31)).gather(0))
        .build();
    assert_eq!(waits(&trace), [(LateReceiver, 1, ms(30))]);
    assert_eq!(predicted(&trace, Change::Balance), ms(26));
}

#[test]
fn a_neighborhood_collective_waits_for_its_sources_only() {
    let trace = TraceBuilder::with_ranks(4)
        .topology(|rank| vec![(rank + 3) % 4])
        .rank(1, |r| r.compute(ms(40)))
        .each_rank(|_, r| r.on(1).collective("MPI_Neighbor_alltoall", Collective::Neighbors, None))
        .build();
    assert_eq!(waits(&trace), [(Neighbors, 2, ms(40))]);
}

#[test]
fn an_intercommunicator_waits_for_the_other_group() {
    let mut trace = with_straggler(3, |r| r.allreduce());
    trace.run.communicators[0].second_group = Some(2);
    assert_eq!(waits(&trace), [(AllToAll, 0, ms(40)), (AllToAll, 1, ms(40))]);
}

#[test]
fn one_sided_calls_wait_for_a_post_and_for_a_lock() {
    let (window, signal, target) = (CommId(0), Signal::Post, Some(Rank(0)));
    let (lock, unlock) = (Op::Lock { window, target, exclusive: true }, Op::Unlock { window, target });
    let one_sided = |r: crate::builder::Script, name, op| r.call(name, Role::OneSided, vec![op]);
    let trace = TraceBuilder::with_ranks(4)
        .rank(0, |r| one_sided(r.compute(ms(30)), "MPI_Win_post", Op::Signal { window, to: Rank(1), signal }))
        .rank(1, |r| {
            one_sided(
                r.taking(ms(31)),
                "MPI_Win_start",
                Op::AwaitSignal { window, from: Rank(0), signal, serial: 0 },
            )
        })
        .rank(2, |r| one_sided(one_sided(r, "MPI_Win_lock", lock).compute(ms(20)), "MPI_Win_unlock", unlock))
        .rank(3, |r| {
            one_sided(
                one_sided(r.compute(ms(5)).taking(ms(16)), "MPI_Win_lock", lock),
                "MPI_Win_unlock",
                unlock,
            )
        })
        .build();
    assert_eq!(waits(&trace), [(WaitKind::Window, 1, ms(30)), (WaitKind::Window, 3, ms(15))]);
}

#[test]
fn a_chain_of_waits_is_all_the_first_ranks_doing() {
    let trace = TraceBuilder::with_ranks(4)
        .rank(0, |r| r.compute(ms(40)).at("chain.c:7").send(1))
        .rank(1, |r| r.recv(0).send(2))
        .rank(2, |r| r.recv(1).send(3))
        .rank(3, |r| r.recv(2))
        .build();
    let summary = summary_of(&trace);
    let [cause] = summary.causes.as_slice() else { panic!("{:?}", summary.causes) };
    assert_eq!((cause.rank, cause.site.as_str(), cause.inside_call), (Rank(0), "chain.c:7", false));
    assert_near(cause.direct_s, 0.04);
    assert_near(cause.passed_on_s, 0.08);
    assert_eq!(summary.critical_path, [PathRank { rank: Rank(0), time_s: 0.04, compute_s: 0.04 }]);
}

#[test]
fn a_cause_is_named_after_the_communication_on_its_line() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(1, |r| r.compute(ms(30)))
        .each_rank(|_, r| {
            r.at("sum.rs:4").call("MPI_Comm_rank", Role::Management, vec![]).at("sum.rs:4").allreduce()
        })
        .build();
    assert_eq!(
        crate::diagnose::summarize(&trace).unwrap().causes[0].function.as_deref(),
        Some("MPI_Allreduce")
    );
}

#[test]
fn only_the_excess_over_the_waiting_rank_is_blamed() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(1, |r| r.compute(ms(30)))
        .each_rank(|_, r| r.compute(ms(100)).at("even.c:1").call("MPI_Comm_rank", Role::Management, vec![]))
        .each_rank(|rank, r| {
            r.compute(ms(50)).at("out.c:9").write_file(ms(5 + 10 * i64::from(rank))).barrier()
        })
        .build();
    let causes = summary_of(&trace).causes;
    let causes: Vec<_> =
        causes.iter().map(|c| (c.site.as_str(), c.inside_call, Nanos::from_seconds(c.time_s))).collect();
    assert_eq!(causes, [("even.c:1", false, ms(30)), ("out.c:9", true, ms(10))]);
}

#[test]
fn a_delay_is_found_behind_thousands_of_calls() {
    let busy = |r: crate::builder::Script| r.compute(us(7)).call("MPI_Comm_rank", Role::Management, vec![]);
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(500)).at("before.c:1").send(1).compute(ms(40)).at("slow.c:3"))
        .rank(1, |r| r.recv(0))
        .each_rank(|_, r| r.repeat(3000, |_, r| busy(r)).barrier())
        .build();
    let causes = summary_of(&trace).causes;
    assert_eq!((causes[0].site.as_str(), causes[1].site.as_str()), ("before.c:1", "slow.c:3"));
    assert!((causes[1].time_s - 0.04).abs() < 1e-4, "{causes:?}");
}

#[test]
fn moving_imbalance_shows_on_the_critical_path() {
    let turn = |rank: u32, step: usize| if rank as usize == step { ms(40) } else { Nanos::ZERO };
    let trace = TraceBuilder::with_ranks(4)
        .each_rank(|rank, r| r.repeat(4, |step, r| r.compute(turn(rank, step)).at("step.c:5").allreduce()))
        .build();
    let summary = summary_of(&trace);
    let Efficiency { load_balance, serialization, transfer, .. } = summary.efficiency;
    assert_eq!((load_balance, serialization, transfer), (Some(1.0), Some(0.25), Some(1.0)));
    assert_eq!(summary.critical_path.iter().map(|part| part.time_s).collect::<Vec<_>>(), [0.04; 4]);
    assert_near(summary.stretches[0].critical_imbalance_s, 0.12);
}

#[test]
fn a_receive_that_ends_before_its_send_is_moved_just_far_enough() {
    let trace = TraceBuilder::with_ranks(2)
        .ranks_per_host(1)
        .network(us(5), f64::INFINITY)
        .rank(0, |r| r.compute(ms(50)).send(1))
        .rank(1, |r| r.recv(0).compute(ms(10)))
        .build()
        .with_clock_offset(0, us(25));
    let summary = summary_of(&trace);
    let repair = summary.trust.clock_repair;
    assert_eq!((repair.receives, repair.largest_shift_s), (1, 20e-6));
    assert_eq!((waits(&trace), summary.elapsed_s), (vec![(LateSender, 1, us(50_025))], 0.060005));
}

#[test]
fn a_small_clock_error_does_not_hide_who_held_up_a_collective() {
    let trace = TraceBuilder::with_ranks(2)
        .ranks_per_host(1)
        .rank(1, |r| r.compute(ms(50)))
        .each_rank(|_, r| r.at("sum.c:4").allreduce().compute(ms(1)))
        .build()
        .with_clock_offset(1, us(20));
    let summary = summary_of(&trace);
    assert_eq!((summary.causes[0].rank, summary.causes[0].site.as_str()), (Rank(1), "sum.c:4"));
    assert_eq!(summary.waiting.unexplained_s, 0.0);
}

#[test]
fn a_long_critical_path_is_coarsened_to_the_ranks_that_hold_most_of_it() {
    let rounds = 3000;
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.repeat(rounds, |_, r| r.compute(us(1)).send(1).recv(1)).compute(ms(100)))
        .rank(1, |r| r.repeat(rounds, |_, r| r.recv(0).compute(us(9)).send(0)))
        .build();
    let path = kept(&trace).1.path;
    assert_eq!(path.iter().map(|segment| segment.rank.0).collect::<Vec<_>>(), [1, 0]);
    assert!((path[0].to - us(10 * rounds as i64)).0.abs() < 50_000, "{path:?}");
}
