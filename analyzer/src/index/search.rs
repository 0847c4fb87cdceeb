//! Finds calls: the next at some sites, or the longest wait. Digests say which blocks to read.

use super::timeline::{Block, Stop, unless_stopped};
use super::{CallId, IndexedCall, LaneId, Span, Timeline};
use crate::Result;
use crate::model::{Nanos, Run};

/// The sites whose function, label or caller contains some text, and the spans whose name does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteFilter {
    /// By site.
    pub matches: Vec<bool>,
}

impl SiteFilter {
    /// Case does not matter. A whole name means only itself, so that `a.c:1` does not find `a.c:12`.
    pub fn new(run: &Run, text: &str) -> Self {
        let text = text.trim().to_lowercase();
        let sites_where = |accepts: &dyn Fn(&str) -> bool| -> Vec<bool> {
            let names = run.sites.iter().map(|site| {
                [&run.functions[site.function.index()].name, &site.label].into_iter().chain(&site.caller)
            });
            let calls = names.map(|mut names| names.any(|name| accepts(&name.to_lowercase())));
            calls.chain(run.span_names.iter().map(|span| accepts(&span.name.to_lowercase()))).collect()
        };
        let whole = sites_where(&|name| name == text);
        Self {
            matches: if whole.contains(&true) { whole } else { sites_where(&|name| name.contains(&text)) },
        }
    }

    fn may_be_in(&self, block: &Block) -> bool {
        block.digest.sites.iter().any(|total| self.matches[total.site.index()])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A place among all calls, which are ordered by entry and then by lane: at a call, or just before
/// all calls of a moment.
pub type Cursor = (Nanos, Option<CallId>);

impl Timeline {
    /// The nearest matching call on any lane, strictly beyond `from`.
    pub fn find(
        &self,
        filter: &SiteFilter,
        from: Cursor,
        direction: Direction,
        stop: Stop,
    ) -> Result<Option<IndexedCall>> {
        let mut best: Option<Cursor> = None;
        for lane in (0..self.lanes().len() as u32).map(LaneId) {
            let ahead = match direction {
                Direction::Forward => Span::new(from.0, best.map_or(Nanos(i64::MAX), |best| best.0)),
                Direction::Backward => Span::new(best.map_or(Nanos(i64::MIN), |best| best.0), from.0),
            };
            let mut blocks =
                self.blocks_touching(lane, ahead).filter(|&b| filter.may_be_in(&self.blocks(lane)[b]));
            while let Some(block) =
                if direction == Direction::Forward { blocks.next() } else { blocks.next_back() }
            {
                unless_stopped(stop)?;
                let read = self.read(lane, block)?;
                let matching = read.identified().filter(|(_, call)| filter.matches[call.site.index()]);
                let mut places = matching.map(|(id, call)| (call.enter, Some(id)));
                let nearest = match direction {
                    Direction::Forward => {
                        places.find(|place| *place > from).map(|p| best.map_or(p, |best| best.min(p)))
                    }
                    Direction::Backward => places
                        .take_while(|place| *place < from)
                        .last()
                        .map(|p| best.map_or(p, |best| best.max(p))),
                };
                if nearest.is_some() {
                    best = nearest;
                    break;
                }
            }
        }
        best.and_then(|(_, id)| id).map_or(Ok(None), |id| self.call(id))
    }

    /// The call that waits longest within `span`.
    pub fn longest_wait(&self, lanes: &[LaneId], span: Span) -> Result<Option<IndexedCall>> {
        let mut blocks: Vec<_> = (lanes.iter())
            .flat_map(|&lane| self.blocks_touching(lane, span).map(move |block| (lane, block)))
            .map(|(lane, block)| (self.blocks(lane)[block].digest.longest_wait, lane, block))
            .collect();
        blocks.sort_unstable();
        let mut best = (Nanos::ZERO, None);
        for (at_most, lane, block) in blocks.into_iter().rev() {
            if at_most <= best.0 {
                break;
            }
            for (id, call) in self.read(lane, block)?.identified() {
                let wait = Span::new(call.enter, call.enter + call.wait).overlap(span);
                if wait > best.0 {
                    best = (wait, Some(id));
                }
            }
        }
        best.1.map_or(Ok(None), |id| self.call(id))
    }
}
