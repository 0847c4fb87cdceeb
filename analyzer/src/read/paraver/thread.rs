//! Gathers one thread's states and events into calls, stops and functions. The events' types are Extrae's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::spool::{Record, Spool, Track};
use crate::limits::LARGEST_AMOUNT;
use crate::model::{Nanos, Rank};
use crate::read::readings::Readings;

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

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    pub kind: u64,
    pub value: u64,
}

impl Event {
    pub fn is_mpi(&self) -> bool {
        MPI_CALLS.contains(&self.kind)
    }
}

/// A stretch of time that an event opened and the next of its type, with the value 0, closed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Interval {
    pub start: Nanos,
    pub end: Nanos,
    pub event: Event,
}

/// What the events at a call's entry say of it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Details {
    pub caller: u64,
    pub line: u64,
    pub sent: u64,
    pub received: u64,
    pub communicator: Option<u64>,
    pub is_root: bool,
}

/// An MPI call, or the tracer's own work.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RawCall(pub Interval, pub Details);

/// A time in which the thread was not running.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stop {
    pub start: Nanos,
    pub end: Nanos,
    /// None where no state covers the time.
    pub state: Option<u64>,
}

/// A function's call, with its depth.
#[derive(Serialize, Deserialize)]
pub struct Function(pub Interval, pub u16);

/// What a message needs of one call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Send,
    Post,
    Receive,
}

/// A message's part in whichever call of the thread holds `time`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Share {
    pub time: Nanos,
    pub part: Part,
    pub message: u32,
    pub peer: Rank,
    pub tag: i32,
    pub bytes: u64,
}

impl Record for RawCall {
    fn key(&self) -> i64 {
        self.0.start.0
    }
}

impl Record for Stop {
    fn key(&self) -> i64 {
        self.start.0
    }
}

impl Record for Function {
    fn key(&self) -> i64 {
        self.0.end.0
    }
}

impl Record for Share {
    /// Where one call ends as the next begins, a receive belongs to the earlier.
    fn key(&self) -> i64 {
        2 * self.time.0 + i64::from(self.part != Part::Receive)
    }
}

#[derive(Default)]
pub struct Thread {
    pub application: u64,
    pub calls: Track<RawCall>,
    pub stops: Track<Stop>,
    pub functions: Track<Function>,
    pub shares: Track<Share>,
    pub counters: BTreeMap<u64, Readings>,
    /// The time of its last event; None if it has neither events nor states.
    pub now: Option<Nanos>,
    states_end: Option<Nanos>,
    open: Option<Interval>,
    /// With the time that they belong to.
    details: (Nanos, Details),
    open_functions: Vec<Interval>,
}

impl Thread {
    pub fn add_state(&mut self, start: Nanos, end: Nanos, state: u64, spool: &mut Spool) {
        let covered = self.states_end.unwrap_or_default();
        let (start, end) = (start.max(covered), end.max(start).max(covered));
        if covered < start {
            self.stops.push(&Stop { start: covered, end: start, state: None }, spool);
        }
        if state != RUNNING && start < end {
            self.stops.push(&Stop { start, end, state: Some(state) }, spool);
        }
        self.states_end = Some(end);
        self.now.get_or_insert_default();
    }

    pub fn add_event(&mut self, time: Nanos, event: Event, spool: &mut Spool) {
        let now = *self.now.insert(self.now.unwrap_or_default().max(time));
        let (interval, Event { kind, value }) = (Interval { start: now, end: now, event }, event);
        match kind {
            // Hardware counters give what they have counted since their last reading.
            42_000_000..43_000_000 | 44_000_000..45_000_000 | 46_000_000..47_000_000 => {
                self.counters.entry(kind).or_default().push_increase(now, value as f64);
            }
            _ if event.is_mpi() || kind == FLUSH || kind == TRACER_START => match self.open {
                // The tracer may flush inside a call.
                Some(open) if open.event.kind != kind && !event.is_mpi() => {}
                _ => {
                    self.close_call(now, spool);
                    self.open = Some(interval).filter(|_| value != 0);
                }
            },
            PARALLEL_FUNCTION | USER_FUNCTION if value != 0 => self.open_functions.push(interval),
            PARALLEL_FUNCTION | USER_FUNCTION => self.close_function(now, spool),
            CALLER | CALLER_LINE | SENT | RECEIVED | IS_ROOT | COMMUNICATOR | FILE_BYTES => {
                self.add_detail(now, event)
            }
            _ => {}
        }
    }

    /// A call's details may come before its own event, on another line with the same time.
    fn add_detail(&mut self, now: Nanos, Event { kind, value }: Event) {
        let time = self.open.map_or(now, |open| open.start);
        if self.details.0 != time {
            self.details = (time, Details::default());
        }
        let details = &mut self.details.1;
        match kind {
            _ if value == 0 && time < now => {}
            CALLER => details.caller = value,
            CALLER_LINE => details.line = value,
            RECEIVED => details.received = value.min(LARGEST_AMOUNT),
            IS_ROOT => details.is_root = value != 0,
            COMMUNICATOR => details.communicator = Some(value),
            _ => details.sent = value.min(LARGEST_AMOUNT),
        }
    }

    fn close_call(&mut self, end: Nanos, spool: &mut Spool) {
        let Some(open) = self.open.take() else { return };
        let (time, details) = std::mem::take(&mut self.details);
        let details = if time == open.start { details } else { Details::default() };
        self.calls.push(&RawCall(Interval { end, ..open }, details), spool);
    }

    fn close_function(&mut self, end: Nanos, spool: &mut Spool) {
        let Some(open) = self.open_functions.pop() else { return };
        let depth = self.open_functions.len().try_into().unwrap_or(u16::MAX);
        self.functions.push(&Function(Interval { end, ..open }, depth), spool);
    }

    /// When its record ends. States are written at their start, and may reach far beyond damage at `cut`.
    pub fn end(&self, cut: Nanos) -> Option<Nanos> {
        self.now.max(self.states_end.map(|end| end.min(cut)))
    }

    /// Ends what is open. From its last state to `rank_end`, the thread is stopped.
    pub fn finish(&mut self, cut: Nanos, rank_end: Nanos, spool: &mut Spool) {
        let end = self.end(cut).unwrap_or_default();
        self.close_call(end, spool);
        while !self.open_functions.is_empty() {
            self.close_function(end, spool);
        }
        if let Some(start) = self.states_end.filter(|&start| start < rank_end) {
            self.stops.push(&Stop { start, end: rank_end, state: None }, spool);
        }
    }
}
