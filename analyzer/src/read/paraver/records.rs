//! Gathers a `.prv` file's records by thread. A line is a state (`1:`), events (`2:`), a message (`3:`)
//! or a communicator (`c:`, `i:`), and the events' types are Extrae's.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::header::Header;
use crate::model::{CommId, Communicator, Nanos, Rank, ThreadId};
use crate::read::imported::Readings;

const RUNNING: u64 = 1;
pub const FLUSH: u64 = 40_000_003;
const TRACER_START: u64 = 40_000_002;
const MPI_CALLS: std::ops::RangeInclusive<u64> = 50_000_001..=50_000_005;
const FILE_BYTES: u64 = 50_000_110;
const SENT: u64 = 50_100_001;
const RECEIVED: u64 = 50_100_002;
const IS_ROOT: u64 = 50_100_003;
const COMMUNICATOR: u64 = 50_100_004;
const PARALLEL_FUNCTION: u64 = 60_000_018;
const USER_FUNCTION: u64 = 60_000_019;
pub const CALLER: u64 = 70_000_001;
pub const CALLER_LINE: u64 = 80_000_001;
/// Larger sizes are damage, and their sums would overflow.
const LARGEST: u64 = 1 << 48;

/// A stretch of time that an event opened and the next of its type, with the value 0, closed.
#[derive(Clone, Copy)]
pub struct Interval {
    pub start: Nanos,
    pub end: Nanos,
    pub kind: u64,
    pub value: u64,
}

/// What the events at a call's entry say of it.
#[derive(Clone, Copy, Default)]
pub struct Details {
    time: Nanos,
    pub caller: u64,
    pub line: u64,
    pub sent: u64,
    pub received: u64,
    pub communicator: Option<u64>,
    pub is_root: bool,
}

#[derive(Default)]
pub struct Thread {
    pub application: u64,
    /// The MPI calls and the tracer's own work, in order.
    pub calls: Vec<(Interval, Details)>,
    pub open: Option<Interval>,
    details: Details,
    /// When it was not running, and in which state; None where no state covers the time.
    pub stops: Vec<(Nanos, Nanos, Option<u64>)>,
    /// The end of its last state.
    pub states_end: Option<Nanos>,
    /// Functions with their depths, in the order of their ends, and those still open.
    pub functions: Vec<(Interval, usize)>,
    pub open_functions: Vec<Interval>,
    pub counters: BTreeMap<u64, Readings>,
    pub now: Nanos,
}

/// One end of a message.
#[derive(Clone, Copy)]
pub struct End {
    pub rank: Rank,
    pub thread: ThreadId,
    /// When the operation was started, and when it was over.
    pub logical: Nanos,
    pub physical: Nanos,
}

pub struct Message {
    pub send: End,
    pub receive: End,
    pub bytes: u64,
    pub tag: i32,
}

#[derive(Default)]
pub struct Records {
    pub threads: FxHashMap<(Rank, ThreadId), Thread>,
    pub messages: Vec<Message>,
    pub communicators: Vec<Communicator>,
    /// By application and number.
    pub communicator_ids: FxHashMap<(u64, u64), CommId>,
    fields: Vec<u64>,
}

/// A negative number keeps its bits.
fn number(text: &[u8]) -> Option<u64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let add = |sum: u64, &digit: &u8| {
        digit.is_ascii_digit().then(|| sum.wrapping_mul(10).wrapping_add((digit - b'0').into()))
    };
    let size = digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?;
    Some(if digits.len() < text.len() { size.wrapping_neg() } else { size })
}

impl Records {
    /// None for a line that makes no sense.
    pub fn add(&mut self, line: &[u8], header: &Header) -> Option<()> {
        let (kind, rest) = match line {
            [kind @ (b'1'..=b'3' | b'c' | b'i'), b':', rest @ ..] => (*kind, rest),
            [] | [b'#', ..] | [b'4', b':', ..] => return Some(()),
            _ => return None,
        };
        let mut fields = std::mem::take(&mut self.fields);
        fields.clear();
        for field in rest.split(|&byte| byte == b':') {
            fields.push(number(field)?);
        }
        let outcome = self.add_fields(kind, &fields, header);
        self.fields = fields;
        outcome
    }

    fn add_fields(&mut self, kind: u8, fields: &[u64], header: &Header) -> Option<()> {
        let whose = |application, task, thread: u64| {
            Some((header.rank(application, task)?, ThreadId(thread.checked_sub(1)?.try_into().ok()?)))
        };
        match (kind, fields) {
            (b'1', &[_cpu, application, task, thread, start, end, state]) => {
                let (start, end) = (header.time(start)?, header.time(end)?);
                self.threads
                    .entry(whose(application, task, thread)?)
                    .or_default()
                    .add_state(start, end, state);
            }
            (b'2', &[_cpu, application, task, thread, time, ref events @ ..]) => {
                let (time, (events, [])) = (header.time(time)?, events.as_chunks()) else { return None };
                let thread = self.threads.entry(whose(application, task, thread)?).or_default();
                (thread.application, thread.now) = (application, thread.now.max(time));
                events.iter().for_each(|&[kind, value]| thread.add_event(kind, value));
            }
            (b'3', _) => {
                let (&[send, receive], &[bytes, tag]) =
                    (fields.as_chunks::<6>().0.first_chunk()?, fields.get(12..)?.first_chunk()?);
                let end = |[_cpu, application, task, thread, logical, physical]: [u64; 6]| {
                    let (rank, thread) = whose(application, task, thread)?;
                    Some(End {
                        rank,
                        thread,
                        logical: header.time(logical)?,
                        physical: header.time(physical)?,
                    })
                };
                self.messages.push(Message {
                    send: end(send)?,
                    receive: end(receive)?,
                    bytes: bytes.min(LARGEST),
                    tag: tag as i32,
                });
            }
            (b'c', &[application, id, _count, ref tasks @ ..]) => {
                let members =
                    tasks.iter().map(|&task| header.rank(application, task)).collect::<Option<_>>()?;
                self.add_communicator((application, id), Communicator { members, ..Communicator::default() });
            }
            (b'i', &[application, id, first, _leader, second, _other_leader]) => {
                let group =
                    |id| Some(&self.communicators[self.communicator_ids.get(&(application, id))?.index()]);
                let (first, second) = (group(first)?, group(second)?);
                let members =
                    first.members.iter().chain(second.members.iter()).copied().collect::<std::sync::Arc<_>>();
                let second_group =
                    Some(first.members.len() as u32).filter(|_| members.len() <= header.nodes.len());
                self.add_communicator(
                    (application, id),
                    Communicator { members, second_group: Some(second_group?), sources: Vec::new() },
                );
            }
            _ => return None,
        }
        Some(())
    }

    fn add_communicator(&mut self, key: (u64, u64), communicator: Communicator) {
        self.communicator_ids.insert(key, CommId(self.communicators.len() as u32));
        self.communicators.push(communicator);
    }
}

impl Thread {
    fn add_state(&mut self, start: Nanos, end: Nanos, state: u64) {
        let covered = self.states_end.unwrap_or_default();
        let (start, end) = (start.max(covered), end.max(start).max(covered));
        self.stops.extend((covered < start).then_some((covered, start, None)));
        self.stops.extend((state != RUNNING && start < end).then_some((start, end, Some(state))));
        self.states_end = Some(end);
    }

    fn add_event(&mut self, kind: u64, value: u64) {
        let interval = Interval { start: self.now, end: self.now, kind, value };
        match kind {
            // Hardware counters give what they have counted since their last reading.
            42_000_000..43_000_000 | 44_000_000..45_000_000 | 46_000_000..47_000_000 => {
                self.counters.entry(kind).or_default().push_increase(self.now, value as f64);
            }
            _ if MPI_CALLS.contains(&kind) || kind == FLUSH || kind == TRACER_START => match self.open {
                // The tracer may flush inside a call.
                Some(open) if open.kind != kind && !MPI_CALLS.contains(&kind) => {}
                _ => {
                    self.close_call();
                    self.open = Some(interval).filter(|_| value != 0);
                }
            },
            PARALLEL_FUNCTION | USER_FUNCTION if value != 0 => self.open_functions.push(interval),
            PARALLEL_FUNCTION | USER_FUNCTION => _ = self.close_function(self.now),
            CALLER | CALLER_LINE | SENT | RECEIVED | IS_ROOT | COMMUNICATOR | FILE_BYTES => {
                self.add_detail(kind, value)
            }
            _ => {}
        }
    }

    /// A call's details may come before its own event, on another line with the same time.
    fn add_detail(&mut self, kind: u64, value: u64) {
        let time = self.open.map_or(self.now, |open| open.start);
        if self.details.time != time {
            self.details = Details { time, ..Details::default() };
        }
        match kind {
            _ if value == 0 && time < self.now => {}
            CALLER => self.details.caller = value,
            CALLER_LINE => self.details.line = value,
            RECEIVED => self.details.received = value.min(LARGEST),
            IS_ROOT => self.details.is_root = value != 0,
            COMMUNICATOR => self.details.communicator = Some(value),
            _ => self.details.sent = value.min(LARGEST),
        }
    }

    pub fn close_call(&mut self) {
        let Some(open) = self.open.take() else { return };
        let details = std::mem::take(&mut self.details);
        let details = if details.time == open.start { details } else { Details::default() };
        self.calls.push((Interval { end: self.now, ..open }, details));
    }

    pub fn close_function(&mut self, end: Nanos) -> Option<()> {
        let open = self.open_functions.pop()?;
        self.functions.push((Interval { end, ..open }, self.open_functions.len()));
        Some(())
    }

    /// When its record ends.
    pub fn end(&self) -> Nanos {
        self.now.max(self.states_end.unwrap_or_default())
    }
}

impl Interval {
    pub fn is_mpi(&self) -> bool {
        MPI_CALLS.contains(&self.kind)
    }
}
