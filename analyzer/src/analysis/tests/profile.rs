//! The tables of calls and messages, CPU use, pauses and selections.

use super::*;

fn function<'a>(summary: &'a Summary, name: &str) -> &'a FunctionSummary {
    summary.functions.iter().find(|function| function.name == name).unwrap()
}

#[test]
fn calls_and_payloads_are_counted_but_not_what_was_cancelled() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.bytes(100).isend(1).cancel().repeat(3, |_, r| r.taking(us(3)).isend(1)).waitall())
        .rank(1, |r| r.irecv(0).cancel().repeat(3, |_, r| r.recv(0)))
        .build();
    let summary = summary_of(&trace);
    let sends = function(&summary, "MPI_Isend");
    assert_eq!((sends.calls, sends.payload_bytes, sends.time_s), (4, 300, 9e-6));
    assert_eq!(sends.durations.last(), Some(&DurationClass { from_s: 2048e-9, to_s: 4096e-9, calls: 3 }));
    assert_eq!((sends.spread.min_rank, sends.spread.mean_s, sends.spread.ranks), (Rank(1), 4.5e-6, 1));
    let Messages { matched, unmatched, pairs, sizes, .. } = summary.messages;
    assert_eq!((matched, unmatched, pairs[0].count, pairs[0].bytes), (3, 0, 3, 300));
    assert_eq!((sizes[0].min_bytes, sizes[0].max_bytes, sizes[0].count), (64, 127, 3));
}

#[test]
fn a_polling_loop_waits_like_one_call() {
    let polls = Op::FailedPolls { site: SiteId(2), count: 1000, time: ms(29) };
    let received = Op::Received { request: RequestId(0), from: Rank(1), tag: 0 };
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.irecv(1).call("MPI_Test", Role::Completion, vec![polls, received]))
        .rank(1, |r| r.compute(ms(30)).send(0))
        .build();
    let summary = summary_of(&trace);
    let tests = function(&summary, "MPI_Test");
    assert_eq!(
        (tests.calls, tests.time_s, tests.wait_s, summary.sites[0].failed_polls),
        (1001, 0.03, 0.03, 1000)
    );
    assert_eq!(waits(&trace), [(WaitKind::LateSender, 0, ms(30))]);
}

#[test]
fn the_planted_network_is_fitted() {
    let ping_pong = |sizes: &[u64]| {
        let round = |builder: TraceBuilder, &bytes| {
            builder.rank(0, |r| r.bytes(bytes).send(1).recv(1)).rank(1, |r| r.recv(0).bytes(bytes).send(0))
        };
        let trace = sizes.iter().fold(TraceBuilder::with_ranks(2).network(us(2), 1e9), round).build();
        let messages = summary_of(&trace).messages;
        (messages.latency_s, messages.bandwidth_bytes_per_s)
    };
    let (latency, bandwidth) = ping_pong(&[8, 1000, 30_000, 4_000_000]);
    assert_near(latency.unwrap() * 1e6, 2.0);
    assert_near(bandwidth.unwrap(), 1e9);
    assert_eq!(ping_pong(&[8]).1, None);
    assert_eq!(ping_pong(&[4_000_000]), (None, None));
}

#[test]
fn cpu_time_is_split_by_where_the_samples_fell() {
    let mut trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(500)).barrier())
        .rank(1, |r| r.compute(ms(1000)).barrier())
        .build();
    let asleep_then_spinning = |tick: i64| {
        let cpu = ms((tick - 500).max(0));
        Usage {
            time: ms(tick),
            cpu,
            main_cpu: cpu,
            main_runnable: None,
            in_mpi: tick >= 500,
            resident_bytes: tick as u64,
        }
    };
    trace.usage[0] = (0..=1000).map(asleep_then_spinning).collect();
    let ranks = summary_of(&trace).ranks;
    assert_near(ranks[0].cpu_percent.unwrap(), 50.0);
    assert_near(ranks[0].cpu_in_mpi_s.unwrap(), 0.5);
    assert_near(ranks[0].off_core_s.unwrap(), 0.5);
    assert_eq!(
        (ranks[0].peak_memory_bytes, ranks[0].runnable_s, ranks[1].cpu_percent),
        (Some(1000), None, None)
    );
}

#[test]
fn a_pause_is_no_compute_and_its_calls_only_keep_the_pairing_right() {
    let control = |r: crate::builder::Script, op| r.call("MPI_Pcontrol", Role::Management, vec![op]);
    let mut trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| {
            control(control(r, Op::Pause).compute(ms(70)).send(1), Op::Resume).compute(ms(30)).send(1)
        })
        .rank(1, |r| r.compute(ms(80)).recv(0).recv(0))
        .build();
    let muted = &mut trace.calls[0].calls[2];
    (muted.kind, muted.enter, muted.leave) = (CallKind::Muted, Nanos::ZERO, Nanos::ZERO);
    let summary = summary_of(&trace);
    assert_eq!((summary.ranks[0].paused_s, summary.ranks[0].compute_s), (Some(0.07), Some(0.03)));
    assert_eq!((function(&summary, "MPI_Send").calls, summary.messages.matched), (1, 1));
    assert_eq!(waits(&trace), [(WaitKind::LateSender, 1, ms(20))]);
    assert_eq!(predicted(&trace, Scenario::default()), ms(100));
}

#[test]
fn the_tracers_own_time_is_overhead_and_nobodys_fault() {
    let mut trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.taking(ms(5)).call("flush", Role::Tracer, vec![]))
        .each_rank(|_, r| r.barrier())
        .build();
    trace.run.ranks[0].call_cost_ns = Some(1000.0);
    let summary = summary_of(&trace);
    assert_near(summary.trust.overhead_s.unwrap(), 0.005003);
    assert_eq!((summary.causes.len(), summary.waiting.unexplained_s, summary.functions.len()), (0, 0.005, 3));
}

#[test]
fn a_selection_cuts_calls_at_its_edges() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.repeat(100, |_, r| r.compute(ms(10)).send(1)))
        .rank(1, |r| r.repeat(100, |_, r| r.recv(0)))
        .build();
    let selection = Selection { from_s: Some(0.105), to_s: Some(0.132), ranks: Some(vec![Rank(1)]) };
    let summary = selected(&trace, &selection);
    assert_eq!(
        (summary.elapsed_s, summary.ranks.len(), summary.ranks[0].synchronization_s),
        (0.027, 1, Some(0.027))
    );
    assert_eq!((summary.messages.matched, summary.messages.unmatched, summary.functions.len()), (3, 0, 1));
    assert_eq!((summary.functions[0].calls, summary.functions[0].time_s), (3, 0.027));
    assert_near(summary.causes[0].time_s, 0.027);
}

#[test]
fn a_selection_outside_the_run_is_refused() {
    let trace = TraceBuilder::with_ranks(2).rank(0, |r| r.compute(ms(10))).build();
    let error =
        |selection| measure(&trace, &selection, &[], &mut (), &|_| {}).map(drop).unwrap_err().to_string();
    assert!(error(Selection { from_s: Some(1.0), ..Selection::default() }).contains("lasts only 0.010000 s"));
    assert!(error(Selection { to_s: Some(0.0), ..Selection::default() }).contains("empty"));
    assert!(error(Selection { ranks: Some(vec![Rank(2)]), ..Selection::default() }).contains("no rank 2"));
}
