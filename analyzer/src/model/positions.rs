//! Where a rank stands among a communicator's members, in constant time.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Communicator, Rank};

/// Makes a table for a list of members when it is first needed. Duplicates of a communicator share one.
#[derive(Default)]
pub struct Positions {
    /// By the list's address.
    tables: FxHashMap<usize, Table>,
}

struct Table {
    /// Keeps the address taken.
    _members: Arc<[Rank]>,
    positions: FxHashMap<Rank, u32>,
}

impl Positions {
    /// None for a rank that is no member.
    #[inline]
    pub fn of(&mut self, comm: &Communicator, rank: Rank) -> Option<u32> {
        let members = &comm.members;
        if members.get(rank.index()) == Some(&rank) {
            return Some(rank.0);
        }
        let table =
            || Table { _members: members.clone(), positions: members.iter().copied().zip(0..).collect() };
        self.tables.entry(members.as_ptr().addr()).or_insert_with(table).positions.get(&rank).copied()
    }
}
