//! The index against the calls that went into it, kept in plain lists, and against planted delays.

mod cache;
mod calls;
mod shares;

use super::*;
use crate::analysis::tests::{Kept, kept};
use crate::builder::{MemoryTrace, TraceBuilder, ms, us};
use crate::model::{Nanos, Rank};

const NEVER: Stop = &|| false;

/// Scatters `seed` and `number` over `0..below`.
fn scattered(seed: u64, number: usize, below: u64) -> u64 {
    ((seed + number as u64 * 977).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) % below
}

/// A ring with jitter, varying sizes and tags, collectives, I/O and now and then a long stretch.
fn busy_trace(ranks: u32, steps: usize, seed: u64) -> MemoryTrace {
    let builder = TraceBuilder::with_ranks(ranks).network(us(1), 1e9).each_rank(|rank, script| {
        script.repeat(steps, |step, script| {
            let own = |below| scattered(seed + 31 * u64::from(rank), step, below) as i64;
            let work = Nanos(own(5000)) + if own(301) == 0 { ms(1) } else { Nanos::ZERO };
            let script = script.compute(work).tag(step as i32 % 77).bytes(own(900) as u64 * 4);
            let script = script.at("ring.c:1").irecv((rank + ranks - 1) % ranks).compute(Nanos(own(97)));
            let script = script.at("ring.c:12").isend((rank + 1) % ranks).at("ring.c:3").waitall();
            match scattered(seed, step, 9) {
                0 => script.at("sum.c:4").allreduce(),
                1 => script.at("sum.c:5").bcast(0),
                2 => script.at("out.c:6").write_file(Nanos(own(3000))),
                _ => script,
            }
        })
    });
    builder.build()
}

impl Kept {
    fn of(trace: &MemoryTrace) -> Self {
        kept(trace).1
    }

    fn timings(&self, rank: u32) -> Vec<Timing> {
        let batches = self.batches.iter().filter(|resolved| resolved.rank == Rank(rank));
        let timings = batches.flat_map(|resolved| {
            (0..).zip(&resolved.batch.calls).map(|(position, call)| {
                let wait = resolved.waits.iter().find(|wait| wait.call == position);
                let wait = wait.map_or(Nanos::ZERO, |wait| wait.length);
                let leave = call.leave.max(call.enter + wait);
                Timing { enter: call.enter, leave, wait, site: call.site, kind: call.kind }
            })
        });
        timings.collect()
    }
}

fn all_calls(timeline: &Timeline, rank: u32) -> Vec<IndexedCall> {
    let (lane, mut calls) = (timeline.main_lane(Rank(rank)), Vec::new());
    for block in 0..timeline.blocks(lane).len() {
        timeline.read(lane, block).unwrap().each_call(|call| calls.push(call.clone()));
    }
    calls
}
