//! Sorts a rank's spans by their starts in bounded memory. A trace gives them by their ends.
//!
//! Spans are sorted a batch at a time. The first batches stay in memory and the others go to a temporary
//! file; reading a lane merges its batches, through a buffer of a few kilobytes for each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::model::{NamedSpan, Nanos, SpanId, SpanLane};

const RECORD_BYTES: usize = 32;
const READ_BYTES: u64 = 64 * RECORD_BYTES as u64;

pub struct Spool {
    batch_spans: usize,
    /// How many more spans may stay in memory once they are sorted.
    room: usize,
    unsorted: Vec<NamedSpan>,
    batches: BTreeMap<SpanLane, Vec<Batch>>,
    file: Option<Arc<File>>,
    file_bytes: u64,
}

/// One lane's spans in order, an outer one before those that start with it.
#[derive(Default)]
pub struct Sorted {
    batches: Vec<Batch>,
    /// Each batch that has spans left, by its first.
    fronts: BinaryHeap<Reverse<(Order, usize)>>,
}

struct Batch {
    lane: SpanLane,
    /// Empty only at the batch's end.
    held: VecDeque<NamedSpan>,
    /// Where the spans after those lie.
    spilled: Option<(Arc<File>, Range<u64>)>,
}

type Order = (Nanos, bool, u16);

fn order(span: &NamedSpan) -> Order {
    (span.start, span.end > span.start, span.depth)
}

impl Default for Spool {
    /// Holds some 30 MB.
    fn default() -> Self {
        Self::new(1 << 18, 1 << 18)
    }
}

impl Spool {
    pub fn new(batch_spans: usize, room: usize) -> Self {
        Self { batch_spans, room, unsorted: Vec::new(), batches: BTreeMap::new(), file: None, file_bytes: 0 }
    }

    pub fn add(&mut self, span: NamedSpan) -> io::Result<()> {
        self.unsorted.push(span);
        if self.unsorted.len() < self.batch_spans { Ok(()) } else { self.sort_batch() }
    }

    /// Takes the spans that were added since the last time.
    pub fn take(&mut self) -> io::Result<BTreeMap<SpanLane, Sorted>> {
        self.sort_batch()?;
        let sorted = |batches: Vec<Batch>| {
            let fronts = batches.iter().zip(0..).filter_map(|(batch, index)| batch.front(index));
            Sorted { fronts: fronts.collect(), batches }
        };
        Ok(std::mem::take(&mut self.batches).into_iter().map(|(lane, all)| (lane, sorted(all))).collect())
    }

    fn sort_batch(&mut self) -> io::Result<()> {
        let mut spans = std::mem::take(&mut self.unsorted);
        spans.sort_by_key(|span| (span.lane, order(span)));
        for spans in spans.chunk_by(|one, other| one.lane == other.lane) {
            // The first span stays in any case, to show when the batch's turn comes.
            let kept = if spans.len() <= self.room { spans.len() } else { 1 };
            self.room = self.room.saturating_sub(kept);
            let (lane, (held, rest)) = (spans[0].lane, spans.split_at(kept));
            let spilled = if rest.is_empty() { None } else { Some(self.spill(rest)?) };
            self.batches.entry(lane).or_default().push(Batch { lane, held: held.to_vec().into(), spilled });
        }
        Ok(())
    }

    fn spill(&mut self, spans: &[NamedSpan]) -> io::Result<(Arc<File>, Range<u64>)> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Arc::new(tempfile::tempfile()?)),
        };
        let (start, records) = (self.file_bytes, Vec::from_iter(spans.iter().map(encode)));
        file.write_all_at(records.as_flattened().as_flattened(), start)?;
        self.file_bytes += (spans.len() * RECORD_BYTES) as u64;
        Ok((file.clone(), start..self.file_bytes))
    }
}

impl Sorted {
    #[inline]
    pub fn next_start(&self) -> Option<Nanos> {
        self.fronts.peek().map(|&Reverse(((start, ..), _))| start)
    }

    pub fn pop(&mut self) -> io::Result<Option<NamedSpan>> {
        let Some(Reverse((_, index))) = self.fronts.pop() else { return Ok(None) };
        let batch = &mut self.batches[index];
        let span = batch.held.pop_front();
        if batch.held.is_empty() {
            batch.refill()?;
        }
        self.fronts.extend(batch.front(index));
        Ok(span)
    }
}

impl Batch {
    fn front(&self, index: usize) -> Option<Reverse<(Order, usize)>> {
        Some(Reverse((order(self.held.front()?), index)))
    }

    fn refill(&mut self) -> io::Result<()> {
        let Some((file, rest)) = &mut self.spilled else { return Ok(()) };
        let mut bytes = vec![0; (rest.end - rest.start).min(READ_BYTES) as usize];
        file.read_exact_at(&mut bytes, rest.start)?;
        rest.start += bytes.len() as u64;
        let (records, _) = bytes.as_chunks().0.as_chunks();
        self.held = records.iter().map(|record| decode(record, self.lane)).collect();
        Ok(())
    }
}

type Record = [[u8; 8]; RECORD_BYTES / 8];

fn encode(span: &NamedSpan) -> Record {
    let name_and_depth = u64::from(span.name.0) | u64::from(span.depth) << 32;
    [span.start.0 as u64, span.end.0 as u64, span.bytes, name_and_depth].map(u64::to_ne_bytes)
}

fn decode(record: &Record, lane: SpanLane) -> NamedSpan {
    let [start, end, bytes, name_and_depth] = record.map(u64::from_ne_bytes);
    let (name, depth) = (SpanId(name_and_depth as u32), (name_and_depth >> 32) as u16);
    NamedSpan { start: Nanos(start as i64), end: Nanos(end as i64), name, lane, depth, bytes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_spans_come_back_as_a_sort_in_memory_gives_them() {
        let span = |nth: u32| NamedSpan {
            start: Nanos(i64::from(nth * 7919 % 400) - 9),
            end: Nanos(i64::from(nth * 7919 % 400 + nth % 3) - 9),
            name: SpanId(nth),
            lane: SpanLane::Queue((nth % 7 / 5) as u16),
            depth: (nth % 4) as u16,
            bytes: u64::MAX - u64::from(nth),
        };
        let (mut spool, mut expected) = (Spool::new(500, 200), Vec::from_iter((0..3001).map(span)));
        expected.iter().for_each(|&span| spool.add(span).unwrap());
        let lanes = spool.take().unwrap();
        let held: usize = lanes.values().flat_map(|lane| &lane.batches).map(|batch| batch.held.len()).sum();
        assert!(held < 220, "{held}");
        let found = lanes.into_values().flat_map(|mut lane| std::iter::from_fn(move || lane.pop().unwrap()));
        expected.sort_by_key(|span| (span.lane, order(span)));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}
