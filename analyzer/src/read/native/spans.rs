//! Reads the streams of a rank's spans.

use ptrace_format::items::{Item, Ticks};

use super::RankSource;
use super::inside::ThreadNumbers;
use super::thread::Items;
use crate::Result;
use crate::limits::LARGEST_AMOUNT;
use crate::model::{Fate, NamedSpan, SpanKind, SpanName};

pub fn read(source: &RankSource, names: &[SpanName], visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
    let (record, mut threads) = (&source.record, ThreadNumbers::new(&source.record));
    for (&number, &owner) in &record.inside.span_streams {
        let Some(stream) = record.files.thread(number) else { continue };
        let lane = threads.lane(owner);
        let mut emit = |name: u32, start: Ticks, end: Ticks, depth: usize, bytes: u64| {
            let (start, end) = (source.clock.at(start), source.clock.at(end.min(record.last_seen)));
            // An OpenMP worker's last barrier is written without a length.
            let is_shown = |name: &&crate::model::SpanId| {
                start < end || start == end && names[name.index()].kind != SpanKind::Barrier
            };
            if let Some(&name) = source.span_ids.get(name as usize).filter(is_shown) {
                visit(NamedSpan { start, end, name, lane, depth: depth as u16, bytes });
            }
        };
        let (mut items, mut open, mut bytes) = (Items::new(&record.files, stream, 1 << 16), Vec::new(), 0);
        while let Some(item) = items.next()? {
            match item {
                Item::Enter { site, time } if open.len() < u16::MAX.into() => open.push((site, time)),
                Item::Leave { time } => {
                    open.pop().into_iter().for_each(|(name, start)| emit(name, start, time, open.len(), 0))
                }
                Item::Handle(size) => bytes = size.min(LARGEST_AMOUNT),
                Item::Command { name, end, length } => emit(name, end.saturating_sub(length), end, 0, bytes),
                _ => break,
            }
        }
        // LLVM's runtime leaves its workers in the barrier that ended the last parallel region.
        let kind = |name: u32| Some(names[source.span_ids.get(name as usize)?.index()].kind);
        let parked = open
            .last()
            .filter(|&&(name, _)| kind(name) == Some(SpanKind::Barrier) && record.fate == Fate::Finalized);
        let end = parked.map_or(record.last_seen, |&(_, start)| start);
        while let Some((name, start)) = open.pop() {
            emit(name, start, end, open.len(), 0);
        }
    }
    Ok(())
}
