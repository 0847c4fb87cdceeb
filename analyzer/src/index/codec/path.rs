//! The bytes of the critical path, which can have a step for every message.

use super::bits::{BitReader, BitWriter, Coder, Series};
use crate::analysis::PathSegment;
use crate::index::soundness::Bounds;
use crate::model::{Nanos, Rank, ThreadId};

#[derive(Default)]
struct PathModel {
    /// The last two steps, the older first: a path often goes back and forth between two lanes.
    recent: [(Rank, ThreadId); 2],
    clock: Nanos,
    hop: Series,
    length: Series,
}

impl PathModel {
    fn code(&mut self, coder: &mut impl Coder, step: PathSegment) -> PathSegment {
        let [older, last] = self.recent;
        let (mut lane, mut from) = (older, self.clock);
        if !coder.flag((step.rank, step.thread) == lane && step.from == from) {
            let hop = self.hop.code(coder, i64::from(step.rank.0) - i64::from(last.0.0));
            let thread = coder.number(step.thread.0.into(), 0) as u16;
            lane = (Rank(last.0.0.wrapping_add(hop as u32)), ThreadId(thread));
            from.0 = from.0.wrapping_add(coder.number((step.from - from).0 as u64, 0) as i64);
        }
        self.recent = [last, lane];
        self.clock = Nanos(from.0.wrapping_add(self.length.code(coder, (step.to - step.from).0)));
        PathSegment { rank: lane.0, thread: lane.1, from, to: self.clock }
    }
}

pub fn encode(path: &[PathSegment]) -> Vec<u8> {
    let (mut model, mut bits, mut bytes) = (PathModel::default(), BitWriter::default(), Vec::new());
    bits.number(path.len() as u64, 0);
    for &step in path {
        model.code(&mut bits, step);
    }
    bits.drain_into(&mut bytes);
    bytes
}

pub fn decode(bytes: &[u8], bounds: Bounds) -> Vec<PathSegment> {
    let (mut model, mut bits) = (PathModel::default(), BitReader::new(bytes));
    let unread = PathSegment { rank: Rank(0), thread: ThreadId(0), from: Nanos::ZERO, to: Nanos::ZERO };
    let steps = (0..bits.number(0, 0).min(bits.left() as u64)).map(|_| model.code(&mut bits, unread));
    steps.take_while(|step| bounds.hold_step(step)).collect()
}
