use super::*;
use crate::analysis::Moment;
use crate::model::{
    CallKind, CallStream, NamedSpan, Op, SpanId, SpanKind, SpanLane, SpanName, ThreadId, Usage,
};
use crate::summary::WaitKind;

#[test]
fn every_call_comes_back_with_its_times_arguments_and_partners() {
    let trace = busy_trace(3, 1500, 1);
    let (timeline, plain) = (Analyzed::of(&trace).unwrap().timeline, Kept::of(&trace));
    let calls = all_calls(&timeline, 2);
    assert_eq!(calls.iter().map(|call| call.timing).collect::<Vec<_>>(), plain.timings(2));

    let batches = || plain.batches.iter().filter(|resolved| resolved.rank == Rank(2));
    let entry = |moment: Moment| Entry { rank: moment.rank, thread: moment.thread, time: moment.time };
    let waits = batches()
        .flat_map(|b| &b.waits)
        .map(|wait| Awaited { kind: wait.kind, entry: wait.until.map(entry) });
    assert!(calls.iter().filter_map(|call| call.awaited).eq(waits));

    let operations = || calls.iter().flat_map(|call| call.operations.iter().copied());
    let arrivals = batches().flat_map(|b| &b.arrivals);
    let arrivals = arrivals.map(|a| Operation::Receive { send: entry(a.sent), tag: a.tag, bytes: a.bytes });
    assert!(operations().filter(|operation| matches!(operation, Operation::Receive { .. })).eq(arrivals));
    let sends = trace.calls[2].ops.iter().filter_map(|op| match *op {
        Op::Send { context, to, tag, bytes, .. } => {
            Some(Operation::Send { comm: context.comm, to, tag, bytes })
        }
        _ => None,
    });
    assert!(operations().filter(|operation| matches!(operation, Operation::Send { .. })).eq(sends));
}

#[test]
fn a_regular_loop_takes_under_two_bytes_a_call() {
    let trace = TraceBuilder::with_ranks(1)
        .rank(0, |r| {
            r.repeat(5000, |step, r| r.compute(Nanos(scattered(1, step, 30) as i64)).irecv(0).send(0).wait())
        })
        .build();
    assert!(Analyzed::of(&trace).unwrap().timeline.file.size().unwrap() < 2 * 15_000);
}

#[test]
fn threads_get_lanes_of_their_own() {
    let mut trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(3)).send(1).compute(ms(1)))
        .rank(1, |r| r.recv(0))
        .build();
    let send = trace.calls[0].calls.iter_mut().find(|call| call.op_count > 0).unwrap();
    send.thread = ThreadId(2);
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let kinds: Vec<_> = timeline.lanes().iter().map(|lane| (lane.rank.0, lane.kind)).collect();
    assert_eq!(kinds, [(0, LaneKind::MAIN), (0, LaneKind::Thread(ThreadId(2))), (1, LaneKind::MAIN)]);
    let links = timeline.links(&[LaneId(2)], timeline.window(), 10, NEVER).unwrap();
    assert_eq!((links.messages[0].from, links.messages[0].wait), (LaneId(1), ms(3)));
}

/// One rank's 30 ms in a region, with a thousand and a half inner ones, and a copy on a queue.
struct WithSpans(MemoryTrace);

impl Trace for WithSpans {
    fn run(&self) -> &Run {
        self.0.run()
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        self.0.calls(rank)
    }

    fn usage(&self, rank: Rank) -> Result<Vec<Usage>> {
        self.0.usage(rank)
    }

    fn spans(&self, _: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        let lane = SpanLane::Thread(ThreadId(0));
        let outer = NamedSpan { start: ms(0), end: ms(30), name: SpanId(0), lane, depth: 0, bytes: 0 };
        visit(NamedSpan { lane: SpanLane::Queue(0), bytes: 64, ..outer });
        for step in 0..1500 {
            visit(NamedSpan {
                start: us(20 * step),
                end: us(20 * step + 5),
                name: SpanId(1),
                depth: 1,
                ..outer
            });
        }
        visit(outer);
        Ok(())
    }
}

#[test]
fn named_spans_get_a_lane_for_each_depth() {
    let mut trace = WithSpans(TraceBuilder::with_ranks(1).rank(0, |r| r.compute(ms(30))).build());
    trace.0.run.span_names =
        ["solve", "sweep"].map(|name| SpanName { name: name.into(), kind: SpanKind::Region }).into();
    let Analyzed { run, timeline, .. } = Analyzed::of(&trace).unwrap();
    let covered = |lane| {
        timeline.shares(LaneId(lane), timeline.window(), 1, &timeline.parts(), NEVER).unwrap().class(0)[0]
    };
    assert_eq!([0, 1, 2, 3].map(|lane| (covered(lane) * 100.0).round()), [100.0, 100.0, 25.0, 100.0]);

    let found = timeline
        .find(&SiteFilter::new(&run, "sweep"), (us(1), None), Direction::Forward, NEVER)
        .unwrap()
        .unwrap();
    assert_eq!((found.id.lane, found.timing.enter), (LaneId(2), us(20)));
    assert_eq!(span_name(&run, found.timing.site).unwrap().name, "sweep");
    let copy = timeline.call_in(LaneId(3), timeline.window()).unwrap().unwrap();
    assert_eq!(copy.operations, [Operation::Copy { bytes: 64 }]);
}

#[test]
fn a_message_is_found_from_its_send_and_while_it_is_under_way() {
    // The receive comes several blocks after the send.
    let trace = TraceBuilder::with_ranks(2)
        .each_rank(|rank, r| if rank == 0 { r.compute(us(5)).tag(9).send(1) } else { r })
        .each_rank(|_, r| r.repeat(3000, |_, r| r.compute(us(10)).barrier()))
        .rank(1, |r| r.tag(9).at("late.c:1").recv(0))
        .build();
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let send = all_calls(&timeline, 0).into_iter().find(|call| !call.operations.is_empty()).unwrap();
    let receive = timeline.receive_of(timeline.entry_of(&send), Rank(1), 9).unwrap().unwrap();
    assert_eq!([receive.timing.site], *trace.sites("late.c:1"));
    assert_eq!(timeline.call_entered(timeline.entry_of(&send)).unwrap().unwrap().timing.enter, us(5));

    let links = timeline.links(&timeline.main_lanes(), Span::new(us(100), us(150)), 10, NEVER).unwrap();
    let spans: Vec<_> = links.messages.iter().map(|message| message.span).collect();
    assert_eq!(spans, [Span::new(us(5), receive.timing.leave)]);
    assert!(links.collectives.len() >= 4 && links.collectives[1].exits.len() == 2);
}

#[test]
fn of_too_many_messages_those_with_the_longest_waits_are_kept() {
    let work = |step| if step == 1234 { ms(1) } else { us(1) };
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.repeat(3000, |step, r| r.compute(work(step)).send(1)))
        .rank(1, |r| r.repeat(3000, |_, r| r.recv(0)))
        .build();
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let links = timeline.links(&timeline.main_lanes(), timeline.window(), 5, NEVER).unwrap();
    assert_eq!(links.message_count, 3000);
    assert!(links.messages.len() <= 5 && links.messages.iter().any(|message| message.wait > us(990)));
}

#[test]
fn searching_visits_every_match_once_in_either_direction() {
    let trace = busy_trace(3, 700, 2);
    let (timeline, plain) = (Analyzed::of(&trace).unwrap().timeline, Kept::of(&trace));
    let filter = SiteFilter::new(&trace.run, " allRED");
    let mut expected: Vec<_> = (0..3)
        .flat_map(|rank| {
            plain.timings(rank).into_iter().map(move |call| (call.enter, LaneId(rank), call.site))
        })
        .filter(|&(_, _, site)| trace.run.function_at(site).name == "MPI_Allreduce")
        .collect();
    expected.sort();
    for (direction, start) in [(Direction::Forward, i64::MIN), (Direction::Backward, i64::MAX)] {
        let (mut from, mut found) = ((Nanos(start), None), Vec::new());
        while let Some(call) = timeline.find(&filter, from, direction, NEVER).unwrap() {
            from = (call.timing.enter, Some(call.id));
            found.push((call.timing.enter, call.id.lane, call.timing.site));
        }
        assert_eq!(found, expected);
        expected.reverse();
    }
}

#[test]
fn a_whole_label_finds_only_its_own_site() {
    let trace = busy_trace(2, 3, 1);
    let found = |text| SiteFilter::new(&trace.run, text).matches.iter().filter(|&&matches| matches).count();
    assert_eq!([found("ring.c:1"), found("ring.c:"), found("nothing")], [1, 3, 0]);
}

#[test]
fn the_longest_wait_is_the_one_that_brute_force_finds() {
    let trace = busy_trace(2, 2000, 3);
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let longest = Kept::of(&trace).timings(0).into_iter().map(|call| call.wait).max();
    assert_eq!(
        timeline.longest_wait(&[LaneId(0)], timeline.window()).unwrap().map(|call| call.timing.wait),
        longest
    );
}

/// The late lanes of the chain from the last rank's longest wait, and its root.
fn chain_of(trace: &MemoryTrace) -> (Vec<u32>, Root) {
    let timeline = Analyzed::of(trace).unwrap().timeline;
    let last = timeline.main_lane(Rank(trace.run.ranks.len() as u32 - 1));
    let waiter = timeline.longest_wait(&[last], timeline.window()).unwrap().unwrap();
    assert_eq!(waiter.awaited.unwrap().kind, WaitKind::LateSender);
    let chain = timeline.wait_chain(&waiter).unwrap().unwrap();
    (chain.steps.iter().map(|step| step.late.id.lane.0).collect(), chain.root)
}

#[test]
fn a_chain_of_waits_leads_to_the_planted_delay() {
    // Every rank has the same 20 ms of work, so rank 2 is late only because it had to wait.
    let trace = TraceBuilder::with_ranks(4)
        .rank(0, |r| r.compute(ms(30)).at("slow.c:8").send(1))
        .rank(1, |r| r.recv(0).compute(ms(1)).send(2))
        .rank(2, |r| r.recv(1).compute(ms(20)).send(3))
        .rank(3, |r| r.compute(ms(20)).recv(2))
        .build();
    let (late, Root::Compute { span, before }) = chain_of(&trace) else { panic!("the root is no compute") };
    assert_eq!((late, span.length()), (vec![2, 1, 0], ms(30)));
    assert_eq!([before.timing.site], *trace.sites("slow.c:8"));
}

#[test]
fn a_chain_ends_at_a_rank_whose_own_work_outweighs_its_waiting() {
    let trace = TraceBuilder::with_ranks(3)
        .rank(0, |r| r.compute(ms(2)).send(1))
        .rank(1, |r| r.recv(0).write_file(ms(40)).send(2))
        .rank(2, |r| r.recv(1))
        .build();
    let (late, Root::Call(call)) = chain_of(&trace) else { panic!("the root is no call") };
    assert_eq!((late, call.timing.duration()), (vec![1], ms(40)));
}

#[test]
fn a_hung_rank_ends_in_its_last_call_with_what_it_asked_for() {
    let trace =
        TraceBuilder::with_ranks(2).each_rank(|rank, r| r.compute(ms(1)).tag(4).recv(1 - rank)).build();
    let last = all_calls(&Analyzed::of(&trace).unwrap().timeline, 0).pop().unwrap();
    assert_eq!(last.timing.kind, CallKind::Unfinished);
    assert!(matches!(last.operations[..], [Operation::Post { from: Some(Rank(1)), tag: Some(4), .. }]));
}

#[test]
fn the_compute_between_two_calls_can_be_picked() {
    let trace = TraceBuilder::with_ranks(1)
        .rank(0, |r| r.repeat(1500, |_, r| r.compute(us(9)).taking(us(1)).barrier()))
        .build();
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    for step in [0, 1022, 1023, 1024, 1499] {
        let (stretch, call) = timeline.stretch_at(LaneId(0), us(10 * step + 4)).unwrap().unwrap();
        assert_eq!(
            (stretch, call.timing.leave),
            (Span::new(us(10 * step), us(10 * step + 9)), us(10 * step + 10))
        );
    }
}
