//! A rank's spans as beginnings and ends in the order of time, as timeline formats want them.

use std::collections::BTreeMap;

use crate::Result;
use crate::model::{NamedSpan, Nanos, Rank, SpanLane, Trace};

/// One lane's spans, properly nested.
#[derive(Default)]
pub struct Edges {
    /// The last is the next to begin.
    coming: Vec<NamedSpan>,
    open: Vec<NamedSpan>,
}

pub enum Edge {
    Begin(NamedSpan),
    End(NamedSpan),
}

/// Of the spans that `keep` wants. They come by their ends, so they are held in memory to be sorted.
pub fn edges(
    trace: &dyn Trace,
    rank: Rank,
    keep: impl Fn(&NamedSpan) -> bool,
) -> Result<BTreeMap<SpanLane, Edges>> {
    let mut lanes = BTreeMap::<_, Edges>::new();
    trace.spans(rank, &mut |span| {
        if keep(&span) {
            lanes.entry(span.lane).or_default().coming.push(span);
        }
    })?;
    let mut spare = Vec::new();
    for (lane, edges) in &mut lanes {
        edges.coming.sort_by_key(|span| (span.start, span.end > span.start, span.depth));
        if let SpanLane::Queue(_) = lane {
            spare.extend(take_overlapping(&mut edges.coming));
        }
    }
    let unused: Vec<_> = (0..=u16::MAX)
        .map(SpanLane::Queue)
        .filter(|lane| !lanes.contains_key(lane))
        .take(spare.len())
        .collect();
    lanes.extend(
        unused.into_iter().zip(spare).map(|(lane, coming)| (lane, Edges { coming, open: Vec::new() })),
    );
    lanes.values_mut().for_each(|edges| edges.coming.reverse());
    Ok(lanes)
}

/// An out-of-order queue runs several commands at once, which no single lane can show. Those that begin
/// while another runs are moved to as few further lanes as will hold them.
fn take_overlapping(spans: &mut Vec<NamedSpan>) -> Vec<Vec<NamedSpan>> {
    let (mut busy_until, mut further) = (Nanos(i64::MIN), Vec::<Vec<NamedSpan>>::new());
    spans.retain(|span| {
        if span.depth > 0 || span.start >= busy_until {
            busy_until = busy_until.max(span.end);
            return true;
        }
        match further.iter_mut().find(|lane| lane.last().is_some_and(|last| last.end <= span.start)) {
            Some(lane) => lane.push(*span),
            None => further.push(vec![*span]),
        }
        false
    });
    further
}

impl Edges {
    /// The next edge, if it is not later than `until`. A span that outlasts the one around it is cut.
    #[inline]
    pub fn next(&mut self, until: Nanos) -> Option<Edge> {
        let next_start = self.coming.last().map_or(Nanos(i64::MAX), |span| span.start);
        if let Some(ended) = self.open.pop_if(|span| span.end <= next_start.min(until)) {
            return Some(Edge::End(ended));
        }
        let mut span = self.coming.pop_if(|span| span.start <= until)?;
        span.end = self.open.last().map_or(span.end, |outer| span.end.min(outer.end));
        self.open.push(span);
        Some(Edge::Begin(span))
    }

    pub fn rest(mut self) -> impl Iterator<Item = Edge> {
        std::iter::from_fn(move || self.next(Nanos(i64::MAX)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SpanId;

    #[test]
    fn overlapping_commands_keep_their_lengths_on_further_lanes() {
        let span = |(start, end)| NamedSpan {
            start: Nanos(start),
            end: Nanos(end),
            name: SpanId(0),
            lane: SpanLane::Queue(0),
            depth: 0,
            bytes: 0,
        };
        let mut first = [(0, 5), (1, 7), (2, 3), (4, 9), (5, 6)].map(span).to_vec();
        let further = take_overlapping(&mut first);
        assert_eq!(first, [(0, 5), (5, 6)].map(span));
        assert_eq!(further, [vec![span((1, 7))], [(2, 3), (4, 9)].map(span).to_vec()]);
    }
}
