//! Each test plants a problem whose gain can be worked out by hand.

use FindingKind::*;

use crate::builder::{MemoryTrace, Script, TraceBuilder, ms, us};
use crate::diagnose::summarize;
use crate::model::{Nanos, Rank, Usage};
use crate::summary::{Finding, FindingKind};

fn findings(trace: &MemoryTrace) -> Vec<Finding> {
    summarize(trace).unwrap().findings
}

/// The trace's one finding, which has this kind and site, and this gain to within 5%.
#[track_caller]
fn only(trace: &MemoryTrace, kind: FindingKind, site: &str, gain: Nanos) -> Finding {
    let found = findings(trace);
    let [finding] = &found[..] else { panic!("{found:#?}") };
    assert_eq!((finding.kind, finding.site.as_deref()), (kind, Some(site)), "{finding:#?}");
    assert!((finding.gain_s / gain.seconds() - 1.0).abs() <= 0.05, "{finding:#?}");
    assert!(finding.worst.is_some() && finding.evidence.contains(site), "{finding:#?}");
    finding.clone()
}

/// Twenty steps of `work(rank, step)` milliseconds, each ended by an allreduce.
fn steps(ranks: u32, work: impl Fn(u32, u32) -> i64) -> TraceBuilder {
    TraceBuilder::with_ranks(ranks).each_rank(|rank, r| {
        r.repeat(20, |step, r| r.compute(ms(work(rank, step as u32))).at("step.c:9").allreduce())
    })
}

fn ring_exchange(rank: u32, ranks: u32, r: Script) -> Script {
    let (left, right) = ((rank + ranks - 1) % ranks, (rank + 1) % ranks);
    r.at("halo.c:3")
        .irecv(left)
        .irecv(right)
        .at("halo.c:5")
        .isend(left)
        .at("halo.c:5")
        .isend(right)
        .at("halo.c:7")
        .waitall()
}

fn slow_in_turn(rank: u32, step: u32) -> i64 {
    if step % 4 == rank { 50 } else { 10 }
}

#[test]
fn a_healthy_run_has_none() {
    assert_eq!(findings(&steps(4, |_, _| 50).network(us(2), 1e9).build()), []);
    assert_eq!(findings(&steps(4, |rank, step| 100 + i64::from((rank + step) % 4)).build()), []);
    assert_eq!(findings(&steps(1, |_, _| 50).build()), []);
    assert_eq!(findings(&TraceBuilder::with_ranks(3).build()), []);
}

#[test]
fn load_imbalance_gains_the_excess_over_the_mean() {
    let trace = steps(4, |rank, _| if rank == 3 { 50 } else { 10 }).build();
    let finding = only(&trace, LoadImbalance, "step.c:9", ms(20 * 30));
    assert_eq!(
        finding.evidence,
        "Rank 3 computes 2.5x the mean (1.00 s against 400 ms) before MPI_Allreduce at step.c:9; other ranks \
         wait 2.40 s for it in all."
    );
    assert_eq!(finding.worst.unwrap().waited_for, Some(Rank(3)));
}

#[test]
fn imbalance_is_found_where_the_root_calls_from_a_line_of_its_own() {
    let trace = TraceBuilder::with_ranks(4)
        .each_rank(|rank, r| {
            r.compute(ms([410, 390, 200, 200][rank as usize]))
                .at(if rank == 0 { "root.c:1" } else { "leaf.c:1" })
                .gather(0)
        })
        .build();
    only(&trace, LoadImbalance, "root.c:1", ms(110));
}

#[test]
fn imbalance_is_found_where_ranks_pass_the_same_lines_but_work_before_different_ones() {
    let step = |rank: u32, r: Script| {
        let (first, second) = if rank == 0 { (ms(50), us(1)) } else { (us(1), ms(10)) };
        r.compute(first).at("comm.c:1").irecv(1 - rank).compute(second).at("comm.c:2").send(1 - rank).wait()
    };
    let trace = TraceBuilder::with_ranks(2).each_rank(|rank, r| r.repeat(10, |_, r| step(rank, r))).build();
    only(&trace, LoadImbalance, "comm.c:1", ms(200));
}

#[test]
fn imbalance_that_spreads_through_a_halo_exchange_is_one_finding() {
    let trace = TraceBuilder::with_ranks(8)
        .each_rank(|rank, r| {
            r.repeat(50, |_, r| ring_exchange(rank, 8, r.compute(ms(if rank == 2 { 18 } else { 10 }))))
        })
        .build();
    only(&trace, LoadImbalance, "halo.c:3", ms(50 * 7));
}

#[test]
fn one_poor_decomposition_is_one_finding_for_all_its_loops() {
    let trace = steps(4, |rank, _| if rank == 3 { 50 } else { 10 })
        .each_rank(|rank, r| r.compute(ms(if rank == 3 { 500 } else { 100 })).at("post.c:2").allreduce())
        .build();
    assert!(only(&trace, LoadImbalance, "step.c:9", ms(900)).evidence.contains("post.c:2"));
}

#[test]
fn imbalance_that_moves_is_found_though_the_totals_are_even() {
    only(&steps(4, slow_in_turn).build(), MovingImbalance, "step.c:9", ms(20 * 30));
}

#[test]
fn imbalance_that_moves_between_neighbours_is_no_chain() {
    let trace = TraceBuilder::with_ranks(3)
        .each_rank(|rank, r| {
            r.repeat(30, |step, r| {
                ring_exchange(rank, 3, r.compute(ms(if step as u32 % 3 == rank { 40 } else { 10 })))
            })
        })
        .build();
    only(&trace, MovingImbalance, "halo.c:3", ms(30 * 20));
}

#[test]
fn serial_code_is_spread_not_deleted() {
    let trace = TraceBuilder::with_ranks(4)
        .rank(0, |r| r.compute(ms(400)))
        .each_rank(|_, r| r.at("setup.c:4").bcast(0).compute(ms(600)).allreduce())
        .build();
    only(&trace, SerialCode, "setup.c:4", ms(300));
}

#[test]
fn a_chain_is_blamed_on_its_head() {
    let trace = TraceBuilder::with_ranks(6)
        .rank(0, |r| r.compute(ms(600)).at("head.c:1").send(1))
        .each_rank(|rank, r| match rank {
            0 => r,
            5 => r.recv(4),
            _ => r.recv(rank - 1).send(rank + 1),
        })
        .each_rank(|_, r| r.compute(ms(100)).at("end.c:1").allreduce())
        .build();
    // The head keeps 100 ms of its 600, and the others do their shares once they have its message.
    only(&trace, WaitChain, "head.c:1", ms(400));
}

#[test]
fn ranks_that_take_turns_are_a_chain() {
    let sweep = |rank: u32, r: Script| {
        let r = if rank > 0 { r.at("sweep.c:2").recv(rank - 1) } else { r }.compute(ms(10));
        if rank < 3 { r.at("sweep.c:4").send(rank + 1) } else { r }.at("sweep.c:6").allreduce()
    };
    let trace = TraceBuilder::with_ranks(4).each_rank(|rank, r| r.repeat(10, |_, r| sweep(rank, r))).build();
    assert!(only(&trace, WaitChain, "sweep.c:4", ms(300)).evidence.contains("MPI_Recv at sweep.c:2"));
}

#[test]
fn a_late_receiver_is_not_also_serial_code() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.bytes(1 << 20).repeat(10, |_, r| r.at("put.c:3").send(1).compute(ms(20)).allreduce()))
        .rank(1, |r| r.repeat(10, |_, r| r.compute(ms(20)).at("get.c:8").recv(0).allreduce()))
        .build();
    assert!(only(&trace, LateReceiver, "put.c:3", ms(200)).evidence.contains("MPI_Recv at get.c:8"));
}

#[test]
fn a_send_that_blocks_because_of_imbalance_is_imbalance() {
    let trace = TraceBuilder::with_ranks(2)
        .each_rank(|rank, r| {
            r.bytes(1 << 20).repeat(10, |_, r| {
                r.compute(ms(10 + 20 * i64::from(rank))).at("comm.c:1").irecv(1 - rank).send(1 - rank).wait()
            })
        })
        .build();
    only(&trace, LoadImbalance, "comm.c:1", ms(100));
}

fn with_barriers(work: impl Fn(u32, u32) -> i64) -> MemoryTrace {
    TraceBuilder::with_ranks(4)
        .each_rank(|rank, r| {
            r.repeat(20, |step, r| r.compute(ms(work(rank, step as u32))).at("loop.c:5").barrier())
        })
        .build()
}

#[test]
fn a_barrier_is_needless_only_if_the_run_is_shorter_without_it() {
    only(&with_barriers(slow_in_turn), NeedlessBarrier, "loop.c:5", ms(600));
    only(&with_barriers(|rank, _| slow_in_turn(rank, 0)), LoadImbalance, "loop.c:5", ms(600));
}

fn farm(master_ms: i64, worker_ms: i64) -> MemoryTrace {
    let serve = |task: usize, r: Script| {
        let worker = 1 + task as u32 % 3;
        r.at("master.c:3").recv_any(worker).compute(ms(master_ms)).at("master.c:6").send(worker)
    };
    let work = |_, r: Script| r.at("worker.c:2").send(0).at("worker.c:3").recv(0).compute(ms(worker_ms));
    TraceBuilder::with_ranks(4)
        .each_rank(|rank, r| if rank == 0 { r.repeat(90, serve) } else { r.repeat(30, work) })
        .build()
}

#[test]
fn a_master_that_cannot_keep_up() {
    only(&farm(10, 5), BusyMaster, "master.c:6", ms(450));
}

#[test]
fn a_master_that_idles_is_told_to_take_a_share() {
    let found = findings(&farm(0, 20));
    assert!(found.len() == 1 && found[0].advice.starts_with("Rank 0 takes no share"), "{found:#?}");
}

fn round_trips(count: usize, bytes: u64) -> MemoryTrace {
    TraceBuilder::with_ranks(2)
        .network(us(50), 1e9)
        .rank(0, |r| r.bytes(bytes).repeat(count, |_, r| r.at("ask.c:1").send(1).at("ask.c:2").recv(1)))
        .rank(1, |r| r.bytes(bytes).repeat(count, |_, r| r.at("ask.c:2").recv(0).at("ask.c:1").send(0)))
        .build()
}

#[test]
fn tiny_messages_gain_nine_tenths_of_their_latency() {
    only(&round_trips(1000, 8), TinyMessages, "ask.c:1", ms(90));
}

#[test]
fn large_messages_gain_half_of_their_transfer() {
    only(&round_trips(10, 10_000_000), TransferBound, "ask.c:1", ms(100));
}

#[test]
fn collectives_are_tiny_or_transfer_bound_by_their_size() {
    let reductions = |count, bytes| {
        TraceBuilder::with_ranks(4)
            .network(us(50), 1e9)
            .each_rank(|_, r| {
                r.bytes(bytes).repeat(count, |_, r| r.compute(us(50)).at("dot.c:4").allreduce())
            })
            .build()
    };
    only(&reductions(1000, 8), TinyMessages, "dot.c:4", ms(45));
    only(&reductions(10, 10_000_000), TransferBound, "dot.c:4", ms(50));
}

#[test]
fn a_broadcast_is_as_large_as_what_each_rank_gets() {
    // The root's payload over all ranks' calls would be 512 bytes.
    for others_line in ["share.c:4", "share.c:6"] {
        let trace = TraceBuilder::with_ranks(16)
            .network(us(1), 1e7)
            .each_rank(|rank, r| {
                let line = if rank == 0 { "share.c:4" } else { others_line };
                r.bytes(if rank == 0 { 8192 } else { 0 })
                    .repeat(100, |_, r| r.taking(ms(1)).at(line).bcast(0))
            })
            .build();
        let found = findings(&trace);
        assert_eq!(Vec::from_iter(found.iter().map(|finding| finding.kind)), [TransferBound], "{found:#?}");
        assert!(found[0].evidence.contains("moves 8 KiB a call"), "{found:#?}");
    }
}

#[test]
fn slow_io_gets_advice_that_fits() {
    let writing = |writers: u32, bytes| {
        let write = |r: Script| r.bytes(bytes).repeat(10, |_, r| r.at("save.c:7").write_file(ms(40)));
        let trace =
            steps(4, |_, _| 10).each_rank(|rank, r| if rank < writers { write(r) } else { r }).build();
        only(&trace, SlowIo, "save.c:7", ms(200)).advice
    };
    assert!(writing(1, 1 << 20).starts_with("One rank does it all"));
    assert!(writing(4, 100).starts_with("Collect the small pieces"));
    assert!(writing(4, 1 << 20).starts_with("Use the collective"));
}

#[test]
fn a_host_is_slow_only_if_all_its_ranks_are() {
    let slowed = |slow: [u32; 2]| {
        steps(8, |rank, _| if slow.contains(&rank) { 30 } else { 20 }).ranks_per_host(2).build()
    };
    assert!(only(&slowed([4, 5]), SlowHost, "step.c:9", ms(200)).advice.starts_with("Run without n2"));
    only(&slowed([3, 4]), LoadImbalance, "step.c:9", ms(150));
}

/// Four ranks that take 400 ms, on a core for `running` of it and in the run queue for `queued`.
fn on_cores(
    host_cores: u32,
    affinity: impl Fn(u32) -> Vec<u32>,
    running: Nanos,
    queued: Nanos,
) -> MemoryTrace {
    let mut trace = steps(4, |_, _| 20).build();
    trace.run.hosts[0].logical_cores = Some(host_cores);
    let sample = |part: i64| Usage {
        time: Nanos(ms(400).0 * part / 40),
        cpu: Nanos(running.0 * part / 40),
        main_cpu: Nanos(running.0 * part / 40),
        main_runnable: Some(Nanos(queued.0 * part / 40)),
        ..Usage::default()
    };
    trace.usage = vec![(0..=40).map(sample).collect(); 4];
    for (rank, info) in (0..).zip(&mut trace.run.ranks) {
        info.affinity = affinity(rank);
    }
    trace
}

#[test]
fn ranks_without_a_core_are_told_why() {
    let title = |host_cores, affinity: fn(u32) -> Vec<u32>| {
        only(&on_cores(host_cores, affinity, ms(200), ms(200)), SharedCores, "step.c:9", ms(200)).title
    };
    assert_eq!(title(2, |_| vec![0, 1]), "Oversubscribed cores");
    assert_eq!(title(8, |rank| vec![rank / 2]), "Badly pinned ranks");
    assert_eq!(title(8, |rank| vec![rank]), "Shared cores");
}

#[test]
fn shared_cores_do_not_hide_a_rank_without_work() {
    let mut trace =
        steps(4, |rank, _| if rank == 0 { 20 } else { 0 }).each_rank(|_, r| r.compute(us(1))).build();
    trace.usage = on_cores(8, |rank| vec![rank], ms(200), ms(200)).usage;
    let kinds: Vec<_> = findings(&trace).iter().map(|finding| finding.kind).collect();
    assert_eq!(kinds, [SerialCode, SharedCores]);
}

#[test]
fn ranks_that_share_cores_but_sleep_are_healthy() {
    assert_eq!(findings(&on_cores(2, |_| vec![0, 1], ms(4), ms(1))), []);
}

#[test]
fn separate_problems_are_ranked_by_gain() {
    let trace = steps(4, slow_in_turn)
        .each_rank(|rank, r| r.compute(ms(if rank == 0 { 1200 } else { 0 })).at("setup.c:4").bcast(0))
        .each_rank(|_, r| r.at("save.c:7").write_file(ms(600)))
        .build();
    let found: Vec<_> =
        findings(&trace).iter().map(|finding| (finding.kind, (finding.gain_s * 1e3).round())).collect();
    assert_eq!(found, [(SerialCode, 900.0), (MovingImbalance, 600.0), (SlowIo, 300.0)]);
}

#[test]
fn a_rank_that_dies_early_is_not_taken_for_an_idle_one() {
    let trace = TraceBuilder::with_ranks(3)
        .each_rank(
            |rank, r| if rank == 2 { r.compute(ms(10)).killed() } else { r.compute(ms(900)).allreduce() },
        )
        .build();
    let summary = summarize(&trace).unwrap();
    assert_eq!(summary.findings, []);
    assert!(summary.trust.caveats.iter().any(|caveat| caveat.contains("the record of rank 2 ends early")));
}

#[test]
fn a_run_killed_as_a_whole_is_diagnosed_as_far_as_it_got() {
    let trace = steps(4, |rank, _| slow_in_turn(rank, 0)).each_rank(|_, r| r.killed()).build();
    assert!(only(&trace, LoadImbalance, "step.c:9", ms(600)).evidence.contains("incomplete"));
}
