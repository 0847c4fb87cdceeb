//! Runs that hang, are killed, or lose records.

use super::*;

#[test]
fn a_deadlock_is_named_with_its_lines() {
    let trace = TraceBuilder::with_ranks(4)
        .rank(0, |r| r.barrier())
        .rank(1, |r| r.at("ring.c:10").recv(2))
        .rank(2, |r| r.at("ring.c:11").ssend(3))
        .rank(3, |r| r.irecv(1).at("ring.c:12").wait())
        .build();
    let summary = summary_of(&trace);
    let hang = summary.hang.unwrap();
    assert_eq!(hang.cycle, [1, 2, 3].map(Rank));
    assert_eq!(
        hang.verdict,
        "Deadlock: rank 1 waits in MPI_Recv at ring.c:10 for rank 2; rank 2 waits in MPI_Ssend at ring.c:11 for \
         rank 3; rank 3 waits in MPI_Wait at ring.c:12 for rank 1."
    );
    assert_eq!(hang.blocked[0].waits_for, [1, 2, 3].map(Rank));
    assert_eq!((summary.complete, summary.ranks[1].ended_in.as_deref()), (false, Some("MPI_Recv")));
    assert_eq!(summary.waiting.unexplained_s, summary.waiting.total_s);
    assert_eq!(summary.ranks[1].synchronization_s, Some(summary.elapsed_s));
}

#[test]
fn a_killed_rank_holds_up_the_others() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.repeat(100, |_, r| r.send(1).recv(1)).at("end.c:3").recv(1))
        .rank(1, |r| r.repeat(100, |_, r| r.recv(0).send(0)).compute(ms(200)).killed())
        .build();
    let summary = summary_of(&trace);
    assert_eq!((summary.messages.matched, summary.messages.unmatched), (200, 0));
    assert_eq!((summary.ranks[1].compute_s, summary.ranks[1].unrecorded_s), (Some(0.2), Some(1.0)));
    let hang = summary.hang.unwrap();
    assert_eq!((hang.cycle, hang.holding_up), (vec![], vec![Rank(1)]));
    assert_eq!(hang.verdict, "Rank 0 waits in MPI_Recv at end.c:3 for rank 1, which ended outside MPI.");
}

#[test]
fn a_missing_rank_is_unknown_and_the_rest_is_analyzed() {
    let trace = TraceBuilder::with_ranks(3)
        .each_rank(|rank, r| r.repeat(200, |_, r| r.compute(ms(1 + i64::from(rank))).allreduce()))
        .rank(2, |r| r.send(0).recv(1))
        .rank(0, |r| r.recv(2))
        .rank(1, |r| r.send(2))
        .build()
        .without_rank(2);
    let summary = summary_of(&trace);
    let Trust { missing_ranks, unmatched_sends, unmatched_receives, unmatched_collectives, .. } =
        summary.trust;
    assert_eq!((missing_ranks, summary.ranks[2].parts(), summary.complete), (vec![Rank(2)], None, false));
    assert_eq!((unmatched_sends, unmatched_receives, unmatched_collectives), (1, 1, 200));
    assert_eq!(waits(&trace), [(WaitKind::AllToAll, 0, ms(200))]);
    assert_eq!(summary.efficiency.mean_compute_s, (0.2 + 0.4) / 2.0);
}

#[test]
fn a_send_that_was_not_recorded_stops_nothing() {
    let mut trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.tag(5).send(1).tag(0).recv(1))
        .rank(1, |r| r.tag(5).recv(0).compute(ms(3)).tag(0).send(0))
        .build();
    trace.calls[0].calls[1].op_count = 0;
    let summary = summary_of(&trace);
    assert_eq!((summary.messages.matched, summary.trust.unmatched_receives), (1, 1));
    assert_eq!(waits(&trace), [(WaitKind::LateSender, 0, ms(3))]);
}

#[test]
fn a_failing_sink_and_a_cancelled_job_end_with_an_error() {
    struct Full;
    impl Sink for Full {
        fn calls(&mut self, _: &Resolved) -> Result<()> {
            Err(crate::Error::BadRequest("the disk is full".into()))
        }
    }
    struct Cancelled;
    impl Progress for Cancelled {
        fn advance(&self, _: f64) {}
        fn cancelled(&self) -> bool {
            true
        }
    }
    let trace = TraceBuilder::with_ranks(1).rank(0, |r| r.repeat(10_000, |_, r| r.barrier())).build();
    let error = |sink: &mut dyn Sink, progress: &dyn Progress| {
        measure(&trace, &Selection::default(), &[], sink, progress).map(drop).unwrap_err().to_string()
    };
    assert_eq!(error(&mut Full, &|_| {}), "the disk is full");
    assert_eq!(error(&mut (), &Cancelled), "the analysis was cancelled");
}
