//! A thread of a rank, as the matching sees it: always inside one call, until its record ends.

use super::collectives::Seat;
use super::messages::MessageId;
use super::windows::{LockKey, SignalKey};
use crate::analysis::Moment;
use crate::analysis::cues::LaneId;
use crate::model::{CallKind, Nanos, Rank};

/// The entry into a lane's call.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub moment: Moment,
    pub lane: LaneId,
}

impl Stamp {
    /// Becomes the last of two entries.
    #[inline]
    pub fn take_later(&mut self, other: &Self) {
        if (other.moment.time, self.lane) > (self.moment.time, other.lane) {
            *self = *other;
        }
    }
}

/// Something that a call completes, and for which another rank has to do its part.
#[derive(Clone, Copy)]
pub enum Need {
    Send(MessageId),
    Receive(MessageId),
    Probe(MessageId),
    /// A wildcard receive that never completed.
    Wildcard {
        from: Option<Rank>,
        tag: Option<i32>,
    },
    Collective(Seat),
    Signal(SignalKey, u32),
    Lock(LockKey, bool),
    Finalize,
}

pub struct Lane {
    pub entry: Stamp,
    /// The exit from the current call, or from the last one.
    pub leave: Nanos,
    pub kind: CallKind,
    /// The current call's place in its rank's batch; None between calls.
    pub call: Option<u32>,
    pub needs: Vec<Need>,
    /// How many of the needs hold it up no longer.
    pub cleared: usize,
    /// The size of the largest message that the call moves, if it moves any.
    pub largest: Option<u64>,
    /// It is off the agenda, or on it only to give up.
    pub parked: bool,
    /// All that others did up to its exit is known.
    pub overdue: bool,
    /// Its partner will never come, though it should have.
    pub abandoned: bool,
    /// How far its time has been accounted for, within the scope.
    pub accounted: Nanos,
}

impl Lane {
    pub fn new(id: LaneId, moment: Moment, start: Nanos) -> Self {
        Self {
            entry: Stamp { moment, lane: id },
            leave: Nanos(i64::MIN),
            kind: CallKind::Timed,
            call: None,
            needs: Vec::new(),
            cleared: 0,
            largest: None,
            parked: false,
            overdue: false,
            abandoned: false,
            accounted: start,
        }
    }

    /// Nested and muted calls are matched, but their times say nothing.
    #[inline]
    pub fn is_timed(&self) -> bool {
        !matches!(self.kind, CallKind::Nested | CallKind::Muted)
    }

    #[inline]
    pub fn moves(&mut self, bytes: u64) {
        self.largest = Some(self.largest.map_or(bytes, |largest| largest.max(bytes)));
    }
}
