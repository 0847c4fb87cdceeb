//! Random programs that cannot deadlock: each event is added to the scripts of all who take part.

use super::*;
use crate::builder::Script;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % u64::from(bound)) as u32
    }
}

#[derive(Clone, Copy)]
pub struct Program {
    pub seed: u64,
    pub events: usize,
    /// Times are a few whole milliseconds, so that many things happen at once.
    pub ties: bool,
    /// A send blocks only if it is synchronous, and calls take only what the network takes.
    pub plain: bool,
}

impl Program {
    pub fn ranks(self) -> u32 {
        2 + (self.seed % 5) as u32
    }

    /// Each rank computes for `tail` at its end.
    pub fn builder(self, tail: Nanos) -> TraceBuilder {
        let (mut random, ranks) = (Random(self.seed), self.ranks());
        let mut builder = TraceBuilder::with_ranks(ranks)
            .communicator((0..ranks).rev().step_by(2))
            .topology(|rank| vec![(rank + 1) % ranks]);
        for _ in 0..self.events {
            builder = match random.below(10) {
                0..5 => self.message(builder, &mut random),
                5..7 => self.collective(builder, &mut random),
                _ => builder.rank(random.below(ranks), |r| self.local(r, &mut random)),
            };
        }
        (0..ranks).fold(builder, |builder, rank| {
            builder.rank(rank, |r| {
                self.lead_up(self.lead_up(r, &mut random).waitall(), &mut random).compute(tail)
            })
        })
    }

    fn lead_up(self, script: Script, random: &mut Random) -> Script {
        let mut time = |most| {
            if self.ties { ms(random.below(3).into()) } else { Nanos(1 + i64::from(random.below(most))) }
        };
        let (compute, duration) = (time(1 << 30), time(1 << 27));
        let script = script.compute(compute).at(&format!("app.c:{}", random.below(3)));
        if self.plain || random.below(2) == 0 { script } else { script.taking(duration) }
    }

    fn message(self, builder: TraceBuilder, random: &mut Random) -> TraceBuilder {
        let from = random.below(self.ranks());
        let to = (from + 1 + random.below(self.ranks() - 1)) % self.ranks();
        let (tag, comm) = (random.below(12) as i32, 2 * random.below(2));
        let bytes = if self.plain || random.below(2) == 0 { 100 } else { 1 << 20 };
        let builder = builder.rank(from, |r| {
            let r = self.lead_up(r, random).on(comm).tag(tag).bytes(bytes);
            match random.below(4) {
                0 => r.ssend(to),
                1 | 2 if !self.plain => r.isend(to),
                _ => r.send(to),
            }
        });
        builder.rank(to, |r| {
            let r = self.lead_up(r, random).on(comm).tag(tag);
            match random.below(6) {
                0 => r.recv(from),
                1 => r.recv_any(from),
                2 => self.lead_up(r.probe(from), random).recv(from),
                3 => r.irecv_any(from),
                _ => r.irecv(from),
            }
        })
    }

    fn collective(self, builder: TraceBuilder, random: &mut Random) -> TraceBuilder {
        let (kind, ranks) = (random.below(7), self.ranks());
        let comm = if kind == 6 { 2 } else { random.below(2) };
        let members: Vec<u32> = (0..ranks).rev().step_by(if comm == 1 { 2 } else { 1 }).collect();
        let root = members[random.below(members.len() as u32) as usize];
        members.into_iter().fold(builder, |builder, rank| {
            builder.rank(rank, |r| {
                let r = self.lead_up(r, random).on(comm).bytes(64);
                match kind {
                    0 => r.barrier(),
                    1 => r.allreduce(),
                    2 if !self.plain => r.iallreduce(),
                    2 | 3 => r.bcast(root),
                    4 => r.reduce(root),
                    5 => r.scan(),
                    _ => r.collective("MPI_Neighbor_alltoall", Collective::Neighbors, None),
                }
            })
        })
    }

    fn local(self, script: Script, random: &mut Random) -> Script {
        let script = self.lead_up(script, random);
        match (random.below(6), script.open_requests() as u32) {
            (0, _) => script.write_file(ms(2)),
            (1, _) => script.on(0).irecv(0).cancel(),
            (2, _) | (_, 0) => script.waitall(),
            (_, open) => script.wait_for(random.below(open) as usize),
        }
    }

    pub fn trace(self) -> MemoryTrace {
        let latency = if self.ties { ms((self.seed % 2) as i64) } else { us(700) };
        self.builder(Nanos::ZERO).network(latency, if self.ties { f64::INFINITY } else { 1e8 }).build()
    }

    /// With another program running on a second thread of each rank, on communicators of its own.
    pub fn threaded_trace(self) -> MemoryTrace {
        let second = Self { seed: self.seed.wrapping_add(5), ..self }.trace();
        let mut trace = self.builder(elapsed(&second)).network(us(700), 1e8).build();
        let run = &mut trace.run;
        let (sites, functions, comms) =
            (run.sites.len() as u32, run.functions.len() as u16, run.communicators.len() as u32);
        let moved = |site: Site| Site { function: FunctionId(site.function.0 + functions), ..site };
        run.sites.extend(second.run.sites.into_iter().map(moved));
        run.functions.extend(second.run.functions);
        run.communicators.extend(second.run.communicators);
        for (batch, mut other) in trace.calls.iter_mut().zip(second.calls) {
            other.ops.iter_mut().for_each(|op| move_apart(op, comms));
            let ops = batch.ops.len() as u32;
            batch.calls.extend(other.calls[1..other.calls.len() - 1].iter().map(|call| Call {
                site: SiteId(call.site.0 + sites),
                first_op: call.first_op + ops,
                thread: ThreadId(1),
                ..*call
            }));
            batch.ops.extend(other.ops);
            batch.calls.sort_by_key(|call| call.enter);
        }
        trace
    }
}

fn move_apart(op: &mut Op, comms: u32) {
    let (context, request) = match op {
        Op::Send { context, request, .. } | Op::Collective { context, request, .. } => {
            (Some(context), request.as_mut())
        }
        Op::PostReceive { context, request, .. } => (Some(context), Some(request)),
        Op::Probe { context, .. } => (Some(context), None),
        Op::Received { request, .. } | Op::Complete { request } | Op::Cancelled { request } => {
            (None, Some(request))
        }
        _ => (None, None),
    };
    context.into_iter().for_each(|context| context.comm.0 += comms);
    request.into_iter().for_each(|request| request.0 += 1000);
}
