//! The critical path, with no more steps than there are pixels to draw them on.
//!
//! The analysis hands over a path of bounded length, which for a long run is coarse. Seen closer than
//! its grain, the path is walked again through the index's waits, from just beyond the view.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Entry, LaneId, Span, Timeline, codec};
use crate::Result;
use crate::analysis::PathSegment;
use crate::model::{Nanos, Rank};

/// A time in which the critical path runs on one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathStep {
    pub rank: Rank,
    pub lane: LaneId,
    pub span: Span,
}

/// A lane's blocks not yet read, and its waits not yet passed, with the lanes that ended them.
type Ahead = (Range<usize>, Vec<(Span, LaneId)>);

impl Timeline {
    /// The path within `span`, in order. Steps shorter than one of `bins` equal parts are drawn
    /// together, onto the lane that holds most of them.
    pub fn critical_path(&self, span: Span, bins: usize) -> Result<Vec<PathStep>> {
        let read = || Ok(codec::path::decode(&self.file.bytes(self.contents.path)?, self.bounds));
        let path = self.lazily(&self.path, read)?;
        let shortest = Nanos(span.length().0 / bins.max(1) as i64);
        let grain = Nanos(self.window().length().0 / PathSegment::MOST as i64 + 1);
        let may_be_coarse = || path.iter().skip(1).all(|segment| segment.to - segment.from >= grain);
        if shortest < grain && may_be_coarse() {
            let from = (span.end + grain + grain).min(self.window().end);
            let Some(known) = path.get(path.partition_point(|segment| segment.to < from)) else {
                return Ok(Vec::new());
            };
            let lane = self.lane_of(Entry { rank: known.rank, thread: known.thread, time: from });
            return Ok(self.coarsened(self.walk_back(lane, from, span)?.into_iter().rev(), shortest));
        }
        let first = path.partition_point(|segment| segment.to <= span.start);
        let steps =
            path[first..].iter().take_while(|segment| segment.from < span.end).map(|segment| PathStep {
                rank: segment.rank,
                lane: self.lane_of(Entry { rank: segment.rank, thread: segment.thread, time: segment.from }),
                span: Span::new(segment.from.max(span.start), segment.to.min(span.end)),
            });
        Ok(self.coarsened(steps, shortest))
    }

    /// The path's steps within `span`, last first, given that it is on `lane` at the later time `now`.
    pub(super) fn walk_back(&self, mut lane: LaneId, mut now: Nanos, span: Span) -> Result<Vec<PathStep>> {
        let mut ahead: FxHashMap<LaneId, Ahead> = FxHashMap::default();
        let mut steps = Vec::new();
        while now > span.start {
            let (blocks, waits) = (ahead.entry(lane))
                .or_insert_with(|| (self.blocks_touching(lane, Span::new(span.start, now)), Vec::new()));
            let (from, next) = match waits.pop() {
                Some((wait, _)) if wait.start >= now => continue,
                Some((wait, late)) => (wait.end.min(now), late),
                None => match blocks.next_back() {
                    Some(block) => {
                        self.read(lane, block)?.each_call(|call| {
                            let wait = Span::new(call.timing.enter, call.timing.enter + call.timing.wait);
                            let late = call.awaited.and_then(|awaited| awaited.entry);
                            waits.extend(late.map(|entry| (wait, self.lane_of(entry))));
                        });
                        continue;
                    }
                    None => (span.start, lane),
                },
            };
            let step = Span::new(from.max(span.start), now.min(span.end));
            if step.start < step.end {
                steps.push(PathStep { rank: self.lane(lane).rank, lane, span: step });
            }
            (lane, now) = (next, from);
        }
        Ok(steps)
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
