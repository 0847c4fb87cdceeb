//! Writes the index while the analysis runs. It holds one open block for each lane, a few kilobytes,
//! and the digests of the finished ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use smallvec::SmallVec;

use super::codec::{self, BLOCK_CALLS, Encoder};
use super::file::{Extent, PartWriter};
use super::timeline::{Block, Contents, LaneBlocks};
use super::{Awaited, Entry, Lane, LaneKind, Operation, Span, Timeline, Timing, usage};
use crate::Result;
use crate::analysis::{Arrival, Moment, PathSegment, Resolved, Sink};
use crate::model::{Call, CallKind, CommId, Nanos, Op, Rank, RankInfo, SiteId, ThreadId, Trace};

pub struct IndexWriter {
    output: Output,
    ranks: Vec<RankWriter>,
    operations: Vec<Operation>,
    path: Vec<u8>,
}

/// A failure to write is kept for the end, so that a full disk costs the index but not the summary.
struct Output {
    parts: PartWriter,
    failure: Option<io::Error>,
    scratch: Vec<u8>,
    block_calls: u32,
}

#[derive(Default)]
struct RankWriter {
    /// By thread.
    lanes: Vec<LaneWriter>,
    /// How many collectives the rank has begun, by communicator and channel.
    collectives: rustc_hash::FxHashMap<(CommId, u32), u32>,
    pauses: Vec<Span>,
}

#[derive(Default)]
struct LaneWriter {
    open: Encoder,
    blocks: Vec<Block>,
}

impl IndexWriter {
    pub fn new(file: File, rank_count: usize) -> Self {
        // A picture of all ranks reads a block of each, however close the zoom.
        let block_calls = if rank_count > 1024 { BLOCK_CALLS / 4 } else { BLOCK_CALLS };
        let output = Output { block_calls, parts: PartWriter::new(file), failure: None, scratch: Vec::new() };
        let ranks = (0..rank_count).map(|_| RankWriter::default()).collect();
        Self { output, ranks, operations: Vec::new(), path: codec::path::encode(&[]) }
    }

    /// Completes the timeline's parts of the file. The inner error is a failure to write them.
    pub fn finish(self, trace: &dyn Trace) -> Result<io::Result<(PartWriter, Timeline)>> {
        let Self { mut output, ranks, path, .. } = self;
        let run = trace.run();
        let mut lanes = Vec::new();
        for ((rank, info), writer) in run.rank_ids().zip(&run.ranks).zip(ranks) {
            let first = lanes.len();
            writer.finish(rank, info, &mut output, &mut lanes);
            if !run.span_names.is_empty() {
                write_spans(trace, rank, &mut output, &mut lanes)?;
                lanes[first..].sort_by_key(|stored| stored.lane.kind.order());
            }
        }
        let usage = usage::collect(trace)?;
        let Output { mut parts, failure, .. } = output;
        Ok(failure.map_or(Ok(()), Err).and_then(|()| {
            let (usage, path) = (parts.value(&usage)?, parts.bytes(&path)?);
            let contents = Contents { lanes: parts.value(&lanes)?, usage, path, overview: None };
            let timeline = Timeline::new(parts.reader()?, contents, lanes, run);
            Ok((parts, timeline))
        }))
    }
}

impl Sink for IndexWriter {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        let rank = &mut self.ranks[resolved.rank.index()];
        let (mut waits, mut arrivals) = (&resolved.waits[..], &resolved.arrivals[..]);
        for (position, call) in (0..).zip(&resolved.batch.calls) {
            let wait = waits.first().filter(|wait| wait.call == position);
            waits = &waits[usize::from(wait.is_some())..];
            let arrived;
            (arrived, arrivals) =
                arrivals.split_at(arrivals.iter().take_while(|a| a.call == position).count());
            rank.describe(call, resolved.batch.ops_of(call), arrived, &mut self.operations);
            if call.kind == CallKind::Muted {
                continue;
            }

            let awaited = wait.map(|wait| Awaited { kind: wait.kind, entry: wait.until.map(entry) });
            let wait = wait.map_or(Nanos::ZERO, |wait| wait.length);
            // A rank that leaves MPI_Finalize early still counts as waiting there.
            let leave = call.leave.max(call.enter + wait);
            let timing = Timing { enter: call.enter, leave, wait, site: call.site, kind: call.kind };
            if call.thread.index() >= rank.lanes.len() {
                rank.lanes.reserve_exact(1);
                rank.lanes.resize_with(call.thread.index() + 1, LaneWriter::default);
            }
            let lane = &mut rank.lanes[call.thread.index()];
            lane.push(timing, awaited, &self.operations, &mut self.output);
        }
        Ok(())
    }

    fn critical_path(&mut self, path: &[PathSegment]) -> Result<()> {
        self.path = codec::path::encode(path);
        Ok(())
    }
}

fn entry(moment: Moment) -> Entry {
    Entry { rank: moment.rank, thread: moment.thread, time: moment.time }
}

impl RankWriter {
    /// Fills `operations` with those of the call, and notes its collectives and pauses.
    #[inline]
    fn describe(&mut self, call: &Call, ops: &[Op], arrived: &[Arrival], operations: &mut Vec<Operation>) {
        operations.clear();
        let mut received = 0;
        for op in ops {
            match *op {
                Op::Send { context, to, tag, bytes, .. } => {
                    operations.push(Operation::Send { comm: context.comm, to, tag, bytes });
                }
                Op::PostReceive { context, from, tag, .. } => {
                    operations.push(Operation::Post { comm: context.comm, from, tag });
                }
                Op::Received { .. } => received += 1,
                Op::Probe { context, from, tag } => {
                    operations.push(Operation::Probe { comm: context.comm, from, tag });
                }
                Op::Collective { context, root, bytes, .. } => {
                    let begun = self.collectives.entry((context.comm, context.channel)).or_default();
                    // The channel keeps persistent collectives apart, which members may start in any order.
                    let serial = begun.wrapping_add(context.channel << 24);
                    *begun = begun.wrapping_add(1);
                    operations.push(Operation::Collective { comm: context.comm, serial, root, bytes });
                }
                Op::Access { target, bytes, outgoing, .. } => {
                    operations.push(Operation::Access { target, bytes, outgoing });
                }
                Op::Share { to, bytes } => operations.push(Operation::Share { to, bytes }),
                Op::File { bytes, write } => operations.push(Operation::File { bytes, write }),
                Op::FailedPolls { count, .. } => operations.push(Operation::FailedPolls { count }),
                Op::Pause => self.pauses.push(Span::new(call.leave, Nanos(i64::MAX))),
                Op::Resume => {
                    if let Some(pause) = self.pauses.last_mut() {
                        pause.end = pause.end.min(call.enter);
                    }
                }
                _ => {}
            }
        }
        for &Arrival { sent, tag, bytes, .. } in arrived {
            operations.push(Operation::Receive { send: entry(sent), tag, bytes });
        }
        if received > arrived.len() {
            push_unmatched(ops, arrived, operations);
        }
    }

    fn finish(mut self, rank: Rank, info: &RankInfo, output: &mut Output, lanes: &mut Vec<LaneBlocks>) {
        if self.lanes.is_empty() {
            self.lanes.push(LaneWriter::default());
        }
        for (thread, writer) in self.lanes.into_iter().enumerate() {
            let blocks = writer.finish(output);
            let kind = LaneKind::Thread(ThreadId(thread as u16));
            let calls = blocks.first().zip(blocks.last());
            let mut life =
                calls.map(|(first, last)| Span::new(first.digest.span.start, last.digest.span.end));
            if kind == LaneKind::MAIN {
                let own = info.started.map(|started| Span::new(started, info.last_seen));
                life = (life.into_iter().chain(own))
                    .reduce(|a, b| Span::new(a.start.min(b.start), a.end.max(b.end)));
            } else if life.is_none() {
                continue;
            }
            let recorded = life.map(|life| without(life, &self.pauses)).unwrap_or_default();
            lanes.push(LaneBlocks { lane: Lane { rank, kind, recorded }, blocks });
        }
    }
}

#[cold]
fn push_unmatched(ops: &[Op], arrived: &[Arrival], operations: &mut Vec<Operation>) {
    let mut matched: SmallVec<[_; 8]> =
        arrived.iter().map(|arrival| (arrival.sent.rank, arrival.tag)).collect();
    for op in ops {
        if let Op::Received { from, tag, .. } = *op {
            match matched.iter().position(|&message| message == (from, tag)) {
                Some(position) => drop(matched.swap_remove(position)),
                None => operations.push(Operation::Unmatched { from, tag }),
            }
        }
    }
}

/// What is left of `life` around the pauses, which are in order.
fn without(life: Span, pauses: &[Span]) -> Vec<Span> {
    let starts = [life.start].into_iter().chain(pauses.iter().map(|pause| pause.end));
    let ends = pauses.iter().map(|pause| pause.start).chain([life.end]);
    (starts.zip(ends))
        .map(|(start, end)| Span::new(start.max(life.start), end.min(life.end)))
        .filter(|span| span.start < span.end)
        .collect()
}

fn write_spans(
    trace: &dyn Trace,
    rank: Rank,
    output: &mut Output,
    lanes: &mut Vec<LaneBlocks>,
) -> Result<()> {
    let first_site = trace.run().sites.len() as u32;
    let mut writers: BTreeMap<_, LaneWriter> = BTreeMap::new();
    trace.spans(rank, &mut |span| {
        let site = SiteId(first_site + span.name.0);
        let timing =
            Timing { enter: span.start, leave: span.end, wait: Nanos::ZERO, site, kind: CallKind::Timed };
        let copy = (span.bytes > 0).then_some(Operation::Copy { bytes: span.bytes });
        writers.entry((span.lane, span.depth)).or_default().push(timing, None, copy.as_slice(), output);
    })?;
    for ((owner, depth), writer) in writers {
        let lane = Lane { rank, kind: LaneKind::Spans { owner, depth }, recorded: Vec::new() };
        lanes.push(LaneBlocks { lane, blocks: writer.finish(output) });
    }
    Ok(())
}

impl LaneWriter {
    #[inline(always)]
    fn push(
        &mut self,
        timing: Timing,
        awaited: Option<Awaited>,
        operations: &[Operation],
        output: &mut Output,
    ) {
        self.open.push(timing, awaited, operations);
        if self.open.is_full(output.block_calls) {
            self.close_block(output);
        }
    }

    fn finish(mut self, output: &mut Output) -> Vec<Block> {
        if !self.open.is_empty() {
            self.close_block(output);
        }
        self.blocks
    }

    fn close_block(&mut self, output: &mut Output) {
        output.scratch.clear();
        let digest = self.open.finish(&mut output.scratch);
        let extent = output.parts.bytes(&output.scratch).unwrap_or_else(|failure| {
            output.failure.get_or_insert(failure);
            Extent::default()
        });
        self.blocks.push(Block { digest, extent });
    }
}
