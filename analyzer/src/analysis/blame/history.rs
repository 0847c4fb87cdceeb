//! What one lane has done so far, in bounded memory: its latest steps exactly, and older ones as totals
//! by activity over blocks that double in length. Only a block that an interval cuts is estimated.

use super::{Activity, Place, Step};
use crate::model::Nanos;

/// Sums of time by activity, which can be emptied in the time that it took to fill them.
pub struct Sums {
    /// By activity: its place in `pieces`, plus 1.
    slots: Vec<u32>,
    pieces: Vec<Piece>,
}

/// The time spent on an activity between its first start and its last end.
#[derive(Clone, Copy)]
pub struct Piece {
    pub activity: Activity,
    pub time: Nanos,
    start: Nanos,
    end: Nanos,
}

impl Sums {
    pub fn new(activities: usize) -> Self {
        Self { slots: vec![0; activities], pieces: Vec::new() }
    }

    #[inline]
    fn add(&mut self, piece: Piece) {
        let slot = &mut self.slots[piece.activity.0 as usize];
        match self.pieces.get_mut((*slot as usize).wrapping_sub(1)) {
            Some(sum) => (sum.time, sum.end) = (sum.time + piece.time, piece.end),
            None => {
                self.pieces.push(piece);
                *slot = self.pieces.len() as u32;
            }
        }
    }

    #[inline]
    pub fn add_time(&mut self, activity: Activity, time: Nanos) {
        self.add(Piece { activity, time, start: Nanos::ZERO, end: Nanos::ZERO });
    }

    #[inline]
    fn add_span(&mut self, activity: Activity, start: Nanos, end: Nanos) {
        if end > start {
            self.add(Piece { activity, time: end - start, start, end });
        }
    }

    /// Takes time off an activity that is in the sums.
    #[inline]
    pub fn reduce(&mut self, activity: Activity, time: Nanos) {
        if let Some(sum) = self.pieces.get_mut((self.slots[activity.0 as usize] as usize).wrapping_sub(1)) {
            sum.time -= time;
        }
    }

    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = Piece> {
        self.pieces.drain(..).inspect(|piece| self.slots[piece.activity.0 as usize] = 0)
    }
}

/// A run of a lane's waits, counted back from its latest.
#[derive(Clone, Copy, Default)]
pub struct Waits {
    pub later: u64,
    pub count: u64,
    pub time: Nanos,
}

#[derive(Clone, Copy)]
struct Entry {
    enter: Nanos,
    wait_end: Nanos,
    leave: Nanos,
    next: Nanos,
    call: Place,
    stretch: Place,
}

struct Block {
    /// How often it has doubled.
    level: u32,
    start: Nanos,
    end: Nanos,
    waits: u64,
    waiting: Nanos,
    pieces: Vec<Piece>,
}

#[derive(Default)]
pub struct History {
    recent: Vec<Entry>,
    blocks: Vec<Block>,
}

/// The part of `time`, spread evenly over a span, that lies in another.
fn share(time: Nanos, (start, end): (Nanos, Nanos), (from, to): (Nanos, Nanos)) -> Nanos {
    let overlap = (end.min(to) - start.max(from)).max(Nanos::ZERO);
    Nanos((time.0 as f64 * (overlap.0 as f64 / (end - start).0.max(1) as f64)) as i64)
}

impl History {
    pub fn end(&self) -> Option<Nanos> {
        self.recent.last().map(|entry| entry.next)
    }

    /// Says how many steps it now holds exactly.
    #[inline]
    pub fn push(&mut self, step: &Step) -> usize {
        let &Step { enter, wait_end, leave, next, call, stretch, .. } = step;
        self.recent.push(Entry { enter, wait_end, leave, next, call, stretch });
        self.recent.len()
    }

    /// Tells `visit` what the lane did between two moments, and gives the waits that ended in between.
    #[inline]
    pub fn between(&self, from: Nanos, to: Nanos, mut visit: impl FnMut(Activity, Nanos)) -> Waits {
        let mut waits = Waits::default();
        for entry in self.recent.iter().rev() {
            if entry.next <= from {
                return waits;
            }
            let waited = entry.wait_end > entry.enter;
            if entry.enter >= to {
                waits.later += u64::from(waited);
                continue;
            }
            visit(Activity::before(entry.stretch), entry.next - entry.leave.max(from));
            if entry.leave > from {
                visit(Activity::inside(entry.call), entry.leave - entry.wait_end.max(from));
            }
            if entry.wait_end > from {
                waits.count += u64::from(waited);
                waits.time += entry.wait_end - entry.enter;
            }
        }
        for block in self.blocks.iter().rev().take_while(|block| block.end > from) {
            for piece in &block.pieces {
                visit(piece.activity, share(piece.time, (piece.start, piece.end), (from, to)));
            }
            // A block's waits are taken all or none, by where its middle lies.
            let middle = block.start + Nanos((block.end - block.start).0 / 2);
            if middle >= to {
                waits.later += block.waits;
            } else if middle >= from {
                waits.count += block.waits;
                waits.time += block.waiting;
            }
        }
        waits
    }

    /// Turns the older half of the exact steps into a block, and forgets what ended by `needed_from`.
    #[cold]
    pub fn condense(&mut self, needed_from: Nanos, sums: &mut Sums) {
        self.blocks.retain(|block| block.end > needed_from);
        let older = self.recent.drain(..self.recent.len() / 2);
        let entries = older.as_slice();
        let entries = &entries[entries.partition_point(|entry| entry.next <= needed_from)..];
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return };
        let (mut waits, mut waiting) = (0, Nanos::ZERO);
        for entry in entries {
            waits += u64::from(entry.wait_end > entry.enter);
            waiting += entry.wait_end - entry.enter;
            sums.add_span(Activity::inside(entry.call), entry.wait_end, entry.leave);
            sums.add_span(Activity::before(entry.stretch), entry.leave, entry.next);
        }
        let pieces = sums.drain().collect();
        self.blocks.push(Block { level: 0, start: first.enter, end: last.next, waits, waiting, pieces });

        // Of three blocks of one level, the older two become one of the next.
        let mut newest = self.blocks.len() - 1;
        while newest >= 2 && self.blocks[newest - 2].level == self.blocks[newest].level {
            let second = self.blocks.remove(newest - 1);
            newest -= 2;
            let first = &mut self.blocks[newest];
            first.pieces.drain(..).chain(second.pieces).for_each(|piece| sums.add(piece));
            first.pieces.extend(sums.drain());
            (first.level, first.end) = (first.level + 1, second.end);
            (first.waits, first.waiting) = (first.waits + second.waits, first.waiting + second.waiting);
        }
    }
}
