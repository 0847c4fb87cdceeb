//! A rank's spans as beginnings and ends in the order of time, as timeline formats want them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::io;

use super::spool::{Sorted, Spool};
use crate::model::{NamedSpan, Nanos, Rank, SpanLane, Trace};
use crate::{Error, Result};

/// One lane's spans, properly nested.
#[derive(Default)]
pub struct Edges {
    coming: Sorted,
    open: Vec<NamedSpan>,
}

pub enum Edge {
    Begin(NamedSpan),
    End(NamedSpan),
}

/// Of the spans that `keep` wants.
pub fn edges(
    trace: &dyn Trace,
    rank: Rank,
    keep: impl Fn(&NamedSpan) -> bool,
    spool: &mut Spool,
) -> Result<BTreeMap<SpanLane, Edges>> {
    let mut added = Ok(());
    trace.spans(rank, &mut |span| {
        if added.is_ok() && keep(&span) {
            added = spool.add(span);
        }
    })?;
    added.and_then(|()| lanes(spool)).map_err(|cause| Error::io(&std::env::temp_dir())(cause))
}

fn lanes(spool: &mut Spool) -> io::Result<BTreeMap<SpanLane, Edges>> {
    let mut threads = spool.take()?;
    let queues = threads.split_off(&SpanLane::Queue(0));
    let taken: BTreeSet<SpanLane> = queues.keys().copied().collect();
    let mut unused = (0..=u16::MAX).map(SpanLane::Queue).filter(|lane| !taken.contains(lane));
    for commands in queues.into_values() {
        spread_overlapping(commands, &mut unused, spool)?;
    }
    let lanes = threads.into_iter().chain(spool.take()?);
    Ok(lanes.map(|(lane, coming)| (lane, Edges { coming, open: Vec::new() })).collect())
}

/// An out-of-order queue runs several commands at once, which no single lane can show. Those that begin
/// while another runs are moved to as few further lanes as will hold them.
fn spread_overlapping(
    mut commands: Sorted,
    unused: &mut impl Iterator<Item = SpanLane>,
    spool: &mut Spool,
) -> io::Result<()> {
    let mut busy_until = Nanos(i64::MIN);
    // By when each is free again.
    let mut further = BinaryHeap::<Reverse<(Nanos, SpanLane)>>::new();
    while let Some(mut span) = commands.pop()? {
        if span.depth > 0 || span.start >= busy_until {
            busy_until = busy_until.max(span.end);
        } else {
            let is_free = further.peek().is_some_and(|&Reverse((end, _))| end <= span.start);
            let lane = if is_free { further.pop().map(|Reverse((_, lane))| lane) } else { unused.next() };
            further.extend(lane.map(|lane| Reverse((span.end, lane))));
            span.lane = lane.unwrap_or(span.lane);
        }
        spool.add(span)?;
    }
    Ok(())
}

impl Edges {
    /// The next edge, if it is not later than `until`. A span that outlasts the one around it is cut.
    #[inline]
    pub fn next(&mut self, until: Nanos) -> io::Result<Option<Edge>> {
        let next_start = self.coming.next_start().filter(|&start| start <= until);
        if let Some(ended) = self.open.pop_if(|span| span.end <= next_start.unwrap_or(until)) {
            return Ok(Some(Edge::End(ended)));
        }
        if next_start.is_none() {
            return Ok(None);
        }
        Ok(self.coming.pop()?.map(|mut span| {
            span.end = self.open.last().map_or(span.end, |outer| span.end.min(outer.end));
            self.open.push(span);
            Edge::Begin(span)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{SpanId, ThreadId};

    /// Each lane's edges, such as `[0 5]`, for spans given by start, end and depth.
    fn drawn(lane: SpanLane, spans: &[(i64, i64, u16)]) -> Vec<String> {
        let mut spool = Spool::new(2, 0);
        for &(start, end, depth) in spans {
            let (start, end) = (Nanos(start), Nanos(end));
            spool.add(NamedSpan { start, end, name: SpanId(0), lane, depth, bytes: 0 }).unwrap();
        }
        let word = |edge| match edge {
            Edge::Begin(span) => format!("[{}", span.start.0),
            Edge::End(span) => format!("{}]", span.end.0),
        };
        let line = |mut edges: Edges| {
            Vec::from_iter(std::iter::from_fn(|| edges.next(Nanos(i64::MAX)).unwrap()).map(word)).join(" ")
        };
        lanes(&mut spool).unwrap().into_values().map(line).collect()
    }

    #[test]
    fn spans_that_come_by_their_ends_are_nested() {
        let spans = [(0, 2, 1), (3, 4, 2), (2, 6, 1), (0, 6, 0), (6, 8, 0)];
        assert_eq!(drawn(SpanLane::Thread(ThreadId(0)), &spans), ["[0 [0 2] [2 [3 4] 6] 6] [6 8]"]);
    }

    #[test]
    fn overlapping_commands_keep_their_lengths_on_further_lanes() {
        let commands = [(2, 3, 0), (0, 5, 0), (5, 6, 0), (1, 7, 0), (4, 9, 0)];
        assert_eq!(drawn(SpanLane::Queue(0), &commands), ["[0 5] [5 6]", "[1 7]", "[2 3] [4 9]"]);
    }
}
