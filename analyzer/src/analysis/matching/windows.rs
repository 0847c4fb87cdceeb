//! One-sided synchronization other than fences: post, start, complete and wait, and locks.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::lane::Stamp;
use crate::analysis::cues::{Cue, CueWriter};
use crate::analysis::slab::Slab;
use crate::model::{CommId, Nanos, Rank, Signal};

/// A lock is waited for within one call, so only the latest unlocks of its target can end the wait.
const UNLOCKS_KEPT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignalKey {
    pub window: CommId,
    pub from: Rank,
    pub to: Rank,
    pub signal: Signal,
}

/// A window and a target; None for all targets.
pub type LockKey = (CommId, Option<Rank>);

/// An entry that may end a wait, and the number under which the replays keep it.
pub struct Marked {
    pub entry: Stamp,
    pub mark: u32,
}

impl Marked {
    fn new(entry: &Stamp, marks: &mut Slab<()>, cues: &mut CueWriter) -> Self {
        let mark = marks.take();
        cues.put(Cue::Mark(mark));
        Self { entry: *entry, mark }
    }
}

#[derive(Default)]
struct Signals {
    /// The serial number of the first that is kept.
    first: u32,
    kept: VecDeque<Marked>,
}

struct Unlock {
    call: Marked,
    leave: Nanos,
    exclusive: bool,
}

#[derive(Default)]
pub struct Windows {
    signals: FxHashMap<SignalKey, Signals>,
    /// Whether each lock that a rank holds is exclusive.
    held: FxHashMap<(Rank, LockKey), bool>,
    /// An exclusive lock is also listed without its target, for `MPI_Win_lock_all` to find.
    unlocks: FxHashMap<(LockKey, bool), VecDeque<Unlock>>,
    marks: Slab<()>,
}

impl Windows {
    pub fn signal(&mut self, key: SignalKey, entry: &Stamp, cues: &mut CueWriter) {
        self.signals.entry(key).or_default().kept.push_back(Marked::new(entry, &mut self.marks, cues));
    }

    pub fn signal_entry(&self, key: SignalKey, serial: u32) -> Option<&Marked> {
        let signals = self.signals.get(&key)?;
        signals.kept.get(serial.checked_sub(signals.first)? as usize)
    }

    pub fn forget_signals_before(&mut self, key: SignalKey, serial: u32) {
        let Some(signals) = self.signals.get_mut(&key) else { return };
        while signals.first < serial
            && let Some(signal) = signals.kept.pop_front()
        {
            self.marks.give_back(signal.mark);
            signals.first += 1;
        }
    }

    pub fn lock(&mut self, rank: Rank, key: LockKey, exclusive: bool) {
        self.held.insert((rank, key), exclusive);
    }

    /// Says whether the lock was exclusive.
    pub fn unlock(&mut self, key: LockKey, entry: &Stamp, leave: Nanos, cues: &mut CueWriter) -> bool {
        let exclusive = self.held.remove(&(entry.moment.rank, key)).unwrap_or(false);
        for list in [Some((key, false)), exclusive.then_some(((key.0, None), true))].into_iter().flatten() {
            let unlocks = self.unlocks.entry(list).or_default();
            if unlocks.len() == UNLOCKS_KEPT
                && let Some(oldest) = unlocks.pop_front()
            {
                self.marks.give_back(oldest.call.mark);
            }
            unlocks.push_back(Unlock { call: Marked::new(entry, &mut self.marks, cues), leave, exclusive });
        }
        exclusive
    }

    /// The last conflicting unlock during a call. A library may take the lock as late as its own unlock;
    /// of two unlocks that overlap, the one that returns first had it.
    pub fn holder(&self, key: LockKey, exclusive: bool, call: &Stamp, leave: Nanos) -> Option<&Marked> {
        let (rank, enter) = (call.moment.rank, call.moment.time);
        let unlocking = !self.held.contains_key(&(rank, key));
        let lists = [(key, false), ((key.0, None), key.1.is_none())];
        let unlocks = lists.iter().filter_map(|list| self.unlocks.get(list)).flatten();
        unlocks
            .filter(|unlock| (exclusive || unlock.exclusive) && unlock.call.entry.moment.rank != rank)
            .filter(|unlock| enter < unlock.call.entry.moment.time && unlock.call.entry.moment.time <= leave)
            .filter(|unlock| !unlocking || unlock.leave < leave)
            .map(|unlock| &unlock.call)
            .max_by_key(|call| call.entry.moment.time)
    }
}
