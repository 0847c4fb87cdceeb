//! Follows a rank's threads through their times outside compute, and gives each the messages that lie in it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::spool::{Cursor, Spool};
use super::thread::{Details, Event, Interval, Part, RawCall, Share, Stop, Thread};
use crate::Result;
use crate::model::{Nanos, ThreadId};

/// What tells one site from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Call {
        event: Event,
        caller: u64,
        line: u64,
    },
    /// Only the state "Running" is compute, so any other time of the main thread outside calls is one too.
    Stopped {
        state: Option<u64>,
    },
}

pub struct Stay {
    pub thread: ThreadId,
    pub application: u64,
    pub start: Nanos,
    pub end: Nanos,
    pub activity: Activity,
    pub details: Details,
    pub shares: Vec<Share>,
}

struct ThreadStays<'a> {
    id: ThreadId,
    application: u64,
    calls: Cursor<'a, RawCall>,
    /// The next call and the two after it, which may claim a message at its very end.
    ahead: VecDeque<RawCall>,
    stops: Cursor<'a, Stop>,
    shares: Cursor<'a, Share>,
    now: Nanos,
    end: Nanos,
}

impl ThreadStays<'_> {
    fn next(&mut self) -> Result<Option<Stay>> {
        while self.ahead.len() < 3
            && let Some(call) = self.calls.next()?
        {
            self.ahead.push_back(call);
        }
        if self.id == ThreadId(0)
            && let Some(stop) = self.next_stop()?
        {
            return Ok(Some(self.stay(stop.start, stop.end, Activity::Stopped { state: stop.state })));
        }
        let Some(RawCall(call, details)) = self.ahead.pop_front() else { return Ok(None) };
        let activity = Activity::Call { event: call.event, caller: details.caller, line: details.line };
        Ok(Some(Stay { details, shares: self.shares_of(call)?, ..self.stay(call.start, call.end, activity) }))
    }

    fn stay(&mut self, start: Nanos, end: Nanos, activity: Activity) -> Stay {
        self.now = end;
        let (details, shares) = Default::default();
        Stay { thread: self.id, application: self.application, start, end, activity, details, shares }
    }

    /// The next part of a stop that lies before the next call.
    fn next_stop(&mut self) -> Result<Option<Stop>> {
        let until = self.ahead.front().map_or(self.end, |call| call.0.start);
        while let Some(&stop) = self.stops.peek()? {
            let part = Stop { start: stop.start.max(self.now), end: stop.end.min(until), ..stop };
            if part.start < part.end {
                return Ok(Some(part));
            }
            if self.stops.next_if(|stop| stop.end <= until)?.is_none() {
                break;
            }
        }
        Ok(None)
    }

    /// Those that lie in no MPI call are passed over.
    fn shares_of(&mut self, call: Interval) -> Result<Vec<Share>> {
        let begun = |nth: usize, time: Nanos| self.ahead.get(nth).filter(|later| later.0.start <= time);
        let is_a_later_calls = |share: &Share| match (begun(0, share.time), begun(1, share.time)) {
            (None, _) => false,
            (Some(next), None) => {
                !call.event.is_mpi() || (share.part != Part::Receive && next.0.event.is_mpi())
            }
            (Some(_), Some(_)) => true,
        };
        let mut shares = Vec::new();
        while let Some(share) =
            self.shares.next_if(|share| share.time <= call.end && !is_a_later_calls(share))?
        {
            shares.extend(Some(share).filter(|share| call.event.is_mpi() && call.start <= share.time));
        }
        shares.sort_unstable_by_key(|share| (share.part, share.message));
        Ok(shares)
    }
}

/// The stays of a rank's threads, in the order of their starts.
pub struct Stays<'a> {
    /// Each with the stay that it has read ahead.
    threads: Vec<(ThreadStays<'a>, Option<Stay>)>,
    order: BinaryHeap<Reverse<(Nanos, usize)>>,
}

impl<'a> Stays<'a> {
    /// The rank's record ends at `end`.
    pub fn new(threads: &'a [(ThreadId, Thread)], end: Nanos, spool: &'a Spool) -> Result<Self> {
        let begin = |(id, thread): &'a (ThreadId, Thread)| ThreadStays {
            id: *id,
            application: thread.application,
            calls: thread.calls.read(spool),
            ahead: VecDeque::new(),
            stops: thread.stops.read(spool),
            shares: thread.shares.read(spool),
            now: Nanos::ZERO,
            end,
        };
        let threads = threads.iter().map(|thread| (begin(thread), None)).collect();
        let mut stays = Self { threads, order: BinaryHeap::new() };
        (0..stays.threads.len()).try_for_each(|place| stays.advance(place).map(drop))?;
        Ok(stays)
    }

    pub fn next(&mut self) -> Result<Option<Stay>> {
        self.order.pop().map_or(Ok(None), |Reverse((_, place))| self.advance(place))
    }

    /// Reads a thread's next stay, and gives the one before.
    fn advance(&mut self, place: usize) -> Result<Option<Stay>> {
        let (thread, ahead) = &mut self.threads[place];
        let next = thread.next()?;
        self.order.extend(next.as_ref().map(|stay| Reverse((stay.start, place))));
        Ok(std::mem::replace(ahead, next))
    }
}
