//! One-sided synchronization other than fences: post, start, complete and wait, and locks.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::lane::Stamp;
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

#[derive(Default)]
struct Signals<const N: usize> {
    /// The serial number of the first that is kept.
    first: u32,
    kept: VecDeque<Stamp<N>>,
}

struct Unlock<const N: usize> {
    entry: Stamp<N>,
    leave: Nanos,
    exclusive: bool,
}

#[derive(Default)]
pub struct Windows<const N: usize> {
    signals: FxHashMap<SignalKey, Signals<N>>,
    /// Whether each lock that a rank holds is exclusive.
    held: FxHashMap<(Rank, LockKey), bool>,
    /// An exclusive lock is also listed without its target, for `MPI_Win_lock_all` to find.
    unlocks: FxHashMap<(LockKey, bool), VecDeque<Unlock<N>>>,
}

impl<const N: usize> Windows<N> {
    pub fn signal(&mut self, key: SignalKey, entry: &Stamp<N>) {
        self.signals.entry(key).or_default().kept.push_back(*entry);
    }

    pub fn signal_entry(&self, key: SignalKey, serial: u32) -> Option<&Stamp<N>> {
        let signals = self.signals.get(&key)?;
        signals.kept.get(serial.checked_sub(signals.first)? as usize)
    }

    pub fn forget_signals_before(&mut self, key: SignalKey, serial: u32) {
        let Some(signals) = self.signals.get_mut(&key) else { return };
        while signals.first < serial && signals.kept.pop_front().is_some() {
            signals.first += 1;
        }
    }

    pub fn lock(&mut self, rank: Rank, key: LockKey, exclusive: bool) {
        self.held.insert((rank, key), exclusive);
    }

    /// Says whether the lock was exclusive.
    pub fn unlock(&mut self, key: LockKey, entry: &Stamp<N>, leave: Nanos) -> bool {
        let exclusive = self.held.remove(&(entry.moment.rank, key)).unwrap_or(false);
        for list in [Some((key, false)), exclusive.then_some(((key.0, None), true))].into_iter().flatten() {
            let unlocks = self.unlocks.entry(list).or_default();
            if unlocks.len() == UNLOCKS_KEPT {
                unlocks.pop_front();
            }
            unlocks.push_back(Unlock { entry: *entry, leave, exclusive });
        }
        exclusive
    }

    /// The last conflicting unlock during a call. A library may take the lock as late as its own unlock;
    /// of two unlocks that overlap, the one that returns first had it.
    pub fn holder(&self, key: LockKey, exclusive: bool, call: &Stamp<N>, leave: Nanos) -> Option<&Stamp<N>> {
        let (rank, enter) = (call.moment.rank, call.moment.time);
        let unlocking = !self.held.contains_key(&(rank, key));
        let lists = [(key, false), ((key.0, None), key.1.is_none())];
        let unlocks = lists.iter().filter_map(|list| self.unlocks.get(list)).flatten();
        unlocks
            .filter(|unlock| (exclusive || unlock.exclusive) && unlock.entry.moment.rank != rank)
            .filter(|unlock| enter < unlock.entry.moment.time && unlock.entry.moment.time <= leave)
            .filter(|unlock| !unlocking || unlock.leave < leave)
            .map(|unlock| &unlock.entry)
            .max_by_key(|entry| entry.moment.time)
    }
}
