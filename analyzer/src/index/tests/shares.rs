use super::*;
use crate::model::{Op, Role, Usage};

/// Compute, communication, synchronization and I/O in one bin, by looking at every call.
fn brute_force(trace: &MemoryTrace, calls: &[Timing], from: f64, to: f64) -> [f64; 4] {
    let share = |start: Nanos, end: Nanos| {
        ((end.0 as f64).min(to) - (start.0 as f64).max(from)).max(0.0) / (to - from)
    };
    let mut parts = [0.0; 4];
    for call in calls {
        let is_io = trace.run.function_at(call.site).role == Role::Io;
        parts[2] += share(call.enter, call.enter + call.wait);
        parts[if is_io { 3 } else { 1 }] += share(call.enter + call.wait, call.leave);
    }
    parts[0] = 1.0 - parts.iter().sum::<f64>();
    parts
}

fn as_array(shares: Shares) -> [f32; 4] {
    [shares.compute, shares.communication, shares.synchronization, shares.io]
}

#[test]
fn shares_agree_with_brute_force_at_every_zoom() {
    let trace = busy_trace(2, 3000, 1);
    let (timeline, calls) = (Analyzed::of(&trace).unwrap().timeline, Kept::of(&trace).timings(1));
    let window = timeline.window();
    for zoom in 0..24 {
        let length = (window.length().0 >> zoom).max(3);
        let start = window.start.0 + scattered(7, zoom, (window.length().0 - length) as u64 + 1) as i64;
        let span = Span::new(Nanos(start), Nanos(start + length));
        // With three bins, whole blocks fall into one.
        for bins in [3, 41] {
            let row = timeline.shares(LaneId(1), span, bins, &timeline.parts(), NEVER).unwrap();
            let edge = |bin: usize| start as f64 + length as f64 * bin as f64 / bins as f64;
            for bin in 0..bins {
                for (class, expected) in
                    brute_force(&trace, &calls, edge(bin), edge(bin + 1)).into_iter().enumerate()
                {
                    let found = f64::from(row.class(class)[bin]);
                    assert!(
                        (found - expected).abs() < 1e-4,
                        "zoom {zoom}, bin {bin}: {found} for {expected}"
                    );
                }
            }
        }
    }
}

#[test]
fn shares_of_the_whole_window_are_the_summarys_parts() {
    let pausing = TraceBuilder::with_ranks(3)
        .rank(0, |r| {
            let paused =
                r.compute(ms(1)).call("MPI_Pcontrol", Role::Management, vec![Op::Pause]).compute(ms(5));
            paused.call("MPI_Pcontrol", Role::Management, vec![Op::Resume]).compute(ms(2)).send(1)
        })
        .rank(1, |r| r.recv(0).compute(ms(1)).recv(2))
        .rank(2, |r| r.compute(ms(3)).killed());
    for trace in [busy_trace(3, 500, 2), busy_trace(3, 5, 3).without_rank(1), pausing.build()] {
        let Analyzed { summary, timeline, .. } = Analyzed::of(&trace).unwrap();
        for (rank, band) in summary.ranks.iter().zip(timeline.overview(9, 1).unwrap().rows) {
            let parts = [rank.compute_s, rank.communication_s, rank.synchronization_s, rank.io_s];
            for (seconds, share) in parts.into_iter().zip(as_array(band.mean[0])) {
                let expected = seconds.unwrap_or(0.0) / summary.elapsed_s;
                assert!((f64::from(share) - expected).abs() < 1e-4, "{rank:?}: {:?}", band.mean[0]);
            }
        }
    }
}

#[test]
fn the_worst_rank_shows_a_straggler_that_the_mean_hides() {
    let work = |rank| if rank == 137 { ms(10) } else { ms(1) };
    let trace = TraceBuilder::with_ranks(200).each_rank(|rank, r| r.compute(work(rank)).barrier()).build();
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let band = timeline.overview(1, 10).unwrap().rows.remove(0);
    assert_eq!(band.ranks, 0..200);
    assert!((band.mean[5].compute - 0.005).abs() < 1e-4, "{:?}", band.mean[5]);
    assert_eq!(band.worst[5].compute, 1.0);
    let mean = timeline
        .mean_shares(&timeline.main_lanes(), timeline.window(), 10, &timeline.parts(), NEVER)
        .unwrap();
    assert!((mean.class(Classes::COMPUTE)[5] - 0.005).abs() < 1e-4);
    let straggler = timeline.straggler(&timeline.main_lanes(), Span::new(ms(5), ms(6)), NEVER).unwrap();
    assert_eq!(straggler, Some(LaneId(137)));
}

#[test]
fn the_stored_overview_is_the_exact_one_to_a_percent() {
    let mut timeline = Analyzed::of(&busy_trace(5, 200, 4)).unwrap().timeline;
    let exact = timeline.overview(2, 64).unwrap();
    timeline.overview.get_or_init(|| timeline.take_overview().unwrap());
    timeline.contents.overview = Some(Default::default());
    for (stored, exact) in timeline.overview(2, 64).unwrap().rows.into_iter().zip(exact.rows) {
        assert_eq!(stored.ranks, exact.ranks);
        let pairs = stored.mean.into_iter().flat_map(as_array).zip(exact.mean.into_iter().flat_map(as_array));
        pairs.for_each(|(stored, exact)| assert!((stored - exact).abs() < 0.01, "{stored} for {exact}"));
    }
}

#[test]
fn usage_gives_the_rate_between_readings_and_nothing_beyond_them() {
    let mut trace = TraceBuilder::with_ranks(2).each_rank(|_, r| r.compute(ms(40))).build();
    let reading = |time, cpu, resident_bytes| Usage {
        time: ms(time),
        cpu: ms(cpu),
        resident_bytes,
        ..Usage::default()
    };
    trace.usage = vec![
        vec![reading(0, 0, 10), reading(10, 10, 20), reading(30, 20, 40)],
        vec![reading(0, 0, 10), reading(20, 40, 60)],
    ];
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let bins = timeline.usage(&[Rank(0), Rank(1)], Span::new(ms(0), ms(40)), 4).unwrap();
    let spread = |min, mean, max| Some(Spread { min, mean, max });
    let cpu: Vec<_> = bins.iter().map(|bin| bin.cpu_percent).collect();
    assert_eq!(
        cpu,
        [spread(100.0, 150.0, 200.0), spread(50.0, 125.0, 200.0), spread(50.0, 50.0, 50.0), None]
    );
    assert_eq!(bins[0].resident_bytes, spread(20.0, 40.0, 60.0));
}

#[test]
fn the_critical_path_comes_back_whole_or_coarsened_without_gaps() {
    let trace = busy_trace(4, 400, 5);
    let timeline = Analyzed::of(&trace).unwrap().timeline;
    let window = timeline.window();
    let path = Kept::of(&trace).path;
    let time_on = |rank| path.iter().filter(|s| s.rank == rank).map(|s| s.to - s.from).sum::<Nanos>();
    let whole = timeline.critical_path(window, usize::MAX >> 1).unwrap();
    for rank in trace.run.rank_ids() {
        assert_eq!(
            whole.iter().filter(|step| step.rank == rank).map(|step| step.span.length()).sum::<Nanos>(),
            time_on(rank)
        );
    }
    let walked = timeline.walk_back(whole[whole.len() - 1].lane, window.end, window).unwrap();
    assert!(walked.into_iter().rev().eq(whole.iter().copied()));
    let coarse = timeline.critical_path(window, 20).unwrap();
    assert!(coarse.len() <= 21 && whole.len() > 100);
    assert_eq!(coarse.iter().map(|step| step.span.length()).sum::<Nanos>(), window.length());
}
