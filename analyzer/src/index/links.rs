//! What joins lanes: messages and collectives, no more of them than a screen can show.
//!
//! A message is stored with its receive only, and a block's digest says how far back its sends reach.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::codec::BLOCK_CALLS;
use super::timeline::{Stop, unless_stopped};
use super::{Entry, IndexedCall, LaneId, LaneKind, Operation, Span, Timeline};
use crate::Result;
use crate::model::{CommId, Nanos, Rank};

const MOST_MESSAGES: usize = 2000;
/// Reading this many calls in full takes about 15 ms of one core.
const MOST_CALLS_READ: usize = 400_000;
/// With more calls than that, one block is read for each of this many cells.
const MOST_BLOCKS_SAMPLED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub from: LaneId,
    pub to: LaneId,
    /// From the entry into the send to the exit from the call that completed the receive.
    pub span: Span,
    /// How long the receiver waited for this send.
    pub wait: Nanos,
}

/// One collective.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meeting {
    /// When its members left it, in the order of the lanes that were asked for.
    pub exits: Vec<(LaneId, Nanos)>,
    /// The latest entry that a member waited for.
    pub last: Option<(Nanos, LaneId)>,
}

#[derive(Clone, Debug, Default)]
pub struct Links {
    /// All of them, or those with the longest wait in each cell.
    pub messages: Vec<Message>,
    pub message_count: u64,
    /// The count includes some messages just beyond the span's ends.
    pub count_is_rounded: bool,
    /// None when they lie too close to tell apart.
    pub collectives: Vec<Meeting>,
}

/// A block of the lane at a position in the list that was asked for.
#[derive(Clone, Copy)]
struct Source {
    row: usize,
    lane: LaneId,
    block: usize,
}

/// Rows of lanes by columns of time.
#[derive(Clone, Copy)]
struct Grid {
    span: Span,
    lanes: usize,
    rows: usize,
    columns: usize,
}

impl Grid {
    fn with_at_most(self, cells: usize) -> Self {
        let columns = self.columns.min((cells / self.rows.max(1)).max(cells.isqrt()));
        Self { rows: self.rows.min(cells / columns), columns, ..self }
    }

    /// The item with the longest wait in each cell; the first of equals.
    fn longest<T>(self, items: impl Iterator<Item = (usize, Nanos, Nanos, T)>) -> Vec<T> {
        let mut cells: Vec<Option<(Nanos, T)>> = (0..self.rows * self.columns).map(|_| None).collect();
        for (row, time, wait, item) in items {
            let across = (time - self.span.start).0 as f64 / self.span.length().0.max(1) as f64;
            let column = ((across * self.columns as f64) as usize).min(self.columns - 1);
            let cell = &mut cells[row * self.rows / self.lanes * self.columns + column];
            if cell.as_ref().is_none_or(|(longest, _)| wait > *longest) {
                *cell = Some((wait, item));
            }
        }
        cells.into_iter().flatten().map(|(_, item)| item).collect()
    }
}

#[derive(Default)]
struct Found {
    messages: Vec<(usize, Message)>,
    members: Vec<Member>,
}

struct Member {
    collective: (CommId, u32),
    exit: (LaneId, Nanos),
    awaited: Option<Entry>,
}

impl Timeline {
    /// The messages to `lanes` that are under way during `span`, and the lanes' collectives.
    /// A lane has room for about `columns` of each.
    pub fn links(&self, lanes: &[LaneId], span: Span, columns: usize, stop: Stop) -> Result<Links> {
        let grid = Grid { span, lanes: lanes.len(), rows: lanes.len(), columns: columns.max(1) };
        let digest = |source: &Source| &self.blocks(source.lane)[source.block].digest;
        let mut sources: Vec<_> = (lanes.iter().enumerate())
            .flat_map(|(row, &lane)| {
                self.blocks_reaching(lane, span).map(move |block| Source { row, lane, block })
            })
            .collect();
        let calls: usize = sources.iter().map(|source| digest(source).calls as usize).sum();
        let is_sampled = calls > MOST_CALLS_READ.max(3 * BLOCK_CALLS as usize * lanes.len());
        let mut message_count = sources.iter().map(|source| u64::from(digest(source).messages)).sum();
        if is_sampled {
            let with_messages = sources.into_iter().filter(|source| digest(source).messages > 0);
            sources =
                grid.with_at_most(MOST_BLOCKS_SAMPLED).longest(with_messages.map(|source| {
                    (source.row, digest(&source).span.end, digest(&source).longest_wait, source)
                }));
        }

        let found: Vec<_> =
            sources.par_iter().map(|&source| self.gather(source, span, stop)).collect::<Result<_>>()?;
        let messages = found.iter().flat_map(|found| &found.messages);
        if !is_sampled {
            message_count = messages.clone().count() as u64;
        }
        let messages =
            if !is_sampled && message_count as usize <= MOST_MESSAGES.min(3 * columns * lanes.len()) {
                messages.map(|&(_, message)| message).collect()
            } else {
                let cells = if is_sampled { MOST_BLOCKS_SAMPLED } else { MOST_MESSAGES };
                let ranked = messages.map(|&(row, message)| (row, message.span.end, message.wait, message));
                grid.with_at_most(cells).longest(ranked)
            };
        let collectives = if is_sampled { Vec::new() } else { self.meetings(&found, 2 * columns) };
        Ok(Links { messages, message_count, count_is_rounded: is_sampled, collectives })
    }

    /// The call that completed the receive of a message that `sender` sent.
    pub fn receive_of(&self, sender: Entry, to: Rank, tag: i32) -> Result<Option<IndexedCall>> {
        let is_it = |operation: &Operation| matches!(*operation, Operation::Receive { send, tag: found, .. } if send == sender && found == tag);
        for lane in self.lanes_of(to) {
            for block in self.blocks_reaching(lane, Span::new(sender.time, sender.time)) {
                if let Some(call) =
                    self.read(lane, block)?.find_call(|call| call.operations.iter().any(is_it))
                {
                    return Ok(Some(call));
                }
            }
        }
        Ok(None)
    }

    /// How other calls refer to this one.
    pub fn entry_of(&self, call: &IndexedCall) -> Entry {
        let lane = self.lane(call.id.lane);
        let thread = if let LaneKind::Thread(thread) = lane.kind { thread } else { Default::default() };
        Entry { rank: lane.rank, thread, time: call.timing.enter }
    }

    /// The blocks that touch `span`, and the later ones that receive what was sent before its end.
    fn blocks_reaching(&self, lane: LaneId, span: Span) -> impl Iterator<Item = usize> {
        let blocks = self.blocks(lane);
        (self.blocks_touching(lane, span).start..blocks.len())
            .filter(move |&block| blocks[block].digest.span.start - blocks[block].digest.lookback <= span.end)
    }

    fn gather(&self, source: Source, span: Span, stop: Stop) -> Result<Found> {
        unless_stopped(stop)?;
        let mut found = Found::default();
        self.read(source.lane, source.block)?.each_call(|call| {
            let awaited = call.awaited.and_then(|awaited| awaited.entry);
            for operation in &call.operations {
                match *operation {
                    Operation::Receive { send, .. }
                        if span.touches(Span::new(send.time, call.timing.leave)) =>
                    {
                        let message = Message {
                            from: self.lane_of(send),
                            to: source.lane,
                            span: Span::new(send.time, call.timing.leave),
                            wait: if awaited == Some(send) { call.timing.wait } else { Nanos::ZERO },
                        };
                        found.messages.push((source.row, message));
                    }
                    Operation::Collective { comm, serial, .. } if span.touches(call.timing.span()) => {
                        let exit = (source.lane, call.timing.leave);
                        found.members.push(Member { collective: (comm, serial), exit, awaited });
                    }
                    _ => {}
                }
            }
        });
        Ok(found)
    }

    fn meetings(&self, found: &[Found], most_per_lane: usize) -> Vec<Meeting> {
        let members = found.iter().flat_map(|found| &found.members);
        let mut per_lane: FxHashMap<LaneId, usize> = FxHashMap::default();
        let mut meetings: FxHashMap<_, Meeting> = FxHashMap::default();
        for member in members {
            let count = per_lane.entry(member.exit.0).or_default();
            *count += 1;
            if *count > most_per_lane {
                return Vec::new();
            }
            let meeting = meetings.entry(member.collective).or_default();
            meeting.exits.push(member.exit);
            meeting.last = meeting.last.max(member.awaited.map(|entry| (entry.time, self.lane_of(entry))));
        }
        let mut meetings: Vec<_> = meetings.into_values().collect();
        meetings.sort_by_key(|meeting| (meeting.exits[0].1, meeting.exits[0].0));
        meetings
    }
}
