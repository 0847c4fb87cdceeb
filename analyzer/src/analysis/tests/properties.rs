//! What holds for every program, on seeded random ones.

use std::collections::BTreeSet;

use super::generate::{Program, Random};
use super::twin::Twin;
use super::*;

fn programs(count: u64, events: usize) -> impl Iterator<Item = Program> {
    // The seed goes to the output that a failing test shows.
    (0..count).inspect(|seed| println!("seed {seed}")).map(move |seed| Program {
        seed,
        events,
        ties: false,
        plain: false,
    })
}

fn assert_invariants(trace: &MemoryTrace, selection: &Selection) {
    let (mut kept, scenarios) = (Kept::default(), [Scenario::default()]);
    let Measured { summary, predictions: unchanged, .. } =
        measure(trace, selection, &scenarios, &mut kept, &|_| {}).unwrap();
    let elapsed_s = summary.elapsed_s;
    for (rank, parts) in summary.ranks.iter().filter_map(|rank| Some((rank, rank.parts()?))) {
        let Parts { compute_s, communication_s, synchronization_s, io_s, paused_s, unrecorded_s } = parts;
        let all = [compute_s, communication_s, synchronization_s, io_s, paused_s, unrecorded_s];
        assert!(all.iter().all(|&part| part >= 0.0) && (unrecorded_s == 0.0 || rank.fate != Fate::Finalized));
        assert_near(all.iter().sum(), elapsed_s);
        assert_near(
            summary.waits.iter().filter(|w| w.rank == rank.rank).map(|w| w.time_s).sum(),
            synchronization_s,
        );
    }
    assert_near(summary.critical_path.iter().map(|part| part.time_s).sum(), elapsed_s);
    assert_near(kept.path.iter().map(|segment| (segment.to - segment.from).seconds()).sum(), elapsed_s);
    let Waiting { total_s, direct_s, passed_on_s, unexplained_s } = summary.waiting;
    assert_near(direct_s + passed_on_s + unexplained_s, total_s);
    assert_eq!((unchanged[0].predicted_s, unchanged[0].gain_s), (elapsed_s, 0.0));
    assert!(
        summary.efficiency.max_compute_s <= summary.efficiency.ideal_s
            && summary.efficiency.ideal_s <= elapsed_s
    );
    for resolved in &kept.batches {
        for arrival in &resolved.arrivals {
            assert!(
                arrival.sent.time <= resolved.batch.calls[arrival.call as usize].leave,
                "an arrow runs backwards"
            );
        }
    }
    if summary.complete {
        let sent: u64 = summary.messages.pairs.iter().map(|pair| pair.count).sum();
        assert_eq!((summary.messages.matched, summary.messages.unmatched), (sent, 0));
    }
}

fn assert_waits_agree(trace: &MemoryTrace, with_kinds: bool) {
    let (twin, (_, kept)) = (Twin::new(trace), kept(trace));
    let row = |rank: usize, call: Call, kind, length| {
        (rank, call.thread, call.enter, length, with_kinds.then_some(kind))
    };
    let expected: BTreeSet<_> =
        twin.waits.iter().map(|w| row(w.at.0, twin.call(w.at), w.kind, twin.length(w))).collect();
    let found = kept.batches.iter().flat_map(|resolved| {
        resolved
            .waits
            .iter()
            .map(|w| row(resolved.rank.index(), resolved.batch.calls[w.call as usize], w.kind, w.length))
    });
    assert_eq!(found.collect::<BTreeSet<_>>(), expected);
    let calls: usize = kept.batches.iter().map(|resolved| resolved.batch.calls.len()).sum();
    assert_eq!(calls, trace.calls.iter().map(|batch| batch.calls.len()).sum::<usize>());
}

#[test]
fn waits_agree_with_the_twin() {
    for program in programs(100, 60) {
        assert_waits_agree(&program.trace(), true);
        assert_waits_agree(&program.threaded_trace(), true);
        assert_waits_agree(&Program { ties: true, ..program }.trace(), false);
    }
}

#[test]
fn causes_and_the_critical_path_agree_with_the_twin() {
    for program in programs(100, 50) {
        let trace = program.trace();
        let (twin, summary) = (Twin::new(&trace), summary_of(&trace));
        let path = twin.critical_path();
        for row in &summary.critical_stretches {
            let times = path
                .iter()
                .filter(|((_, site, inside), _)| (Some(*site), *inside) == (row.site_id, row.inside_call));
            assert_eq!(Nanos::from_seconds(row.time_s).0, times.map(|(_, time)| time).sum::<i64>());
        }
        for row in &summary.critical_path {
            let times = path.iter().filter(|((rank, ..), _)| *rank == row.rank.index());
            assert_eq!(Nanos::from_seconds(row.time_s).0, times.map(|(_, time)| time).sum::<i64>());
        }
        let costs = twin.costs();
        for cause in &summary.causes {
            let [direct, passed_on] = costs[&(cause.rank.index(), cause.site_id.unwrap(), cause.inside_call)];
            assert_near(cause.direct_s, direct / 1e9);
            assert_near(cause.passed_on_s, passed_on / 1e9);
        }
        assert_eq!(summary.waiting.unexplained_s, 0.0);
    }
}

#[test]
fn the_ideal_replay_is_the_program_run_on_a_free_network() {
    for program in programs(200, 60) {
        let program = Program { plain: true, ..program };
        // Calls this short overlap nobody's entry by chance, which would look like waiting.
        let trace = program.builder(Nanos::ZERO).network(Nanos(30), 1e10).build();
        assert_eq!(predicted(&trace, Change::IdealNetwork), elapsed(&program.builder(Nanos::ZERO).build()));
    }
}

#[test]
fn sums_hold_for_whole_runs_and_for_selections() {
    for program in programs(60, 60).chain(programs(4, 2000)) {
        for trace in [program.trace(), program.threaded_trace(), Program { ties: true, ..program }.trace()] {
            let (mut random, whole_s) = (Random(program.seed), elapsed(&trace).seconds());
            let mut moment = |from: u32| Some(whole_s * f64::from(from + random.below(50)) / 100.0);
            assert_invariants(&trace, &Selection::default());
            assert_invariants(&trace, &Selection { from_s: moment(0), to_s: moment(50), ranks: None });
            assert_invariants(
                &trace,
                &Selection { from_s: None, to_s: moment(1), ranks: Some(vec![Rank(1)]) },
            );
        }
    }
}

#[test]
fn sums_hold_with_wrong_clocks_lost_ranks_and_hangs() {
    for program in programs(100, 60) {
        let everything = Selection::default();
        let offset = Nanos(Random(program.seed).below(1 << 31).into());
        let skewed = program.builder(Nanos::ZERO).ranks_per_host(1).build().with_clock_offset(1, offset);
        assert_invariants(&skewed, &everything);
        assert_invariants(&program.trace().without_rank(1), &everything);
        let hung = program.builder(ms(1)).rank(0, |r| r.killed()).each_rank(|rank, r| match rank % 3 {
            0 => r,
            1 => r.on(0).recv(0),
            _ => r.on(0).allreduce(),
        });
        assert_invariants(&hung.build(), &everything);
    }
}

#[test]
fn a_summary_survives_being_stored() {
    let summary = summary_of(&Program { seed: 3, events: 100, ties: false, plain: false }.threaded_trace());
    assert_eq!(serde_json::from_str::<Summary>(&serde_json::to_string(&summary).unwrap()).unwrap(), summary);
    assert_eq!(postcard::from_bytes::<Summary>(&postcard::to_stdvec(&summary).unwrap()).unwrap(), summary);
}
