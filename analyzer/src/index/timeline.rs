//! An open index: each lane's block digests in memory, and the blocks themselves read on demand.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::codec::{Calls, Digest, Timings};
use super::file::{Extent, PartReader, damaged};
use super::soundness::Bounds;
use super::{CallId, Entry, IndexedCall, Lane, LaneId, LaneKind, Span, Timing, bands, usage};
use crate::analysis::{self, PathSegment};
use crate::model::{Nanos, Rank, Role, Run};
use crate::{Error, Result};

/// Where the timeline's parts lie in the file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Contents {
    pub lanes: Extent,
    pub usage: Extent,
    pub path: Extent,
    pub overview: Option<Extent>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LaneBlocks {
    pub lane: Lane,
    pub blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Block {
    pub digest: Digest,
    pub extent: Extent,
}

/// Every call of a run, with its waiting and its partners, ready to be drawn at any zoom.
/// Methods that return a `Result` read the file: keep them off a UI thread.
pub struct Timeline {
    pub(super) file: PartReader,
    /// The file's name, if it is a cached one.
    pub(super) cached_at: Option<PathBuf>,
    has_failed: AtomicBool,
    pub(super) contents: Contents,
    pub(super) bounds: Bounds,
    window: Span,
    lanes: Vec<Lane>,
    blocks: Vec<Vec<Block>>,
    /// Each rank's first lane, and the number of lanes at the end.
    first_lanes: Vec<u32>,
    /// By site; None for those of spans.
    pub(super) roles: Vec<Option<Role>>,
    pub(super) usage: OnceLock<Vec<Vec<usage::Reading>>>,
    pub(super) path: OnceLock<Vec<PathSegment>>,
    pub(super) overview: OnceLock<bands::Overview>,
}

impl Timeline {
    pub(super) fn load(file: PartReader, contents: Contents, run: &Run) -> io::Result<Self> {
        let stored: Vec<LaneBlocks> = file.value(contents.lanes)?;
        if Bounds::of(run).hold_lanes(&stored) {
            Ok(Self::new(file, contents, stored, run))
        } else {
            Err(damaged())
        }
    }

    pub(super) fn new(file: PartReader, contents: Contents, stored: Vec<LaneBlocks>, run: &Run) -> Self {
        let (lanes, blocks): (Vec<_>, _) =
            stored.into_iter().map(|stored| (stored.lane, stored.blocks)).unzip();
        let first_lanes = (0..=run.ranks.len())
            .map(|rank| lanes.partition_point(|lane| lane.rank.index() < rank) as u32)
            .collect();
        let (start, end) = analysis::window(run);
        let roles = run.sites.iter().map(|site| Some(run.functions[site.function.index()].role));
        Self {
            file,
            cached_at: None,
            has_failed: AtomicBool::new(false),
            contents,
            bounds: Bounds::of(run),
            window: Span::new(start, end),
            lanes,
            blocks,
            first_lanes,
            roles: roles.chain(run.span_names.iter().map(|_| None)).collect(),
            usage: OnceLock::new(),
            path: OnceLock::new(),
            overview: OnceLock::new(),
        }
    }

    /// Tests every checksum.
    pub(super) fn verify(&self) -> io::Result<()> {
        let Contents { usage, path, overview, .. } = self.contents;
        let blocks = self.blocks.iter().flatten().map(|block| block.extent);
        blocks.chain([usage, path]).chain(overview).try_for_each(|extent| self.file.bytes(extent).map(drop))
    }

    /// From the first exit from `MPI_Init` to the last entry into `MPI_Finalize`, as in the summary.
    pub fn window(&self) -> Span {
        self.window
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    pub fn lane(&self, lane: LaneId) -> &Lane {
        &self.lanes[lane.index()]
    }

    pub fn rank_count(&self) -> usize {
        self.first_lanes.len() - 1
    }

    /// The main thread's lane first. Every rank has that one, a missing rank too.
    pub fn lanes_of(&self, rank: Rank) -> impl ExactSizeIterator<Item = LaneId> + use<> {
        (self.first_lanes[rank.index()]..self.first_lanes[rank.index() + 1]).map(LaneId)
    }

    pub fn main_lane(&self, rank: Rank) -> LaneId {
        LaneId(self.first_lanes[rank.index()])
    }

    /// The lane of the thread that made the call.
    pub fn lane_of(&self, entry: Entry) -> LaneId {
        let (main, wanted) = (self.main_lane(entry.rank), LaneKind::Thread(entry.thread).order());
        let lanes = &self.lanes[main.index()..][..self.lanes_of(entry.rank).len()];
        LaneId(main.0 + lanes.binary_search_by_key(&wanted, |lane| lane.kind.order()).unwrap_or(0) as u32)
    }

    /// At least the number of the lane's calls that touch `span`, and at most two blocks more.
    pub fn calls_near(&self, lane: LaneId, span: Span) -> u64 {
        self.blocks(lane)[self.blocks_touching(lane, span)].iter().map(|b| u64::from(b.digest.calls)).sum()
    }

    /// Visits the lane's calls that touch `span`, in order.
    pub fn each_timing(&self, lane: LaneId, span: Span, mut visit: impl FnMut(CallId, Timing)) -> Result<()> {
        for block in self.blocks_touching(lane, span) {
            let read = self.read(lane, block)?;
            for (id, timing) in read.identified().take_while(|(_, timing)| timing.enter <= span.end) {
                if timing.leave >= span.start {
                    visit(id, timing);
                }
            }
        }
        Ok(())
    }

    /// The call that takes up most of `span`; a click's pixel, say.
    pub fn call_in(&self, lane: LaneId, span: Span) -> Result<Option<IndexedCall>> {
        let mut best: Option<(Nanos, CallId)> = None;
        self.each_timing(lane, span, |id, timing| best = best.max(Some((timing.span().overlap(span), id))))?;
        best.map_or(Ok(None), |(_, id)| self.call(id))
    }

    /// The compute around `time`, and the call that ends it. None after the lane's last call.
    pub fn stretch_at(&self, lane: LaneId, time: Nanos) -> Result<Option<(Span, IndexedCall)>> {
        let blocks = self.blocks(lane);
        let block = blocks.partition_point(|block| block.digest.span.end <= time);
        let recorded = self.lane(lane).recorded.iter().find(|span| span.touches(Span::new(time, time)));
        let Some(recorded) = recorded.filter(|_| block < blocks.len()) else { return Ok(None) };
        let mut start = blocks[..block].last().map_or(recorded.start, |before| before.digest.span.end);
        let next = self.read(lane, block)?.find_call(|call| {
            if call.timing.leave <= time {
                start = call.timing.leave;
            }
            call.timing.leave > time
        });
        let next = next.filter(|call| call.timing.enter >= time);
        Ok(next.map(|call| (Span::new(start.max(recorded.start), call.timing.enter.min(recorded.end)), call)))
    }

    pub fn call(&self, id: CallId) -> Result<Option<IndexedCall>> {
        Ok(self.read(id.lane, id.block as usize)?.find_call(|call| call.id == id))
    }

    /// The call that was entered then. Where calls without length share that moment, the last.
    pub fn call_entered(&self, entry: Entry) -> Result<Option<IndexedCall>> {
        let mut found = None;
        self.each_timing(self.lane_of(entry), Span::new(entry.time, entry.time), |id, timing| {
            if timing.enter == entry.time {
                found = Some(id);
            }
        })?;
        found.map_or(Ok(None), |id| self.call(id))
    }

    pub(super) fn blocks(&self, lane: LaneId) -> &[Block] {
        &self.blocks[lane.index()]
    }

    pub(super) fn blocks_touching(&self, lane: LaneId, span: Span) -> Range<usize> {
        let blocks = self.blocks(lane);
        let first = blocks.partition_point(|block| block.digest.span.end < span.start);
        first..first + blocks[first..].partition_point(|block| block.digest.span.start <= span.end)
    }

    pub(super) fn read(&self, lane: LaneId, block: usize) -> Result<ReadBlock<'_>> {
        let Block { digest, extent } = &self.blocks(lane)[block];
        let bytes = self.file.bytes(*extent).map_err(|cause| self.failed(cause))?;
        Ok(ReadBlock {
            first: CallId { lane, block: block as u32, position: 0 },
            digest,
            bytes,
            bounds: self.bounds,
        })
    }

    /// A part that is read when it is first needed.
    pub(super) fn lazily<'a, T>(
        &self,
        cell: &'a OnceLock<T>,
        read: impl Fn() -> io::Result<T>,
    ) -> Result<&'a T> {
        if let Some(value) = cell.get() {
            return Ok(value);
        }
        let value = read().map_err(|cause| self.failed(cause))?;
        Ok(cell.get_or_init(|| value))
    }

    /// Whether some part of the file could not be read.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Large indexes are not verified when they are opened, so damage can show late.
    fn failed(&self, cause: io::Error) -> Error {
        self.has_failed.store(true, Ordering::Relaxed);
        match &self.cached_at {
            Some(path) if std::fs::remove_file(path).is_ok() => {
                Error::bad_input(path, format!("{cause}; open the trace again to have the index rebuilt"))
            }
            Some(path) => {
                Error::bad_input(path, format!("{cause}; remove this file and open the trace again"))
            }
            None => Error::BadRequest(format!("the index could not be read: {cause}; open the trace again")),
        }
    }
}

/// A block's bytes, checked.
pub(super) struct ReadBlock<'a> {
    first: CallId,
    digest: &'a Digest,
    bytes: Vec<u8>,
    bounds: Bounds,
}

impl ReadBlock<'_> {
    pub fn timings(&self) -> Timings<'_> {
        Timings::new(self.digest, &self.bytes, self.bounds)
    }

    pub fn identified(&self) -> impl Iterator<Item = (CallId, Timing)> {
        (0..).zip(self.timings()).map(|(position, timing)| (CallId { position, ..self.first }, timing))
    }

    pub fn each_call(&self, mut visit: impl FnMut(&IndexedCall)) {
        self.find_call(|call| {
            visit(call);
            false
        });
    }

    pub fn find_call(&self, mut wanted: impl FnMut(&IndexedCall) -> bool) -> Option<IndexedCall> {
        let mut calls = Calls::new(self.first, self.digest, &self.bytes, self.bounds);
        while let Some(call) = calls.advance() {
            if wanted(call) {
                return Some(call.clone());
            }
        }
        None
    }
}

/// Asked now and then during a long query, which ends with an error once this says true.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

pub(super) fn unless_stopped(stop: Stop) -> Result<()> {
    if stop() { Err(Error::BadRequest("the query was cancelled".into())) } else { Ok(()) }
}
