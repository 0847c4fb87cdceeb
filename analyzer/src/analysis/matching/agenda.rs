//! The lanes that can go on, earliest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::analysis::cues::LaneId;
use crate::model::Nanos;

/// Why a lane is on the agenda. At equal times they come in this order, so that a lane gives up on a
/// partner only after all that can still happen at that moment has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Go,
    GiveUpOnReceiver,
    GiveUp,
}

/// Time, turn, lane and the lane's serial number, from the top: one comparison orders two entries.
type Entry = Reverse<u128>;

const TIME_BIAS: u64 = 1 << 63;

#[derive(Default)]
pub struct Agenda {
    heap: BinaryHeap<Entry>,
    /// The latest entry. It is often the next one out, and then never touches the heap.
    latest: Option<Entry>,
    /// Only a lane's latest entry counts.
    serials: Vec<u32>,
}

impl Agenda {
    pub fn add_lane(&mut self) {
        self.serials.push(0);
    }

    #[inline]
    pub fn push(&mut self, time: Nanos, turn: Turn, lane: LaneId) {
        let serial = &mut self.serials[lane as usize];
        *serial = serial.wrapping_add(1);
        let low = (turn as u64) << 62 | u64::from(lane) << 32 | u64::from(*serial);
        let entry = Reverse(u128::from(time.0 as u64 ^ TIME_BIAS) << 64 | u128::from(low));
        if let Some(earlier) = self.latest.replace(entry) {
            self.heap.push(earlier);
        }
    }

    /// The next lane, and whether its turn is to give up.
    #[inline]
    pub fn pop(&mut self) -> Option<(LaneId, bool)> {
        loop {
            let Reverse(entry) = match self.latest.take() {
                None => self.heap.pop()?,
                Some(latest) => match self.heap.peek_mut() {
                    Some(mut top) if *top > latest => std::mem::replace(&mut *top, latest),
                    _ => latest,
                },
            };
            let lane = (entry >> 32) as u32 & (u32::MAX >> 2);
            if self.serials[lane as usize] == entry as u32 {
                return Some((lane, (entry as u64) >> 62 != Turn::Go as u64));
            }
        }
    }

    /// Whether some lane may still enter a call at or before `time`.
    #[inline]
    pub fn has_any_until(&self, time: Nanos) -> bool {
        let due = |entry: &Entry| ((entry.0 >> 64) as u64 ^ TIME_BIAS) as i64 <= time.0;
        self.latest.as_ref().is_some_and(due) || self.heap.peek().is_some_and(due)
    }
}
