//! The profile of named spans, and each device queue's totals.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Part;
use crate::Result;
use crate::model::{Nanos, Rank, SpanId, SpanKind, SpanLane};
use crate::summary::{QueueSummary, SpanSummary};

const MOST_ROWS: usize = 1000;

#[derive(Clone, Copy, Default)]
struct Total {
    count: u64,
    time: Nanos,
    own: Nanos,
    bytes: u64,
    longest: (Nanos, Nanos),
}

impl Total {
    fn longest_length(&self) -> Nanos {
        self.longest.1 - self.longest.0
    }

    fn add(&mut self, other: Self) {
        if self.count == 0 || other.longest_length() > self.longest_length() {
            self.longest = other.longest;
        }
        (self.count, self.bytes) = (self.count + other.count, self.bytes.saturating_add(other.bytes));
        (self.time, self.own) = (self.time + other.time, self.own + other.own);
    }
}

pub fn summarize(part: &Part) -> Result<(Vec<SpanSummary>, Vec<QueueSummary>)> {
    let (mut names, mut queues) = (BTreeMap::<SpanId, Vec<(Rank, Total)>>::new(), Vec::new());
    for (&rank, (totals, own_queues)) in part.ranks.iter().zip(part.each_rank(|_, rank| of_rank(part, rank))?)
    {
        totals.into_iter().for_each(|(name, total)| names.entry(name).or_default().push((rank, total)));
        queues.extend(own_queues);
    }
    let row = |(name, ranks): (SpanId, Vec<(Rank, Total)>)| {
        let (name, mut total) = (&part.trace.run().span_names[name.index()], Total::default());
        ranks.iter().for_each(|&(_, more)| total.add(more));
        let (rank, _) = ranks.iter().find(|(_, own)| own.longest == total.longest)?;
        Some(SpanSummary {
            name: name.name.clone(),
            kind: name.kind,
            count: total.count,
            time_s: total.time.seconds(),
            self_s: total.own.seconds(),
            bytes: total.bytes,
            spread: part.spread(&ranks.iter().map(|&(rank, own)| (rank, own.time)).collect::<Vec<_>>()),
            longest: part.instance(*rank, total.longest),
        })
    };
    let mut rows: Vec<_> = names.into_iter().filter_map(row).collect();
    rows.sort_by_key(|row| Reverse(Nanos::from_seconds(row.time_s)));
    rows.truncate(MOST_ROWS);
    Ok((rows, queues))
}

fn of_rank(part: &Part, rank: Rank) -> Result<(FxHashMap<SpanId, Total>, Vec<QueueSummary>)> {
    let (mut totals, mut queues) = (FxHashMap::<_, Total>::default(), BTreeMap::new());
    // For each lane and depth, the time of the regions that have ended there and whose parent has not.
    let mut ended = FxHashMap::<SpanLane, Vec<Nanos>>::default();
    part.trace.spans(rank, &mut |span| {
        let (kind, depth) = (part.trace.run().span_names[span.name.index()].kind, usize::from(span.depth));
        let clipped = part.clip(span.start, span.end);
        let time = clipped.map_or(Nanos::ZERO, |(start, end)| end - start);
        let ended = ended.entry(span.lane).or_default();
        ended.resize(ended.len().max(depth + 2), Nanos::ZERO);
        let nested = std::mem::take(&mut ended[depth + 1]);
        ended[depth] += if kind == SpanKind::Region { time } else { nested };
        // The threads' parts in OpenMP's regions are summed up in `threads`.
        let Some(longest) =
            clipped.filter(|_| !matches!(kind, SpanKind::Work | SpanKind::Task | SpanKind::Barrier))
        else {
            return;
        };
        totals.entry(span.name).or_default().add(Total {
            count: 1,
            time,
            own: time - nested,
            bytes: span.bytes,
            longest,
        });
        if let SpanLane::Queue(queue) = span.lane {
            let queue =
                queues.entry(queue).or_insert(QueueSummary { rank, queue, ..QueueSummary::default() });
            (queue.commands, queue.bytes) = (queue.commands + 1, queue.bytes.saturating_add(span.bytes));
            *if kind == SpanKind::Copy { &mut queue.copy_s } else { &mut queue.kernel_s } += time.seconds();
        }
    })?;
    Ok((totals, queues.into_values().collect()))
}
