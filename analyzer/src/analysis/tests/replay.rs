//! Each prediction against the program with the change really made.

use super::*;

#[test]
fn balancing_gives_each_rank_the_mean_of_each_phase() {
    let program = |work: fn(u32, usize) -> i64| {
        let builder = TraceBuilder::with_ranks(4).network(us(3), 1e9);
        builder
            .each_rank(|rank, r| r.repeat(8, |step, r| r.compute(ms(work(rank, step))).allreduce()))
            .build()
    };
    let moving = program(|rank, step| if rank as usize == step % 4 { 40 } else { 0 });
    assert_eq!(predicted(&moving, Change::Balance), elapsed(&program(|_, _| 10)));
}

#[test]
fn balancing_needs_no_collective_and_can_keep_to_one_stretch() {
    let program = |solve: [i64; 2]| {
        let step = |rank: u32, r: crate::builder::Script| {
            let r = r.compute(ms(1 + 2 * i64::from(rank))).irecv(1 - rank);
            r.compute(ms(solve[rank as usize])).at("halo.c:9").send(1 - rank).wait()
        };
        TraceBuilder::with_ranks(2).each_rank(|rank, r| r.repeat(20, |_, r| step(rank, r))).build()
    };
    let trace = program([2, 10]);
    assert_eq!(
        predicted(&trace, Change::BalanceStretches(trace.sites("halo.c:9"))),
        elapsed(&program([6, 6]))
    );
}

#[test]
fn a_chosen_stretch_is_balanced_step_by_step() {
    let step = |rank: u32, step: usize, r: crate::builder::Script| {
        r.compute(ms(if step % 2 == rank as usize { 10 } else { 0 }))
            .at("halo.c:9")
            .send(1 - rank)
            .recv(1 - rank)
    };
    let trace =
        TraceBuilder::with_ranks(2).each_rank(|rank, r| r.repeat(20, |at, r| step(rank, at, r))).build();
    assert_eq!(predicted(&trace, Change::BalanceStretches(trace.sites("halo.c:9"))), ms(100));
    assert_eq!(predicted(&trace, Change::Balance), elapsed(&trace));
}

#[test]
fn a_faster_stretch_saves_only_until_another_rank_is_last() {
    let trace = TraceBuilder::with_ranks(2)
        .each_rank(|rank, r| r.compute(ms(60 + 40 * i64::from(rank))).at("a.c:1").barrier().compute(ms(8)))
        .build();
    let faster = |sites, ranks| predicted(&trace, Change::Faster { sites, ranks, factor: 4.0 });
    assert_eq!(faster(Some(trace.sites("a.c:1")), None), ms(33));
    assert_eq!(faster(Some(trace.sites("a.c:1")), Some(vec![Rank(1)])), ms(68));
    assert_eq!(faster(None, None), ms(27));
}

#[test]
fn barriers_and_blocking_sends_can_be_taken_out() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(10)).at("b.c:1").barrier().at("s.c:2").ssend(1).compute(ms(50)))
        .rank(1, |r| r.compute(ms(15)).at("b.c:1").barrier().compute(ms(20)).recv(0))
        .build();
    let (barriers, sends) =
        (Change::RemoveBarriers(trace.sites("b.c:1")), Change::NeverBlockSends(trace.sites("s.c:2")));
    assert_eq!(predicted(&trace, barriers.clone()), ms(85));
    assert_eq!(predicted(&trace, sends.clone()), ms(65));
    assert_eq!(predicted(&trace, Scenario(vec![barriers, sends])), ms(60));
}

#[test]
fn calls_can_be_scaled_by_site_and_by_message_size() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| {
            r.at("io.c:1").write_file(ms(40)).taking(ms(8)).send(1).bytes(5000).taking(ms(2)).send(1)
        })
        .rank(1, |r| r.recv(0).recv(0))
        .build();
    assert_eq!(predicted(&trace, Change::ScaleCalls { sites: trace.sites("io.c:1"), factor: 0.25 }), ms(20));
    assert_eq!(predicted(&trace, Change::ScaleSmallMessages { bytes: 1024, factor: 0.5 }), ms(46));
    assert_eq!(predicted(&trace, Change::IdealNetwork), ms(40));
}

#[test]
fn another_network_is_predicted_with_what_is_left_open_fitted() {
    let program = |latency, bandwidth| {
        let round = |builder: TraceBuilder, bytes| {
            let builder = builder.rank(0, |r| r.compute(us(5)).bytes(bytes).send(1).recv(1));
            builder.rank(1, |r| r.recv(0).compute(us(9)).bytes(bytes).send(0))
        };
        [10, 20_000, 1_000_000]
            .into_iter()
            .fold(TraceBuilder::with_ranks(2).network(latency, bandwidth), round)
            .build()
    };
    let trace = program(us(2), 1e9);
    let on = |latency_s, bandwidth_bytes_per_s| {
        predicted(&trace, Change::Network { latency_s, bandwidth_bytes_per_s, shared_link: false })
    };
    assert_eq!(on(Some(50e-6), Some(1e7)), elapsed(&program(us(50), 1e7)));
    assert_eq!(on(None, Some(1e7)), elapsed(&program(us(2), 1e7)));
    assert_eq!(on(Some(50e-6), None), elapsed(&program(us(50), 1e9)));
}

#[test]
fn messages_queue_on_their_link() {
    let trace = TraceBuilder::with_ranks(2)
        .each_rank(|rank, r| r.bytes(1_000_000).repeat(3, |_, r| r.irecv(1 - rank).isend(1 - rank)).waitall())
        .build();
    let on = |shared_link| {
        predicted(
            &trace,
            Change::Network { latency_s: Some(1e-3), bandwidth_bytes_per_s: Some(1e8), shared_link },
        )
    };
    assert_eq!((on(false), on(true)), (ms(31), ms(61)));
}

#[test]
fn any_number_of_scenarios_is_replayed() {
    let trace = TraceBuilder::with_ranks(1).rank(0, |r| r.compute(ms(1000))).build();
    let faster = |step: u32| Change::Faster { sites: None, ranks: None, factor: step.into() }.into();
    let matched = replayable(&trace, &Selection::default(), &|_| {}).unwrap();
    for count in [3, 15, 40] {
        let scenarios: Vec<Scenario> = (1..=count).map(faster).collect();
        let predictions = matched.predict(&trace.run, &scenarios, &|_| {}).unwrap();
        assert_eq!(predictions.len(), scenarios.len());
        (1..).zip(predictions).for_each(|(step, got)| assert_near(got.gain_s, 1.0 - 1.0 / f64::from(step)));
    }
    let error = matched.predict(&trace.run, &[faster(0)], &|_| {}).unwrap_err();
    assert!(error.to_string().contains("above 0"));
}
