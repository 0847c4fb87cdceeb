use ptrace_analyzer::Result;
use ptrace_analyzer::model::{CallStream, NamedSpan, Run, SpanId, SpanKind, SpanLane, SpanName, Usage};

use super::*;

/// Each rank spends 100 ms in a region, and the second half of that in a parallel region.
struct Hybrid(MemoryTrace);

impl Hybrid {
    fn new(ranks: u32) -> Self {
        let mut trace = TraceBuilder::with_ranks(ranks).each_rank(|_, r| r.compute(ms(100))).build();
        let names = [("step", SpanKind::Region), ("a.c:4", SpanKind::Parallel), ("a.c:4", SpanKind::Work)];
        trace.run.span_names = names.map(|(name, kind)| SpanName { name: name.into(), kind }).into();
        Self(trace)
    }
}

impl Trace for Hybrid {
    fn run(&self) -> &Run {
        &self.0.run
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        self.0.calls(rank)
    }

    fn usage(&self, rank: Rank) -> Result<Vec<Usage>> {
        self.0.usage(rank)
    }

    fn spans(&self, _: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        for (depth, start) in [(2, ms(50)), (1, ms(50)), (0, ms(0))] {
            let (name, lane) = (SpanId(depth.into()), SpanLane::Thread(Default::default()));
            visit(NamedSpan { start, end: ms(100), name, lane, depth, bytes: 0 });
        }
        Ok(())
    }
}

#[test]
fn spans_say_what_they_are() {
    let mut user = User::viewing(&Hybrid::new(2));
    assert!(["regions", "step", "parallel: a.c:4", "work: a.c:4"].iter().all(|text| user.reads(text)));
    user.click_at(2, ms(70));
    assert_eq!(user.selected(), Some((2, Span::new(ms(50), ms(100)))));
    assert!(user.sees("An OpenMP parallel region"));
}

#[test]
fn in_low_rows_the_ranks_are_named_and_not_their_lanes() {
    let mut user = User::viewing(&Hybrid::new(8));
    user.harness.set_size(vec2(1280.0, 340.0));
    user.settle();
    assert!(user.reads("Rank 1") && user.reads("Rank 6") && !user.reads("regions"));
}

#[test]
fn compared_runs_open_folded() {
    let mut user = User::comparing(&[&Hybrid::new(2), &Hybrid::new(2)]);
    assert_eq!(user.view().rows.lanes.len(), 2);
}
