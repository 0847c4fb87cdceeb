//! The critical path, with no more steps than there are pixels to draw them on.

use rustc_hash::FxHashMap;

use super::{Entry, LaneId, Span, Timeline, codec};
use crate::Result;
use crate::model::{Nanos, Rank};

/// A time in which the critical path runs on one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathStep {
    pub rank: Rank,
    pub lane: LaneId,
    pub span: Span,
}

impl Timeline {
    /// The path within `span`, in order. Steps shorter than one of `bins` equal parts are drawn
    /// together, onto the lane that holds most of them.
    pub fn critical_path(&self, span: Span, bins: usize) -> Result<Vec<PathStep>> {
        let read = || Ok(codec::path::decode(&self.file.bytes(self.contents.path)?));
        let path = self.lazily(&self.path, read)?;
        let first = path.partition_point(|segment| segment.to <= span.start);
        let steps =
            path[first..].iter().take_while(|segment| segment.from < span.end).map(|segment| PathStep {
                rank: segment.rank,
                lane: self.lane_of(Entry { rank: segment.rank, thread: segment.thread, time: segment.from }),
                span: Span::new(segment.from.max(span.start), segment.to.min(span.end)),
            });
        Ok(self.coarsened(steps, Nanos(span.length().0 / bins.max(1) as i64)))
    }

    fn coarsened(&self, steps: impl Iterator<Item = PathStep>, shortest: Nanos) -> Vec<PathStep> {
        let mut path: Vec<PathStep> = Vec::new();
        let mut held: FxHashMap<LaneId, Nanos> = FxHashMap::default();
        let mut open_since = None;
        let mut steps = steps.peekable();
        while let Some(step) = steps.next() {
            let span = Span::new(*open_since.get_or_insert(step.span.start), step.span.end);
            *held.entry(step.lane).or_default() += step.span.length();
            if span.length() < shortest && steps.peek().is_some() {
                continue;
            }
            open_since = None;
            let lane =
                held.drain().max_by_key(|&(lane, time)| (time, lane)).map_or(step.lane, |(lane, _)| lane);
            match path.last_mut() {
                Some(last) if last.lane == lane => last.span.end = span.end,
                _ => path.push(PathStep { rank: self.lane(lane).rank, lane, span }),
            }
        }
        path
    }
}
