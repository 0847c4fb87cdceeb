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
    for edges in lanes.values_mut() {
        edges.coming.sort_by_key(|span| (span.start, span.end > span.start, span.depth));
        edges.coming.reverse();
    }
    Ok(lanes)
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
