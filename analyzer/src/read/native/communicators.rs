//! Merges the ranks' definitions of communicators into the run's.

use std::mem;
use std::sync::Arc;

use ptrace_format::MAX_RANKS;
use ptrace_format::notes::{self, Group, Note};
use rustc_hash::FxHashMap;

use super::rank::RankRecord;
use crate::model::{CommId, Communicator, Rank, Run};
use crate::{Error, Result};

/// A communicator as one rank uses it.
#[derive(Clone)]
pub struct LocalComm {
    pub id: CommId,
    /// What local ranks refer to: the remote group, for an intercommunicator.
    peers: Arc<[Rank]>,
    /// Whether some member belongs to another world, and so to another trace.
    pub spans_worlds: bool,
}

const FOREIGN: Rank = Rank(u32::MAX);

impl LocalComm {
    /// None for `MPI_PROC_NULL`, a wildcard and a rank of another world.
    #[inline(always)]
    pub fn peer(&self, local: i64) -> Option<Rank> {
        self.peers.get(local as usize).copied().filter(|&rank| rank != FOREIGN)
    }
}

#[derive(Default)]
struct Merger {
    world_size: usize,
    communicators: Vec<Communicator>,
    ids: FxHashMap<u64, CommId>,
    /// Each distinct group, expanded once, and whether it has foreign members.
    groups: FxHashMap<Group, (Arc<[Rank]>, bool)>,
    /// Duplicates and their originals, oldest first.
    copies: Vec<(CommId, CommId)>,
}

/// Fills `run.communicators`, and gives each rank's table by the numbers in its records, less one.
pub fn merge(records: &mut [Option<RankRecord>], run: &mut Run) -> Result<Vec<Vec<LocalComm>>> {
    let mut merger = Merger { world_size: records.len(), ..Merger::default() };
    let mut tables = vec![Vec::new(); records.len()];
    for ((rank, record), table) in (0..).map(Rank).zip(records).zip(&mut tables) {
        let Some(record) = record else { continue };
        for note in mem::take(&mut record.communicators) {
            let local = match note {
                Note::Communicator(note) => merger.define(rank, note),
                Note::Duplicate { id, of } => {
                    table.get((of as usize).wrapping_sub(1)).map(|original| merger.copy(id, original))
                }
                _ => None,
            };
            table.push(local.ok_or_else(|| {
                Error::bad_input(&record.files.record_path, "a communicator in it is damaged")
            })?);
        }
    }
    // Only now has every member said where it receives from.
    for (copy, original) in merger.copies {
        merger.communicators[copy.index()].sources = merger.communicators[original.index()].sources.clone();
    }
    if tables.iter().flatten().any(|comm| comm.spans_worlds) {
        run.caveats.push("Messages and collectives with other MPI worlds are timed, but not matched.".into());
    }
    run.communicators = merger.communicators;
    Ok(tables)
}

impl Merger {
    fn expand(&mut self, group: Group) -> Option<(Arc<[Rank]>, bool)> {
        if group.size() > MAX_RANKS.into() {
            return None;
        }
        let in_world = |rank: i32| u32::try_from(rank).ok().filter(|&rank| (rank as usize) < self.world_size);
        let expanded = self.groups.entry(group).or_insert_with_key(|group| {
            let ranks: Arc<[Rank]> = group.ranks().map(|rank| in_world(rank).map_or(FOREIGN, Rank)).collect();
            (ranks.clone(), ranks.contains(&FOREIGN))
        });
        Some(expanded.clone())
    }

    fn intern(&mut self, id: u64, define: impl FnOnce(&[Communicator]) -> Communicator) -> CommId {
        *self.ids.entry(id).or_insert_with(|| {
            self.communicators.push(define(&self.communicators));
            CommId(self.communicators.len() as u32 - 1)
        })
    }

    fn define(&mut self, rank: Rank, note: notes::Communicator) -> Option<LocalComm> {
        let (group, is_mixed) = self.expand(note.group)?;
        let remote = match note.remote_group {
            Some(remote) => Some(self.expand(remote)?),
            None => None,
        };
        let spans_worlds = is_mixed || remote.as_ref().is_some_and(|&(_, is_mixed)| is_mixed);
        let remote = remote.map(|(ranks, _)| ranks);
        let id = self.intern(note.id, |_| match &remote {
            None if !spans_worlds => Communicator { members: group.clone(), ..Communicator::default() },
            _ => Communicator {
                members: group
                    .iter()
                    .chain(remote.as_deref().unwrap_or_default())
                    .copied()
                    .filter(|&rank| rank != FOREIGN)
                    .collect(),
                second_group: (!spans_worlds).then_some(group.len() as u32),
                sources: Vec::new(),
            },
        });
        if let Some(sources) = note.sources.filter(|_| !spans_worlds) {
            let communicator = &mut self.communicators[id.index()];
            let place = communicator.members.iter().position(|&member| member == rank)?;
            communicator.sources.resize(communicator.members.len(), Vec::new());
            communicator.sources[place] =
                sources.iter().filter_map(|&source| group.get(source as usize).copied()).collect();
        }
        Some(LocalComm { id, peers: remote.unwrap_or(group), spans_worlds })
    }

    fn copy(&mut self, id: u64, original: &LocalComm) -> LocalComm {
        let known = self.communicators.len();
        let id = self.intern(id, |all| {
            let Communicator { members, second_group, .. } = &all[original.id.index()];
            Communicator { members: members.clone(), second_group: *second_group, sources: Vec::new() }
        });
        if id.index() == known {
            self.copies.push((id, original.id));
        }
        LocalComm { id, ..original.clone() }
    }
}
